"""`rarekin predict` and `rarekin explain`."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import rarekin
from rarekin.cli import _queries


@pytest.fixture
def predict(cli, loan_model):
    def predict(table, *options):
        table.to_csv("new.csv", index=False)
        return cli("predict", loan_model, "new.csv", *options)

    return predict


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(_queries, "_MAX_BATCH_ROWS", 7)


def test_answers_are_the_models_in_the_order_of_the_file(predict, loan_model, loans, small_batches):
    answers = predict(loans).table
    model, X = rarekin.load(loan_model), loans[["income", "age", "branch"]]
    assert list(answers) == ["id", "prediction", "probability_high", "probability_low"]
    assert answers["id"].tolist() == loans["id"].tolist()
    assert answers["prediction"].tolist() == model.predict(X).tolist()
    assert_allclose(answers.iloc[:, 2:], model.predict_proba(X))


def test_columns_are_matched_by_name(predict, loans):
    other = loans.iloc[:, ::-1].assign(risk="?", notes="12%").rename(columns=str.upper)
    assert_frame_equal(predict(other).table.iloc[:, 1:], predict(loans).table.iloc[:, 1:])
    assert "needs 'age'" in predict(loans.drop(columns="age")).err


@pytest.mark.parametrize("branch", ["007", 7, 7.0])
def test_a_category_stays_one_where_it_looks_numeric(cli, predict, loan_model, loans, branch):
    chosen = loans["branch"] == "007"
    expected = predict(loans).table[chosen].reset_index(drop=True)
    assert_frame_equal(predict(loans[chosen].assign(branch=branch)).table, expected)
    loans[chosen].assign(branch=branch).to_parquet("new.parquet")
    assert_frame_equal(cli("predict", loan_model, "new.parquet").table, expected)


def test_a_new_category_gets_one_warning(predict, loans, small_batches):
    outcome = predict(loans.assign(branch="moon"))
    assert len(outcome.table) == len(loans)
    assert outcome.err.count("\n") == 1
    assert "line 2: column 'branch'" in outcome.err


def test_late_text_in_a_numeric_column_leaves_the_earlier_output(predict, loans, small_batches):
    Path("out.csv").write_text("earlier")
    outcome = predict(loans.assign(age=[*loans["age"][:-1], "old"]), "-o", "out.csv")
    assert "line 121: column 'age' should hold numbers, but holds 'old'" in outcome.err
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["new.csv", "out.csv"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(predict, loans, monkeypatch, stop):
    monkeypatch.setattr(rarekin.Predictor, "predict_proba", lambda *_: signal.raise_signal(stop))
    assert predict(loans, "-o", "out.csv").status == 130
    assert [path.name for path in Path().iterdir()] == ["new.csv"]


def test_copied_text_is_no_formula(predict, loans):
    ids = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-5", "a=b"]
    table = loans[:7].assign(id=ids)
    assert predict(table).table["id"].tolist() == [f"'{text}" for text in ids[:5]] + ids[5:]
    assert predict(table.rename(columns={"id": "=id"}), "--id", "=id").table.columns[0] == "'=id"
    predict(table, "-o", "out.parquet")
    assert pd.read_parquet("out.parquet")["id"].tolist() == ids


def test_tsv_output(predict, loans):
    predict(loans, "-o", "out.tsv")
    assert_frame_equal(pd.read_csv("out.tsv", sep="\t", dtype={"id": str}), predict(loans).table)


def test_a_file_without_rows_is_a_mistake(predict, loans):
    assert "no rows" in predict(loans[:0]).err


@pytest.mark.parametrize("scattered", [True, False])
def test_bags_stream_whole(cli, molecule_model, molecules, small_batches, scattered):
    table = molecules if scattered else molecules.sort_values("molecule")
    table.to_csv("new.csv", index=False)
    answers = cli("predict", molecule_model, "new.csv").table
    bags, _ = rarekin.read_bags("new.csv", bag="molecule")
    assert answers["molecule"].tolist() == list(bags.ids)
    assert_allclose(answers.iloc[:, 2:], rarekin.load(molecule_model).predict_proba(bags))


def test_headerless_columns_cannot_shift(cli, molecules):
    table = molecules[["active", "molecule", "charge"]]
    table.to_csv("t.csv", index=False, header=False)
    assert cli("fit t.csv --bag --model BFRMIC --folds 0 -o m.rk").status == 0
    assert len(cli("predict m.rk t.csv").table) == 30
    table.to_csv("shifted.csv", header=False)
    assert "cannot be matched" in cli("predict m.rk shifted.csv").err


def test_models_saved_from_python(cli, loans, molecules):
    X, y = loans[["income"]].assign(floor=pd.Categorical(np.arange(120) % 3)), loans["risk"]
    X.to_csv("new.csv", index=False)
    for model, data in [(rarekin.RarekinClassifier(), X), (rarekin.FRNN(), X.to_numpy(float))]:
        rarekin.save(model.fit(data, y), "m.rk")
        assert_allclose(cli("predict m.rk new.csv").table.iloc[:, 1:], model.predict_proba(data))

    table = molecules.drop(columns="atom")
    table.to_csv("new.csv", index=False)
    bags, y = rarekin.Bags.from_table(table, bag="molecule", target="active")
    rarekin.save(model := rarekin.BFRMIC().fit(bags, y), "m.rk")
    answers = cli("predict m.rk new.csv --bag molecule").table
    assert_allclose(answers.iloc[:, 2:], model.predict_proba(bags))


def test_explain_picks_rows_by_number_or_id(cli, loan_model, loans, small_batches):
    loans.to_csv("new.csv", index=False)
    explanation = rarekin.load(loan_model).explain(loans[["income", "age", "branch"]][12:13])
    for options in (["--row", 13], ["--name", "0012"]):
        outcome = cli("explain", loan_model, "new.csv", *options)
        assert outcome.out == f"Row 13, id 0012\n{explanation}\n\n"
    assert "the last is 120" in cli("explain", loan_model, "new.csv", "--row", 121).err
    assert "no row has the id 'x'" in cli("explain", loan_model, "new.csv", "--name", "x").err


def test_explain_picks_bags(cli, molecule_model, molecules):
    molecules.to_csv("new.csv", index=False)
    assert ", molecule 004\n" in cli("explain", molecule_model, "new.csv", "--name", "004").out
