"""The bins in which a column's training values and its new values are counted."""

from typing import Any, Protocol

import numpy as np

from rarekin.model._schema import Floats
from rarekin.model.columns import Columns, Kind, Part

_DECILES = np.arange(1, 10) / 10
# A value or a category gets a bin of its own if this share of the training rows has it.
_COMMON_SHARE = 0.025


class Bins(Protocol):
    names: list[str]

    def count(self, rows: Floats) -> Floats:
        """Count encoded rows. Each feature is read alone, so they may be sorted separately."""

    def expect(self, shares: Floats) -> Floats:
        """The shares of new rows without drift, given those of the training rows."""


def bins_of(columns: Columns, position: int, training: Floats) -> Bins:
    own, parts = np.flatnonzero(columns.sources == position), columns.features.parts
    values, indicators = own[parts[own] == Part.VALUE], own[parts[own] == Part.INDICATOR]
    if columns.column(position).kind == Kind.CATEGORY:
        return _Categories(columns, position, values, indicators, training)
    return _Ranges(columns, int(values[0]), training)


class _Ranges:
    """The training deciles, and then gaps."""

    def __init__(self, columns: Columns, feature: int, training: Floats) -> None:
        values = training[:, feature]
        known = values[~np.isnan(values)]
        edges = np.unique(np.quantile(known, _DECILES, method="lower")) if len(known) else known
        repeats = np.count_nonzero(known[:, None] == edges, axis=0)
        are_alone = repeats > max(1, _COMMON_SHARE * len(known))
        below = np.nextafter(edges[are_alone], -np.inf)
        self._feature, self._edges = feature, np.sort(np.r_[edges, below])

        self.names, start = [], ""
        for edge, is_alone in zip(edges.tolist(), are_alone, strict=True):
            text = _spell(columns.decode(feature, edge))
            ends = [f"{start}under {text}", text] if is_alone else [f"{start}up to {text}"]
            self.names += ends
            start = f"over {text}, "
        self.names += [start.removesuffix(", ") or "any value", "empty"]

    def count(self, rows: Floats) -> Floats:
        values = np.ascontiguousarray(rows[:, self._feature])
        bins = np.searchsorted(self._edges, values)
        bins[np.isnan(values)] = len(self.names) - 1
        return np.bincount(bins, minlength=len(self.names)).astype(np.float64)

    def expect(self, shares: Floats) -> Floats:
        return shares


class _Categories:
    """The common categories, the other known ones, and those that the model takes as gaps."""

    def __init__(
        self, columns: Columns, position: int, codes: Any, indicators: Any, training: Floats
    ) -> None:
        self._column, self._codes, self._indicators = columns.column(position), codes, indicators
        self._indicated = columns.features.codes[indicators]
        self._common = np.flatnonzero(self._count_each(training) >= _COMMON_SHARE * len(training))
        self.names = [str(self._column.categories[code]) for code in self._common]
        self.names += ["rare categories", "empty or unseen"]

    def _count_each(self, rows: Floats) -> Any:
        size = len(self._column.categories)
        if not len(self._codes):
            return np.bincount(self._indicated, (rows[:, self._indicators] == 1).sum(axis=0), size)
        codes = rows[:, self._codes[0]]
        return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=size)

    def count(self, rows: Floats) -> Floats:
        counts = self._count_each(rows)
        common, known = counts[self._common], counts.sum()
        return np.r_[common, known - common.sum(), len(rows) - known].astype(np.float64)

    def expect(self, shares: Floats) -> Floats:
        # By Good and Turing, the categories met r times recur as often as those met r + 1 times
        # occurred. So new rows lack a code more often, by the share of the rarest that have one.
        moved = self._column.unseen_share
        if self._column.rare_categories:
            levels, counts = np.unique(self._column.shares, return_counts=True)
            moved = (levels * counts)[:2].max(initial=0)
        moved = min(moved, shares[-2])
        return np.r_[shares[:-2], shares[-2] - moved, shares[-1] + moved]


def _spell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value).removesuffix(" 00:00:00")
