"""Local evidence: the space in which rows are near, and how much their neighbours count."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model.committee._state import (
    LineState,
    LocalState,
    RegionState,
    ResidualState,
    Singles,
    StackState,
    SumState,
)
from rarekin.model.fuzzy._settings import Family
from rarekin.training._folds import Indices
from rarekin.training.committee._curve import Corrected
from rarekin.training.committee._data import TrainingData
from rarekin.training.committee._features import Features
from rarekin.training.committee._stack import (
    Outcomes,
    apply_stack,
    chances_of,
    fit_stack,
    mean_of,
)

_MOST_AXES, _EMPHASIS = 24, 0.6
# Two typical points are 1 apart, which gives the floor and the radius their meaning.
_VARIANCE, _FLOOR, _RADIUS = 0.5, 0.01, 0.05
_DEPTH, _L2 = 3, 0.2
_STEP_SIZES = 0.0, 0.125, 0.25, 0.5, 1.0
_MOST_POINTS, _MOST_POINTS_TO_EXPLAIN, _QUERIES = 60_000, 4000, 8000
_USUAL_FUZZY_SLOPE = 3.0
# With so few rare rows their loss cannot tell whether neighbours help. They usually do.
_FEW_RARE_ROWS, _FEW_ROWS = 200, 5000
# The share of the loss by which neighbours must lower it: at all, and to search for every row.
_LEAST_GAIN, _PRICE_OF_SEARCHING = 0.002, 0.01
_ENDLESS = 1e300


class Neighbourhood(NamedTuple):
    axes: SumState
    region: RegionState
    rows: Indices
    """The training row behind each of the region's points."""
    local: LocalState | None
    corrected: Corrected | None


def fit_neighbourhood(
    features: Features,
    shares: Floats,
    held_out: Singles,
    stack: StackState,
    data: TrainingData,
    rng: np.random.Generator,
    threads: int,
) -> Neighbourhood:
    """`shares` are the features' shares of the gain, and `held_out` the members' scores."""
    axes = fit_axes(features, shares, data, rng)

    def points_of(rows: Indices) -> Floats:
        used = replace(axes, inputs=np.arange(len(axes.inputs), dtype=np.int64))
        sums = _core.weighted_sums(to_tree(used), features.values[axes.inputs].take(rows, axis=1))
        return np.ascontiguousarray(sums.T, np.float64)

    def region_of(rows: Indices, with_residuals: bool = True) -> RegionState:
        residuals = None
        if with_residuals:
            chances = chances_of(apply_stack(stack, held_out[:, rows])).astype(np.float32)
            residuals = ResidualState(chances, Family.INVADD, _RADIUS, _L2)
        labels = data.labels[rows].astype(np.uint16)
        return RegionState(points_of(rows), labels, _DEPTH, Family.STRICT, _FLOOR, residuals)

    def evidence(region: RegionState, queries: Indices, own: Indices | None = None) -> Floats:
        native = _core.Region(to_tree(region), data.n_outputs, threads)
        return native.evidence(points_of(queries), threads, own)

    rows, (queries, weights) = data.sample(_MOST_POINTS, rng)[0], data.sample(_QUERIES, rng)
    region, cases = region_of(rows), []
    # A new row may have a twin among the points or not, so the stack learns from both cases. It
    # never has a point of its own group.
    if data.has_groups or data.twin_counts.max() > 1:
        cases.append(np.empty((len(queries), 2, data.n_outputs)))
        for fold in np.unique(data.folds[queries]):
            asked, others = data.folds[queries] == fold, rows[data.folds[rows] != fold]
            cases[0][asked] = evidence(region_of(others), queries[asked])
    if not data.has_groups:
        places = np.full(len(data.labels), -1)
        places[rows] = np.arange(len(rows))
        cases.append(evidence(region, queries, places[queries]))

    outcomes = Outcomes(data.labels[queries], weights, data.prior)
    fitted = fit_local(cases, held_out[:, queries], stack, outcomes, data)
    if fitted is None:
        rows = data.sample(_MOST_POINTS_TO_EXPLAIN, rng)[0]
        return Neighbourhood(axes, region_of(rows, with_residuals=False), rows, None, None)
    local, scores = fitted
    return Neighbourhood(axes, region, rows, local, Corrected(queries, weights, scores))


