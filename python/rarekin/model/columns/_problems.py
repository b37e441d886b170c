"""Errors and warnings that name a column."""

from collections.abc import Sequence
from typing import Any

from rarekin.model.columns._column import Name


class CellError(ValueError):
    """A cell that cannot be read.

    Attributes
    ----------
    problem : str
        The message without the column and the row.
    row : int
        The row's position in `X`.
    column : str or int
        The column's name, or its position if it has none.
    """

    def __init__(self, problem: str, row: int, column: Name) -> None:
        super().__init__(problem, row, column)
        self.problem, self.row, self.column = problem, row, column

    def __str__(self) -> str:
        return f"Column {self.column!r}, in row {self.row}, {self.problem}"


class CellTypeError(CellError, TypeError):
    """A cell of a type that no column can hold."""


def cell_error(native: Any, column: Name, first_row: int = 0) -> CellError:
    """The error for one of the core's `CellProblem`s."""
    problem, row, _, is_type = native.args
    return (CellTypeError if is_type else CellError)(problem, first_row + row, column)


def listing(names: Sequence[Name], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
