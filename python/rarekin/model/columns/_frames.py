"""Tables of pandas, polars and pyarrow. Each library is already loaded if its table exists."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model.columns._cells import Cells, Coded, Times, array_cells, clock_of
from rarekin.model.columns._column import Name
from rarekin.model.columns._tables import Rows, Table, plain_names

# Up to this many rows, making an object of each cell is quicker than fetching each column.
_FEW_PANDAS_ROWS = 64
_FEW_POLARS_ROWS = 16


_last_names: tuple[Any, list[Name]] = (None, [])


def _names_of(labels: Any) -> list[Name]:
    """Reading an Index takes as long as answering a row, and a call asks for the same one twice."""
    global _last_names
    known, names = _last_names
    if known is not labels:
        names = plain_names(np.asarray(labels).tolist())
        _last_names = labels, names
    return names.copy()


class PandasTable(Table):
    def __init__(self, data: Any) -> None:
        self.data, self.shape = data, data.shape
        self.names = _names_of(data.columns)

    def take(self, rows: Rows) -> Self:
        return type(self)(self.data.iloc[rows])

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        return [_pandas_cells(series) for _, series in self._select(positions).items()]

    def values(self, position: int) -> NDArray[Any]:
        series = self.data.iloc[:, position]
        return series.to_numpy(object, na_value=None) if series.hasnans else series.to_numpy()

    def rows(self, positions: Sequence[int]) -> tuple[list[Any], tuple[Any, ...]] | None:
        if self.shape[0] > _FEW_PANDAS_ROWS:
            return None
        return self.data.to_numpy(object).tolist(), tuple(positions)

    def numbers(self, positions: Sequence[int]) -> NDArray[Any] | None:
        if self.shape[0] <= _FEW_PANDAS_ROWS and len(positions) < self.shape[1]:
            return None
        frame = self._select(positions)
        # Columns of different kinds would first become objects, which is slow for many rows.
        if self.shape[0] * len(positions) > 2**16 and not _are_numpy_numbers(frame):
            return None
        values = frame.to_numpy()
        return values if values.dtype.kind in "fiub" else None

    def holds_plain_numbers(self) -> bool:
        return _are_numpy_numbers(self.data)

    def declared_categorical(self) -> set[int]:
        return {at for at, dtype in enumerate(self.data.dtypes) if _is_categorical(dtype)}

    def _select(self, positions: Sequence[int]) -> Any:
        is_whole = positions == range(self.shape[1])
        return self.data if is_whole else self.data.take(positions, axis=1)


def _are_numpy_numbers(frame: Any) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes))


def _is_categorical(dtype: Any) -> bool:
    return dtype.name == "category" or dtype.name.startswith("dictionary<")


def _pandas_cells(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return array_cells(series.values)
    values = series.array
    if dtype.name == "category":
        return Coded(values.codes.astype(np.int64), dtype.categories.tolist())
    if getattr(dtype, "storage", None) in ("pyarrow", "pyarrow_numpy"):
        return values.__arrow_array__()
    if dtype.kind == "M" and hasattr(dtype, "tz"):
        times: Any = array_cells(values.tz_convert(None).to_numpy())
        return Times(times.microseconds, clock_of(dtype.tz))
    if dtype.kind in "fiu":
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        # Long codes would lose digits as floats.
        if dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return array_cells(numbers)
    return array_cells(np.asarray(values, dtype=object))


class PolarsTable(Table):
    def __init__(self, data: Any) -> None:
        self.data, self.names, self.shape = data, data.columns, data.shape

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        return [_polars_cells(self.data.to_series(position)) for position in positions]

    def values(self, position: int) -> NDArray[Any]:
        return self.data.to_series(position).to_numpy()

    def rows(self, positions: Sequence[int]) -> tuple[list[Any], tuple[Any, ...]] | None:
        return (self.data.rows(), tuple(positions)) if self.shape[0] <= _FEW_POLARS_ROWS else None

    def numbers(self, positions: Sequence[int]) -> NDArray[Any] | None:
        if positions != range(self.shape[1]) or self.shape[0] <= _FEW_POLARS_ROWS:
            return None
        is_uniform = set(self.data.dtypes) == {sys.modules["polars"].Float64}
        return self.data.to_numpy(order="c") if is_uniform else None

    def declared_categorical(self) -> set[int]:
        polars = sys.modules["polars"]
        types = polars.Categorical | polars.Enum
        return {at for at, dtype in enumerate(self.data.dtypes) if isinstance(dtype, types)}


def _polars_cells(series: Any) -> Cells:
    # polars exports these types in forms of its own, which are not Arrow's.
    is_private = type(series.dtype).__name__ in ("Object", "Null", "Int128", "UInt128", "Binary")
    return series.to_list() if is_private else series


class ArrowTable(Table):
    """A pyarrow Table or RecordBatch."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, sys.modules["pyarrow"].RecordBatch):
            data = sys.modules["pyarrow"].Table.from_batches([data])
        self.data, self.names, self.shape = data, data.schema.names, data.shape

    def take(self, rows: Rows) -> Self:
        return type(self)(self.data[rows] if isinstance(rows, slice) else self.data.take(rows))

    def cells(self, positions: Sequence[int]) -> list[Cells]:
        return list(map(self.data.column, positions))

    def values(self, position: int) -> NDArray[Any]:
        column = self.data.column(position)
        # pyarrow's own conversion to NumPy imports pandas.
        return np.fromiter(column.to_pylist(), object, len(column))

    def declared_categorical(self) -> set[int]:
        is_dictionary = sys.modules["pyarrow"].types.is_dictionary
        return {at for at, type_ in enumerate(self.data.schema.types) if is_dictionary(type_)}
