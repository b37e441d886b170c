"""What the explanations of every family have in common."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from rarekin import IFROWANN
from rarekin.explanations import Explanation
from tests.model_files.examples import EXAMPLES, ROWS

NAMES = ["KNORAU-text", "PoolVote", "FRNN-lower", "IFMIC-ids", "RarekinClassifier-classes"]


@pytest.fixture(params=NAMES, scope="module")
def explained(request):
    model, X, y, queries, *_ = EXAMPLES[request.param]
    model = clone(model).fit(X, y)
    return model, queries, model.explain(queries)


def test_it_holds_the_models_answers(explained):
    model, queries, explanation = explained
    assert isinstance(explanation, Explanation)
    assert_array_equal(explanation.classes, model.classes_)
    assert_array_equal(explanation.predictions, model.predict(queries))
    assert_array_equal(explanation.probabilities, model.predict_proba(queries))


def test_it_is_a_sequence_that_prints_its_items(explained):
    _, queries, explanation = explained
    texts = [repr(item) for item in explanation]
    assert len(texts) == len(queries)
    assert repr(explanation) == "\n\n".join([*texts[:5], "... and 11 more; index to see them"])
    for text, label in zip(texts, explanation.predictions, strict=True):
        assert text.startswith(f"Predicted {label} (")
    for rows in slice(12, None), [12, 13, 14, -1], np.arange(16) >= 12:
        assert repr(explanation[rows]) == "\n\n".join(texts[12:])
    assert repr(pickle.loads(pickle.dumps(explanation))) == repr(explanation)
    with pytest.raises(IndexError):
        explanation[16]


def test_only_the_likeliest_of_many_classes_are_printed():
    title = repr(IFROWANN().fit(ROWS, np.arange(36) % 12).explain(ROWS[11:12])).splitlines()[0]
    assert title.count(":") == 6
    assert "11: " in title
    assert title.endswith(", ...)")
