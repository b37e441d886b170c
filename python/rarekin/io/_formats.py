"""Choosing the reader for a file."""

import os
from collections.abc import Collection
from pathlib import Path, PurePath

from rarekin.io._source import DataFile, FileOptions, Source
from rarekin.io._text_file import TextFile

PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_OTHER_ARCHIVES = (".tar", ".tgz", ".xz", ".7z", ".rar", ".zip", ".gz")


def open_source(
    path: str | os.PathLike[str], expected: Collection[str] = (), options: FileOptions | None = None
) -> Source:
    """Read a file's header. `expected` names help to tell it from a title above it."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe. Give the name of one data file.")
    file = DataFile(path, options or FileOptions())

    # Some readers bring a large library with them, so only the one in use is imported.
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        from rarekin.io._parquet import ParquetSource

        return ParquetSource(file)
    if suffix == ".mat":
        from rarekin.io._matlab import MatlabSource

        return MatlabSource(file)
    if suffix in _WORKBOOKS:
        from rarekin.io._workbook import WorkbookSource

        return WorkbookSource(file, expected)
    return _open_text(TextFile(file), expected)


def _open_text(text: TextFile, expected: Collection[str]) -> Source:
    suffix = PurePath(text.name).suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise text.file.error("this kind of spreadsheet is not read. Save it as .xlsx or as CSV.")
    if suffix in (*PARQUET, *_WORKBOOKS, *_OTHER_ARCHIVES, ".mat"):
        raise text.file.error(
            f"it holds a {suffix} file, which is not read there. Unpack it first."
        )
    if suffix in (".jsonl", ".ndjson", ".json"):
        from rarekin.io._json_lines import JsonLinesSource

        return JsonLinesSource(text)
    if suffix == ".arff" or (
        suffix == ".dat" and next(text.pieces(4096), b"").lstrip().startswith((b"@", b"%"))
    ):
        from rarekin.io._arff import ArffSource

        return ArffSource(text)
    from rarekin.io._delimited import DelimitedSource

    return DelimitedSource(text, expected)
