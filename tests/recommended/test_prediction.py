"""The native committees against their twin, and against damaged state."""

import copy
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rarekin
from rarekin import _core
from rarekin.model._schema import to_tree
from rarekin.model.file._migrations._version_1_committee import _trees
from rarekin.training._boosting import BoosterSettings
from tests.recommended.examples import blobs, fit, orders
from tests.twins import boosting
from tests.twins import recommended as twin

VERSION_1 = Path(__file__).parents[1] / "model_files" / "v1" / "RarekinClassifier-text.rk"


@pytest.fixture(scope="module", autouse=True)
def few_trees():
    """The twin takes its time over each split."""
    with patch(
        "rarekin.training.committee._trees.BoosterSettings", partial(BoosterSettings, max_rounds=20)
    ):
        yield


@settings(max_examples=8)
@given(
    st.integers(0, 1000),
    st.integers(2, 3),
    st.integers(1, 40),
    st.sampled_from(["balanced", "calibrated"]),
)
def test_probabilities_equal_the_twins(seed, n_classes, n_columns, kind):
    rng = np.random.default_rng(seed)
    y = rng.choice([0, 0, 0, *range(n_classes)], 150)
    X = rng.standard_t(2, (170, n_columns)).round(1)
    X[:150, 0] += y
    X[rng.random(X.shape) < 0.05] = np.nan
    model = fit(X[:150].repeat(2, axis=0), y.repeat(2), probabilities=kind)
    expected = [twin.predict_proba(to_tree(model._model.committees), row) for row in X[147:153]]
    assert_allclose(model.predict_proba(X[147:153]), expected, atol=1e-5)


@pytest.fixture(scope="module", params=["trained", "migrated"])
def fitted(request):
    """A state and rows for it. Between them, the two states have every stage."""
    rng = np.random.default_rng(0)
    if request.param == "migrated":
        state = to_tree(rarekin.load(VERSION_1)._model.committees)
        rows = rng.normal(size=(300, state["n_columns"])).round() * 2
        return state, np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
    X, y = orders(1200)
    y[(X["shop"].astype(int) % 4 == 0) & (X["country"] == "se")] = "fraud"
    X = X.assign(shop=(X["shop"].astype(int) % 20).astype("category"))
    with patch("rarekin.training.committee._region._FEW_RARE_ROWS", len(y)):
        model = fit(X, np.where(rng.random(len(y)) < 0.1, "fraud", y))._model
    state = to_tree(model.committees)
    (committee,) = state["committees"]
    assert committee["features"]["pairs"]
    committee["local"] |= {"contested": [-1.9, 1e300], "step_size": 0.5}
    return state, model.columns.encode(X[:300])


def test_every_stage_equals_the_twins(fitted):
    state, rows = fitted[0], fitted[1][:40]
    native = _core.Committees(state, 1)
    scores, weights, _, distances = (own.reshape(40, -1) for own in native.explain(0, rows, 1))
    expected = list(zip(*(twin.judge(state["committees"][0], row) for row in rows), strict=True))
    assert 0 < np.isnan(scores[:, -1]).sum() < len(rows)
    assert_allclose(scores, expected[1], atol=5e-3)
    assert_allclose(weights, expected[2], atol=1e-9)
    assert_allclose(distances, expected[3], atol=1e-9)
    expected = [twin.predict_proba(state, row) for row in rows[:8]]
    assert_allclose(native.predict_proba(rows[:8], 1), expected, atol=1e-3)


def test_every_instruction_set_and_batch_size_gives_the_same_bits(fitted, simd_level):
    native, rows = _core.Committees(fitted[0], 1), fitted[1]
    found = [native.predict_proba(rows[-size:], 1) for size in (1, 7, 20, 70, 260)]
    _core.use_simd_level(_core.simd_levels()[0])
    expected = native.predict_proba(rows, 1)
    _core.use_simd_level(simd_level)
    for own in found:
        assert_array_equal(own, expected[-len(own) :])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_lone_row_of_a_wide_table_gets_the_batchs_answer(n_classes):
    X, y = blobs(200, 150, rare=0.3)
    model = fit(X, y * (1 + np.arange(200) % (n_classes - 1)))
    assert len(model._model.committees.committees[0].members[1].scorer.inputs) > 128
    assert_array_equal(
        [model.predict_proba(X[[row]])[0] for row in range(9)], model.predict_proba(X)[:9]
    )


def test_version_1_trees_keep_their_leaves_however_many_thresholds():
    rng = np.random.default_rng(0)
    left, right = np.full((2, 20, 63), -1)
    left[:, :62:2], right[:, :62:2] = np.arange(1, 63, 2), np.arange(2, 64, 2)
    thresholds = np.sort(rng.normal(size=(20, 63)))
    old = {"node_offsets": np.arange(21) * 63, "left": left.ravel(), "right": right.ravel()}
    old |= {"feature": np.zeros(1260, int), "threshold": thresholds.ravel()}
    new = _trees(old | {"value": np.tile(np.arange(63.0), 20)})

    values = np.float32([np.nan, *thresholds.ravel()])
    edges = np.split(new["edges"], np.cumsum(new["edge_counts"])[:-1])
    found = boosting.scores(new["forest"], boosting.to_bins([values] * len(edges), edges))
    passed = (np.nan_to_num(values)[:, None, None] > thresholds[:, :62:2]).sum(axis=2)
    assert len(edges) == 3
    assert_array_equal(found[:, 0], np.minimum(2 * passed + 1, 62).sum(axis=1))


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(value, dict | list):
            yield from places(value)
        else:
            yield tree, key


def test_damaged_state_is_refused_or_gives_probabilities(fitted):
    state, rows, refused = copy.deepcopy(fitted[0]), fitted[1], 0
    for owner, key in places(state):
        whole = owner[key]
        damaged = [np.nan, -1, 0, 1e300, 10**9]
        if isinstance(whole, np.ndarray):
            values = np.array([-1, 0, 3, 2**40] if whole.dtype.kind in "iu" else damaged)
            with np.errstate(over="ignore"):
                filled = [np.full_like(whole, value) for value in values.astype(whole.dtype)]
            damaged = [whole[:0], whole[:-1], *filled]
        for owner[key] in damaged:
            refused += 1
            with suppress(ValueError, TypeError, OverflowError):
                native = _core.Committees(state, 1)
                found = np.vstack([native.predict_proba(own, 1) for own in (rows[:2], rows[:30])])
                refused -= 1
                assert_allclose(found.sum(axis=1), 1, err_msg=str(key))
        owner[key] = whole
    assert refused > 100
