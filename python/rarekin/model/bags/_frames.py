"""Joining a list of data frames at once, since reading each on its own costs more than its rows."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from rarekin.model.columns._containers import as_table, is_instance_of
from rarekin.model.columns._tables import ArrayTable, Table

_FRAMES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "Table"}
# With more rows in a usual bag, an object for each cell costs more than reading each frame.
_FEW_ROWS = 64


def join_frames(bags: list[Any], *, as_cells: bool = False) -> Table | None:
    """All instances, or None unless the bags are frames with rows and with the same columns.

    With `as_cells`, the table may hold each cell as it is, rather than columns of one type.
    """
    first = bags[0]
    library = next(
        (name for name, kind in _FRAMES.items() if is_instance_of(first, name, kind)), ""
    )
    if not library or len(set(map(type, bags))) > 1 or not (first.shape[1] and all(map(len, bags))):
        return None
    if library == "pandas":
        return _join_pandas(bags, as_cells)
    # Both libraries refuse frames whose names or types differ.
    module = sys.modules[library]
    if library == "polars":
        with suppress(module.exceptions.PolarsError):
            return as_table(module.concat(bags, rechunk=True))
    else:
        with suppress(module.ArrowException):
            return as_table(module.concat_tables(bags).combine_chunks())
    return None


def _join_pandas(frames: list[Any], as_cells: bool) -> Table | None:
    first = frames[0]
    if not all(first.columns.equals(frame.columns) for frame in frames):
        return None
    table = as_table(first)
    if not as_cells and table.holds_plain_numbers():
        arrays = [frame.to_numpy() for frame in frames]
        if all(array.dtype.kind in "fiu" for array in arrays):
            return ArrayTable(np.concatenate(arrays, dtype=np.float64), table.names)
    elif as_cells and sum(map(len, frames)) <= _FEW_ROWS * len(frames):
        return ArrayTable(np.concatenate([frame.to_numpy(object) for frame in frames]), table.names)
    types = first.dtypes.tolist()
    if all(frame.dtypes.tolist() == types for frame in frames):
        return as_table(sys.modules["pandas"].concat(frames, ignore_index=True))
    return None
