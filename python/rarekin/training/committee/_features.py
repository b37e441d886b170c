"""Fit the recipes by which the core turns a table's columns into features."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model.committee._state import FeatureState, PairState, Singles
from rarekin.training._boosting import FeatureKind
from rarekin.training._folds import Indices
from rarekin.training._workers import Workers
from rarekin.training.committee._data import Role, TrainingData
from rarekin.training.committee._evidence import Coded, choose_pairs, cross_fit_evidence

_BOUND = 6.0
_INDICATOR = 1.5  # about what the two values of a numeric yes/no column are apart
_FEW_CATEGORIES = 12
# With more than two classes there is no evidence, so more categories keep their identity.
_MOST_IDENTITIES, _LEAST_ROWS_FOR_IDENTITY = 250, 20
# A number with so few values may be a code, and can join a pair.
_FEW_VALUES = 32
_LEAST_RARE_ROWS_FOR_PAIRS = 100
_ROWS_FOR_SCALE = 8000
_ODD_GAP, _SELDOM = 4.0, 0.25
_KINDS = {0: FeatureKind.NUMBER, 1: FeatureKind.RISING, -1: FeatureKind.FALLING}


class Scale(NamedTuple):
    centre: float
    factor: float


@dataclass(eq=False)
class Feature:
    columns: tuple[int, ...]
    recipe: Scale | Floats | PairState
    kind: FeatureKind | None
    """How trees may split it. They do not read it if this is None."""
    is_quantity: bool = True
    """Whether sums and distances can use it."""
    held_out: Floats | None = field(default=None, repr=False)
    """For a feature that is made of labels: each training row's value without its own."""
    stands_for: "Feature | None" = None
    """For an indicator: the feature from which trees learn the same."""


class Features(NamedTuple):
    state: FeatureState
    items: list[Feature]
    values: Singles
    """A row for each feature."""


def fit_features(data: TrainingData, workers: Workers) -> Features:
    made = workers.map(lambda column: _of_column(column, data), range(len(data.columns)))
    items = [feature for features, _ in made for feature in features]
    if data.n_outputs == 1 and data.n_rare >= _LEAST_RARE_ROWS_FOR_PAIRS:
        coded = {column: own for column, (_, own) in enumerate(made) if own is not None}
        pairs = choose_pairs(coded, data, workers)
        items += workers.map(lambda pair: _of_pair(pair, coded, data), pairs)
    items = items or [Feature((0,), np.zeros(1), FeatureKind.NUMBER)]

    scaled = [own for own in items if isinstance(own.recipe, Scale)]
    lookups = [own for own in items if isinstance(own.recipe, np.ndarray)]
    paired = [own for own in items if isinstance(own.recipe, PairState)]
    centres, factors = np.array([own.recipe for own in scaled]).reshape(-1, 2).T.copy()
    tables = [np.asarray(own.recipe) for own in lookups]
    state = FeatureState(
        scaled_columns=np.array([own.columns[0] for own in scaled], np.int64),
        centres=centres,
        factors=factors,
        bound=_BOUND,
        lookup_columns=np.array([own.columns[0] for own in lookups], np.int64),
        table_offsets=np.cumsum([0, *map(len, tables)], dtype=np.int64),
        tables=np.concatenate([np.empty(0), *tables]),
        pairs=[own.recipe for own in items if isinstance(own.recipe, PairState)],
    )
    items = scaled + lookups + paired
    values = _core.derive_features(to_tree(state), data.table, workers.threads)
    for own, row in zip(items, values, strict=True):
        if own.held_out is not None:
            row[:] = own.held_out
    return Features(state, items, values)


