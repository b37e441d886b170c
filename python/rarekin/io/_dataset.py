"""A whole file as features, labels and bag ids."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rarekin.io._columns import as_bag_ids, as_categories, as_labels, infer_feature, is_identifier
from rarekin.io._source import Source, fold
from rarekin.model._bags import Bags

_BAG_NAME = re.compile(r"bags?([ _.-]?(id|name))?|id[ _.-]?bag")
_TARGET_NAME = re.compile(r"(bag[ _.-]?)?(label|class)|target")

Column = str | int


@dataclass
class Dataset:
    """The rows of a file. In a file of bags, a row is an instance."""

    source: Source
    places: np.ndarray
    features: pd.DataFrame
    target: str | None
    labels: np.ndarray | None
    bag: str | None
    bag_ids: np.ndarray | None

    def to_bags(self) -> tuple[Bags, np.ndarray | None]:
        """Group the rows into bags, with a 0/1 feature for each category."""
        try:
            for name, column in self.features.select_dtypes("category").items():
                if is_identifier(column.array):
                    raise ValueError(
                        f"column {name!r} has another text in nearly every row. "
                        "Leave it out with the `ignore` option."
                    )
            rows = {self.bag: self.bag_ids, self.target: self.labels}
            rows.pop(None, None)
            table = pd.concat([self.features, pd.DataFrame(rows)], axis=1)
            assert self.bag is not None
            if self.target is None:
                return Bags.from_table(table, bag=self.bag), None
            return Bags.from_table(table, bag=self.bag, target=self.target)
        except ValueError as error:
            raise self.source.error(str(error)) from None


def read_dataset(
    source: Source,
    *,
    target: Column | Literal[False] | None,
    bag: Column | None,
    bags: bool,
    categorical: Collection[Column],
    ignore: Collection[Column],
) -> Dataset:
    """Read all of `source`. A `target` or, with `bags`, a `bag` of None is found by convention."""
    usual_target = source.bag_columns()[1] if bags else source.target
    bag_name = find_bag_column(source, bag) if bags else None
    if target is False:
        target_name = None
    elif target is None:
        target_name = usual_target or _named(source, _TARGET_NAME)
    else:
        target_name = source.require(target)
    as_written = {source.require(name) for name in categorical}
    ignored = {source.require(name) for name in ignore} - {target_name, bag_name}

    batch = next(source.batches([n for n in source.names if n not in ignored], None), None)
    if not batch:
        raise source.error("there are no rows of data.")
    # A separator at the end of each line makes a column with neither name nor values.
    names = [
        name
        for name in source.names
        if name not in ignored
        and not (name in source.unnamed and as_categories(batch, name).isna().all())
    ]
    if target is None and target_name is None and names:
        target_name = names[-1]
    if bags and bag_name == target_name:
        raise source.error(f"column {bag_name!r} cannot be both the bag id and the target.")
    names = [name for name in names if name not in (target_name, bag_name)]
    if not names:
        raise source.error(f"no column is left as a feature. {source.describe_columns()}")

    features = {
        name: as_categories(batch, name) if name in as_written else infer_feature(batch, name)
        for name in names
    }
    return Dataset(
        source,
        batch.places,
        pd.DataFrame(features),
        target_name,
        None
        if target_name is None
        else as_labels(batch, target_name, as_written=target_name in as_written),
        bag_name,
        None if bag_name is None else as_bag_ids(batch, bag_name),
    )


def find_bag_column(source: Source, bag: Column | None) -> str:
    """The column that `bag` names, or else the one that convention gives."""
    if bag is not None:
        return source.require(bag)
    name = source.bag_columns()[0] or _named(source, _BAG_NAME)
    if name is None:
        raise source.error(f"say which column holds the bag ids. {source.describe_columns()}")
    return name


def categories_of(features: pd.DataFrame) -> dict[str, list[str]]:
    """The categories of each column that has them."""
    return {
        name: dtype.categories.tolist()
        for name, dtype in features.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype)
    }


def _named(source: Source, pattern: re.Pattern[str]) -> str | None:
    """The column whose name matches, if there is only one."""
    matches = [name for name in source.names if pattern.fullmatch(fold(name))]
    return matches[0] if len(matches) == 1 else None
