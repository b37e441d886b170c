"""Warnings about a file that is unlike the training data: one for each column, however long."""

import warnings

import pyarrow as pa

from rarekin.io._source import Batch
from rarekin.io._values import is_empty, reader_of
from rarekin.model.columns import CellError, Columns, Kind
from rarekin.model.columns._drift import Drift


class Surprises:
    """`headings` are the file's names for the model's `columns`."""

    def __init__(self, columns: Columns, headings: list[str]) -> None:
        # The model would warn of the same things in every batch, and without a line.
        warnings.filterwarnings("ignore", "Column .* The model takes such cells as gaps")
        self._columns, self._headings = columns, headings
        self._readers = {
            headings[column.position]: reader_of(column)
            for column in columns.described
            if column.kind in (Kind.CATEGORY, Kind.BOOLEAN)
        }
        self._empty, self._n_rows = list(range(len(headings))), 0

    def look_at(self, batch: Batch) -> None:
        self._n_rows += len(batch)
        self._empty = [at for at in self._empty if is_empty(batch.columns[self._headings[at]])]
        for name, reader in list(self._readers.items()):
            cells = batch.columns[name]
            try:
                unseen = reader.first_unseen(pa.table([cells], [name]))
            except CellError:
                continue  # The model is about to refuse this cell.
            for row in unseen.values():
                del self._readers[name]
                value = str(cells[row].as_py())[:60]
                news = f"column {name!r} has categories that training did not, such as {value!r}."
                warnings.warn(str(batch.error(row, news)), stacklevel=1)

    def finish(self) -> None:
        drift = Drift()
        drift.add(self._n_rows, [(position, 0, 0, True) for position in self._empty])
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            drift.warn({}, self._columns.gap_shares, self._headings.__getitem__)
