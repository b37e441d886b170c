"""The scikit-learn contract, and ordinary but awkward input."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import rarekin
from rarekin import KNORABI, KNORAU
from rarekin.pools import BalancedPool, bagged_perceptrons
from tests.selection.examples import METHODS, X, forest, local_accuracy, make, y

every_method = pytest.mark.parametrize("name", METHODS)


@every_method
def test_scikit_learns_checks(name):
    check_estimator(make(name, BalancedPool(n_estimators=5)), on_skip=None)


@every_method
def test_a_row_gets_one_answer(name, monkeypatch):
    model = make(name, forest, prefit=True, n_jobs=1).fit(X[200:], y[200:])
    queries = X[:200] + np.random.default_rng(0).normal(size=X[:200].shape)
    expected = model.predict_proba(queries)
    assert ((expected >= 0) & (expected <= 1)).all()
    assert_allclose(expected.sum(axis=1), 1)
    assert_array_equal(model.predict(queries), expected.argmax(axis=1))
    assert_array_equal([model.predict_proba(row[None])[0] for row in queries[:20]], expected[:20])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(queries), expected)
    with ThreadPoolExecutor(4) as threads:
        for found in threads.map(model.set_params(n_jobs=3).predict_proba, [queries[::-1]] * 4):
            assert_array_equal(found[::-1], expected)
    monkeypatch.setattr("rarekin.model.columns._columns._CHUNK_VALUES", 1000)
    assert_array_equal(model.predict_proba(queries), expected)
    assert_array_equal(model.explain(queries).probabilities, expected)


@every_method
@pytest.mark.parametrize("wrong", [False, True])
def test_a_pool_that_is_always_right_or_always_wrong(name, wrong):
    pool = [DecisionTreeClassifier(random_state=seed).fit(X, y ^ wrong) for seed in range(3)]
    model = make(name, pool, prefit=True, voting="soft").fit(X, y)
    assert_allclose(model.predict_proba(X[:50] + 1).sum(axis=1), 1)


@every_method
@pytest.mark.parametrize("n_rare", [1, 2, 3])
def test_a_tiny_rare_class_reaches_the_pool(name, n_rare):
    model = make(name, RandomForestClassifier(3)).fit(X[:8], np.arange(8) < n_rare)
    assert model.pool_.classes_.tolist() == [False, True]
    assert_allclose(model.predict_proba(X[:20]).sum(axis=1), 1)


@pytest.mark.parametrize("labels", [[-1, 1], [2, 1], [False, True], ["a", "b"], ["z", "b"]])
def test_label_names_do_not_matter(labels):
    def probabilities(names):
        model = KNORABI(BalancedPool(n_estimators=9), random_state=0).fit(X, names[y])
        assert model.predict(X).dtype == names.dtype
        return model.predict_proba(X)[:, np.searchsorted(model.classes_, names)]

    assert_array_equal(probabilities(np.array(labels)), probabilities(np.array([0, 1])))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (X[:, 0], "continuous"),
        (y * 0, "one class"),
        (np.where(y, None, "a"), "missing"),
        (np.where(y, np.nan, 1), "NaN"),
        (y[1:], "inconsistent"),
    ],
)
def test_unusable_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        KNORABI().fit(X, labels)


def test_any_number_of_neighbours():
    for asked, used in [(np.int32(1), 1), (np.int64(3), 3), (10**12, 30)]:
        model = KNORABI(forest, prefit=True, n_neighbors=asked).fit(X[:30], y[:30])
        assert model.explain(X[:1]).neighbors.shape == (1, used)


@pytest.mark.parametrize(
    "bad",
    [
        {"n_neighbors": 0},
        {"voting": "Soft"},
        {"metric": "l2"},
        {"fire": "no"},
        {"n_jobs": 0},
        {"minority": 5},
        {"selection_size": 1},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        KNORABI(BalancedPool(n_estimators=2), **bad).fit(X, y)


def test_members_without_probabilities():
    pool = bagged_perceptrons(10)
    shares = KNORAU(pool).fit(X, y).predict_proba(X)
    assert ((shares > 0) & (shares < 1)).any()
    for model in (KNORAU(pool, voting="soft"), rarekin.RRC(pool)):
        with pytest.raises(ValueError, match="predict_proba, which Perceptron lacks"):
            model.fit(X, y)


def test_a_fitted_pool_is_never_retrained_silently():
    for model in (KNORABI(forest), clone(KNORABI(forest)), KNORABI([GaussianNB().fit(X, y)])):
        with pytest.raises(ValueError, match=r"prefit=True.*clone"):
            model.fit(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        KNORABI(clone(forest), prefit=True).fit(X, y)
    with pytest.raises(ValueError, match="same labels"):
        KNORABI(forest, prefit=True).fit(X, y + 1)


def test_a_template_does_not_train_on_the_selection_set():
    noise = np.random.default_rng(0).integers(2, size=len(y))
    model = KNORABI([DecisionTreeClassifier()] * 2, random_state=0).fit(X, noise)
    memorised = model.pool_[0].predict(X) == noise
    assert np.delete(memorised, model.selection_rows_).all()
    assert memorised[model.selection_rows_].mean() < 0.7


@pytest.mark.parametrize(
    "model", [KNORABI(forest, prefit=True), KNORABI(BalancedPool(n_estimators=9), random_state=0)]
)
def test_scikit_learns_tools(model):
    assert cross_val_score(model, X, y, scoring="roc_auc", cv=2).min() > 0.6
    for tool in (
        GridSearchCV(model, {"n_neighbors": [1, 5]}, cv=2, error_score="raise"),
        CalibratedClassifierCV(model, cv=2),
        TunedThresholdClassifierCV(model, cv=2, thresholds=5),
    ):
        assert tool.fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize("library", [pd, pl])
def test_columns_must_match(library):
    frame = library.DataFrame({f"x{j}": column for j, column in enumerate(X.T)})
    model = KNORABI(BalancedPool(n_estimators=2)).fit(frame, y)
    names = list(frame.columns)
    for wrong in (
        frame[names[::-1]],
        frame[names[1:]],
        library.DataFrame({n + "!": X[:, 0] for n in names}),
    ):
        with pytest.raises(ValueError, match="feature names"):
            model.predict(wrong)


def test_units_offsets_and_constant_columns_leave_the_neighbours_alone():
    def neighbours(rows):
        model = KNORABI([DummyClassifier().fit(rows, y)] * 2, prefit=True).fit(rows[100:], y[100:])
        return model.explain(rows[:100]).neighbors

    exact = np.round(X * 2**20) / 2**20
    constant = np.where(np.arange(len(X)) < 100, 1e12, 5)
    for changed in (exact * [1e6, 1, 1, 1, 1], exact + 1e9, np.column_stack([exact, constant])):
        assert_array_equal(neighbours(changed), neighbours(exact))


def test_nearer_rows_count_more_for_a_distant_query():
    rows, outputs = np.array([[0.0], [1]]), np.array([np.eye(2), np.eye(2)])
    model = rarekin.MinimumDifference("precomputed").fit(rows, [0, 1], predictions=outputs)
    assert model.predict([[-1e6], [1e6]], predictions=outputs).tolist() == [0, 1]


def test_des_mi_with_thousands_of_neighbours():
    labels = np.arange(5000) % 5 < 2
    votes = np.column_stack([np.zeros(5000, bool), np.ones(5000, bool)])
    model = rarekin.DESMI("precomputed", n_neighbors=5000, accurate_share=0.5)
    found = model.fit(np.arange(5000)[:, None], labels, predictions=votes).explain(
        [[0]], predictions=votes[:1]
    )
    assert_allclose(found.competence, [[0, 1]])


def test_missing_and_infinite_values():
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    assert KNORABI(random_state=0).fit(holes, y).score(holes, y) > 0.7
    linear = KNORABI([LogisticRegression()] * 2).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        linear.predict(holes)
    with pytest.raises(ValueError, match="infinity"):
        linear.predict(np.nan_to_num(holes, nan=np.inf))
    with pytest.raises(TypeError, match="dense data is required"):
        KNORABI().fit(csr_array(X), y)


def test_the_default_pool_takes_text_columns():
    frame = pd.DataFrame({"noise": X[:, 0].round(), "kind": np.where(y, "p", "q")})
    model = KNORABI(random_state=0).fit(frame, y)
    assert model.score(frame, y) == 1
    assert_allclose(model.predict_proba(frame.assign(kind="unseen")).sum(axis=1), 1)
    with pytest.raises(TypeError, match="'parts'"):
        model.fit(frame.assign(parts=[[1]] * len(y)), y)


def misaligned(values):
    shifted = np.zeros(values.nbytes + 1, np.uint8)[1:].view(float).reshape(values.shape)
    shifted[:] = values
    return shifted


LAYOUTS = {
    "float32": lambda values: values.astype(np.float32),
    "integers": lambda values: values.astype(np.int16),
    "big-endian": lambda values: values.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "misaligned": misaligned,
    "read-only": lambda values: np.broadcast_to(values, values.shape),
    "lists": lambda values: values.tolist(),
    "pandas": pd.DataFrame,
    "nullable": lambda values: pd.DataFrame(values).convert_dtypes(),
    "polars": lambda values: pl.DataFrame(values, orient="row"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_the_values_does_not_matter(layout):
    def probabilities(rows):
        pool = [LogisticRegression(), DecisionTreeClassifier(), GaussianNB()]
        return KNORAU(pool, voting="soft", random_state=0).fit(rows, y).predict_proba(rows)

    values = np.round(10 * X)
    assert_allclose(probabilities(LAYOUTS[layout](values)), probabilities(values), atol=1e-9)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_overwriting_the_data_leaves_the_model_alone(container):
    rows, labels = container(X.copy()), y.copy()
    model = KNORAU(forest, prefit=True).fit(rows, labels)
    expected = model.predict_proba(X)
    rows[:], labels[:] = 0, 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)


def test_neighbours_from_the_user():
    model = rarekin.MLA(clone(forest), scale=None, random_state=0).fit(X, y)
    rows = model.selection_rows_
    distances, found = NearestNeighbors(n_neighbors=7).fit(X[rows]).kneighbors(X + 0.5)
    assert_array_equal(
        model.predict(X + 0.5, neighbors=(distances, rows[found])), model.predict(X + 0.5)
    )
    assert_array_equal(model.explain(X, neighbors=(distances, rows[found])).neighbors, rows[found])
    with pytest.raises(ValueError, match="distances"):
        model.predict(X, neighbors=rows[found])
    with pytest.raises(ValueError, match="selection_rows_"):
        model.predict(X, neighbors=(distances, found))


def test_a_rule_in_python_equals_the_native_one():
    shared = {"pool": forest, "prefit": True, "fire": True}
    custom = rarekin.CompetenceSelector(competence=local_accuracy, **shared).fit(X[200:], y[200:])
    native = rarekin.OLA(tie_rule="all", **shared).fit(X[200:], y[200:])
    assert_array_equal(custom.predict_proba(X + 1), native.predict_proba(X + 1))
    with pytest.raises(ValueError, match="finite"):
        custom.set_params(competence=lambda region: region.votes * np.nan).fit(X, y).predict(X)


def test_a_supplied_meta_classifier_is_cloned_and_used():
    learner = DummyClassifier(strategy="constant", constant=True)
    model = rarekin.METADES(forest, prefit=True, meta_classifier=learner).fit(X[200:], y[200:])
    assert (model.explain(X).competence == 1).all()
    assert not hasattr(learner, "classes_")


def test_draws_are_uniform_and_follow_the_seed():
    def drawn(seed):
        model = rarekin.OLA("precomputed", tie_rule="random", random_state=seed)
        votes = np.zeros((len(X), 4), int)
        return (
            model.fit(X, y, predictions=votes).explain(X, predictions=votes).weights.argmax(axis=1)
        )

    assert np.bincount(drawn(0), minlength=4).min() > len(X) / 6
    assert (drawn(0) == drawn(0)).all() and (drawn(0) != drawn(1)).mean() > 0.5


def test_the_oracle_is_right_wherever_a_member_is():
    members = [
        DecisionTreeClassifier(max_depth=1).fit(X * np.eye(5)[j], 2 * y - 1) for j in range(3)
    ]
    right = np.any([member.predict(X) == 2 * y - 1 for member in members], axis=0)
    assert rarekin.oracle_score(members, X, 2 * y - 1) == right.mean() < 1
    balanced = (right[y == 0].mean() + right[y == 1].mean()) / 2
    assert rarekin.oracle_score(members, X, 2 * y - 1, balanced=True) == balanced


@pytest.mark.parametrize("container", [dict, pd.DataFrame])
def test_precomputed_members_are_matched_by_name(container):
    model = KNORAU("precomputed").fit(X, y, predictions=container({"good": y, "bad": 1 - y}))
    assert_array_equal(model.predict(X, predictions=container({"bad": 1 - y, "good": y})), y)
    with pytest.raises(ValueError, match="members"):
        model.predict(X, predictions=container({"good": y, "other": y}))
    with pytest.raises(ValueError, match="predictions="):
        model.predict(X)
