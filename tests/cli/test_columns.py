"""What `fit` makes of a file's columns, and what `predict` remembers of that."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import rarekin


@pytest.fixture
def visits(loans):
    days = pd.to_timedelta(np.arange(120) * 37 % 300 + 30 * (loans["risk"] == "high"), "D")
    return loans.drop(columns="id").assign(
        day=pd.Timestamp("2024-01-01") + days, member=loans["age"] % 3 == 0
    )


def chances(outcome):
    return outcome.table.filter(like="probability_").to_numpy()


@pytest.mark.parametrize("model", ["RarekinClassifier", "KNORABI", "FRNN"])
def test_a_file_and_its_frame_give_the_same_model(cli, visits, model):
    visits.to_csv("t.csv", index=False)
    out = cli("fit t.csv --target risk --folds 0 -o m.rk --model", model).out
    assert "  Booleans: member\n  Dates: day\n" in out
    X, estimator = visits.drop(columns="risk"), getattr(rarekin, model)()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    expected = estimator.fit(X, visits["risk"]).predict_proba(X)
    assert_allclose(chances(cli("predict m.rk t.csv")), expected, atol=1e-12)
    rarekin.save(estimator, "python.rk")
    assert_allclose(chances(cli("predict python.rk t.csv")), expected, atol=1e-12)


def test_the_model_remembers_how_numbers_and_dates_are_written(cli, visits):
    visits = visits.assign(income=(visits["income"] * 1000).round() + 0.5)
    visits.to_csv("t.csv", index=False, sep=";", decimal=",", date_format="%m/%d/%Y")
    assert cli("fit t.csv --target risk --folds 0 -o m.rk --model FRNN").status == 0
    row = {"income": 3500, "age": 40, "branch": "HQ", "day": "2024-03-04", "member": True}
    expected = rarekin.Predictor.load("m.rk").predict_proba(row)

    def predict(income, day, options=""):
        Path("new.csv").write_text(f"income,age,branch,day,member\n{income},40,HQ,{day},True\n")
        return cli(f"predict m.rk new.csv {options}")

    assert_allclose(chances(predict("3.500", "03/04/2024")), expected)
    assert_allclose(chances(predict("3500.0", "04/03/2024", "--decimal . --day-first")), expected)
    assert_allclose(chances(predict("3500.0", "03/04/2024")), expected)
    both = "2.75,40,HQ,03/04/2024,True\n3.500"
    assert "line 3: column 'income' holds '3.500', whose" in predict(both, "03/04/2024").err


def test_a_model_from_an_ordinary_file_takes_other_dates(cli, visits):
    visits.to_csv("t.csv", index=False)
    assert cli("fit t.csv --target risk --folds 0 -o m.rk --model FRNN").status == 0
    for style in ("%d/%m/%Y", "%m/%d/%Y"):
        visits.to_csv("new.csv", index=False, date_format=style)
        assert cli("predict m.rk new.csv").out == cli("predict m.rk t.csv").out
    visits[visits["day"].dt.day < 13].to_csv("new.csv", index=False, date_format=style)
    assert "--day-first or --no-day-first" in cli("predict m.rk new.csv").err


def test_a_model_from_an_ordinary_file_takes_decimal_commas(cli, loan_model, loans):
    loans.to_csv("points.csv", index=False)
    loans.assign(income=loans["income"] + 1e-9).to_csv("new.csv", index=False, sep=";", decimal=",")
    found, expected = (cli("predict", loan_model, name) for name in ("new.csv", "points.csv"))
    assert_allclose(chances(found), chances(expected), atol=1e-6)


@pytest.mark.parametrize("counter", [np.arange(1, 121), 9000 - 3 * np.arange(120)])
def test_a_row_counter_is_left_out_and_copied(cli, loans, counter):
    loans.sort_values("risk").drop(columns="id").assign(Nr=counter).to_csv("t.csv", index=False)
    assert "Left out: Nr (looks like an id)" in cli("fit t.csv --target risk --folds 0 -o m.rk").out
    assert cli("predict m.rk t.csv").table["Nr"].tolist() == counter.tolist()
    assert "Left out" not in cli("fit t.csv --target risk --folds 0 --keep Nr -o m.rk").out


def test_a_parquet_index_is_left_out_and_copied(cli, loans):
    loans.drop(columns="id").set_axis(pd.Index(loans["age"] * 2, name="key")).to_parquet("t.pq")
    assert "Left out: key (index)" in cli("fit t.pq --target risk --folds 0 -o m.rk").out
    assert cli("predict m.rk t.pq").table["key"].tolist() == (loans["age"] * 2).tolist()
    assert "Numbers: key" in cli("fit t.pq --target risk --folds 0 --keep key -o m.rk").out


def test_merged_spellings_are_in_the_summary(cli, loans):
    loans.assign(branch=loans["branch"].mask(loans.index == 1, "Web")).to_csv("t.csv")
    status, out, err = cli("fit t.csv --target risk --folds 0 -o m.rk")
    assert (status, err) == (0, "")
    assert "  Merged spellings in branch: 'Web' as 'web'\n" in out


def test_an_empty_column_gets_one_warning(cli, loan_model, loans):
    loans.assign(income=None).to_csv("new.csv", index=False)
    err = cli("predict", loan_model, "new.csv").err
    assert err.count("\n") == 1 and "'income' is empty in all 120 rows" in err


def test_json_lines_and_workbooks_go_through(cli, loan_model, loans):
    loans.to_csv("new.csv", index=False)
    loans.to_json("new.jsonl", orient="records", lines=True)
    loans.to_excel("new.xlsx", sheet_name="May", index=False)
    expected = cli("predict", loan_model, "new.csv").table
    assert_frame_equal(cli("predict", loan_model, "new.xlsx", "--sheet", "may").table, expected)
    assert cli("predict", loan_model, "new.jsonl", "-o", "out.jsonl.gz").status == 0
    assert_frame_equal(pd.read_json("out.jsonl.gz", lines=True, dtype={"id": str}), expected)


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_answering_imports_no_large_library(tmp_path, loan_model, loans, command):
    loans.to_csv(tmp_path / "new.csv", index=False)
    script = "import sys, rarekin.cli; assert rarekin.cli.main() == 0; print(*sys.modules)"
    line = [sys.executable, "-c", script, command, loan_model, tmp_path / "new.csv"]
    modules = set(subprocess.check_output(line, text=True).splitlines()[-1].split())
    assert "pyarrow" in modules
    assert not modules & {"pandas", "sklearn", "scipy", "tqdm"}
