"""Delimited text cut into blocks of whole rows, whose quotes are sound.

pyarrow counts no lines, and lets a quote that is left open take in rows up to the next quote.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from rarekin.io._source import Source
from rarekin.io._text_file import MAX_ROW_BYTES

_LF, _CR, _QUOTE = b'\n\r"'
_WORD_OR_LINE_END = re.compile(rb'(?:"[^"]*+"?)++\S*+|\S++|[\r\n]++')
_OPEN_QUOTE = "a quote is left open, and takes in the rows below it. Close it, or remove it."
_INNER_QUOTE = 'a quote stands within a quoted cell. Write it twice, as in "27"" screen".'

Block = tuple[bytearray, np.ndarray]
"""Text, and the line of the file on which each of its rows starts, from 0."""


def squeeze(text: bytes) -> bytes:
    """Columns that are aligned with blanks, with one space between them."""
    text = b"\x1f".join(_WORD_OR_LINE_END.findall(text))
    for end in (b"\n", b"\r"):
        text = text.replace(b"\x1f" + end, end).replace(end + b"\x1f", end)
    return text.replace(b"\x1f", b" ")


def cut_blocks(pieces: Iterable[bytes], line: int, width: int, source: Source) -> Iterator[Block]:
    """The rows in `pieces`, which start at `line`, without those in which every cell is blank."""
    separator, rest = source.separator.encode(), bytearray()
    blank_row = re.compile(rb'(?:[ \t%b]|" *+"(?!"))*+[\r\n]' % re.escape(separator))
    is_edge, is_filler = np.zeros((2, 256), dtype=bool)
    is_edge[list(separator + b'\r\n"')] = is_filler[list(separator + b'\r\n" \t')] = True
    for piece in pieces:
        text = rest + piece
        data = np.frombuffer(text, np.uint8)
        is_end = data == _LF
        if _CR in text:
            is_end |= (data == _CR) & ~np.append(is_end[1:], False)
        ends = np.flatnonzero(is_end)
        starts = np.concatenate(([0], ends + 1))
        is_row = (data[starts[:-1]] != _LF) & (data[starts[:-1]] != _CR)
        n_lines = len(ends)

        if _QUOTE in text and not _has_plain_quotes(data, ends, is_edge):
            for first, last, fault in _odd_cells(text, ends, separator, width):
                if fault:
                    raise source.error(fault, line + first)
                is_row[first + 1 : last + 1] = False
                if last == len(ends):  # The row goes on in the next piece.
                    n_lines = int(np.flatnonzero(is_row)[-1])

        rows = np.flatnonzero(is_row[:n_lines])
        for offset in range(4):  # A few bytes show that nearly every row is not blank.
            rows = rows[is_filler[data[np.minimum(starts[rows] + offset, ends[rows])]]]
        for row in rows.tolist():
            if blank_row.match(text, starts[row]):
                data[starts[row] : ends[row]], is_row[row] = _LF, False

        rest = text[starts[n_lines] :]
        if is_row[:n_lines].any():
            yield text[: -len(rest)] if rest else text, line + np.flatnonzero(is_row[:n_lines])
        line += n_lines
        if len(rest) > MAX_ROW_BYTES:
            break
    if rest:
        raise source.error(_OPEN_QUOTE, line)


def _has_plain_quotes(data: np.ndarray, ends: np.ndarray, is_edge: np.ndarray) -> bool:
    """Whether the quotes come in pairs that enclose whole cells, each within one line."""
    quotes = np.flatnonzero(data == _QUOTE)
    outside = data[np.concatenate((quotes[::2] - 1, quotes[1::2] + 1))]
    return bool(is_edge[outside].all() and not (np.searchsorted(quotes, ends) % 2).any())


def _odd_cells(
    text: bytearray, ends: np.ndarray, separator: bytes, width: int
) -> Iterator[tuple[int, int, str | None]]:
    """The first and last line of each quoted cell that spans lines or has a fault, and the fault.

    Spaces before an opening quote are moved inside it, so that pyarrow sees the quote.
    """
    edge, spaces = re.escape(separator) + rb"\r\n", b"" if separator == b" " else b" *+"
    cell = rb'[%b](%b)"([^"]*+(?:""[^"]*+)*+)(?:"([^%b]*+))?' % (edge, spaces, edge)
    for match in re.finditer(cell, b"\n" + text):
        (padding, inside, after), start = match.groups(), match.start()
        text[start : start + len(padding) + 1] = b'"' + padding
        if after is None or _LF in inside or _CR in inside:
            first, last = np.searchsorted(ends, [start, match.end() - 1]).tolist()
            # What lies between two stray quotes has a row's separators for each line break.
            head, *middle, tail = re.split(rb"[\r\n]+", inside)
            rows = (head + tail, *filter(bytes.strip, middle))
            holds_rows = all(row.count(separator) >= width - 1 for row in rows)
            is_stray = after is not None and (after.strip() or holds_rows)
            yield first, last, _OPEN_QUOTE if is_stray else None
        elif _QUOTE in after:
            yield int(np.searchsorted(ends, start)), 0, _INNER_QUOTE
