"""How a data set is divided into training and test rows."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, check_cv

from rarekin.evaluation._datasets import LabelledData
from rarekin.training._folds import Indices, join_units, make_folds


class Split(NamedTuple):
    """One division of a data set."""

    repeat: int
    fold: int
    train: Indices
    test: Indices
    inner_fold: int | None = None
    selection: Indices | None = None  # positions in `train` that the pool must not train on


def stratified_splits(data: LabelledData, n_splits: int, n_repeats: int, seed: int) -> list[Split]:
    """Folds that part no group and no copies. They depend on nothing but the arguments."""
    if data.counts.max() < n_splits:
        raise ValueError(f"every class has fewer rows than n_splits={n_splits}. Lower n_splits.")
    return stratify(data.codes, _units(data), n_splits, n_repeats, seed)


def given_splits(data: LabelledData, cv: Any) -> list[Split]:
    """The splits of a scikit-learn splitter, less the training rows that copy a test row."""
    labels = data.classes[data.codes]
    splitter = check_cv(cv, labels, classifier=True)
    divisions = list(splitter.split(data.X, labels, data.groups))
    if not divisions:
        raise ValueError("cv gave no splits.")
    n_folds, splits = len(divisions) // getattr(splitter, "n_repeats", 1), []
    for number, division in enumerate(divisions):
        train, test = (np.arange(len(labels))[rows] for rows in division)
        if data.copies is not None:
            train = train[~np.isin(data.copies[train], data.copies[test])]
        splits.append(Split(*divmod(number, n_folds), train, test))
    return splits


def inner_splits(data: LabelledData, outer: Split, n_splits: int, seed: int) -> list[Split]:
    """`outer`, with each of `n_splits` parts of its training rows as the selection set."""
    units = None if (every := _units(data)) is None else every[outer.train]
    parts = stratify(data.codes[outer.train], units, n_splits, 1, seed)
    return [outer._replace(inner_fold=part.fold, selection=part.test) for part in parts]


def _units(data: LabelledData) -> Indices | None:
    return join_units(data.group_numbers, data.copies)


def stratify(
    codes: Indices, units: Indices | None, n_splits: int, n_repeats: int, seed: int
) -> list[Split]:
    if units is None:
        # These are scikit-learn's own folds, so that the scores equal `cross_validate`'s.
        cv = RepeatedStratifiedKFold(n_splits=n_splits, n_repeats=n_repeats, random_state=seed)
        with warnings.catch_warnings():
            # A class with fewer rows than folds is met by pooling the folds' predictions.
            warnings.filterwarnings("ignore", "The least populated class", UserWarning)
            divisions = list(cv.split(codes, codes))
    else:
        if (n_units := len(np.unique(units))) < n_splits:
            raise ValueError(f"its {n_units} groups are too few for {n_splits} folds.")
        rng = np.random.default_rng(seed)
        shuffles = [make_folds(codes, n_splits, rng, units) for _ in range(n_repeats)]
        tested = (folds == fold for folds in shuffles for fold in range(n_splits))
        divisions = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]
    return [Split(*divmod(number, n_splits), *rows) for number, rows in enumerate(divisions)]
