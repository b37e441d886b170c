"""A category's evidence for the rarer of two classes, and the pairs of columns that add to it."""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from rarekin.model._schema import Floats
from rarekin.training._folds import Indices, sum_by
from rarekin.training._workers import Workers
from rarekin.training.committee._data import N_PARTS, TrainingData

# Each category is pulled toward the base rate, as if by this many rows.
_PRIOR_ROWS = 8.0
_MOST_PAIRS = 20
# The columns that tell most alone are paired: as many as keep the rows read within the budget.
_ROWS_SCREENED, _BUDGET, _MOST_PAIRED = 50_000, 8_000_000, 40


class Coded(NamedTuple):
    """Each row's code, and the values for which the codes stand."""

    codes: Indices
    values: Floats

    @classmethod
    def joined(cls, first: Self, second: Self) -> Self:
        width = len(second.values)
        keys, codes = _compact(first.codes * width + second.codes, len(first.values) * width)
        return cls(
            codes, np.column_stack([first.values[keys // width], second.values[keys % width]])
        )


def cross_fit_evidence(codes: Indices, n_codes: int, data: TrainingData) -> tuple[Floats, Floats]:
    """Return each code's evidence, and each row's without the rows of its own part.

    Evidence is the smoothed log odds, less those of all rows.
    """
    share, rare = data.masses[1] / data.masses.sum(), data.weights * data.labels

    def evidence(mass: Floats, rare_mass: Floats) -> Floats:
        common_mass = np.maximum(mass - rare_mass, 0)
        odds = (rare_mass + _PRIOR_ROWS * share) / (common_mass + _PRIOR_ROWS * (1 - share))
        return np.log(odds) - data.prior[0]

    totals = [sum_by(codes, own, n_codes) for own in (data.weights, rare)]
    keys, cells = _compact(codes * N_PARTS + data.parts, n_codes * N_PARTS)
    others = (
        np.maximum(total[keys // N_PARTS] - sum_by(cells, own), 0)
        for total, own in zip(totals, (data.weights, rare), strict=True)
    )
    return evidence(*totals), evidence(*others)[cells]


def choose_pairs(
    coded: dict[int, Coded], data: TrainingData, workers: Workers
) -> list[tuple[int, int]]:
    """The pairs of columns that explain most of what the better of the two leaves unexplained."""
    rows = slice(None, None, -(-len(data.labels) // _ROWS_SCREENED))
    weights = data.weights[rows]
    errors = weights * (data.labels[rows] - data.masses[1] / data.masses.sum())
    codes = {column: own.codes[rows] for column, own in coded.items()}

    def fit(keys: Indices, n_keys: int, errors: Floats) -> tuple[float, Floats]:
        """The gain from a shrunken mean of `errors` for each key, and those means."""
        shrinking = 1 / (sum_by(keys, weights, n_keys) + _PRIOR_ROWS)
        sums = sum_by(keys, errors, n_keys)
        # What a row would gain by agreeing with itself and its twins does not count.
        own = sum_by(keys, errors**2 * data.twin_counts[rows], n_keys)
        return float((sums**2 - own) @ shrinking), sums * shrinking

    alone = {column: fit(codes[column], len(own.values), errors) for column, own in coded.items()}

    def added_gain(pair: tuple[int, int]) -> float:
        first, second = pair
        width = len(coded[second].values)
        keys, n_keys = codes[first] * width + codes[second], len(coded[first].values) * width
        if n_keys > 2 * len(keys):
            distinct, keys = np.unique(keys, return_inverse=True)
            n_keys = len(distinct)
        return fit(keys, n_keys, errors - weights * alone[first][1][codes[first]])[0]

    n_paired = min(int((2 * _BUDGET / len(weights)) ** 0.5), _MOST_PAIRED)
    pairs = list(combinations(sorted(alone, key=lambda own: -alone[own][0])[:n_paired], 2))
    gains = np.array(workers.map(added_gain, pairs))
    return [pairs[at] for at in np.argsort(-gains, kind="stable")[:_MOST_PAIRS] if gains[at] > 0]


def _compact(keys: Indices, n_keys: int) -> tuple[Indices, Indices]:
    """As `np.unique` with the inverse, but without sorting where the keys are few."""
    if n_keys > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(n_keys, bool)
    seen[keys] = True
    distinct, places = np.flatnonzero(seen), np.empty(n_keys, np.intp)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[keys]
