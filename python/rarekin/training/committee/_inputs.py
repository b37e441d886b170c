"""Reading what `fit` is given besides the labels: rows, weights and constraints."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from rarekin.model._schema import Floats
from rarekin.model.columns import Columns, Kind, Matrix, Part
from rarekin.training._calendar import find_date_parts
from rarekin.training._folds import Indices
from rarekin.training.committee._data import Column, Role

_ROLES = {Kind.CATEGORY: Role.CATEGORY, Kind.DATE: Role.TIME}


def encode_rows(columns: Columns, X: Any, rows: Indices) -> Matrix:
    """Encode `X` piece by piece and keep the ascending `rows`, so that no more is ever held."""
    table = np.empty((len(rows), columns.n_features))
    for part, features in columns.chunks(X):
        columns.check_finite(features, part.start)
        start, stop = np.searchsorted(rows, [part.start, part.stop])
        features.take(rows[start:stop] - part.start, axis=0, out=table[start:stop], mode="clip")
    return table


def read_weights(sample_weight: Any, labels: Indices, classes: NDArray[Any]) -> Floats:
    if sample_weight is None:
        return np.ones(len(labels))
    if np.isscalar(sample_weight):
        sample_weight = np.full(len(labels), sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != labels.shape:
        raise ValueError(f"sample_weight has shape {weights.shape}, but y has {labels.shape}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and not all weights can be zero.")
    # Beside the largest weight, one below this is lost in rounding.
    weights = np.where(weights < 1e-15 * weights.max(), 0, weights / weights.max())
    if len(empty := np.flatnonzero(np.bincount(labels, weights) == 0)):
        raise ValueError(
            f"sample_weight is zero for every row of the class {classes.tolist()[empty[0]]!r}; "
            "drop that class's rows instead."
        )
    return weights


def describe_columns(columns: Columns, monotonic_cst: Any, target: int | None) -> list[Column]:
    """Describe each encoded column. `target` is the class whose score the committee gives."""
    kinds, directions = columns.kinds, _read_directions(columns, monotonic_cst)
    if target is None and directions.any():
        raise ValueError("monotonic_cst needs two classes, because it orders one probability.")
    for position in np.flatnonzero(directions).tolist():
        if kinds[position] in _ROLES:
            raise ValueError(
                f"monotonic_cst needs numbers, but column {columns.name_of(position)!r} holds "
                "categories or dates."
            )
    roles = [_ROLES.get(kind, Role.NUMBER) for kind in kinds]
    for parts in find_date_parts(columns.shown_names):
        if roles[day := columns.shown_names.index(parts.day)] is Role.NUMBER:
            roles[day] = Role.CALENDAR
    return [
        Column(roles[source], int(directions[source]) * (target or -1))
        if part == Part.VALUE
        else Column(Role.CALENDAR)
        for source, part in zip(columns.sources, columns.features.parts, strict=True)
    ]


def _read_directions(columns: Columns, constraints: Any) -> NDArray[Any]:
    if constraints is None or isinstance(constraints, Mapping):
        given, names = constraints or {}, list(map(columns.name_of, range(columns.n_columns)))
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"monotonic_cst names {unknown[0]!r}, which is not a column of X.")
        constraints = [given.get(name, 0) for name in names]
    directions = np.asarray(constraints)
    if directions.shape != (columns.n_columns,) or not np.isin(directions, [-1, 0, 1]).all():
        raise ValueError(
            f"monotonic_cst must give 1, 0 or -1 for each of the {columns.n_columns} columns, "
            "or be a dictionary from some of their names to those."
        )
    return directions
