"""What the model must learn, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from rarekin.training.committee import _logistic, _task
from rarekin.training.committee._committee import train_members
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


def test_out_of_bag_scores_find_nothing_in_noise():
    X, y = blobs(1500, 3, gap=0)
    X[:, 2] = np.random.default_rng(0).integers(300, size=len(X))
    members = train_members(X, [None, None, 300], y == 1, 0, 1)
    for scores in members.out_of_bag.T:
        assert 0.35 < roc_auc_score(members.task.inside, scores) < 0.6


def test_out_of_bag_scores_find_nothing_among_equal_rows():
    X, y = blobs(600, 2, gap=0)
    members = train_members((X > 0).astype(float), [None, None], y == 1, 0, 1)
    for scores in members.out_of_bag.T:
        assert roc_auc_score(members.task.inside, scores) < 0.62


def test_one_newton_step_is_near_a_refit_without_the_row():
    X, y = blobs(80, rare=0.25, gap=1)
    task = _task.Task(np.arange(80), y == 1)
    scores = _logistic.fit_linear(X.astype(np.float32), task, 0)[1][0]
    for row in range(0, 80, 8):
        weights = np.where(task.rows == row, 0, task.weights)
        refit = LogisticRegression().fit(X, y, weights / _logistic._LINEAR_PENALTY)
        assert_allclose(scores[row] + task.offset, refit.decision_function(X[[row]]), atol=0.06)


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
    monkeypatch.setattr(_task, "_COMMON_ROWS", (900,) * 3)
    monkeypatch.setattr(_logistic, "_MOST_COMMON", 500)
    model = fit(*blobs(10_000, rare=0.02), probabilities="calibrated")
    assert model.predict_proba(blobs(10_000, rare=0.02, seed=1)[0])[:, 1].mean() == pytest.approx(
        0.02, rel=0.2
    )
