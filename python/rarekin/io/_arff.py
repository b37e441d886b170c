"""ARFF files, relational and sparse ones too, and KEEL's dialect of them."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa

from rarekin._core import parse_arff_rows
from rarekin.io._arff_header import Attribute, Header
from rarekin.io._source import Batch, Source
from rarekin.io._text_file import TextFile

_CHUNK_BYTES = 2**22


class ArffSource(Source):
    """A relational file reads as a long table, with one row per instance."""

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text = text
        self._header = header = Header()
        self._first_line, self._header_bytes = self._read_header()

        declared = (v for a in header.attributes + header.inner for v in a.categories or ())
        self._percent_is_text = text.name.lower().endswith(".dat") or any(
            "%" in v for v in declared
        )
        outer = [item.name for item in header.attributes if item is not header.relational]
        if header.outputs:
            self.target = header.outputs[0]
        else:
            inputs = set(header.inputs)
            others = [name for name in outer if name not in inputs] or outer
            self.target = others[-1] if others else None
        names = outer
        if header.relational:
            # Weka puts the bag id first. Without one, a bag is named by its line.
            has_id = header.attributes[0].name != self.target
            self.bag = header.attributes[0].name if has_id else header.relational.name
            names = [self.bag, *(item.name for item in header.inner)]
            names += [name for name in outer if name != self.bag]
        self._set_names(names)
        if header.inputs:
            used = {*header.inputs, *header.outputs, self.target}
            self.names = [name for name in names if name in used]

    def bag_columns(self) -> tuple[str | None, str | None]:
        return self.bag or self.names[0], self.target

    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        wanted = set(names)
        bag_ids: set[str] = set()
        for text, lines in self._chunks(rows):
            if self._header.relational:
                yield self._parse_bags(text, lines, wanted, bag_ids)
            else:
                yield self._parse(text, lines, self._header.attributes, wanted)

    def _read_header(self) -> tuple[int, int]:
        """Read up to `@data`, and return the number of lines and of bytes."""
        size = 0
        lines = (line for piece in self._text.pieces(2**14) for line in piece.splitlines(True))
        for number, line in enumerate(lines):
            text = self._text.decode(line, number)
            try:
                self._header.read_line(text)
            except ValueError as error:
                raise self.error(f"{error}.", number) from None
            size += len(line)
            if self._header.is_complete:
                return number + 1, size
        raise self.error("there is no @data line. Is the file cut short?")

    def _chunks(self, rows: int | None) -> Iterator[tuple[str, np.ndarray]]:
        """Pieces of the data section, each with the numbers of its lines."""
        first, width = self._first_line, len(self._header.attributes)
        pieces = self._text.pieces(
            _CHUNK_BYTES, skip=self._header_bytes, values_per_line=0 if rows else width
        )
        for piece in pieces if rows else [b"".join(pieces)]:
            if b"\r" in piece:
                piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            parts = [piece]
            if rows:
                # A sparse row takes its full width in memory, however few columns are wanted.
                step, lines = min(rows, max(1, _CHUNK_BYTES // width)), piece.splitlines(True)
                parts = [b"".join(lines[n : n + step]) for n in range(0, len(lines), step)]
            for part in parts:
                n_lines = part.count(b"\n")
                yield self._text.decode(part, first), first + np.arange(n_lines)
                first += n_lines

    def _parse(
        self, text: str, lines: np.ndarray, attributes: list[Attribute], wanted: set[str]
    ) -> Batch:
        """The wanted columns of the rows in `text`, whose lines stand at `lines` in the file."""
        layout = [(a.name, a.numeric, next(iter(a.categories or ()), None)) for a in attributes]
        try:
            values, texts, row_lines = parse_arff_rows(
                text, layout, self.file.max_values, self._percent_is_text
            )
        except ValueError as error:
            message, line = error.args
            raise self.error(f"{message}.", lines[line]) from None
        batch = Batch(self, {}, lines[row_lines])
        matrix = values.reshape(-1, len(attributes))
        for attribute, column, distinct in zip(attributes, matrix.T, texts, strict=True):
            if attribute.name in wanted:
                batch.columns[attribute.name] = _to_arrow(batch, attribute, column, distinct)
        return batch

    def _parse_bags(self, text: str, lines: np.ndarray, wanted: set[str], seen: set[str]) -> Batch:
        header = self._header
        assert header.relational is not None and self.bag is not None
        outer = self._parse(text, lines, header.attributes, {a.name for a in header.attributes})
        contents = outer.columns[header.relational.name].fill_null("").to_pylist()
        outer.columns[header.relational.name] = pa.array(outer.places + 1)
        ids = outer.columns[self.bag].to_pylist()
        for row, name in enumerate(ids):
            if name in seen:
                raise outer.error(row, f"an earlier bag has the id {name} too.")
            seen.add(name)

        line_counts = [content.count("\n") + 1 for content in contents]
        inner_lines = np.repeat(outer.places, line_counts)
        inner = self._parse("\n".join(contents), inner_lines, header.inner, wanted)
        bag_of_row = np.searchsorted(outer.places, inner.places)
        sizes = np.bincount(bag_of_row, minlength=len(outer))
        if not sizes.all():
            row = int(sizes.argmin())
            raise outer.error(row, f"bag {ids[row]} is empty. A bag needs at least one instance.")
        self._check_size(len(inner), len(wanted))
        for name in outer.columns.keys() & wanted - inner.columns.keys():
            inner.columns[name] = outer.columns[name].take(bag_of_row)
        return inner


def _to_arrow(batch: Batch, attribute: Attribute, values: np.ndarray, texts: list[str]) -> pa.Array:
    if attribute.numeric:
        return pa.array(np.ascontiguousarray(values))
    positions = pa.array(values, from_pandas=True).cast(pa.int32())
    if attribute.categories is None:
        return pa.array(texts, pa.large_string()).take(positions)
    codes = [attribute.categories.get(text) for text in texts]
    if None in codes:
        undeclared = codes.index(None)
        raise batch.error(
            int(np.argmax(values == undeclared)),
            f"{texts[undeclared][:60]!r} is not among the values that attribute "
            f"{attribute.name!r} declares.",
        )
    return pa.DictionaryArray.from_arrays(
        pa.array(codes, pa.int32()).take(positions),
        pa.array(list(attribute.categories), pa.string()),
    )
