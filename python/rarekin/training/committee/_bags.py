"""Fit the margins of bags and their instances, without letting a bag's own label into them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rarekin.model._space import Metric
from rarekin.model.bags import Bags
from rarekin.model.columns import Matrix
from rarekin.model.committee._bags import BagTable, pool_margins
from rarekin.model.fuzzy._settings import BagToBag, Family, Pairwise, PlainRelation, Settings
from rarekin.model.fuzzy._state import BagArrays, FuzzyState, Output, arrays_of
from rarekin.training._folds import Indices
from rarekin.training._fuzzy import fit_similarity, train_classifier
from rarekin.training._space import Scale
from rarekin.training.committee._data import Column, TrainingData
from rarekin.training.committee._witnesses import fit_witnesses

_FOLDS = 10
_AVERAGE_HAUSDORFF = BagToBag(Family.STRICT, average=True)
_BFRMIC = Pairwise(Family.INVADD, Family.EXP, gamma=0, minority=None, balanced_up_to=0)
# Every bag is compared with the reference bags. These bounds keep that linear in the data.
_MOST_BAGS, _MOST_INSTANCES, _MOST_PER_BAG = 2500, 60_000, 500


def fit_bag_table(
    bags: Bags, labels: Indices, scored: list[int], data: TrainingData, threads: int
) -> tuple[BagTable, TrainingData]:
    """Add the columns of margins to `data`, which holds the bags' summaries."""
    reference, margins = _fit_reference(bags, labels, data.parts % _FOLDS, threads)
    witnesses, by_instance = fit_witnesses(bags, data, threads)
    table = np.column_stack([data.table, margins[:, scored], pool_margins(bags, by_instance)])
    widened = replace(data, table=np.ascontiguousarray(table), columns=[Column()] * table.shape[1])
    return BagTable(reference, scored, witnesses), widened


def _fit_reference(
    bags: Bags, labels: Indices, folds: Indices, threads: int
) -> tuple[FuzzyState, Matrix]:
    """BFRMIC, and its margins for `bags`, none of which rests on the labels of its own fold."""
    rng = np.random.default_rng(0)
    chosen = _choose_reference(np.minimum(bags.sizes, _MOST_PER_BAG), labels, rng)
    thinned = Bags(_thin(bags[chosen], rng))
    reference = train_classifier(
        Settings(_AVERAGE_HAUSDORFF, _BFRMIC),
        arrays_of(thinned),
        labels[chosen],
        fit_similarity(thinned.instances, Metric.EUCLIDEAN, Scale.STANDARD),
        threads,
    )
    similarities = reference.native.similarities(arrays_of(bags[chosen]), threads)
    # A whole fold is hidden: among equal bags, hiding only one would give its label away.
    least = similarities.min(axis=1, keepdims=True)
    np.copyto(similarities, least, where=folds[chosen, None] == folds[chosen])
    hidden: BagArrays = {"instances": similarities}
    settings = Settings(PlainRelation.PRECOMPUTED, _BFRMIC)
    blind = train_classifier(settings, hidden, labels[chosen], None, threads)

    margins = np.empty((len(bags), labels.max() + 1))
    margins[chosen] = blind.native.predict(hidden, Output.MARGINS, threads)
    if len(others := np.setdiff1d(np.arange(len(bags)), chosen)):
        margins[others] = reference.native.predict(arrays_of(bags[others]), Output.MARGINS, threads)
    return reference, margins


def _choose_reference(
    sizes: NDArray[np.int64], labels: Indices, rng: np.random.Generator
) -> Indices:
    """Draw bags from each class in turn until a bound is reached, so that rare ones all get in."""
    order = rng.permutation(len(labels))
    turns = np.empty(len(labels), np.intp)
    for label in range(labels.max() + 1):
        own = labels[order] == label
        turns[own] = np.arange(own.sum())
    order = order[np.argsort(turns, kind="stable")]
    affordable = np.searchsorted(np.cumsum(sizes[order]), _MOST_INSTANCES, side="right")
    return np.sort(order[: max(min(affordable, _MOST_BAGS), labels.max() + 1)])


def _thin(bags: Bags, rng: np.random.Generator) -> list[Matrix]:
    return [
        bag if len(bag) <= _MOST_PER_BAG else rng.choice(bag, _MOST_PER_BAG, replace=False)
        for bag in bags
    ]
