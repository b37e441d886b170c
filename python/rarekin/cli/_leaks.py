"""Columns that predict the label almost perfectly by themselves."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from rarekin.cli._roles import as_numbers
from rarekin.cli._training_data import TrainingData
from rarekin.model._schema import Floats
from rarekin.training._folds import Indices, make_folds, sample_by_class, sum_by

# An honest strong column also finds most rare rows, but it raises many false alarms on the way.
_LEAST_RECALL, _LEAST_PRECISION = 0.95, 0.8
_LEAST_ROWS_OF_A_CLASS = 10
_MOST_ROWS = 20_000
# Trees compute in float32.
_LARGEST = 1e30


class Leak(NamedTuple):
    column: str
    balanced_accuracy: float


def find_leaks(data: TrainingData) -> list[Leak]:
    """Judge each column by a simple rule on rows that the rule has not seen.

    So a column in which each row or group has a value of its own is no leak.
    """
    labels = pd.factorize(data.rows.labels)[0]
    counted = np.flatnonzero(np.bincount(labels)[labels] >= _LEAST_ROWS_OF_A_CLASS)
    classes, labels = np.unique(labels[counted], return_inverse=True)
    if len(classes) < 2:
        return []
    rng = np.random.default_rng(0)
    most = max(_MOST_ROWS // len(classes), _LEAST_ROWS_OF_A_CLASS)
    drawn, weights = sample_by_class(labels, np.ones(len(labels)), most, rng)
    rows, labels, units = counted[drawn], labels[drawn], data.roles.groups
    if data.rows.bag_ids is not None:
        bags = pd.factorize(data.rows.bag_ids)[0]
        units = bags if units is None else units[bags]
    folds = make_folds(labels, 2, rng, None if units is None else units[rows])
    if np.ptp(folds) == 0:
        return []

    counts, leaks = np.bincount(labels), []
    for name, column in data.rows.features.iloc[rows].items():
        guesses = _held_out_guesses(column, labels, folds)
        is_right = guesses == labels
        hits = np.bincount(labels[is_right], minlength=len(classes))
        precisions = sum_by(labels, weights * is_right) / sum_by(
            guesses, weights, len(classes)
        ).clip(min=1)
        # One more miss is counted, since a few rows can all be right by luck.
        if (hits / (counts + 1)).mean() >= _LEAST_RECALL and precisions.min() >= _LEAST_PRECISION:
            leaks.append(Leak(name, float((hits / counts).mean())))
    return leaks


def _held_out_guesses(column: pd.Series, labels: Indices, folds: Indices) -> Indices:
    """Each row's class by its category or by a small tree, with all classes weighted alike."""
    counts, guesses = np.bincount(labels), np.empty_like(labels)
    weights = 1 / counts[labels]
    for test in folds == 0, folds == 1:
        if column.dtype.kind in "fMm":
            values = as_numbers(column).clip(-_LARGEST, _LARGEST)[:, None]
            tree = DecisionTreeClassifier(max_leaf_nodes=len(counts) + 2, random_state=0)
            guesses[test] = tree.fit(values[~test], labels[~test], weights[~test]).predict(
                values[test]
            )
        else:
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            guesses[test] = _commonest(codes, labels, weights * ~test)[codes[test]]
    return guesses


def _commonest(codes: Indices, labels: Indices, weights: Floats) -> Indices:
    """The class with the most weight in each category, or the largest class if it has none."""
    masses = np.zeros((codes.max() + 1, labels.max() + 1))
    np.add.at(masses, (codes, labels), weights)
    return np.where(masses.any(axis=1), masses.argmax(axis=1), np.bincount(labels).argmax())
