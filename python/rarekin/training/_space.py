"""Fitting the scaling under which rows are near each other."""

from enum import StrEnum

import numpy as np

from rarekin.model._schema import Floats
from rarekin.model._space import Metric, Space

# Under this, a weight would pass the core's limit, within which no squared distance overflows.
_SMALLEST_SPREAD = 1e-49
# A larger table is read a few columns at a time, so that it is never copied whole.
_BLOCK_VALUES = 1 << 21


class Scale(StrEnum):
    STANDARD = "standard"
    RANGE = "range"


def fit_space(rows: Floats, metric: Metric, scale: Scale | None) -> Space:
    """A missing value stands for its column's mean. A scale gives a constant column no weight."""
    n_blocks = max(1, min(rows.size // _BLOCK_VALUES, rows.shape[1] // 8))
    blocks = [_fit_columns(block, scale) for block in np.array_split(rows, n_blocks, axis=1)]
    return Space(metric, *(blocks[0] if n_blocks == 1 else np.hstack(blocks)))


def _fit_columns(rows: Floats, scale: Scale | None) -> tuple[Floats, Floats, Floats]:
    """The mean, the centre and the weight of each column."""
    low, high = np.nan_to_num([np.fmin.reduce(rows), np.fmax.reduce(rows)])
    # Offsets from the minimum keep their precision when the values are huge.
    offsets = rows - low
    missing = np.isnan(offsets)
    offsets[missing] = 0
    count = np.maximum(len(rows) - missing.sum(axis=0), 1) if missing.any() else len(rows)
    mean_offset = offsets.sum(axis=0) / count
    mean = np.minimum(low + mean_offset, high)

    if scale is None:
        centre, weight = np.zeros_like(mean), np.ones_like(mean)
    else:
        centre, spread = low, high - low
        if scale == Scale.STANDARD:
            offsets -= mean_offset
            offsets[missing] = 0
            centre, spread = mean, np.sqrt(np.einsum("ij,ij->j", offsets, offsets) / count)
        weight = np.where(high > low, 1 / np.maximum(spread, _SMALLEST_SPREAD), 0.0)
    return mean, centre, weight
