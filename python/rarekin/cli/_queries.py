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
from rarekin.cli._models import BAG_MODELS
from rarekin.cli._schema import Schema, check_finite
from rarekin.io._columns import as_bag_ids, as_text
from rarekin.io._dataset import find_bag_column, one_hot
from rarekin.io._formats import open_source
from rarekin.io._source import Batch, listing
from rarekin.model._bags import Bags

_BATCH_VALUES = 2**21
_MAX_BATCH_ROWS = 2**17


@dataclass
class Queries:
    """Some rows or bags as the model takes them, and the columns that name them."""

    X: Any
    ids: dict[str, pa.Array]


class QueryFile:
    """A data file, matched with a model's columns."""

    def __init__(self, model: Any, arguments: argparse.Namespace) -> None:
        self._model = model
        self._schema = schema = Schema.of_model(model)
        expected = [*schema.features, *arguments.id, *filter(None, [arguments.bag])]
        self.source = source = open_source(arguments.data, expected, file_options(arguments))
        self.bag = self._find_bag(arguments.bag)
        self._ids = [source.require(name) for name in arguments.id]
        if not arguments.id:
            self._ids = list(filter(None, map(source.find, schema.ids)))
        self._has_names = bool(schema.features)
        if not self._has_names:
            schema.features = self._features_by_position()
        self._columns = self._match_columns()
        self._warned: set[str] = set()
        width = len(self._columns) + len(model.classes_)
        if schema.one_hot:
            width += sum(map(len, schema.categories.values()))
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
        schema, source = self._schema, self.source
        if given is None and source.bag is None and schema.bag is not None:
            given = schema.bag
        wanted = given is not None or source.bag is not None
        if wanted and schema.n_columns is not None and schema.bag is None:
            raise ValueError("the model was trained on rows, so it cannot classify bags.")
        if wanted or type(self._model).__name__ in BAG_MODELS:
            return find_bag_column(source, given or None)
        return None

    def _features_by_position(self) -> list[str]:
        source = self.source
        target = source.bag_columns()[1] if self.bag else source.target
        names = [name for name in source.names if name not in (target, self.bag, *self._ids)]
        if len(names) != self._model.n_features_in_:
            raise source.error(
                f"the model was trained on {self._model.n_features_in_} columns without names, "
                f"but the file has {len(names)}. Name each extra column with --id."
            )
        return names

    def _match_columns(self) -> list[str]:
        schema, source = self._schema, self.source
        found = {name: source.find(name) for name in schema.features}
        if missing := [name for name, column in found.items() if column is None]:
            raise source.error(
                f"the model needs {listing(missing)}, which the file lacks. "
                + source.describe_columns()
            )
        if not source.has_header and len(source.names) > (schema.n_columns or len(source.names)):
            raise source.error(
                f"it has no header row, and {len(source.names)} columns where the training file "
                f"had {schema.n_columns}, so they cannot be matched."
            )
        return list(filter(None, found.values()))

    def _batches(self, *more: str) -> Iterator[Batch]:
        names = list(dict.fromkeys([*self._columns, *self._ids, *more]))
        return filter(None, self.source.batches(names, self._batch_rows))

    def _features(self, batch: Batch) -> pd.DataFrame:
        schema = self._schema
        features = schema.read(batch, self._columns)
        check_finite(features, self.source, batch.places)
        for name, known in schema.known.items():
            if name not in self._warned and (unknown := known.unknown(features[name].array)).any():
                row = int(unknown.argmax())
                self._warned.add(name)
                news = f"column {name!r} has categories that training did not, such as "
                warnings.warn(
                    str(batch.error(row, f"{news}{features[name][row]!r}.")), stacklevel=1
                )
        return one_hot(features, schema.categories) if schema.one_hot else features

    def _id_columns(self, batch: Batch) -> dict[str, pa.Array]:
        columns = {name: batch.columns[name] for name in self._ids}
        return {
            name: column if pa.types.is_primitive(column.type) else as_text(batch, name)
            for name, column in columns.items()
        }

    def _rows(self) -> Iterator[Queries]:
        for batch in self._batches():
            features = self._features(batch)
            yield Queries(
                features if self._has_names else features.to_numpy(), self._id_columns(batch)
            )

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

        held: list[tuple[np.ndarray, pd.DataFrame, pa.Table]] = []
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
            features = pd.concat([part[1] for part in held])
            ids = pa.concat_tables([part[2] for part in held])
            waiting = numbers >= n_ready
            held = [(numbers[waiting], features[waiting], ids.filter(waiting))]
            order = np.argsort(numbers, kind="stable")[: len(numbers) - waiting.sum()]
            offsets = np.searchsorted(numbers[order], np.arange(n_done, n_ready + 1))
            instances = features.iloc[order] if self._has_names else features.to_numpy()[order]
            firsts = ids.take(order[offsets[:-1]])
            yield Queries(
                Bags.from_offsets(instances, offsets, ids=names[n_done:n_ready]),
                {name: firsts[name].combine_chunks() for name in [bag, *self._ids]},
            )
            n_done = n_ready
