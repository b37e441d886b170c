from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from rarekin import BFMIC, BFRMIC, FRNN, IFMIC, IFRMIC, Predictor, RarekinClassifier, _core, save
from rarekin.model._schema import to_tree
from rarekin.model.committee._state import (
    ForestState,
    LineState,
    MemberState,
    StackState,
    TreeState,
)
from tests.recommended.examples import bags, blobs, fit, orders
from tests.twins.shapley import cover, shapley_values, trees_of


def with_forest(forest, n_features):
    """The native model of a committee that is this forest alone, over ten bins of each column."""
    n_outputs = len(forest.base)
    X = np.random.default_rng(0).normal(size=(30, n_features))
    state = fit(X, np.arange(30) % max(n_outputs, 2))._model.committees
    edges = np.linspace(-1, 1, 9, dtype=np.float32)
    inputs, counts = np.arange(n_features, dtype=np.int64), np.full(n_features, 9, np.uint8)
    committee = replace(
        state.committees[0],
        members=[MemberState("", TreeState(inputs, counts, np.tile(edges, n_features), forest))],
        stack=StackState(np.ones(1), LineState(1.0, np.zeros(n_outputs))),
        local=None,
    )
    native = replace(state, committees=[committee]).native

    def explain(rows):
        features = _core.derive_features(to_tree(committee.features), rows, 1)
        means = np.zeros(len(features))
        own = features[:n_features].T
        bins = np.where(np.isnan(own), 0, 1 + np.searchsorted(edges, own))
        return bins, native.contributions(rows, inputs, n_features, means, 1)[0]

    return explain


def random_forest(rng, n_features, n_outputs, sizes, plain=False):
    """A `plain` tree has thresholds only, and half of them are chains, whose paths are longest."""
    splits = [np.arange(size - 1) for size in sizes]
    leaves = [own if plain and at % 2 else rng.integers(own + 1) for at, own in enumerate(splits)]
    n_splits, n_leaves = sum(sizes) - len(sizes), sum(sizes)
    return ForestState(
        base=np.zeros(n_outputs, np.float32),
        leaf_counts=np.array(sizes, np.uint8),
        split_leaves=np.concatenate(leaves).astype(np.uint8),
        split_features=rng.integers(n_features, size=n_splits, dtype=np.int32),
        split_lows=rng.integers(1 if plain else 8, size=n_splits, dtype=np.uint8),
        split_spans=rng.integers(8, size=n_splits, dtype=np.uint8),
        leaf_values=rng.normal(size=n_leaves * n_outputs).astype(np.float32),
        leaf_covers=rng.integers(1, 1000, n_leaves).astype(np.float32),
    )


@settings(max_examples=15)
@given(
    st.integers(0, 2**32),
    st.integers(1, 5),
    st.sampled_from([1, 3]),
    st.lists(st.integers(1, 32), min_size=1, max_size=3),
)
def test_trees_get_their_shapley_values(seed, n_features, n_outputs, sizes):
    rng = np.random.default_rng(seed)
    forest = random_forest(rng, n_features, n_outputs, sizes)
    rows = np.where(rng.random((3, n_features)) < 0.2, np.nan, rng.normal(size=(3, n_features)))
    for bins, found in zip(*with_forest(forest, n_features)(rows), strict=True):
        assert_allclose(found, shapley_values(forest, bins), atol=1e-9)


def as_shap_tree(forest, root):
    nodes = []

    def add(node):
        at, own = len(nodes), [-1, -1, -1, 0.0, 0.0, cover(forest, node)]
        nodes.append(own)
        if isinstance(node, int):
            own[4] = forest.leaf_values[node]
        else:
            own[:4] = add(node[3]), add(node[4]), node[0], node[2] + 0.5
        return at

    add(root)
    left, right, features, thresholds, values, covers = map(np.array, zip(*nodes, strict=True))
    return {
        "children_left": left,
        "children_right": right,
        "children_default": left,
        "features": features,
        "thresholds": thresholds,
        "values": values[:, None].astype(float),
        "node_sample_weight": covers,
    }


def test_the_shap_package_agrees_on_deep_trees():
    rng = np.random.default_rng(0)
    forest = random_forest(rng, 40, 1, [32] * 8, plain=True)
    bins, found = with_forest(forest, 40)(rng.normal(1, 1, (50, 40)))
    trees = [as_shap_tree(forest, root) for root in trees_of(forest)]
    expected = shap.TreeExplainer({"trees": trees}).shap_values(bins.astype(float))
    assert_allclose(found[:, :, 0], expected, atol=1e-6)


