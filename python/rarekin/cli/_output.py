"""Tables of results, as CSV, TSV, JSON Lines or Parquet."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rarekin.cli import ESCAPES
from rarekin.io._formats import PARQUET
from rarekin.io._parallel import map_ahead
from rarekin.io._text_file import CODECS
from rarekin.model.file._atomic import atomic_path

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001
_NO_FORMULA = r"^[+-](\d*\.?\d+)?$"
_JSON_LINES = (".jsonl", ".ndjson")
# CSV under one of these names would fail in the program that opens it.
_NOT_WRITTEN = (
    *(".json", ".xlsx", ".xlsm", ".xls", ".ods", ".arff", ".mat", ".feather", ".arrow", ".pkl"),
    *(".zip", ".tar", ".tgz", ".xz", ".7z", ".lz4"),
)


def check_destination(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy an input."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is also an input. Choose another name for the output.")


def check_format(path: Path | None) -> None:
    """Refuse a name for a table that promises a format which is not written."""
    suffix, codec = _format_of(path)
    if suffix in _NOT_WRITTEN or (codec and suffix in PARQUET):
        raise ValueError(
            f"cannot write {path} in that format. Choose .parquet, or .csv, .tsv or .jsonl, "
            "which may end in .gz, .bz2 or .zst."
        )


def write_tables(tables: Iterator[pa.Table], path: Path | None) -> None:
    """Write one or more tables with the same columns as one file, or to standard output."""
    suffix, codec = _format_of(path)
    with _open(path, codec) as file:
        if suffix in PARQUET:
            _write_parquet(tables, file)
            return
        to_terminal = file.isatty()

        def render(numbered: tuple[int, pa.Table]) -> pa.Buffer:
            number, table = numbered
            if suffix in _JSON_LINES:
                return _as_json_lines(table)
            table = _change_texts(table, _without_formulas)
            table = _change_texts(table, _escaped) if to_terminal else table
            return _as_delimited(table, "\t" if suffix == ".tsv" else ",", number == 0)

        for text in map_ahead(render, enumerate(tables)):
            file.write(text)


def _format_of(path: Path | None) -> tuple[str, str | None]:
    """The extension that gives the format, and the compression."""
    if path is None:
        return "", None
    codec = CODECS.get(path.suffix.lower())
    return (Path(path.stem) if codec else path).suffix.lower(), codec


@contextmanager
def _open(path: Path | None, codec: str | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
        return
    with (
        atomic_path(path) as temporary,
        temporary.open("wb") as file,
        pa.CompressedOutputStream(file, codec) if codec else nullcontext(file) as stream,
    ):
        yield stream


def _write_parquet(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    from pyarrow import parquet

    first = next(tables)
    # Scores hardly repeat, so packing them would only take time.
    texts = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    packing = dict.fromkeys(texts, "snappy")
    with parquet.ParquetWriter(
        file, first.schema, use_dictionary=texts, compression=packing, write_statistics=False
    ) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _as_delimited(table: pa.Table, separator: str, with_header: bool) -> pa.Buffer:
    text = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=with_header, delimiter=separator, batch_size=8192)
    csv.write_csv(table, text, options)
    return text.getvalue()


def _as_json_lines(table: pa.Table) -> pa.Buffer:
    """pyarrow has no writer for JSON, so its kernels join the values with their keys."""
    parts: list[str | pa.Array] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        parts += [f"{',' if parts else '{'}{json.dumps(name)}:", _as_json(column.combine_chunks())]
    lines = pc.binary_join_element_wise(*parts, "}\n", "")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _as_json(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _as_json(column.dictionary).take(column.indices).fill_null("null")
    if pa.types.is_floating(kind):
        column = pc.if_else(pc.is_finite(column), column, None)
    column = column.cast(pa.string())
    if not (pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind == pa.bool_()):
        column = pa.array(map(json.dumps, column.to_pylist()), pa.string())
    return column.fill_null("null")


def _change_texts(table: pa.Table, change: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Apply `change` to the names, and to every column of text."""
    columns = []
    for column in map(pa.ChunkedArray.combine_chunks, table.columns):
        is_coded = pa.types.is_dictionary(column.type)
        values = column.dictionary if is_coded else column
        if values.type in (pa.string(), pa.large_string()):
            values = change(values)
        columns.append(values.take(column.indices) if is_coded else values)
    return pa.table(columns, names=change(pa.array(table.column_names)).to_pylist())


def _without_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = pc.match_substring_regex(texts, _FORMULA)
    if not risky.true_count:
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _NO_FORMULA))
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _escaped(texts: pa.Array) -> pa.Array:
    return pa.array([text and text.translate(ESCAPES) for text in texts.to_pylist()], pa.string())
