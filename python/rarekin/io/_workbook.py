"""Excel workbooks. A sheet is read as delimited text, since people lay both out alike."""

import csv
import io
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from rarekin.io._delimited import DelimitedSource
from rarekin.io._source import DataFile, fold, listing
from rarekin.io._text_file import TextFile
from rarekin.model._extras import import_extra

_SEPARATOR = "\x01"  # XML cannot hold this character, so no cell does.
_MAX_BYTES = 2**23
_MAX_EXPANSION = 64
# A workbook stores a text once, however many cells have it.
_TEXT_PER_BYTE = 8
_MAX_ROWS = 2**20


class WorkbookSource(DelimitedSource):
    is_mark_certain = True

    def __init__(self, file: DataFile, expected: Collection[str]) -> None:
        options = replace(file.options, separator=_SEPARATOR, encoding="utf-8")
        self._sheet = _Sheet(DataFile(file.path, options), {fold(name) for name in expected})
        super().__init__(self._sheet, expected)
        self.decimal = options.decimal or "."

    def locate(self, place: int) -> str:
        return f"sheet {self._sheet.name!r}, row {bisect_right(self._sheet.row_lines, place)}"


class _Sheet(TextFile):
    """openpyxl streams the cells, so a sheet that is too large is refused before it is held."""

    def __init__(self, file: DataFile, expected: set[str]) -> None:
        super().__init__(file)
        self.row_lines: list[int] = []
        """The line of the text on which each row of the sheet starts."""
        self._limit = max(_MAX_BYTES, _MAX_EXPANSION * file.path.stat().st_size)
        openpyxl = import_extra("openpyxl", "cli")
        with file.path.open("rb") as packed, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and other things left unread.
            try:
                self._check_size(sum(part.file_size for part in zipfile.ZipFile(packed).filelist))
                with closing(openpyxl.load_workbook(packed, True, data_only=True)) as book:
                    sheet = self._choose(book.worksheets, expected)
                    self.name, self._text = sheet.title, self._as_text(sheet)
            except (_Refusal, MemoryError) as refusal:
                raise file.error(str(refusal) or "it is too large to hold in memory.") from None
            except Exception as error:  # openpyxl raises many kinds of error on a damaged file.
                raise file.error(f"this is not a whole .xlsx workbook ({error}).") from error

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        stream = io.BytesIO(self._text)
        yield stream, stream

    def _choose(self, sheets: list[Any], expected: set[str]) -> Any:
        """The sheet that was asked for, or else the only one that can be the table."""
        options = self.file.options
        titles = listing([sheet.title for sheet in sheets])
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state them wrongly, which would cut rows off.
            if options.sheet is not None and fold(sheet.title) == fold(options.sheet):
                return sheet
        if options.sheet is not None:
            raise _Refusal(f"there is no sheet {options.sheet!r}. Its sheets are {titles}.")
        tops = {
            sheet: {fold(str(v)) for row in islice(sheet.values, 64) for v in row if v is not None}
            for sheet in sheets
            if sheet.sheet_state == "visible"
        }
        filled = [sheet for sheet, cells in tops.items() if cells] or sheets[:1]
        matches = [sheet for sheet in filled if expected & tops.get(sheet, set())] or filled
        if len(matches) != 1:
            raise _Refusal(f"choose among the sheets {titles} with {options.spell('sheet')}.")
        return matches[0]

    def _as_text(self, sheet: Any) -> bytes:
        rows, n_cells, n_characters, line = [], 0, 0, 0
        first, width = 2**14, 0
        for values in sheet.values:
            filled = [number for number, value in enumerate(values) if value not in (None, "")]
            cells = [""] * (filled[-1] + 1 if filled else 0)
            for number in filled:
                cells[number] = self._cell_text(values[number])
                n_characters += len(cells[number])
            first, width = min([first, *filled[:1]]), max(width, len(cells))
            rows.append(cells)
            # Gaps take no room in the file, so each counts here as a byte.
            n_cells += len(values)
            self._check_size(max(n_cells, len(rows) * width, n_characters // _TEXT_PER_BYTE))
            if len(rows) > _MAX_ROWS:
                raise _Refusal(f"it passes Excel's limit of {_MAX_ROWS:,} rows.")
        text = io.StringIO()
        writer = csv.writer(text, delimiter=_SEPARATOR)
        for cells in rows:
            writer.writerow(cells and cells[first:] + [""] * (width - len(cells)))
            self.row_lines.append(line)
            line += 1 + "".join(cells).count("\n")
        return text.getvalue().encode()

    def _cell_text(self, value: object) -> str:
        if isinstance(value, float):
            return str(value).replace(".", self.file.options.decimal or ".")
        if isinstance(value, datetime) and value.time() == time():
            value = value.date()
        return str(value)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise _Refusal("it expands past the limit for a workbook. Save the sheet as CSV.")


class _Refusal(Exception):
    """A fault that rarekin found, as opposed to one that openpyxl raised."""
