"""The file that `predict` and `explain` answer, read a batch at a time."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarekin.cli._arguments import file_options
from rarekin.io._columns import as_bag_ids, as_numbers, as_text
from rarekin.io._dataset import find_bag_column
from rarekin.io._formats import open_source
from rarekin.io._source import Batch, listing
from rarekin.model._bags import Bags
from rarekin.model._predictor import Predictor
from rarekin.model.columns import CellError, Kind

_BATCH_VALUES = 2**21
_MAX_BATCH_ROWS = 2**17


@dataclass
class Queries:
    """Some rows or bags as the model takes them, and the columns that name them."""

    X: Any
    ids: dict[str, pa.Array]


class QueryFile:
    """A data file, matched with a model's columns."""

    def __init__(self, predictor: Predictor, arguments: argparse.Namespace) -> None:
        self._model, self._trained_on = predictor._model, predictor._contents.training_file
        columns = self._model.columns
        self._names = list(map(str, columns.names or ()))
        expected = [*self._names, *arguments.id, *filter(None, [arguments.bag])]
        self.source = source = open_source(arguments.data, expected, file_options(arguments))
        self.bag = self._find_bag(arguments.bag)
        self._ids = [source.require(name) for name in arguments.id]
        if self._trained_on and not arguments.id:
            self._ids = list(filter(None, map(source.find, self._trained_on.ids)))
        self._names = self._names or self._features_by_position()
        self._columns = self._match_columns()
        self._warned: set[str | int] = set()
        width = columns.n_features + len(predictor.classes_)
        self._batch_rows = min(_MAX_BATCH_ROWS, max(1, _BATCH_VALUES // width))

    def __iter__(self) -> Iterator[Queries]:
        """Yield every row, or every bag, in the file's order."""
        is_empty = True
        for queries in self._rows() if self.bag is None else self._bags(self.bag):
            is_empty = False
            yield queries
        if is_empty:
            raise self.source.error("there are no rows of data.")

    def _find_bag(self, given: str | None) -> str | None:
        source = self.source
        if not self._model.takes_bags:
            if given is not None or source.bag is not None:
                raise ValueError("the model was trained on rows, so it cannot classify bags.")
            return None
        if given is None and source.bag is None and self._trained_on:
            given = self._trained_on.bag
        return find_bag_column(source, given or None)

    def _features_by_position(self) -> list[str]:
        source = self.source
        target = source.bag_columns()[1] if self.bag else source.target
        names = [name for name in source.names if name not in (target, self.bag, *self._ids)]
        if len(names) != self._model.columns.n_columns:
            raise source.error(
                f"the model was trained on {self._model.columns.n_columns} columns without names, "
                f"but the file has {len(names)}. Name each extra column with --id."
            )
        return names

    def _match_columns(self) -> list[str]:
        source, n_columns = self.source, self._trained_on and self._trained_on.n_columns
        found = {name: source.find(name) for name in self._names}
        if missing := [name for name, column in found.items() if column is None]:
            raise source.error(
                f"the model needs {listing(missing)}, which the file lacks. "
                + source.describe_columns()
            )
        if not source.has_header and len(source.names) > (n_columns or len(source.names)):
            raise source.error(
                f"it has no header row, and {len(source.names)} columns where the training file "
                f"had {n_columns}, so they cannot be matched."
            )
        return list(filter(None, found.values()))

    def _batches(self, *more: str) -> Iterator[Batch]:
        names = list(dict.fromkeys([*self._columns, *self._ids, *more]))
        return filter(None, self.source.batches(names, self._batch_rows))

    def _features(self, batch: Batch) -> pa.Table:
        columns, arrays = self._model.columns, []
        for position, name in enumerate(self._columns):
            column = columns.column(position)
            is_number = column.kind == Kind.NUMBER and not column.is_duration
            is_number &= self.source.decimal == "," or self.source.separator == ";"
            arrays.append(as_numbers(batch, name) if is_number else batch.columns[name])
        features = pa.table(arrays, names=self._names)
        try:
            unseen = columns.first_unseen(features)
        except CellError as error:
            raise batch.error(error.row, f"column {error.column!r} {error.problem}") from None
        for key, row in unseen.items():
            if key not in self._warned:
                self._warned.add(key)
                news = f"column {key!r} has categories that training did not, such as "
                value = features[key][row].as_py()
                warnings.warn(str(batch.error(row, f"{news}{value!r}.")), stacklevel=1)
        return features

    def _id_columns(self, batch: Batch) -> dict[str, pa.Array]:
        columns = {name: batch.columns[name] for name in self._ids}
        return {
            name: column if pa.types.is_primitive(column.type) else as_text(batch, name)
            for name, column in columns.items()
        }

    def _rows(self) -> Iterator[Queries]:
        for batch in self._batches():
            yield Queries(self._features(batch), self._id_columns(batch))

    def _bags(self, bag: str) -> Iterator[Queries]:
        """A bag's rows may be scattered, so a first pass finds where each bag ends."""
        last_rows: dict[str, int] = {}
        n_rows = 0
        for batch in self.source.batches([bag], self._batch_rows):
            last_rows.update(
                zip(as_bag_ids(batch, bag), range(n_rows, n_rows + len(batch)), strict=True)
            )
            n_rows += len(batch)
        names = pd.Index(list(last_rows), dtype=object)
        # Bags are answered in the order in which they start, so each waits for those before it.
        complete_at = np.maximum.accumulate(np.fromiter(last_rows.values(), np.int64))
        del last_rows

        held: list[tuple[np.ndarray, pa.Table, pa.Table]] = []
        n_rows = n_done = 0
        for batch in self._batches(bag):
            numbers = names.get_indexer(pd.Index(as_bag_ids(batch, bag), dtype=object))
            ids = pa.table(self._id_columns(batch) | {bag: pa.array(names[numbers], pa.string())})
            held.append((numbers, self._features(batch), ids))
            n_rows += len(batch)
            n_ready = int(np.searchsorted(complete_at, n_rows))
            if n_ready == n_done:
                continue
            numbers = np.concatenate([part[0] for part in held])
            features = pa.concat_tables([part[1] for part in held])
            ids = pa.concat_tables([part[2] for part in held])
            waiting = numbers >= n_ready
            held = [(numbers[waiting], features.filter(waiting), ids.filter(waiting))]
            order = np.argsort(numbers, kind="stable")[: len(numbers) - waiting.sum()]
            offsets = np.searchsorted(numbers[order], np.arange(n_done, n_ready + 1))
            instances = self._model.columns.encode(features.take(order))
            firsts = ids.take(order[offsets[:-1]])
            yield Queries(
                Bags.from_offsets(instances, offsets, ids=names[n_done:n_ready]),
                {name: firsts[name].combine_chunks() for name in [bag, *self._ids]},
            )
            n_done = n_ready
