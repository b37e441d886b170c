"""The promises that every estimator makes, on ordinary and awkward inputs."""

import copy
import multiprocessing
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

import rarekin
from rarekin import BFMIC, BFRMIC, FRNN, FROVOCO, IFMIC, IFRMIC, IFROWANN, Bags, _core
from rarekin.model._schema import from_tree, to_tree
from rarekin.model.fuzzy._state import FuzzyState
from tests.fuzzy.examples import (
    BAG_ESTIMATORS,
    ESTIMATORS,
    ROW_ESTIMATORS,
    make_bags,
    make_data,
    mapped,
    takes_bags,
)


def each(estimators):
    return pytest.mark.parametrize("model", estimators, ids=repr, indirect=True)


@pytest.fixture(params=ESTIMATORS, ids=repr)
def model(request):
    return clone(request.param)


def probabilities(model, X, y):
    return clone(model).fit(X[6:], y[6:]).predict_proba(X[:6])


@parametrize_with_checks(ROW_ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sizes", [(24, 8), (20, 9, 5), (30, 1), (30, 2), (3, 30), (1, 1)])
def test_the_outputs_agree_with_each_other(model, sizes):
    X, y = make_data(model, sizes)
    queries, _ = make_data(model, [8] * len(sizes), seed=1)
    shares, scores = model.fit(X, y).predict_proba(queries), model.class_scores(queries)
    assert shares.min() > 0
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(model.predict(queries), shares.argmax(axis=1))
    assert_array_equal(model.predict(queries), scores.argmax(axis=1))
    decisions = model.decision_function(queries)
    if len(sizes) > 2:
        return assert_array_equal(decisions, scores)
    assert_allclose(decisions, scores[:, 1] - scores[:, 0], rtol=0, atol=1e-15)
    assert np.all(np.diff(shares[np.argsort(decisions), 1]) >= 0)
    if hasattr(model, "lower_approximation") and not isinstance(model, FROVOCO):
        lower = model.lower_approximation(queries)
        assert_allclose(decisions, lower[:, 1] - lower[:, 0], rtol=0, atol=1e-15)


@pytest.mark.parametrize(
    ("model", "outlier"),
    [(model, 0) for model in ESTIMATORS] + [(FRNN(), 1e8), (BFRMIC(), 1e8), (BFMIC(), 1e8)],
    ids=repr,
    indirect=["model"],
)
def test_probabilities_spread_out_however_small_the_decisions(model, outlier):
    X, y = make_data(model, (90, 30), apart=1)
    X[50] = X[50] + outlier
    queries, truth = make_data(model, (60, 60), apart=1, seed=1)
    shares = model.fit(X, y).predict_proba(queries)[:, 1]
    assert np.ptp(shares) > 0.4
    assert shares[truth == 1].mean() > shares[truth == 0].mean() + 0.1


@pytest.mark.parametrize("names", [(-1, 1), (2, 1), (False, True), ("b", "a"), ("a", "b")])
def test_the_names_of_the_classes_do_not_matter(model, names):
    X, y = make_data(model)
    expected = clone(model).fit(X[6:], y[6:])
    labels = np.array(names)[y]
    assert_array_equal(
        model.fit(X[6:], labels[6:]).predict(X), np.array(names)[expected.predict(X)]
    )
    found = model.predict_proba(X)[:, list(model.classes_).index(names[1])]
    assert_allclose(found, expected.predict_proba(X)[:, 1], rtol=0, atol=1e-12)


def test_unusable_labels_are_refused(model):
    X, y = make_data(model)
    for labels, cause in [(y + 0.5, "continuous"), (0 * y, "one class"), (y[1:], "inconsistent")]:
        with pytest.raises(ValueError, match=cause):
            model.fit(X, labels)


@pytest.mark.parametrize(
    "model",
    [
        BFRMIC(similarity="Hausdorff"),
        BFRMIC(weights="W9"),
        BFRMIC(gamma=1.5),
        BFRMIC(gamma=float("nan")),
        BFRMIC(minority="absent"),
        BFMIC(membership="Crisp"),
        IFMIC(scale="robust"),
        FRNN(n_neighbors=0),
        FROVOCO(imbalance_threshold=0.5),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    with pytest.raises(ValueError, match=repr(model).partition("(")[2].partition("=")[0]):
        model.fit(*make_data(model))


@pytest.mark.parametrize("method", [FRNN, FROVOCO])
def test_more_neighbours_than_rows_means_every_row(method):
    X, y = make_data(method())
    expected = probabilities(method(n_neighbors=np.int32(len(y))), X, y)
    assert_array_equal(probabilities(method(n_neighbors=10**30), X, y), expected)


@pytest.mark.parametrize("n_features", [3, 20])
def test_units_offsets_and_constant_columns_do_not_matter(model, n_features):
    X, y = make_data(model, n_features=n_features)
    X = mapped(lambda rows: np.round(rows * 1024) / 1024, X)
    expected = probabilities(model, X, y)
    for change in [
        lambda rows: rows * np.r_[1e6, np.ones(n_features - 1)],
        lambda rows: rows + 1e9,
        lambda rows: np.column_stack([rows, np.full(len(rows), 7.0)]),
    ][: 2 if isinstance(model, FROVOCO) else 3]:
        assert_allclose(probabilities(model, mapped(change, X), y), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("distance", [6, 30, 1e6, 1e99])
def test_far_queries_go_to_the_nearer_class(model, distance):
    X, y = make_data(model, (40, 20), apart=3)
    queries = np.array([[-distance] * 3, [3 + distance] * 3])
    queries = queries[:, None] if takes_bags(model) else queries
    assert_array_equal(model.fit(X, y).predict(queries), [0, 1])
    assert_array_equal(model.fit(X, 1 - y).predict(queries), [1, 0])
    if not model._model.classifier.settings.membership:
        assert np.all(model.predict_proba(queries).max(axis=1) > 0.55)
    if hasattr(model, "lower_approximation"):
        assert np.all(np.abs(model.lower_approximation(queries) - 0.5) <= 0.5)


@pytest.mark.parametrize("model", [BFRMIC(membership="Max"), IFRMIC()], ids=repr)
def test_the_nearer_class_wins_where_the_implicator_says_nothing(model):
    bags = np.array([0, 1, 2, 3, 4, 5, 100, 101.0]).reshape(-1, 1, 1)
    y, queries = np.array([0, 1, 0, 1, 0, 1, 0, 1]), np.array([[[-20.0]], [[-25.0]]])
    model = clone(model).set_params(**{"instance_to_class": "Max"} if "IF" in repr(model) else {})
    assert_allclose(model.fit(bags, y).lower_approximation(queries), 1, rtol=0, atol=1e-12)
    assert_array_equal(model.predict(queries), [0, 0])
    assert_array_equal(model.fit(bags, 1 - y).predict(queries), [1, 1])


@pytest.mark.parametrize("model", [BFMIC(), IFMIC(), FRNN(), BFRMIC(weights="W4")], ids=repr)
def test_an_exact_tie_goes_to_the_first_class(model):
    shape = (-1, 1, 1) if takes_bags(model) else (-1, 1)
    for step in range(1, 30):
        X = np.reshape([0, 3, 10, 24, 31, 34.0], shape) + step
        for y in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]):
            assert model.fit(X, y).decision_function(np.reshape(17.0 + step, shape)) == 0


def test_identical_instances_give_valid_probabilities(model):
    X, y = make_data(model)
    assert_allclose(probabilities(model, mapped(np.ones_like, X), y), 0.5)


def test_a_missing_value_is_the_columns_mean_and_infinity_is_refused(model):
    X, y = make_data(model)
    model.fit(X, y)

    def with_first(value):
        return mapped(lambda rows: np.column_stack([np.full(len(rows), value), rows[:, 1:]]), X)

    expected = model.predict_proba(with_first(np.vstack(X)[:, 0].mean()))
    assert_allclose(model.predict_proba(with_first(np.nan)), expected, rtol=0, atol=1e-10)
    with pytest.raises(ValueError, match="infinity"):
        model.predict(with_first(np.inf))
    with pytest.raises(ValueError, match="infinity"):
        model.fit(with_first(-np.inf), y)
    assert np.isfinite(probabilities(model, with_first(np.nan), y)).all()


def misaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), offset=1).reshape(rows.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.int16,
        np.asfortranarray,
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        misaligned,
        np.ndarray.tolist,
        lambda rows: pd.DataFrame(rows, columns=list("abc")),
        lambda rows: pl.DataFrame(rows, schema=list("abc"), orient="row"),
    ],
)
def test_the_form_of_the_arrays_does_not_matter(model, form):
    X, y = make_data(model)
    X = mapped(lambda rows: np.round(rows * 8), X)
    assert_array_equal(probabilities(model, mapped(form, X), y), probabilities(model, X, y))


