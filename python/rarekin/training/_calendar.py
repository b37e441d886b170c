"""Dates that a table holds as plain numbers, which only the columns' names give away."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rarekin.model._schema import Floats

_DAY = re.compile(r"(.*?)(?:day of (?:the )?month|dayof ?month|(?<![a-z])day)(.*)")
_DATE = re.compile(r".*(\b(date|time|datetime|timestamp|day)\b.*|. (at|on|dt))")
_SPREADSHEET_EPOCH = 25_569
_SECONDS_A_DAY = 86_400


class DateParts(NamedTuple):
    """The names of the columns that together spell a date."""

    year: str | None
    month: str
    day: str


def find_date_parts(names: Iterable[str]) -> list[DateParts]:
    """Columns such as `arrival_month` and `arrival_day`, whose names differ in that word alone."""
    by_words, found = {_words(name): name for name in names}, []
    for words, day in by_words.items():
        if match := _DAY.fullmatch(words):
            year, month = (by_words.get(part.join(match.groups())) for part in ("year", "month"))
            found += [DateParts(year, month, day)] if month else []
    return found


def days_of_parts(year: Floats | float, month: Floats, day: Floats) -> Floats | None:
    """About the days since 1970, in the right order, or None if these are no months and days."""
    if not (_lie_within(month, 1, 12) and _lie_within(day, 1, 31)):
        return None
    return 365.25 * (year - 1970 + (month - 1 + (day - 1) / 31) / 12)


def days_of_numbers(name: str, values: Floats) -> Floats | None:
    """The days since 1970, if a column that is named like a date holds them in a usual code."""
    if not _DATE.fullmatch(_words(name)):
        return None
    if _lie_within(values, 19_000_101, 21_001_231):
        return days_of_parts(values // 10_000, values // 100 % 100, values % 100)
    # A spreadsheet's serial numbers, Unix seconds and Unix milliseconds, from 1980 to 2100.
    for days in values - _SPREADSHEET_EPOCH, values / _SECONDS_A_DAY, values / 1e3 / _SECONDS_A_DAY:
        if _lie_within(days, 3_652, 47_482):
            return days
    return None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def _lie_within(values: Floats, low: float, high: float) -> bool:
    """Gaps are passed over."""
    return not np.any((values < low) | (values > high))
