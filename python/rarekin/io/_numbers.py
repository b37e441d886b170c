"""What the core says of single cells, for finding a file's header and its decimal mark."""

from collections.abc import Collection

import numpy as np

from rarekin._core import number_marks

# The core gives the sum of the marks under which a cell is a number, or else tells a gap.
_POINT, _COMMA, _GAP = 1, 2, 4
_SAMPLE_CELLS = 100


def are_numbers(cells: list[str]) -> np.ndarray:
    """Whether each cell is a number under either decimal mark."""
    return number_marks(cells) & (_POINT | _COMMA) > 0


def are_gaps(cells: list[str]) -> np.ndarray:
    """Whether each cell stands for a missing number."""
    return number_marks(cells) == _GAP


def first_ambiguous(cells: list[str]) -> int | None:
    """The position of the first cell that is another number under each decimal mark."""
    both = np.flatnonzero(number_marks(cells) == _POINT | _COMMA).tolist()
    return next((at for at in both if "." in cells[at] or "," in cells[at]), None)


def shown_decimal_mark(cells: Collection[str]) -> str | None:
    """The decimal mark that these cells show, or None if they show neither or both."""
    with_point = [cell for cell in cells if "." in cell]
    with_comma = [cell for cell in cells if "," in cell]
    marks = set(number_marks(with_point[:_SAMPLE_CELLS] + with_comma[:_SAMPLE_CELLS]).tolist())
    return None if (_POINT in marks) == (_COMMA in marks) else "." if _POINT in marks else ","
