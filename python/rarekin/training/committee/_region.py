"""The selection set, and the fuzzy rough evidence of each training row's neighbours in it."""

import numpy as np

from rarekin import _core
from rarekin.model._schema import to_tree
from rarekin.model._space import Metric, Space
from rarekin.model.committee._state import RegionState
from rarekin.training.committee._task import Floats, Indices, Task

_DEPTH = 5
_FLOOR = 0.035
_SET_SIZES = 2048, 10_000


def fit_region(points: Floats, task: Task, threads: int) -> tuple[RegionState, Indices, Floats]:
    """Draw the selection set.

    Returns the region's state but for the losses, the set's positions in the task, and every
    row's log ratio of lower approximations with the row itself left out.
    """
    size = int(np.clip(2 * task.n_rare, *_SET_SIZES))
    sides = [side[:size] for side in task.sides]
    depth = int(np.clip(task.n_rare - 1, 1, _DEPTH))
    owa_weights = 1 / np.arange(1, depth + 1)
    owa_weights /= owa_weights.sum()
    outside, inside = (
        _nearest_others(points, side, depth, threads) @ owa_weights for side in sides
    )
    selection = np.concatenate(sides)
    state = RegionState(points[selection], len(sides[0]), np.empty(0), owa_weights, _FLOOR)
    return state, selection, np.log((outside + _FLOOR) / (inside + _FLOOR))


def _nearest_others(points: Floats, side: Indices, depth: int, threads: int) -> Floats:
    zeros = np.zeros(points.shape[1])
    space = to_tree(Space(Metric.EUCLIDEAN, zeros, zeros, zeros + 1))
    distances = _core.NeighbourIndex(space, points[side], depth + 1, threads).query(
        points, threads
    )[1]
    # The nearest row to a row of the side is itself, or a copy. A lone row has to keep it.
    distances[side, :-1] = distances[side, 1:]
    return distances[:, :depth]
