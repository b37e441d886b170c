"""How a table is laid out in delimited text, as far as the top of the file shows."""

import csv
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from rarekin.io._blocks import squeeze
from rarekin.io._numbers import decimal_mark_of, is_gap_cell, is_number_cell
from rarekin.io._source import MAX_COLUMNS, Source, fold

ALIGNED = "aligned"
"""The separator of columns that are aligned with any number of spaces and tabs."""
# Among equals the earlier wins: commas are also found in numbers, names and text.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 12


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Layout:
    separator: str
    header: list[str] | None
    rows: list[Row]
    """The first rows of data."""
    first_line: int
    """The line below the header, or else that of the first row."""
    width: int
    """The number of cells in each row of data."""
    is_guess: bool
    """Whether only convention says that the first row is a header."""

    def decimal_mark(self) -> str | None:
        return decimal_mark_of({cell for row in self.rows[:_SAMPLE_ROWS] for cell in row.cells})


def find_layout(top: list[str], expected: Collection[str], source: Source) -> Layout:
    """Read the first lines of a file. `expected` are folded names that a header would hold."""
    separator, rows = _find_separator(top, expected, source.file.options.separator)
    width = _usual_width(rows)[0]
    if max(width, *map(top[0].count, _SEPARATORS)) > MAX_COLUMNS:
        raise source.error(f"a line passes the limit of {MAX_COLUMNS:,} columns.")
    if not rows:
        raise source.error("the file is empty.")
    first, has_header, is_guess = _find_header(rows, width, expected, source)
    if not has_header:
        # No row of data may pass for a title, however few of its cells are filled.
        first = next((n for n in range(first) if not _is_title(rows[n], rows[n + 1])), first)
        return Layout(separator, None, rows[first:], rows[first].line, width, False)

    (line, header), rows = rows[first], rows[first + 1 :]
    width = _usual_width(rows)[0] if rows else len(header)
    whole = [cells for _, cells in rows if len(cells) == width]
    names = [cells[0] for cells in whole]
    # Otherwise the header sets the width, and the rows that differ from it are refused.
    if not (
        (width <= len(header) and not any(header[width:]))
        or (width > len(header) and not any(any(cells[len(header) :]) for cells in whole))
        or (width == len(header) + 1 and 1 < len(set(names)) == len(rows))  # R's row names.
    ):
        width = len(header)
    below = line + 1 + sum(len(f"{name}.".encode().splitlines()) - 1 for name in header)
    return Layout(
        separator, [name.strip() for name in header[:width]], rows, below, width, is_guess
    )


def _find_separator(
    top: list[str], expected: Collection[str], given: str | None
) -> tuple[str, list[Row]]:
    """The separator that gives most rows one width, and then most cells that are numbers."""
    if given not in (None, " "):
        return given, _split(top, given)
    text = "".join(top)
    marks = [] if given else [mark for mark in _SEPARATORS if mark in text]
    splits = {mark: _split(top, mark) for mark in marks}
    splits = {mark: rows for mark, rows in splits.items() if _usual_width(rows)[0] > 1}
    if len(expected) == 1 and fold(top[0].replace('"', "")) in expected:
        splits = {}  # The header is the one column's name.
    elif " " in text:
        # Spaces are also found in text, so they must bring out more numbers than any mark.
        least = max((_share_of_numbers(rows) for rows in splits.values()), default=-2.0)
        for blank in [" ", ALIGNED] if given else [ALIGNED, " "]:
            rows = _split(top[:_SAMPLE_ROWS], blank)
            if _usual_width(rows)[0] > 1 and _share_of_numbers(rows) > least:
                splits[blank] = _split(top, blank)
    if len(splits) > 1:
        scores = {s: (_usual_width(rows)[1], _share_of_numbers(rows)) for s, rows in splits.items()}
        return max(splits.items(), key=lambda split: scores[split[0]])
    return next(iter(splits.items()), None) or (";", _split(top, ";"))


