"""Which features a model makes of its columns, and in which order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model.columns._column import Column, Kind


class Layout(StrEnum):
    CODES = "codes"
    """Feature i is column i, with a code for a category. The parts of dates follow."""
    ALIGNED_INDICATORS = "aligned_indicators"
    """Feature i is column i, with 0 for a category. The parts of dates and indicators follow."""
    INDICATORS = "indicators"
    """The columns that hold no categories, then the parts of dates, then the indicators."""


class Part(IntEnum):
    """What a feature takes from its column."""

    VALUE = 0
    ZERO = 1
    INDICATOR = 2
    WEEKDAY = 3
    MONTH = 4
    HOUR = 5


DATE_PARTS = (Part.WEEKDAY, Part.MONTH, Part.HOUR)


@dataclass(frozen=True, eq=False)
class Features:
    """For each feature: its column, its `Part` and, if it is an indicator, its category's code."""

    sources: NDArray[np.int64]
    parts: NDArray[np.uint8]
    codes: NDArray[np.int64]

    @classmethod
    def lay_out(
        cls,
        layout: Layout,
        n_columns: int,
        described: Sequence[Column],
        date_parts: Mapping[int, Sequence[Part]],
    ) -> Self:
        leading = np.zeros((3, n_columns), np.int64)
        leading[0] = np.arange(n_columns)
        appended = [(column, part, 0) for column, parts in date_parts.items() for part in parts]
        if layout != Layout.CODES:
            categorical = [column for column in described if column.kind == Kind.CATEGORY]
            positions = [column.position for column in categorical]
            for column in categorical:
                codes = range(len(column.categories))
                appended += [(column.position, Part.INDICATOR, code) for code in codes]
            if layout == Layout.INDICATORS:
                leading = np.delete(leading, positions, axis=1)
            else:
                leading[1, positions] = Part.ZERO
        table = np.hstack([leading, np.array(appended, np.int64).reshape(-1, 3).T])
        return cls(table[0].copy(), table[1].astype(np.uint8), table[2].copy())
