"""The estimates of `fit` and `compare` are honest: groups, copies, time, weights and leaks."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rarekin
from rarekin.cli._arguments import build_parser
from rarekin.cli._hold_outs import find_units, split_by_time
from rarekin.cli._leaks import find_leaks
from rarekin.cli._training_data import read_training_data

FIT = "fit t.csv --target y -o m.rk --folds 3"
COMPARE = "compare t.csv --target y --folds 3 --repeats 1 --model FRNN -o scores.csv"


def aucs(outcome):
    assert outcome.status == 0, outcome.err
    return [float(text) for text in re.findall(r"ROC AUC (\d\.\d+)", outcome.out)]


def compared(cli, options=""):
    outcome = cli(f"{COMPARE} {options}")
    assert outcome.status == 0, outcome.err
    return pd.read_csv("scores.csv")["roc_auc"][0]


def read(options=""):
    arguments = build_parser().parse_args(f"{FIT} {options}".split())
    return read_training_data(arguments.data, arguments)


def visits(n_each=5, spread=0.5):
    """Similar visits of 200 patients, whose labels are random."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(200), n_each)
    values = rng.normal(size=(200, 8))[patient] + spread * rng.normal(size=(len(patient), 8))
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    return table.assign(patient=patient, y=(rng.random(200) < 0.3)[patient].astype(int))


def drifting():
    """`x` tells the label until the last quarter of the days, and then says the opposite."""
    rng = np.random.default_rng(0)
    day, y = rng.integers(0, 200, 1200), rng.random(1200) < 0.2
    x = rng.normal(size=1200) + 2 * y * np.where(day < 150, 1, -1)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"x": x, "noise": rng.normal(size=1200), "day": days, "y": y.astype(int)})


@pytest.mark.parametrize("option", ["--id", "--group"])
def test_a_patients_visits_stay_together(cli, option):
    visits().to_csv("t.csv", index=False)
    outcome = cli(FIT, option, "patient")
    assert 0.35 < aucs(outcome)[0] < 0.65
    assert "Groups: 200, by patient" in outcome.out
    assert "patient" not in rarekin.load("m.rk").feature_names_in_
    assert compared(cli, f"{option} patient") < 0.65 < 0.8 < compared(cli, "--ignore patient")


@pytest.mark.parametrize("spread", [0, 0.02])
def test_copies_and_near_copies_stay_together(cli, spread):
    visits(3, spread).drop(columns="patient").to_csv("t.csv", index=False)
    assert 0.35 < aucs(cli(FIT))[0] < 0.65
    assert compared(cli) < 0.65


def test_a_feature_that_repeats_like_an_id_brings_an_estimate_for_new_ids(cli):
    table = visits().rename(columns={"patient": "patient_id"})
    table = table.assign(y=table["y"] ^ (table.index % 31 == 0), ward_id=table.index % 7)
    table.to_csv("t.csv", index=False)
    outcome = cli(FIT)
    known, new = aucs(outcome)
    assert new < 0.65 < known and "pass --group 'patient_id'" in outcome.out
    assert read("--keep patient_id").roles.possible_group is None


def test_only_the_finer_part_of_a_key_is_a_group(cli):
    visits().assign(visit=np.arange(1000) % 5, nr=np.arange(1000)).to_csv("t.csv", index=False)
    assert read("--id visit --id patient --id nr").roles.group_names == ["patient"]


def test_rows_without_a_group_stand_alone(cli):
    table = visits()
    table.assign(patient=table["patient"].mask(table.index < 100)).to_csv("t.csv", index=False)
    assert len(set(read("--group patient").roles.groups)) == 100 + 180


def test_the_model_gets_the_groups_and_weights(cli):
    table = visits().assign(w=np.arange(1000) % 4)
    table.to_csv("t.csv", index=False)
    assert cli(f"{FIT} --folds 0 --group patient --weight w").status == 0
    X = table.filter(like="x")
    model = rarekin.RarekinClassifier(random_state=0)
    model.fit(X, table["y"], sample_weight=table["w"], groups=table["patient"])
    assert_allclose(rarekin.load("m.rk").predict_proba(X), model.predict_proba(X))


