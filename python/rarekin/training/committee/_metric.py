"""Learn the space in which the kernel and the neighbour search measure distance."""

import numpy as np
from numpy.typing import NDArray

from rarekin.training.committee._logistic import cauchy, fit_kernel
from rarekin.training.committee._task import Floats, Indices, Task

_MOST_FEATURES, _MOST_AXES = 32, 24
_EMPHASIS = 0.75
_VARIANCE = 0.5
_PILOT_ROWS = 500, 1500


def fit_metric(
    features: NDArray[np.float32], importances: Floats, task: Task
) -> tuple[Indices, Floats]:
    """Return the features that matter, and the matrix that turns them into points.

    The trees' importances stretch the features first. A pilot kernel machine then shows along
    which directions the score changes, and those are stretched in turn.
    """
    chosen = np.argsort(-importances, kind="stable")[:_MOST_FEATURES]
    rows = task.first(*_PILOT_ROWS)
    values, pilot = features[np.ix_(rows, chosen)], task.take(rows)
    stretch = np.diag((importances[chosen] / (importances.max() or 1) + 1e-9) ** _EMPHASIS)
    stretch = _normalised(stretch, values, pilot)

    points = values @ stretch
    kernel, _ = fit_kernel(points, pilot)
    probes, landmarks = points[pilot.first(200, 200)], kernel.landmarks
    pulls = kernel.coefficients * cauchy(probes, landmarks) ** 2
    gradients = pulls @ landmarks - pulls.sum(axis=1, keepdims=True) * probes
    changes, directions = np.linalg.eigh(gradients.T @ gradients)
    turn = directions * (changes.clip(0) / max(changes.mean(), 1e-300) + 1e-3) ** 0.25
    return chosen, _normalised(stretch @ turn[:, ::-1][:, :_MOST_AXES], values, pilot)


def _normalised(projection: Floats, values: NDArray[np.float32], task: Task) -> Floats:
    """Scale `projection` to give the points a fixed variance, in which both sides count equally."""
    points, weights = values @ projection, task.balanced_weights
    deviations = points - np.average(points, axis=0, weights=weights)
    variance = np.average(np.square(deviations).sum(axis=1), weights=weights)
    return projection * np.sqrt(_VARIANCE / max(variance, 1e-9))
