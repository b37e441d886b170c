"""Bags saved from MATLAB as a PRTools data set."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.io import loadmat
from scipy.sparse import issparse

from rarekin.io._source import Batch, DataFile, Source

_WAY_OUT = "In MATLAB, write the label, bag id and features of each instance to a CSV file."


class MatlabSource(Source):
    place_name = "row"
    bag = "bag"
    target = "label"

    def __init__(self, file: DataFile) -> None:
        super().__init__(file)
        try:
            variables = loadmat(file.path, simplify_cells=True)
        except Exception as error:  # SciPy raises many kinds of error on a damaged file.
            raise self.error(f"SciPy cannot decode this file ({error}). {_WAY_OUT}") from error
        found = [v for v in variables.values() if isinstance(v, dict) and "nlab" in v]
        if len(found) != 1:
            raise self.error(
                f"it holds {len(found)} PRTools data sets that SciPy can decode, and one is "
                f"needed. {_WAY_OUT}"
            )
        try:
            self._columns = self._columns_of(found[0])
        except (KeyError, IndexError, TypeError, pa.ArrowException) as error:
            raise self.error(
                f"its data set lacks usable `data`, `nlab` or `ident.milbag`. {_WAY_OUT}"
            ) from error
        self._set_names(list(self._columns))

    def batches(
        self, names: Sequence[str], rows: int | None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        places = np.arange(len(self._columns["bag"]))
        step = rows or max(len(places), 1)
        for start in range(0, len(places), step):
            piece = slice(start, start + step)
            yield Batch(self, {name: self._columns[name][piece] for name in names}, places[piece])

    def _columns_of(self, dataset: dict[str, Any]) -> dict[str, pa.Array]:
        ids, labels, data = _unpadded(dataset["ident"]["milbag"]), _labels(dataset), dataset["data"]
        if issparse(data):
            self._check_size(*data.shape)
            data = data.toarray()
        data = np.asarray(data)
        if data.ndim < 2 and len(ids):  # SciPy drops axes of length 1.
            data = data.reshape(1, -1) if len(ids) == 1 else data.reshape(-1, 1)
        if data.ndim != 2 or not len(data) == len(ids) == len(labels):
            raise self.error("`data`, `nlab` and `ident.milbag` differ in their number of rows.")
        features = {f"feature{i + 1}": pa.array(column) for i, column in enumerate(data.T)}
        return {"bag": pa.array(ids), **features, "label": labels}


def _unpadded(values: Any) -> np.ndarray:
    """A vector, or the rows of a character matrix without the spaces that fill them."""
    values = np.atleast_1d(values)
    return np.char.strip(values.astype(str)) if values.dtype.kind in "UO" else values


def _labels(dataset: dict[str, Any]) -> pa.Array:
    """`nlab` counts from 1 into the label list, and is 0 for an instance without a label."""
    numbers = np.atleast_1d(dataset["nlab"]).astype(np.int64)
    names = dataset.get("lablist", [])
    if isinstance(names, np.ndarray) and names.dtype == object and names.ndim == 2:
        names = names[0, 0]  # PRTools 4.1 and later keep a row for each labelling.
    names = _unpadded(names) if np.size(names) else np.array(["negative", "positive"])
    if set(names.tolist()) <= {"negative", "positive"}:
        names = (names == "positive").astype(np.int64)
    return pa.array(names).take(pa.array(numbers - 1, mask=numbers == 0))
