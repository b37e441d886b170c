"""The core's booster against its twin, against LightGBM, and against its promises."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from rarekin import _core
from rarekin.model._schema import to_tree
from rarekin.training._boosting import BoosterSettings, FeatureKind, boost, find_edges
from tests.twins import boosting as twin

NUMBER, RISING, FALLING, CATEGORY = FeatureKind


def problem(n_rows=600, n_features=4, n_classes=2, seed=0, n_values=None):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_features, n_rows))
    signal = features[0] + np.sin(3 * features[-1]) + rng.logistic(size=n_rows) / 2
    labels = np.digitize(signal, np.quantile(signal, np.linspace(0.8, 1, n_classes)[:-1]))
    if n_values:
        features = (expit(features) * n_values).astype(int)
    return features.astype(np.float32), labels


def train(features, labels, kinds=None, weights=None, n_folds=0, threads=1, report=None, **chosen):
    """Return the member, its forest as a dictionary, and a function that bins features."""
    kinds = kinds or [NUMBER] * len(features)
    edges, rows = find_edges(features, kinds, labels), np.arange(len(labels))
    weights = np.ones(len(labels)) if weights is None else weights
    folds = rows % n_folds if n_folds else np.ones_like(rows)
    problem = features, edges, kinds, labels, weights, folds, max(n_folds, 1)
    (member,) = boost(*problem, [BoosterSettings(**chosen)], threads, report)
    return member, to_tree(member.forest), lambda features: twin.to_bins(features, edges)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1, 3, 7, 18]), st.integers(2, 9), st.booleans())
def test_it_grows_the_twins_trees(seed, n_features, max_leaves, with_gaps):
    rng = np.random.default_rng(seed)
    features, labels = problem(300, n_features, seed=seed, n_values=7)
    features[rng.random(features.shape) < 0.1 * with_gaps] = np.nan
    kinds = [[NUMBER, CATEGORY][at] for at in rng.integers(2, size=n_features)]
    # Unequal weights leave no two splits with the same gain.
    weights = rng.uniform(0.2, 2, len(labels))
    chosen = {"max_rounds": 3, "max_leaves": max_leaves, "learning_rate": 0.5, "min_hessian": 1.0}
    _, forest, to_bins = train(features, labels, kinds, weights, **chosen)
    expected = twin.boost(to_bins(features), kinds, labels, weights, BoosterSettings(**chosen))
    assert_allclose(twin.scores(forest, to_bins(features)), expected, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3, 11])
@pytest.mark.parametrize("random_thresholds", [False, True])
def test_leaves_take_newton_steps_from_all_rows_for_all_classes(n_classes, random_thresholds):
    features, labels = problem(n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(0, 2, len(labels))
    chosen = {"max_rounds": 8, "sample_size": 150.0, "random_thresholds": random_thresholds}
    _, forest, to_bins = train(features, labels, weights=weights, **chosen)
    current = np.tile(forest["base"].astype(float), (len(labels), 1))
    for leaves, values in twin.replay(forest, to_bins(features)):
        gradients, hessians = twin.derivatives(current, labels, weights)
        assert len(values) > 2
        for leaf, found in enumerate(values):
            own = gradients[leaves == leaf], hessians[leaves == leaf]
            assert_allclose(found, twin.step(*own, BoosterSettings()), atol=1e-4)
        current += values[leaves]


def test_it_equals_lightgbm_at_equal_settings():
    features, labels = problem(3000, 6, n_values=30)
    features[0, ::9] = np.nan
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(labels))
    chosen = {"max_rounds": 10, "max_leaves": 12, "min_hessian": 2.0, "max_step": 30.0}
    _, forest, to_bins = train(features, labels, weights=weights, **chosen)
    same = {"num_leaves": 12, "lambda_l2": 1, "min_sum_hessian_in_leaf": 2, "min_data_in_leaf": 0}
    same |= {"objective": "binary", "min_data_in_bin": 1, "num_threads": 1, "verbose": -1}
    peer = lightgbm.train(same, lightgbm.Dataset(features.T, labels, weight=weights), 10)
    expected = peer.predict(features.T, raw_score=True)
    assert_allclose(twin.scores(forest, to_bins(features))[:, 0], expected, atol=1e-3)


def test_a_small_sample_of_rows_loses_little():
    features, labels = problem(8000)
    losses = [
        log_loss(labels, expit(train(features, labels, n_folds=2, **own)[0].held_out))
        for own in ({"max_leaves": 8}, {"max_leaves": 8, "sample_size": 500.0})
    ]
    assert losses[1] < 1.03 * losses[0] < 0.7 * log_loss(labels, np.full(len(labels), 0.2))


def test_held_out_scores_never_saw_their_labels():
    features, labels = problem()
    flipped = labels.copy()
    flipped[::3] = np.random.default_rng(0).permutation(labels[::3])
    edges, kinds = find_edges(features, [NUMBER] * 4, labels), [NUMBER] * 4
    rest = np.ones(len(labels)), np.arange(len(labels)) % 3, 3, [BoosterSettings(max_rounds=16)], 1
    first, second = (boost(features, edges, kinds, own, *rest)[0] for own in (labels, flipped))
    assert_array_equal(first.held_out[::3], second.held_out[::3])
    assert roc_auc_score(labels, first.held_out) > 0.8


def test_the_forest_is_the_mean_of_the_folds_and_counts_its_rows():
    features, labels = problem()
    member, forest, to_bins = train(features, labels, n_folds=3, max_rounds=16)
    trees = list(twin.replay(forest, to_bins(features)))
    first_fold = forest["base"] + 3 * sum(values[leaves] for leaves, values in trees[:16])
    assert_allclose(member.held_out[::3], first_fold[::3], atol=1e-5)
    counts = [np.bincount(leaves, minlength=len(values)) for leaves, values in trees]
    assert_allclose(forest["leaf_covers"], np.concatenate(counts), atol=1)
    assert set(np.argsort(member.gains)[-2:]) == {0, 3}


def test_it_stops_early_on_noise():
    features, labels = problem()
    heard = []
    forest = train(features[1:3], labels, n_folds=2, min_rounds=0, report=heard.append)[1]
    assert len(forest["leaf_counts"]) == 2 * 16
    assert heard == [16, 32, 48]


@pytest.mark.parametrize("random_thresholds", [False, True])
def test_constraints_hold_against_the_data(random_thresholds):
    features, labels = problem(2000)
    features[3, ::7] = np.nan
    kinds, chosen = [RISING, NUMBER, NUMBER, FALLING], {"random_thresholds": random_thresholds}
    _, forest, to_bins = train(features, labels, kinds, max_rounds=30, **chosen)
    for feature, direction in (0, 1), (3, -1):
        swept = np.repeat(features[:, :30], 100, axis=1)
        swept[feature] = np.tile(np.linspace(-3, 3, 100), 30)
        changes = direction * np.diff(twin.scores(forest, to_bins(swept)).reshape(30, 100))
        assert changes.min() >= 0 < changes.max()


@pytest.mark.parametrize("n_classes", [2, 10])
def test_threads_and_instruction_sets_give_the_same_bits(simd_level, n_classes):
    features, labels = problem(1500, 20, n_classes)
    features[1, ::5] = np.nan
    chosen = {"n_folds": 3, "max_rounds": 5, "sample_size": 400.0, "feature_share": 0.9}
    chosen |= {"gain_noise": 0.5, "random_thresholds": n_classes > 2}
    found = train(features, labels, threads=3, **chosen)[0]
    _core.use_simd_level(_core.simd_levels()[0])
    expected = train(features, labels, **chosen)[0]
    _core.use_simd_level(simd_level)
    assert_array_equal(found.held_out, expected.held_out)


def test_an_error_in_the_report_stops_it():
    def interrupt(_):
        raise LookupError

    with pytest.raises(LookupError):
        train(*problem(), threads=2, report=interrupt, max_rounds=10**9)


@pytest.mark.parametrize(
    "bad",
    [{"max_leaves": 33}, {"l2": 0.0}, {"feature_share": 0.0}, {"weights": np.full(600, np.nan)}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError, match="out of range"):
        train(*problem(), **bad)
