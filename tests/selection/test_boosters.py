"""Boosted members run in the core, with their own libraries as the oracle."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, early_stopping
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from xgboost import XGBClassifier, XGBRFClassifier

import rarekin
from rarekin import KNORAU, PoolVote, Predictor
from rarekin.training.selection.boosters import _lightgbm

CODED = 3
"""The feature that holds the codes of categories."""


def lightgbm(**options):
    shared = {"n_estimators": 6, "min_child_samples": 2, "min_data_per_group": 2, "cat_smooth": 1}
    return LGBMClassifier(verbose=-1, n_jobs=1, **shared | options)


def xgboost(kind=XGBClassifier, **options):
    return kind(n_jobs=1, **{"n_estimators": 6, "min_child_weight": 0} | options)


def problem(rng, n_classes=2, n_rows=300, n_codes=9, gaps=True):
    X = rng.normal(size=(n_rows, 5)) * [1, 1e6, 1, 1, 1e-6]
    X[:, 2] = X[:, 2].round()
    X[:, CODED] = rng.integers(n_codes, size=n_rows)
    score = X[:, 0] + (X[:, 2] == 0) + 2 * (X[:, CODED] % 3 == 1) + rng.normal(size=n_rows)
    y = score.argsort().argsort() * n_classes // n_rows
    if gaps:
        X[:, [0, CODED]] = np.where(rng.random((n_rows, 2)) < 0.15, np.nan, X[:, [0, CODED]])
    return X, y


def compiled(members, X, y):
    model = PoolVote(members, prefit=True, voting="soft").fit(X, y)
    assert not model._model.python_stages
    return model


def near_the_thresholds(model, X, rng, gaps=True):
    """Rows on and just beside the splits, with zeros, new codes, and gaps where none were seen."""
    state = model._model.selector.pool.boosted
    splits = (state.nodes.left >= 0) & (np.abs(state.nodes.threshold) < 1e30)
    queries = X[rng.integers(len(X), size=330)]
    for feature in {*range(X.shape[1])} - {CODED}:
        reads_it = state.input_features[state.nodes.feature] == feature
        on = rng.choice(np.append(state.nodes.threshold[splits & reads_it], 0), len(queries))
        queries[:, feature] = on * (1 + rng.choice([0, 3e-16, -3e-16, 6e-8, -6e-8], len(on)))
    queries[::11, CODED] = rng.choice([-1, 40, 1e5, 1.5], len(queries[::11]))
    return np.where(gaps & (rng.random(queries.shape) < 0.05), np.nan, queries)


def assert_answers_as_its_library(model, members, queries):
    found = model.explain(queries)
    for position, member in enumerate(members):
        expected = member.predict_proba(queries)
        assert_allclose(found.member_probabilities[:, position], expected, rtol=0, atol=1e-6)
        is_clear = np.diff(np.sort(expected))[:, -1] > 1e-5
        assert_array_equal(found.votes[is_clear, position], member.predict(queries)[is_clear])
    # Blocks of these sizes take different paths through the core.
    for size in (1, 3, 20, 70):
        alone = model.explain(queries[-size:]).member_probabilities
        assert_array_equal(alone, found.member_probabilities[-size:])


LIGHTGBM = [
    {},
    {"zero_as_missing": True},
    {"use_missing": False},
    {"boosting_type": "dart"},
    {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
    {"sigmoid": 0.6, "class_weight": "balanced"},
    {"min_child_samples": 1000},
    {"max_cat_to_onehot": 20, "num_leaves": 100},
]
XGBOOST = [
    {},
    {"missing": 0},
    {"booster": "dart", "rate_drop": 0.5},
    {"kind": XGBRFClassifier},
    {"num_parallel_tree": 2, "subsample": 0.5, "base_score": 0.3},
    {"gamma": 1e6},
    {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 100},
]
SCIKIT_LEARN = [{}, {"init": "zero"}, {"max_leaf_nodes": 20, "max_depth": None}]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), n_classes=st.sampled_from([2, 3]), coded=st.booleans())
def test_lightgbm_and_xgboost_answer_as_their_libraries(simd_level, seed, n_classes, coded):
    rng = np.random.default_rng(seed)
    X, y = problem(rng, n_classes)
    kinds = {"feature_types": list("qqqcq"), "enable_categorical": True} if coded else {}
    members = [
        lightgbm(**options).fit(X, y, categorical_feature=[CODED] * coded)
        for options in rng.choice(LIGHTGBM, 3, replace=False)
    ]
    members += [xgboost(**options | kinds).fit(X, y) for options in rng.choice(XGBOOST, 3, False)]
    model = compiled(members, X, y)
    assert_answers_as_its_library(model, members, near_the_thresholds(model, X, rng))


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), n_classes=st.sampled_from([2, 4]))
def test_gradient_boosting_answers_as_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    X, y = problem(rng, n_classes, 151, gaps=False)
    every = SCIKIT_LEARN + [{"loss": "exponential"}] * (n_classes == 2)
    members = [GradientBoostingClassifier(n_estimators=3, **own).fit(X, 5 - y) for own in every]
    model = compiled(members, X, 5 - y)
    assert_answers_as_its_library(model, members, near_the_thresholds(model, X, rng, gaps=False))


def test_gradient_boosting_breaks_a_tie_as_scikit_learn_and_refuses_gaps():
    X, y = np.ones((4, 1)), np.array([0, 1, 0, 1])
    member = GradientBoostingClassifier(n_estimators=2).fit(X, y)
    model = compiled([member], X, y)
    assert_array_equal(model.explain(X).votes[:, 0], member.predict(X))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X * np.nan)


@pytest.mark.parametrize(
    ("make", "n_classes"),
    [
        (lambda: lightgbm(num_leaves=256, max_bin=2000, min_child_samples=1), 2),
        (lambda: lightgbm(num_leaves=400, min_child_samples=1), 2),
        (lambda: lightgbm(objective="cross_entropy"), 2),
        (lambda: xgboost(tree_method="exact", gamma=2, max_depth=8), 2),
        (lambda: xgboost(objective="multi:softmax"), 3),
        (lambda: xgboost(n_estimators=300), 2),
    ],
    ids=["many thresholds", "huge trees", "cross-entropy", "pruned", "softmax", "many trees"],
)
def test_large_and_less_usual_boosters(make, n_classes):
    rng = np.random.default_rng(0)
    X, y = problem(rng, n_classes, 4000)
    model = compiled(members := [make().fit(X, y)], X, y)
    assert_answers_as_its_library(model, members, near_the_thresholds(model, X, rng))


def test_splits_of_hundreds_of_categories(simd_level):
    X, y = problem(np.random.default_rng(0), 2, 5000, n_codes=1300)
    kinds = {"feature_types": list("qqqcq"), "max_cat_threshold": 2000, "max_depth": 3}
    members = [xgboost(enable_categorical=True, **kinds).fit(X, y)]
    model = compiled(members, X, y)
    assert len(np.unique(model._model.selector.pool.boosted.categories)) > 1024
    assert_answers_as_its_library(model, members, X[:600])


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
def test_the_best_iteration_is_the_last():
    rng = np.random.default_rng(0)
    (X, y), held_out = problem(rng, 3), [problem(rng, 3)]
    members = [
        lightgbm(n_estimators=99).fit(
            X, y, eval_set=held_out, callbacks=[early_stopping(9, False)]
        ),
        xgboost(n_estimators=99, early_stopping_rounds=9).fit(X, y, eval_set=held_out, verbose=0),
    ]
    assert members[0].best_iteration_ < 80 and members[1].best_iteration < 80
    assert_answers_as_its_library(compiled(members, X, y), members, X)


def frame(seed, shops):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "net amount": rng.normal(size=400),
            "shop": pd.Categorical(rng.choice([*shops, None], 400), shops),
            "floor": pd.Categorical(rng.choice([30, 10, 20], 400)),
            "size": pd.Categorical(rng.choice([*"SML", None], 400), [*"SML"], ordered=True),
            "band": pd.cut(rng.random(400), [0, 0.3, 0.6, 1], labels=[0.3, 0.6, 1.0]),
            "open": rng.random(400) < 0.5,
        }
    )
    signs = [table.shop.isin(shops[::3]), table.floor == 20, table["size"] == "S", table.open]
    signs += [table.band.cat.codes == 1, table["net amount"] > 0]
    return table, (sum(sign * 1 for sign in signs) + rng.normal(size=400) > 3).to_numpy(int)


SHOPS = [f"shop {number}" for number in range(45)]


@pytest.fixture(scope="module")
def frame_members():
    """Each knows other categories in another order, and some read other columns."""
    xgb_columns = ["size", "shop", "net amount", "floor"]
    views = [slice(None), ["open", "shop", "net amount"], xgb_columns, ["net amount"]]
    shops = [SHOPS, [*SHOPS[:5:-1], "café"], SHOPS[::-1], SHOPS]
    members = [lightgbm(), lightgbm(), xgboost(enable_categorical=True), LogisticRegression()]
    for seed, (member, view) in enumerate(zip(members, views, strict=True)):
        table, y = frame(seed, shops[seed])
        member.fit(table.loc[:, view], y)
    return members, views


@pytest.mark.filterwarnings("error:Column 'shop' has values")
def test_categorical_columns_reach_each_member_under_its_own_codes(frame_members):
    members, views = frame_members
    # The selection set lacks most of the categories, and has its columns in another order.
    table, y = frame(7, SHOPS[:4])
    model = compiled(members, table.iloc[:, ::-1], y)
    queries = frame(8, SHOPS)[0]
    found = model.explain(queries.iloc[:, ::-1]).member_probabilities
    for position, (member, view) in enumerate(zip(members, views, strict=True)):
        assert_allclose(found[:, position], member.predict_proba(queries.loc[:, view]), atol=1e-6)
    queries = frame(9, ["café", "new", *SHOPS])[0]
    found = model.explain(queries.iloc[:, ::-1]).member_probabilities
    for position in (0, 1):
        expected = members[position].predict_proba(queries.loc[:, views[position]])
        assert_allclose(found[:, position], expected, atol=1e-6)


def test_xgboost_categories_outside_ascii():
    table, y = frame(0, ["café", "größe", "plain", "東京"])
    table = table[["shop", "net amount"]]
    members = [xgboost(enable_categorical=True).fit(table, y)]
    assert_answers_as_its_library(compiled(members, table, y), members, table)


def test_a_saved_selector_serves_records_without_the_libraries(frame_members, tmp_path):
    model = KNORAU(frame_members[0], prefit=True, voting="soft").fit(*frame(7, SHOPS))
    rarekin.save(model, path := tmp_path / "model.rk")
    queries = frame(8, SHOPS)[0]
    expected, predictor = model.predict_proba(queries), Predictor.load(path)
    records = queries.astype(object).where(queries.notna(), None)
    records = records.to_dict("records")
    assert_array_equal([predictor.predict_proba(own)[0] for own in records[:30]], expected[:30])
    assert_array_equal(predictor.predict_proba(pl.DataFrame(records)), expected)
    program = (
        f"import sys, rarekin; rarekin.Predictor.load({str(path)!r}).predict({records[0]!r});"
        "rarekin.KNORAU; assert not {'lightgbm', 'xgboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_boosters_inside_an_ensemble():
    X, y = problem(np.random.default_rng(0), 3, gaps=False)
    bagging = BaggingClassifier(lightgbm(), 3, max_features=3, random_state=0).fit(X, 2 * y)
    assert_allclose(compiled(bagging, X, 2 * y).predict_proba(X), bagging.predict_proba(X))


def log_loss_by_hand(y, scores):
    chances = 1 / (1 + np.exp(-scores))
    return chances - y, chances * (1 - chances)


@pytest.mark.parametrize(
    ("member", "n_classes"),
    [
        (lightgbm(linear_tree=True), 2),
        (lightgbm(objective="multiclassova"), 3),
        (xgboost(objective=log_loss_by_hand), 2),
        (xgboost(booster="gblinear", min_child_weight=None), 2),
        (xgboost(multi_strategy="multi_output_tree"), 3),
        (GradientBoostingClassifier(n_estimators=2, init=GaussianNB()), 2),
    ],
)
def test_anything_unusual_is_called_from_python(member, n_classes):
    X, y = problem(np.random.default_rng(0), n_classes, gaps=False)
    model = PoolVote([member.fit(X, y)], prefit=True, voting="soft").fit(X, y)
    assert model._model.python_stages
    assert_allclose(model.explain(X).member_probabilities[:, 0], member.predict_proba(X))


def test_a_dump_that_is_misread_costs_only_speed(monkeypatch):
    X, y = problem(np.random.default_rng(0))
    members = [lightgbm().fit(X, y), xgboost().fit(X, y)]
    read = _lightgbm._tree
    monkeypatch.setattr(_lightgbm, "_tree", lambda block, factor: read(block, 2 * factor))
    model = PoolVote(members, prefit=True, voting="soft").fit(X, y)
    assert model._model.selector.pool.boosted.scores.members.tolist() == [1]
    assert_answers_as_its_library(model, members, X)
