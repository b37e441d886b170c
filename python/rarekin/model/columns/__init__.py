"""Users' tables and records, as the matrices of floats that the core reads.

A *column* is the user's, and a *feature* is one column of the encoded matrix. This package needs
NumPy and the core only. It touches pandas, polars or pyarrow only when the input is theirs.
"""

from rarekin.model.columns._cells import Matrix
from rarekin.model.columns._column import Column, Kind, Name, Zone
from rarekin.model.columns._columns import Columns
from rarekin.model.columns._containers import frame_names, take_rows
from rarekin.model.columns._features import Features, Layout, Part
from rarekin.model.columns._problems import CellError

__all__ = [
    "CellError",
    "Column",
    "Columns",
    "Features",
    "Kind",
    "Layout",
    "Matrix",
    "Name",
    "Part",
    "Zone",
    "frame_names",
    "take_rows",
]
