"""From a user's table or bags to a fitted RarekinClassifier."""

import warnings
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from rarekin.model._classes import Classes
from rarekin.model._schema import Floats
from rarekin.model.bags import is_bags
from rarekin.model.columns import Columns, Layout
from rarekin.model.committee._bags import summarise
from rarekin.model.committee._model import CommitteeModel
from rarekin.model.committee._operating_point import OperatingPoint
from rarekin.model.committee._state import ModelState
from rarekin.model.committee._summary import Exhibits, Summary
from rarekin.training._folds import Indices, encode_groups, sample_by_class, sum_by
from rarekin.training._inputs import encode_training_bags
from rarekin.training._labels import encode_labels
from rarekin.training._workers import Workers
from rarekin.training.committee._bags import fit_bag_table
from rarekin.training.committee._committee import Committee, train_committee
from rarekin.training.committee._data import Column, TrainingData
from rarekin.training.committee._inputs import describe_columns, encode_rows, read_weights

MAX_CATEGORIES = 10_000
# Further rows of a class add time and memory, but little accuracy.
MOST_ROWS_OF_A_CLASS = 1_000_000
_COLUMNS_EXPLAINED = 5
_ROWS_SAMPLED, _VALUES_SAMPLED = 1000, 1_000_000
# A third class with so few rows, among so many, is most likely a mistyped label.
_STRAY_ROWS, _STRAY_SHARE = 2, 0.002


class Probabilities(StrEnum):
    CALIBRATED = "calibrated"
    BALANCED = "balanced"


class Options(NamedTuple):
    probabilities: Probabilities
    operating_point: OperatingPoint
    monotonic_cst: Any
    seed: int
    threads: int


def train_committee_model(
    X: Any, y: Any, sample_weight: Any, groups: Any, options: Options
) -> CommitteeModel:
    bags = None
    if is_bags(X):
        columns, bags = encode_training_bags(X)
    else:
        columns = Columns.fit(X, Layout.CODES, max_categories=MAX_CATEGORIES)
    classes, labels = encode_labels(y)
    options.operating_point.check_classes(len(classes))
    check_consistent_length(X if bags is None else bags.sizes, labels)
    rows, weights = _choose_rows(labels, read_weights(sample_weight, labels, classes))
    units = None if groups is None else _check_groups(encode_groups(groups, len(labels))[rows])
    labels, counts = labels[rows], np.bincount(labels[rows])

    # Of two classes, the rarer is judged. A tie goes by the rows, never by the labels' names.
    target = int(labels[counts[labels].argmin()]) if len(classes) == 2 else None
    own_labels = labels if target is None else (labels == target).astype(np.intp)
    if bags is None:
        table = encode_rows(columns, X, rows)
        described = describe_columns(columns, options.monotonic_cst, target)
    elif options.monotonic_cst is not None:
        raise ValueError("monotonic_cst applies to tables, not to bags.")
    else:
        table = summarise(bags := bags[rows])
        described = [Column()] * table.shape[1]

    with Workers(options.threads, len(rows)) as workers:
        data = TrainingData.split(table, described, own_labels, weights, units, workers)
        bag_table = None
        if bags is not None:
            scored = [*range(len(classes))] if target is None else [target]
            bag_table, data = fit_bag_table(bags, labels, scored, data, options.threads)
        committee = train_committee(data, options.seed, workers)

    shares = _shares_to_balance(sum_by(labels, weights), counts, classes)
    factors = 1 / shares if options.probabilities is Probabilities.BALANCED else shares**0
    model = CommitteeModel(
        Classes.of(classes),
        columns,
        committees=ModelState(data.table.shape[1], [committee.state], target or 0, np.log(factors)),
        decision_weights=np.ones(len(classes)),
        exhibits=[_exhibits(committee, data.table, rows, labels)],
        bag_table=bag_table,
        summary=Summary(shares, committee.curve, committee.column_shares, committee.feature_means),
        samples=_sample_columns(table if bags is None else bags.instances),
    )
    return model.at(options.operating_point)


def _sample_columns(table: Floats) -> Floats:
    """Sorting each column alone keeps its distribution, and gives no row away."""
    size = min(len(table), _ROWS_SAMPLED, _VALUES_SAMPLED // table.shape[1] + 1)
    return np.sort(table[np.random.default_rng(0).choice(len(table), size, replace=False)], axis=0)


def _choose_rows(labels: Indices, weights: Floats) -> tuple[Indices, Floats]:
    rows = np.flatnonzero(weights)
    rng = np.random.default_rng(0)
    drawn, weights = sample_by_class(labels[rows], weights[rows], MOST_ROWS_OF_A_CLASS, rng)
    return rows[drawn], weights


def _check_groups(groups: Indices) -> Indices:
    if np.all(groups == groups[0]):
        raise ValueError("All rows are of one group, so none can be held out; omit `groups`.")
    return groups


def _shares_to_balance(masses: Floats, counts: Indices, classes: NDArray[Any]) -> Floats:
    """Each class's share, except that a stray class is not made up for being rare."""
    is_stray = counts <= min(_STRAY_ROWS, _STRAY_SHARE * counts.sum())
    if not is_stray.any() or np.count_nonzero(~is_stray) < 2:
        return masses / masses.sum()
    warnings.warn(
        f"The classes {classes[is_stray].tolist()[:10]} have at most {_STRAY_ROWS} rows each, so "
        "they will hardly ever be predicted. Check whether those labels are mistyped.",
        stacklevel=4,
    )
    return np.where(is_stray, masses.max(), masses) / masses.sum()


def _exhibits(committee: Committee, table: Floats, rows: Indices, labels: Indices) -> Exhibits:
    shown, shares = committee.region_rows, committee.column_shares
    top = np.argsort(-shares, kind="stable")[:_COLUMNS_EXPLAINED]
    return Exhibits(rows[shown], labels[shown], top, shares[top], table[np.ix_(shown, top)], None)
