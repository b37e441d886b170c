import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from rarekin import Predictor, save
from rarekin.training.committee import _region
from tests.recommended.examples import blobs, fit, orders

X, y = orders()


@pytest.fixture(scope="module")
def model():
    return fit(X, y)


def test_it_speaks_in_the_users_terms(model):
    row = int(np.flatnonzero(X["country"] == "$x^$")[0])
    verdict = model.explain(X)[row]
    assert (verdict.prediction, verdict.judged) == ("fraud", "fraud")
    assert set(list(verdict.columns)[:2]) == {"country", "age"}
    assert verdict.values["country"] == "$x^$"
    assert sorted(near.label for near in verdict.neighbors) == ["fine"] * 3 + ["fraud"] * 3
    for near in verdict.neighbors:
        assert near.label == y[near.position]
        assert near.values["country"] == X["country"][near.position]
    assert "Predicted fraud" in repr(verdict)


@pytest.mark.parametrize("probabilities", ["calibrated", "balanced"])
def test_the_opinions_add_up_to_the_answer(probabilities, monkeypatch):
    monkeypatch.setattr(_region, "_STEP_SIZES", [0.0])
    model = fit(X, y, probabilities=probabilities)
    explanation = model.explain(X[:200])
    means = [
        np.nansum([logit(own.probability) * own.weight for own in verdict.opinions])
        for verdict in explanation
    ]
    log_odds = logit(model.predict_proba(X[:200])[:, 1])
    assert_allclose(means, log_odds, atol=1e-5)
    assert "195 more" in repr(explanation)


def test_each_row_is_explained_by_its_predicted_class(monkeypatch):
    X, y = blobs(gap=5)
    y[:2], X[:2, 1] = 2, 9
    model = fit(X, y)
    monkeypatch.setattr("rarekin.model.columns._columns._CHUNK_VALUES", 200)
    explanation = model.explain(X)
    assert [verdict.judged for verdict in explanation] == model.predict(X).tolist()
    assert [verdict.neighbors[0].position for verdict in explanation[1:]] == list(range(1, 300))


def test_plots_show_text_as_text(model):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    odd = X.assign(country="$x^$", age=np.nan)[:1]
    figure = model.explain(odd)[0].plot()
    figure.savefig(io.BytesIO())
    reasons, neighbours, members = figure.axes
    assert {"country = $x^$", "age = missing"} <= {t.get_text() for t in reasons.get_yticklabels()}
    assert len({bar.get_y() for bar in neighbours.patches}) == 6
    assert all(0 < bar.get_width() <= 1 for bar in members.patches)
    pyplot.close("all")


def test_it_leads_with_the_rows_own_reasons(model):
    is_plain = X["age"].isna() != (X["country"] == "$x^$")
    for column, row in ("age", X["age"].isna()), ("country", X["country"] == "$x^$"):
        verdict = model.explain(X)[int(np.argmax(row & is_plain))]
        assert verdict.reasons[0].column == column
        text = repr(verdict)
        assert text.index("predicted above") < text.index("Reasons") < text.index("Nearest")


def test_neighbours_go_by_their_ids(tmp_path):
    named = X.set_index(pd.Index([f"order {row}" for row in range(len(X))], name="order"))
    save(fit(named, y), tmp_path / "model")
    verdict = Predictor.load(tmp_path / "model").explain(X[:1])[0]
    assert all(near.id == f"order {near.position}" for near in verdict.neighbors)
    assert verdict.neighbors[0].id in repr(verdict)
    with pytest.raises(ValueError, match="one id for each row"):
        fit(X, y).name_rows([1, 2])
