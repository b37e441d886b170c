"""The forms in which the core takes one column of cells."""

import datetime as dt
import sys
from enum import Enum, IntEnum
from typing import Any, NamedTuple, Protocol, SupportsFloat

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

EPOCH = dt.datetime(1970, 1, 1)
_UTC_EPOCH = EPOCH.replace(tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
_UTC_NAMES = ("UTC", "Etc/UTC", "GMT", "UTC+00:00", "tzutc()")
COMPLEX = "Complex data not supported. Pass the real and imaginary parts as two columns."


class Clock(IntEnum):
    """What microseconds count: time since 1970 in a kind of time zone, or a duration."""

    NAIVE = 0
    UTC = 1
    LOCAL = 2
    DURATION = 3


class Times(NamedTuple):
    """One time, or an int64 array of them in which NumPy's NaT is a gap."""

    microseconds: Any
    clock: int


class Coded(NamedTuple):
    """Cells as positions in a list of values. -1 is a gap."""

    codes: NDArray[np.int64]
    values: list[Any]


class ArrowColumn(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Cells = (
    NDArray[np.float64 | np.int64 | np.bool_ | np.object_] | list[Any] | Times | Coded | ArrowColumn
)


def array_cells(values: NDArray[Any]) -> Cells:
    """The cells of a 1-D array of any type. A masked one is a gap."""
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError(COMPLEX)
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        if kind not in "fMm":
            return values.tolist()
        gap: Any = np.array("NaN" if kind == "f" else "NaT", values.dtype)
        values = values.filled(gap)
    if kind in "Mm":
        microseconds = np.ascontiguousarray(values, f"{kind}8[us]").view(np.int64)
        return Times(microseconds, Clock.NAIVE if kind == "M" else Clock.DURATION)
    if kind == "u" and values.max(initial=0) > np.iinfo(np.int64).max:
        kind = "f"
    if kind not in "fiubO":
        return values.tolist()
    cells: NDArray[Any] = np.ascontiguousarray(
        values, {"f": np.float64, "b": np.bool_, "O": object}.get(kind, np.int64)
    )
    return cells if cells.flags.aligned else cells.copy()


def clock_of(zone: dt.tzinfo) -> Clock:
    return Clock.UTC if str(zone) in _UTC_NAMES else Clock.LOCAL


def plain_cell(cell: Any) -> bool | int | float | str | Times | None:
    """The core calls this for each cell that is no None, bool, int, float or str."""
    pandas = sys.modules.get("pandas")
    if pandas and (cell is pandas.NA or cell is pandas.NaT):
        return None
    if isinstance(cell, dt.datetime):
        if cell.tzinfo is None:
            return Times((cell - EPOCH) // _MICROSECOND, Clock.NAIVE)
        return Times((cell - _UTC_EPOCH) // _MICROSECOND, clock_of(cell.tzinfo))
    if isinstance(cell, dt.date):
        return Times((cell - EPOCH.date()) // _MICROSECOND, Clock.NAIVE)
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(EPOCH, cell, tzinfo=None) - EPOCH
    if isinstance(cell, dt.timedelta):
        return Times(cell // _MICROSECOND, Clock.DURATION)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        times: Any = array_cells(np.array([cell]))
        return None if np.isnat(cell) else Times(int(times.microseconds[0]), times.clock)
    if isinstance(cell, Times):
        return cell
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, int | np.integer):
        return int(cell)
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, complex | np.complexfloating):
        raise TypeError(COMPLEX)
    if isinstance(cell, np.ndarray) and cell is np.ma.masked:
        return None
    if isinstance(cell, SupportsFloat) and not hasattr(cell, "__len__"):
        return float(cell)
    if isinstance(cell, Enum) and isinstance(cell.value, str | int | float):
        return cell.value
    if pandas and isinstance(cell, pandas.Period):
        return plain_cell(cell.start_time)
    if isinstance(cell, getattr(sys.modules.get("uuid"), "UUID", ())):
        return str(cell)
    if pandas and isinstance(cell, pandas.Interval):
        return str(cell)
    raise TypeError(type(cell).__name__)
