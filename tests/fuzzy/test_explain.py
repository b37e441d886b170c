import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from rarekin import BFMIC, BFRMIC, FRNN, IFMIC, IFRMIC, IFROWANN, Bags
from tests.fuzzy.examples import BAG_ESTIMATORS, ESTIMATORS, make_bags, make_data
from tests.twins import fuzzy as twin


def weighted_similarity(evidence):
    return sum(witness.weight * witness.similarity for witness in evidence.witnesses)


@pytest.mark.parametrize("sizes", [(24, 8), (12, 9, 5), (1100, 100)])
@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_the_weights_sum_to_one_and_the_heaviest_come_first(model, sizes):
    X, y = make_data(model, sizes, largest=2)
    model, labels = clone(model), np.array(list("abc"))[y]
    reasons = model.fit(X, labels).explain(X[:3], top=10**6)
    assert_array_equal([reason.predicted.label for reason in reasons], model.predict(X[:3]))
    assert_array_equal(
        [r.predicted.probability for r in reasons], model.predict_proba(X[:3]).max(1)
    )
    for reason, short in zip(reasons, model.explain(X[:3], top=2), strict=True):
        assert short.runner_up.witnesses == reason.runner_up.witnesses[:2]
        for side in (reason.predicted, reason.runner_up):
            weights = [witness.weight for witness in side.witnesses]
            assert sum(weights) == pytest.approx(1, abs=1e-12)
            assert weights == sorted(weights, reverse=True)
            assert all(witness.label == labels[witness.position] for witness in side.witnesses)


@pytest.mark.parametrize(
    "model",
    [BFRMIC(), IFROWANN(), FRNN(), IFRMIC(instance_to_class="Crisp", bag_to_class="MaxAdd")],
    ids=repr,
)
def test_the_witnesses_add_up_to_the_other_classs_lower_approximation(model):
    X, y = make_data(model)
    model = clone(model).fit(X[4:], y[4:])
    for reason, lower in zip(
        model.explain(X[:4], top=99), model.lower_approximation(X[:4]), strict=True
    ):
        for side in (reason.predicted, reason.runner_up):
            assert 1 - weighted_similarity(side) == pytest.approx(lower[1 - side.label], abs=1e-12)


@pytest.mark.parametrize("model", [BFMIC(), IFMIC(bag_to_class="MaxExp")], ids=repr)
def test_the_witnesses_add_up_to_a_fuzzy_score(model):
    bags, y = make_bags(largest=20)
    reason = clone(model).fit(bags[1:], y[1:]).explain(bags[:1], top=99)[0]
    scores = clone(model).fit(bags[1:], y[1:]).class_scores(bags[:1])[0]
    for side in (reason.predicted, reason.runner_up):
        assert weighted_similarity(side) == pytest.approx(scores[side.label], abs=1e-12)


def test_the_witnesses_add_up_under_fuzzy_memberships():
    bags, y = make_bags()
    model = BFRMIC(membership="MaxAdd").fit(bags, y)
    degrees = BFMIC(membership="MaxAdd").fit(bags, y).class_scores(bags)
    side = model.explain(bags[:1], top=99)[0].runner_up
    other = 1 - side.label
    implied = [w.weight * min(1, 1 - w.similarity + degrees[w.position, other]) for w in side[2]]
    assert sum(implied) == pytest.approx(model.lower_approximation(bags[:1])[0, other], abs=1e-12)


@pytest.mark.parametrize("model", BAG_ESTIMATORS, ids=repr)
def test_matches_are_the_closest_instances(model):
    bags, y = make_bags()
    query = np.random.default_rng(1).normal(size=(7, 3))
    similarity = twin.instance_similarity(np.vstack(bags), model.metric, model.scale)
    for witness in clone(model).fit(bags, y).explain([query])[0].predicted.witnesses:
        pairs = similarity(query, bags[witness.position])
        best = np.argsort(-pairs.max(axis=1))[:3]
        expected = np.column_stack([best, pairs[best].argmax(axis=1), pairs[best].max(axis=1)])
        assert_allclose(witness.matches, expected)


def test_tied_matches_go_to_the_earlier_instances():
    steps = np.arange(9.0)[:, None]
    model = BFMIC().fit([2 * steps, 100 + 7 * steps], [0, 1])
    for first in range(1, 11, 2):
        (witness,) = model.explain([first + 2 * steps[:4]])[0].predicted.witnesses
        assert [match[:2] for match in witness.matches] == [(n, first // 2 + n) for n in range(3)]


def test_printing_names_bags_by_their_ids():
    bags = Bags([[[0], [1]], [[9], [10]]], ids=["ethanol", "musk"])
    found = BFRMIC().fit(bags, ["no", "yes"]).explain([[[5], [10]]] * 7)
    assert str(found[0]).splitlines()[5:8] == [
        "  For yes, with 100% of the weight:",
        "    bag   class  weight  similarity  instances",
        "    musk  yes    1.000   0.875       1~1, 0~0",
    ]
    assert str(found).endswith("... and 2 more; index to see them")