@pytest.mark.parametrize("probabilities", ["calibrated", "balanced"])
def test_they_are_in_the_users_columns_and_add_up(probabilities, tmp_path):
    X, y = orders()
    X["day"] = pd.date_range("2024-01-01", periods=len(X))
    model = fit(X, np.where(y == "fraud", "bad", "fine"), probabilities=probabilities)
    why = model.contributions(X)
    assert why.feature_names == list(X)
    assert_allclose(why.values.sum(1) + why.base_values, logit(model.predict_proba(X)[:, 0]))
    assert why.data[3, 1] == X["country"][3]
    save(model, tmp_path / "model")
    served = Predictor.load(tmp_path / "model", n_jobs=2)
    assert_array_equal(served.contributions(X[X.columns[::-1]]).values, why.values)
    assert_array_equal(served.contributions(X.iloc[9].to_dict()).values, why.values[9:10])
    assert_array_equal(served.feature_importances_, model.feature_importances_)
    taken = shap.Explanation(why.values, why.base_values, why.data, feature_names=why.feature_names)
    assert taken[:, "country"].values.tolist() == why.values[:, 1].tolist()


def test_without_neighbours_the_columns_explain_everything(monkeypatch):
    monkeypatch.setattr("rarekin.training.committee._region.fit_local", lambda *_: None)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(20, size=(4000, 3))).astype("category").assign(x=rng.random(4000))
    X.columns, y = list("abcx"), (X[0].cat.codes + X[1].cat.codes) % 7 == 0
    model = fit(X, y)
    assert model._model.committees.committees[0].features.pairs
    assert np.ptp(model.contributions(X[:300]).base_values) < 1e-4


def test_many_classes_have_a_last_axis():
    X, y = blobs(gap=4)
    y[:30], X[:30, 1] = 2, X[:30, 1] + 6
    model = fit(X, y)
    why = model.contributions(X)
    assert_allclose(np.exp(why.values.sum(1) + why.base_values), model.predict_proba(X))
    assert (why.top(1)[:30] == 1).mean() > 0.9


def test_a_planted_column_is_the_top_reason_and_noise_matters_least():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 5))
    planted = X[:, :4] > 2.2
    model = fit(X[:5000], (rng.random(8000) < np.where(planted.any(1), 0.8, 0.01))[:5000])
    rows = 5000 + np.flatnonzero(planted[5000:].sum(1) == 1)
    assert np.mean(model.contributions(X[rows]).top(1)[:, 0] == planted[rows].argmax(1)) >= 0.95
    assert model.feature_importances_.argmin() == 4
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_a_bags_summaries_count_for_their_column():
    X, y = bags()
    model = fit(X, y)
    why = model.contributions(X)
    assert_allclose(why.values.sum(1) + why.base_values, logit(model.predict_proba(X)[:, 1]))
    assert model.feature_importances_.argmax() == why.values[y == 1].mean(0).argmax() == 1


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [RarekinClassifier, IFMIC, IFRMIC, BFMIC, BFRMIC])
def test_the_instance_that_made_a_bag_stands_out(kind, n_classes, tmp_path):
    save(kind().fit(*bags(180, n_classes)), tmp_path / "model")
    model, (X, y) = Predictor.load(tmp_path / "model"), bags(90, n_classes, seed=1)
    scores = model.instance_scores(X)
    assert list(map(len, scores)) == list(map(len, X))
    rare = np.flatnonzero(y == 1)
    own = [scores[bag] if n_classes == 2 else scores[bag][:, 1] for bag in rare]
    assert np.mean([found.argmax() == 0 for found in own]) > 0.9
    shown = model.explain([X[bag] for bag in rare])
    place, item = next((at, item) for at, item in enumerate(shown) if item.judged == 1)
    assert item.instances[0] == (own[place].argmax(), pytest.approx(own[place].max()))
    assert "Its instances" in repr(item)


def test_other_models_say_what_they_lack(tmp_path):
    X, y = blobs()
    save(FRNN().fit(X, y), tmp_path / "model")
    served = Predictor.load(tmp_path / "model")
    assert not hasattr(served, "feature_importances_") and not hasattr(served, "threshold_")
    with pytest.raises(ValueError, match="Only a RarekinClassifier"):
        served.contributions(X)
    with pytest.raises(ValueError, match="trained on bags"):
        fit(X, y).instance_scores(X)
