"""Bags as rows of a table: summaries of their instances, and BFRMIC's opinion of them."""

import numpy as np
from numpy.typing import NDArray

from rarekin._table import Matrix
from rarekin.estimators._base import NativeClassifier, State
from rarekin.estimators.fuzzy import BFRMIC
from rarekin.model._bags import Bags
from rarekin.training.committee._task import Indices

_FOLDS = 10
_SUMMARIES = ("minimum", "maximum", "mean", "spread")
# Every bag is compared with the reference bags. These bounds keep that linear in the data.
_MOST_BAGS, _MOST_INSTANCES, _MOST_PER_BAG = 2500, 60_000, 500


class BagTable:
    """Turns bags into the rows that the committees judge."""

    def __init__(self, state: State, owner: NativeClassifier) -> None:
        self._reference, self._scored = BFRMIC(n_jobs=1), state["scored"]
        for name in ("classes_", "n_features_in_", "feature_names_in_"):
            if hasattr(owner, name):
                setattr(self._reference, name, getattr(owner, name))
        self._reference._adopt(state["reference"])

    @classmethod
    def fit(
        cls, bags: Bags, labels: Indices, scored: list[int], seed: int, threads: int
    ) -> tuple[State, Matrix]:
        """Return the state, and the table of `bags`, in which no bag's score rests on its label.

        `scored` lists the classes that get a column of BFRMIC's margins.
        """
        rng = np.random.default_rng(seed)
        chosen = _choose_reference(np.minimum(bags.sizes, _MOST_PER_BAG), labels, rng)
        reference = BFRMIC(n_jobs=threads).fit(_thin(bags[chosen], rng), labels[chosen])
        similarities = reference.bag_similarity(bags[chosen])
        # A whole fold is hidden: among equal bags, hiding only one would give its label away.
        folds = np.argsort(np.lexsort([rng.random(len(chosen)), labels[chosen]])) % _FOLDS
        least = similarities.min(axis=1, keepdims=True)
        np.copyto(similarities, least, where=folds[:, None] == folds)
        blind = BFRMIC(similarity="precomputed", n_jobs=threads).fit(similarities, labels[chosen])

        margins = np.empty((len(bags), labels.max() + 1))
        margins[chosen] = blind._output(similarities, "margins")
        if len(others := np.setdiff1d(np.arange(len(bags)), chosen)):
            margins[others] = reference._output(bags[others], "margins")
        return {"reference": reference._state, "scored": scored}, _table(bags, margins[:, scored])

    def transform(self, bags: Bags, threads: int) -> Matrix:
        self._reference.n_jobs = threads
        margins = self._reference._output(bags, "margins")
        return _table(bags, margins[:, self._scored])

    def column_names(self, features: list[str], classes: NDArray[np.generic]) -> list[str]:
        return [
            *(f"{summary} of {feature}" for summary in _SUMMARIES for feature in features),
            "bag size",
            *(f"BFRMIC margin of {label}" for label in classes[self._scored]),
        ]


def count_columns(state: State, n_features: int) -> int:
    return len(_SUMMARIES) * n_features + 1 + len(state["scored"])


def _table(bags: Bags, margins: Matrix) -> Matrix:
    values, starts, sizes = bags.instances, bags.offsets[:-1], bags.sizes
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    missing = np.isnan(values)
    counts = np.where(np.isnan(low), np.nan, np.add.reduceat(~missing, starts, dtype=np.intp))

    def mean(values: Matrix) -> Matrix:
        values[missing] = 0
        return np.add.reduceat(values, starts) / counts

    # Offsets from the minimum are exactly 0 for a feature that is constant within a bag.
    offsets = values - np.repeat(low, sizes, axis=0)
    mean_offset = mean(offsets)
    offsets -= np.repeat(mean_offset, sizes, axis=0)
    spread = np.sqrt(mean(np.square(offsets, out=offsets)))
    return np.ascontiguousarray(
        np.column_stack([low, high, low + mean_offset, spread, sizes, margins])
    )


def _choose_reference(
    sizes: NDArray[np.int64], labels: Indices, rng: np.random.Generator
) -> Indices:
    """Draw bags from each class in turn until a bound is reached, so that rare ones all get in."""
    order = rng.permutation(len(labels))
    turns = np.empty(len(labels), np.intp)
    for label in range(labels.max() + 1):
        own = labels[order] == label
        turns[own] = np.arange(own.sum())
    order = order[np.argsort(turns, kind="stable")]
    affordable = np.searchsorted(np.cumsum(sizes[order]), _MOST_INSTANCES, side="right")
    return np.sort(order[: max(min(affordable, _MOST_BAGS), labels.max() + 1)])


def _thin(bags: Bags, rng: np.random.Generator) -> list[Matrix]:
    return [
        bag if len(bag) <= _MOST_PER_BAG else rng.choice(bag, _MOST_PER_BAG, replace=False)
        for bag in bags
    ]
