"""Tables of results, as CSV, TSV or Parquet."""

import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from rarekin.io._numbers import is_text
from rarekin.model.file._atomic import atomic_path

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001
_SIGNED_NUMBER = r"^[+-]\d*\.?\d+$"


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


def write_tables(tables: Iterator[pa.Table], path: Path | None) -> None:
    """Write one or more tables with the same columns as one file, or to standard output."""
    suffix = path.suffix.lower() if path else ""
    with _open(path) as file:
        if suffix not in (".parquet", ".pq"):
            tables = map(_without_formulas, tables)
        first = next(tables)
        if suffix in (".parquet", ".pq"):
            # Scores hardly repeat, so packing them would only take time.
            texts = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
            writer = parquet.ParquetWriter(
                file, first.schema, use_dictionary=texts, compression=dict.fromkeys(texts, "snappy")
            )
        else:
            separator = "\t" if suffix == ".tsv" else ","
            options = csv.WriteOptions(delimiter=separator, batch_size=8192)
            writer = csv.CSVWriter(file, first.schema, write_options=options)
        # Each table is written while the next is being computed.
        with writer, ThreadPoolExecutor(1) as worker:
            writing = worker.submit(writer.write_table, first)
            for table in tables:
                writing.result()
                writing = worker.submit(writer.write_table, table)
            writing.result()


@contextmanager
def _open(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
        return
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        yield file


def _without_formulas(table: pa.Table) -> pa.Table:
    columns = [_as_inert(column.combine_chunks()) for column in table.columns]
    return pa.table(columns, names=_as_inert(pa.array(table.column_names)).to_pylist())


def _as_inert(column: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(column.type):
        return _as_inert(column.dictionary).take(column.indices)
    if not is_text(column):
        return column
    risky = pc.match_substring_regex(column, _FORMULA)
    if not risky.true_count:
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
