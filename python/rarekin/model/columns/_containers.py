"""Telling a user's containers apart."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from rarekin.model.columns._column import Name
from rarekin.model.columns._frames import ArrowTable, PandasTable, PolarsTable
from rarekin.model.columns._tables import (
    ArrayTable,
    RecordTable,
    Rows,
    RowTable,
    Table,
    plain_names,
)

_FRAMES = (
    ("pandas", "DataFrame", PandasTable),
    ("polars", "DataFrame", PolarsTable),
    ("pyarrow", "Table", ArrowTable),
    ("pyarrow", "RecordBatch", ArrowTable),
)


def is_instance_of(X: Any, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that the user has not."""
    return isinstance(X, getattr(sys.modules.get(module), name, ()))


def refuse_sparse(X: Any) -> None:
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        raise TypeError(
            "The data is sparse, but dense data is required. Convert it with `.toarray()`."
        )


def as_table(X: Any, *, all_keys: bool = False) -> Table:
    """Wrap `X`, which must have a row and a column. See `RecordTable` for `all_keys`."""
    table = _wrap(X, all_keys)
    if all(table.shape):
        return table
    for count, what in zip(table.shape, ("sample", "feature"), strict=True):
        if not count and (what == "sample" or not isinstance(table, RecordTable)):
            raise ValueError(
                f"Found array with 0 {what}(s) (shape={table.shape}) while a minimum of 1 is "
                f"required. X has no {'rows' if what == 'sample' else 'columns'}."
            )
    return table


def frame_names(X: Any) -> list[Name] | None:
    """The column names of a pandas, polars or pyarrow table, and None for any other `X`."""
    for module, name, table in _FRAMES:
        if is_instance_of(X, module, name):
            return table(X).names
    return None


def take_rows(X: Any, rows: Rows) -> Any:
    """Some rows of any table, in the same kind of container. A lone record gives a list."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if isinstance(X, Mapping):
        X = [X]
    if isinstance(X, list | tuple):
        return X[rows] if isinstance(rows, slice) else [X[row] for row in np.arange(len(X))[rows]]
    if is_instance_of(X, "pyarrow", "RecordBatch") or is_instance_of(X, "pyarrow", "Table"):
        return X[rows] if isinstance(rows, slice) else X.take(rows)
    return _wrap(X, False).take(rows).data


def _wrap(X: Any, all_keys: bool) -> Table:
    if isinstance(X, np.ndarray):
        return ArrayTable(X if hasattr(X, "mask") else np.asarray(X))
    if isinstance(X, list | tuple):
        return _wrap_sequence(list(X), all_keys)
    for module, name, table in _FRAMES:
        if is_instance_of(X, module, name):
            return table(X)
    if isinstance(X, Table):
        return X
    # A sparse matrix may be a dictionary of keys.
    refuse_sparse(X)
    if isinstance(X, Mapping):
        return _wrap_sequence([X], all_keys)
    return ArrayTable(np.asarray(X), plain_names(list(getattr(X, "columns", ()))) or None)


def _wrap_sequence(rows: list[Any], all_keys: bool) -> Table:
    if not rows:
        return ArrayTable(np.empty((0, 0)))
    types = set(map(type, rows))
    if types == {dict}:
        return RecordTable(rows, union=all_keys)
    if all(issubclass(type_, list | tuple) for type_ in types):
        return RowTable(rows)
    is_named = [hasattr(type_, "keys") for type_ in types]
    if all(is_named):
        return RecordTable(list(map(dict, rows)), union=all_keys)
    if any(is_named):
        raise TypeError("X mixes records with other rows. Make every row a dictionary, or none.")
    refuse_sparse(rows[0])
    if all(np.ndim(row) == 1 for row in rows):
        return RowTable(list(map(list, rows)))
    return ArrayTable(np.array(rows, dtype=object))