def test_weights_count_in_the_scores(cli):
    table = drifting()
    table.assign(w=table["day"] < "2024-05-01").astype({"w": int}).to_csv("t.csv", index=False)
    plain, weighted = (cli(f"{FIT} --ignore day {option} w") for option in ("--ignore", "--weight"))
    assert aucs(plain)[0] < 0.86 < aucs(weighted)[0]
    assert "FRNN cannot train with weights" in cli(f"{COMPARE} --weight w").err


def test_a_date_brings_an_estimate_for_the_later_rows(cli):
    table = drifting()
    born = pd.Timestamp("1980-01-01") + pd.to_timedelta(table.index * 7919 % 9001, "D")
    table.assign(born=born).to_csv("t.csv", index=False)
    outcome = cli(FIT)
    mixed, later = aucs(outcome)
    assert mixed > 0.7 and later < 0.4
    assert "rows by day, after training on the earlier ones" in outcome.out
    assert "In use, expect the figures of the later rows" in outcome.out
    assert compared(cli, "--time day") < 0.5 < compared(cli)


def test_compare_adds_the_later_rows_of_a_table_with_a_date(cli):
    table = drifting()
    table.to_csv("t.csv", index=False)
    later = cli(COMPARE).out.split("On the last quarter by day:")[1]
    assert f"{compared(cli, '--time day'):.3f}" in later
    table.assign(y=table["y"] * (table["day"] < "2024-04-01")).to_csv("t.csv", index=False)
    outcome = cli(COMPARE)
    assert outcome.status == 0 and "No comparison on the later rows" in outcome.out


@pytest.mark.parametrize(
    ("spell", "name"),
    [
        (lambda on: {"Order Date": (on - pd.Timestamp("1899-12-30")).dt.days}, "Order Date"),
        (lambda on: {"dateKey": on.dt.strftime("%Y%m%d")}, "dateKey"),
        (lambda on: {"paid_at": (on - pd.Timestamp(0)).dt.total_seconds()}, "paid_at"),
        (lambda on: {"month": on.dt.month, "day": on.dt.day}, "month/day"),
        (lambda on: {"Day": on.dt.day, "Month": on.dt.month, "Year": on.dt.year}, "Year/Month/Day"),
    ],
)
def test_so_does_a_date_that_is_written_as_numbers(cli, spell, name):
    table = drifting()
    table.drop(columns="day").assign(**spell(table["day"])).to_csv("t.csv", index=False)
    outcome = cli(FIT)
    assert aucs(outcome)[1] < 0.4 and f"rows by {name}, after" in outcome.out


def test_quantities_are_not_taken_for_dates(cli):
    table = drifting().drop(columns="day")
    days = table.index % 200
    table = table.assign(salary=45_000 + days, lead_time=days, month=days % 12 + 1, day=days)
    table.to_csv("t.csv", index=False)
    assert read().roles.time_name is None


def test_the_estimate_is_that_of_compare_for_the_model_that_is_saved(cli):
    table = visits(3, 0.02).drop(columns="patient")
    table.to_csv("t.csv", index=False)
    data = table.drop(columns="y"), table["y"]
    result = rarekin.compare(rarekin.RarekinClassifier(random_state=0), data, cv=3)
    assert aucs(cli(FIT)) == [round(result.scores("roc_auc").item(), 3)]


def test_time_may_be_a_number_that_is_no_feature(cli):
    table = drifting()
    table.assign(day=table["day"].dt.day_of_year).to_csv("t.csv", index=False)
    assert len(aucs(cli(FIT))) == 1
    assert aucs(cli(f"{FIT} --time day --ignore day"))[1] < 0.4
    assert "day" not in rarekin.load("m.rk").feature_names_in_


