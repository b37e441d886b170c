"""Ordinary use warns of nothing, whichever scikit-learn is installed."""

import pytest
from sklearn.base import clone

from tests.model_files.examples import EXAMPLES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in EXAMPLES if "-" not in name])
def test_fitting_and_predicting_are_silent(name):
    model, X, y, *_ = EXAMPLES[name]
    assert len(clone(model).fit(X, y).predict(X)) == len(y)
