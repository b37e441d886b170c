"""What `pool=None` trains, and the parts of `BalancedPool`."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.utils.estimator_checks import check_estimator

from rarekin import KNORABI, KNORAE, KNORAU, METADES, OLA, RRC, PoolVote, compare
from rarekin.pools import BalancedPool
from rarekin.training.pools._members import RIDGE, Discriminant
from rarekin.training.pools._ramps import apply_ramps, fit_pieces
from rarekin.training.pools._sampling import BalancedSampler
from tests.selection.examples import METHODS, make

ROWS, LABELS = make_classification(5000, 6, n_informative=4, weights=[0.92], random_state=0)
ROWS = np.round(ROWS * 2**16) / 2**16  # An offset of 1e9 then loses nothing.
X, y, X_new, y_new = ROWS[:3000], LABELS[:3000], ROWS[3000:], LABELS[3000:]

either_pool = pytest.mark.parametrize("method", [KNORABI, KNORAU, OLA])


@pytest.mark.parametrize("members", ["trees", "linear", "steady"])
def test_the_balanced_pool_passes_scikit_learns_checks(members):
    check_estimator(BalancedPool(members, 5), on_skip=None)


@pytest.mark.parametrize("name", METHODS)
def test_each_default_finds_the_rare_class_about_as_well_as_its_plain_vote(name):
    model = make(name, None).fit(X, y)
    score, plain = (balanced_accuracy_score(y_new, m.predict(X_new)) for m in (model, model.pool_))
    assert score > max(plain - 0.035, 0.75)
    assert np.bincount(y[model.selection_rows_]).tolist() == [y.sum()] * 2


@either_pool
@pytest.mark.parametrize(
    "convert", [lambda v: v + 1e9, lambda v: v * 1e-9, lambda v: v * 1e40, lambda v: v * 1e-40]
)
def test_units_do_not_matter(method, convert):
    expected = method(random_state=0).fit(X, y).predict(X_new)
    found = method(random_state=0).fit(convert(X), y).predict(convert(X_new))
    assert (found == expected).mean() > 0.97


@either_pool
def test_one_huge_value_does_not_hide_its_column(method):
    rows, labels = X[:, :1].copy(), X[:, 0] > np.quantile(X[:, 0], 0.4)
    rows[0] = 1e60
    assert method(random_state=0).fit(rows, labels).score(rows, labels) > 0.93


@either_pool
def test_a_stray_label_changes_little(method):
    stray = np.where(np.arange(len(y)) == 5, 2, y)
    clean, found = (method(random_state=0).fit(X, own).predict(X_new) for own in (y, stray))
    assert recall_score(y_new, found == 1) > recall_score(y_new, clean) - 0.03
    assert (found == 2).mean() < 0.005


@either_pool
def test_gaps_text_dates_and_constant_columns(method):
    table = pd.DataFrame({"same": 1.0, "empty": np.nan, "noise": X[:, 0]})
    for signal in (
        np.where(y, np.nan, X[:, 1]),
        np.where(y, "p", "q"),
        pd.Timestamp("2024-01-01") + pd.to_timedelta(y + np.arange(len(y)) % 2 * 0.1, "s"),
    ):
        own = table.assign(signal=signal)
        assert method(random_state=0).fit(own, y).score(own, y) > 0.97
    assert_allclose(method().fit(table[["same"]], y).predict_proba(table[["same"]]).sum(axis=1), 1)


@pytest.mark.parametrize("method", [KNORABI, KNORAU, RRC])
def test_many_classes_take_memory_in_proportion_to_the_data(method):
    rows, labels = make_blobs(2400, 8, centers=400, cluster_std=0.5, random_state=0)
    tracemalloc.start()
    model = method(random_state=0).fit(rows[:2000], labels[:2000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # A hundred trees with every class's share in every leaf would take 250 MB at the least.
    assert peak < 80e6
    assert model.score(rows[2000:], labels[2000:]) > 0.85


@pytest.mark.parametrize("members", ["trees", "linear"])
@pytest.mark.parametrize("n_classes", [2, 3, 40])
def test_the_core_runs_the_pool_as_python_does(simd_level, members, n_classes):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((500, 3)) < 0.1, np.nan, rng.normal(size=(500, 3)).round(1))
    table = pd.DataFrame(values * [1, 1e-9, 1] + [0, 0, 1e9], columns=[*"abc"])
    labels = np.arange(500) % n_classes
    pool = BalancedPool(members, 4, random_state=0).fit(table[:400], labels[:400])
    shuffled = table.assign(other=0.5)[["other", "c", "a", "b"]]
    model = PoolVote(pool, prefit=True, voting="soft").fit(shuffled, labels)
    assert not model._model.python_stages
    found, features = model.explain(shuffled), pool.member_features(table)
    for position, member in enumerate(pool.estimators_):
        expected = member.predict_proba(features)
        assert_allclose(found.member_probabilities[:, position], expected, atol=1e-12)
        assert_array_equal(found.votes[:, position], member.predict(features))


@given(seed=st.integers(0, 2**32), n_classes=st.sampled_from([2, 5]))
def test_a_discriminant_is_scikit_learns_with_a_ridge(seed, n_classes):
    class Ridge:
        def fit(self, rows):
            self.covariance_ = np.cov(rows.T, bias=True) + RIDGE / len(labels) * np.eye(4)

    rng = np.random.default_rng(seed)
    labels = np.arange(60) % n_classes
    rows = rng.normal(size=(60, 4)) + rng.normal(size=(n_classes, 4))[labels]
    twin = LinearDiscriminantAnalysis("lsqr", covariance_estimator=Ridge()).fit(rows, labels)
    found = Discriminant.trained(rows, labels, rng)
    assert_allclose(found.predict_proba(rows), twin.predict_proba(rows), atol=1e-9)
    thrice = Discriminant.trained(np.tile(rows, (3, 1)), np.tile(labels, 3), rng, n_samples=3)
    assert_allclose(thrice.predict_proba(rows), twin.predict_proba(rows), atol=1e-9)


@given(seed=st.integers(0, 2**32))
def test_pieces_are_standardised_clips_between_the_quartiles(seed):
    values = np.random.default_rng(seed).lognormal(size=101)
    knots = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
    clips = values[:, None].clip(knots[:-1], knots[1:])
    with_gap = np.append(values, np.nan)[:, None]
    found = apply_ramps(fit_pieces(with_gap), with_gap)
    assert_allclose(found[:-1, :4], (clips - clips.mean(axis=0)) / clips.std(axis=0), atol=1e-9)
    assert not found[:-1, 4].any() and found[-1].tolist() == [0, 0, 0, 0, 2]


def test_wide_data_and_balanced_data_give_members_that_differ():
    rows, labels = make_classification(200, 300, n_informative=60, n_redundant=200, random_state=0)
    first, second = BalancedPool("linear", 2, random_state=0).fit(rows, labels).estimators_
    assert (
        np.count_nonzero(first.coef_) == 512 and ((first.coef_ == 0) != (second.coef_ == 0)).any()
    )
    first, second = BalancedPool("linear", 2).fit(rows[:, :2], np.arange(200) % 2).estimators_
    assert not np.allclose(first.coef_, second.coef_)


@pytest.mark.parametrize(
    ("sizes", "drawn"),
    [
        ([90, 10], [10, 10]),
        ([90, 1], [1, 1]),
        ([90, 1, 20, 4], [20, 1, 20, 4]),
        ([90, 1, 3], [3, 1, 3]),
        ([90, 6, 20], [6, 6, 6]),
        ([90, 6, 20, 30, 40], [20, 6, 20, 20, 20]),
    ],
)
def test_the_rows_drawn_from_each_class(sizes, drawn):
    labels = np.repeat(range(len(sizes)), sizes)
    rows = BalancedSampler(labels).draw(np.random.default_rng(0))
    assert np.bincount(labels[np.unique(rows)]).tolist() == drawn


def test_the_default_pool_can_teach_meta_des_with_its_training_rows():
    found, expected = (
        METADES(meta_rows=rows, random_state=0).fit(X, y).predict_proba(X_new)
        for rows in ("training", "selection")
    )
    assert_array_equal(found, expected)


def test_compare_shares_each_default_pool_and_shows_its_vote():
    models = {kind.__name__: kind(random_state=0) for kind in (KNORABI, KNORAU, OLA, KNORAE)}
    folds = {"n_splits": 2, "n_repeats": 1}
    means = compare(models, (X, y), **folds).means()
    assert list(means) == [*models, "Plain pool", "Plain pool of KNORAU", "Plain pool of OLA"]
    alone = compare(models["KNORABI"], (X, y), **folds).means()
    assert list(alone.values()) == [means["KNORABI"], means["Plain pool"]]
    assert means["Plain pool"] != means["Plain pool of KNORAU"]


def test_a_nested_protocol_keeps_its_selection_rows_out_of_training():
    noise, held = np.random.default_rng(0).random(len(y)) < 0.3, np.arange(1000)
    prepared = KNORAU(random_state=0)._train_pool(X, noise, selection=held)
    assert np.isin(prepared.selection_rows, held).all() and prepared.hits(1).mean() < 0.55
