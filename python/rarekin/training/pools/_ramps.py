"""Fitting the clipped and scaled features that the built-in members read, in any units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model.selection._pool import RampState

_SAMPLED_ROWS = 20_000
# A flag is worth this much. It is not standardised, or a rare one would count for too much.
_FLAG = 2.0
# Anything narrower is treated as constant, since its reciprocal would overflow.
_NARROWEST = 1e-290


def apply_ramps(ramps: RampState | None, X: NDArray[Any]) -> NDArray[Any]:
    if ramps is None:
        return X
    return _core.apply_ramps(to_tree(ramps), np.require(X, np.float64, ["C", "A"]))


def fit_pieces(X: Floats) -> RampState:
    """Cut each feature at its quartiles into standardised pieces, and flag its gaps."""
    ordered, knots = _quartiles(X)
    feature, piece = np.nonzero(np.diff(knots) > _NARROWEST)
    low, high = knots[feature, piece], knots[feature, piece + 1]
    mean, deviation = np.empty((2, len(feature)))
    for at, values in enumerate(ordered[own] for own in feature):
        shares = (values[~np.isnan(values)].clip(low[at], high[at]) - low[at]) / (
            high[at] - low[at]
        )
        is_flag = ((values <= low[at]) | (values >= high[at]) | np.isnan(values)).all()
        mean[at] = shares.mean() if shares.size else 0
        deviation[at] = 1 / _FLAG if is_flag else max(shares.std(), 0.01)
    # With no pieces at all, one flag keeps the members from having no features.
    gaps = np.flatnonzero(np.isnan(X).any(axis=0)) if len(feature) else np.arange(X.shape[1])

    def with_flags(values: NDArray[Any]) -> Floats:
        return np.concatenate([values, np.zeros(len(gaps))])

    return RampState(
        feature=np.concatenate([feature, gaps], dtype=np.int64),
        low=with_flags(low),
        high=with_flags(high),
        centre=with_flags(low + mean * (high - low)),
        weight=with_flags(1 / ((high - low) * deviation)),
        missing=np.repeat([0, _FLAG], [len(feature), len(gaps)]),
    )


def fit_rescaling(X: Floats) -> RampState | None:
    """Centre and scale the features that float32 would blur, or return None if there are none.

    scikit-learn's trees round to float32, and take values within 1e-7 as equal.
    """
    low, lower, median, upper, high = _quartiles(X)[1].T
    spread = np.where(upper > lower, upper - lower, high - low)
    is_blurred = (spread > _NARROWEST) & (spread < 1e-3 * np.maximum(np.abs(median), 1))
    is_rescaled = is_blurred | (np.maximum(-low, high) > 1e30)
    if not is_rescaled.any():
        return None
    centre = np.where(is_rescaled, median, 0)
    unit = np.where(is_rescaled & (spread > _NARROWEST), spread, 1)
    return RampState(
        feature=np.arange(X.shape[1], dtype=np.int64),
        low=np.maximum(low, centre - 1e30 * unit),
        high=np.minimum(high, centre + 1e30 * unit),
        centre=centre,
        weight=1 / unit,
        missing=np.full(X.shape[1], np.nan),
    )


def _quartiles(X: Floats) -> tuple[Floats, Floats]:
    """For each feature: a sorted sample of its values, and its ends with its quartiles between."""
    rows = np.random.default_rng(0).choice(len(X), min(len(X), _SAMPLED_ROWS), replace=False)
    ordered = np.sort(np.ascontiguousarray(X[rows].T, dtype=np.float64))
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    inner = np.take_along_axis(ordered, last[:, None] * np.arange(1, 4) // 4, axis=1)
    knots = np.column_stack([np.fmin.reduce(X), inner, np.fmax.reduce(X)])
    return ordered, np.nan_to_num(np.fmax.accumulate(knots, axis=1))