def test_other_columns_are_refused(model):
    X, y = make_data(model)
    frames = mapped(lambda rows: pd.DataFrame(rows, columns=list("abc")), X)
    expected = model.fit(frames, y).predict_proba(frames)
    reordered = mapped(lambda frame: frame[list("bac")], frames)
    if takes_bags(model):
        assert_array_equal(model.predict_proba(reordered), expected)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(mapped(lambda frame: frame.add_prefix("x"), frames))
    with pytest.raises(ValueError, match="feature names"):
        model.predict([reordered[0][list("ba")]] if takes_bags(model) else reordered)
    with pytest.raises(ValueError, match="2 features"):
        model.fit(X, y).predict(mapped(lambda rows: rows[:, :2], X))


def test_sparse_input_is_refused_at_fit(model):
    X, y = make_data(model)
    with pytest.raises((TypeError, ValueError), match=r"(?i)sparse|real numbers"):
        model.fit(mapped(sparse.csr_array, X), y)


@each(BAG_ESTIMATORS)
def test_unusable_bags_are_named(model):
    bags, y = make_bags()
    for bad, cause in [(np.empty((0, 3)), "Bag 2 is empty"), (np.ones((2, 4)), "Bag 2 has 4")]:
        with pytest.raises(ValueError, match=cause):
            model.fit([*bags[:2], bad, *bags[3:]], y)
    with pytest.raises(TypeError, match="takes bags"):
        model.fit(np.ones((len(y), 3)), y)
    with pytest.raises(ValueError, match="no bags"):
        model.fit(bags, y).predict([])