def _of_column(column: int, data: TrainingData) -> tuple[list[Feature], Coded | None]:
    """The column's own features, and its codes if it can join a pair."""
    values, (role, direction) = data.table[:, column].copy(), data.columns[column]
    if role is Role.CATEGORY:
        codes = np.where(np.isnan(values), 0, values + 1).astype(np.intp)
        features = _of_categories(column, codes, data)
        return features, Coded(codes, np.r_[np.nan, 0 : codes.max()]) if features else None

    present = values[~np.isnan(values)]
    sample = np.sort(present[:: len(present) // _ROWS_FOR_SCALE + 1])
    if not len(present) or (len(present) == len(values) and present.min() == present.max()):
        return [], None
    is_free = not direction and role is not Role.TIME
    number = Feature((column,), _robust_scale(sample, present), _KINDS[direction], is_free)
    features, coded = [number], None
    if is_free and len(present) < 0.99 * len(values):
        features.append(Feature((column,), np.array([_INDICATOR, 0.0]), None, stands_for=number))
    if is_free:
        features += [Feature((column,), step, None) for step in _steps_to_odd_values(sample)]
    if is_free and role is Role.NUMBER and 2 <= np.count_nonzero(np.diff(sample)) < _FEW_VALUES:
        # The core looks a pair up by its values in float32.
        singles = values.clip(-1e38, 1e38).astype(np.float32)
        distinct = np.unique(singles)
        coded = Coded(np.searchsorted(distinct, singles), distinct.astype(np.float64))
        coded = None if _follows_a_date(coded.codes, data) else coded
    return features, coded


def _follows_a_date(codes: Indices, data: TrainingData) -> bool:
    """Whether the codes seldom change as time passes. A pair of such would name single days."""
    changes_by_chance = len(codes) - np.square(np.bincount(codes)).sum() / len(codes)
    changes = (np.count_nonzero(np.diff(codes[order])) for order in data.time_orders)
    return any(count < _SELDOM * changes_by_chance for count in changes)


def _steps_to_odd_values(sample: Floats) -> list[Scale]:
    """A step across each gap that sets a few values far apart from the rest, as codes like 98 are.

    The linear member can then learn their score, and does not extend its line to them.
    """
    gaps, middle = np.diff(sample), len(sample) // 2
    # A gap counts if it dwarfs the distance that the values have come from the other quartile.
    spans = np.append(
        sample[-1 - middle // 2] - sample[1 : middle + 1], sample[middle:-1] - sample[middle // 2]
    )
    wide = np.flatnonzero((gaps > _ODD_GAP * spans) & (spans > 0))
    innermost = [*wide[wide < middle][-1:], *wide[wide >= middle][:1]]
    return [Scale(sample[at] + gaps[at] / 2, 1e3 / max(gaps[at], 1e-300)) for at in innermost]


def _robust_scale(sample: Floats, values: Floats) -> Scale:
    """A centre and factor that act like standardising, but ignore outliers."""
    centre = sample[len(sample) // 2]
    sample = sample if sample[0] < sample[-1] else values
    # Values at the centre are left out, or a column of mostly zeros would have no spread.
    deviations = np.abs(sample[sample != centre] - centre)
    if not len(deviations):
        return Scale(float(centre), 1.0)
    rank = int(0.68 * len(deviations))
    spread = np.partition(deviations, rank)[rank] * max(len(deviations) / len(sample), 0.25) ** 0.5
    return Scale(float(centre), 1 / max(float(spread), 1e-300))


def _of_categories(column: int, codes: Indices, data: TrainingData) -> list[Feature]:
    """Code 0 is a gap, and the others are in order of frequency.

    Frequent categories keep their identity. A column with many also gets each one's count and its
    evidence, which alone would blur the identities and so hide interactions.
    """
    masses = np.bincount(codes, data.weights)
    seen = np.flatnonzero(masses)
    if len(seen) < 2:
        return []
    has_many = len(seen) > _FEW_CATEGORIES + 1
    named = seen
    if has_many:
        most = _FEW_CATEGORIES + 1 if data.n_outputs == 1 else _MOST_IDENTITIES
        named = np.flatnonzero(masses >= _LEAST_ROWS_FOR_IDENTITY)[:most]
    features = []
    if len(named):
        ranks = np.full(named[-1] + 2, np.nan)
        ranks[named[_order_by_class(codes, named, data)]] = np.arange(len(named))
        identity = Feature((column,), ranks, FeatureKind.CATEGORY, is_quantity=False)
        features.append(identity)
        # One indicator tells two categories apart.
        for code in named[-1:] if len(seen) == 2 else named[: _FEW_CATEGORIES + 1]:
            table = _INDICATOR * (np.arange(code + 2) == code)
            features.append(Feature((column,), table, None, stands_for=identity))
    if has_many:
        logs = np.log1p(np.append(masses, 0))
        features.append(Feature((column,), (logs - logs[codes].mean()) / 2, FeatureKind.NUMBER))
    if has_many and data.n_outputs == 1:
        evidence, held_out = cross_fit_evidence(codes, len(masses) + 1, data)
        features.append(_evidence((column,), evidence, held_out))
    return features


def _order_by_class(codes: Indices, named: Indices, data: TrainingData) -> Indices:
    """Sort categories along the direction in which their shares of the classes differ most."""
    masses = coo_array((data.weights, (codes, data.labels))).tocsr()[named].toarray()
    totals = masses.sum(axis=1, keepdims=True)
    lifts = (masses - totals * data.masses / data.masses.sum()) / (
        totals + _LEAST_ROWS_FOR_IDENTITY
    )
    direction = np.linalg.svd(lifts * np.sqrt(totals), full_matrices=False)[2][0]
    return np.argsort(lifts @ direction * np.copysign(1, direction[-1]), kind="stable")


def _of_pair(pair: tuple[int, int], coded: dict[int, Coded], data: TrainingData) -> Feature:
    codes, combinations = Coded.joined(coded[pair[0]], coded[pair[1]])
    evidence, held_out = cross_fit_evidence(codes, len(combinations), data)
    recipe = PairState(list(pair), combinations.astype(np.float32), evidence.astype(np.float32))
    return _evidence(pair, recipe, held_out)


def _evidence(columns: tuple[int, ...], recipe: Floats | PairState, held_out: Floats) -> Feature:
    # Within a category, cross-fitted evidence is lower where the row's own part holds the rare
    # rows. Trees that could fall with it would read the label from that.
    return Feature(columns, recipe, FeatureKind.RISING, held_out=held_out)
