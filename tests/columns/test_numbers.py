import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarekin import _core
from rarekin.model.columns import CellError, Kind
from tests.columns.examples import first_feature, fit, fit_one

RNG = np.random.default_rng(0)


def as_text(values):
    return [str(int(value)) for value in values]


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", " .", "'.", ".,", "\u202f,"]))
def test_grouped_numbers_are_read(number, marks):
    text = f"{number:,.3f}".translate(str.maketrans(",.-", marks + "−"))
    assert _core.read_numbers([text], marks[1]) == [float(f"{number:.3f}")]


@given(st.text("0123456789-+.,:/ eETPDZé٣²"))
def test_any_text_is_read_or_refused(text):
    try:
        columns = fit_one([text], untyped=True)
    except CellError as error:
        assert error.row == 0
    else:
        assert columns.encode({"a": text}).shape == (1, 1)


def test_marks_of_single_texts():
    texts = ["1.5", "1,5", "1,234", "\uff11\uff12", " N/A", "-", "1,23,4", "10²", "0,123.5"]
    assert _core.number_marks(texts).tolist() == [1, 2, 3, 3, 4, 0, 0, 0, 0]


def test_the_decimal_mark_is_remembered():
    for columns in (fit_one(["1,5", "?", "2"]), fit_one([1.5], decimal=",")):
        assert_array_equal(first_feature(columns, ["3.500", "n/a", 3.5]), [3500, np.nan, 3.5])
    assert first_feature(fit_one(["1.5"]), ["3.500", "3,500"]) == [3.5, 3500]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,234", "5"], "'1,234', whose decimal mark is in doubt"),
        (["1,5", "2.5", "3.5"], "'1,5', whose decimal mark is in doubt"),
        ([*as_text(range(30)), "about 12"], "row 30, should hold numbers, but holds 'about 12'"),
        ([f"{number}%" for number in range(30)], "holds '0%'"),
        ([*np.arange(30.0), "unknown"], "holds 'unknown'"),
    ],
)
def test_doubtful_text_is_refused_unless_lenient(values, message):
    with pytest.raises(CellError, match=message):
        fit_one(values)
    assert fit_one(values, lenient=True).kinds == [Kind.CATEGORY]


def test_text_among_numbers_is_refused_at_predict_unless_lenient():
    with pytest.raises(CellError, match="Column 'a', in row 1, should hold numbers"):
        first_feature(fit_one(["1.5"]), ["2", "two"])
    assert np.isnan(first_feature(fit_one(["1.5"], lenient=True), ["two"])[0])


@pytest.mark.parametrize(
    "values",
    [
        RNG.integers(18, 90, 5000),
        RNG.normal(45, 12, 100).clip(1),
        RNG.lognormal(10, 1, 5000),
        RNG.integers(0, 3000, 5000),
        RNG.integers(0, 30_000, 10_000) * (RNG.random(10_000) < 0.8),
        RNG.geometric(0.2, 20_000) * (RNG.random(20_000) < 0.3),
        RNG.choice(np.arange(1, 60) * 250, 5000, p=RNG.dirichlet(np.full(59, 0.3))),
    ],
    ids=["ages", "few rows", "incomes", "days", "balances", "counts", "round amounts"],
)
def test_whole_quantities_as_text_are_numbers(values):
    with pytest.warns(UserWarning, match="'a', whole numbers in text were taken as quantities"):
        columns = fit_one(as_text(values))
    assert first_feature(columns, ["123"]) == [123]


@pytest.mark.parametrize(
    "texts",
    [
        as_text(range(20)),
        [f"{code:04}" for code in range(500)],
        [str(10**17 + code) for code in range(500)],
        [*as_text(range(100)), "250.83", "V27", "V45", "E849"],
        ["none", "1", "2", "3", "4+"],
    ],
    ids=["few", "padded", "long", "with letters", "bins"],
)
def test_codes_as_text_are_categories(texts):
    assert fit_one(texts).kinds == [Kind.CATEGORY]


def test_many_codes_are_told_by_their_spread_or_their_name():
    scattered = as_text(RNG.choice(RNG.integers(10_000, 99_999, 60), 5000))
    uneven = as_text(RNG.choice(np.arange(300), 5000, p=RNG.dirichlet(np.full(300, 0.2))))
    even = as_text(np.arange(5000) % 50)
    X = pd.DataFrame({"a": scattered, "b": uneven, "shop_id": even, "ShopID": even})
    with pytest.warns(UserWarning, match="columns 'a', 'b', whole numbers .* as codes") as caught:
        assert fit(X).kinds == [Kind.CATEGORY] * 4
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="as quantities"):
        assert fit(pd.DataFrame({"paid": even})).kinds == [Kind.NUMBER]


def test_digits_from_a_file_without_types_are_numbers():
    assert fit_one(["1", "2"], untyped=True).kinds == [Kind.NUMBER]
    assert fit_one(["01", "2"], untyped=True).kinds == [Kind.CATEGORY]
    with pytest.raises(CellError, match="`categorical` option"):
        fit_one(["1", "2", "-"], untyped=True)