def test_overwriting_the_training_data_changes_nothing(model):
    X, y = make_data(model)
    X, queries = Bags(X) if takes_bags(model) else X, copy.deepcopy(X)
    expected = model.fit(X, y).predict_proba(queries)
    (X.instances if takes_bags(model) else X).fill(0)
    y.fill(0)
    assert_array_equal(copy.deepcopy(model).predict_proba(queries), expected)


@pytest.mark.parametrize("sizes", [(700, 90), (60, 50, 9)])
def test_an_answer_depends_on_nothing_but_its_query(model, sizes, tmp_path):
    X, y = make_data(model, sizes, 17, largest=3, apart=0.3)
    queries, _ = make_data(model, (40, 35), 17, seed=1, apart=0.3)
    expected = model.set_params(n_jobs=1).fit(X, y).predict_proba(queries)
    assert_array_equal(model.set_params(n_jobs=3).fit(X, y).predict_proba(queries), expected)
    with ThreadPoolExecutor(4) as threads:
        alone = threads.map(model.predict_proba, (queries[i : i + 1] for i in range(len(queries))))
    assert_array_equal(np.vstack(list(alone)), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(queries), expected)
    rarekin.save(model, tmp_path / "model")
    loaded = rarekin.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(queries), expected)
    assert loaded.explain(queries[:2]) == model.explain(queries[:2])


@pytest.mark.parametrize("n_features", [3, 17])
def test_instruction_sets_agree(model, simd_level, n_features):
    X, y = make_data(model, (150, 30), n_features, apart=0.5)
    found = probabilities(model, X, y)
    _core.use_simd_level(_core.simd_levels()[0])
    expected = probabilities(model, X, y)
    _core.use_simd_level(simd_level)
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gives_the_same_answer():
    bags, y = make_bags((600, 100))
    model = BFRMIC(n_jobs=2).fit(bags, y)
    expected = model.predict_proba(bags)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.predict_proba, [bags]).get(60), expected)


