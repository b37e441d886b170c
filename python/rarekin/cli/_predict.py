"""`rarekin predict`: stream a file through a model."""

import argparse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from rarekin.cli._output import check_destination, check_format, write_tables
from rarekin.cli._queries import Queries, QueryFile
from rarekin.model._predictor import Predictor


def run(arguments: argparse.Namespace) -> None:
    check_format(arguments.output)
    check_destination(arguments.output, [arguments.model, arguments.data])
    model = Predictor.load(arguments.model)
    file = QueryFile(model, arguments)
    total, unit = (file.source.count_rows(), " rows") if file.bag is None else (None, " bags")
    # With disable=None, tqdm draws on a terminal only.
    with tqdm(total=total, unit=unit, unit_scale=True, leave=False, delay=1, disable=None) as bar:
        write_tables(_answers(model, file, bar), arguments.output)


def _answers(model: Predictor, file: QueryFile, bar: tqdm) -> Iterator[pa.Table]:
    classes = pa.array(model.classes_.tolist())
    names = ["prediction", *(f"probability_{label}" for label in model.classes_)]
    for queries in _read_ahead(iter(file)):
        probabilities = model.predict_proba(queries.X)
        best = model._model.decide(probabilities).astype(np.int32)
        answers = [pa.DictionaryArray.from_arrays(best, classes), *probabilities.T]
        id_names = [f"{name}_id" if name in names else name for name in queries.ids]
        yield pa.table([*queries.ids.values(), *answers], names=id_names + names)
        bar.update(len(best))


def _read_ahead(batches: Iterator[Queries]) -> Iterator[Queries]:
    """Read each batch while the one before it is being answered."""
    with ThreadPoolExecutor(1) as worker:
        reading = worker.submit(next, batches, None)
        while (batch := reading.result()) is not None:
            reading = worker.submit(next, batches, None)
            yield batch