def fit_axes(
    features: Features, shares: Floats, data: TrainingData, rng: np.random.Generator
) -> SumState:
    """Stretch each feature by how much the trees gained from it, and keep the longest.

    Features that are made of labels stay out, because they differ between training and use.
    """
    gains = dict(zip(features.items, shares, strict=True))
    inputs = np.flatnonzero([own.is_quantity and own.held_out is None for own in features.items])
    if not len(inputs):
        return SumState(np.zeros(1, np.int64), np.zeros((1, 1)), np.zeros(1))
    chosen = [features.items[feature] for feature in inputs]
    stretch = (np.array([gains[own.stands_for or own] for own in chosen]) + 1e-6) ** _EMPHASIS
    rows, weights = data.sample(4000, rng)
    values = np.nan_to_num(features.values[np.ix_(inputs, rows)])
    balanced = weights / data.masses[data.labels[rows]] / len(data.masses)
    variances = np.square(values - (values @ balanced)[:, None]) @ balanced * stretch**2
    kept = np.argsort(-variances, kind="stable")[:_MOST_AXES]
    stretch = stretch[kept] * np.sqrt(_VARIANCE / max(variances[kept].sum(), 1e-9))
    return SumState(inputs[kept].astype(np.int64), np.diag(stretch), np.zeros(len(kept)))


def fit_local(
    cases: list[Floats], scores: Singles, stack: StackState, outcomes: Outcomes, data: TrainingData
) -> tuple[LocalState, Floats] | None:
    """Stack the members with the evidence, which each case holds by row, kind and output.

    Also return the rows' scores in the first case.
    """
    # The stack learns from the first case alone, so a row without a twin gets an honest chance.
    ratios = _USUAL_FUZZY_SLOPE * cases[0][:, 0] + data.prior
    line = fit_stack(ratios[None], outcomes, pull=0.1).line
    fuzzy_line = LineState(
        line.slope * _USUAL_FUZZY_SLOPE, line.slope * data.prior + line.intercepts
    )
    evidence, scores = np.concatenate(cases), np.tile(scores, (1, len(cases), 1))
    joined = np.concatenate([scores, [fuzzy_line.slope * evidence[:, 0] + fuzzy_line.intercepts]])
    local_stack = fit_stack(joined[:, : len(cases[0])], outcomes)

    labels, weights = np.tile(outcomes.labels, len(cases)), np.tile(outcomes.weights, len(cases))
    outcomes = Outcomes(labels, weights / len(cases), data.prior)
    stacked, steps = apply_stack(local_stack, joined), evidence[:, 1]
    step_size = min(_STEP_SIZES, key=lambda size: outcomes.losses(stacked + size * steps).sum())

    least, corrected = -_ENDLESS, stacked + step_size * steps
    if data.n_rare > _FEW_RARE_ROWS or len(data.labels) > _FEW_ROWS:
        before = outcomes.losses(apply_stack(stack, scores))
        gains = (before - outcomes.losses(corrected)) / before.sum()
        # A step in the score at the edge of the range would break a monotonic constraint.
        can_skip = data.n_outputs == 1 and not any(column.direction for column in data.columns)
        means = mean_of(stack.weights, scores)[:, 0] if can_skip else np.zeros(len(gains))
        if (worth := _least_worth_searching(means, gains, outcomes.weights)) is None:
            return None
        least = worth
        corrected = np.where(means[:, None] >= least, corrected, apply_stack(stack, scores))
    local = LocalState([least, _ENDLESS], fuzzy_line, None, local_stack, step_size)
    return local, corrected[: len(cases[0])]


def _least_worth_searching(means: Floats, gains: Floats, weights: Floats) -> float | None:
    """The score above which searching pays best, or None if it does not pay at all."""
    order = np.argsort(-means, kind="stable")
    shares = np.cumsum(weights[order]) / weights.sum()
    # A few wide ranges leave little room to pick one by luck.
    leasts = [*means[order][np.searchsorted(shares, [0.05, 0.1, 0.25, 0.5])].tolist(), -_ENDLESS]
    profits = [
        gains[searched].sum() - _PRICE_OF_SEARCHING * weights[searched].sum() / weights.sum()
        for searched in (means >= least for least in leasts[::-1])
    ]
    return leasts[::-1][int(np.argmax(profits))] if max(profits) > _LEAST_GAIN else None
