from pathlib import Path

import pytest

import rarekin
from rarekin.evaluation import _intervals


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(_intervals, "_RESAMPLES", 50)


def test_it_prints_what_evaluate_does_and_writes_the_page(cli, loans, loan_model):
    loans.assign(risk=loans.risk.str.upper()).to_csv("new.csv", index=False, sep=";")
    outcome = cli("evaluate", loan_model, "new.csv", "-o", "report.html")
    expected = rarekin.evaluate(rarekin.Predictor.load(loan_model), loans, loans.risk)
    assert outcome.out.startswith(str(expected)), outcome.err
    assert "<h1>model.rk on new.csv</h1>" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize("hide", [lambda X: X.drop(columns="risk"), lambda X: X.assign(risk=None)])
def test_without_labels_it_gives_the_drift_alone(cli, loans, loan_model, hide):
    hide(loans.assign(age=loans.age + 40)).to_csv("new.csv", index=False)
    outcome = cli("evaluate", loan_model, "new.csv")
    assert "notable drift: 1 of 3" in outcome.out, outcome.err
    assert "drift alone" in outcome.out
    assert "ROC AUC" not in outcome.out


def test_bags_whose_rows_are_scattered(cli, molecules, molecule_model):
    molecules.rename(columns={"active": "outcome"}).to_csv("new.csv", index=False)
    outcome = cli("evaluate --target outcome", molecule_model, "new.csv")
    bags, y = rarekin.Bags.from_table(molecules, bag="molecule", target="active")
    assert outcome.out.strip() == str(rarekin.evaluate(rarekin.load(molecule_model), bags, y))
    molecules.assign(active=[1 - y[0], *molecules.active[1:]]).to_csv("new.csv", index=False)
    assert "differs from the first row" in cli("evaluate", molecule_model, "new.csv").err


def test_a_model_without_column_names(cli, loans):
    X, y = loans[["income", "age"]].to_numpy(), loans.risk == "high"
    rarekin.save(model := rarekin.FRNN().fit(X, y), "model.rk")
    loans[["income", "age"]].assign(bad=y).to_csv("new.csv", index=False)
    outcome = cli("evaluate model.rk new.csv --target bad")
    assert outcome.out.strip() == str(rarekin.evaluate(model, X, y)), outcome.err


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["low", "high", "medium"], "", "line 4: column 'risk' has 'medium' here"),
        (["low", None, "high"], "", "line 3: column 'risk' has no label here"),
        (["low"] * 3, "", "has one class"),
        (["low", "high", "low"], "--target outcome", "no column 'outcome'"),
        (["low", "high", "low"], "-o report.pdf", "must end in .html"),
    ],
)
def test_mistakes_are_named(cli, loans, loan_model, labels, options, message):
    loans[:3].assign(risk=labels).to_csv("new.csv", index=False)
    outcome = cli(f"evaluate {options}", loan_model, "new.csv")
    assert outcome.status == 1
    assert message in outcome.err
