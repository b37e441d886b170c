import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate

from rarekin import Bags
from rarekin.model.bags import is_bags


def arrays_of(sizes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(size, 3)) for size in sizes]


@given(st.lists(st.integers(1, 4), min_size=1, max_size=8), st.data())
def test_indexing_agrees_with_a_list(sizes, data):
    arrays, n = arrays_of(sizes), len(sizes)
    key = data.draw(
        st.slices(n)
        | st.lists(st.integers(-n, n - 1))
        | st.lists(st.booleans(), min_size=n, max_size=n).map(np.array)
    )
    chosen = Bags(arrays)[key]
    positions = np.arange(n)[key]
    assert_array_equal(chosen.ids, positions)
    for bag, position in zip(chosen, positions, strict=True):
        assert_array_equal(bag, arrays[position])
    assert_array_equal(Bags(arrays)[-1], arrays[-1])


def test_from_offsets_does_not_copy():
    matrix = np.zeros((5, 2))
    assert Bags.from_offsets(matrix, [0, 2, 5]).instances is matrix
    assert Bags.from_offsets(np.asfortranarray(matrix), [0, 5]).instances.flags.c_contiguous


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_from_table_gathers_scattered_rows(frame):
    table = frame({"x": [1, 2, None], "id": ["b", "a", "b"], "y": ["p", "n", "p"]})
    bags, y = Bags.from_table(table, bag="id", target="y")
    assert_array_equal(bags.instances, [[1], [np.nan], [2]])
    assert (list(bags.offsets), list(bags.ids), list(y)) == ([0, 2, 3], ["b", "a"], ["p", "n"])
    assert pickle.loads(pickle.dumps(bags)).feature_names == ["x"]


def test_from_table_takes_arrays_and_lists():
    rows = [[1, 7, 0.5], [0, 3, 1.5], [1, 7, 2.5]]
    for table in (rows, np.array(rows)):
        bags, y = Bags.from_table(table, bag=1, target=0)
        assert (list(bags.ids), list(y), bags.feature_names) == ([7, 3], [1, 0], None)
        assert y.dtype != object


def long_table(**columns):
    return Bags.from_table(pd.DataFrame(columns), bag="id", target="y")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Bags([]), "no bags"),
        (lambda: Bags([[[1]], []]), "Bag 1 is empty"),
        (lambda: Bags([[[1]], [[1, 2]]], ids=["a", "b"]), "Bag b has 2 features"),
        (lambda: Bags([[[1]], [1, 2]]), "Bag 1 is no table"),
        (lambda: Bags([[[1]], [[{2}]]]), "cannot be used .* bag 1"),
        (lambda: Bags([pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]})]), "names of bag 1"),
        (lambda: Bags.from_offsets(np.ones((2, 1)), [0, 2, 2]), "Bag 1 is empty"),
        (lambda: Bags.from_offsets(np.ones((2, 1)), [0, 3]), "run from 0 to"),
        (lambda: long_table(id=["a", "b", "b"], y=[0, 0, 1], x=1), "bag b carry different"),
        (lambda: long_table(id=["a", None], y=0, x=1), "Row 1 has no bag id"),
        (lambda: long_table(id=["a"], y=0, x=[[1]]), "Column 'x'"),
    ],
)
def test_errors_name_the_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_is_bags():
    arrays = arrays_of([2, 1])
    for bags in (arrays, Bags(arrays), [[[1, 2]]], [[], [[1]]], np.ones((2, 2, 2))):
        assert is_bags(bags)
    for table in ([], [[1, 2]], [["a"]], [np.ones(2)], np.ones((2, 2)), pd.DataFrame([[1]])):
        assert not is_bags(table)


class MeanSign(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.add.reduceat(X.instances[:, self.column], X.offsets[:-1])

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def test_model_selection_hands_bags_to_the_estimator():
    bags = Bags(arrays_of([1, 2, 3] * 20))
    y = MeanSign(1).predict(bags)
    assert cross_validate(MeanSign(1), bags, y)["test_score"].min() == 1
    assert GridSearchCV(MeanSign(), {"column": [0, 1]}).fit(bags, y).best_params_ == {"column": 1}
    assert TunedThresholdClassifierCV(MeanSign(1)).fit(bags, y).score(bags, y) > 0.9
