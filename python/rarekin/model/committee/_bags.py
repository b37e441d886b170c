"""Bags as rows of a table: summaries of their instances, and BFRMIC's opinion of them."""

from typing import Any

import numpy as np

from rarekin.model._schema import state
from rarekin.model.bags import Bags
from rarekin.model.columns import Matrix
from rarekin.model.fuzzy._state import FuzzyState, Output, arrays_of

_SUMMARIES = ("minimum", "maximum", "mean", "spread")


@state
class BagTable:
    """Turns bags into the rows that the committees judge."""

    reference: FuzzyState
    scored: list[int]
    """The classes that get a column of the reference's margins."""

    def transform(self, bags: Bags, threads: int) -> Matrix:
        margins = self.reference.native.predict(arrays_of(bags), Output.MARGINS, threads)
        return summarise(bags, margins[:, self.scored])

    def count_columns(self, n_features: int) -> int:
        return len(_SUMMARIES) * n_features + 1 + len(self.scored)

    def column_names(self, features: list[str], labels: list[Any]) -> list[str]:
        return [
            *(f"{summary} of {feature}" for summary in _SUMMARIES for feature in features),
            "bag size",
            *(f"BFRMIC margin of {labels[position]}" for position in self.scored),
        ]


def summarise(bags: Bags, margins: Matrix) -> Matrix:
    """A row for each bag: the summaries of each feature, the size, and `margins`."""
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
