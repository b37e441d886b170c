"""`Predictor` against the estimators, on data as it reaches a service."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB

import rarekin
from rarekin import Bags, Predictor


def as_records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso"))


@pytest.fixture
def predictor(saved):
    return Predictor.load(saved[1])


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        as_records,
        pl.from_pandas,
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda X: X.astype(object),
        pd.DataFrame.convert_dtypes,
    ],
)
def test_its_answers_equal_the_estimators(saved, predictor, claims, form):
    model, X = saved[0], claims[0]
    other = form(X.iloc[:, ::-1].assign(note="ignored"))
    assert_array_equal(predictor.predict_proba(other), model.predict_proba(X))
    assert_array_equal(predictor.predict(other), model.predict(X), strict=True)
    assert repr(predictor.explain(other[:3])) == repr(model.explain(X[:3]))
    assert_array_equal(model.predict_proba(form(X)), model.predict_proba(X))


def test_one_record_is_one_row(saved, predictor, claims):
    records, expected = as_records(claims[0][:40]), saved[0].predict_proba(claims[0][:40])
    with ThreadPoolExecutor(4) as threads:
        assert_array_equal(np.vstack([*threads.map(predictor.predict_proba, records)]), expected)
    assert_array_equal(pickle.loads(pickle.dumps(predictor)).predict_proba(records), expected)
    assert_array_equal(predictor.predict_proba(claims[0][:40].to_numpy()), expected)


def test_it_describes_the_model(predictor, claims):
    assert predictor.classes_.tolist() == ["fine", "fraud"]
    assert predictor.feature_names_in_ == list(claims[0])
    assert predictor.metadata_ == {"owner": "claims"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: {k: v for k, v in record.items() if k != "branch"}, "'branch'"),
        (lambda record: record | {"amount": "a lot"}, "'amount'"),
        (lambda record: record | {"amount": float("inf")}, "'amount'"),
        (lambda record: record | {"amount": [1]}, "'amount'"),
        (lambda record: record | {"filed": "soon"}, "'filed'"),
    ],
)
def test_a_bad_record_is_refused_by_name(predictor, claims, change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        predictor.predict(change(as_records(claims[0][:1])[0]))


@pytest.mark.parametrize("dtype", [int, float])
def test_codes_keep_their_meaning_as_numbers(saved, claims, dtype):
    model, X = saved[0], claims[0]
    numeric = X.assign(branch=X["branch"].astype(dtype), insured=X["insured"].astype(str))
    assert_array_equal(model.predict_proba(numeric), model.predict_proba(X))


@pytest.mark.filterwarnings("ignore:.*'stolen'")
@pytest.mark.parametrize("value", [None, "unknown"])
def test_an_unknown_value_is_not_taken_for_the_rare_one(saved, claims, value):
    model, X = saved[0], claims[0]
    assert (model.predict(X.assign(stolen="yes")) == "fraud").mean() > 0.9
    assert (model.predict(X.assign(stolen=value)) == "fraud").mean() < 0.1


def test_a_column_of_unseen_categories_gets_one_warning(saved, claims):
    with pytest.warns(UserWarning, match="'branch'") as caught:
        saved[0].predict(claims[0].assign(branch="moon"))
    assert len(caught) == 1


def test_dates_are_ordered_and_have_weekdays(saved, claims):
    X = claims[0][["filed"]]
    for y in X["filed"] > "2024-08-01", X["filed"].dt.day_of_week >= 5:
        model = type(saved[0])().fit(X[:300], y[:300])
        assert model.score(X[300:].astype(str), y[300:]) > 0.85


@pytest.mark.parametrize("name", ["RarekinClassifier", "KNORAU", "FRNN"])
def test_arrays_and_columns_named_by_numbers(name, tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 2))
    frame, model = pd.DataFrame(X), getattr(rarekin, name)()
    rarekin.save(model.fit(frame, X[:, 0] > 1), tmp_path / "model.rk")
    expected, predictor = model.predict_proba(X), Predictor.load(tmp_path / "model.rk")
    assert_array_equal(predictor.predict_proba(frame[[1, 0]]), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[[1, 0]])
    with pytest.raises(ValueError, match=r"Column 1, .*infinity"):
        predictor.predict(X * [1, np.inf])
    masked = np.ma.masked_greater(X, 1)
    assert_array_equal(model.predict_proba(masked), model.predict_proba(masked.filled(np.nan)))


@pytest.mark.parametrize("name", ["RarekinClassifier", "BFRMIC"])
def test_bags_with_text(name, claims, tmp_path):
    table = claims[0][:120].assign(bag=np.arange(120) // 3)
    bags, y = Bags.from_table(table, bag="bag"), np.arange(40) % 4 == 0
    rarekin.save(model := getattr(rarekin, name)().fit(bags, y), tmp_path / "model.rk")
    expected, predictor = model.predict_proba(bags), Predictor.load(tmp_path / "model.rk")
    frames = [bag.drop(columns="bag") for _, bag in table.groupby("bag")]
    for form in bags, frames, list(map(as_records, frames)), pd.Series(frames):
        assert_array_equal(predictor.predict_proba(form), expected)
    # A bag alone lacks some of the categories.
    assert_array_equal(predictor.predict_proba(Bags.from_table(table[:3], bag="bag")), expected[:1])


@pytest.mark.parametrize("form", [as_records, pa.Table.from_pandas])
def test_members_in_python_get_a_dataframe(form, claims):
    X, y = claims[0][["amount", "insured"]].fillna(0), claims[1]
    model = rarekin.KNORAU([GaussianNB()] * 2, voting="soft", random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(model.fit(form(X), y).predict_proba(form(X)), expected)
