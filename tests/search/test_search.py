import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rarekin._core import NeighbourIndex
from rarekin.model._schema import to_tree
from rarekin.model._space import Metric
from rarekin.training._space import Scale, fit_space
from tests.twins import search as twin

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size) ** 3,
    "clusters": lambda rng, size: rng.integers(3, size=size) + 1e-6 * rng.normal(size=size),
    "mixed units": lambda rng, size: rng.normal(size=size) * 10.0 ** rng.integers(-6, 7, size[1]),
    "rare categories": lambda rng, size: 1.0 * (rng.random(size) < rng.random(size[1]) ** 3),
    "saturated": lambda rng, size: rng.random(size) * 10.0 ** rng.integers(-30, 1, (size[0], 1)),
    "far outliers": lambda rng, size: rng.normal(size=size) * 1e40 ** (rng.random(size) < 0.002),
    "missing": lambda rng, size: np.where(rng.random(size) < 0.2, np.nan, rng.normal(size=size)),
}
problems = {
    "seed": st.integers(0, 2**32),
    "n_rows": st.sampled_from([1, 2, 17, 64, 65, 513, 2100, 2500]),
    "n_features": st.sampled_from([1, 2, 3, 8, 11, 33, 101, 260]),
    "k": st.sampled_from([1, 2, 7, 12, 13, 17, 49, 600]),
}


def search(rows, queries, k, metric, scale, threads=2):
    index = NeighbourIndex(to_tree(fit_space(rows, metric, scale)), rows, k, threads)
    return index.query(queries, threads)


@given(
    **problems,
    metric=st.sampled_from(["euclidean", "manhattan"]),
    offset=st.sampled_from([0, 1e9, -1e15]),
    values=st.sampled_from([1, 2, 5, 1000]),
)
def test_ties_and_duplicates_go_to_the_earlier_row(
    simd_level, seed, n_rows, n_features, k, metric, offset, values
):
    # Integers make every distance exact, so the rows themselves must be equal.
    rng = np.random.default_rng(seed)
    rows = rng.integers(values, size=(n_rows, n_features)) + float(offset)
    queries = rng.integers(-values, 2 * values, size=(70, n_features)) + float(offset)
    expected = twin.distances(rows, queries, metric, None)
    found, distances = search(rows, queries, k, metric, None)
    assert_array_equal(found, twin.nearest(expected, k))
    assert_array_equal(distances, np.take_along_axis(expected, found, axis=1))


@given(
    **problems,
    metric=st.sampled_from(Metric),
    scale=st.sampled_from([*Scale, None]),
    shape=st.sampled_from(list(SHAPES)),
)
def test_search_equals_brute_force(simd_level, seed, n_rows, n_features, k, metric, scale, shape):
    if metric == "cosine" and shape == "missing" and n_features < 8:
        shape = "normal"  # a row of means is a zero vector only up to rounding
    data = SHAPES[shape](np.random.default_rng(seed), (n_rows + 12, n_features))
    rows, queries = data[:n_rows], data[n_rows - 1 :].copy()
    queries[-1] *= 1e4
    expected = twin.distances(rows, queries, metric, scale)
    found, distances = search(rows, queries, k, metric, scale)
    assert all(len(set(row)) == min(k, n_rows) for row in found)
    tolerance = {"rtol": 1e-9, "atol": 1e-12}
    assert_allclose(distances, np.sort(expected)[:, :k], **tolerance)
    assert_allclose(distances, np.take_along_axis(expected, found, axis=1), **tolerance)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_deep_tree_is_exact_on_any_number_of_threads(simd_level, metric):
    rng = np.random.default_rng(0)
    rows, queries = (rng.integers(60, size=(n, 3)).astype(float) for n in (70_000, 20))
    expected = twin.nearest(twin.distances(rows, queries, metric, None), 7)
    for threads in (1, 3):
        assert_array_equal(search(rows, queries, 7, metric, None, threads)[0], expected)


def test_zero_vectors_under_the_cosine():
    rows = np.array([[1.0, 0], [0, 0], [-1, 0]])
    found, distances = search(rows, np.array([[0.0, 0], [2, 0]]), 3, "cosine", None)
    assert found.tolist() == [[1, 0, 2], [0, 1, 2]]
    assert distances.tolist() == [[0, 1, 1], [0, 1, 2]]


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e200])
def test_values_that_would_overflow_are_refused(value):
    with pytest.raises(ValueError, match="infinity"):
        search(np.eye(2), np.array([[value, 0]]), 1, "euclidean", None)
    space = to_tree(fit_space(np.eye(2), Metric.EUCLIDEAN, None))
    with pytest.raises(ValueError, match="infinity"):
        NeighbourIndex(space, np.array([[value, 0]]), 1, 1)
