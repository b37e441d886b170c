"""One interface to every container of rows, and its forms for arrays, lists and records."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model.columns._cells import COMPLEX, Cells, Coded, array_cells
from rarekin.model.columns._column import Name
from rarekin.model.columns._problems import CellError

Rows = slice | NDArray[np.intp]


def plain_names(labels: list[Any]) -> list[Name]:
    """Labels as text or integers, which a model file can hold."""
    if set(map(type, labels)) <= {str, int}:
        return labels
    return [int(label) if isinstance(label, np.integer) else str(label) for label in labels]


class Table:
    """A user's container, which `data` holds as it was given."""

    data: Any
    names: list[Name] | None
    shape: tuple[int, int]

    def take(self, rows: Rows) -> Self:
        return type(self)(self.data[rows])  # type: ignore[call-arg]

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        raise NotImplementedError

    def values(self, position: int) -> NDArray[Any]:
        """A column's values as they were given, with NaN or None for gaps."""
        cells: Any = self.cells([position])[0]
        return np.fromiter(cells, object, len(cells))

    def rows(self, positions: Sequence[int]) -> tuple[list[Any], tuple[Any, ...]] | None:
        """The rows, and the key of each of `positions` in them, if that is the quicker form."""
        return None

    def numbers(self, positions: Sequence[int]) -> NDArray[Any] | None:
        """These columns as one numeric array, if they are one and that is the quicker form."""
        return None

    def holds_plain_numbers(self) -> bool:
        """Whether the types alone show that every column holds numbers."""
        return False

    def declared_categorical(self) -> set[int]:
        """The columns whose type says that they hold categories."""
        return set()


class ArrayTable(Table):
    """A 2-D array, or a structured one."""

    def __init__(self, data: NDArray[Any], names: list[Name] | None = None) -> None:
        fields = data.dtype.names
        if data.dtype.kind == "c":
            raise ValueError(COMPLEX)
        if data.ndim != (1 if fields else 2):
            raise ValueError(
                f"Expected a 2D array with one row for each sample, but X has shape {data.shape}. "
                "Reshape your data with array.reshape(-1, 1) if it has a single feature, or with "
                "array.reshape(1, -1) if it is a single sample."
            )
        self.data, self.names = data, list(fields) if fields else names
        self.shape = (len(data), len(fields) if fields else data.shape[1])

    def take(self, rows: Rows) -> Self:
        return type(self)(self.data[rows], self.names)

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        return [array_cells(self._column(position)) for position in positions]

    def values(self, position: int) -> NDArray[Any]:
        values = self._column(position)
        return values if type(values) is np.ndarray else np.array(values.tolist(), object)

    def numbers(self, positions: Sequence[int]) -> NDArray[Any] | None:
        if not self.holds_plain_numbers():
            return None
        data = self.data if positions == range(self.shape[1]) else self.data[:, positions]
        return data if type(data) is np.ndarray else np.ma.filled(data.astype(float), np.nan)

    def holds_plain_numbers(self) -> bool:
        return self.data.dtype.kind in "fiub"

    def _column(self, position: int) -> NDArray[Any]:
        fields = self.data.dtype.names
        return self.data[fields[position]] if fields else self.data[:, position]


class RowTable(Table):
    """A list of lists or tuples."""

    def __init__(self, data: list[Any]) -> None:
        self.data, self.shape = data, (len(data), len(data[0]))
        self.names = list(data[0]._fields) if hasattr(data[0], "_fields") else None
        if len(set(map(len, data))) > 1:
            row = next(row for row, cells in enumerate(data) if len(cells) != self.shape[1])
            raise ValueError(
                f"Row {row} has {len(data[row])} values, but row 0 has {self.shape[1]}. "
                "Give every row the same columns, with None for a gap."
            )

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        return [list(map(itemgetter(position), self.data)) for position in positions]

    def rows(self, positions: Sequence[int]) -> tuple[list[Any], tuple[Any, ...]]:
        return self.data, tuple(positions)


class RecordTable(Table):
    """A list of dictionaries. Its columns are the keys of the first, or with `union` of all."""

    def __init__(self, data: list[Any], keys: list[Any] | None = None, union: bool = False) -> None:
        if keys is None:
            keys = list(dict.fromkeys(chain.from_iterable(data)) if union else data[0])
        self.data, self.keys, self.names = data, keys, plain_names(keys)
        self.shape = (len(data), len(keys))

    def take(self, rows: Rows) -> Self:
        return type(self)(self.data[rows], self.keys)

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        try:
            return [list(map(itemgetter(self.keys[at]), self.data)) for at in positions]
        except KeyError as error:
            row = next(row for row, record in enumerate(self.data) if error.args[0] not in record)
            raise missing_key(row, error.args[0]) from None

    def rows(self, positions: Sequence[int]) -> tuple[list[Any], tuple[Any, ...]]:
        return self.data, tuple(map(self.keys.__getitem__, positions))


def missing_key(row: int, key: Name) -> CellError:
    return CellError("is missing from the record. Give None for a gap.", row, key)


@dataclass
class CellTable(Table):
    """Columns that were taken out of their container: numbers as arrays, and the rest coded."""

    data: list[NDArray[np.float64] | Coded]
    names: list[Name] | None
    shape: tuple[int, int]
    categorical: set[int]

    def take(self, rows: Rows) -> Self:
        data = [
            Coded(cells.codes[rows], cells.values) if isinstance(cells, Coded) else cells[rows]
            for cells in self.data
        ]
        n_rows = len(data[0].codes if isinstance(data[0], Coded) else data[0])
        return type(self)(data, self.names, (n_rows, len(data)), self.categorical)

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        chosen = map(self.data.__getitem__, positions)
        return [cells if isinstance(cells, Coded) else array_cells(cells) for cells in chosen]

    def declared_categorical(self) -> set[int]:
        return self.categorical