@pytest.mark.parametrize("patients_last", [True, False])
def test_the_later_rows_share_no_time_and_no_group_with_their_training_rows(cli, patients_last):
    table = visits()
    day = table.index % 5 if patients_last else table.index // 7
    table.assign(day=pd.Series(day).mask(table.index == 3)).to_csv("t.csv", index=False)
    data = read("--id patient --time day")
    later = split_by_time(data, find_units(data), 5, 0)
    assert len(later.splits) == (5 if patients_last else 1)
    assert sorted(np.concatenate([test for _, test in later.splits])) == later.rows.tolist()
    for train, test in later.splits:
        assert len(train) > 600 and day[train].max() < day[test].min()
        assert not set(table["patient"][train]) & set(table["patient"][test])


def test_a_model_is_saved_although_its_rows_allow_no_estimate(cli):
    table = drifting()
    table.assign(y=table["y"] * (table["day"] < "2024-04-01")).to_csv("t.csv", index=False)
    assert "No estimate for later rows" in cli(FIT).out
    table.assign(shop=np.where(table["y"], 0, table.index % 9)).to_csv("t.csv", index=False)
    out = cli(f"{FIT} --group shop").out
    assert "class 1 has only one group" in out and "Saved" in out


def test_bags_have_groups_times_and_weights(cli, molecules):
    number = molecules["molecule"].astype(int)
    table = molecules.assign(lab=number // 2, w=1 + number % 2, day=number + molecules.index % 2)
    table.rename(columns={"active": "y"}).to_csv("t.csv", index=False)
    outcome = cli(f"{FIT} --bag molecule --id lab --weight w --time day")
    assert len(aucs(outcome)) == 2 and "Groups: 15, by lab" in outcome.out
    assert "'atom' differs within a bag" in cli(f"{FIT} --bag molecule --group atom").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group y", "is the target"),
        ("--group one", "all rows are of one group"),
        ("--time word", "needs dates or numbers"),
        ("--time one", "numbers that vary"),
        ("--weight word", "needs numbers"),
        ("--weight minus", "line 4: column 'minus' needs a weight"),
        ("--weight rare", "0 in every row of class 0"),
        ("--weight gone", "no column 'gone'"),
    ],
)
def test_a_column_that_cannot_have_its_role_is_named(cli, options, message):
    table = drifting().assign(one=1, word=["a", "b"] * 600, minus=1 - np.arange(1200))
    table.assign(rare=table["y"]).to_csv("t.csv", index=False)
    status, _, err = cli(f"{FIT} {options}")
    assert status == 1 and message in err


def test_leaks_are_named_and_honest_columns_are_not(cli):
    rng = np.random.default_rng(0)
    y, noise = rng.random(3000) < 0.05, rng.normal(size=3000)
    leaks = {
        "refund": y * rng.gamma(2, 50, 3000) * (rng.random(3000) < 0.97),
        "status": np.where(y ^ (rng.random(3000) < 0.003), "closed", "open"),
        "repaid": pd.Series(pd.date_range("2020", periods=3000)).mask(y),
        "score": noise + 8 * y,
    }
    honest = {"strong": noise + 3.5 * y, "noise": noise, "ticket": [f"t{n}" for n in range(3000)]}
    pd.DataFrame(honest | leaks | {"y": y}).to_csv("t.csv", index=False)
    out = cli(f"{FIT} --folds 0 --keep ticket").out
    assert re.findall(r"Likely leak: (\w+)", out) == list(leaks)


def test_a_leak_is_found_among_several_classes_and_not_in_a_groups_own_value(cli):
    table = visits(spread=0)
    y = table["patient"] % 3
    table.assign(y=y, code=y * 10, room=table["x0"]).to_csv("t.csv", index=False)
    assert [leak.column for leak in find_leaks(read("--id patient"))] == ["code"]
