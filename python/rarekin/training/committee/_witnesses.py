"""Find the instance that gives each rare bag away, and every instance's evidence from those."""

import numpy as np

from rarekin import _core
from rarekin.model._schema import Floats
from rarekin.model.bags import Bags
from rarekin.model.bags._grouping import owners_of
from rarekin.model.committee._state import RegionState
from rarekin.model.committee._witnesses import Witnesses, place
from rarekin.model.fuzzy._settings import Family
from rarekin.training._folds import Indices, sample_by_class
from rarekin.training.committee._data import TrainingData

_DEPTH, _FLOOR = 5, 0.01
_MOST_POINTS = 20_000


def fit_witnesses(bags: Bags, data: TrainingData, threads: int) -> tuple[Witnesses, Floats]:
    """Return the state, and each instance's margins from witnesses of the other folds.

    Most instances of a rare bag are ordinary, and would drown the evidence of the one that is not.
    """
    instances, owners = bags.instances, owners_of(bags.offsets)
    labels, folds = data.labels[owners], data.folds[owners]
    is_common = labels == np.bincount(data.labels).argmax()
    centres, factors = _fit_scale(instances)
    most, rng = _MOST_POINTS // len(data.masses), np.random.default_rng(0)

    def state_of(rows: Indices) -> Witnesses:
        rows = rows[sample_by_class(labels[rows], np.ones(len(rows)), most, rng)[0]]
        points, own = place(instances[rows], centres, factors), labels[rows].astype(np.uint16)
        region = RegionState(points, own, _DEPTH, Family.INVADD, _FLOOR, None)
        state = Witnesses(centres, factors, region, data.n_outputs)
        state.compile(threads)
        return state

    def witnesses_among(rows: Indices) -> Witnesses:
        rare, margins = rows[~is_common[rows]], np.zeros(len(instances))
        for fold in np.unique(folds[rare]):
            asked, others = rare[folds[rare] == fold], rows[folds[rows] != fold]
            if len(others):
                found = state_of(others).margins(instances[asked], threads)
                margins[asked] = found[np.arange(len(asked)), labels[asked] % data.n_outputs]
        rare = rare[np.argsort(-margins[rare], kind="stable")]
        best = rare[np.unique(owners[rare], return_index=True)[1]]
        return state_of(np.union1d(rows[is_common[rows]], best))

    held_out = np.empty((len(instances), data.n_outputs))
    for fold in range(data.n_folds):
        own = witnesses_among(np.flatnonzero(folds != fold))
        held_out[folds == fold] = own.margins(instances[folds == fold], threads)
    return witnesses_among(np.arange(len(instances))), held_out


def _fit_scale(instances: Floats) -> tuple[Floats, Floats]:
    """Every feature gets the same range, and two typical instances are 1 apart."""
    low, high = np.nan_to_num([np.fmin.reduce(instances), np.fmax.reduce(instances)])
    factors = 1 / np.where(high - low > 1e-100, high - low, np.inf)
    centres = np.ma.median(np.ma.masked_invalid(instances[:: len(instances) // 4000 + 1]), axis=0)
    centres = centres.filled(low)
    variance = _core.column_moments(place(instances, centres, factors))[-1].sum()
    return centres, factors / np.sqrt(2 * max(variance, 1e-9))
