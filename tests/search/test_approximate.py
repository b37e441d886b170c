from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from rarekin import KNOP, KNORABI, KNORAU, METADES, Predictor, _core, load, save
from rarekin.model.selection._state import ListPlan
from tests.twins import search as twin


@cache
def table(n_rows, n_features=20, seed=0):
    """One row in ten is rare, and those lie farther out, where neighbours are harder to find."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < 0.1).astype(int)
    return rng.normal(size=(n_rows, n_features)) * (1 + y[:, None]), y


@cache
def pool(n_features=20):
    """Each member reads one feature, so the output profiles have as many dimensions as the rows."""
    members = []
    for weights in np.eye(n_features):
        members.append(LogisticRegression())
        members[-1].__dict__.update(coef_=weights[None], intercept_=np.zeros(1))
        members[-1].__dict__.update(classes_=np.arange(2), n_features_in_=n_features)
    return members


@cache
def large(kind=KNORABI, search="approximate", **parameters):
    return kind(pool(), prefit=True, search=search, **parameters).fit(*table(60_000))


def with_plan(model, row_lists, n_probes):
    fitted, plan = model._fitted(), ListPlan(np.asarray(row_lists, np.int32), n_probes)
    return replace(fitted, selector=replace(fitted.selector, region_lists=plan))


def recall(found, expected):
    return (found[:, :, None] == expected[:, None, :]).any(axis=2).mean(axis=1)


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([64, 700, 2300]),
    n_features=st.sampled_from([2, 11, 40]),
    size=st.sampled_from([32, 65, 1100]),
    share=st.floats(0, 1),
    k=st.sampled_from([1, 7, 30]),
    metric=st.sampled_from(["euclidean", "manhattan"]),
    scale=st.sampled_from(["standard", None]),
)
def test_the_answer_is_exact_among_the_probed_lists(
    simd_level, seed, n_rows, n_features, size, share, k, metric, scale
):
    rng = np.random.default_rng(seed)
    rows, queries = rng.random((n_rows, n_features)), rng.random((90, n_features))
    n_lists = max(1, n_rows // size)
    row_lists = rows[:, 0].argsort().argsort() * n_lists // n_rows
    n_probes = 1 + int(share * (n_lists - 1))
    model = KNORAU(pool(n_features), prefit=True, n_neighbors=k, metric=metric, scale=scale)
    model = with_plan(model.fit(rows, np.arange(n_rows) % 2), row_lists, [n_probes])

    is_read, margins = twin.probed(rows, queries, row_lists, n_probes, metric, scale)
    distances = np.where(is_read, twin.distances(rows, queries, metric, scale), np.inf)
    # The centres are ranked on a grid, which may swap two that are almost equally near.
    is_clear = margins > 1e-3
    found = np.asarray(model.explain(queries, 2).neighbors)
    assert is_clear.any()
    assert_array_equal(found[is_clear], twin.nearest(distances, k)[is_clear])


@pytest.mark.parametrize("stated", [0.6, 0.9])
def test_the_stated_recall_holds_for_each_class(stated):
    (X, _), (queries, y) = table(60_000), table(4000, seed=1)
    model = large(search_recall=stated, scale=None)
    expected = NearestNeighbors(n_neighbors=7).fit(X).kneighbors(queries, return_distance=False)
    found = recall(np.asarray(model.explain(queries).neighbors), expected)
    assert model.search_ == "approximate"
    assert min(found[y == 0].mean(), found[y == 1].mean()) == pytest.approx(stated, abs=0.03)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (KNORABI, {}),
        (KNORAU, {"balanced_region": True}),
        (KNOP, {}),
        (METADES, {"random_state": 0}),
    ],
)
def test_answers_depend_on_neither_batch_nor_threads_nor_saving(kind, parameters, tmp_path):
    model, queries = large(kind, search_recall=0.7, **parameters), table(1500, seed=1)[0]
    expected = model.set_params(n_jobs=1).predict_proba(queries)
    assert not np.array_equal(expected, large(kind, "exact", **parameters).predict_proba(queries))
    assert_array_equal(model.set_params(n_jobs=3).predict_proba(queries[::-1])[::-1], expected)
    assert_array_equal([model.predict_proba(row[None])[0] for row in queries[:50]], expected[:50])
    save(model, tmp_path / "model.rk")
    assert load(tmp_path / "model.rk").search_ == "approximate"
    assert_array_equal(Predictor.load(tmp_path / "model.rk").predict_proba(queries), expected)


def test_every_instruction_set_plans_and_answers_alike():
    queries, answers = table(200, seed=1)[0], []
    for threads, level in enumerate(reversed(_core.simd_levels()), 1):
        _core.use_simd_level(level)
        model = KNORABI(
            pool(), prefit=True, search="approximate", search_recall=0.7, n_jobs=threads
        )
        assert model.fit(*table(30_000)).search_ == "approximate"
        answers.append(np.asarray(model.explain(queries).neighbors))
    assert all(np.array_equal(own, answers[0]) for own in answers)


@pytest.mark.parametrize("shape", [(3000, 20), (60_000, 3)])
def test_the_search_stays_exact_where_that_reads_little(shape):
    model = KNORABI(pool(shape[1]), prefit=True, search="approximate").fit(*table(*shape))
    assert model.search_ == "exact"


def test_outliers_and_copies_leave_the_recall_as_stated():
    (X, y), queries = table(60_000), table(500, seed=1)[0]
    X = X.copy()
    X[:20_000], X[-300:, 0] = X[0], 1e30
    found = [
        KNORABI(pool(), prefit=True, scale=None, search=search, search_recall=0.6)
        .fit(X, y)
        .explain(queries)
        .neighbors
        for search in ("approximate", "exact")
    ]
    assert 0.57 < recall(*map(np.asarray, found)).mean() < 0.9


@pytest.mark.parametrize(
    ("row_lists", "n_probes"),
    [
        ([0] * 99, [1]),
        ([0] * 100, [1, 1]),
        ([0] * 99 + [1], [1]),
        ([0] * 50 + [2] * 50, [1]),
        ([0] * 99 + [2**31 - 1], [1]),
        ([0] * 99 + [-2], [1]),
        ([-1] * 100, [1]),
    ],
)
def test_damaged_lists_are_refused(row_lists, n_probes):
    model = KNORAU(pool(), prefit=True).fit(*table(100))
    with pytest.raises(ValueError, match="approximate search"):
        with_plan(model, row_lists, n_probes).compile(1)
