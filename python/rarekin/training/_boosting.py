"""The core's histogram booster. `rust/core/src/boosting` describes each setting."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model.committee._state import ForestState, Singles
from rarekin.training._folds import Indices

_QUANTILES = 64
_ROWS_FOR_EDGES = 16_000


class FeatureKind(StrEnum):
    NUMBER = "number"
    RISING = "rising"
    FALLING = "falling"
    CATEGORY = "category"
    """Its values are 0, 1 and so on, up to 254."""


class BoosterSettings(NamedTuple):
    learning_rate: float = 0.1
    max_leaves: int = 32
    max_depth: int = 32
    l2: float = 1.0
    min_hessian: float = 0.1
    max_step: float = 3.0
    feature_share: float = 1.0
    sample_size: float = 1e30
    max_chance: float = 1.0
    random_thresholds: bool = False
    gain_noise: float = 0.0
    min_rounds: int = 32
    max_rounds: int = 1000
    patience: int = 32
    tolerance: float = 1e-4
    seed: int = 0


class Boosted(NamedTuple):
    forest: ForestState
    """The mean of the folds' models."""
    held_out: Singles
    """By row and output: the scores of the model that held the row out, or NaN."""
    gains: Floats


def boost(
    features: Singles,
    edges: Sequence[Singles],
    kinds: Sequence[FeatureKind],
    labels: Indices,
    weights: Floats,
    folds: NDArray[np.integer],
    n_folds: int,
    settings: Sequence[BoosterSettings],
    threads: int,
    report: Callable[[int], object] | None = None,
) -> list[Boosted]:
    """Train a member for each of `settings`. `features` has a row for each feature.

    Each member has a model for each fold below `n_folds`, and stops when their loss on those folds
    no longer falls. `report` hears the number of rounds so far.
    """
    problem = {
        "features": features,
        "edges": list(edges),
        "kinds": list(kinds),
        "labels": labels.astype(np.uint16),
        "n_classes": int(labels.max()) + 1,
        "weights": weights.astype(np.float32),
        "folds": folds.astype(np.uint8),
        "n_folds": n_folds,
        "settings": [own._asdict() for own in settings],
    }
    return [
        Boosted(ForestState(**forest), held_out.reshape(len(labels), -1), gains)
        for forest, held_out, gains in _core.boost(to_tree(problem), report, threads)
    ]


def find_edges(features: Singles, kinds: Sequence[FeatureKind], labels: Indices) -> list[Singles]:
    """Choose each feature's bins, which are narrowest where the rarer classes lie."""
    rows, rng = np.arange(len(labels)), np.random.default_rng(0)
    rarer = rows[labels != np.bincount(labels).argmax()]
    rows, rarer = (rng.permutation(own)[:_ROWS_FOR_EDGES] for own in (rows, rarer))
    rows = np.sort(np.concatenate([rows, np.resize(rarer, len(rows) // 2)]))
    return [
        np.arange(0.5, np.fmax.reduce(values, initial=0), dtype=np.float32)
        if kind is FeatureKind.CATEGORY
        else _edges_of_numbers(values[rows])
        for values, kind in zip(features, kinds, strict=True)
    ]


def _edges_of_numbers(values: Singles) -> Singles:
    values = np.sort(values[~np.isnan(values)])
    (steps,) = np.nonzero(values[1:] > values[:-1])
    if len(steps) < _QUANTILES:
        return _between(values[steps], values[steps + 1])
    ranks = np.arange(1, _QUANTILES) * len(values) // _QUANTILES
    steps = steps[np.searchsorted(steps, ranks).clip(max=len(steps) - 1)]
    # An even grid joins the quantiles, so that a random threshold often falls into a wide gap.
    tail = len(values) // 200
    grid = np.linspace(values[tail], values[-1 - tail], _QUANTILES + 1, dtype=np.float32)[1:-1]
    return np.union1d(_between(values[steps], values[steps + 1]), grid)


def _between(low: Singles, high: Singles) -> Singles:
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)
