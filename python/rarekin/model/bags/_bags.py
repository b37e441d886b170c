"""The container for multi-instance data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarekin.model.bags._grouping import (
    column_values,
    group_rows,
    offsets_of,
    owners_of,
    value_per_bag,
)
from rarekin.model.bags._instances import Origin, detach_columns, show_instances
from rarekin.model.bags._stacking import bag_table, stack_bags
from rarekin.model.columns import Name
from rarekin.model.columns._containers import as_table, is_instance_of, refuse_sparse
from rarekin.model.columns._matching import find_column
from rarekin.model.columns._tables import Table


class Bags:
    """Bags of instances, held as one matrix and the row at which each bag starts.

    It reads like a list of 2-D arrays, and scikit-learn's splitters can index it.

    Parameters
    ----------
    bags : iterable of array-like of shape (n_instances_in_bag, n_features)
        The bags: arrays, lists of rows or records, or data frames. Named columns must be the
        same in every bag, in any order.
    ids : array-like of shape (n_bags,), optional
        A name for each bag. By default, its position.
    feature_names : sequence of str, optional
        A name for each column.

    Attributes
    ----------
    instances : ndarray of shape (n_instances, n_features)
        Every instance, bag after bag, as C-contiguous float64. A column of categories becomes
        one 0/1 feature for each, called ``column=category``.
    offsets : ndarray of shape (n_bags + 1,)
        Bag ``i`` is ``instances[offsets[i]:offsets[i + 1]]``. The type is int64.
    ids : ndarray of shape (n_bags,)
        The bags' names, which indexing keeps.
    feature_names : list of str or None
        The columns' names, if they have any.

    Examples
    --------
    >>> from rarekin import Bags
    >>> Bags([[[0, 1], [2, 3]], [[4, 5]]])
    Bags(2 bags, 3 instances, 2 features)
    """

    instances: NDArray[np.float64]
    offsets: NDArray[np.int64]
    ids: np.ndarray
    feature_names: list[str] | None
    _origin: Origin | None = None
    _integer_names: list[Name] | None = None

    def __init__(
        self,
        bags: Iterable[Any],
        *,
        ids: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        if isinstance(bags, Bags):
            ids = bags.ids if ids is None else ids
            self._assign(bags.instances, bags.offsets, ids, bags._labels(), bags._origin)
        else:
            bags = listed_bags(bags)
            ids = _checked_ids(ids, len(bags))
            table, sizes = stack_bags(bags, ids)
            self._assign_table(table, offsets_of(sizes), ids)
        self._rename(feature_names)

    @classmethod
    def from_offsets(
        cls,
        instances: ArrayLike,
        offsets: ArrayLike,
        *,
        ids: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """Wrap a matrix whose bags are runs of rows. C-contiguous float64 is not copied.

        Parameters
        ----------
        instances : array-like of shape (n_instances, n_features)
            Every instance, bag after bag.
        offsets : array-like of int, of shape (n_bags + 1,)
            The first row of each bag, then the number of rows.
        ids : array-like of shape (n_bags,), optional
            A name for each bag.
        feature_names : sequence of str, optional
            A name for each column.

        Returns
        -------
        Bags
        """
        bags = cls.__new__(cls)
        bags._assign_table(bag_table(instances, "The instance matrix"), offsets, ids)
        bags._rename(feature_names)
        return bags

    @overload
    @classmethod
    def from_table(cls, table: Any, *, bag: Name, target: None = None, **options: Any) -> Self: ...

    @overload
    @classmethod
    def from_table(
        cls, table: Any, *, bag: Name, target: Name, **options: Any
    ) -> tuple[Self, np.ndarray]: ...

    @classmethod
    def from_table(
        cls, table: Any, *, bag: Name, target: Name | None = None, **options: Any
    ) -> Self | tuple[Self, np.ndarray]:
        """Group the rows of a long table by a bag-id column.

        A bag's rows need not be adjacent. Bags come in the order in which they first appear.

        Parameters
        ----------
        table : DataFrame or array-like of shape (n_instances, n_columns)
            One row per instance. Every column but `bag` and `target` describes the instance.
        bag : str or int
            The name or position of the column of bag ids.
        target : str or int, optional
            The name or position of the column of labels, on which a bag's rows must agree.
        **options
            `categorical` lists the names of columns that hold categories, whatever they look
            like. `decimal` and `day_first` say how numbers and dates are written in text.

        Returns
        -------
        bags : Bags
        y : ndarray of shape (n_bags,)
            Each bag's label. Returned only if `target` is given.
        """
        table = as_table(table, all_keys=True)
        bag_at = find_column(bag, table, "bag")
        target_at = None if target is None else find_column(target, table, "target")
        if bag_at == target_at:
            raise ValueError(f"Column {bag!r} cannot be both the bag id and the target.")
        positions = [at for at in range(table.shape[1]) if at not in (bag_at, target_at)]
        if not positions:
            raise ValueError("The bags have no features: at least one column is needed.")
        if given := options.get("categorical"):
            keys = [given] if isinstance(given, str | int) else given
            chosen = {find_column(key, table, "categorical") for key in keys}
            names = table.names or range(len(positions))
            options["categorical"] = [
                names[at if table.names else index]
                for index, at in enumerate(positions)
                if at in chosen
            ]

        ids, order, offsets = group_rows(column_values(table, bag_at, "bag id"))
        instances, origin = show_instances(detach_columns(table, positions), **options)
        bags = cls.__new__(cls)
        names = table.names and [table.names[at] for at in positions]
        bags._assign(
            instances[order], offsets, ids, _shown(names, origin), origin and origin.take(order)
        )
        if target_at is None:
            return bags
        return bags, bags._label_per_bag(column_values(table, target_at, "label")[order])

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of instances in each bag."""
        return np.diff(self.offsets)

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return self.instances.shape[1]

    @property
    def shape(self) -> tuple[int]:
        """``(n_bags,)``. Having a shape makes scikit-learn index `Bags` like an array."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[NDArray[np.float64]]:
        bounds = self.offsets.tolist()
        return (self.instances[bounds[i] : bounds[i + 1]] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        """One bag as a 2-D view; or, for a slice, mask or list of positions, `Bags`."""
        starts, stops = self.offsets[:-1][key], self.offsets[1:][key]
        if starts.ndim == 0:
            return self.instances[starts:stops]
        if starts.ndim != 1:
            raise IndexError("Bags have one axis: index them by position, slice or mask.")
        sizes = stops - starts
        offsets = offsets_of(sizes)
        rows = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        bags = type(self).__new__(type(self))
        origin = self._origin and self._origin.take(rows)
        bags._assign(self.instances[rows], offsets, self.ids[key], self._labels(), origin)
        return bags

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError(
            "Bags are not a table. Use an estimator that takes bags, such as RarekinClassifier "
            "or BFRMIC, or take the matrix from `bags.instances`."
        )

    def __repr__(self) -> str:
        rows, features = self.instances.shape
        return f"Bags({len(self)} bags, {rows} instances, {features} features)"

    def _assign_table(self, table: Table, offsets: ArrayLike, ids: ArrayLike | None) -> None:
        positions, origin = range(table.shape[1]), None
        instances = table.numbers(positions) if table.holds_plain_numbers() else None
        if instances is None:
            instances, origin = show_instances(detach_columns(table, positions))
        self._assign(instances, offsets, ids, _shown(table.names, origin), origin)

    def _rename(self, feature_names: Sequence[str] | None) -> None:
        """Features with new names no longer stand for the columns that they were made from."""
        if feature_names is None or list(feature_names) == self.feature_names:
            return
        if len(feature_names) != self.n_features:
            raise ValueError(
                f"There are {len(feature_names)} feature names for {self.n_features} features."
            )
        self.feature_names, self._origin = list(map(str, feature_names)), None

    def _assign(
        self,
        instances: np.ndarray,
        offsets: ArrayLike,
        ids: ArrayLike | None,
        names: list[Name] | None,
        origin: Origin | None,
    ) -> None:
        offsets = np.asarray(offsets)
        if offsets.ndim != 1 or offsets.size == 0 or offsets.dtype.kind not in "iu":
            raise ValueError("offsets must be a 1-D array of integers, one more than the bags.")
        if offsets[0] != 0 or offsets[-1] != len(instances):
            raise ValueError(
                f"offsets must run from 0 to the number of instances, {len(instances)}, "
                f"but run from {offsets[0]} to {offsets[-1]}."
            )
        self.instances = np.require(instances, np.float64, ["C", "A", "E"])
        self.offsets = np.require(offsets, np.int64, ["C", "A", "E"])
        self.ids = _checked_ids(ids, len(self))
        empty = self.offsets[1:] <= self.offsets[:-1]
        if empty.any():
            raise ValueError(f"Bag {self.ids[empty.argmax()]} is empty: offsets must increase.")
        self.feature_names, self._origin = None, origin
        if names and all(isinstance(name, int) for name in names):
            self._integer_names = names
        elif names:
            self.feature_names = list(map(str, names))

    def _labels(self) -> list[Name] | None:
        """What the features are matched by: their names, or a data frame's integer labels."""
        return list(self.feature_names) if self.feature_names else self._integer_names

    def _label_per_bag(self, row_labels: np.ndarray) -> np.ndarray:
        owners = owners_of(self.offsets)
        labels, row = value_per_bag(row_labels, owners)
        if row is not None:
            bag = owners[row]
            raise ValueError(
                f"The rows of bag {self.ids[bag]} carry different labels, {labels[bag]} and "
                f"{row_labels[row]}. Give every row its bag's label."
            )
        return labels


