"""What a file's columns are taken to hold."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rarekin import read_table


def column(write, cells, separator=",", **options):
    text = f"x{separator}y\n" + "".join(f"{cell}{separator}a\n" for cell in cells)
    return read_table(write("t.csv", text), "y", **options)[0]["x"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_every_format_gives_the_same_kinds(tmp_path, suffix):
    expected = pd.DataFrame(
        {
            "day": np.array(["2024-01-15", "NaT", "2023-11-02"], "M8[us]"),
            "time": np.array(["2024-01-15T08:30", "2024-01-16", "2024-03-01T23:59:59"], "M8[us]"),
            "wait": np.array([60, 90_000, 5], "m8[s]").astype("m8[us]"),
            "member": [True, False, True],
            "insured": pd.array([True, None, False]),
            "postcode": pd.Categorical(["0150", "5003", "0150"]),
        }
    )
    frame, path = expected.assign(y=[0, 1, 0]), tmp_path / f"t.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    elif suffix == "xlsx":
        frame.astype({"wait": str}).to_excel(path, index=False)
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    X, _ = read_table(path)
    assert_frame_equal(X, expected)
    X.iloc[0] = X.iloc[2]
    assert X["time"][0] == expected["time"][2]


def test_numbers_can_be_changed_in_place(write):
    X, _ = read_table(write("t.csv", "x,y\n1.5,a\n2,b\n"))
    X.iloc[0, 0] = 7
    assert X["x"].tolist() == [7, 2]


def test_dates_in_which_day_and_month_could_be_swapped(write):
    cells = ["03/04/2024", "05/06/2024"]
    with pytest.raises(ValueError, match=r"line 2: .* could be swapped.* `day_first` option"):
        column(write, cells)
    assert column(write, cells, day_first=False).dt.month.tolist() == [3, 5]
    assert column(write, [*cells, "13/01/2024"]).dt.month.tolist() == [4, 6, 1]


def test_ticket_codes_are_text(write):
    cells = ["A/5 1234", "PC 77", "349909", "113803", "PC 17599", "373450", "330877"]
    assert column(write, cells).tolist() == cells


@pytest.mark.parametrize("bands", [[">200", ">300", "Norm"], ["0", "1", "2", "3+"]])
def test_bands_are_categories(write, bands):
    assert column(write, bands * 5).tolist() == bands * 5
    with pytest.raises(ValueError, match="should hold numbers"):
        column(write, [*range(30), *bands] * 5)


def test_other_spellings_are_merged_and_named(write):
    cells = ["Macdonald", "MacDonald", "MacDonald", "head  chef", "head chef", "head chef"]
    with pytest.warns(UserWarning, match="'Macdonald' as 'MacDonald', 'head  chef' as 'head chef'"):
        assert column(write, cells).tolist() == ["MacDonald"] * 3 + ["head chef"] * 3
    assert column(write, cells, categorical="x").tolist() == cells


@pytest.mark.parametrize(
    ("early", "late", "separator", "expected"),
    [
        ("1.50", "n/a", ",", [1.5, np.nan]),
        ("90210", "02134", ",", ["90210", "02134"]),
        ("1.234", "2,5", ";", [1234, 2.5]),
        ("1.234", "2,5", "\t", [1234, 2.5]),
    ],
)
def test_a_late_cell_counts_as_an_early_one_does(write, early, late, separator, expected):
    found = column(write, [early] * 200_000 + [late], separator)
    assert found.iloc[[0, -1]].tolist() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("first", [2**53, 2**63 - 2, -(2**63)])
def test_long_labels_stay_apart(write, tmp_path, first):
    pd.DataFrame({"x": [1, 2], "y": [first, first + 1]}).to_parquet(tmp_path / "t.parquet")
    for path in write("t.csv", f"x,y\n1,{first}\n2,{first + 1}\n"), tmp_path / "t.parquet":
        assert read_table(path)[1].tolist() == [first, first + 1]
