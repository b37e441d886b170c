"""Columns of Python values as features, written from the definitions in the manual."""

import datetime as dt
from collections import Counter

import numpy as np

DATE_PARTS = (dt.datetime.weekday, lambda time: time.month, lambda time: time.hour)


def encode(training, queries, layout, max_categories):
    """`training` and `queries` are lists of columns. Text is categories, and None is a gap."""
    leading, dates, indicators = [], [], []
    for seen, cells in zip(training, queries, strict=True):
        seen = [cell for cell in seen if cell is not None]
        if isinstance(seen[0], str):
            counts = Counter(seen)
            kept = [category for category, _ in counts.most_common(max_categories)]
            if layout == "codes":
                leading.append([kept.index(cell) if cell in kept else np.nan for cell in cells])
                continue
            if layout == "aligned_indicators":
                leading.append([0] * len(cells))
            for category in kept:
                share = counts[category] / len(seen)
                indicators.append([cell == category if cell in counts else share for cell in cells])
            continue
        leading.append([np.nan if cell is None else number(cell) for cell in cells])
        for part in DATE_PARTS if isinstance(seen[0], dt.datetime) else ():
            if len({part(in_utc(time)) for time in seen}) > 1:
                dates.append([np.nan if cell is None else part(in_utc(cell)) for cell in cells])
    return np.array(leading + dates + indicators, dtype=float).T


def in_utc(time):
    return time.astimezone(dt.UTC) if time.tzinfo else time.replace(tzinfo=dt.UTC)


def number(cell):
    if isinstance(cell, dt.datetime):
        cell = in_utc(cell) - dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else float(cell)
