"""A whole file as features, labels and bag ids."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from rarekin.io._categories import (
    as_bag_ids,
    as_categories,
    as_labels,
    is_identifier,
    merge_spellings,
)
from rarekin.io._source import Batch, Source, joined
from rarekin.io._values import is_empty, is_numeric, learn_kind, read_values, settle_decimal_mark
from rarekin.model.bags import Bags
from rarekin.model.columns import CellError, Column, Kind

_TARGET_NAME = re.compile(r"(bag[ _.-]?)?(label|class)|target")

ColumnKey = str | int


@dataclass
class Dataset:
    """The rows of a file. In a file of bags, a row is an instance."""

    source: Source
    places: np.ndarray
    target: str | None
    bag: str | None
    features: pd.DataFrame = field(init=False)
    labels: np.ndarray | None = None
    bag_ids: np.ndarray | None = None
    spellings: dict[str, Column] = field(default_factory=dict)
    """How the file writes each column of numbers or dates, where another file could differ."""
    notes: dict[str, str] = field(default_factory=dict)
    """What the user should know of how a column was read."""

    def to_bags(self) -> tuple[Bags, np.ndarray | None]:
        """Group the rows into bags."""
        assert self.bag is not None
        for name, column in self.features.select_dtypes("category").items():
            if is_identifier(column.array.codes):
                raise self.source.error(
                    f"column {name!r} has another text in nearly every row. "
                    f"Leave it out with {self.source.file.options.spell('ignore')}."
                )
        rows = {self.bag: self.bag_ids} | ({self.target: self.labels} if self.target else {})
        table = pd.concat([self.features, pd.DataFrame(rows)], axis=1)
        try:
            if self.target is None:
                return Bags.from_table(table, bag=self.bag), None
            return Bags.from_table(table, bag=self.bag, target=self.target)
        except CellError as error:
            message = f"column {error.column!r} {error.problem}"
            raise self.source.error(message, self.places[error.row]) from None
        except ValueError as error:
            raise self.source.error(str(error)) from None

    def _read_feature(self, batch: Batch, name: str, as_written: bool) -> Any:
        source, cells = self.source, batch.columns[name]
        column = Column(0, Kind.CATEGORY if as_written else Kind.NUMBER, decimal=source.decimal)
        if not (as_written or is_numeric(cells)):
            column, guesses = learn_kind(batch, name)
            for guess in guesses:
                self.notes[name] = guess
        if column.kind == Kind.CATEGORY:
            coded = as_categories(batch, name)
            if not (as_written or source.is_typed):
                coded, merges = merge_spellings(coded)
                if merges:
                    pairs = [f"{rare[:60]!r} as {usual[:60]!r}" for rare, usual in merges]
                    self.notes[name] = f"Merged spellings in {name}: {joined(pairs, 3)}"
            return pd.Categorical.from_codes(coded.codes, coded.values, validate=False)

        # A decimal point is worth remembering only where a comma would not have been a surprise.
        is_remarkable = source.file.options.decimal or source.separator == ";"
        if column.kind == Kind.DATE or column.decimal == "," or is_remarkable or _has_comma(cells):
            self.spellings[name] = column
        return _to_pandas(cells if is_numeric(cells) else read_values(batch, name, column))


def read_dataset(
    source: Source,
    *,
    target: ColumnKey | Literal[False] | None,
    bag: ColumnKey | None,
    bags: bool,
    categorical: Collection[ColumnKey],
    ignore: Collection[ColumnKey],
    keep: Collection[str] = (),
) -> Dataset:
    """Read all of `source`. A `target` or, with `bags`, a `bag` of None is found by convention.

    A column of the source's index is a feature only if it is in `keep`.
    """
    usual_target = source.bag_columns()[1] if bags else source.target
    bag_name = source.require_bag(bag) if bags else None
    if target is False:
        target_name = None
    elif target is None:
        target_name = usual_target or source.find_only(_TARGET_NAME)
    else:
        target_name = source.require(target)
    as_written = {source.require(name) for name in categorical}
    ignored = {source.require(name) for name in ignore} - {target_name, bag_name}

    names = [name for name in source.index if name in (*keep, target_name, bag_name)]
    names += [name for name in source.names if name not in ignored]
    # As floats, long labels and ids would lose digits. The last column may prove to be the target.
    last = [name for name in names if name not in source.spare][-1:]
    texts = {*as_written, target_name, bag_name, *(last if target is target_name is None else ())}
    numbers = set(names) - texts
    batch = next(source.batches(names, None, numbers - source.possible_codes()), None)
    if not batch:
        raise source.error("there are no rows of data.")
    # A separator at the end of each line makes a column with neither name nor values.
    names = [n for n in names if not (n in source.unnamed and is_empty(batch.columns[n]))]
    if target is None and target_name is None and names:
        target_name = names[-1]
    if bags and bag_name == target_name:
        raise source.error(f"column {bag_name!r} cannot be both the bag id and the target.")
    names = [name for name in names if name not in (target_name, bag_name)]
    if not names:
        raise source.error(f"no column is left as a feature. {source.describe_columns()}")

    settle_decimal_mark(batch, [name for name in names if name not in as_written])
    data = Dataset(source, batch.places, target_name, bag_name)
    features = {name: data._read_feature(batch, name, name in as_written) for name in names}
    data.features = pd.DataFrame(features, copy=False)
    if target_name is not None:
        data.labels = as_labels(batch, target_name, as_written=target_name in as_written)
    if bag_name is not None:
        data.bag_ids = as_bag_ids(batch, bag_name)
    return data


def _has_comma(cells: pa.Array) -> bool:
    return pa.types.is_dictionary(cells.type) and "," in "".join(cells.dictionary.to_pylist())


def _to_pandas(values: pa.Array) -> Any:
    if pa.types.is_boolean(values.type) and values.null_count:
        return pd.BooleanDtype().__from_arrow__(values)
    if not is_numeric(values):
        return values.to_pandas().array.copy()
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    data = values.buffers()[1]
    if values.null_count or not data.is_mutable:
        return values.to_numpy(zero_copy_only=False, writable=True)
    # pyarrow's own view is read-only, although nothing else holds this memory.
    return np.frombuffer(data, np.float64, len(values), 8 * values.offset)
