"""Operating points and reasons."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rarekin
from tests.cli.conftest import fitted

POINTS = {
    "--recall 0.9": {"recall": 0.9},
    "--precision 60%": {"precision": 0.6},
    "--alert-rate 2%": {"alert_rate": 0.02},
    "--costs 1 30": {"costs": (1, 30)},
    "--threshold .4": {"threshold": 0.4},
}


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(0)
    amount, shop = rng.normal(size=2000).round(3), rng.choice(["=cmd()", "a", "b", "c"], 2000)
    fraud = amount + 2 * (shop == "=cmd()") + rng.logistic(0, 0.5, 2000) > 2.7
    noise = pd.Series(rng.normal(size=2000).round(3)).mask(np.arange(2000) % 9 == 0)
    columns = {"amount": amount, "shop": shop, "noise": noise, "fraud": fraud.astype(int)}
    return pd.DataFrame({"id": [f"claim{number}" for number in range(2000)], **columns})


@pytest.fixture(scope="module")
def claim_model(tmp_path_factory, claims):
    return fitted(tmp_path_factory.mktemp("claims"), claims, "--target fraud --id id --folds 0")


@pytest.mark.parametrize("options", POINTS)
def test_fit_and_predict_set_the_same_operating_point(cli, claims, claim_model, options):
    claims.to_csv("t.csv", index=False)
    out = cli(f"fit t.csv --target fraud --id id --folds 0 -o m.rk {options}").out
    threshold = rarekin.Predictor.load(claim_model).at(POINTS[options]).threshold_
    assert f"above a probability of {threshold:.4g}\n" in out
    saved, moved = cli("predict m.rk t.csv"), cli("predict", claim_model, "t.csv", *options.split())
    assert saved.out == moved.out != cli("predict", claim_model, "t.csv").out
    assert ((saved.table["probability_1"] > threshold) == saved.table["prediction"]).all()


def test_fit_says_what_the_threshold_gives_on_held_out_rows(cli, claims):
    claims.to_csv("t.csv", index=False)
    out = cli("fit t.csv --target fraud --id id --folds 3 --alert-rate 5% -o m.rk").out
    rate, precision = out.split("alert rate ")[1].splitlines()[0].split("%, precision ")
    recall = out.split("Recall: ")[1].splitlines()[0].split()[-1]
    assert 4 < float(rate) < 6
    found = float(rate) / 100 * float(precision)
    assert found == pytest.approx(float(recall) * claims["fraud"].mean(), rel=0.01)


def test_evaluate_measures_another_operating_point(cli, claims, claim_model):
    claims.to_csv("t.csv", index=False)
    scores = cli("predict", claim_model, "t.csv").table["probability_1"]
    out = cli("evaluate", claim_model, "t.csv", "--threshold", 0.6).out
    assert float(out.split("Alert rate")[1].split()[0]) == pytest.approx(
        (scores > 0.6).mean(), abs=1e-3
    )


def test_balanced_probabilities_change_no_label(cli, claims, claim_model):
    claims.to_csv("t.csv", index=False)
    assert cli("fit t.csv --target fraud --folds 0 --probabilities balanced -o m.rk").status == 0
    balanced, real = cli("predict m.rk t.csv").table, cli("predict", claim_model, "t.csv").table
    assert balanced["prediction"].equals(real["prediction"])
    assert (balanced["probability_1"] > real["probability_1"]).all()


def test_explain_moves_the_operating_point_and_names_similar_rows(cli, claims, claim_model):
    claims.drop(columns="id").to_csv("t.csv", index=False)
    low, high = (cli("explain", claim_model, "t.csv", "--threshold", t).out for t in (1e-9, 0.999))
    assert "Predicted 1" in low and "Predicted 0" in high
    assert "claim" in low


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recall 80", "not a share"),
        ("--recall nan", "not a share"),
        ("--recall .8 --precision .5", "not allowed with"),
        ("--costs 1 -3", "costs"),
        ("--alert-rate .1 --model FRNN", "--alert-rate needs --model RarekinClassifier"),
        ("--probabilities balanced --model FRNN", "--probabilities needs"),
        ("--precision .99 --ignore amount --ignore shop", "best"),
    ],
)
def test_an_operating_point_that_cannot_be_had_saves_nothing(cli, claims, options, message):
    claims.to_csv("t.csv", index=False)
    status, _, err = cli(f"fit t.csv --target fraud -o m.rk {options}")
    assert status != 0 and message in err and err.count("\n") == 1
    assert not Path("m.rk").exists()


def test_reasons_are_the_largest_contributions(cli, claims, claim_model):
    claims.to_csv("t.csv", index=False)
    assert cli("predict", claim_model, "t.csv", "--reasons", 9, "-o", "out.parquet").status == 0
    table = pd.read_parquet("out.parquet")
    why = rarekin.Predictor.load(claim_model).contributions(claims)
    assert_allclose(table.filter(like="_contribution"), -np.sort(-why.values), atol=1e-12)
    for rank in "123":
        for name, rows in table.groupby(f"reason_{rank}"):
            values = rows[f"reason_{rank}_value"].astype(claims[name].dtype)
            assert values.equals(claims[name][rows.index])
    assert list(table.columns[-3:]) == ["reason_3", "reason_3_value", "reason_3_contribution"]


def test_reasons_are_safe_for_spreadsheets(cli, claims, claim_model):
    claims.to_csv("t.csv", index=False)
    out = cli("predict", claim_model, "t.csv", "--reasons", 1).out
    assert '"shop","\'=cmd()"' in out and '"=' not in out


def test_reasons_among_several_classes_are_for_the_predicted_one(cli, claims):
    claims.assign(fraud=claims["fraud"] + 2 * (claims["amount"] < -1)).to_csv("t.csv", index=False)
    assert cli("fit t.csv --target fraud --folds 0 -o m.rk").status == 0
    rows = cli("predict m.rk t.csv --reasons 1").table.query("prediction == 2")
    assert (rows["reason_1"] == "amount").mean() > 0.95
    assert rows["reason_1_contribution"].median() > 0


@pytest.mark.parametrize("options", ["--reasons 1", "--recall .5"])
def test_other_models_refuse_in_one_line(cli, molecules, molecule_model, options):
    molecules.to_csv("t.csv", index=False)
    status, out, err = cli("predict", molecule_model, "t.csv", *options.split())
    assert (status, out, err.count("\n")) == (1, "", 1)


def test_bags_have_reasons_without_values(cli, molecules):
    molecules.to_csv("t.csv", index=False)
    assert cli("fit t.csv --target active --bag molecule --folds 0 -o m.rk").status == 0
    rows = cli("predict m.rk t.csv --reasons 1").table.query("prediction == 1")
    assert set(rows["reason_1"]) == {"charge"} and rows["reason_1_value"].isna().all()
