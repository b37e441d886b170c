import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rarekin.model.columns import Columns, Kind, Layout
from tests.columns.examples import NAMED, first_feature, fit, fit_one


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["30", "7"], [30, 7]),
        (["30", "7"], [30.0, 7.0]),
        (["0030", "0007"], [30, 7]),
        ([30, 7], ["30", "007"]),
        ([1.5, 2.0], ["1.50", "2"]),
        (["true", "false"], [True, False]),
        ([True, False], ["TRUE", "false"]),
        (["Straße", "New York"], [" STRASSE", "new\xa0 york."]),
        (["30", "030"], ["30", "030"]),
        (["7", "07"], [7.0, 7.5]),
    ],
)
def test_another_spelling_is_the_same_category(container, copies, trained, given):
    encoded = fit_one(pd.Categorical(trained)).encode(container({"a": [*given, None] * copies}))
    assert_array_equal(encoded[:, 0], [0, np.nan if 7.5 in given else 1, np.nan] * copies)


def test_a_spelling_that_fits_two_categories_is_unseen():
    assert np.isnan(first_feature(fit_one(["MacDonald", "Macdonald"]), ["macdonald"])[0])


def test_a_number_and_its_text_are_one_category():
    assert fit_one(["x", 7, "7"]).column(0).categories == ["7", "x"]


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
def test_a_gap_is_not_the_word_none(container):
    X = container({"a": ["None", None, "nan", ""] * 20})
    assert_array_equal(fit(X).encode(X)[:, 0], [0, np.nan, 1, np.nan] * 20)


def test_gaps_and_unseen_categories_are_neutral_but_rare_ones_are_not():
    columns = fit_one(
        ["no"] * 17 + ["yes"] * 2 + ["maybe"], layout=Layout.INDICATORS, max_categories=2
    )
    assert columns.feature_names == ["a=no", "a=yes"]
    encoded = columns.encode([[None], ["unknown"], ["maybe"], ["yes"]])
    assert_array_equal(encoded, [[0.85, 0.1], [0.85, 0.1], [0, 0], [0, 1]])
    assert [columns.decode(1, value) for value in encoded[:, 1]] == [None, None, False, True]


def test_booleans_are_read_from_text():
    for columns in (fit_one([True, False]), fit_one(["true", "False"]), Columns.of_numbers(1, "a")):
        assert first_feature(columns, ["True", "false", True, 0]) == [1, 0, 1, 0]
    assert fit_one([True, None]).kinds == [Kind.BOOLEAN]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (Layout.CODES, [[1, 5], [np.nan, 6], [np.nan, 7]]),
        (Layout.ALIGNED_INDICATORS, [[0, 5, 0, 1], [0, 6, 0, 0], [0, 7, 0, 0]]),
        (Layout.INDICATORS, [[5, 0, 1], [6, 0, 0], [7, 0, 0]]),
    ],
)
def test_declared_categories_give_zeros_for_what_they_lack(layout, expected):
    columns = Columns.declared(["k", "x"], 2, [["u", "v"], None], layout)
    assert_array_equal(columns.encode([["v", 5], [None, 6], ["w", 7]]), expected)


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
def test_a_batch_unlike_training_gets_one_warning(container):
    columns = fit(pd.DataFrame({"k": ["u", "v"] * 20, "x": 1.0}))
    X = container({"k": ["u"] * 10 + ["w"] * 190, "x": [None] * 200})
    with pytest.warns(UserWarning, match="'k' .* 190 of 200 rows.* 'x' is empty") as caught:
        list(columns.chunks(X, 2**14))
    assert len(caught) == 1
    assert columns.first_unseen(X) == {"k": 10}


def test_an_empty_column_of_an_array_gets_a_warning():
    with pytest.warns(UserWarning, match="Column 1 is empty"):
        list(Columns.of_numbers(2).chunks(np.array([[0, np.nan]] * 20)))


def test_what_training_gave_reason_to_expect_gets_no_warning():
    X = pd.DataFrame({"id": [f"u{row}" for row in range(100)], "x": [1.0] + [None] * 99})
    with warnings.catch_warnings(action="error"):
        fit(X).encode(pd.DataFrame({"id": ["new"] * 30, "x": None}))
        fit_one(["u", "u"]).encode([{"a": "w"}] * 3)
