"""The fold maker, and the search for twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rarekin.training._folds import encode_groups, join_units, make_folds, sample_by_class
from rarekin.training._twins import find_twins
from rarekin.training._workers import Workers


def partition(units):
    return {frozenset(np.flatnonzero(units == unit)) for unit in units}


def twins(table, labels=None, is_code=False):
    labels = np.zeros(len(table), int) if labels is None else labels
    return find_twins(table, np.resize(is_code, table.shape[1]), labels, Workers(1, 0))


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5), st.sampled_from([1, 3]))
def test_classes_are_spread_evenly_over_folds_and_nested_folds(counts, unit_size):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(counts)), counts)).repeat(unit_size)
    units = np.arange(len(labels)) // unit_size * 7 if unit_size > 1 else None
    folds = make_folds(labels, 12, rng, units)
    assert np.ptp(folds.reshape(-1, unit_size), axis=1).max() == 0
    for n_folds in 12, 4:
        for label in range(len(counts)):
            assert np.ptp(np.bincount(folds[labels == label] % n_folds, None, n_folds)) <= unit_size


def test_mixed_groups_are_dealt_by_their_rare_rows():
    groups = np.arange(400) // 10
    labels = ((groups % 10 == 0) & (np.arange(400) % 10 < 3)).astype(int)
    folds = make_folds(labels, 4, np.random.default_rng(0), groups)
    assert np.bincount(folds, labels).tolist() == [3] * 4
    assert np.bincount(folds).tolist() == [100] * 4


def test_groups_may_be_any_values_and_a_missing_one_stands_alone():
    units = encode_groups(["a", None, "a", 1, "1", np.nan, None], 7)
    assert partition(units) == {frozenset(own) for own in ({0, 2}, {1}, {3}, {4}, {5}, {6})}
    with pytest.raises(ValueError, match="there are 3 rows"):
        encode_groups([1, 2], 3)


def test_joined_units_part_neither_kind():
    joined = join_units(np.array([0, 0, 1, 1, 2, 3]), np.array([0, 1, 1, 2, 3, 4]))
    assert partition(joined) == {frozenset(own) for own in ({0, 1, 2, 3}, {4}, {5})}


def test_a_sample_keeps_each_class_and_its_weight():
    rng = np.random.default_rng(0)
    labels, weights = (rng.random(1000) < 0.03).astype(int), rng.random(1000)
    rows, drawn = sample_by_class(labels, weights, 100, rng)
    assert np.bincount(labels[rows]).tolist() == [100, labels.sum()]
    assert_allclose(np.bincount(labels[rows], drawn), np.bincount(labels, weights))


@pytest.mark.parametrize("n_columns", [1, 2, 3, 10, 60])
def test_unrelated_rows_have_no_twins(n_columns):
    assert twins(np.random.default_rng(0).normal(size=(2000, n_columns))) is None


def test_copies_are_twins_whatever_their_gaps_and_zeros():
    table = np.random.default_rng(0).normal(size=(200, 4))
    table[:3] = [[0.0, np.nan, 1, 2], [-0.0, -np.nan, 1, 2], [0.0, np.nan, -1, -2]]
    assert [set(own) for own in partition(twins(table)) if len(own) > 1] == [{0, 1}]


@pytest.mark.parametrize("n_values", [[2, 2, 2], [200], [25, 25], [4] * 6])
def test_rows_that_are_equal_by_chance_are_no_twins(n_values):
    table = np.random.default_rng(0).integers(n_values, size=(2000, len(n_values)))
    assert twins(table.astype(float), is_code=True) is None


@pytest.mark.parametrize("n_columns", [10, 60])
@pytest.mark.parametrize("is_relative", [False, True])
def test_snapshots_are_twins(n_columns, is_relative):
    rng = np.random.default_rng(0)
    table = rng.lognormal(0, 1.5 if is_relative else 0.3, (300, n_columns)).repeat(6, axis=0)
    table += 0.05 * rng.normal(size=table.shape) * (table if is_relative else table.std(axis=0))
    table[:, 0] = rng.integers(5, size=300).repeat(6)
    found = partition(twins(table, is_code=np.arange(n_columns) == 0))
    assert len(found & partition(np.arange(1800) // 6)) > 0.8 * 300


def test_snapshots_of_the_rare_class_alone_are_found():
    rng = np.random.default_rng(0)
    rare = rng.normal(size=(20, 8)).repeat(4, axis=0) + 0.02 * rng.normal(size=(80, 8))
    table, labels = np.vstack([rare, rng.normal(size=(3000, 8))]), np.arange(3080) < 80
    units = twins(table, labels.astype(int))[:80].reshape(20, 4)
    assert_array_equal(units, units[:, :1].repeat(4, axis=1))


def test_snapshots_in_a_dense_region_are_joined_too():
    rng = np.random.default_rng(0)
    spreads = np.where(np.arange(600) < 200, 0.08, 1)[:, None]
    table = (spreads * rng.normal(size=(600, 10))).repeat(6, axis=0)
    units = twins(table + 0.04 * rng.normal(size=table.shape))[:1200].reshape(200, 6)
    assert np.mean(units[:, 1:] == units[:, :1]) > 0.7