@pytest.mark.parametrize("container", [list, Bags])
@each([BFRMIC(), IFRMIC()])
def test_bags_pass_through_model_selection(model, container):
    bags, y = make_bags((45, 15))
    X = container(bags)
    assert cross_validate(model, X, y, cv=3, scoring="roc_auc")["test_score"].min() > 0.8
    for search in [
        GridSearchCV(model, {"weights": ["W4", "W6"]}, cv=3, scoring="balanced_accuracy"),
        TunedThresholdClassifierCV(model, cv=3, thresholds=10),
        CalibratedClassifierCV(model, cv=3),
    ]:
        assert search.fit(X, y).score(X, y) > 0.8


@each([BFRMIC(), BFRMIC(membership="MaxAdd"), BFMIC()])
def test_precomputed_similarities_give_the_same_scores(model):
    bags, y = make_bags((30, 10), apart=0.5)
    model.set_params(metric="cosine", scale=None)
    matrix = model.fit(bags, y).bag_similarity(bags)
    given = clone(model).set_params(similarity="precomputed")
    expected, found = (
        cross_validate(*pair, y, cv=3, scoring="neg_log_loss")["test_score"]
        for pair in [(model, bags), (given, matrix)]
    )
    assert_allclose(found, expected, rtol=1e-9)
    restored = pickle.loads(pickle.dumps(given.fit(matrix, y)))
    assert_allclose(restored.predict_proba(matrix), model.predict_proba(bags), rtol=0, atol=1e-12)
    assert restored.explain(matrix[:1])[0].predicted.witnesses[0].position == 0
    for bad, cause in [(matrix + 1, "between 0 and 1"), (matrix[:, 1:], "one column for each")]:
        with pytest.raises(ValueError, match=cause):
            given.fit(bad, y)


def damaged(value):
    """Variants of one entry of a fitted state."""
    if isinstance(value, dict):
        yield from ({**value, key: bad} for key in value for bad in damaged(value[key]))
    elif isinstance(value, np.ndarray):
        yield from (value[:0], value[1:], value[::-1].copy(), np.concatenate([value, value]))
        fills = [-1, 0, 2**62] + [np.nan, np.inf] * (value.dtype.kind == "f")
        yield from (np.full_like(value, fill) for fill in fills)
    else:
        yield from (None, 0, -1, 2**62, np.nan, "mean", "precomputed", "instance_to_instance")


def test_damaged_state_is_refused_or_harmless(model):
    X, y = make_data(model, (9, 4, 3))
    refused = 0
    for state in damaged(to_tree(model.fit(X, y)._model.classifier)):
        try:
            model._adopt(replace(model._model, classifier=from_tree(FuzzyState, state)))
            shares = model.predict_proba(X)
            model.explain(X[:1])
        # A Rust panic is a BaseException, and passes.
        except (ValueError, TypeError, KeyError, OverflowError):
            refused += 1
        else:
            assert_allclose(shares.sum(axis=1), 1)
    assert refused > 50


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        (FROVOCO(), [1] * 150_000),
        (BFRMIC(membership="MaxAdd"), [10] * 30_000),
        (BFRMIC(membership="MaxAdd"), [2] * 39 + [150_000]),
        (BFRMIC(membership="MaxAdd", similarity="HAdd"), [2] * 39 + [50_000]),
        (IFRMIC(), [2] * 39 + [150_000]),
        (BFMIC(), [5000] * 40),
        (IFMIC(), [5000] * 40),
        (IFROWANN(), [1] * 150_000),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_signal_stops_a_long_call(model, sizes):
    """Uninterrupted, each of these takes from half a minute to several."""
    rows = np.random.default_rng(0).normal(size=(sum(sizes), 8))
    X = Bags.from_offsets(rows, np.cumsum([0, *sizes])) if takes_bags(model) else rows
    y = np.arange(len(sizes)) % 20 == 0
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    started = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            clone(model).fit(X, y).predict(X)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - started < 5
