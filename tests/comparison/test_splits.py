import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from rarekin import Bags, compare
from rarekin.evaluation._copies import find_copies
from tests.comparison.data import make_rows

NEAREST = KNeighborsClassifier(1)


def noise(n_rows, times):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(n_rows), times))
    return rng.normal(size=(n_rows, 5))[rows], (np.arange(n_rows) % 4 == 0)[rows], rows


def auc(data, **options):
    return compare(NEAREST, data, n_repeats=1, **options).scores("roc_auc").item()


@pytest.mark.parametrize("cv", [None, 4, KFold(10)])
def test_noise_with_every_row_three_times_scores_as_noise(cv):
    data = noise(400, 3)[:2]
    assert auc(data, cv=cv) == pytest.approx(0.5, abs=0.06)
    assert auc(data, cv=cv, join_copies=False) > 0.9


def test_oversampled_rare_rows_score_as_noise():
    X, y, _ = noise(100, np.where(np.arange(100) % 4 == 0, 70, 1))
    assert auc((X, y)) < 0.7


@pytest.mark.parametrize(
    "container",
    [
        np.ndarray.tolist,
        csr_array,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).assign(text=X[:, 0].astype(str), gap=np.nan),
        lambda X: X[:, 0].astype(str).tolist(),
        lambda X: [np.array([row, row]) for row in X],
        lambda X: Bags(X[:, None]),
    ],
)
def test_copies_are_found_in_every_container(container):
    X, y, rows = noise(50, 3)
    assert_array_equal(find_copies(container(X), y.astype(int)), pd.factorize(rows)[0])


def test_the_equal_rows_of_a_few_categories_are_separate_cases():
    table = np.random.default_rng(0).integers(2, size=(2000, 5))
    assert find_copies(table[:, :4], table[:, 4]) is None


@pytest.mark.parametrize("container", [np.asarray, pl.DataFrame, lambda X: (1e4 * X).astype(int)])
def test_noise_with_near_copies_scores_as_noise(container):
    X, y, _ = noise(200, 5)
    data = container(X + np.random.default_rng(1).normal(scale=0.01, size=X.shape)), y
    assert auc(data) == pytest.approx(0.5, abs=0.08)
    assert auc(data, join_copies=False) > 0.9


def test_near_copies_are_found_beside_columns_of_any_type():
    X, y, rows = noise(200, 3)
    table = pd.DataFrame(X + np.random.default_rng(1).normal(scale=0.001, size=X.shape)).assign(
        on=pd.Series(pd.to_datetime(rows, unit="D", utc=True)).mask(rows == 0),
        count=pd.Series(rows % 7, dtype="Int64").mask(rows == 1),
        text=(rows % 3).astype(str),
        ratio=np.where(rows == 2, np.inf, 1.0),
        account=2**60 + rows,
    )
    units = pd.Series(find_copies(table, y.astype(int)))
    assert units.groupby(rows).nunique().max() == 1 and units.nunique() > 150


def test_groups_keep_similar_rows_together():
    X, y, patients = noise(200, 5)
    X += np.random.default_rng(1).normal(scale=0.3, size=X.shape)
    assert auc((X, y)) > 0.65
    assert auc((X, y, [f"p{own}" for own in patients])) == pytest.approx(0.5, abs=0.08)


class NeedsGroups(GaussianNB):
    def fit(self, X, y, groups):
        assert len(pd.DataFrame(X).assign(group=groups).drop_duplicates()) == len(set(groups))
        return super().fit(X, y)


def test_models_that_take_groups_get_them():
    models = [NeedsGroups(), make_pipeline(MinMaxScaler(), NeedsGroups()), GaussianNB()]
    assert not compare(models, noise(60, 2), n_repeats=1).failures


@pytest.mark.parametrize("cv", [GroupKFold(3), TimeSeriesSplit(3)])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splitters_and_scorers_agree_with_cross_validate(cv):
    (X, y), groups = make_rows([80, 40]), np.arange(120) // 4
    scoring = {"f2": make_scorer(fbeta_score, beta=2), "loss": "neg_log_loss"}
    result = compare([GaussianNB(), NEAREST], (X, y, groups), cv=cv, scoring=scoring)
    expected = cross_validate(GaussianNB(), X, y, groups=groups, cv=cv, scoring=scoring)
    for name in scoring:
        assert_allclose(result.means(name)["GaussianNB"], expected[f"test_{name}"].mean())
    assert result.means() == result.means("f2")
    assert "loss" in str(result)


def test_a_built_in_metric_as_scoring_still_measures_the_rare_class():
    X, y = make_rows([70, 20])
    named = compare(NEAREST, (X, np.array(["b", "a"])[y]), n_repeats=1, scoring="average_precision")
    assert named.means() == compare(NEAREST, (X, y), n_repeats=1).means("average_precision")


class Unclonable(GaussianNB):
    def __init__(self, columns=()):
        self.columns = list(columns)


def test_a_model_that_cannot_be_cloned_fails_alone():
    with pytest.warns(FitFailedWarning, match="Unclonable failed on data: RuntimeError: Cannot"):
        result = compare([Unclonable(["k"]), GaussianNB()], make_rows([40, 15]), n_repeats=1)
    assert np.isnan(result.scores()).tolist() == [[True, False]]


@pytest.mark.parametrize(
    ("groups", "message"), [(np.arange(30) % 3, "3 groups are too few"), ([1, 2], "30 rows")]
)
def test_unusable_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        compare(NEAREST, (*make_rows([20, 10]), groups))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_weights_reach_the_model_and_the_scores(in_pipeline):
    X, y, _ = noise(400, 1)
    weights = np.random.default_rng(0).integers(0, 5, 400) * (1 + 2 * y)
    train, test = np.arange(300), np.arange(300, 400)
    model = make_pipeline(MinMaxScaler(), GaussianNB()) if in_pipeline else GaussianNB()
    result = compare(model, (X, y, None, weights), cv=[(train, test)], scoring="f1")
    plain = GaussianNB().fit(X[train], y[train], weights[train])
    for metric in ("balanced_accuracy", "average_precision", "f1"):
        expected = get_scorer(metric)(plain, X[test], y[test], sample_weight=weights[test])
        assert result.scores(metric).item() == pytest.approx(expected)
    with pytest.raises(ValueError, match="must not be negative"):
        compare(model, (X, y, None, -weights))
