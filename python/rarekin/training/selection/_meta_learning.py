"""Learning competence from meta-features: naive Bayes, and the swarm that picks its features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rarekin.model.selection._rules import NaiveBayes

_LEVELS = np.arange(11)
_MAX_SPEED = 10
_ATTRACTION = 2


@dataclass
class Pairs:
    """Meta-data: each member described on each of some rows."""

    levels: NDArray[np.uint8]
    """By row, meta-feature and member."""
    right: NDArray[np.bool_]
    """By row and member."""

    def __getitem__(self, rows: NDArray[np.intp]) -> "Pairs":
        return Pairs(self.levels[rows], self.right[rows])

    def flat(self) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """A row of levels for each pair, and its target."""
        return by_pair(self.levels), self.right.ravel()


def by_pair(levels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return levels.transpose(0, 2, 1).reshape(-1, levels.shape[1])


def fit_naive_bayes(pairs: Pairs, mask: NDArray[np.bool_]) -> NaiveBayes:
    """The meta-classifier on the features in `mask`, as a table by feature and level."""
    counts = NaiveBayesCounts(pairs)
    return NaiveBayes(counts.prior, np.outer(counts.slopes(mask[None]), _LEVELS))


class NaiveBayesCounts:
    """Multinomial naive Bayes with smoothing 1, for any subset of the features at once."""

    def __init__(self, pairs: Pairs) -> None:
        when_right = np.einsum("rfm,rm->f", pairs.levels, pairs.right, dtype=np.int64)
        when_wrong = pairs.levels.sum(axis=(0, 2), dtype=np.int64) - when_right
        self.counts = np.array([when_wrong, when_right]) + 1.0
        n_right = np.count_nonzero(pairs.right)
        # Smoothed too, so that a pool that is always right, or always wrong, stays finite.
        self.prior = float(np.log((n_right + 1) / (pairs.right.size - n_right + 1)))

    def slopes(self, masks: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each mask, the log-odds of being right that one level of each feature adds."""
        totals = np.maximum(masks @ self.counts.T, 1)
        return masks * (
            np.log(self.counts[1] / self.counts[0]) - np.log(totals[:, [1]] / totals[:, [0]])
        )


class _OracleDistance:
    """How far a model's competences are from the oracle's 0 and 1, for each mask."""

    def __init__(self, model: NaiveBayesCounts, pairs: Pairs) -> None:
        levels, right = pairs.flat()
        self.model, self.levels, self.right = model, levels.astype(np.float64), right

    def __call__(self, masks: NDArray[np.bool_]) -> NDArray[np.float64]:
        competence = expit(self.model.slopes(masks) @ self.levels.T + self.model.prior)
        return np.linalg.norm(competence - self.right, axis=1) / len(self.right)


def select_features(
    training: Pairs,
    validation: Pairs,
    rng: np.random.Generator,
    *,
    n_particles: int,
    max_iter: int,
    patience: int,
    transfer: str,
) -> NDArray[np.bool_]:
    """Search masks by binary particle swarm optimisation.

    Half of `training` fits the model and half steers the swarm. To guard against overfitting,
    the mask returned is the one that did best on `validation`.
    """
    rows = rng.permutation(len(training.right))
    model = NaiveBayesCounts(training[rows[: (len(rows) + 1) // 2]])
    fitness = _OracleDistance(model, training[rows[len(rows) // 2 :]])
    check = _OracleDistance(model, validation)

    masks = rng.random((n_particles, training.levels.shape[1])) < 0.5
    speeds = np.zeros(masks.shape)
    own_best, own_distance = masks.copy(), np.full(n_particles, np.inf)
    archived, archived_distance, stalled = masks[0], np.inf, 0
    for _ in range(max_iter):
        distances, checked = fitness(masks), check(masks)
        stalled = 0 if distances.min() < own_distance.min() else stalled + 1
        better = distances < own_distance
        own_best[better], own_distance[better] = masks[better], distances[better]
        if checked.min() < archived_distance:
            archived, archived_distance = masks[checked.argmin()], checked.min()
        if stalled >= patience:
            break
        for leader in (own_best, own_best[own_distance.argmin()]):
            speeds += _ATTRACTION * rng.random(masks.shape) * (leader.astype(float) - masks)
        speeds = speeds.clip(-_MAX_SPEED, _MAX_SPEED)
        draws = rng.random(masks.shape)
        if transfer == "v":
            masks = masks ^ (draws < np.abs(2 / np.pi * np.arctan(np.pi / 2 * speeds)))
        else:
            masks = draws < expit(2 * speeds)
    return archived
