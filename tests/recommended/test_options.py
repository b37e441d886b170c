"""Probabilities, the operating point, weights, groups and constraints."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rarekin
from rarekin import Predictor, RarekinClassifier
from rarekin.training.committee import _model
from tests.recommended.examples import bags, blobs, fit, orders

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
X, y = blobs(600)


def fit_with(X, y, **metadata):
    return RarekinClassifier(random_state=0, n_jobs=1).fit(X, y, **metadata)


@pytest.mark.parametrize("rare_label", [0, 1])
@pytest.mark.parametrize(
    ("probabilities", "operating_point", "threshold", "real_threshold"),
    [
        ("calibrated", "balanced", 0.1, 0.1),
        ("calibrated", "accuracy", 0.5, 0.5),
        ("balanced", "balanced", 0.5, 0.1),
        ("balanced", "accuracy", 0.9, 0.5),
    ],
)
def test_the_operating_point(
    probabilities, operating_point, threshold, real_threshold, rare_label, tmp_path
):
    labels = y if rare_label else 1 - y
    model = fit(X, labels, probabilities=probabilities, operating_point=operating_point)
    is_flagged = fit(X, y).predict_proba(X)[:, 1] > real_threshold
    assert model.threshold_ == pytest.approx(threshold)
    assert_array_equal(model.predict_proba(X)[:, rare_label] > threshold, is_flagged)
    rarekin.save(model, tmp_path / "model")
    for own in model, rarekin.load(tmp_path / "model"), Predictor.load(tmp_path / "model"):
        assert_array_equal(own.predict(X) == rare_label, is_flagged)
        assert_array_equal(own.explain(X).predictions == rare_label, is_flagged)


def test_with_many_classes_each_chance_is_set_against_its_frequency():
    labels = y * (1 + (np.arange(600) % 3 == 0))
    model = fit(X, labels)
    expected = (model.predict_proba(X) / np.bincount(labels)).argmax(axis=1)
    assert_array_equal(model.predict(X), expected)
    assert not hasattr(model, "threshold_")


def test_rows_of_no_weight_are_as_if_absent_and_the_scale_is_free():
    weights = np.arange(600) % 3
    expected = fit_with(X[weights > 0], y[weights > 0], sample_weight=weights[weights > 0])
    found = fit_with(X, y, sample_weight=weights * 2.0**-40)
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))
    assert all(weights[near.position] for near in found.explain(X)[0].neighbors)


def test_weights_decide_between_rows_that_disagree():
    X, y = blobs(2000, rare=0.3, gap=0)
    weights = np.where((y == 1) & (X[:, 1] > 0), 7 / 3, 1)
    chances = fit_with(X, y, sample_weight=weights).predict_proba(blobs(2000, gap=0, seed=1)[0])
    is_heavy = blobs(2000, gap=0, seed=1)[0][:, 1] > 0
    assert_allclose(
        [chances[~is_heavy, 1].mean(), chances[is_heavy, 1].mean()], [0.3, 0.5], atol=0.05
    )


def test_weights_and_groups_are_routed(monkeypatch):
    train, heard = _model.TrainingData.split, []
    monkeypatch.setattr(_model.TrainingData, "split", lambda *own: heard.append(own) or train(*own))
    metadata = {"groups": np.arange(600) // 30, "sample_weight": 1.0 + y}
    with config_context(enable_metadata_routing=True):
        model = RarekinClassifier().set_fit_request(groups=True, sample_weight=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, model.set_score_request(sample_weight=True))
        cross_validate(pipeline, X, y, cv=GroupKFold(2), params=metadata, error_score="raise")
    _, _, labels, weights, groups, _ = heard[0]
    assert_array_equal(weights, (1 + labels) / 2)
    assert len(set(groups)) == 10


@pytest.mark.parametrize("rare_label", [0, 1])
@pytest.mark.parametrize("constraints", [{"up": 1, "down": -1}, [1, -1, 0, 0]])
def test_a_constraint_holds_exactly(constraints, rare_label):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 3)), columns=["up", "down", "free"])
    frame = frame.assign(down=frame["down"].round(), kind=rng.choice([*"abc"], 900))
    signal = np.sin(3 * frame["up"]) + np.cos(3 * frame["down"]) + frame["free"]
    signal += (frame["up"] - frame["down"]) * (2 * rare_label - 1) + rng.logistic(size=900)
    model = fit(frame, (signal > 2) == rare_label, monotonic_cst=constraints)
    for name, direction in ("up", 1), ("down", -1):
        swept = frame.iloc[np.arange(40).repeat(200)]
        swept = swept.assign(**{name: np.tile(np.linspace(-4, 4, 200), 40)})
        changes = direction * np.diff(model.predict_proba(swept)[:, 1].reshape(40, 200))
        assert changes.min() >= 0
        assert changes.sum(axis=1).mean() > 0.1


def test_every_column_may_be_constrained():
    model = fit(X, y, monotonic_cst=[1] * 4)
    assert model.score(X, y) > 0.8
    assert model.explain(X)[0].neighbors


def test_bad_options_are_refused():
    frame, labels = orders()
    for call, message in [
        (lambda: fit(X, y, operating_point="recall"), "operating_point must be"),
        (lambda: fit(X, y, monotonic_cst=[1]), "each of the 4 columns"),
        (lambda: fit(X, y, monotonic_cst=[2, 0, 0, 0]), "1, 0 or -1"),
        (lambda: fit(X, np.arange(600) % 3, monotonic_cst=[1, 0, 0, 0]), "two classes"),
        (lambda: fit(frame, labels, monotonic_cst={"price": 1}), "'price', which is not"),
        (lambda: fit(frame, labels, monotonic_cst={"country": 1}), "'country' holds categories"),
        (lambda: fit(*bags(), monotonic_cst=[1, 0, 0]), "not to bags"),
        (lambda: fit_with(X, y, sample_weight=y[1:]), "sample_weight has shape"),
        (lambda: fit_with(X, y, sample_weight=y - 0.5), "negative"),
        (lambda: fit_with(X, y, sample_weight=y * np.nan), "sample_weight contains NaN"),
        (lambda: fit_with(X, y, sample_weight=1 - y), "every row of the class 1"),
        (lambda: fit_with(X, y, groups=y[1:]), "groups has shape"),
        (lambda: fit_with(X, y, groups=0 * y), "one group"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("groups", [np.arange(600) % 2, y])
def test_two_groups_are_enough(groups):
    assert np.isfinite(fit_with(X, y, groups=groups).predict_proba(X)).all()
