"""CSV, TSV and other delimited text. pyarrow parses its blocks, several at a time."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from rarekin.io._blocks import Block, cut_blocks, squeeze
from rarekin.io._layout import ALIGNED, find_layout
from rarekin.io._numbers import are_numbers, shown_decimal_mark
from rarekin.io._parallel import map_ahead
from rarekin.io._source import Batch, Source, fold
from rarekin.io._text_file import TextFile

_TOP_LINES = 64
_TEXT = pa.dictionary(pa.int32(), pa.string())
_TOTALS = ("total", "totals", "grand total", "sum")
# pyarrow reads these cells as `Columns` would. A padding zero may mark a code, so it stays text.
_GAPS = ["", "NA", "?"]
_PLAIN = r"(?:(?: *+-?(?!0\d)\d++(?:[%s]\d++)?(?:[eE][+-]?\d++)? *+|NA|\?|nan|-?inf)?\n)*+"


class DelimitedSource(Source):
    """The `expected` column names help to tell the header from a title above it."""

    is_typed = False

    def __init__(self, text: TextFile, expected: Collection[str]) -> None:
        super().__init__(text.file)
        top, known = text.first_lines(_TOP_LINES), set(map(fold, expected))
        self._text, self._layout = text, find_layout(top or [""], known, self)
        separator, header, rows, first_line, width = self._layout
        self._skip = len("".join(top[:first_line]).encode())
        self._samples = [row for row in rows if len(row) == width]
        cells = list(chain.from_iterable(self._samples))
        self.separator, self.has_header = separator.replace(ALIGNED, " "), bool(header)
        self.decimal = self.decimal or shown_decimal_mark(cells)
        is_told = self.file.options.header or known.intersection(map(fold, header))
        self._is_header_a_guess = not (is_told or are_numbers(cells[: 4 * width]).any())
        if 0 < len(header) < width and any(row[-1] for row in self._samples):
            self.index = ["row names"]  # R writes them without a cell in the header.
        header += [""] * (width - len(header) - len(self.index))
        self._set_names([name or f"column{number + 1}" for number, name in enumerate(header)])
        self.unnamed = {name for name, cell in zip(self.names, header, strict=True) if not cell}
        columns = zip(*self._samples, strict=True)
        self.tops = dict(zip([*self.index, *self.names], columns, strict=False))
        self.spare = [] if header[-1] or any(cells[width - 1 :: width]) else self.names[-1:]

    def possible_codes(self) -> set[str]:
        """Codes such as postcodes are digits of one length."""
        tops = {name: top for name, top in self.tops.items() if "".join(top).isdigit()}
        lengths = {name: set(map(len, top)) - {0} for name, top in tops.items()}
        return {name for name, found in lengths.items() if len(found) == 1 and found != {1}}

    def bag_columns(self) -> tuple[str | None, str | None]:
        if self.has_header or len(self.names) < 2:
            return None, None
        return self.names[1], self.names[0]

    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        # While 1.234 may be over a thousand, pyarrow is given a mark that no number has.
        mark = self.decimal or ("." if self.separator == "," else "\x1f")
        is_plain = re.compile(_PLAIN % mark, re.ASCII).fullmatch
        typed = {name for name in numbers if is_plain("\n".join([*self.tops.get(name, ()), ""]))}

        def parse(block: Block) -> tuple[pa.Table, np.ndarray]:
            with suppress(pa.ArrowInvalid):
                return self._read(block, names, tried := set(typed), mark), block[1]
            table = self._read(block, names, (), mark)
            texts = {name: table[name].chunk(0).dictionary.to_pylist() for name in tried}
            odd = [name for name, cells in texts.items() if not is_plain("\n".join([*cells, ""]))]
            typed.difference_update(odd or tried)
            return table, block[1]

        if rows:  # A model has a cost for each batch, and so gains from larger blocks.
            yield from self._slices(map_ahead(parse, self._blocks(0, scale=4)), rows)
            return
        parts = list(map_ahead(parse, self._blocks(len(names))))
        # Where a column turns out to hold text, the spelling of its earlier numbers matters.
        while stale := [n for n, (table, _) in enumerate(parts) if _numbers_in(table) != typed]:
            parts[: stale[-1] + 1] = map_ahead(parse, islice(self._blocks(0), stale[-1] + 1))
        if parts:
            yield self._check_header(self._join(parts))

    def _blocks(self, values_per_line: int, scale: int = 1) -> Iterator[Block]:
        layout = self._layout
        size = scale * _block_bytes(layout.width)
        pieces = self._text.pieces(size, skip=self._skip, values_per_line=values_per_line)
        pieces = map(squeeze, pieces) if layout.separator == ALIGNED else pieces
        text = bytearray()
        for text, lines in cut_blocks(pieces, layout.first_line, layout.width, self):
            if not text.isascii():
                self._text.decode(bytes(text), int(lines[0]))
            yield text, lines
        end = text[-(2**14) :].decode(errors="replace").strip().splitlines()[-_TOP_LINES:]
        *others, last = "", *(fold(line.partition(self.separator)[0].strip('"')) for line in end)
        if last in _TOTALS and last not in others + [fold(row[0]) for row in self._samples[:-1]]:
            raise self.error("the last row seems to hold totals. Remove it.", lines[-1])

    def _read(
        self, block: Block, names: Sequence[str], typed: Collection[str], mark: str
    ) -> pa.Table:
        def refuse(row: csv.InvalidRow) -> str:
            uneven.append(row)
            return "error"

        (text, lines), all_names = block, [*self.index, *self.names]
        uneven: list[csv.InvalidRow] = []
        reading = csv.ReadOptions(use_threads=False, block_size=len(text), column_names=all_names)
        parsing = csv.ParseOptions(delimiter=self.separator, newlines_in_values=True)
        parsing.invalid_row_handler = refuse
        types = {name: pa.float64() if name in typed else _TEXT for name in names}
        converting = csv.ConvertOptions(
            check_utf8=False,
            column_types=types,
            null_values=_GAPS,
            decimal_point=mark,
            include_columns=names,
        )
        try:
            return csv.read_csv(pa.py_buffer(text), reading, parsing, converting)
        except pa.ArrowInvalid:
            for needed, found, number, _ in uneven:
                raise self.error(
                    f"the row has {'fewer' if found < needed else 'more'} cells than the {needed} "
                    f"columns of the table, split at {self.separator!r}. Correct or remove the "
                    f"row, or set {self.file.options.spell('separator')}.",
                    lines[number - 1],
                ) from None
            raise

    def _check_header(self, batch: Batch) -> Batch:
        for name, column in batch.columns.items() if self._is_header_a_guess else ():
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
