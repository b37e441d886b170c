import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer, precision_score, recall_score
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from rarekin import IFROWANN, KNORAU, Predictor, RarekinClassifier, load, save
from rarekin.training.committee._curve import Corrected, fit_curve
from tests.recommended.examples import blobs, fit

X, y = blobs(20_000, rare=0.05)
X_new, y_new = blobs(40_000, rare=0.05, seed=1)


@pytest.fixture(scope="module", params=["calibrated", "balanced"])
def model(request):
    return fit(X, y, probabilities=request.param)


@given(st.integers(0, 2**32), st.integers(2, 60), st.booleans())
def test_the_curve_counts_the_rows_above_each_threshold(seed, n_rows, is_corrected):
    rng = np.random.default_rng(seed)
    before, after = rng.integers(-5, 5, (2, n_rows)).astype(float)
    labels, weights = np.append([0, 1], rng.integers(2, size=n_rows - 2)), rng.random(n_rows) + 0.1
    sample = Corrected(np.arange(n_rows), weights, after[:, None]) if is_corrected else None
    curve = fit_curve(before, labels, weights, sample)
    alerts = (after if is_corrected else before) > curve.log_odds[:, None]
    assert_allclose(curve.alert_rates, np.average(alerts, 1, weights), atol=1e-9)
    assert_allclose(curve.recalls, np.average(alerts, 1, weights * labels), atol=1e-9)
    assert len(curve.log_odds) == len(np.unique(after if is_corrected else before))


@pytest.mark.parametrize(
    ("point", "measure"),
    [
        ({"recall": 0.8}, recall_score),
        ({"precision": 0.6}, precision_score),
        ({"alert_rate": 0.02}, lambda _, alerts: alerts.mean()),
    ],
)
def test_a_target_holds_on_new_rows_and_is_saved(model, point, measure, tmp_path):
    before = model.predict_proba(X_new)
    alerts = model.set_params(operating_point=point).predict(X_new)
    assert measure(y_new, alerts) == pytest.approx(*point.values(), rel=0.1)
    assert_array_equal(model.predict_proba(X_new), before)
    assert_array_equal(alerts, before[:, 1] > model.threshold_)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").operating_point == point
    served = Predictor.load(tmp_path / "model")
    assert_array_equal(served.predict(X_new), alerts)
    assert served.at("accuracy").at(point).threshold_ == served.threshold_ == model.threshold_


@pytest.mark.parametrize("labels", [y, 1 - y])
def test_costs_and_thresholds_are_about_the_rarer_class(labels):
    model = fit(X[:1000], labels[:1000], operating_point={"costs": (1, 4)})
    assert model.threshold_ == pytest.approx(0.2)
    rare = int(labels.mean() < 0.5)
    alerts = model.set_params(operating_point={"threshold": 0.3}).predict(X) == rare
    assert_array_equal(alerts, model.predict_proba(X)[:, rare] > 0.3)


def test_a_target_out_of_reach_names_the_best_and_changes_nothing():
    model = fit(*blobs(3000, gap=0.5))
    with pytest.raises(ValueError, match=r"the best is 0\.\d+, at a recall") as error:
        model.set_params(operating_point={"precision": 0.99})
    assert (model.operating_point, model.threshold_) == ("balanced", pytest.approx(0.1))
    best = float(str(error.value).split("best is ")[1].split(",")[0])
    assert model.set_params(operating_point={"precision": best}).threshold_ > 0.1
    with pytest.raises(ValueError, match="the lowest is"):
        model.set_params(operating_point={"alert_rate": 1e-6})


@pytest.mark.parametrize(
    "point",
    ["recall", 0.5, {}, {"recall": 80}, {"recall": np.nan}, {"threshold": 1}, {"costs": (0, 1)}],
)
def test_a_malformed_point_is_refused(point):
    with pytest.raises(ValueError, match="must be"):
        fit(X, y, operating_point=point)


def test_a_target_needs_two_classes():
    with pytest.raises(ValueError, match="needs two classes"):
        fit(X, np.arange(len(X)) % 3, operating_point={"recall": 0.5})


@pytest.mark.parametrize("kind", [RarekinClassifier, IFROWANN, KNORAU])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda own, *_: FixedThresholdClassifier(own, threshold=0.9, pos_label="no"),
        lambda own, *data: FixedThresholdClassifier(FrozenEstimator(own.fit(*data)), threshold=0.2),
        lambda own, *_: TunedThresholdClassifierCV(own, cv=2),
        lambda own, *_: TunedThresholdClassifierCV(
            own, cv=2, scoring=make_scorer(f1_score, pos_label="no")
        ),
    ],
)
def test_threshold_wrappers_are_saved(kind, wrap, tmp_path):
    data = X[:400], np.where(y[:400], "yes", "no")
    model, queries = wrap(kind(n_jobs=1), *data).fit(*data), X_new[:300]
    save(model, tmp_path / "first", metadata={"by": "a wrapper"})
    save(load(tmp_path / "first"), tmp_path / "model")
    served, expected = Predictor.load(tmp_path / "model"), model.predict(queries)
    assert_array_equal(load(tmp_path / "model").predict(queries), expected)
    assert_array_equal(served.predict(queries), expected)
    assert_array_equal(served.explain(queries).predictions, expected)
    assert served.metadata_ == {"by": "a wrapper"}
