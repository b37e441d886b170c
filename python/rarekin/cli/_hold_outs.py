"""Which rows `fit` and `compare` hold out together, and which they take as the later ones."""

from typing import NamedTuple

import numpy as np

from rarekin.cli._training_data import TrainingData
from rarekin.model._threads import count_threads
from rarekin.model.columns import Columns, Layout
from rarekin.training._folds import Indices, encode_groups, join_units, make_folds
from rarekin.training._labels import encode_labels
from rarekin.training._twins import find_twins
from rarekin.training._workers import Workers
from rarekin.training.committee._data import Role
from rarekin.training.committee._inputs import describe_columns

_EARLIER_SHARE = 0.75
# The share of the earlier rows that may be given up, so that one model serves for all later rows.
_MOST_GIVEN_UP = 0.2


class LaterRows(NamedTuple):
    """Pairs of training and test rows. Each later row is tested once, and no earlier row."""

    splits: list[tuple[Indices, Indices]]
    rows: Indices


def find_units(data: TrainingData) -> Indices | None:
    """The groups, joined by twins. `compare` by itself sees exact copies only."""
    groups = data.roles.groups
    if data.rows.bag is not None:
        return groups
    columns = Columns.fit(data.X, Layout.CODES, max_categories=len(data.X))
    is_code = np.array([own.role is Role.CATEGORY for own in describe_columns(columns, None, 1)])
    with Workers(count_threads(None), len(data.y)) as workers:
        twins = find_twins(columns.encode(data.X), is_code, encode_labels(data.y)[1], workers)
    units = join_units(groups, twins)
    return groups if units is None or np.ptp(units) == 0 else units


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
