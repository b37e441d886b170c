"""Joining separate bags into one table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np

from rarekin import _core
from rarekin.model.bags._frames import join_frames
from rarekin.model.bags._instances import detach_columns, factorized
from rarekin.model.columns import CellError
from rarekin.model.columns._cells import Coded
from rarekin.model.columns._containers import as_table, refuse_sparse
from rarekin.model.columns._matching import match_columns
from rarekin.model.columns._tables import ArrayTable, CellTable, RowTable, Table


def bag_table(bag: Any, owner: str) -> Table:
    refuse_sparse(bag)
    if hasattr(bag, "__len__") and not len(bag):
        raise ValueError(f"{owner} is empty. A bag needs at least one instance.")
    try:
        return as_table(bag, all_keys=True)
    except ValueError as error:
        raise ValueError(f"{owner} is no table with one row for each instance. {error}") from None


@contextmanager
def naming_bag(current: Callable[[], Any]) -> Iterator[None]:
    """Make an error about a cell say which bag it is in."""
    try:
        yield
    except CellError as error:
        problem = f"{error.problem} The row is in bag {current()}."
        raise type(error)(problem, error.row, error.column) from None


def stack_bags(bags: list[Any], ids: np.ndarray) -> tuple[Table, list[int]]:
    """All instances, with the columns of the first bag, and the size of each bag."""
    if set(map(type, bags)) == {np.ndarray} and _are_alike(bags):
        return ArrayTable(np.concatenate(bags, dtype=np.float64)), list(map(len, bags))
    if (frames := join_frames(bags)) is not None:
        # A bad cell is met again below, where its bag is known.
        with suppress(CellError):
            columns = range(frames.shape[1])
            whole = frames if frames.holds_plain_numbers() else detach_columns(frames, columns)
            return whole, list(map(len, bags))
    tables = [bag_table(bag, f"Bag {name}") for name, bag in zip(ids, bags, strict=True)]
    first, sizes = tables[0], [table.shape[0] for table in tables]
    positions = [
        _match(first, table, ids[0], name) for name, table in zip(ids, tables, strict=True)
    ]
    if set(map(type, tables)) == {RowTable} and first.names is None:
        joined = RowTable(list(chain.from_iterable(table.data for table in tables)))
        with suppress(CellError):
            return detach_columns(joined, range(first.shape[1])), sizes
    if not first.declared_categorical():
        arrays = []
        for table, columns in zip(tables, positions, strict=True):
            if (numbers := table.numbers(columns)) is None:
                break
            arrays.append(numbers)
        else:
            return ArrayTable(np.concatenate(arrays, dtype=np.float64), first.names), sizes
    parts: list[CellTable] = []
    with naming_bag(lambda: ids[len(parts)]):
        parts.extend(map(detach_columns, tables, positions))
    data = [_joined([part.data[at] for part in parts]) for at in range(first.shape[1])]
    return CellTable(data, first.names, (sum(sizes), len(data)), parts[0].categorical), sizes


def _are_alike(arrays: list[np.ndarray]) -> bool:
    """Whether all are numeric matrices of one width, with at least one cell."""
    width = arrays[0].shape[1:]
    return len(width) == 1 and all(
        array.shape[1:] == width and array.size and array.dtype.kind in "fiub" for array in arrays
    )


def _match(first: Table, table: Table, first_id: Any, bag_id: Any) -> Any:
    if table.shape[1] != first.shape[1]:
        raise ValueError(
            f"Bag {bag_id} has {table.shape[1]} features, but bag {first_id} has "
            f"{first.shape[1]}. Give every bag the same columns."
        )
    try:
        return match_columns(first.names, first.shape[1], table)
    except (TypeError, ValueError):
        raise ValueError(
            f"The column names of bag {bag_id} differ from those of bag {first_id}. "
            "Give every bag the same columns."
        ) from None


def _joined(parts: list[Any]) -> Any:
    """One column of all bags."""
    if not any(isinstance(part, Coded) for part in parts):
        return np.concatenate(parts)
    coded = [part if isinstance(part, Coded) else Coded(*_core.factorize(part)) for part in parts]
    if all(part.values == coded[0].values for part in coded):
        return Coded(np.concatenate([part.codes for part in coded]), coded[0].values)
    starts = np.cumsum([0, *(len(part.values) for part in coded)])
    codes = [
        np.where(part.codes < 0, -1, part.codes + start)
        for part, start in zip(coded, starts, strict=False)
    ]
    values = list(chain.from_iterable(part.values for part in coded))
    return factorized(Coded(np.concatenate(codes), values), "")
