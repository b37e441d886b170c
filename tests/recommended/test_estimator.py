"""The scikit-learn contract, and ordinary but awkward tables."""

import _thread
import io
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

import rarekin
from rarekin import RarekinClassifier
from rarekin.training import _workers
from rarekin.training.committee import _model, _trees
from tests.recommended.examples import blobs, fit, orders

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)

X, y = blobs()
X = (8 * X).round()
frame, labels = orders()


@pytest.fixture(scope="module")
def model():
    return fit(X, y)


@pytest.fixture(scope="module")
def frame_model():
    return fit(frame, labels)


def test_scikit_learns_checks():
    reason = "Repeated rows fall into other folds and samples than weighted ones do."
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    check_estimator(RarekinClassifier(), on_skip=None, expected_failed_checks=expected)


@pytest.mark.parametrize("names", [(-1, 1), (2, 1), (False, True), ("ok", "bad")])
def test_the_labels_names_do_not_matter(model, names):
    names = np.array(names)
    assert_array_equal(fit(X, names[y]).predict(X), names[model.predict(X)])


def test_nor_do_they_between_classes_of_one_size():
    X, y = blobs(100, rare=0.5)
    assert_array_equal(fit(X, y).predict_proba(X), fit(X, 1 - y).predict_proba(X)[:, ::-1])


@pytest.mark.parametrize("n_rare", [1, 2, 3])
def test_a_class_of_very_few_rows(n_rare):
    X, y = blobs(100, rare=n_rare / 100, gap=8)
    assert_array_equal(fit(X, y).predict(X)[y == 1], 1)
    assert fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("value", [0, 7.5, np.nan])
@pytest.mark.parametrize("n_rows", [2, 50])
def test_a_table_that_says_nothing(value, n_rows):
    X, y = np.full((n_rows, 2), value), np.arange(n_rows) % 5 == 0
    assert_allclose(fit(X, y).predict_proba(X)[:, 1], y.mean(), atol=0.1)


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


@pytest.mark.parametrize(
    "form",
    [
        *(np.float32, np.int16, np.asfortranarray, misaligned, np.ndarray.tolist),
        *(pd.DataFrame, lambda X: pl.DataFrame(X, orient="row"), lambda X: X.repeat(2, 1)[:, ::2]),
        lambda X: X + 1e9,
        lambda X: X * [2.0**20, 1, 2.0**-200, 1],
        lambda X: np.column_stack([X, np.ones(len(X)), np.full(len(X), np.nan)]),
    ],
)
def test_the_same_values_in_another_form(model, form):
    assert_array_equal(fit(form(X), y).predict_proba(form(X)), model.predict_proba(X))


def test_polars_equals_pandas(frame_model):
    other = pl.from_pandas(frame)
    assert_array_equal(
        fit(other, pl.Series(labels)).predict_proba(other), frame_model.predict_proba(frame)
    )


def test_an_unseen_category_is_a_missing_one(frame_model):
    unseen, missing = frame.assign(country="fi", shop="?"), frame.assign(country=None, shop=None)
    assert_array_equal(frame_model.predict_proba(unseen), frame_model.predict_proba(missing))


@pytest.mark.parametrize("form", [pd.DataFrame, pd.DataFrame.convert_dtypes, pl.from_pandas])
def test_a_lone_row_is_encoded_as_in_a_batch(frame_model, form):
    rows = frame[:60].assign(country=["fi", None, *frame["country"][2:60]])
    rows = form(rows.assign(shop=rows["shop"].astype(int)))
    alone = [frame_model.predict_proba(rows[row : row + 1])[0] for row in range(60)]
    assert_array_equal(alone, frame_model.predict_proba(rows))
    with pytest.raises(ValueError, match="Column 'age'"):
        frame_model.predict(form(frame[:1].assign(age="old")))


def test_categories_past_the_limit_are_unseen(monkeypatch):
    monkeypatch.setattr(_model, "MAX_CATEGORIES", 15)
    assert len(fit(frame, labels)._model.columns.column(3).categories) == 15


@pytest.mark.parametrize(
    "values",
    [
        [[1]] * len(frame),
        np.inf,
        ["about 3", *frame["amount"][1:].astype(str)],
    ],
)
def test_an_unusable_column_is_named(values):
    with pytest.raises((TypeError, ValueError), match="Column 'odd'"):
        fit(frame.assign(odd=values), labels)


