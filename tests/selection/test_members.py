"""Compiled members answer as scikit-learn's own do, and other members work through Python."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.ensemble import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
)
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from rarekin import KNOP, KNORAE, METADES, METADESOracle, PoolVote, SingleBest, StaticSelection
from rarekin.pools import BalancedPool, LogisticPerceptron

NAMES = np.array(["rare", "common", "other"])


def data(n_classes=2):
    X, y = make_classification(300, 7, n_informative=4, n_classes=n_classes, random_state=0)
    return X, NAMES[y]


def outputs(pool, X, y, *, native, soft=True):
    model = PoolVote(pool, prefit=True, voting="soft" if soft else "hard").fit(X, y)
    assert (not model._model.python_stages) == native
    return model.explain(X)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_compiled_members_equal_scikit_learns(simd_level, n_classes):
    X, y = data(n_classes)
    with_probabilities = [
        linear_model.LogisticRegression(),
        linear_model.SGDClassifier("log_loss"),
        linear_model.SGDClassifier("modified_huber"),
        LinearDiscriminantAnalysis(),
        LogisticPerceptron(),
        DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
        DecisionTreeClassifier(max_leaf_nodes=20),
        DecisionTreeClassifier(min_samples_split=1000),
        ExtraTreeClassifier(),
    ]
    without = [
        linear_model.Perceptron(),
        linear_model.RidgeClassifier(fit_intercept=False),
        LinearSVC(),
    ]
    for members, soft in [(with_probabilities, True), (without + with_probabilities, False)]:
        found = outputs([m.fit(X[:150], y[:150]) for m in members], X, y, native=True, soft=soft)
        for position, member in enumerate(members):
            assert_array_equal(found.votes[:, position], member.predict(X))
            if soft:
                assert_allclose(
                    found.member_probabilities[:, position], member.predict_proba(X), atol=1e-12
                )


def test_trees_round_to_float32_and_route_missing_values():
    X, y = data()
    X[::5, 0] = np.nan
    X[(y == "rare") & (X[:, 2] > 0), 1] = np.nan  # invites splits on missingness itself
    members = [
        kind(random_state=0).fit(X, y) for kind in (DecisionTreeClassifier, ExtraTreeClassifier)
    ]
    thresholds = np.concatenate([member.tree_.threshold for member in members])
    rng = np.random.default_rng(0)
    queries = rng.choice(thresholds[np.isfinite(thresholds)], (3000, 7))
    queries *= 1 + rng.choice([0, 1e-9, -1e-9, 6e-8, -6e-8, np.nan], queries.shape)
    votes = PoolVote(members, prefit=True).fit(X, y).explain(queries).votes
    assert_array_equal(votes.T, [member.predict(queries) for member in members])


@pytest.mark.parametrize(
    ("ensemble", "native"),
    [
        (RandomForestClassifier(5, max_depth=5), True),
        (ExtraTreesClassifier(5), True),
        (BalancedRandomForestClassifier(5), True),
        (BalancedBaggingClassifier(n_estimators=5), True),
        (BalancedPool(n_estimators=5), True),
        (BaggingClassifier(max_features=3), True),
        (BaggingClassifier(linear_model.LogisticRegression(), bootstrap_features=True), True),
        (BaggingClassifier(GaussianNB(), max_features=3), False),
        (EasyEnsembleClassifier(2, AdaBoostClassifier(n_estimators=3)), False),
        (
            VotingClassifier([("a", GaussianNB()), ("b", ExtraTreeClassifier())], voting="soft"),
            False,
        ),
        (make_pipeline(StandardScaler(), RandomForestClassifier(5)), False),
        (make_sampling_pipeline(RandomUnderSampler(), RandomForestClassifier(5)), True),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("container", [np.asarray, lambda X: pd.DataFrame(X).add_prefix("x")])
def test_the_plain_soft_vote_is_the_ensembles_own(ensemble, native, container):
    X, y = data(3)
    X = container(X)
    ensemble.fit(X[:150], y[:150])
    assert_allclose(
        outputs(ensemble, X, y, native=native).probabilities, ensemble.predict_proba(X), atol=1e-12
    )


def test_boosted_members_keep_their_labels():
    X, y = data()
    y = np.where(y == "rare", 2, 1)
    boosted = AdaBoostClassifier(n_estimators=4).fit(X, y)
    assert_array_equal(outputs(boosted, X, y, native=True).votes.T, [m.predict(X) for m in boosted])


def test_a_subclass_is_not_compiled():
    class Contrary(DecisionTreeClassifier):
        def predict(self, X):
            return np.where(super().predict(X) == "rare", "common", "rare")

    X, y = data()
    found = outputs([Contrary().fit(X, y)], X, y, native=False, soft=False)
    assert (found.predictions != y).all()


def test_classes_are_aligned_by_label():
    X, y = data(3)
    seen = y != "other"
    members = [
        kind().fit(X[seen], y[seen])
        for kind in (GaussianNB, ExtraTreeClassifier, linear_model.LogisticRegression)
    ]
    members.append(DecisionTreeClassifier().fit(X[~seen], y[~seen]))
    for rows in (slice(None), seen):  # the selection set lacks a class too
        found = outputs(members, X[rows], y[rows], native=False)
        assert found.classes.tolist() == ["common", "other", "rare"]
        for position, member in enumerate(members[:3]):
            expected = np.insert(member.predict_proba(X[rows]), 1, 0, axis=1)
            assert_allclose(found.member_probabilities[:, position], expected, atol=1e-12)
        assert (found.member_probabilities[:, 3] == [0, 1, 0]).all()


def test_members_get_their_own_columns_of_a_data_frame():
    X, y = data()
    frame = (
        pd.DataFrame(X)
        .add_prefix("x ")
        .assign(kind=pd.Categorical(np.where(X[:, 0] > 0, "p", "q")))
    )
    frame.loc[::7, "x 6"] = np.nan
    by_name = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["x 1"]))
    views = [frame, frame, frame[["x 6", "x 2"]], frame[["x 3", "x 1"]]]
    members = [
        make_pipeline(by_name, linear_model.LogisticRegression()),
        LGBMClassifier(n_estimators=3, verbose=-1),
        DecisionTreeClassifier(),
        GaussianNB(),
    ]
    expected = [m.fit(view, y).predict_proba(view) for m, view in zip(members, views, strict=True)]
    found = outputs(members, frame, y, native=False)
    assert_allclose(found.member_probabilities.swapaxes(0, 1), expected)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_pipeline_may_encode_text_for_its_ensemble(sparse):
    X, y = data()
    frame = pd.DataFrame({"code": X[:, 0].round(1).astype(str)})
    pool = make_pipeline(OneHotEncoder(sparse_output=sparse), RandomForestClassifier(3)).fit(
        frame, y
    )
    assert_allclose(outputs(pool, frame, y, native=False).probabilities, pool.predict_proba(frame))


def test_frozen_members_are_not_retrained():
    X, y = data()
    frozen = DecisionTreeClassifier(max_depth=2).fit(X[:40], y[:40])
    mixed = KNORAE([FrozenEstimator(frozen), GaussianNB()]).fit(X, y)
    assert_array_equal(mixed.explain(X).votes[:, 0], frozen.predict(X))
    assert len(mixed.selection_rows_) < len(X)
    assert len(KNORAE([FrozenEstimator(frozen)] * 2).fit(X, y).selection_rows_) == len(X)


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ([], "empty list"),
        (GaussianNB(), "list of classifiers"),
        ("forest", "list of classifiers"),
        (GradientBoostingClassifier(), "not a pool.*list of several"),
        (LGBMClassifier(), "not a pool.*list of several"),
        ([linear_model.Ridge()], "not a classifier"),
    ],
)
def test_what_is_not_a_pool_is_refused(pool, message):
    with pytest.raises((TypeError, ValueError), match=message):
        KNORAE(pool).fit(*data())


@pytest.mark.parametrize("method", [SingleBest, StaticSelection])
def test_static_methods_run_only_their_chosen_members(method):
    X, y = data()
    members = [DummyClassifier(), GaussianNB(), DummyClassifier(), DecisionTreeClassifier()]
    members = [member.fit(X, y) for member in members]
    model = method(members, prefit=True, voting="soft").fit(X, y)
    members[0].predict = members[2].predict = None
    chosen = [3] if method is SingleBest else [1, 3]
    assert model.explain(X).members.tolist() == chosen
    assert_allclose(
        model.predict_proba(X), np.mean([members[i].predict_proba(X) for i in chosen], axis=0)
    )


@pytest.mark.parametrize("labels", [[-1, 1], [1, 2], [0, 2], ["b", "a"]])
def test_frozen_members_of_a_voting_ensemble_keep_their_labels(labels):
    X, y = data()
    y = np.take(labels, y == "rare")
    members = [GaussianNB().fit(X, y), DecisionTreeClassifier(max_depth=3).fit(X, y)]
    voting = VotingClassifier([(str(at), FrozenEstimator(own)) for at, own in enumerate(members)])
    votes = outputs(voting.fit(X, y), X, y, native=False).votes
    assert_array_equal(votes.T, [member.predict(X) for member in members])


@pytest.mark.parametrize("labels", [[1, 2, 3], [0, 1, 5], ["a", "b", "c"]])
@pytest.mark.parametrize("ensemble", [RandomForestClassifier(3), BaggingClassifier()])
def test_members_taken_out_of_their_ensemble_are_refused(labels, ensemble):
    X, y = data(3)
    y = np.take(labels, np.unique(y, return_inverse=True)[1])
    members = list(ensemble.fit(X, y).estimators_)
    for pool in (members, [GaussianNB().fit(X, y), *members]):
        with pytest.raises(ValueError, match="pass it whole"):
            KNORAE(pool, prefit=True).fit(X, y)


@pytest.mark.parametrize("is_linear", [False, True])
def test_lightgbm_names_with_spaces_are_matched(is_linear):
    X, y = data()
    frame = pd.DataFrame(X).add_prefix("x ")
    member = LGBMClassifier(n_estimators=3, linear_tree=is_linear, verbose=-1).fit(frame, y)
    found = outputs([member], frame.iloc[:, ::-1], y, native=not is_linear)
    assert_allclose(found.probabilities, member.predict_proba(frame))
    with pytest.raises(ValueError, match=r"lacks.*x_0"):
        outputs([member], frame.rename(columns={"x 0": "other"}), y, native=False)


def test_a_fitted_pipeline_gets_float32_as_it_is():
    X, y = data()
    X = (X + 1e6).astype(np.float32)
    pool = make_pipeline(StandardScaler(), ExtraTreesClassifier(5, random_state=0)).fit(X, y)
    queries = X + np.float32(0.25)
    assert (pool.predict_proba(queries) != pool.predict_proba(queries.astype(float))).any()
    model = PoolVote(pool, prefit=True, voting="soft").fit(X, y)
    assert_allclose(model.predict_proba(queries), pool.predict_proba(queries))


def test_a_gap_matters_only_to_the_members_that_read_it():
    X, y = data()
    frame = pd.DataFrame(X).add_prefix("x").assign(x0=np.where(X[:, 0] > 1, np.nan, X[:, 0]))
    linear = linear_model.LogisticRegression().fit(frame[["x1", "x2"]], y)
    found = outputs([linear, DecisionTreeClassifier().fit(frame, y)], frame, y, native=True)
    assert_allclose(found.member_probabilities[:, 0], linear.predict_proba(frame[["x1", "x2"]]))


def test_a_pool_of_one_member_is_refused():
    with pytest.raises(ValueError, match=r"one member.*PoolVote"):
        KNORAE([GaussianNB()]).fit(*data())


@pytest.mark.parametrize("method", [KNOP, METADES, METADESOracle])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_profiles_of_zeros_and_ones_are_searched_as_any_others(simd_level, method, n_classes):
    X, y = data(n_classes)
    y = np.unique(y, return_inverse=True)[1]
    forest = RandomForestClassifier(35, random_state=0).fit(X[:100], y[:100])
    supplied = np.stack([tree.predict_proba(X) for tree in forest], axis=1)
    assert np.isin(supplied, [0, 1]).all()
    native = method(forest, prefit=True, random_state=0).fit(X[50:250], y[50:250]).explain(X)
    model = method("precomputed", random_state=0)
    expected = model.fit(X[50:250], y[50:250], predictions=supplied[50:250]).explain(
        X, predictions=supplied
    )
    for stage in ("neighbors", "distances", "competence", "probabilities"):
        assert_array_equal(getattr(native, stage), getattr(expected, stage))


@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32),
    n_classes=st.sampled_from([2, 3, 7]),
    shape=st.sampled_from([{}, {"max_depth": 1}, {"max_depth": 5}, {"min_samples_leaf": 3}]),
    voting=st.sampled_from(["hard", "soft"]),
)
def test_forests_answer_as_their_trees_in_batches_of_any_size(
    simd_level, seed, n_classes, shape, voting
):
    rng = np.random.default_rng(seed)
    n_rows, gaps = rng.choice([40, 400, 3000]), rng.choice([0, 0.1])
    X = rng.normal(size=(n_rows, 4)).round(rng.choice([0, 6]))
    X[rng.random(X.shape) < gaps] = np.nan
    y = rng.permutation(np.arange(n_rows) % n_classes)
    forest = RandomForestClassifier(3 if n_rows > 400 else 35, random_state=0, **shape)
    forest.fit(X, y, sample_weight=rng.random(n_rows) + 0.5)
    thresholds = np.concatenate([tree.tree_.threshold for tree in forest])
    queries = rng.choice([0.0, -0.0, *thresholds[np.isfinite(thresholds)]], (4400, 4))
    queries *= 1 + rng.choice([0, 1e-9, -1e-9, 6e-8, -6e-8], queries.shape)
    queries[2000:][rng.random((2400, 4)) < 0.1] = np.nan
    expected = np.stack([tree.predict_proba(queries) for tree in forest], axis=1)
    model = PoolVote(forest, prefit=True, voting=voting).fit(X, y)
    for size in (1, 5, 70, 4400):
        found = model.explain(queries[-size:])
        assert_array_equal(found.votes, expected[-size:].argmax(axis=2))
        if voting == "soft":
            assert_allclose(found.member_probabilities, expected[-size:], atol=1e-12)
