from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rarekin import BFRMIC, FRNN, KNORAU, PoolVote, Predictor, RarekinClassifier, evaluate
from rarekin.evaluation._drift import LARGE, NOTABLE, _stability_index
from tests.model_files.examples import EXAMPLES

VERSION_1 = Path(__file__).parents[1] / "model_files" / "v1"


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.1
    X = pd.DataFrame(
        {
            "signal": rng.normal(size=n_rows) + 3 * y,
            "amount": 1000 + 50 * rng.normal(size=n_rows),
            "gappy": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
            "usually": 1.0 * (rng.random(n_rows) < 0.97),
            "channel": rng.choice(["web", "shop", "phone"], n_rows, p=[0.6, 0.3, 0.1]),
            "flag": rng.random(n_rows) < 0.3,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=n_rows), "D"),
        }
    )
    return X, y


@pytest.fixture(
    scope="module",
    params=[RarekinClassifier(random_state=0), KNORAU(random_state=0), FRNN()],
    ids=str,
)
def model(request):
    return request.param.fit(*table(3000, 0))


@pytest.mark.parametrize("n_rows", [1, 10, 50, 3000])
def test_rows_like_the_training_rows_show_no_drift(model, n_rows):
    report = evaluate(model, table(n_rows, n_rows)[0])
    assert len(report.drift) == 7
    assert report.drift[0].psi < NOTABLE
    assert not report.measures
    assert "notable drift: 0 of 7" in str(report)


@pytest.mark.parametrize(
    ("column", "change", "moved"),
    [
        ("amount", lambda own: own + 60, "over 1,0"),
        ("gappy", lambda own: own.mask(own < 0.5), "empty"),
        ("usually", lambda own: own.mask(own.index % 2 == 0, 0), "under 1"),
        ("channel", lambda own: own.mask(own.index % 3 == 0, "app"), "empty or unseen"),
        ("channel", lambda own: own.mask(own.index % 2 == 0, "phone"), "phone"),
        ("flag", lambda own: ~own, ("True", "False")),
        ("day", lambda own: own + pd.Timedelta(days=99), "over 2024-0"),
    ],
)
def test_the_changed_column_alone_drifts(model, column, change, moved):
    X = table(1000, 1)[0]
    first, second, *_ = evaluate(model, X.assign(**{column: change(X[column])})).drift
    assert first.column == column
    assert first.bin.startswith(moved)
    assert first.psi > LARGE > NOTABLE > second.psi


@pytest.mark.parametrize("seed", range(12))
def test_a_changed_column_is_not_taken_for_a_change_of_classes(seed):
    model, X = KNORAU(random_state=seed).fit(*table(3000, 0)), table(1000, 1)[0]
    first, second, *_ = evaluate(model, X.assign(flag=~X["flag"])).drift
    assert (first.column, second.psi < NOTABLE) == ("flag", True)


def test_large_samples_give_the_textbook_index():
    old, new = np.array([0.5, 0.3, 0.2, 0]), np.array([0.4, 0.2, 0.4, 0])
    expected = -0.1 * np.log(0.8) - 0.1 * np.log(2 / 3) + 0.2 * np.log(2)
    assert _stability_index(old, 1e9, new, 1e9) == (pytest.approx(expected), 2)


@pytest.mark.parametrize("kind", [RarekinClassifier, KNORAU, FRNN])
def test_new_values_of_a_column_of_many_categories_are_no_drift(kind):
    def shops(seed):
        X, y = table(2000, seed)
        return X.assign(shop=[f"s{n}" for n in np.random.default_rng(seed).zipf(1.2, 2000)]), y

    assert evaluate(kind().fit(*shops(0)), shops(1)[0]).drift[0].psi < NOTABLE


@pytest.mark.parametrize("kind", [RarekinClassifier, BFRMIC])
def test_bags_count_as_one_observation_each(kind):
    def bags(seed, shift=0):
        rng, y = np.random.default_rng(seed), np.arange(120) % 4 == 0
        centres = rng.normal(size=(120, 1, 3)) + y[:, None, None] + [0, shift, 0]
        return list(centres + rng.normal(scale=0.01, size=(120, 10, 3))), y

    model = kind().fit(*bags(0))
    report = evaluate(model, *bags(1))
    assert report.drift[0].psi < NOTABLE
    assert report.confusion.sum() == 120
    first, second, _ = evaluate(model, bags(1, shift=2)[0]).drift
    assert first.column == "x1"
    assert first.psi > LARGE > NOTABLE > second.psi


def test_drift_is_not_known_without_training_values():
    X, y = table(300, 0)
    old = RarekinClassifier().fit(X, y)
    old._model = replace(old._model, samples=None)
    for model in old, PoolVote().fit(X, y):
        report = evaluate(model, X)
        assert report.drift is None
        assert "not known" in str(report)
        assert "not known" in report.to_html()


def test_every_version_1_file_is_evaluated():
    for name, example in EXAMPLES.items():
        if (path := VERSION_1 / f"{name}.rk").exists():
            report = evaluate(Predictor.load(path), example.queries)
            assert report.drift is None or np.isfinite([own.psi for own in report.drift]).all()
            assert report.drift is None or not name.startswith("Rarekin")
            assert "Drift since training" in str(report)
