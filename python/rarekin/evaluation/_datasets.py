"""The data sets of a comparison, and their folds."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.utils import check_consistent_length, indexable

from rarekin.training._labels import encode_labels

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class LabelledData:
    """Rows or bags as the user gave them, with their labels."""

    X: Any
    classes: NDArray[Any]
    codes: Indices  # each row's position in `classes`
    counts: Indices


class Split(NamedTuple):
    """One division of a data set."""

    fold: int
    train: Indices
    test: Indices
    inner_fold: int | None = None
    selection: Indices | None = None  # positions in `train` that the pool must not train on


def check_datasets(datasets: Any, n_splits: int) -> dict[str, LabelledData]:
    """Name and check every data set, so that a mistake shows before any training."""
    if isinstance(datasets, tuple) and len(datasets) == 2 and not _is_pair(datasets[1]):
        datasets = {"data": datasets}
    elif isinstance(datasets, list | tuple):
        datasets = {f"data {number}": pair for number, pair in enumerate(datasets, 1)}
    if not isinstance(datasets, Mapping):
        raise TypeError("datasets must be an (X, y) tuple, a list of them or a dict of them.")
    if not datasets:
        raise ValueError("datasets is empty: give at least one (X, y) tuple.")

    checked = {}
    for name, pair in datasets.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"Data set {name!r} must be an (X, y) tuple.")
        try:
            checked[name] = _check_dataset(pair[0], pair[1], n_splits)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Data set {name!r}: {error}") from error
    return checked


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2


def _check_dataset(X: Any, y: Any, n_splits: int) -> LabelledData:
    classes, codes = encode_labels(y)
    check_consistent_length(X, codes)
    counts = np.bincount(codes)
    if counts.max() < n_splits:
        raise ValueError(f"every class has fewer rows than n_splits={n_splits}. Lower n_splits.")
    return LabelledData(indexable(X)[0], classes, codes, counts)


def outer_splits(codes: Indices, n_splits: int, n_repeats: int, seed: int) -> Iterator[Split]:
    """Yield the folds of each repeat in turn. They depend on nothing but the arguments."""
    splitter = RepeatedStratifiedKFold(n_splits=n_splits, n_repeats=n_repeats, random_state=seed)
    folds = splitter.split(codes, codes)
    for number in range(n_splits * n_repeats):
        with warnings.catch_warnings():
            # A class with fewer rows than folds is met by pooling the folds' predictions.
            warnings.filterwarnings("ignore", "The least populated class", UserWarning)
            train, test = next(folds)
        yield Split(number % n_splits, train, test)


def inner_splits(codes: Indices, outer: Split, n_splits: int, seed: int) -> Iterator[Split]:
    """Yield `outer` with each of `n_splits` parts of its training rows as the selection set."""
    for inner in outer_splits(codes[outer.train], n_splits, 1, seed):
        yield outer._replace(inner_fold=inner.fold, selection=inner.test)
