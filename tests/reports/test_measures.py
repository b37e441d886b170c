import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB

from rarekin import FRNN, KNORAU, PoolVote, Predictor, RarekinClassifier, evaluate, save
from rarekin.evaluation import _intervals
from tests.comparison.data import make_rows

NAMES = np.array(["usual", "rare", "third"])


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(_intervals, "_RESAMPLES", 50)


def rows(sizes, seed):
    X, y = make_rows(sizes, seed)
    return X, NAMES[y]


@pytest.mark.parametrize("kind", [RarekinClassifier, KNORAU, PoolVote, FRNN])
def test_measures_equal_scikit_learns(kind):
    model, (X, y) = kind().fit(*rows([200, 40], 0)), rows([350, 50], 1)
    report, predicted, scores = evaluate(model, X, y), model.predict(X), model.predict_proba(X)
    expected = {
        "roc_auc": metrics.roc_auc_score(y == "rare", scores[:, 0]),
        "average_precision": metrics.average_precision_score(y == "rare", scores[:, 0]),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "recall": metrics.recall_score(y, predicted, pos_label="rare"),
        "precision": metrics.precision_score(y, predicted, pos_label="rare"),
        "alert_rate": np.mean(predicted == "rare"),
    }
    assert {name: own.value for name, own in report.measures.items()} == pytest.approx(expected)
    assert all(low < value < high for value, low, high in report.measures.values())
    assert_array_equal(report.confusion, metrics.confusion_matrix(y, predicted))
    assert bool(report.importances) == (kind is RarekinClassifier)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_three_classes_of_which_one_may_be_absent():
    model, (X, y) = FRNN().fit(*rows([90, 20, 40], 0)), rows([90, 20, 40], 1)
    report, expected = evaluate(model, X, y), model.predict_proba(X)
    assert report.rare_class == "rare"
    assert_allclose(
        report.measures["roc_auc"].value, metrics.roc_auc_score(y, expected, multi_class="ovr")
    )
    without = evaluate(model, X[y != "rare"], y[y != "rare"])
    assert without.rare_class == "third"
    assert np.isfinite(list(without.measures.values())).all()


def test_budgets_count_the_top_rows():
    model, (X, y) = FRNN().fit(*rows([200, 40], 0)), rows([350, 50], 1)
    is_rare = (y == "rare")[np.argsort(-model.predict_proba(X)[:, 0])]
    budgets = evaluate(model, X, y).budgets
    assert [own.alerts for own in budgets] == [2, 4, 8, 20, 40, 80]
    for _, alerts, precision, recall in budgets:
        assert_allclose([precision, recall], is_rare[:alerts].sum() / np.array([alerts, 50]))


def test_intervals_agree_with_a_plain_bootstrap(monkeypatch):
    monkeypatch.setattr(_intervals, "_RESAMPLES", 300)
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], [2400, 600])
    score = rng.normal(size=3000) + truth
    found = _intervals.estimate(truth, 1 * (score > 1), np.column_stack([-score, score]), 1, 0)
    draws = [score[np.r_[rng.choice(2400, 2400), 2400 + rng.choice(600, 600)]] for _ in range(300)]
    for name, measure in {
        "average_precision": lambda own: metrics.average_precision_score(truth, own),
        "precision": lambda own: truth[own > 1].mean(),
    }.items():
        expected = np.quantile(list(map(measure, draws)), [0.025, 0.975])
        assert_allclose(found[name][1:], expected, atol=0.2 * np.ptp(expected))


def test_a_predictor_reports_as_its_estimator_does(tmp_path):
    model, data = RarekinClassifier(random_state=0).fit(*rows([200, 40], 0)), rows([90, 30], 1)
    save(model, tmp_path / "model.rk")
    assert str(evaluate(Predictor.load(tmp_path / "model.rk"), *data)) == str(
        evaluate(model, *data)
    )


def test_a_wrappers_threshold_is_the_operating_point():
    model, (X, y) = FRNN().fit(*rows([200, 40], 0)), rows([90, 30], 1)
    never = FixedThresholdClassifier(
        FrozenEstimator(model), threshold=1.0, pos_label="rare", response_method="predict_proba"
    )
    report = evaluate(never.fit(X, y), X, y)
    assert report.confusion.tolist() == [[0, 30], [0, 90]]
    assert np.isnan(report.measures["precision"]).all()
    assert "nan" not in str(report)


@pytest.mark.parametrize("wrapper", [FixedThresholdClassifier, TunedThresholdClassifierCV])
@pytest.mark.parametrize(("method", "n_calls"), [("auto", 1), ("decision_function", 2)])
def test_a_wrapper_gives_its_own_labels_from_as_few_calls_as_it_can(wrapper, method, n_calls):
    class Counted(FRNN):
        calls = 0

        def _model_for(self, X):
            Counted.calls += 1
            return super()._model_for(X)

    model, (X, y) = wrapper(Counted(), response_method=method), rows([90, 30], 1)
    expected = metrics.confusion_matrix(y, model.fit(*rows([200, 40], 0)).predict(X))
    Counted.calls = 0
    assert evaluate(FrozenEstimator(model), X, y).confusion.tolist() == expected.tolist()
    assert Counted.calls == n_calls


def test_mistakes_are_named():
    X, y = rows([40, 15], 0)
    model = FRNN().fit(X, y)
    for arguments, message in [
        ((GaussianNB().fit(X, y), X, y), "not GaussianNB"),
        ((FRNN(), X, y), "not fitted"),
        ((model, X, y[1:]), "54 labels, but X has 55"),
        ((model, X, y == "rare"), "label False, but"),
        ((model, X, ["usual"] * 55), "only one class"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            evaluate(*arguments)


def test_many_classes_show_the_rare_one_against_the_rest():
    sizes = [4] + [9] * 11
    report = evaluate(FRNN().fit(*make_rows(sizes, 0)), *make_rows(sizes, 1))
    (line,) = [line for line in str(report).splitlines() if line.startswith("any other")]
    others = report.confusion[1:]
    assert list(map(int, line.split()[2:])) == [others[:, 1:].sum(), others[:, 0].sum()]