def is_bags(X: Any) -> bool:
    """Whether `X` is `Bags` or a sequence of tables, rather than one table or a record."""
    if type(X) is dict:
        return False
    if isinstance(X, np.ndarray):
        if X.ndim != 1 or X.dtype != object:
            return X.ndim == 3
    elif isinstance(X, Bags):
        return True
    elif not isinstance(X, list | tuple) and not is_instance_of(X, "pandas", "Series"):
        return False
    # An empty bag may look like a row, so the first item that holds something decides.
    for item in X:
        if not isinstance(item, list | tuple):
            shape = getattr(item, "shape", ())
            if shape != (0,):
                is_structured = isinstance(item, np.ndarray) and item.dtype.names is not None
                return len(shape) == 2 or is_structured
        elif item:
            return isinstance(item[0], list | tuple | Mapping) or getattr(item[0], "ndim", 0) == 1
    return False


def _shown(names: list[Name] | None, origin: Origin | None) -> list[Name] | None:
    return names if origin is None or names is None else list(origin.columns.feature_names)


def listed_bags(bags: Iterable[Any]) -> list[Any]:
    refuse_sparse(bags)
    if bags := list(bags):
        return bags
    raise ValueError("There are no bags: pass at least one 2-D array of instances.")


def _checked_ids(ids: ArrayLike | None, n_bags: int) -> np.ndarray:
    ids = np.arange(n_bags) if ids is None else np.asarray(ids)
    if ids.shape != (n_bags,):
        raise ValueError(f"ids must name each of the {n_bags} bags, but has shape {ids.shape}.")
    return ids
