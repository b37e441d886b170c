"""The members of boosted trees."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from rarekin.model._schema import Floats
from rarekin.model.committee._state import ForestState, MemberState, Singles, TreeState
from rarekin.training._boosting import BoosterSettings, boost, find_edges
from rarekin.training._folds import Indices
from rarekin.training.committee._data import Role, TrainingData
from rarekin.training.committee._features import Features
from rarekin.training.committee._stack import Member

# A date's bins are wide, so that no tree can pick out the days on which something happened.
_MOST_PERIODS, _SHORTEST_PERIOD = 16, 14 * 86_400
_SECONDS_BEFORE_PROGRESS = 3


def choose_settings(data: TrainingData, n_features: int) -> dict[str, BoosterSettings]:
    """Best splits find sharp thresholds and the few columns that matter. Random ones smooth."""
    # A tree follows one class, whose rows and their look-alikes are all that it needs.
    # Small steps make the answers depend less on the seed, and a small table can afford them.
    shared = BoosterSettings(
        sample_size=max(3000.0, 4.0 * data.n_rare),
        learning_rate=float(np.interp(len(data.labels), [10_000, 50_000], [0.025, 0.05])),
    )
    if data.n_outputs > 1:
        shared = BoosterSettings(
            sample_size=max(1000.0, len(data.labels) / 16),
            learning_rate=0.16,
            # Every leaf holds a value for each class.
            max_rounds=int(np.clip(12_000 // data.n_outputs, 32, 500)),
        )
    return {
        "best-split trees": shared._replace(
            feature_share=min(0.5 if n_features > 8 else 0.7, 5 / n_features**0.5),
            gain_noise=0.5,
            l2=2.0,
        ),
        "random-split trees": shared._replace(
            learning_rate=1.4 * shared.learning_rate,
            feature_share=min(1.0, 10 / n_features**0.5),
            random_thresholds=True,
            l2=0.5,
            min_hessian=0.02,
        ),
    }


def fit_trees(
    features: Features, data: TrainingData, seed: int, threads: int
) -> tuple[list[Member], Floats]:
    """Return the members, and each feature's share of their gain."""
    inputs = np.flatnonzero([own.kind is not None for own in features.items])
    values = features.values if len(inputs) == len(features.items) else features.values[inputs]
    kinds = [own.kind for own in features.items if own.kind is not None]
    edges = find_edges(values, kinds, data.labels)
    for place, feature in enumerate(inputs):
        column = features.items[feature].columns[0]
        if data.columns[column].role is Role.TIME:
            edges[place] = _periods(data.table[:, column], values[place])

    named, rng = choose_settings(data, len(inputs)), np.random.default_rng(seed)
    settings = [own._replace(seed=int(rng.integers(2**62))) for own in named.values()]
    # tqdm stays silent unless it has a terminal.
    with tqdm(
        desc="Boosting", unit=" rounds", delay=_SECONDS_BEFORE_PROGRESS, leave=False, disable=None
    ) as bar:
        boosted = boost(
            *(values, edges, kinds, data.labels, data.weights, data.folds, data.n_folds),
            settings,
            threads,
            None if bar.disable else lambda rounds: bar.update(rounds - bar.n),
        )
    shares = np.zeros(len(features.items))
    shares[inputs] = np.mean([own.gains / (own.gains.sum() or 1) for own in boosted], axis=0)
    members = [
        Member(MemberState(name, _export(own.forest, inputs, edges)), own.held_out)
        for name, own in zip(named, boosted, strict=True)
    ]
    return members, shares


def _periods(times: Floats, feature: Singles) -> Singles:
    """Edges that cut the time into periods of equal length."""
    first, last = np.nanmin(times), np.nanmax(times)
    count = int(np.clip((last - first) / _SHORTEST_PERIOD, 1, _MOST_PERIODS))
    ends = np.linspace(first, last, count + 1)[1:-1]
    return np.unique(np.array([feature[times <= end].max() for end in ends], np.float32))


def _export(forest: ForestState, inputs: Indices, edges: list[Singles]) -> TreeState:
    """Keep only the features on which the trees split."""
    is_used = np.bincount(forest.split_features, minlength=len(inputs)) > 0
    is_used[0] |= not is_used.any()
    kept = [own for own, used in zip(edges, is_used, strict=True) if used]
    places = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
    return TreeState(
        inputs[is_used].astype(np.int64),
        np.array([len(own) for own in kept], np.uint8),
        np.concatenate(kept),
        replace(forest, split_features=places[forest.split_features]),
    )
