"""Choosing the reader for a file."""

import codecs
import os
from collections.abc import Collection
from pathlib import Path

from rarekin.io._source import Source
from rarekin.model._extras import import_extra

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def open_source(
    path: str | os.PathLike[str],
    expected: Collection[str] = (),
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
) -> Source:
    """Read a file's header. `expected` names help to tell it from a title above it."""
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator must be one character, not {separator!r}.")
    try:
        "a".encode(encoding)
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of an encoding.") from None
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe. Give the name of one data file.")
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()

    # Each reader brings a large library with it, so only the one in use is imported.
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        from rarekin.io._parquet import ParquetSource

        return ParquetSource(path)
    if suffix == ".mat":
        from rarekin.io._matlab import MatlabSource

        return MatlabSource(path)
    if suffix == ".arff" or (suffix == ".dat" and start.startswith((b"@", b"%"))):
        from rarekin.io._arff import ArffSource

        return ArffSource(path, encoding)
    if suffix in _SPREADSHEETS:
        raise ValueError(f"{path} is a spreadsheet. Save the sheet as CSV in UTF-8.")
    import_extra("duckdb", "cli")
    from rarekin.io._delimited import DelimitedSource

    return DelimitedSource(path, expected, encoding=encoding, separator=separator, decimal=decimal)
