"""Fitting the scaling under which rows are near each other."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._space import Metric, Space

# Under this, a weight would pass the core's limit, within which no squared distance overflows.
_SMALLEST_SPREAD = 1e-49


class Scale(StrEnum):
    STANDARD = "standard"
    RANGE = "range"


def fit_space(rows: NDArray[np.float64], metric: Metric, scale: Scale | None) -> Space:
    """A missing value stands for its column's mean. A scale gives a constant column no weight."""
    low, high, mean_offset, variance = _core.column_moments(
        np.require(rows, np.float64, ["C", "A"])
    )
    mean = np.minimum(low + mean_offset, high)

    if scale is None:
        centre, weight = np.zeros_like(mean), np.ones_like(mean)
    else:
        centre, spread = (mean, np.sqrt(variance)) if scale == Scale.STANDARD else (low, high - low)
        weight = np.where(high > low, 1 / np.maximum(spread, _SMALLEST_SPREAD), 0.0)
    return Space(metric, mean, centre, weight)
