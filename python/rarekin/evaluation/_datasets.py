"""The data sets of a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length, indexable

from rarekin.evaluation._copies import find_copies
from rarekin.model._schema import Floats
from rarekin.training._folds import Indices, encode_groups
from rarekin.training._labels import encode_labels
from rarekin.training.committee._inputs import read_weights

_FORM = "an (X, y) tuple, (X, y, groups) or (X, y, groups, sample_weight)"


@dataclass(frozen=True)
class LabelledData:
    """Rows or bags as the user gave them, with their labels."""

    X: Any
    classes: NDArray[Any]
    codes: Indices  # each row's position in `classes`
    counts: Indices
    groups: NDArray[Any] | None  # as the user gave them, since a splitter may read their values
    group_numbers: Indices | None
    copies: Indices | None
    weights: Floats | None

    @classmethod
    def of(
        cls, X: Any, y: Any, groups: Any = None, weights: Any = None, *, with_copies: bool
    ) -> "LabelledData":
        classes, codes = encode_labels(y)
        check_consistent_length(X, codes)
        numbers = None if groups is None else encode_groups(groups, len(codes))
        X, given = indexable(X)[0], None if groups is None else np.asarray(groups)
        copies = find_copies(X, codes) if with_copies else None
        if weights is not None:
            # Only the check is wanted: to some models the scale of the weights matters.
            read_weights(weights, codes, classes)
            weights = np.full(len(codes), weights, np.float64)
        return cls(X, classes, codes, np.bincount(codes), given, numbers, copies, weights)

    def weights_of(self, rows: Indices) -> Floats | None:
        return None if self.weights is None else self.weights[rows]


def name_datasets(datasets: Any) -> Mapping[str, tuple[Any, ...]]:
    if _is_dataset(datasets) and not _is_dataset(datasets[1]):
        datasets = {"data": datasets}
    elif isinstance(datasets, list | tuple):
        datasets = {f"data {number}": own for number, own in enumerate(datasets, 1)}
    if not isinstance(datasets, Mapping):
        raise TypeError(f"datasets must be {_FORM}, or a list or dict of those.")
    if not datasets:
        raise ValueError("datasets is empty: give at least one (X, y) tuple.")
    for name, dataset in datasets.items():
        if not _is_dataset(dataset):
            raise TypeError(f"Data set {name!r} must be {_FORM}.")
    return datasets


def _is_dataset(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) in (2, 3, 4)
