"""The scaling and metric under which rows are near each other."""

import numpy as np
from numpy.typing import NDArray

from rarekin.estimators._base import State
from rarekin.estimators._parameters import check_choice

METRICS = ("euclidean", "manhattan", "cosine")
SCALES = ("standard", "range", None)

# The core's limits, within which no squared distance overflows.
MAX_MAGNITUDE = 1e100
_SMALLEST_SPREAD = 1e-49


def fit_space(rows: NDArray[np.float64], metric: str, scale: str | None) -> State:
    """Fit the state of a native `Space`.

    A missing value stands for its column's mean. Under a scale, a constant column has no weight.
    """
    check_choice(metric, "metric", METRICS)
    check_choice(scale, "scale", SCALES)
    low, high = np.nan_to_num([np.fmin.reduce(rows), np.fmax.reduce(rows)])
    if max(-low.min(), high.max()) > MAX_MAGNITUDE:
        raise ValueError(
            f"X contains infinity or a value beyond {MAX_MAGNITUDE:g}; "
            "replace it, or mark it missing with NaN."
        )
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
        if scale == "standard":
            offsets -= mean_offset
            offsets[missing] = 0
            centre, spread = mean, np.sqrt(np.einsum("ij,ij->j", offsets, offsets) / count)
        weight = np.where(high > low, 1 / np.maximum(spread, _SMALLEST_SPREAD), 0.0)
    return {"metric": metric, "fill": mean, "centre": centre, "weight": weight}