def _split(top: list[str], separator: str) -> list[Row]:
    """The rows that are not blank. Unlike pyarrow, the csv module takes rows of any width."""
    if separator == ALIGNED:
        top, separator = [squeeze(line.encode()).decode() for line in top], " "
    reader = csv.reader(top, delimiter=separator, skipinitialspace=separator != " ")
    rows, line = [], 0
    with suppress(csv.Error):  # A cell that is too long for the module ends the sample.
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(line, cells))
            line = reader.line_num
    return rows


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, or the greater of two, and the share of rows that have it."""
    counts = Counter(len(row.cells) for row in rows)
    width = max(counts, key=lambda width: (counts[width] * min(width, 2), width), default=0)
    return width, counts[width] / max(len(rows), 1)


def _share_of_numbers(rows: list[Row]) -> float:
    """A quote that is left in a cell counts against a separator."""
    cells = [cell for row in rows[:_SAMPLE_ROWS][-4:] for cell in row.cells[:64]]
    return sum(is_number_cell(cell) - ('"' in cell) for cell in cells) / len(cells)


def _find_header(
    rows: list[Row], width: int, expected: Collection[str], source: Source
) -> tuple[int, bool, bool]:
    """The table's first row below any title, whether it is a header, and whether by a guess."""
    given = source.file.options.header
    filled = [len(cells) - cells.count("") for _, cells in rows]
    most = min(max(filled), width)
    full = [number for number, count in enumerate(filled) if 2 * count > most]
    for number in full if expected and given is not False else ():
        # A label or a category may be spelt like a column's name, but it comes again.
        named = [i for i, cell in enumerate(rows[number].cells) if fold(cell) in expected]
        is_named = not all(_recurs(rows, number, position) for position in named)
        if is_named and (number == full[0] or _is_header(rows, number) is not False):
            return number, True, False

    first = next((number for number in full if len(rows[number].cells) >= width), full[0])
    if given is False:
        return first, False, False
    verdict = _is_header(rows, first)
    if first and not verdict and filled[first - 1] == width - 1 > 1 and _is_header(rows, first - 1):
        return first - 1, True, False  # Each row has a name before it, or a separator after it.
    if given or verdict:
        return first, True, not given and not any(map(is_number_cell, rows[-1].cells))
    if verdict is None:
        raise source.error(
            "this row could be the header or data, since it mixes names with values. Correct it, "
            f"or say which it is with {source.file.options.spell('header')}.",
            rows[first].line,
        )
    return first, False, False


def _is_header(rows: list[Row], number: int) -> bool | None:
    """Whether a row names the columns below it, or None if it shows signs of both."""
    cells = rows[number].cells
    below = [row.cells for row in rows[number + 1 :][:_SAMPLE_ROWS]]
    numbers = [cell for cell in cells if is_number_cell(cell)]
    words = [i for i, cell in enumerate(cells) if not (is_number_cell(cell) or is_gap_cell(cell))]
    above_numbers = sum(any(is_number_cell(r[i]) for r in below if i < len(r)) for i in words)
    # pandas names the columns of a plain array 0, 1, 2 and so on.
    if len(numbers) > 2 and numbers == list(map(str, range(len(numbers)))):
        return True
    if numbers or above_numbers:
        return above_numbers >= len(numbers) or (None if above_numbers else False)
    repeats = sum(_recurs(rows, number, position) for position in words)
    return repeats == 0 or (None if 2 * repeats < len(words) else False)


def _recurs(rows: list[Row], number: int, position: int) -> bool:
    cell = rows[number].cells[position : position + 1]
    return any(row.cells[position : position + 1] == cell for row in rows[number + 1 :])


def _is_title(row: Row, below: Row) -> bool:
    is_one_text = not any(row.cells[1:]) and not is_number_cell(row.cells[0])
    return is_one_text or (below.line > row.line + 1 and len(row.cells) < len(below.cells))
