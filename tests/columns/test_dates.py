import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarekin.model.columns import CellError, Kind
from tests.columns.examples import NAMED, first_feature, fit, fit_one
from tests.twins.columns import number

WHEN = dt.datetime(2024, 9, 10, 8, 30)


def test_a_date_gives_its_time_and_the_parts_that_vary():
    columns = fit_one([WHEN, dt.datetime(2024, 9, 11, 9)])
    assert columns.feature_names == ["a", "a (weekday)", "a (hour)"]
    features = columns.encode({"a": "2024-09-10T08:30"})[0]
    assert [columns.decode(*pair) for pair in enumerate(features)] == [WHEN, "Tuesday", 8]


@given(
    st.datetimes(dt.datetime(1970, 1, 1), dt.datetime(2068, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y"]),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S.%f", " %I:%M:%S %p"]),
)
def test_text_is_read_as_strptime_reads_it(time, date_format, time_format):
    form = date_format + time_format
    columns = fit_one([dt.datetime(2024, 9, 25).strftime(form)])
    text = time.strftime(form)
    assert first_feature(columns, [text]) == [number(dt.datetime.strptime(text, form))]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_units_agree(unit):
    columns, times = fit_one([WHEN]), np.array([WHEN, None] * 40, f"M8[{unit}]")
    for X in (
        times[:, None],
        pd.DataFrame({"a": times}),
        pa.table({"a": times}),
        [[t] for t in times],
    ):
        assert_array_equal(columns.encode(X)[:, 0], [number(WHEN), np.nan] * 40)


def test_one_instant_in_any_zone_is_one_value():
    oslo = pd.DataFrame({"a": pd.to_datetime([WHEN] * 70).tz_localize("Europe/Oslo")})
    columns, instant = fit(oslo), number(WHEN) - 7200
    for X in (oslo, oslo[:1], pl.from_pandas(oslo), pl.from_pandas(oslo[:1]), pa.table(oslo)):
        assert set(columns.encode(X)[:, 0]) == {instant}
    texts = ["2024-09-10T06:30:00Z", "2024-09-10 08:30:00+02:00", "2024-09-10T01:00-0530"]
    assert first_feature(columns, texts) == [instant] * 3
    with pytest.raises(CellError, match="without a time zone"):
        first_feature(columns, [WHEN])
    with pytest.raises(CellError, match="with a time zone"):
        fit_one([WHEN]).encode(oslo)


@pytest.mark.parametrize("container", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize("n_rows", [1, 70])
def test_days_and_times_of_day(container, n_rows):
    X = container({"day": [WHEN.date()] * n_rows, "time": [WHEN.time()] * n_rows})
    columns, expected = fit(X), [number(WHEN) - 30600, 30600]
    assert_array_equal(columns.encode(X), [expected] * n_rows)
    assert_array_equal(columns.encode({"day": "2024-09-10", "time": "8:30"}), [expected])


@given(st.timedeltas(dt.timedelta(days=-999), dt.timedelta(days=999)))
def test_durations_are_read_as_python_and_pandas_write_them(duration):
    texts = [str(duration), str(pd.Timedelta(duration)), pd.Timedelta(abs(duration)).isoformat()]
    seconds = duration.total_seconds()
    assert first_feature(fit_one([duration]), texts) == [seconds, seconds, abs(seconds)]


def test_the_order_of_day_and_month_is_remembered_or_asked_for():
    march, april = number(dt.datetime(2024, 3, 4)), number(dt.datetime(2024, 4, 3))
    assert first_feature(fit_one(["12/25/2023"]), ["03/04/2024"]) == [march]
    assert first_feature(fit_one(["25/12/2023"]), ["03/04/2024"]) == [april]
    assert first_feature(fit_one(["01/02/2023"], day_first=False), ["03/04/2024"]) == [march]
    with pytest.warns(UserWarning, match="day and month could be swapped"):
        assert first_feature(fit_one(["10.09.2024"]), ["03.04.2024"]) == [april]
    with pytest.raises(CellError, match="day and month could be swapped"):
        fit_one(["03/04/2024"])
    with pytest.raises(CellError, match="day and month could be swapped"):
        first_feature(fit_one([WHEN]), ["03/04/2024"])


def test_other_values_are_no_dates():
    for texts in (["1.2.24", "1.3.24"], ["2011-12"], ["May"], ["P1D", "P2D"], ["2024-13-01"]):
        assert fit_one(texts).kinds == [Kind.CATEGORY]
    with pytest.raises(CellError, match="should hold dates"):
        first_feature(fit_one([WHEN]), [1725957000000])
    with pytest.raises(CellError, match="should hold numbers"):
        first_feature(fit_one([1.5]), [WHEN])
