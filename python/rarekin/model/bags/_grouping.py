"""Grouping the rows of a long table into bags."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarekin.model.columns._tables import Table


def offsets_of(sizes: ArrayLike) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def column_values(table: Table, position: int, role: str) -> np.ndarray:
    """A column of ids or labels, with no gaps, and as numbers if it holds Python numbers."""
    values = table.values(position)
    missing = values != values
    if values.dtype == object:
        missing |= np.equal(values, np.array(None))
    if missing.any():
        raise ValueError(f"Row {missing.argmax()} has no {role}. Fill it in, or drop the row.")
    if values.dtype == object and not any(isinstance(value, str) for value in values):
        plain = np.array(values.tolist())
        return plain if plain.ndim == 1 else values
    return values


def group_rows(row_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, NDArray[np.int64]]:
    """The distinct ids by first appearance, the row order that groups them, and the offsets."""
    # A bag's rows mostly are adjacent, so only the first id of each run is looked up.
    starts = np.flatnonzero(np.concatenate([[len(row_ids) > 0], row_ids[1:] != row_ids[:-1]]))
    number_of: dict[Any, int] = {}
    runs = [number_of.setdefault(name, len(number_of)) for name in row_ids[starts].tolist()]
    numbers = np.repeat(np.array(runs, dtype=np.intp), np.diff(starts, append=len(row_ids)))
    order = np.argsort(numbers, kind="stable")
    offsets = offsets_of(np.bincount(numbers))
    return row_ids[order[offsets[:-1]]], order, offsets


def owners_of(offsets: NDArray[np.int64]) -> NDArray[np.intp]:
    """The number of each row's bag."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def value_per_bag(values: np.ndarray, owners: NDArray[np.intp]) -> tuple[np.ndarray, int | None]:
    """The value of each bag's first row, and the first row that differs from its bag's, if any."""
    firsts = values[np.unique(owners, return_index=True)[1]]
    differs = firsts[owners] != values
    return firsts, int(differs.argmax()) if differs.any() else None
