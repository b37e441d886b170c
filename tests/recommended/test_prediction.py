"""The native committees against their twin, and against damaged state."""

import copy
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rarekin import _core
from rarekin.model._schema import to_tree
from tests.recommended.examples import blobs, fit, orders
from tests.twins import recommended as twin


def state_of(model):
    return to_tree(model._model.committees)


def native(committee, n_columns):
    state = {"committees": [committee], "n_columns": n_columns, "target": 1}
    return _core.Committees(state | {"log_weights": np.zeros(2)}, 1)


@settings(max_examples=10)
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
    X[:150, 0] += 2 * y
    X[rng.random(X.shape) < 0.05] = np.nan
    model = fit(X[:150], y, probabilities=kind)
    expected = [twin.predict_proba(state_of(model), row) for row in X[140:]]
    assert_allclose(model.predict_proba(X[140:]), expected, atol=1e-3)


@pytest.fixture(scope="module")
def fitted():
    X, y = orders()
    model, queries = fit(X, y), orders(150, seed=1)[0]
    return model, queries, model._model.columns.encode(queries)


def test_every_stage_equals_the_twins(fitted):
    model, _, rows = fitted
    found = model._model.committees.native.explain(0, rows, 1)
    scores, weights, _, distances = (flat.reshape(len(rows), -1) for flat in found)
    expected = list(
        zip(*(twin.judge(state_of(model)["committees"][0], row) for row in rows), strict=True)
    )
    assert 0 < np.isnan(scores[:, -1]).sum() < len(rows)
    assert_allclose(scores, expected[1], atol=5e-3)
    assert_allclose(weights, expected[2], atol=1e-9)
    assert_allclose(distances, expected[3], atol=1e-9)


def test_every_instruction_set_gives_the_same_bits(fitted, simd_level):
    model, queries, _ = fitted
    found = model.predict_proba(queries)
    _core.use_simd_level(_core.simd_levels()[0])
    assert_array_equal(found, model.predict_proba(queries))


def test_trees_of_32_leaves_reach_every_leaf():
    X, y = blobs(60, 1)
    state = state_of(fit(X, y))["committees"][0]
    thresholds = np.linspace(-1.5, 1.5, 31)
    for chain, leaf, order in ("right", "left", 1), ("left", "right", -1):
        tree = {
            "node_offsets": np.array([0, 63]),
            "feature": np.zeros(63, int),
            "value": np.arange(63.0),
        }
        tree |= {chain: np.full(63, -1), leaf: np.full(63, -1), "threshold": np.zeros(63)}
        tree[leaf][:62:2], tree[chain][:62:2] = np.arange(1, 63, 2), np.arange(2, 64, 2)
        tree["threshold"][:62:2] = thresholds[::order]
        state["boosted"][0] = tree
        rows = np.linspace(-5, 5, 400)[:, None]
        scores = native(state, 1).explain(0, rows, 1)[0][1::5]
        assert_array_equal(
            scores, [twin.boosted(tree, twin.features(state["features"], row)) for row in rows]
        )
        assert len(set(scores)) == 32


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(value, dict | list):
            yield from places(value)
        else:
            yield tree, key


def test_damaged_state_is_refused_or_gives_probabilities(fitted):
    model, _, rows = fitted
    state, refused = copy.deepcopy(state_of(model)["committees"][0]), 0
    for owner, key in places(state):
        whole = owner[key]
        damaged = [np.nan, -1, 0, 1e300, 10**9]
        if isinstance(whole, np.ndarray):
            values = [-1, 0, 3, 2**40] if whole.dtype.kind == "i" else damaged
            damaged = [whole[:0], whole[:-1], *(np.full_like(whole, value) for value in values)]
        for owner[key] in damaged:
            refused += 1
            with suppress(ValueError, TypeError, OverflowError):
                found = native(state, 5).predict_proba(rows[:9], 1)
                refused -= 1
                assert_allclose(found.sum(axis=1), 1, err_msg=str(key))
        owner[key] = whole
    assert refused > 100
