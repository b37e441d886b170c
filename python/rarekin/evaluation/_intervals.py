"""Measures of one model on one test set, with bootstrap intervals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from rarekin.evaluation._metrics import areas, ranked_classes
from rarekin.training._folds import Indices

_MEASURES = (
    "roc_auc",
    "average_precision",
    "balanced_accuracy",
    "recall",
    "precision",
    "alert_rate",
)
_RESAMPLES, _FEWEST_RESAMPLES = 400, 50
# A resample only needs the order of the scores, to about this many steps.
_LEVELS = 500


class Estimate(NamedTuple):
    """A measure, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def estimate(
    truth: Indices, predicted: Indices, scores: NDArray[np.float64], rare: int, seed: int
) -> dict[str, Estimate]:
    """Resample rows within their classes, so that no resample lacks a class."""
    n_classes = scores.shape[1]
    counts = np.bincount(truth, minlength=n_classes)
    ranked, present = ranked_classes(counts, rare), np.flatnonzero(counts)
    cells = [_cells(truth == c, scores[:, c]) for c in ranked]
    # Rows that no measure can tell apart are drawn together, which makes a resample cheap.
    kinds = 2 * (2 * truth + (predicted == truth)) + (predicted == rare)
    for own in cells:
        kinds = np.unique(kinds * (own.max() + 1) + own, return_inverse=True)[1]
    _, firsts, sizes = np.unique(kinds, return_index=True, return_counts=True)
    labels, answers, cells = truth[firsts], predicted[firsts], [own[firsts] for own in cells]

    def measures(weights: NDArray[Any], by_class: list[tuple[float, float]]) -> list[float]:
        hits = np.bincount(labels, weights * (labels == answers), n_classes)
        alerts = weights[answers == rare].sum()
        return [
            *np.mean(by_class, axis=0),
            float(np.mean(hits[present] / counts[present])),
            hits[rare] / counts[rare],
            hits[rare] / alerts if alerts else np.nan,
            alerts / len(truth),
        ]

    def measure_cells(weights: NDArray[Any]) -> list[float]:
        return measures(weights, [_areas_of_cells(np.bincount(own, weights)) for own in cells])

    rng, resampled = np.random.default_rng(seed), []
    parts = np.split(sizes, np.searchsorted(labels, present[1:]))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(max(_RESAMPLES // len(ranked), _FEWEST_RESAMPLES)):
            draws = [rng.multinomial(own.sum(), own / own.sum()) for own in parts]
            resampled.append(measure_cells(np.concatenate(draws)))
    exact = np.array(measures(sizes, [areas(truth == c, scores[:, c]) for c in ranked]))
    # The cells blur the order a little, and that shift is taken back.
    shifted = np.clip(resampled + (exact - measure_cells(sizes)), 0, 1)
    return {
        name: Estimate(value, *_interval(values[~np.isnan(values)]))
        for name, value, values in zip(_MEASURES, exact.tolist(), shifted.T, strict=True)
    }


def _cells(positive: NDArray[np.bool_], scores: NDArray[Any]) -> Indices:
    """Twice each row's place among the positive rows' scores, plus 1 if it is positive itself.

    Both areas depend on nothing else.
    """
    ordered = np.unique(scores[positive])
    steps = ordered[:: -(-len(ordered) // _LEVELS)]
    levels = np.searchsorted(steps, scores, "left") + np.searchsorted(steps, scores, "right")
    return 2 * levels + positive


def _areas_of_cells(weights: NDArray[Any]) -> tuple[float, float]:
    cells = np.flatnonzero(weights)
    return areas(cells % 2 == 1, cells // 2, weights[cells])


def _interval(values: NDArray[np.float64]) -> list[float]:
    return np.quantile(values, [0.025, 0.975]).tolist() if len(values) else [np.nan, np.nan]
