"""Bags as the features of a model's columns."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.model.bags._bags import Bags, listed_bags
from rarekin.model.bags._frames import join_frames
from rarekin.model.bags._grouping import offsets_of
from rarekin.model.bags._instances import columns_behind
from rarekin.model.bags._stacking import bag_table, naming_bag
from rarekin.model.columns import CellError, Columns, Layout, Matrix
from rarekin.model.columns._learning import warn_of_guesses
from rarekin.model.columns._tables import ArrayTable, Table


def fit_bag_columns(X: Any) -> Columns:
    """Learn the columns of bags. Their features are those that ``Bags(X)`` shows, in order."""
    bags = X if isinstance(X, Bags) else Bags(X)
    if bags._origin is None:
        return Columns.fit(_features(bags), Layout.INDICATORS, max_categories=0)
    columns = bags._origin.fitted_columns(bags.instances)
    warn_of_guesses(bags._origin.guesses)
    return columns


def encode_bags(columns: Columns, X: Any) -> Bags:
    """Bags whose instances are the features of `columns`. They may share memory with `X`."""
    if not isinstance(X, Bags):
        X = listed_bags(X)
        if not (
            columns.are_features and isinstance(X[0], np.ndarray) and X[0].dtype.kind in "fiub"
        ):
            return _encode_each(columns, X)
        X = Bags(X)
    return _encoded(columns, _encode_instances(columns, X), X.offsets, X.ids)


def _encode_instances(columns: Columns, bags: Bags) -> Matrix:
    origin = bags._origin
    if origin is None and not bags._labels() and bags.n_features == columns.n_features:
        return columns.of_features.encode(bags.instances)
    table = _features(bags) if origin is None else origin.table(bags.instances)
    if columns.are_features and (origin or table.names != columns.names):
        # Such a model may have been fitted on the features that other bags showed.
        given = table.names or []
        behind = columns_behind(columns.names or [], given) or columns
        if behind.names is None or not set(behind.names) <= set(given):
            return columns.encode(_features(bags))
        columns = behind
    return columns.encode(table)


def _encode_each(columns: Columns, bags: list[Any]) -> Bags:
    """Bags that are still as the user gave them are read by the model's own columns."""
    if columns.are_features and any("=" in str(name) for name in columns.names or ()):
        return encode_bags(columns, Bags(bags))
    if (frames := join_frames(bags, as_cells=not columns.are_features)) is not None:
        # A bad cell is met again below, where its bag is known.
        with suppress(CellError):
            (instances,) = columns.encode_each([frames])
            columns.check_finite(instances)
            return _encoded(columns, instances, offsets_of(list(map(len, bags))), None)
    matrices: list[Matrix] = []
    tables = (bag_table(bag, f"Bag {position}") for position, bag in enumerate(bags))
    with naming_bag(matrices.__len__):
        matrices.extend(columns.encode_each(tables))
    offsets = offsets_of(list(map(len, matrices)))
    return _encoded(columns, np.concatenate(matrices), offsets, None)


def _encoded(columns: Columns, instances: Matrix, offsets: NDArray[np.int64], ids: Any) -> Bags:
    bags = Bags.__new__(Bags)
    bags.instances, bags.offsets = instances, offsets
    bags.ids = np.arange(len(offsets) - 1) if ids is None else ids
    bags.feature_names = None if columns.names is None else columns.feature_names
    return bags


def _features(bags: Bags) -> Table:
    return ArrayTable(bags.instances, bags._labels())
