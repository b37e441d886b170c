"""`rarekin predict`: stream a file through a model."""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from rarekin.cli._output import check_destination, check_format, write_tables
from rarekin.cli._queries import Queries, QueryFile, load_predictor
from rarekin.cli._reasons import reason_columns
from rarekin.cli._start_up import keep_pandas_out
from rarekin.model._predictor import Predictor


def run(arguments: argparse.Namespace) -> None:
    check_format(arguments.output)
    check_destination(arguments.output, [arguments.model, arguments.data])
    keep_pandas_out()
    predictor = load_predictor(arguments)
    file = QueryFile(predictor, arguments)
    answers = _answers(predictor, file, arguments.reasons)
    write_tables(
        _with_progress(answers, file) if sys.stderr.isatty() else answers, arguments.output
    )


def _answers(predictor: Predictor, file: QueryFile, n_reasons: int | None) -> Iterator[pa.Table]:
    labels = predictor.classes_
    labels = (
        np.char.decode(labels, errors="backslashreplace") if labels.dtype.kind == "S" else labels
    )
    classes = pa.array(labels.tolist())
    names = ["prediction", *(f"probability_{label}" for label in labels)]
    for queries in _read_ahead(iter(file)):
        with file.naming_lines(queries.batch):
            probabilities = predictor.predict_proba(queries.X)
        # The model's own rule gives the labels, which need not be the most probable classes.
        chosen = predictor._model.decide(probabilities).astype(np.int32)
        answers = [pa.DictionaryArray.from_arrays(chosen, classes), *probabilities.T]
        columns = dict(zip(names, answers, strict=True))
        if n_reasons:
            columns |= reason_columns(predictor, queries.X, n_reasons)
        id_names = [f"{name}_id" if name in columns else name for name in queries.ids]
        yield pa.table([*queries.ids.values(), *columns.values()], names=[*id_names, *columns])


def _with_progress(answers: Iterator[pa.Table], file: QueryFile) -> Iterator[pa.Table]:
    from tqdm import tqdm

    total, unit = (file.source.count_rows(), " rows") if file.bag is None else (None, " bags")
    with tqdm(total=total, unit=unit, unit_scale=True, leave=False, delay=1) as bar:
        for table in answers:
            yield table
            bar.update(len(table))


def _read_ahead(batches: Iterator[Queries]) -> Iterator[Queries]:
    """Read each batch while the one before it is being answered."""
    with ThreadPoolExecutor(1) as worker:
        reading = worker.submit(next, batches, None)
        while (batch := reading.result()) is not None:
            reading = worker.submit(next, batches, None)
            yield batch
