"""The one maker of folds, for every hold-out, stack and estimate.

A *unit* is a set of rows that must never be parted: a user's group, or twins (`_twins`). Units
are given as a number for each row.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Indices = NDArray[np.intp]


def make_folds(
    labels: Indices, n_folds: int, rng: np.random.Generator, units: Indices | None = None
) -> Indices:
    """Return a fold for each row, with every class spread as evenly as the units allow.

    Taken modulo a divisor of `n_folds`, the folds are just as even, so folds can be nested.
    """
    by_rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable")).astype(np.int16)
    rarities = by_rarity[labels]
    if units is None:
        order = rng.permutation(len(labels))
        return _deal(order[np.argsort(rarities[order], kind="stable")], n_folds)
    units = np.unique(units, return_inverse=True)[1]
    rarest = np.full(units.max() + 1, len(by_rarity), np.int16)
    np.minimum.at(rarest, units, rarities)
    # Units that hold equally many rows of their rarest class are dealt one after another.
    counts = np.bincount(units, rarities == rarest[units])
    return _deal(np.lexsort([rng.random(len(counts)), -counts, rarest]), n_folds)[units]


def _deal(order: Indices, n_folds: int) -> Indices:
    folds = np.empty(len(order), np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def sum_by(keys: Indices, values: NDArray[np.float64], n_keys: int = 0) -> NDArray[np.float64]:
    """The sum of the values of each key."""
    return np.asarray(np.bincount(keys, values, n_keys), np.float64)


def encode_groups(groups: Any, n_rows: int) -> Indices:
    """Number a user's groups. A row whose group is missing stands alone."""
    values = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if values.shape != (n_rows,):
        raise ValueError(f"groups has shape {values.shape}, but there are {n_rows} rows.")
    codes = pd.factorize(values)[0]
    return np.where(codes < 0, n_rows + np.arange(n_rows), codes)


def join_units(first: Indices | None, second: Indices | None) -> Indices | None:
    """The smallest units that part neither kind. None means that every row stands alone."""
    if first is None or second is None:
        return second if first is None else first
    offset = first.max() + 1
    return link(first, second + offset, offset + second.max() + 1)[first]


def link(starts: Indices, ends: Indices, n_nodes: int) -> Indices:
    """Number the sets of nodes that the links from `starts` to `ends` connect."""
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def sample_by_class(
    labels: Indices, weights: NDArray[np.float64], most: int, rng: np.random.Generator
) -> tuple[Indices, NDArray[np.float64]]:
    """Draw up to `most` rows of each class. Their weights keep each class's total."""
    counts = np.bincount(labels)
    if counts.max() <= most:
        return np.arange(len(labels)), weights
    kept = (counts <= most)[labels]
    for label in np.flatnonzero(counts > most):
        kept[rng.choice(np.flatnonzero(labels == label), most, replace=False)] = True
    rows = np.flatnonzero(kept)
    drawn = np.bincount(labels[rows], weights[rows], len(counts))
    return rows, weights[rows] * np.bincount(labels, weights)[labels[rows]] / drawn[labels[rows]]
