"""`rarekin fit` and `rarekin compare`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rarekin


def test_fit_says_what_it_understood_and_trains_the_library_model(cli, loans):
    loans.assign(age=loans["age"].mask(loans.index < 2), notes=None).to_csv("t.csv")
    status, out, err = cli("fit t.csv --target RISK --seed 3 -o m.rk")
    assert (status, err) == (0, "")
    assert out.splitlines()[:6] == [
        "Read 120 rows",
        "  Numbers: income, age",
        "  Categories: branch (3)",
        "  Missing values: age (2)",
        "  Left out: column1 (looks like an id), id (looks like an id), notes (no values)",
        "  Classes of risk: low (100, 83.3%), high (20, 16.7%)",
    ]
    X, y = rarekin.read_table("t.csv", "risk", ignore=[0, "id", "notes"])
    model = rarekin.RarekinClassifier(random_state=3)
    auc = rarekin.compare(model, (X, y), n_repeats=1, random_state=3).scores("roc_auc")[0, 0]
    assert f"ROC AUC {auc:.3f}" in out
    assert_allclose(cli("predict m.rk t.csv").table.iloc[:, 3:], model.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("model", ["knora-bi", "IFROWANN"])
def test_other_models_take_categories_too(cli, loans, model):
    loans.to_parquet("t.parquet")
    assert cli("fit t.parquet --target risk --folds 0 -o m.rk --model", model).status == 0
    assert (cli("predict m.rk t.parquet").table["prediction"] == loans["risk"]).mean() > 0.8
    loans[:1].to_csv("one.csv", index=False)
    assert cli("predict m.rk one.csv").table["prediction"].tolist() == ["high"]


def test_bags_are_not_taken_for_rows(cli, molecules):
    molecules.assign(molecule="m" + molecules["molecule"]).to_csv("t.csv", index=False)
    assert "--bag 'molecule'" in cli("fit t.csv --target active -o m.rk").err
    assert "90 rows in 30 bags" in cli("fit t.csv --target active --bag molecule -o m.rk").out
    assert "molecule (30)" in cli("fit t.csv --target active --keep molecule --folds 0 -o m.rk").out


def test_a_class_of_one_row_gets_a_model_but_no_estimate(cli, loans):
    loans[:6].to_csv("t.csv", index=False)
    status, out, _ = cli("fit t.csv --target risk --id id --categorical branch -o m.rk")
    assert status == 0
    assert "class high has only one example" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit gone.csv --target risk -o m.rk", "gone.csv: (No such file|The system cannot find)"),
        ("fit . --target risk -o m.rk", "is a folder"),
        ("fit t.csv -o m.rk", "--target. Its columns are 'id'"),
        ("fit t.csv --target danger -o m.rk", "no column 'danger'"),
        ("fit t.csv --target income -o m.rk", "measurements"),
        ("fit t.csv --target risk", "required: -o"),
        ("fit t.csv --target risk -o t.csv", "also an input"),
        ("fit t.csv --target risk -o no/m.rk", "no folder no"),
        ("fit t.csv --target risk -o m.rk --seed -1", "whole number"),
        ("fit t.csv --target risk -o m.rk --model knorabii", "Try KNORABI"),
        ("fit t.csv --target risk -o m.rk --model Bags", "no model"),
        ("fit t.csv --target risk -o m.rk --model BFRMIC", "--bag"),
        ("fit t.csv --target risk -o m.rk --model FRNN --bag id", "classifies rows"),
        ("fit infinite.csv --target risk -o m.rk", "line 3: column 'age' is infinite"),
        ("fit word.csv --target risk -o m.rk", "line 3: .* --categorical"),
        ("predict t.csv t.csv", "t.csv"),
        ("", "required: COMMAND"),
    ],
)
def test_a_mistake_gets_one_line(cli, loans, line, message):
    loans.to_csv("t.csv", index=False)
    for name, value in {"infinite": np.inf, "word": "old"}.items():
        ages = loans["age"].astype(object).mask(loans.index == 1, value)
        loans.assign(age=ages).to_csv(f"{name}.csv", index=False)
    status, _, err = cli(line)
    assert status != 0
    assert re.fullmatch(f"rarekin.*{message}.*\n", err)
    assert not Path("m.rk").exists()


def test_text_from_a_file_cannot_control_the_terminal(cli, loans):
    loans.rename(columns={"age": "\x1b[2Jage"}).to_csv("t.csv", index=False)
    assert "income, \\x1b[2Jage" in cli("fit t.csv --target risk --folds 0 -o m.rk").out


def test_compare_scores_each_model_on_each_file(cli, loans):
    loans.to_csv("a.csv", index=False)
    loans.drop(columns="branch").to_parquet("b.parquet")
    outcome = cli("compare a.csv b.parquet --target risk --folds 2 --repeats 1 -o scores.csv")
    assert (outcome.status, outcome.err) == (0, "")
    scores = pd.read_csv("scores.csv").pivot(index="dataset", columns="model", values="roc_auc")
    assert list(scores.index) == ["a", "b"]
    for model in ("RarekinClassifier", "KNORABI", "IFROWANN"):
        assert model in outcome.out
        assert (scores[model] > 0.8).all()


def test_compare_takes_bags(cli, molecules):
    molecules[["active", "molecule", "charge"]].to_csv("t.csv", index=False, header=False)
    outcome = cli("compare t.csv --bag --folds 2 --repeats 1")
    assert (outcome.status, outcome.err) == (0, "")
    assert "IFRMIC" in outcome.out


def test_help_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "rarekin.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout
    assert "argparse" in result.stderr
    assert "numpy" not in result.stderr


def test_a_missing_extra_gives_the_install_command(cli, loans, monkeypatch):
    loans.to_excel("loans.xlsx", index=False)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    status, _, error = cli("fit loans.xlsx --target risk -o model.rk")
    assert status == 1
    assert error.count("\n") == 1 and "pip install '.[cli]'" in error
