import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_score

import rarekin
from rarekin import IFRMIC, Bags, RarekinClassifier
from rarekin.model.committee._bags import summarise
from rarekin.training._workers import Workers
from rarekin.training.committee import _bags
from rarekin.training.committee._data import Column, TrainingData
from tests.recommended.examples import bags, blobs, fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("bounded", [False, True])
def test_it_finds_the_odd_instance(n_classes, bounded, monkeypatch):
    if bounded:
        monkeypatch.setattr(_bags, "_MOST_INSTANCES", 120)
        monkeypatch.setattr(_bags, "_MOST_PER_BAG", 6)
    model, (queries, truth) = fit(*bags(n_classes=n_classes)), bags(n_classes=n_classes, seed=1)
    assert balanced_accuracy_score(truth, model.predict(queries)) > 0.9
    assert (len(model._model.bag_table.reference.data.bags["instances"]) <= 120) == bounded


def test_summaries_skip_missing_values():
    X = Bags([[[1, np.nan], [3, np.nan], [np.nan, np.nan]], [[5, 2]]])
    expected = [[1, np.nan, 3, np.nan, 2, np.nan, 1, np.nan, 3], [5, 2, 5, 2, 5, 2, 0, 0, 1]]
    assert_allclose(summarise(X), expected)


def test_no_bags_margin_rests_on_its_own_label():
    X, y = Bags(bags(300)[0]), np.random.default_rng(0).permutation(bags(300)[1])
    data = TrainingData.split(summarise(X), [Column()] * 13, y, y * 0 + 1.0, None, Workers(1, 0))
    for margins in _bags.fit_bag_table(X, y, [1], data, 1)[1].table.T[13:]:
        assert 0.35 < roc_auc_score(y, margins) < 0.62


def test_it_beats_ifrmic_where_one_instance_decides():
    images, digits = load_digits(return_X_y=True)
    rng, y = np.random.default_rng(0), np.arange(400) % 8 == 0
    X = rng.permutation(images[digits != 8])[:1600].reshape(400, 4, -1)
    X[y, 0] = rng.permutation(images[digits == 8])[:50]
    ours, theirs = (
        average_precision_score(
            y[240:], model.fit([*X[:240]], y[:240]).predict_proba([*X[240:]])[:, 1]
        )
        for model in (RarekinClassifier(random_state=0), IFRMIC(bag_to_class="Max"))
    )
    assert ours > max(theirs, 0.85)


def test_a_bag_gets_one_answer(tmp_path):
    X, y = bags()
    X[0], X[1], X[2][0, 0] = np.zeros((1, 3)), np.tile(X[1], (1000, 1)), np.nan
    model = fit(Bags(X, feature_names=["a", "b", "c"]), y)
    expected = model.predict_proba(X)
    assert_array_equal([model.predict_proba([bag])[0] for bag in X[:9]], expected[:9])
    rarekin.save(model, tmp_path / "model")
    for twin in rarekin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.predict_proba(Bags(X)), expected)
        assert {"maximum of b", "largest instance margin of 1"} & set(twin.explain(X)[0].columns)
        with pytest.raises(ValueError, match="feature names"):
            twin.predict(Bags(X, feature_names=["b", "a", "d"]))


def test_a_class_of_one_bag():
    X, y = bags(6)
    assert fit(X, y).predict(X)[y == 1] == 1


def test_bad_bags_are_refused():
    X, y = bags(30)
    model = fit(X, y)
    for call, message in [
        (lambda: fit([*X[1:], np.empty((0, 3))], y), "Bag 29 is empty"),
        (lambda: fit([*X[1:], np.ones((2, 4))], y), "Bag 29 has 4 features"),
        (lambda: fit(X, y[1:]), "inconsistent"),
        (lambda: model.predict([np.ones((2, 4))]), "4 features"),
        (lambda: model.predict([X[0] + np.inf]), "infinity"),
        (lambda: model.predict(X[0]), "takes bags"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_cross_validation_and_a_refit_on_a_table():
    X, y = bags()
    assert cross_val_score(RarekinClassifier(random_state=0), Bags(X), y, cv=2).min() > 0.9
    assert fit(X, y).fit(*blobs()).predict(blobs()[0]).shape == (300,)


def test_many_bags_are_summarised_as_each_alone():
    rng = np.random.default_rng(0)
    bags = [rng.normal(size=(size, 100)) for size in rng.integers(1, 200, 200)]
    bags[7][:, 3] = bags[150][0] = np.nan
    expected = np.concatenate([summarise(Bags([bag])) for bag in bags])
    assert_array_equal(summarise(Bags(bags)), expected)
