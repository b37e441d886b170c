"""The linear member: a logistic regression for each output. It helps while rare rows are few."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model.committee._state import LinearState, MemberState, Singles
from rarekin.training._workers import Workers
from rarekin.training.committee._data import TrainingData
from rarekin.training.committee._features import Features
from rarekin.training.committee._stack import Member

_MOST_RARE_ROWS, _MOST_OUTPUTS = 2500, 16
_ROWS, _MOST_DIRECTIONS = 6000, 200
_PENALTY = 0.3


def fit_linear(
    features: Features, data: TrainingData, rng: np.random.Generator, workers: Workers
) -> list[Member]:
    """Return the member, or none where trees have enough rows to learn all that it could."""
    inputs = np.flatnonzero([own.is_quantity for own in features.items])
    if data.n_rare > _MOST_RARE_ROWS or data.n_outputs > _MOST_OUTPUTS or not len(inputs):
        return []
    rows, weights = data.sample(_ROWS, rng)
    design = np.nan_to_num(features.values[np.ix_(inputs, rows)].T.astype(np.float64))
    is_evidence = np.array([features.items[own].held_out is not None for own in inputs])
    basis, n_plain = None, np.count_nonzero(~is_evidence)
    if n_plain > _MOST_DIRECTIONS:
        # Leading components bound the cost and, unlike a choice of features, leak no label.
        some = design[:: len(design) // 2000 + 1] * ~is_evidence
        leading = randomized_svd(some - some.mean(0), _MOST_DIRECTIONS, n_iter=1, random_state=0)[2]
        evidence = np.flatnonzero(is_evidence)[:, None] == np.arange(len(inputs))
        basis = np.vstack([leading * ~is_evidence, evidence])
        design, is_evidence = design @ basis.T, np.arange(len(basis)) >= len(leading)
    # Like the trees, it may only rise with a category's evidence.
    lowest = np.where(np.append(is_evidence, False), 0, -np.inf)
    design = np.column_stack([design, np.ones(len(rows))])

    classes = [1] if data.n_outputs == 1 else range(data.n_outputs)
    shares, labels, folds = data.masses / data.masses.sum(), data.labels[rows], data.folds[rows]

    def fit(label: int, start: Floats, kept: slice | NDArray[np.bool_], most_steps: int) -> Floats:
        # Training half way between the true and equal frequencies ranks better than either.
        inside, log_odds = labels == label, np.log(shares[label] / (1 - shares[label]))
        own = weights * np.where(inside, 1, np.exp(log_odds / 2))
        problem = design[kept], inside[kept], own[kept], log_odds / 2
        return _newton(*problem, lowest, start, most_steps)

    def export(fitted: list[Floats]) -> LinearState:
        slopes, intercepts = np.array(fitted)[:, :-1], np.array(fitted)[:, -1]
        slopes = slopes if basis is None else slopes @ basis
        return LinearState(inputs.astype(np.int64), slopes.copy(), intercepts + data.prior)

    whole = workers.map(lambda own: fit(own, np.zeros(design.shape[1]), slice(None), 25), classes)

    def without(fold: int) -> Singles:
        fitted = [fit(*own, folds != fold, 3) for own in zip(classes, whole, strict=True)]
        held_out = features.values.compress(data.folds == fold, axis=1)
        return _core.weighted_sums(to_tree(export(fitted))[LinearState.tag], held_out).T

    held_out = np.empty((len(data.labels), data.n_outputs), np.float32)
    for fold, scores in enumerate(workers.map(without, range(data.n_folds))):
        held_out[data.folds == fold] = scores
    return [Member(MemberState("linear", export(whole)), held_out)]


def _newton(
    design: Floats,
    inside: NDArray[np.bool_],
    weights: Floats,
    offset: float,
    lowest: Floats,
    start: Floats,
    most_steps: int,
) -> Floats:
    """Penalised logistic regression, whose last column is the intercept's.

    Unlike scikit-learn's, it keeps coefficients above `lowest`, can take just a few steps from the
    whole fit to a fold's, and accepts a fold that lacks a class.
    """
    coefficients, penalty = start.copy(), np.append(np.full(len(start) - 1, _PENALTY), 1e-3)
    for _ in range(most_steps):
        chances = expit(design @ coefficients + offset)
        gradient = (weights * (inside - chances)) @ design - penalty * coefficients
        free, step = (coefficients > lowest) | (gradient > 0), np.zeros(len(start))
        scaled = design[:, free] * np.sqrt(weights * chances * (1 - chances))[:, None]
        step[free] = np.linalg.solve(scaled.T @ scaled + np.diag(penalty[free]), gradient[free])
        coefficients += step / max(1, np.abs(design @ step).max(initial=0) / 8)
        np.maximum(coefficients, lowest, out=coefficients)
        if step @ gradient < 0.05:
            break
    return coefficients
