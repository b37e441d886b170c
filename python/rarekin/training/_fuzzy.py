"""Training the fuzzy and fuzzy rough classifiers, for rows, bags or given similarities."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._classes import Classes
from rarekin.model._schema import to_tree
from rarekin.model._space import Metric
from rarekin.model.bags import Bags
from rarekin.model.columns import Columns, Layout, Matrix
from rarekin.model.fuzzy._model import FuzzyModel
from rarekin.model.fuzzy._settings import Settings
from rarekin.model.fuzzy._state import BagArrays, Data, FuzzyState, Learned, Similarity
from rarekin.training._inputs import encode_training_bags, encode_training_rows
from rarekin.training._space import Scale, fit_space

MAX_CATEGORIES = 1000
# A query farther than this share of the diameter from the training data is moved toward it.
_REACH = 0.25


class TrainingSet(NamedTuple):
    columns: Columns
    bags: BagArrays
    similarity: Similarity | None
    bag_ids: list[int | str] | None = None


def read_rows(X: Any) -> TrainingSet:
    """The similarity of two rows is 1 less their mean difference, in units of each range."""
    columns, rows = encode_training_rows(X, Layout.INDICATORS, MAX_CATEGORIES)
    similarity = fit_similarity(rows, Metric.MANHATTAN, Scale.RANGE, diameter=rows.shape[1])
    return TrainingSet(columns, {"instances": rows}, similarity)


def read_bags(X: Any, metric: Metric, scale: Scale | None) -> TrainingSet:
    columns, bags = encode_training_bags(X)
    ids = bags.ids.tolist() if bags.ids.dtype.kind in "iu" else list(map(str, bags.ids))
    # Separate bags have been stacked into an array that the caller cannot overwrite.
    is_own = not isinstance(X, Bags) and bags.instances.flags.owndata
    instances = bags.instances if is_own else bags.instances.copy()
    arrays: BagArrays = {"instances": instances, "offsets": bags.offsets.copy()}
    return TrainingSet(columns, arrays, fit_similarity(bags.instances, metric, scale), ids)


def read_similarities(X: Any) -> TrainingSet:
    columns = Columns.fit(X, Layout.INDICATORS, max_categories=MAX_CATEGORIES)
    return TrainingSet(columns, {"instances": columns.encode(X)}, None)


def fit_similarity(
    instances: Matrix, metric: Metric, scale: Scale | None, diameter: float | None = None
) -> Similarity:
    return Similarity(fit_space(instances, metric, scale), diameter, _REACH)


def train_fuzzy_model(
    settings: Settings,
    training: TrainingSet,
    classes: NDArray[Any],
    labels: NDArray[np.intp],
    threads: int,
) -> FuzzyModel:
    columns, bags, similarity, ids = training
    count = len(bags["offsets"]) - 1 if "offsets" in bags else len(bags["instances"])
    if count != len(labels):
        raise ValueError(
            f"X and y have inconsistent numbers of samples, {count} and {len(labels)}. "
            "Give one label for each row, or for each bag."
        )
    classifier = train_classifier(settings, bags, labels, similarity, threads)
    return FuzzyModel(Classes.of(classes), columns, classifier, ids)


def train_classifier(
    settings: Settings,
    bags: BagArrays,
    labels: NDArray[np.intp],
    similarity: Similarity | None,
    threads: int,
) -> FuzzyState:
    data = Data(bags, labels.astype(np.int64), similarity)
    native, table, spread = _core.FuzzyClassifier.fit(to_tree(settings), to_tree(data), threads)
    if similarity is None:
        # Precomputed similarities are of no more use, and there are very many.
        data = replace(data, bags={"instances": np.empty((0, len(labels)))})
    return FuzzyState(settings, data, Learned(table, spread)).built_as(native)
