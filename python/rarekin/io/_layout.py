"""How a table is laid out in delimited text, as far as the top of the file shows."""

import csv
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from rarekin.io._blocks import squeeze
from rarekin.io._numbers import are_gaps, are_numbers
from rarekin.io._source import MAX_COLUMNS, Source, fold

ALIGNED = "aligned"
_SEPARATORS = "\t;|,"  # Among equals the earlier wins: commas are also in numbers and text.
_SAMPLE_ROWS = 12

Rows = list[list[str]]


class Layout(NamedTuple):
    separator: str  # One character, or ALIGNED for any number of spaces and tabs.
    header: list[str]  # Empty if there is none.
    rows: Rows  # The first rows of data.
    first_line: int
    width: int  # The number of cells in a row of data.


def find_layout(top: list[str], expected: Collection[str], source: Source) -> Layout:
    """Read the first lines of a file. `expected` are folded names that a header would hold."""
    separator = _find_separator(top, expected, source.file.options.separator)
    rows, lines = _split(top, separator)
    width, _ = _usual_width(rows)
    if max(width, *map(top[0].count, _SEPARATORS)) > MAX_COLUMNS:
        raise source.error(f"a line passes the limit of {MAX_COLUMNS:,} columns.")
    if not rows:
        raise source.error("the file is empty.")
    first, has_header = _find_header(rows, width, expected, source.file.options.header)
    if has_header is None:
        option = source.file.options.spell("header")
        message = f"this row could be the header or data. Correct it, or say which with {option}."
        raise source.error(message, lines[first].start)
    if not has_header:
        # No row of data may pass for a title, however few of its cells are filled.
        for number, row in enumerate(rows[:first]):
            stands_apart = len(row) < width and lines[number].stop < lines[number + 1].start
            if not stands_apart and (any(row[1:]) or are_numbers(row).any()):
                first = min(first, number)
        return Layout(separator, [], rows[first:], lines[first].start, width)

    header, rows = rows[first], rows[first + 1 :]
    width, _ = _usual_width(rows or [header])
    has_row_names = width == len(header) + 1 and 1 < len({row[0] for row in rows}) == len(rows)
    spare = header[width:] + [cell for r in rows if len(r) == width for cell in r[len(header) :]]
    if any(spare) and not has_row_names:
        width = len(header)  # Rows that differ from the header will be refused.
    return Layout(separator, [n.strip() for n in header[:width]], rows, lines[first].stop, width)


def _find_separator(top: list[str], expected: Collection[str], given: str | None) -> str:
    """The separator that gives most rows one width, and then most cells that are numbers."""
    if given not in (None, " "):
        return given
    if len(expected) == 1 and fold(top[0].replace('"', "")) in expected:
        return ";"  # There is one column, and any comma in it is a decimal mark.
    text = "".join(top)
    scores: dict[str, tuple[float, float]] = {}
    for mark in (" ", ALIGNED) if given else (*_SEPARATORS, ALIGNED, " "):
        rows, _ = _split(top, mark) if mark.replace(ALIGNED, " ") in text else ([], [])
        width, share = _usual_width(rows)
        if width > 1:
            cells = [cell for row in rows[-4:] for cell in row[:64]]
            numbers = (are_numbers(cells).sum() - sum('"' in cell for cell in cells)) / len(cells)
            # Spaces are common in text, so they must bring out more numbers than any mark does.
            rivals = [score[1] for other, score in scores.items() if other in _SEPARATORS]
            if mark in _SEPARATORS or numbers > max(rivals, default=-2):
                scores[mark] = share, numbers
    return max(scores, key=scores.__getitem__, default=";")


def _split(top: list[str], separator: str) -> tuple[Rows, list[range]]:
    """The rows that are not blank, and their lines. Unlike pyarrow, `csv` takes any widths."""
    if separator == ALIGNED:
        top, separator = [squeeze(line.encode()).decode() for line in top], " "
    reader = csv.reader(top, delimiter=separator, skipinitialspace=separator != " ")
    rows, lines, start = [], [], 0
    with suppress(csv.Error):  # A cell that is too long for the module ends the sample.
        for row in reader:
            if any(map(str.strip, row)):
                rows.append(row)
                lines.append(range(start, reader.line_num))
            start = reader.line_num
    return rows, lines


def _usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells, or the greater of two, and the share of rows that have it."""
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda width: (counts[width] * min(width, 2), width), default=0)
    return width, counts[width] / max(len(rows), 1)


def _find_header(
    rows: Rows, width: int, expected: Collection[str], given: bool | None
) -> tuple[int, bool | None]:
    """The table's first row below any title, and whether it is a header: None if in doubt."""
    filled = [len(row) - row.count("") for row in rows]
    full = [number for number, count in enumerate(filled) if 2 * count > min(max(filled), width)]
    for number in full if expected and given is not False else ():
        # A label or a category may be spelt like a column's name, but it comes again.
        named = [i for i, cell in enumerate(rows[number]) if fold(cell) in expected]
        is_named = not all(_recurs(rows[number:], position) for position in named)
        if is_named and (number == full[0] or _is_header(rows[number:]) is not False):
            return number, True
    first = next((number for number in full if len(rows[number]) >= width), full[0])
    verdict = given is not False and _is_header(rows[first:])
    # The header is one cell short if each row has a name before it, or a separator after it.
    is_below_short = first and filled[first - 1] == width - 1 > 1 and given is not False
    if is_below_short and not verdict and _is_header(rows[first - 1 :]):
        return first - 1, True
    return first, given or verdict


def _is_header(rows: Rows) -> bool | None:
    """Whether the first row names the columns below it, or None if it shows signs of both."""
    cells, is_number = rows[0], are_numbers(rows[0])
    numbers = [cell for cell, flag in zip(cells, is_number, strict=True) if flag]
    if len(numbers) > 2 and numbers == list(map(str, range(len(numbers)))):
        return True  # pandas names the columns of a plain array 0, 1, 2 and so on.
    words = (~is_number & ~are_gaps(cells)).nonzero()[0].tolist()
    below = [row[i] if i < len(row) else "" for row in rows[1:_SAMPLE_ROWS] for i in words]
    above_numbers = are_numbers(below).reshape(-1, len(words) or 1).any(axis=0).sum()
    if numbers or above_numbers:
        return bool(above_numbers >= len(numbers)) or (None if above_numbers else False)
    repeats = sum(_recurs(rows, position) for position in words)
    return repeats == 0 or (None if 2 * repeats < len(words) else False)


def _recurs(rows: Rows, position: int) -> bool:
    return any(row[position : position + 1] == [rows[0][position]] for row in rows[1:])
