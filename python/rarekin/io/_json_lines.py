"""JSON Lines: one object on each line, whose keys are the columns."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import json

from rarekin.io._parallel import map_ahead
from rarekin.io._source import Batch, Source
from rarekin.io._text_file import TextFile

_BLOCK_BYTES = 2**22
# Python's json module writes NaN, which JSON does not have.
_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\\n]++|\\.)*+"?)|NaN')

Lines = tuple[bytes, np.ndarray]
"""Lines that each start an object and end in a line feed, and their numbers."""
_LF, _BRACE = b"\n{"
_MISFIT = (
    "JSON Lines has one object on each line, and one type for each key, but this line "
    "does not fit ({})."
)


class JsonLinesSource(Source):
    """The columns are the keys in the first block. An object that lacks one has a gap there."""

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text, self._texts = text, pa.schema([])
        self._parsed: dict[int, pa.Table] = {}
        """The first block's table, by its first line, unless it must be parsed again."""
        for first in islice(self._blocks(0), 1):
            table, lines = self._parse(first)
            break
        else:
            raise self.error("the file is empty.")
        schema = table.schema
        if not schema.names:
            raise self.error("its objects have no keys.")
        self._set_names(schema.names)
        # pyarrow would turn some texts into times, block by block.
        kinds = (pa.string(), pa.timestamp("s"))
        self._texts = pa.schema([(f.name, pa.string()) for f in schema if f.type in kinds])
        if kinds[1] not in schema.types:
            self._parsed[lines[0]] = table

    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        def select(block: Lines) -> tuple[pa.Table, np.ndarray]:
            table, lines = self._parse(block)
            present = set(table.column_names)
            if not rows and (late := present.difference(self.names)):
                raise self.error(
                    f"the key {min(late)!r} is first seen this far down. Give it to the first "
                    "object too, if only as null.",
                    lines[max(table[min(late)].is_valid().index(True).as_py(), 0)],
                )
            columns = [table[name] if name in present else pa.nulls(len(table)) for name in names]
            return pa.table(columns, names=list(names)), lines

        parts = map_ahead(select, self._blocks(0 if rows else len(names)))
        if rows:
            yield from self._slices(parts, rows)
            return
        try:
            yield self._join(list(parts))
        except pa.ArrowException as error:
            raise self.error(f"a key holds values of different types ({error}).") from error

    def _blocks(self, values_per_line: int) -> Iterator[Lines]:
        first = 0
        for piece in self._text.pieces(_BLOCK_BYTES, values_per_line=values_per_line):
            if not piece.isascii():
                self._text.decode(piece, first)
            data = np.frombuffer(piece, np.uint8)
            ends = np.flatnonzero(data == _LF)
            has_lone_cr = b"\r" in piece and piece.count(b"\r") > piece.count(b"\r\n")
            if not has_lone_cr and data[0] == _BRACE and (data[ends[:-1] + 1] == _BRACE).all():
                yield piece, first + np.arange(len(ends))
                first += len(ends)
                continue
            lines = [line.lstrip() for line in piece.splitlines()]
            if filled := [number for number, line in enumerate(lines) if line]:
                for number in filled:
                    if lines[number][0] != _BRACE:
                        raise self.error(_MISFIT.format("it is no object"), first + number)
                yield b"\n".join([*filter(None, lines), b""]), first + np.array(filled)
            first += len(lines)

    def _parse(self, block: Lines) -> tuple[pa.Table, np.ndarray]:
        text, numbers = block
        if numbers[0] in self._parsed:
            return self._parsed[numbers[0]], numbers
        if isinstance(table := self._read(text, len(numbers)), pa.Table):
            return table, numbers
        # pyarrow gives no line, so the shortest start of the block that fails is looked for.
        lines = text.splitlines(keepends=True)

        def read_up_to(last: int) -> pa.Table | str:
            return self._read(b"".join(lines[: last + 1]), last + 1)

        bad = bisect_left(range(len(lines)), True, key=lambda n: isinstance(read_up_to(n), str))
        cause = read_up_to(bad).partition(" in row ")[0].rstrip(".")
        raise self.error(_MISFIT.format(cause), numbers[bad])

    def _read(self, text: bytes, n_lines: int) -> pa.Table | str:
        """The table, or what is wrong."""
        if b"NaN" in text:
            text = _TEXT_OR_NAN.sub(lambda match: match[1] or b"null", text)
        reading = json.ReadOptions(use_threads=False, block_size=len(text) + 1)
        try:
            table = json.read_json(pa.py_buffer(text), reading, json.ParseOptions(self._texts))
        except pa.ArrowException as error:
            return str(error)
        return table if len(table) == n_lines else "it holds several objects"
