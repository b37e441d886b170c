"""Each stage of the fit on its own."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from rarekin.training._workers import Workers
from rarekin.training.committee import _linear, _region
from rarekin.training.committee._committee import train_committee
from rarekin.training.committee._data import Column, Role, TrainingData
from rarekin.training.committee._evidence import Coded, choose_pairs, cross_fit_evidence
from rarekin.training.committee._features import fit_features
from rarekin.training.committee._stack import Outcomes, apply_stack, fit_stack
from rarekin.training.committee._trees import fit_trees
from tests.recommended.examples import blobs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SERIAL, CATEGORY = Workers(1, 0), Column(Role.CATEGORY)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def split(X, y, columns=None, groups=None):
    columns = columns or [Column()] * X.shape[1]
    return TrainingData.split(X * 1.0, columns, y.astype(np.intp), np.ones(len(y)), groups, SERIAL)


def test_copies_share_a_fold_and_the_weight_of_one_row():
    X, y = blobs()
    data = split(X.repeat(3, axis=0), y.repeat(3))
    assert np.ptp(data.parts.reshape(-1, 3), axis=1).max() == 0
    assert_allclose(data.weights, 1 / 3)


def test_evidence_is_the_smoothed_log_odds_of_the_other_parts(rng):
    X, y = blobs(400, rare=0.25)
    data, codes = split(X, y), rng.integers(30, size=400)

    def evidence(rows):
        return logit((y[rows].sum() + 2) / (rows.sum() + 8)) - logit(0.25)

    by_code, by_row = cross_fit_evidence(codes, 31, data)
    assert_allclose(by_code, [evidence(codes == code) for code in range(31)], atol=1e-9)
    others = (codes == codes[:, None]) & (data.parts != data.parts[:, None])
    assert_allclose(by_row, list(map(evidence, others)), atol=1e-9)


@pytest.mark.parametrize("n_copies", [1, 3])
def test_the_pair_that_tells_most_comes_first(rng, n_copies):
    codes = rng.integers([8, 8, 8, 300, 300], size=(2000, 5)).repeat(n_copies, axis=0)
    y = (codes[:, 0] == codes[:, 2]) & (rng.random(2000) < 0.4).repeat(n_copies)
    coded = {at: Coded(own, np.arange(own.max() + 1.0)) for at, own in enumerate(codes.T)}
    assert set(choose_pairs(coded, split(codes, y, [CATEGORY] * 5), SERIAL)[0]) == {0, 2}


@pytest.mark.parametrize("n_copies", [1, 3])
def test_held_out_scores_find_nothing_in_noise(rng, n_copies):
    X, y = blobs(3000, 4, gap=0)
    X[:, 1:] = rng.integers([300, 14, 5], size=(3000, 3))
    data = split(X.repeat(n_copies, axis=0), y.repeat(n_copies), [Column(), *[CATEGORY] * 3])
    features = fit_features(data, SERIAL)
    for member in fit_trees(features, data, 0, 1)[0] + _linear.fit_linear(
        features, data, rng, SERIAL
    ):
        assert 0.42 < roc_auc_score(data.labels, member.held_out) < 0.57, member.state.name


def test_held_out_scores_do_not_know_a_rows_group(rng):
    groups = np.arange(2000) // 20
    X, y = rng.normal(size=(100, 6))[groups] + rng.normal(size=(2000, 6)) / 3, groups % 4 == 0
    grouped, plain = (train_committee(split(X, y, groups=own), 0, SERIAL) for own in (groups, None))
    found = [trapezoid(own.curve.recalls, own.curve.alert_rates) for own in (grouped, plain)]
    assert found[0] < 0.62 < 0.75 < found[1]


def test_the_linear_members_folds_are_near_refits(rng):
    data = split(*blobs(400, rare=0.2, gap=1))
    features = fit_features(data, SERIAL)
    (member,), inputs = _linear.fit_linear(features, data, rng, SERIAL), features.values.T
    weights, held_out = np.where(data.labels, 1, 0.5) / _linear._PENALTY, data.folds == 0
    refit = LogisticRegression(tol=1e-8).fit(inputs, data.labels, weights * ~held_out)
    expected = refit.decision_function(inputs[held_out]) + np.log(0.5)
    assert_allclose(member.held_out[held_out, 0], expected, atol=0.01)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_the_stack_drops_noise_and_mends_a_timid_biased_member(rng, n_outputs):
    truth = 2 * rng.normal(size=(30_000, n_outputs)) - np.arange(1, n_outputs + 1)
    chances = softmax(truth if n_outputs > 1 else truth * [0, 1], axis=1)
    labels = (rng.random((30_000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    scores = np.array(
        [truth / 2 + np.arange(1, n_outputs + 1), rng.normal(size=truth.shape), -truth / 9]
    )
    stack = fit_stack(scores[:2], Outcomes(labels, np.ones(30_000), np.zeros(n_outputs)))
    assert stack.weights[0] > 0.97
    errors = apply_stack(stack, scores[:2]) - truth
    assert np.abs(errors if n_outputs == 1 else np.diff(errors)).mean() < 0.12
    assert (
        fit_stack(scores[1:], Outcomes(labels, np.ones(30_000), np.zeros(n_outputs))).weights.min()
        >= 0
    )


def test_a_few_rare_rows_leave_the_stack_near_a_plain_mean(rng):
    labels = (np.arange(100) < 4).astype(int)
    scores = np.array([labels * 3 - 4, rng.normal(-3, 1, 100)])[:, :, None]
    stack = fit_stack(scores, Outcomes(labels, np.ones(100), np.array([-3.0])))
    assert 0.5 < stack.weights[0] < 0.65


def test_distance_follows_the_columns_that_the_trees_use(rng):
    data = split(*blobs(1000, 30, gap=3))
    features = fit_features(data, SERIAL)
    axes = _region.fit_axes(features, fit_trees(features, data, 0, 1)[1], data, rng)
    stretch = np.diag(axes.coefficients)
    assert (len(stretch), axes.inputs[0]) == (24, 0)
    assert stretch[0] > 4 * stretch[1:].max()


def test_neighbours_are_searched_only_where_they_pay(rng):
    X, y = blobs(6000)
    assert train_committee(split(X, y), 0, SERIAL).state.local is None
    islands = rng.normal(size=(100, 8))
    X = np.vstack(
        [islands.repeat(4, axis=0) + rng.normal(size=(400, 8)) / 4, rng.normal(size=(5600, 8))]
    )
    data = split(X, np.arange(6000) < 400)
    assert train_committee(data, 0, SERIAL).state.local.stack.weights[-1] > 0.3
    grouped = split(X, data.labels, groups=np.arange(6000) // 4)
    local = train_committee(grouped, 0, SERIAL).state.local
    assert local is None or local.step_size * local.stack.weights[-1] < 0.05


def test_the_contested_range_is_where_the_gain_is():
    means, weights = np.linspace(1, 0, 1001), np.ones(1001)
    assert _region._least_worth_searching(means, 1e-4 * (means > 0.77), weights) == 0.75
    assert _region._least_worth_searching(means, 1e-4 * weights, weights) < -1e9
    assert _region._least_worth_searching(means, 1e-6 * weights, weights) is None


def test_a_sample_stands_for_all_rows(rng):
    data = replace(split(*blobs(5000, rare=0.02)), weights=rng.random(5000))
    rows, weights = data.sample(1000, rng)
    assert_array_equal(np.bincount(data.labels[rows]), [900, 100])
    assert expit(data.prior) == pytest.approx(weights @ data.labels[rows] / weights.sum())
