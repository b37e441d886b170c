"""The file that `predict` and `explain` answer, read a batch at a time."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rarekin.cli._arguments import file_options, operating_point
from rarekin.cli._spelling import Spelling
from rarekin.cli._surprises import Surprises
from rarekin.io._categories import as_bag_ids, as_text
from rarekin.io._formats import open_source
from rarekin.io._source import Batch, listing
from rarekin.io._values import (
    cell_error,
)
from rarekin.model._predictor import Predictor
from rarekin.model.bags import Bags
from rarekin.model.bags._grouping import group_rows
from rarekin.model.columns import CellError

_BATCH_VALUES = 2**21
_MAX_BATCH_ROWS = 2**16


def load_predictor(arguments: argparse.Namespace) -> Predictor:
    """The saved model, at the operating point that the options ask for."""
    predictor, point = Predictor.load(arguments.model), operating_point(arguments)
    return predictor.at(point) if point else predictor


@dataclass
class Queries:
    """Some rows or bags as the model takes them, and the columns that name them."""

    X: Any
    ids: dict[str, pa.Array]
    batch: Batch


class QueryFile:
    """A data file, matched with a model's columns.

    Each column is read as the kind that it had in training, and never by what it looks like here.
    """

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
        self._headings = self._match_columns()
        """The file's name for each of the model's columns."""
        described = map(columns.column, range(columns.n_columns))
        self._spelling = Spelling(source, dict(zip(self._headings, described, strict=True)))
        self._surprises = Surprises(columns, self._headings)
        width = columns.n_features + len(predictor.classes_)
        self._batch_rows = min(_MAX_BATCH_ROWS, max(1, _BATCH_VALUES // width))

    def __iter__(self) -> Iterator[Queries]:
        """Yield every row, or every bag, in the file's order."""
        has_rows = False
        for queries in self._rows() if self.bag is None else self._bags(self.bag):
            has_rows = True
            yield queries
        if not has_rows:
            raise self.source.error("there are no rows of data.")
        self._surprises.finish()

    @contextmanager
    def naming_lines(self, batch: Batch, first_row: int = 0) -> Iterator[None]:
        """Give the line of a cell that the model refuses."""
        try:
            yield
        except CellError as error:
            columns = self._model.columns
            position = columns.names.index(error.column) if columns.names else int(error.column)
            error.row += first_row
            raise cell_error(batch, self._headings[position], error) from None

    def _find_bag(self, given: str | None) -> str | None:
        source = self.source
        if not self._model.takes_bags:
            if given is not None or source.bag is not None:
                raise ValueError("the model was trained on rows, so it cannot classify bags.")
            return None
        if given is None and source.bag is None and self._trained_on:
            given = self._trained_on.bag
        return source.require_bag(given or None)

    def _features_by_position(self) -> list[str]:
        source, needed = self.source, self._model.columns.n_columns
        target = source.bag_columns()[1] if self.bag else source.target
        others = {target, self.bag, *self._ids, *source.spare}
        names = [name for name in source.names if name not in others]
        if len(names) != needed:
            raise source.error(
                f"the model was trained on {needed} columns without names, "
                f"but the file has {len(names)}. Name each extra column with --id."
            )
        return names

    def _match_columns(self) -> list[str]:
        source = self.source
        found = {name: source.find(name) for name in self._names}
        if missing := [name for name, column in found.items() if column is None]:
            raise source.error(
                f"the model needs {listing(missing)}, which the file lacks. "
                + source.describe_columns()
            )
        width = len(source.names) - len(source.spare)
        if not source.has_header and self._trained_on and width > self._trained_on.n_columns:
            raise source.error(
                f"it has no header row, and {width} columns where the training file "
                f"had {self._trained_on.n_columns}, so they cannot be matched."
            )
        return list(filter(None, found.values()))

    def _batches(self, *more: str) -> Iterator[Batch]:
        names = list(dict.fromkeys([*self._headings, *self._ids, *more]))
        numbers = self._spelling.plain_numbers().difference(self._ids, more)
        return filter(None, self.source.batches(names, self._batch_rows, numbers))

    def _features(self, batch: Batch) -> pa.Table:
        arrays = self._spelling.read(batch)
        self._surprises.look_at(batch)
        return pa.table([arrays[heading] for heading in self._headings], names=self._names)

    def _id_columns(self, batch: Batch) -> dict[str, pa.Array]:
        def keeps_type(kind: pa.DataType) -> bool:
            return pa.types.is_primitive(kind) and not pa.types.is_null(kind)

        columns = {name: batch.columns[name] for name in self._ids}
        return {n: c if keeps_type(c.type) else as_text(batch, n) for n, c in columns.items()}

    def _rows(self) -> Iterator[Queries]:
        for batch in self._batches():
            yield Queries(self._features(batch), self._id_columns(batch), batch)

    def _bags(self, bag: str) -> Iterator[Queries]:
        """A bag's rows may be scattered, so a first pass finds where each bag ends."""
        last_rows: dict[str, int] = {}
        n_rows = 0
        for batch in filter(None, self.source.batches([bag], self._batch_rows)):
            names, order, offsets = group_rows(as_bag_ids(batch, bag))
            last_rows.update(zip(names, (n_rows + order[offsets[1:] - 1]).tolist(), strict=True))
            n_rows += len(batch)
        # Bags are answered in the order in which they start, so each waits for those before it.
        complete_at = np.maximum.accumulate(np.fromiter(last_rows.values(), np.int64))
        number_of = {name: number for number, name in enumerate(last_rows)}
        del last_rows

        held: list[tuple[np.ndarray, np.ndarray, pa.Table]] = []
        n_rows = n_done = 0
        for batch in self._batches(bag):
            names = as_bag_ids(batch, bag)
            numbers = np.fromiter(map(number_of.__getitem__, names), np.int64, len(names))
            ids = pa.table(self._id_columns(batch) | {bag: pa.array(names, pa.string())})
            with self.naming_lines(batch):
                instances = self._model.columns.encode_quietly(self._features(batch))
            held.append((numbers, instances, ids))
            n_rows += len(batch)
            n_ready = int(np.searchsorted(complete_at, n_rows))
            if n_ready == n_done:
                continue
            numbers, instances = (np.concatenate([part[at] for part in held]) for at in (0, 1))
            ids = pa.concat_tables([part[2] for part in held], promote_options="permissive")
            waiting = numbers >= n_ready
            held = [(numbers[waiting], instances[waiting], ids.filter(waiting))]
            order = np.argsort(numbers, kind="stable")[: len(numbers) - waiting.sum()]
            offsets = np.searchsorted(numbers[order], np.arange(n_done, n_ready + 1))
            firsts = ids.take(order[offsets[:-1]])
            yield Queries(
                Bags.from_offsets(instances[order], offsets, ids=firsts[bag].to_pylist()),
                {name: firsts[name].combine_chunks() for name in [bag, *self._ids]},
                batch,
            )
            n_done = n_ready
