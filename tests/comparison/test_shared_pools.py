from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, VotingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.tree import ExtraTreeClassifier

from rarekin import KNORABI, KNORAE, OLA, PoolVote, compare
from rarekin.pools import bagged_perceptrons
from tests.comparison.data import make_rows, quality

X, Y = DATA = make_rows([75, 25])
POOL = bagged_perceptrons(5, random_state=0)
FOLDS = RepeatedStratifiedKFold(n_repeats=1, random_state=0)


class Counted(GaussianNB):
    sizes: ClassVar[list[int]] = []

    def fit(self, X, y):
        self.sizes.append(len(X))
        return super().fit(X, y)


def test_sharing_a_pool_does_not_change_the_scores():
    models = {kind.__name__: kind(POOL, random_state=1) for kind in [KNORAE, KNORABI, OLA]}
    means = compare(models, DATA, n_repeats=1).means()
    models["Plain pool"] = PoolVote(POOL, random_state=1)
    assert list(means) == list(models)
    for name, model in models.items():
        alone = cross_val_score(model, X, Y, cv=FOLDS, scoring="balanced_accuracy")
        assert_allclose(means[name], alone.mean())


def test_a_pool_trains_once_per_split_on_sixty_percent_and_others_on_eighty():
    Counted.sizes.clear()
    models = [
        KNORAE([Counted(), GaussianNB()]),
        OLA([Counted(), GaussianNB()], fire=True),
        Counted(),
    ]
    compare(models, DATA, n_repeats=1, nested=True)
    assert sorted(Counted.sizes) == [60] * 20 + [80] * 5


def test_the_nested_split_equals_the_protocol_written_out():
    expected = []
    for rest, test in FOLDS.split(X, Y):
        for parts in StratifiedKFold(4, shuffle=True, random_state=0).split(rest, Y[rest]):
            train, selection = (rest[part] for part in parts)
            scaled = MinMaxScaler().fit(X[train]).transform(X)
            pool = bagged_perceptrons(5, random_state=0).fit(scaled[train], Y[train])
            model = KNORAE(pool, prefit=True, scale=None).fit(scaled[selection], Y[selection])
            expected.append(balanced_accuracy_score(Y[test], model.predict(scaled[test])))
    options = {"n_repeats": 1, "nested": True, "preprocessor": MinMaxScaler(), "baseline": False}
    assert_allclose(quality(compare(KNORAE(POOL, scale=None), DATA, **options))[:, 0], expected)
    pooled = compare(KNORAE(POOL, scale=None), DATA, pool_predictions=True, **options)
    assert_allclose(quality(pooled)[:, 0], np.reshape(expected, (5, 4)).mean(axis=0))


def test_each_pool_gets_one_baseline():
    bayes = [GaussianNB()]
    models = {"a": KNORAE(POOL), "b": OLA(POOL), "c": OLA([*bayes, *bayes]), "d": PoolVote(bayes)}
    result = compare(models, DATA, n_splits=2, n_repeats=1)
    assert result.models == [*models, "Plain pool of a", "Plain pool of c"]
    with pytest.raises(ValueError, match="names the baseline"):
        compare({"Plain pool": OLA()}, DATA)


@pytest.mark.parametrize(
    "ensemble",
    [
        AdaBoostClassifier(n_estimators=9),
        RandomForestClassifier(4, max_depth=2),
        *(
            VotingClassifier(
                [("a", GaussianNB()), ("b", "drop"), ("c", POOL), ("d", ExtraTreeClassifier())],
                voting=voting,
                weights=[1, 9, 1.5, 3],
            )
            for voting in ("hard", "soft")
        ),
    ],
)
def test_the_baseline_is_the_ensembles_own_answer(ensemble):
    ensemble.fit(*make_rows([60, 40], seed=1))
    models = {"selector": OLA(ensemble, prefit=True), "own": FrozenEstimator(ensemble)}
    means = compare(models, make_rows([300, 200]), n_splits=2, n_repeats=1).means()
    assert means["Plain pool"] == means["own"]


def test_one_selectors_mistake_spares_those_that_share_its_pool():
    models = {"bad": KNORAE(POOL, n_neighbors=0), "soft": OLA(POOL, voting="soft")}
    with pytest.warns(FitFailedWarning, match="n_neighbors.*1 more"):
        result = compare(models | {"good": OLA(POOL)}, DATA, n_splits=2, n_repeats=1)
    assert_array_equal(np.isnan(result.scores()), [[True, True, False, False]])


def test_a_pool_that_cannot_be_hashed_and_a_fitted_one():
    pool = make_pipeline(FunctionTransformer(lambda X: -X), POOL)
    fitted = bagged_perceptrons(5).fit(*make_rows([30, 10], seed=1))
    result = compare([KNORAE(pool), OLA(fitted, prefit=True)], DATA, n_splits=3, nested=True)
    assert np.isfinite(quality(result)).all()


def test_a_subclass_keeps_its_own_fit():
    class Inverted(KNORAE):
        def fit(self, X, y):
            return super().fit(X, 1 - y)

    assert compare(Inverted(POOL), DATA, n_repeats=1).means()["Inverted"] < 0.5
