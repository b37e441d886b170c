"""What the model must learn, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from rarekin import RarekinClassifier
from rarekin.training.committee import _model
from tests.recommended.examples import blobs, fit, orders


@pytest.mark.parametrize(("kind", "prior"), [("balanced", 0.5), ("calibrated", 0.05)])
def test_probabilities_are_near_the_true_ones(kind, prior):
    model, (X, _) = (
        fit(*blobs(4000, rare=0.05), probabilities=kind),
        blobs(4000, rare=prior, seed=1),
    )
    truth, found = expit(2 * X[:, 0] - 2 + logit(prior)), model.predict_proba(X)[:, 1]
    assert np.abs(found - truth).mean() < 0.15 * prior + 0.01
    assert found.mean() == pytest.approx(prior, rel=0.12)


def test_text_and_missing_values_carry_signal():
    X, y = orders(seed=1)
    assert balanced_accuracy_score(y, fit(*orders()).predict(X)) > 0.97


def test_a_column_of_many_categories_carries_signal():
    rng = np.random.default_rng(0)
    shop = rng.integers(200, size=4000)
    X, y = pd.DataFrame({"shop": [f"s{own}" for own in shop]}), shop % 10 == 0
    assert roc_auc_score(y[3000:], fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1]) > 0.99


def test_categories_that_tell_only_together():
    rng = np.random.default_rng(0)
    user, resource = rng.integers(25, size=(2, 6000))
    X, y = (
        pd.DataFrame({"user": user, "resource": resource}, dtype="category"),
        (user + resource) % 9 == 0,
    )
    assert roc_auc_score(y[4000:], fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]) > 0.98


def test_a_date_gives_the_weekday_and_the_trend_but_no_single_day():
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=8000)
    chance = 0.02 + 0.1 * (days % 7 == 3) + 0.1 * (days > 350) + 0.7 * (days == 200)

    def frame(days):
        return pd.DataFrame({"on": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")})

    X = frame(days).assign(noise=rng.random(8000))
    found = fit(X, rng.random(8000) < chance).predict_proba(frame(np.arange(700)).assign(noise=0.5))
    found = found[:, 1]
    assert found[3::7].mean() - found[4::7].mean() > 0.05
    assert found[400:].mean() - found[:300].mean() > 0.05
    assert found[200] < 0.25


def test_numbers_that_spell_the_date_are_not_paired():
    rng = np.random.default_rng(0)
    on = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(200, size=4000), "D")
    X = pd.DataFrame({"month": on.month, "day": on.day, "on": on})
    y = rng.random(4000) < rng.choice([0.02, 0.5], 201, p=[0.8, 0.2])[on.day_of_year]
    nameless = X.rename(columns={"month": "a", "day": "b"})

    def pairs(table):
        return fit(table, y)._model.committees.committees[0].features.pairs

    assert pairs(nameless[["a", "b"]])
    assert not pairs(nameless)
    assert not pairs(X[["month", "day"]])
    assert not pairs(pd.DataFrame({"ArrivalMonth": on.month_name(), "ArrivalDayOfMonth": on.day}))


@pytest.mark.parametrize(("jitter", "with_groups"), [(0, False), (0.05, False), (0.6, True)])
def test_snapshots_of_a_customer_teach_what_one_would(jitter, with_groups):
    (X, y), (queries, truth) = blobs(800, 10, gap=1.5), blobs(4000, 10, gap=1.5, seed=1)
    noise, groups = jitter * np.random.default_rng(2).normal(size=(4800, 10)), np.arange(4800) // 6
    snapshots = X[groups] + noise
    model = RarekinClassifier(random_state=0, n_jobs=1)
    model.fit(snapshots, y[groups], groups=groups if with_groups else None)
    found, expected = model.predict_proba(queries)[:, 1], fit(X, y).predict_proba(queries)[:, 1]
    assert roc_auc_score(truth, found) > roc_auc_score(truth, expected) - 0.015
    assert found.mean() == pytest.approx(0.1, rel=0.15)
    assert recall_score(truth, model.predict(queries)) > 0.65
    if not with_groups:
        # A customer who is known is still recognised.
        assert roc_auc_score(y, model.predict_proba(X + noise[:800])[:, 1]) > 0.98


def test_odd_codes_score_what_the_data_showed():
    rng = np.random.default_rng(0)
    late = np.where(rng.random(8000) < 0.01, 98, rng.poisson(0.7, 8000))
    y = rng.random(8000) < np.where(late == 98, 0.3, expit(1.3 * late - 4.5))
    model = fit(np.column_stack([late, rng.random(8000)]), y)
    odd, wild, high = model.predict_proba([[98, 0.5], [1e9, 0.5], [4, 0.5]])[:, 1]
    assert max(odd, wild) < 0.5 < high


def test_a_mistyped_label_is_named_and_not_predicted():
    X, y = blobs(3000)
    labels = np.array(["no", "yes", "yse"])[y + (np.arange(3000) == y.argmax())]
    with pytest.warns(UserWarning, match="'yse'.*mistyped"):
        model = fit(X, labels)
    queries, truth = blobs(3000, seed=1)
    assert np.mean(model.predict(queries) == "yse") < 0.002
    assert balanced_accuracy_score(truth, model.predict(queries) == "yes") > 0.8


def test_another_seed_keeps_the_top_alerts():
    (X, y), queries = blobs(4000, 8, gap=1.5), blobs(10_000, 8, gap=1.5, seed=1)[0]
    found = [fit(X, y, random_state=seed).predict_proba(queries)[:, 1] for seed in (0, 1)]
    assert not np.array_equal(*found)
    assert len(np.intersect1d(*np.argsort(found)[:, -200:])) >= 190


def test_several_rare_classes_are_all_found():
    rng = np.random.default_rng(0)
    y = rng.choice(4, 2400, p=[0.88, 0.06, 0.04, 0.02])
    X = rng.normal(size=(2400, 4)) + 3 * np.eye(4)[y]
    assert (
        recall_score(y[1200:], fit(X[:1200], y[:1200]).predict(X[1200:]), average=None).min() > 0.8
    )


def test_a_wild_value_does_not_flatten_its_column():
    (X, y), (queries, truth) = blobs(gap=4), blobs(gap=4, seed=1)
    X[0, 0] = 1e15
    assert balanced_accuracy_score(truth, fit(X, y).predict(queries)) > 0.93


def test_more_columns_than_rows():
    (X, y), (queries, truth) = blobs(120, 600, 0.2, gap=5), blobs(200, 600, 0.2, gap=5, seed=1)
    assert balanced_accuracy_score(truth, fit(X, y).predict(queries)) > 0.9


def test_sampling_the_common_rows_keeps_the_true_frequency(monkeypatch):
    monkeypatch.setattr(_model, "MOST_ROWS_OF_A_CLASS", 900)
    model = fit(*blobs(10_000, rare=0.02), probabilities="calibrated")
    assert model.predict_proba(blobs(10_000, rare=0.02, seed=1)[0])[:, 1].mean() == pytest.approx(
        0.02, rel=0.2
    )
