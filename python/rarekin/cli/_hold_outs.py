"""Which rows `fit` and `compare` hold out together, and which they take as the later ones."""

from typing import NamedTuple

import numpy as np

from rarekin.cli._training_data import TrainingData
from rarekin.evaluation._copies import find_copies
from rarekin.evaluation._splits import stratify
from rarekin.training._folds import Indices, encode_groups, join_units, make_folds
from rarekin.training._labels import encode_labels

_EARLIER_SHARE = 0.75
# The share of the earlier rows that may be given up, so that one model serves for all later rows.
_MOST_GIVEN_UP = 0.2


class LaterRows(NamedTuple):
    """Pairs of training and test rows. Each later row is tested once, and no earlier row."""

    splits: list[tuple[Indices, Indices]]
    rows: Indices


def find_units(data: TrainingData) -> Indices | None:
    """The groups, joined by copies and near copies, as `compare` joins them."""
    groups = data.roles.groups
    units = join_units(groups, find_copies(data.X, encode_labels(data.y)[1]))
    return groups if units is None or np.ptp(units) == 0 else units


def split_at_random(
    data: TrainingData, units: Indices | None, n_folds: int, seed: int
) -> list[tuple[Indices, Indices]]:
    """The folds that `compare` would make, without its search for copies."""
    splits = stratify(encode_labels(data.y)[1], units, n_folds, 1, seed)
    return [(split.train, split.test) for split in splits]


def split_by_column(
    data: TrainingData, name: str, units: Indices | None, n_folds: int, seed: int
) -> list[tuple[Indices, Indices]]:
    """Folds that part neither the rows with one value of a feature, nor a unit."""
    units = join_units(encode_groups(data.X[name], len(data.y)), units)
    folds = make_folds(encode_labels(data.y)[1], n_folds, np.random.default_rng(seed), units)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


def split_by_time(data: TrainingData, units: Indices | None, n_folds: int, seed: int) -> LaterRows:
    """Hold out about the last quarter of the rows, and part neither a time nor a unit.

    Where many units go on through both periods, their later rows are tested a fold at a time.
    """
    times, labels = data.roles.times, encode_labels(data.y)[1]
    assert times is not None
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    shares = np.cumsum(counts)[:-1] / counts.sum()
    last = distinct[np.abs(shares - _EARLIER_SHARE).argmin() if len(shares) else 0]
    earlier, later = np.flatnonzero(times <= last), np.flatnonzero(times > last)
    if len(np.unique(labels[later])) < 2:
        raise ValueError(f"the later rows by {data.roles.time_name} do not hold two classes.")
    splits = [(earlier, later)]
    if units is not None:
        tests = [later]
        if np.isin(units[earlier], units[later]).mean() > _MOST_GIVEN_UP:
            folds = make_folds(labels[later], n_folds, np.random.default_rng(seed), units[later])
            tests = [later[folds == fold] for fold in np.unique(folds)]
        splits = [(earlier[~np.isin(units[earlier], units[test])], test) for test in tests]
    if any(len(np.unique(labels[train])) < 2 for train, _ in splits):
        raise ValueError(f"the earlier rows by {data.roles.time_name} do not hold two classes.")
    return LaterRows(splits, later)
