"""Parquet files."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rarekin.io._source import Batch, DataFile, Source

_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")


class ParquetSource(Source):
    place_name = "row"

    def __init__(self, file: DataFile) -> None:
        super().__init__(file)
        with self._open() as parquet:
            self._rows, schema = parquet.metadata.num_rows, parquet.schema_arrow
            # pandas and Dask store a frame's index as columns. A plain range is stored as a rule.
            index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.index = [n for n in schema.names if n in index or n.startswith(_UNNAMED_INDEX)]
        self._set_names([name for name in schema.names if name not in self.index])

    def count_rows(self) -> int:
        return self._rows

    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        with self._open() as file:
            if rows is None:
                self._check_size(self._rows, len(names))
                table = _with_text(file.read(list(names)))
                yield self._join([(table, np.arange(len(table)))])
                return
            first = 0
            for piece in file.iter_batches(rows, columns=list(names), use_threads=False):
                table = _with_text(pa.Table.from_batches([piece]))
                yield self._join([(table, first + np.arange(len(piece)))])
                first += len(piece)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Small reads keep memory bounded, however large the file's row groups are.
            with pq.ParquetFile(self.file.path, buffer_size=2**16, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise self.error(f"this is not a whole Parquet file ({error}).") from error


def _with_text(table: pa.Table) -> pa.Table:
    """Hive and Impala store text as plain bytes."""
    for position, field in enumerate(table.schema):
        if field.type in (pa.binary(), pa.large_binary()):
            with suppress(pa.ArrowInvalid):  # Other bytes are refused where they are used.
                text = table.column(position).cast(pa.large_string())
                table = table.set_column(position, field.name, text)
    return table
