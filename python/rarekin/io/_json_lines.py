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

Lines = tuple[list[bytes], np.ndarray]
"""Lines that are not blank, and their numbers."""


class JsonLinesSource(Source):
    """The columns are the keys in the first block. An object that lacks one has a gap there."""

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text, self._texts = text, pa.schema([])
        for first in islice(self._blocks(0), 1):
            schema = self._parse(first)[0].schema
            break
        else:
            raise self.error("the file is empty.")
        if not schema.names:
            raise self.error("its objects have no keys.")
        self._set_names(schema.names)
        # pyarrow would turn some texts into times, block by block.
        kinds = (pa.string(), pa.timestamp("s"))
        self._texts = pa.schema([(f.name, pa.string()) for f in schema if f.type in kinds])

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
            lines = piece.splitlines()
            if filled := [
                number for number, line in enumerate(lines) if not line.isspace() and line
            ]:
                yield [lines[number] for number in filled], first + np.array(filled)
            first += len(lines)

    def _parse(self, block: Lines) -> tuple[pa.Table, np.ndarray]:
        lines, numbers = block
        if isinstance(table := self._read(lines), pa.Table):
            return table, numbers
        # pyarrow gives no line, so the shortest start of the block that fails is looked for.
        bad = bisect_left(
            range(len(lines)), True, key=lambda n: isinstance(self._read(lines[: n + 1]), str)
        )
        cause = self._read(lines[: bad + 1]).partition(" in row ")[0].rstrip(".")
        raise self.error(
            "JSON Lines has one object on each line, and one type for each key, but this line "
            f"does not fit ({cause}).",
            numbers[bad],
        )

    def _read(self, lines: list[bytes]) -> pa.Table | str:
        """The table, or what is wrong."""
        text = b"\n".join(lines)
        if not all(line.lstrip().startswith(b"{") for line in lines):
            return "it is no object"
        if b"NaN" in text:
            text = _TEXT_OR_NAN.sub(lambda match: match[1] or b"null", text)
        reading = json.ReadOptions(use_threads=False, block_size=len(text) + 1)
        try:
            table = json.read_json(pa.py_buffer(text), reading, json.ParseOptions(self._texts))
        except pa.ArrowException as error:
            return str(error)
        return table if len(table) == len(lines) else "it holds several objects"
