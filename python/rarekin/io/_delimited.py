"""CSV, TSV and other delimited text. pyarrow parses its blocks, several at a time."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from rarekin.io._blocks import Block, cut_blocks, squeeze
from rarekin.io._layout import ALIGNED, find_layout
from rarekin.io._parallel import map_ahead
from rarekin.io._source import Batch, Source, fold
from rarekin.io._text_file import MAX_ROW_BYTES, TextFile

ROW_NAMES = "row names"
_TOP_LINES = 64
_TEXT = pa.dictionary(pa.int32(), pa.string())
_TOTALS = ("total", "totals", "grand total", "sum")
# A column that starts with these is worth parsing as numbers. A padding zero may mark a code.
_PLAIN = re.compile(r"(?:-?(?!0\d)\d++(?:[.,]\d++)?(?:[eE][+-]?\d++)?(?!\S)|NA|\?| )*+")


class DelimitedSource(Source):
    """The `expected` column names help to tell the header from a title above it."""

    is_typed = False

    def __init__(self, text: TextFile, expected: Collection[str]) -> None:
        super().__init__(text.file)
        self._text = text
        top: list[bytes] = []
        for piece in text.pieces(2**14):
            top += piece.splitlines(keepends=True)[: _TOP_LINES - len(top)]
            if len(top) == _TOP_LINES or sum(map(len, top)) > MAX_ROW_BYTES:
                break
        lines = [text.decode(line, number) for number, line in enumerate(top)] or [""]
        self._layout = layout = find_layout(lines, set(map(fold, expected)), self)
        self._skip = sum(map(len, top[: layout.first_line]))
        self.separator = " " if layout.separator == ALIGNED else layout.separator
        self.decimal = text.file.options.decimal or layout.decimal_mark()
        self.has_header = layout.header is not None

        self._samples = [row.cells for row in layout.rows if len(row.cells) == layout.width]
        header = layout.header or []
        if (
            len(header) == layout.width - 1
            and self.has_header
            and any(r[-1] for r in self._samples)
        ):
            self.index = [ROW_NAMES]
        header = header + [""] * (layout.width - len(header) - len(self.index))
        self._set_names([name or f"column{number + 1}" for number, name in enumerate(header)])
        self.unnamed = {name for name, cell in zip(self.names, header, strict=True) if not cell}
        self._all_names = [*self.index, *self.names]

    def bag_columns(self) -> tuple[str | None, str | None]:
        if self.has_header or len(self.names) < 2:
            return None, None
        return self.names[1], self.names[0]

    def locate(self, place: int) -> str:
        return f"line {place + 1}"

    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        starts = dict(zip(self._all_names, zip(*self._samples, strict=True), strict=False))
        typed = {
            name
            for name in {*numbers} & {*names}
            if _PLAIN.fullmatch(" ".join(starts.get(name, ())))
        }

        def parse(block: Block) -> tuple[pa.Table, np.ndarray]:
            return self._parse(block, names, typed), block.lines

        if rows:
            yield from self._slices(map_ahead(parse, self._blocks(0)), rows)
            return
        parts = list(map_ahead(parse, self._blocks(len(names))))
        # Where a column turns out to hold text, the spelling of its earlier numbers matters.
        while stale := [n for n, (table, _) in enumerate(parts) if _numbers_in(table) != typed]:
            parts[: stale[-1] + 1] = map_ahead(parse, islice(self._blocks(0), stale[-1] + 1))
        if parts:
            yield self._check_header(self._join(parts))

    def _blocks(self, values_per_line: int) -> Iterator[Block]:
        layout, separator = self._layout, self.separator.encode()
        size = _block_bytes(layout.width)
        pieces = self._text.pieces(size, skip=self._skip, values_per_line=values_per_line)
        if layout.separator == ALIGNED:
            pieces = map(squeeze, pieces)
        block = None
        for block in cut_blocks(pieces, layout.first_line, separator, layout.width, self):
            yield block
        if block:
            end = block.text[-(2**16) :].rstrip(b' \t\r\n"' + separator).splitlines()[-_TOP_LINES:]
            *others, last = (fold(self._first_cell(line)) for line in end)
            if last in _TOTALS and last not in others + [
                fold(row[0]) for row in self._samples[:-1]
            ]:
                raise self.error("the last row seems to hold totals. Remove it.", block.lines[-1])

    def _first_cell(self, line: bytes | bytearray) -> str:
        return line.decode(errors="replace").partition(self.separator)[0].strip('"')

    def _parse(self, block: Block, names: Sequence[str], typed: set[str]) -> pa.Table:
        """Read the `typed` columns as float64, and remove from that set those that hold text."""
        if not block.text.isascii():
            self._text.decode(bytes(block.text), int(block.lines[0]))

        def types(number: pa.DataType | None) -> dict[str, pa.DataType | None]:
            return {name: number if name in typed else _TEXT for name in names}

        with suppress(pa.ArrowInvalid):
            return self._read(block, types(pa.float64()))
        found = self._read(block, types(None)).schema
        typed -= {f.name for f in found if f.type not in (pa.null(), pa.int64(), pa.float64())}
        with suppress(pa.ArrowInvalid):  # pyarrow takes 0x1F for an integer, but not for a float.
            return self._read(block, types(pa.float64()))
        typed.clear()
        return self._read(block, types(None))

    def _read(self, block: Block, types: dict[str, pa.DataType | None]) -> pa.Table:
        uneven: list[csv.InvalidRow] = []

        def refuse(row: csv.InvalidRow) -> str:
            uneven.append(row)
            return "error"

        # Where 1.234 may be over a thousand, no mark is accepted here.
        mark = self.decimal or ("\x1f" if self.separator == ";" else ".")
        reading = csv.ReadOptions(
            use_threads=False, block_size=len(block.text) + 1, column_names=self._all_names
        )
        parsing = csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, invalid_row_handler=refuse
        )
        converting = csv.ConvertOptions(
            check_utf8=False,
            column_types={name: kind for name, kind in types.items() if kind is not None},
            null_values=["", "NA", "?"],
            decimal_point=mark,
            include_columns=list(types),
        )
        try:
            table = csv.read_csv(pa.py_buffer(block.text), reading, parsing, converting)
        except pa.ArrowInvalid:
            if not uneven:
                raise
            needed, found, number, _ = uneven[0]
            raise self.error(
                f"the row has {'fewer' if found < needed else 'more'} cells than the {needed} "
                f"columns of the table, split at {self.separator!r}. Correct or remove the row, or "
                f"set {self.file.options.spell('separator')}.",
                block.lines[number - 1],
            ) from None
        if len(table) != len(block.lines):
            raise self.error("the rows from here on cannot be told apart.", block.lines[0])
        return table

    def _check_header(self, batch: Batch) -> Batch:
        """A name that comes again as a value shows that the first row may be data after all."""
        for name, column in batch.columns.items() if self._layout.is_guess else ():
            if column.type == _TEXT and name in column.dictionary.to_pylist():
                raise self.error(
                    f"{name!r} is in the first row and again below it. Say whether that row is "
                    f"the header with {self.file.options.spell('header')}."
                )
        return batch


def _numbers_in(table: pa.Table) -> set[str]:
    return {field.name for field in table.schema if field.type != _TEXT}


def _block_bytes(width: int) -> int:
    """Each column of each block has a fixed cost, so a wide table takes larger blocks."""
    return min(2**20 + 2**13 * width, 2**25)
