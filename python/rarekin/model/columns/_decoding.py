"""A feature's value as the user would write it."""

import calendar
import datetime as dt
from typing import Any

from rarekin.model.columns._cells import EPOCH
from rarekin.model.columns._column import Column, Kind, Zone
from rarekin.model.columns._features import Part


def decode_value(column: Column, part: Part, value: float) -> Any:
    if value != value or part == Part.ZERO:
        return None
    if part == Part.INDICATOR:
        return bool(value) if value in (0, 1) else None
    if part == Part.WEEKDAY:
        return calendar.day_name[int(value)]
    if part == Part.MONTH:
        return calendar.month_name[int(value)]
    if part == Part.HOUR:
        return int(value)
    if column.kind == Kind.CATEGORY:
        return column.categories[int(value)]
    if column.kind == Kind.BOOLEAN and value in (0, 1):
        return bool(value)
    try:
        if column.kind == Kind.DATE:
            zone = None if column.zone == Zone.NAIVE else dt.UTC
            return EPOCH.replace(tzinfo=zone) + dt.timedelta(seconds=value)
        return dt.timedelta(seconds=value) if column.is_duration else value
    except OverflowError:  # Python's years end at 9999.
        return value
