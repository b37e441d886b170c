"""The same values give the same features, in any container and in any batch."""

import copy
import datetime as dt
import pickle
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from rarekin.model.columns import CellError, Column, Columns, Kind, Layout, frame_names, take_rows
from tests.columns.examples import CONTAINERS, NAMED, fit, fit_one
from tests.twins import columns as twin

TIMES = {"min_value": dt.datetime(1900, 1, 1), "max_value": dt.datetime(2100, 1, 1)}
CELLS = [
    st.floats(-1e100, 1e100),
    st.integers(-(2**53), 2**53),
    st.booleans(),
    st.sampled_from(["red", "green", "blue", "None of them", "grün", "a rather long category"]),
    st.datetimes(**TIMES),
    st.datetimes(**TIMES, timezones=st.just(dt.timezone(dt.timedelta(hours=2)))),
    st.timedeltas(dt.timedelta(days=-999), dt.timedelta(days=999)),
]


@st.composite
def tables(draw):
    """Training columns, each with at least one value, and query columns of the same types."""
    training, queries = {}, {}
    n_training, n_queries = draw(st.integers(0, 8)), draw(st.integers(1, 5))
    copies = draw(st.sampled_from([1, 70]))  # Small and large frames are read in different ways.
    for position, cells in enumerate(
        draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    ):
        maybe = st.none() | cells
        training[f"c{position}"] = [draw(cells), *(draw(maybe) for _ in range(n_training))]
        queries[f"c{position}"] = [draw(maybe) for _ in range(n_queries)] * copies
    return training, queries


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@settings(max_examples=25)
@given(tables(), st.sampled_from(Layout), st.integers(1, 4))
def test_features_agree_with_the_twin(container, tables, layout, max_categories):
    training, queries = tables
    expected = twin.encode(training.values(), queries.values(), layout, max_categories)
    columns = fit(container(training), layout, max_categories)
    X = container(queries)
    assert_array_equal(columns.encode(X), expected)
    assert_array_equal(columns.encode(take_rows(X, np.array([0]))), expected[:1])
    parts = list(columns.chunks(X, values_per_row=2**21 // 67))
    assert_array_equal(np.concatenate([matrix for _, matrix in parts]), expected)
    assert all(rows.stop - rows.start == len(matrix) <= 67 for rows, matrix in parts)


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize("n_rows", [1, 100])
def test_names_match_in_any_order(container, n_rows):
    for second in (2.5, "u"):
        columns = fit([{"a": 1.0, "b": second}])
        X = container({"extra": [[1]] * n_rows, "b": [second] * n_rows, "a": [7.0] * n_rows})
        assert_array_equal(columns.encode(X), [[7, 0 if second == "u" else 2.5]] * n_rows)
        with pytest.raises(ValueError, match="needs 'b'"):
            columns.encode(container({"a": [7.0] * n_rows, "B": [second] * n_rows}))


def test_integer_names_are_names():
    columns = fit(pd.DataFrame([[1.0, 2.0]]))
    assert columns.names == [0, 1]
    for X in (pd.DataFrame({1: [2.0], 0: [1.0]}), {"1": 2, "0": 1}, {1: 2, 0: 1}, [[1, 2]]):
        assert_array_equal(columns.encode(X), [[1, 2]])


def test_a_frame_may_be_renamed_between_calls():
    X = pd.DataFrame({"a": [1.0], "b": [2.0]})
    columns = fit(X)
    X.columns = ["b", "a"]
    assert (frame_names(X), frame_names(X.to_numpy())) == (["b", "a"], None)
    assert_array_equal(columns.encode(X), [[2, 1]])


def test_records():
    columns = fit([{"a": 1, "b": "u"}, {"b": "v", "a": None}])
    assert_array_equal(columns.encode({"b": None, "a": 2, "c": {}}), [[2, np.nan]])
    for record in ({"a": 1}, defaultdict(int, a=1)):
        with pytest.raises(ValueError, match="needs 'b'"):
            columns.encode(record)
    with pytest.raises(CellError, match="'b', in row 1, is missing"):
        columns.encode([{"a": 1, "b": "u"}, {"a": 1}])
    with pytest.raises(TypeError, match="without names"):
        Columns.of_numbers(1).encode({"a": 1})


def test_numpy_arrays_of_every_kind():
    numbers, expected = Columns.of_numbers(2), [[1, np.nan], [3, 4]]
    mask = np.isnan(expected)
    for dtype in (int, float, "U1", "S1", object):
        masked = np.ma.array(np.array([[1, 2], [3, 4]]).astype(dtype), mask=mask)
        assert_array_equal(numbers.encode(masked), expected)
    structured = np.array([(1.5, "u", "2024-01-01")], [("a", "f4"), ("b", "U1"), ("c", "M8[D]")])
    columns = fit(structured)
    assert columns.kinds == [Kind.NUMBER, Kind.CATEGORY, Kind.DATE]
    assert_array_equal(columns.encode(structured[["c", "b", "a"]]), [[1.5, 0, 1704067200]])
    matrix = np.ones((30, 2))
    assert numbers.encode(matrix) is matrix
    assert next(numbers.chunks(matrix))[1] is matrix
    assert numbers.encode(np.asfortranarray(matrix)).flags.c_contiguous


@pytest.mark.parametrize("copies", [1, 50])
def test_bins_and_decimals(copies):
    amounts = [Decimal("0.1"), Decimal("12345678901234567.89")] * copies
    columns = fit(pd.DataFrame({"a": pd.cut([1, 15], [0, 10, 20]), "b": amounts[:2]}))
    assert columns.column(0).categories == ["(0, 10]", "(10, 20]"]
    X = pd.DataFrame({"a": pd.cut([15, np.nan] * copies, [0, 10, 20]), "b": amounts})
    assert_array_equal(columns.encode(X), [[1, 0.1], [np.nan, float(amounts[1])]] * copies)
    for frame in (pa.table, pl.DataFrame):
        assert_array_equal(
            Columns.of_numbers(1).encode(frame({"b": amounts})), columns.encode(X)[:, 1:]
        )


def test_declared_categories_are_categories():
    codes = [str(code) for code in range(100)]
    for X in (
        pd.DataFrame({"a": pd.Categorical(range(100))}),
        pl.DataFrame({"a": pl.Series(codes, dtype=pl.Categorical)}),
        pl.DataFrame({"a": pl.Series(codes, dtype=pl.Enum(codes))}),
        pa.table({"a": pa.array(codes).dictionary_encode()}),
    ):
        assert_array_equal(fit(X).encode(X)[:, 0], range(100))
    assert fit_one([1.5, 2], categorical="a").column(0).categories == [1.5, 2]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (sparse.eye(2, format="csr"), TypeError, "sparse"),
        (np.ones((2, 2), complex), ValueError, "Complex data not supported"),
        (np.ones(2), ValueError, "Reshape your data"),
        ([1, 2], ValueError, "Reshape your data"),
        (np.ones((0, 2)), ValueError, r"0 sample\(s\)"),
        (np.ones((3, 0)), ValueError, r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1"),
        (np.array([[{}, 1]]), TypeError, "argument must be .* string.* number"),
        ([[1, 2], [1]], ValueError, "Row 1 has 1 values"),
        ([[1, 2], [1, np.inf]], CellError, "Column 1, in row 1, holds inf"),
        (pl.DataFrame({"a": [[1]] * 20, "b": 1}), TypeError, "cannot be used"),
    ],
)
def test_errors_name_the_cause(X, error, message):
    for call in (fit, Columns.of_numbers(2).encode):
        with pytest.raises(error, match=message):
            call(X)


def test_arrays_must_suit_the_columns():
    with pytest.raises(ValueError, match=r"X has 3 features, but \w+ is expecting 2 features"):
        Columns.of_numbers(2).encode(np.ones((1, 3)))
    with pytest.raises(TypeError, match="'a' holds categories"):
        fit_one(["u", "v"]).encode(np.zeros((1, 1)))


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
def test_infinity_is_named_by_column_and_row(container):
    columns = Columns.of_numbers(2, ["a", "b"])
    with pytest.raises(CellError, match="infinity") as caught:
        list(columns.chunks(container({"a": [0.0] * 200, "b": [0.0] * 199 + [-np.inf]}), 2**14))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.column, error.row) == ("b", 199)
    with pytest.raises(CellError, match="Column 'a', in row 0"):
        columns.check_finite(np.array([[1e101, 0]]))


def test_columns_survive_copying_and_refuse_damage():
    columns = fit([{"a": "u", "b": 1}], Layout.INDICATORS)
    for twin_ in (copy.deepcopy(columns), pickle.loads(pickle.dumps(columns))):
        assert_array_equal(twin_.encode({"a": "u", "b": 5}), [[5, 1]])
    features = columns.features
    for damage in (
        {"names": ["a"]},
        {"described": [Column(2, Kind.DATE)]},
        {"described": [Column(-1, Kind.DATE)]},
        {"described": []},
        {"features": replace(features, sources=features.sources - 1)},
        {"features": replace(features, codes=features.codes + 1)},
        {"features": replace(features, parts=features.parts + 9)},
    ):
        with pytest.raises(ValueError, match=r"names|column"):
            replace(columns, **damage)


def test_records_and_arrays_need_only_numpy():
    script = """
import sys
from rarekin.model.bags import encode_bags, fit_bag_columns
bags = [[{"a": "u", "b": "2024-01-01"}]]
encode_bags(fit_bag_columns(bags), bags)
assert not {"pandas", "pyarrow", "polars", "narwhals", "scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
