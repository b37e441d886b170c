"""The stages of training one committee."""

from typing import NamedTuple

import numpy as np

from rarekin.model._schema import Floats
from rarekin.model.committee._operating_point import Curve
from rarekin.model.committee._state import CommitteeState
from rarekin.training._folds import Indices
from rarekin.training._workers import Workers
from rarekin.training.committee._curve import fit_curve
from rarekin.training.committee._data import TrainingData
from rarekin.training.committee._features import fit_features
from rarekin.training.committee._linear import fit_linear
from rarekin.training.committee._region import fit_neighbourhood
from rarekin.training.committee._stack import Outcomes, apply_stack, fit_stack
from rarekin.training.committee._trees import fit_trees

_VALUES_STACKED, _ROWS_AVERAGED = 200_000, 5000


class Committee(NamedTuple):
    state: CommitteeState
    region_rows: Indices
    column_shares: Floats
    """Each column's share of the trees' gain."""
    feature_means: Floats
    curve: Curve | None


def train_committee(data: TrainingData, seed: int, workers: Workers) -> Committee:
    """The seed drives the trees alone. Other draws are fixed, which keeps the alerts steady."""
    rng = np.random.default_rng(0)
    features = fit_features(data, workers)
    members, shares = fit_trees(features, data, seed, workers.threads)
    members += fit_linear(features, data, rng, workers)

    held_out = np.array([member.held_out for member in members])
    rows, weights = data.sample(_VALUES_STACKED // max(data.n_outputs, 8), rng)
    stack = fit_stack(held_out[:, rows], Outcomes(data.labels[rows], weights, data.prior))
    near = fit_neighbourhood(features, shares, held_out, stack, data, rng, workers.threads)

    column_shares = np.zeros(len(data.columns))
    for feature, share in zip(features.items, shares, strict=True):
        column_shares[list(feature.columns)] += share / len(feature.columns)
    states = [member.state for member in members]
    state = CommitteeState(features.state, states, stack, near.axes, near.region, near.local)
    sample = features.values[:, :: len(data.labels) // _ROWS_AVERAGED + 1]
    means, curve = np.nan_to_num(sample).mean(axis=1, dtype=np.float64), None
    if data.n_outputs == 1:
        scores = apply_stack(stack, held_out)[:, 0]
        curve = fit_curve(scores, data.labels, data.weights, near.corrected)
    return Committee(state, near.rows, column_shares, means, curve)
