"""The columns that give each row or bag its group, its time and its weight."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rarekin.io._dataset import Dataset
from rarekin.model._schema import Floats
from rarekin.model.bags._grouping import value_per_bag
from rarekin.training._calendar import days_of_numbers, days_of_parts, find_date_parts
from rarekin.training._folds import Indices, encode_groups, join_units

# A date that more rows lack, such as that of a repayment, is not the time of the row.
_MOST_UNDATED = 0.1


class Roles:
    """Reads roles from `rows`, which must still have the columns that are no features.

    Attributes
    ----------
    groups, times, weights : array or None
        A value for each row or, in a file of bags, for each bag. A missing time is NaN.
    group_names, time_name, weight_name
        The columns that those come from.
    possible_group : str or None
        A feature that repeats like an id. Only the user knows whether new rows share its values.
    """

    def __init__(self, rows: Dataset) -> None:
        self._rows, self._table = rows, rows.features
        self._bags = None if rows.bag_ids is None else pd.factorize(rows.bag_ids)[0]
        self.groups: Indices | None = None
        self.times: Floats | None = None
        self.weights: Floats | None = None
        self.group_names: list[str] = []
        self.time_name: str | None = None
        self.weight_name: str | None = None
        self.possible_group: str | None = None

    def group_by(self, name: str) -> None:
        codes = self._one_each(name, pd.factorize(self._column(name, "--group"))[0])
        self.groups = join_units(self.groups, _as_groups(codes))
        self.group_names.append(name)
        if self.groups is None or np.ptp(self.groups) == 0:
            names = " and ".join(map(repr, self.group_names))
            raise self._rows.source.error(
                f"by {names}, all rows are of one group, so none can be held out."
            )

    def group_by_repeats(self, ids: list[str]) -> None:
        """Take the ids that repeat as groups, the finest first.

        The second part of a key, such as the number of a patient's visit, would link most of the
        rows into one group, and is passed over.
        """
        names = [name for name in ids if name in self._table and name not in self.group_names]
        coded = {name: pd.factorize(self._table[name])[0] for name in names}
        for name in sorted(names, key=lambda name: -coded[name].max()):
            codes, differing = self._per_bag(coded[name])
            if differing is not None:
                continue  # It names the instances.
            own = _as_groups(codes)
            joined = join_units(self.groups, own)
            assert joined is not None
            if np.bincount(own).max() > 1 and np.bincount(joined).max() <= len(own) / 2:
                self.groups = joined
                self.group_names.append(name)

    def order_by(self, name: str) -> None:
        column = self._column(name, "--time")
        if column.dtype.kind not in "Mmf" or column.nunique() < 2:
            raise self._rows.source.error(
                f"--time needs dates or numbers that vary, which column {name!r} does not hold."
            )
        self._order(name, as_numbers(column))

    def order_by_a_date(self, names: list[str]) -> None:
        """Of several dates take the latest, since the others lie in a row's past, as a birth."""
        table = self._table[names]
        dates = {name: as_numbers(own) for name, own in table.items() if own.dtype.kind == "M"}
        dates = _usable(dates) or _usable(_dates_in_numbers(table))
        if dates:
            latest = max(dates, key=lambda name: np.nanmedian(dates[name]))
            self._order(latest, dates[latest])

    def weigh_by(self, name: str) -> None:
        column, source = self._column(name, "--weight"), self._rows.source
        if column.dtype.kind != "f":
            raise source.error(f"--weight needs numbers, which column {name!r} does not hold.")
        weights = column.to_numpy()
        if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
            message = f"column {name!r} needs a weight here, of 0 or more."
            raise source.error(message, self._rows.places[wrong.argmax()])
        totals = pd.Series(weights).groupby(self._rows.labels).sum()
        if not totals.all():
            raise source.error(f"column {name!r} is 0 in every row of class {totals.idxmin()}.")
        self.weights, self.weight_name = self._one_each(name, weights), name

    def _order(self, name: str, times: Floats) -> None:
        # A bag is complete when its last instance is.
        if self._bags is not None:
            times = pd.Series(times).groupby(self._bags).max().to_numpy()
        self.times, self.time_name = times, name

    def _column(self, name: str, option: str) -> pd.Series:
        if name not in self._table:
            role = "is the target, is the bag id or is empty"
            raise self._rows.source.error(f"{option} cannot take column {name!r}, which {role}.")
        return self._table[name]

    def _per_bag(self, values: np.ndarray) -> tuple[np.ndarray, int | None]:
        return (values, None) if self._bags is None else value_per_bag(values, self._bags)

    def _one_each(self, name: str, values: np.ndarray) -> np.ndarray:
        firsts, differing = self._per_bag(values)
        if differing is not None:
            message = f"column {name!r} differs within a bag. Give all its rows the same value."
            raise self._rows.source.error(message, self._rows.places[differing])
        return firsts


def as_numbers(column: pd.Series) -> Floats:
    """Numbers as they are, dates and durations in days, and NaN for a gap."""
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz).as_unit("s")
    if column.dtype.kind == "m":
        column = column / np.timedelta64(1, "D")
    return np.asarray(column, np.float64)


def _dates_in_numbers(table: pd.DataFrame) -> dict[str, Floats | None]:
    numbers = {name: own.to_numpy() for name, own in table.items() if own.dtype.kind == "f"}
    dates = {name: days_of_numbers(name, values) for name, values in numbers.items()}
    for parts in find_date_parts(numbers):
        year = numbers[parts.year] if parts.year else 1970
        days = days_of_parts(year, numbers[parts.month], numbers[parts.day])
        dates["/".join(filter(None, parts))] = days
    return dates


def _usable(dates: Mapping[str, Floats | None]) -> dict[str, Floats]:
    return {
        name: days
        for name, days in dates.items()
        if days is not None and np.isnan(days).mean() <= _MOST_UNDATED
        if np.nanmin(days) < np.nanmax(days)
    }


def _as_groups(codes: Indices) -> Indices:
    return encode_groups(np.where(codes < 0, np.nan, codes), len(codes))
