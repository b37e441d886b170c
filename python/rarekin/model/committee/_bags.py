"""Bags as rows of a table: summaries of their instances, and the margins of bags and instances."""

from typing import Any

import numpy as np

from rarekin.model._schema import Integers, state
from rarekin.model.bags import Bags
from rarekin.model.columns import Matrix
from rarekin.model.committee._witnesses import Witnesses
from rarekin.model.fuzzy._state import FuzzyState, Output, arrays_of

_SUMMARIES = ("minimum", "maximum", "mean", "spread")
_POOLINGS = ("largest", "mean")
# Summarising takes copies of the instances, so many bags are summarised in runs.
_VALUES_PER_RUN = 1 << 19


@state
class BagTable:
    """Turns bags into the rows that the committees judge."""

    reference: FuzzyState
    scored: list[int]
    """The classes that get columns of margins."""
    witnesses: Witnesses | None

    def compile(self, threads: int) -> None:
        self.reference.compile(threads)
        if self.witnesses:
            self.witnesses.compile(threads)

    def transform(self, bags: Bags, threads: int) -> Matrix:
        margins = self.reference.native.predict(arrays_of(bags), Output.MARGINS, threads)
        parts = [summarise(bags), margins[:, self.scored]]
        if self.witnesses:
            parts.append(pool_margins(bags, self.witnesses.margins(bags.instances, threads)))
        return np.ascontiguousarray(np.column_stack(parts))

    def count_columns(self, n_features: int) -> int:
        n_pooled = len(_POOLINGS) * self.witnesses.n_outputs if self.witnesses else 0
        return len(_SUMMARIES) * n_features + 1 + len(self.scored) + n_pooled

    def owners(self, sources: Integers) -> Integers:
        """The user's column behind each column. A bag's size and margins have none, which is −1."""
        owners = np.full(self.count_columns(len(sources)), -1, np.int64)
        owners[: len(_SUMMARIES) * len(sources)] = np.tile(sources, len(_SUMMARIES))
        return owners

    def column_names(self, features: list[str], labels: list[Any]) -> list[str]:
        scored = [labels[position] for position in self.scored]
        return [
            *(f"{summary} of {feature}" for summary in _SUMMARIES for feature in features),
            "bag size",
            *(f"BFRMIC margin of {label}" for label in scored),
            *(
                f"{pooling} instance margin of {label}"
                for pooling in (_POOLINGS if self.witnesses else ())
                for label in scored
            ),
        ]


def pool_margins(bags: Bags, margins: Matrix) -> Matrix:
    starts = bags.offsets[:-1]
    means = np.add.reduceat(margins, starts) / bags.sizes[:, None]
    return np.column_stack([np.maximum.reduceat(margins, starts), means])


def summarise(bags: Bags) -> Matrix:
    """A row for each bag: the summaries of each feature, and the size."""
    n_runs = min(bags.instances.size // _VALUES_PER_RUN, len(bags))
    if n_runs < 2:
        return _summarise(bags)
    runs = np.array_split(np.arange(len(bags)), n_runs)
    return np.concatenate([_summarise(bags[run]) for run in runs])


def _summarise(bags: Bags) -> Matrix:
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
    return np.ascontiguousarray(np.column_stack([low, high, low + mean_offset, spread, sizes]))
