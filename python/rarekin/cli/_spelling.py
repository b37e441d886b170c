"""How a new file writes numbers and dates: as the options say, as in training, or as it shows."""

from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from rarekin.io._numbers import shown_decimal_mark
from rarekin.io._source import Batch, Source
from rarekin.io._values import (
    is_empty,
    is_numeric,
    learn_kind,
    read_values,
    refuse_ambiguous_numbers,
    settle_decimal_mark,
)
from rarekin.model.columns import Column, Kind


class Spelling:
    """`columns` are the model's, by their names in `source`."""

    def __init__(self, source: Source, columns: dict[str, Column]) -> None:
        self._source, self._columns = source, columns
        self._day_first: dict[str, bool | None] = {}
        # The decimal mark of each column of numbers, or None for that of the file.
        self._marks = {
            name: None if source.file.options.decimal or source.is_mark_certain else column.decimal
            for name, column in columns.items()
            if column.kind == Kind.NUMBER and not column.is_duration
        }
        # A file that shows another mark than training had is read by it, where both cannot apply.
        self._is_contrary = False
        if len(marks := set(self._marks.values())) == 1 and (remembered := marks.pop()):
            cells = [cell for name in self._marks for cell in source.tops.get(name, ())]
            source.decimal = shown_decimal_mark(cells) or remembered
            self._marks = dict.fromkeys(self._marks)
            self._is_contrary = source.decimal != remembered

    def plain_numbers(self) -> set[str]:
        """The columns that the source may parse by itself."""
        marks = () if self._is_contrary else (None, self._source.decimal)
        return {name for name, mark in self._marks.items() if mark in marks}

    def read(self, batch: Batch) -> dict[str, pa.Array]:
        """The batch's columns, parsed if the model would not read their text in this way."""
        arrays = dict(batch.columns)
        settle_decimal_mark(batch, list(self._marks))
        for name, column in self._columns.items():
            if name in self._marks and not is_numeric(arrays[name]):
                if self._is_contrary:
                    refuse_ambiguous_numbers(batch, name)
                mark = self._marks[name] or self._source.decimal
                arrays[name] = read_values(batch, name, replace(column, decimal=mark))
            elif column.kind == Kind.DATE:
                day_first = self._order_of_dates(batch, name)
                if day_first != column.day_first:
                    arrays[name] = read_values(batch, name, replace(column, day_first=day_first))
        return arrays

    def _order_of_dates(self, batch: Batch, name: str) -> bool | None:
        for known in self._source.file.options.day_first, self._columns[name].day_first:
            if known is not None:
                return known
        if name not in self._day_first and not is_empty(batch.columns[name]):
            self._day_first[name] = None
            with suppress(ValueError):  # The model will refuse the same cell, as a date.
                self._day_first[name] = learn_kind(batch, name)[0].day_first
        return self._day_first.get(name)
