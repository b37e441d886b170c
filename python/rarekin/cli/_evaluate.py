"""`rarekin evaluate`: measure a saved model on a file, and the file's drift since training."""

import argparse
from copy import copy

import numpy as np

from rarekin._core import spelling_keys
from rarekin.cli import show
from rarekin.cli._output import check_destination
from rarekin.cli._queries import QueryFile, load_predictor
from rarekin.evaluation._drift import DriftMeter
from rarekin.evaluation._evaluation import Evaluation
from rarekin.evaluation._performance import Performance
from rarekin.io._categories import as_bag_ids, as_categories
from rarekin.io._dataset import _TARGET_NAME
from rarekin.io._source import listing
from rarekin.model._extras import import_extra
from rarekin.model._predictor import Predictor
from rarekin.model.bags._grouping import group_rows, owners_of, value_per_bag
from rarekin.training._folds import Indices


def run(arguments: argparse.Namespace) -> None:
    if output := arguments.output:
        check_destination(output, [arguments.model, arguments.data])
        if output.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"the report is a web page, so {output} must end in .html.")
        import_extra("matplotlib", "plot")
    predictor = load_predictor(arguments)
    # Named as an id, the label is not taken for a feature of a model that has no column names.
    reading = copy(arguments)
    reading.id = [*arguments.id, *filter(None, [arguments.target])]
    file, model = QueryFile(predictor, reading), predictor._model
    target = _find_target(file, predictor, arguments.target)
    truth = None if target is None else _read_truth(file, target, predictor)

    meter, parts, performance = DriftMeter(model), [], None
    for queries in file:
        with file.naming_lines(queries.batch):
            meter.add(queries.X)
            if truth is not None:
                parts.append(predictor.predict_proba(queries.X))
    if truth is not None:
        probabilities = np.concatenate(parts)
        performance = Performance.of(model, truth, model.decide(probabilities), probabilities, 0)
    evaluation = Evaluation(predictor._contents.estimator, model, meter, performance)
    show(evaluation)
    if truth is None:
        show("\nNo labels were found, so this is the drift alone. --target names their column.")
    if output:
        evaluation.to_html(output, title=f"{arguments.model.name} on {arguments.data.name}")
        show(f"\nSaved the report to {output}")


def _find_target(file: QueryFile, predictor: Predictor, given: str | None) -> str | None:
    source, trained_on = file.source, predictor._contents.training_file
    if given is not None:
        return source.require(given)
    if trained_on and trained_on.target is not None:
        return source.find(trained_on.target)
    usual = source.target if file.bag is None else source.bag_columns()[1]
    usual = usual or source.find_only(_TARGET_NAME)
    return None if usual in file._headings else usual


def _read_truth(file: QueryFile, target: str, predictor: Predictor) -> Indices | None:
    """Each row's or bag's position among the model's classes, or None if the column is empty."""
    batch = next(file.source.batches([target, *filter(None, [file.bag])], None), None)
    if not batch:
        return None
    codes, texts = as_categories(batch, target)
    if not texts:
        return None
    classes = list(map(str, predictor._model.classes.values))
    by_text = {text: position for position, text in enumerate(classes)}
    by_key = {key: position for position, key in enumerate(spelling_keys(classes))}
    pairs = zip(texts, spelling_keys(texts), strict=True)
    truth = np.array([*(by_text.get(text, by_key.get(key, -1)) for text, key in pairs), -1])[codes]
    if (truth < 0).any():
        row = int(truth.argmin())
        found = "no label" if codes[row] < 0 else repr(texts[codes[row]][:60])
        message = f"column {target!r} has {found} here. The model's classes are {listing(classes)}."
        raise batch.error(row, message)
    if file.bag is not None:
        _, order, offsets = group_rows(as_bag_ids(batch, file.bag))
        truth, differing = value_per_bag(truth[order], owners_of(offsets))
        if differing is not None:
            message = f"column {target!r} differs from the first row of this bag."
            raise batch.error(int(order[differing]), message)
    if truth.min() == truth.max():
        raise file.source.error(f"column {target!r} has one class, and at least two are needed.")
    return truth
