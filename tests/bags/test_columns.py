"""Bags keep the meaning of their columns."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from rarekin import Bags
from rarekin.model.bags import encode_bags, fit_bag_columns, is_bags
from rarekin.model.columns import CellError, Columns, Kind
from tests.columns.examples import NAMED

TRAINING = {"id": [1, 2, 1, 2], "atom": ["O", "C", "O", "O"], "charge": [0.5, 1.5, 2.5, 3.5]}
QUERIES = {"charge": [1.0, 2.0, 3.0], "atom": ["o", "N", None]}
FEATURES = ["charge", "atom=C", "atom=O"]


def training_bags():
    return Bags.from_table(pd.DataFrame(TRAINING), bag="id")


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
def test_text_becomes_sorted_indicators(container):
    bags = Bags.from_table(container(TRAINING), bag="id")
    assert (bags.feature_names, bags.ids.tolist()) == (FEATURES, [1, 2])
    assert_array_equal(bags[1], [[1.5, 1, 0], [3.5, 0, 1]])
    first = container({"atom": ["O", "O"], "charge": [0.5, 2.5]})
    second = container({"charge": [1.5, 3.5], "atom": ["C", "O"]})
    assert_array_equal(Bags([first, second]).instances, bags.instances)


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
def test_other_categories_map_onto_the_model(container):
    columns = fit_bag_columns(training_bags())
    assert (columns.names, columns.feature_names) == (["atom", "charge"], FEATURES)
    bag = container(QUERIES)
    twice = pickle.loads(pickle.dumps(Bags([bag, bag])))
    for X in ([bag], Bags([bag]), twice[1:]):
        assert is_bags(X)
        expected = [[1, 0, 1], [2, 0.25, 0.75], [3, 0.25, 0.75]]
        assert_array_equal(encode_bags(columns, X).instances, expected)


def test_a_model_of_plain_indicators_takes_bags_with_text():
    columns = Columns.of_numbers(3, FEATURES)
    for X in ([pd.DataFrame(QUERIES)], Bags([pd.DataFrame(QUERIES)])):
        assert_array_equal(encode_bags(columns, X).instances, [[1, 0, 1], [2, 0, 0], [3, 0, 0]])


def test_a_model_of_categories_takes_its_own_features():
    bags = training_bags()
    frames = [pd.DataFrame(bag, columns=FEATURES).iloc[:, ::-1] for bag in bags]
    # A slice keeps the features of the whole, though it has no carbon.
    columns = fit_bag_columns(bags[:1])
    for X in (list(bags), Bags(list(bags)), frames, Bags(frames)):
        assert_array_equal(encode_bags(columns, X).instances, bags.instances)


def test_the_model_reads_dates_that_the_bags_alone_cannot():
    columns = fit_bag_columns([[{"day": "12/25/2023"}, {"day": "01/01/2024"}]])
    assert columns.kinds == [Kind.DATE]
    bags = Bags([[{"day": "03/04/2024"}]])
    assert columns.decode(1, encode_bags(columns, bags).instances[0, 1]) == "March"
    with pytest.raises(CellError, match="could be swapped"):
        fit_bag_columns(bags)


def test_declared_categories_keep_their_order():
    table = pd.DataFrame({"id": 0, "a": pd.Categorical(["u"], ["v", "u"]), "b": [7]})
    bags = Bags.from_table(table, bag="id", categorical=["b"])
    assert bags.feature_names == ["a=v", "a=u", "b=7"]


def test_integer_names_are_names():
    columns = fit_bag_columns([pd.DataFrame([[1.0, 2.0]])])
    swapped = [pd.DataFrame({1: [2.0], 0: [1.0]})]
    for X in (swapped, Bags(swapped), Bags(swapped)[:1]):
        assert_array_equal(encode_bags(columns, X).instances, [[1, 2]])


def test_a_column_of_categories_may_come_as_numbers():
    codes = Bags([pd.DataFrame({"a": [2.0, np.nan]})])
    plain = Columns.of_numbers(2, ["a=1", "a=2"])
    assert_array_equal(encode_bags(plain, codes).instances, [[0, 1], [0, 0]])
    words = fit_bag_columns([pd.DataFrame({"a": ["u", "v"]})])
    assert_array_equal(encode_bags(words, codes).instances, [[0.5, 0.5]] * 2)


@pytest.mark.filterwarnings("error")
def test_a_column_that_was_empty_in_training_gets_no_warning():
    bags = Bags([[[1, np.nan]] * 30])
    assert encode_bags(fit_bag_columns(bags), bags).instances is bags.instances


def test_a_series_of_bags_is_bags():
    series = pd.Series([np.ones((2, 2)), np.zeros((1, 2))], index=[5, 3])
    assert is_bags(series)
    assert not is_bags(pd.Series([1.0]))
    assert encode_bags(fit_bag_columns(series), series).sizes.tolist() == [2, 1]


def test_errors_name_the_cause():
    columns = Columns.of_numbers(2, ["a", "b"])
    for call in (Bags, lambda X: encode_bags(columns, X)):
        with pytest.raises(TypeError, match="sparse"):
            call([sparse.eye(2, format="csr")])
    with pytest.raises(CellError, match=r"Column 'b'.* infinity.* bag 1"):
        encode_bags(columns, [[{"a": 1, "b": 1}], [{"a": 1, "b": np.inf}]])
    with pytest.raises(ValueError, match="'a' has over 1,000 categories"):
        Bags([[{"a": f"u{row}"} for row in range(1001)]])


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize("size", [2, 70])
@pytest.mark.parametrize("first", [[1, 2, 3], [0.5, None, 2.0], ["C", None, "O"], [True, False]])
def test_a_list_of_tables_is_their_long_table(container, size, first):
    def table(rows):
        cells = [first[row % len(first)] for row in rows]
        return container({"first": cells, "second": [row / 4 for row in rows]})

    rows = range(4 * size)
    whole = Bags.from_offsets(table(rows), np.arange(5) * size)
    tables = [table(rows[start : start + size]) for start in rows[::size]]
    columns = fit_bag_columns(whole)
    encoded = encode_bags(columns, tables), encode_bags(columns, whole)
    for found, expected in [(Bags(tables), whole), encoded]:
        assert_array_equal(found.instances, expected.instances)
        assert_array_equal(found.offsets, expected.offsets)
        assert found.feature_names == expected.feature_names


@pytest.mark.parametrize("other", [[1.0, 2.0], ["C", "O"]])
@pytest.mark.parametrize("bad", [np.inf, "many"])
def test_a_bad_cell_among_frames_is_named_with_its_bag(other, bad):
    good, damaged = (pd.DataFrame({"other": other, "x": [0.5, last]}) for last in (1.5, bad))
    with pytest.raises(CellError, match="in bag 2") as caught:
        encode_bags(fit_bag_columns([good, good]), [good, good, damaged])
    assert (caught.value.row, caught.value.column) == (1, "x")


@pytest.mark.filterwarnings("ignore:Determining the column names")
@pytest.mark.parametrize("bag", [pl.LazyFrame({"a": [1.0]}), SimpleNamespace(columns=["a"])])
def test_a_bag_that_only_resembles_a_frame_is_named(bag):
    with pytest.raises(ValueError, match="Bag 0 is no table"):
        Bags([bag, bag])
