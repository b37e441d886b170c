"""Delimited text cut into blocks of whole rows, whose quotes are sound.

pyarrow's parser accepts any quote: one that is left open takes in rows up to the next quote, or to
the end. It also counts no lines. Both are seen to here, before it gets the text.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rarekin.io._source import Source
from rarekin.io._text_file import MAX_ROW_BYTES

_LF, _CR, _QUOTE = b'\n\r"'
_WORD_OR_LINE_END = re.compile(rb'(?:"[^"]*+"?)++\S*+|\S++|[\r\n]++')


class Block(NamedTuple):
    text: bytes | bytearray
    lines: np.ndarray
    """The line of the file on which each row starts, from 0."""


def squeeze(text: bytes) -> bytes:
    """Columns that are aligned with blanks, with one space between them."""
    text = b"\x1f".join(_WORD_OR_LINE_END.findall(text))
    for end in (b"\n", b"\r"):
        text = text.replace(b"\x1f" + end, end).replace(end + b"\x1f", end)
    return text.replace(b"\x1f", b" ")


def cut_blocks(
    pieces: Iterable[bytes], line: int, separator: bytes, width: int, source: Source
) -> Iterator[Block]:
    """The rows in `pieces`, which start at `line`, without those in which every cell is blank."""
    rest = b""
    for piece in pieces:
        text: bytes | bytearray = rest + piece
        data = np.frombuffer(text, np.uint8)
        is_end = data == _LF
        if _CR in text:
            is_end[:-1] |= (data[:-1] == _CR) & ~is_end[1:]
            is_end[-1] = True
        ends = np.flatnonzero(is_end)
        starts = np.concatenate(([0], ends[:-1] + 1))
        is_row = (data[starts] != _LF) & (data[starts] != _CR)
        n_lines, rest = len(ends), b""

        if _QUOTE in text and not _has_plain_quotes(data, ends, separator):
            text = bytearray(text)
            for first, last, fault in _odd_cells(text, ends, separator, width):
                if fault:
                    raise source.error(fault, line + first)
                is_row[first + 1 : last + 1] = False
                if last == len(ends):  # The cell goes on in the next piece.
                    n_lines = int(np.flatnonzero(is_row)[-1])
                    text, rest = text[: starts[n_lines]], bytes(text[starts[n_lines] :])

        rows = np.flatnonzero(is_row[:n_lines])
        if blank := _blank_rows(text, starts[rows], ends[rows], separator):
            text = bytearray(text)
            for row in rows[blank]:
                text[starts[row] : ends[row]] = b"\n" * (ends[row] - starts[row])
            rows = np.delete(rows, blank)
        if len(rows):
            yield Block(text, line + rows)
        line += n_lines
        if len(rest) > MAX_ROW_BYTES:
            break
    if rest:
        raise source.error("a quote is left open. Close it, or remove it.", line)


def _has_plain_quotes(data: np.ndarray, ends: np.ndarray, separator: bytes) -> bool:
    """Whether the quotes come in pairs that enclose whole cells, each within one line."""
    quotes = np.flatnonzero(data == _QUOTE)
    is_edge = _any_of(separator + b'\r\n"')
    return bool(
        not (np.searchsorted(quotes, ends) % 2).any()
        and is_edge[data[quotes[::2] - 1]].all()
        and is_edge[data[quotes[1::2] + 1]].all()
    )


def _odd_cells(
    text: bytearray, ends: np.ndarray, separator: bytes, width: int
) -> Iterator[tuple[int, int, str | None]]:
    """The first and last line of each quoted cell that spans lines or has a fault, and the fault.

    Spaces before an opening quote are moved inside it, where pyarrow will see the quote.
    """
    edge, spaces = re.escape(separator) + rb"\r\n", b"" if separator == b" " else b" *+"
    cell = rb'[%b](%b)"([^"]*+(?:""[^"]*+)*+)(?:"([^%b]*+))?' % (edge, spaces, edge)
    for match in re.finditer(cell, b"\n" + text):
        padding, inside, after = match.groups()
        start = match.start()
        if padding:
            text[start], text[start + len(padding)] = _QUOTE, padding[0]
        if after is not None and not (_LF in inside or _CR in inside or _QUOTE in after):
            continue
        first, last = np.searchsorted(ends, [start, match.end() - 1]).tolist()
        fault = None
        if first == last:
            fault = 'a quote stands within a quoted cell. Write it twice, as in "27"" screen".'
        elif after is not None and (after.strip() or _holds_rows(inside, separator, width)):
            fault = "a quote is left open, and takes in the next rows. Close it, or remove it."
        yield first, last, fault


def _holds_rows(cell: bytes, separator: bytes, width: int) -> bool:
    """Whether the cell is what lies between two stray quotes, and not a text of several lines."""
    head, *middle, tail = re.split(rb"[\r\n]+", cell)
    counts = [line.count(separator) for line in (head + tail, *filter(bytes.strip, middle))]
    return min(counts) >= width - 1


def _blank_rows(
    text: bytes | bytearray, starts: np.ndarray, ends: np.ndarray, separator: bytes
) -> list[int]:
    data, is_filler = np.frombuffer(text, np.uint8), _any_of(separator + b' \t\r\n"')
    rows = np.arange(len(starts))
    for offset in range(4):  # A few bytes rule out nearly every row.
        rows = rows[is_filler[data[np.minimum(starts[rows] + offset, ends[rows])]]]
    blank = re.compile(rb'(?:[ \t%b]|" *+"(?!"))*+[\r\n]' % re.escape(separator))
    return [row for row in rows.tolist() if blank.match(text, starts[row])]


def _any_of(characters: bytes) -> np.ndarray:
    table = np.zeros(256, dtype=bool)
    table[list(characters)] = True
    return table