def test_bad_input_is_refused(model, frame_model):
    for call, message in [
        (lambda: fit(X, X[:, 0] + 0.5), "continuous"),
        (lambda: fit(X, 0 * y), "one class"),
        (lambda: fit(X, y[1:]), "inconsistent"),
        (lambda: fit(csr_array(X), y), "[Ss]parse"),
        (lambda: fit(X, y, probabilities="true"), "probabilities must be"),
        (lambda: model.predict(X[:, :3]), "3 features"),
        (lambda: model.predict(X + np.inf), "infinity"),
        (lambda: model.predict([X, X]), "holds bags"),
        (lambda: frame_model.predict(frame.iloc[:, ::-1]), "feature names"),
        (lambda: frame_model.predict(frame.assign(age="old")), "Column 'age'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_a_far_query_gets_the_nearer_class(model):
    assert model.predict([[1e90, 0, 0, 0], [-1e90, 0, 0, 0]]).tolist() == [1, 0]


def test_the_caller_may_overwrite_the_data(model):
    own_X, own_y = X.copy(), y.copy()
    fitted = fit(own_X, own_y)
    own_X[:], own_y[:] = 0, 0
    assert_array_equal(fitted.predict_proba(X), model.predict_proba(X))
    assert fitted.explain(X)[0].neighbors == model.explain(X)[0].neighbors


def test_a_row_gets_one_answer(frame_model, tmp_path, monkeypatch):
    expected = frame_model.predict_proba(frame)
    assert_array_equal(
        [frame_model.predict_proba(frame.iloc[[row]])[0] for row in range(30)], expected[:30]
    )
    rarekin.save(frame_model, tmp_path / "model")
    for twin in rarekin.load(tmp_path / "model"), pickle.loads(pickle.dumps(frame_model)):
        with ThreadPoolExecutor(8) as threads:
            for found in threads.map(twin.set_params(n_jobs=3).predict_proba, [frame[::-1]] * 8):
                assert_array_equal(found[::-1], expected)
        assert repr(twin.explain(frame)) == repr(frame_model.explain(frame))
    monkeypatch.setattr("rarekin.model.columns._columns._CHUNK_VALUES", 500)
    assert_array_equal(frame_model.predict_proba(frame), expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_fits_and_predicts(model):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit, (X, y)).get(60).predict(X), model.predict(X))
        assert_array_equal(pool.apply_async(model.predict, (X,)).get(60), model.predict(X))


def test_threads_change_neither_the_fit_nor_the_process(frame_model, monkeypatch):
    monkeypatch.setattr(_workers, "_ROWS_WORTH_A_THREAD", 0)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as threads:
        before = threadpool_info()
        assert {own["num_threads"] for own in before if own["user_api"] == "blas"} <= {2}
        for fitted in threads.map(lambda n_jobs: fit(frame, labels, n_jobs=n_jobs), [1, 2, 4]):
            assert_array_equal(fitted.predict_proba(frame), frame_model.predict_proba(frame))
        assert threadpool_info() == before


def test_the_first_of_two_fits_to_end_leaves_blas_to_the_second():
    def blas_threads():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    first, second = _workers.Workers(1, 0), _workers.Workers(1, 0)
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first.__enter__()
        with second:
            first.__exit__()
            assert blas_threads() <= {1}
        assert blas_threads() == before


def test_a_long_fit_shows_progress_on_a_terminal_and_stops_on_ctrl_c(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    endless = {"trees": _trees.BoosterSettings(min_rounds=10**9, max_rounds=10**9)}
    model, n_threads = fit(X, y, n_jobs=2), threading.active_count()
    monkeypatch.setattr(_trees, "choose_settings", lambda *_: endless)
    monkeypatch.setattr(_trees, "_SECONDS_BEFORE_PROGRESS", 0)
    monkeypatch.setattr(_trees.tqdm, "monitor_interval", 0)
    for stderr in Terminal(), io.StringIO():
        monkeypatch.setattr("sys.stderr", stderr)
        timer = threading.Timer(0.5, _thread.interrupt_main)
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            model.fit(X, y)
        timer.join()
        assert ("rounds" in stderr.getvalue()) == stderr.isatty()
    assert threading.active_count() <= n_threads
    assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: GridSearchCV(model, {"probabilities": ["balanced", "calibrated"]}, cv=2),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: TunedThresholdClassifierCV(model, cv=2),
    ],
)
def test_meta_estimators(wrap):
    assert wrap(RarekinClassifier(random_state=0)).fit(frame, labels).score(frame, labels) > 0.95
