"""The recall and the alert rate at each threshold, on held-out scores."""

from typing import NamedTuple

import numpy as np

from rarekin.model._schema import Floats
from rarekin.model.committee._operating_point import Curve
from rarekin.training._folds import Indices, sum_by

_STEPS = 500


class Corrected(NamedTuple):
    """A weighted sample of the rows, and their held-out scores once the neighbours have spoken."""

    rows: Indices
    weights: Floats
    scores: Floats


def fit_curve(scores: Floats, labels: Indices, weights: Floats, sample: Corrected | None) -> Curve:
    """`scores` are every row's log odds without the neighbours.

    Only a sample is searched, which is too small to count alerts on. So all rows are counted, and
    the sample estimates just how much the neighbours change each count.
    """
    prevalence, n_rows = float(np.average(labels, weights=weights)), len(labels)
    final = scores.copy()
    if sample is not None:
        final[sample.rows] = sample.scores[:, 0]
    thresholds = _thresholds(final, labels)

    def share_above(counted: Indices) -> Floats:
        mass = _mass_above(thresholds, scores, weights * counted)
        if sample is not None:
            own = sample.weights * counted[sample.rows]
            mass += _mass_above(thresholds, sample.scores[:, 0], own)
            mass -= _mass_above(thresholds, scores[sample.rows], own)
        shares = np.maximum.accumulate(mass.clip(min=0)) / (weights @ counted)
        return np.append(shares[:-1].round(12).clip(max=1), 1)

    recalls, alert_rates = share_above(labels), share_above(np.ones_like(labels))
    return Curve(thresholds, recalls, alert_rates, prevalence, n_rows)


def _thresholds(scores: Floats, labels: Indices) -> Floats:
    """Falling values between neighbouring scores: even in recall, and densest at few alerts."""
    distinct, rare = np.unique(scores), np.sort(scores[labels == 1])
    by_alerts = len(distinct) - np.geomspace(1, len(distinct), 2 * _STEPS).round().astype(np.intp)
    by_recall = np.searchsorted(distinct, rare[:: len(rare) // _STEPS + 1])
    below = np.append(distinct[0] - 1, (distinct[:-1] + distinct[1:]) / 2)
    return below[np.union1d(by_alerts, by_recall)][::-1].copy()


def _mass_above(thresholds: Floats, scores: Floats, weights: Floats) -> Floats:
    first_below = np.searchsorted(-thresholds, -scores, "right")
    return np.cumsum(sum_by(first_below, weights, len(thresholds) + 1))[:-1]
