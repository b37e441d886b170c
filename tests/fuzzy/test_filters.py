"""Bags that are large enough for the integer filters, against the plain twins."""

import gc
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from rarekin import BFMIC, BFRMIC, IFMIC, IFRMIC, Bags
from tests.twins import fuzzy as twin

MODELS = [
    BFRMIC(membership="MaxAdd", weights="W4"),
    BFMIC(similarity="H"),
    IFMIC(),
    IFRMIC(),
    IFRMIC(instance_to_class="Crisp", bag_to_class="MaxExp"),
]
N_FEATURES = 27


def with_outliers(rows, rng):
    rows[rng.integers(len(rows), size=3), :3] *= 1e6
    rows[rng.integers(len(rows), size=3)] *= 4


def with_copies(rows, rng):
    rows[1::97] = rows[:-1:97]
    rows[5::53] = rows[4]


def with_near_copies(rows, rng):
    """They differ by less than a step of the grid, so only float64 tells which is nearer."""
    rows[1::89] = rows[:-1:89] + rng.normal(0, 3e-5, rows[1::89].shape)


def with_ties(rows, rng):
    rows[:] = rows.round()


def with_constant_columns(rows, rng):
    rows[:, ::5] = 7


def with_gaps(rows, rng):
    rows[rng.random(rows.shape) < 0.1] = np.nan


FLAWS = [with_outliers, with_copies, with_near_copies, with_ties, with_constant_columns, with_gaps]


def make_bags(flaws=(), seed=0, class_sizes=(48, 16), query_sizes=(1, 2, 3, 9, 30)):
    """Training bags, their labels, and queries. A few of the bags are tiny."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    sizes = [*rng.permutation([1, 2, *rng.integers(25, 34, len(y) - 2)]), *query_sizes]
    rows = rng.normal(size=(sum(sizes), N_FEATURES))
    rows[: sum(sizes[: len(y)]), 0] += np.repeat(y, sizes[: len(y)])
    for flaw in flaws:
        flaw(rows, rng)
    bags = np.split(rows, np.cumsum(sizes)[:-1])
    return bags[: len(y)], y, bags[len(y) :]


def is_filtered(model):
    return model._fitted().classifier.native.is_filtered


def fit_filtered(model, bags, y):
    model = clone(model).fit(bags, y)
    assert is_filtered(model)
    return model


def assert_matches_twin(model, bags, y, queries):
    _, scores = getattr(twin, type(model).__name__.lower())(model, bags, y, queries)
    found = fit_filtered(model, bags, y).class_scores(queries)
    assert_allclose(found, scores, rtol=0, atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@settings(max_examples=5)
@given(
    flaws=st.lists(st.sampled_from(FLAWS), unique=True, max_size=3),
    scale=st.sampled_from(["standard", "range", None]),
    seed=st.integers(0, 999),
)
def test_flawed_data_matches_the_twin(model, flaws, scale, seed):
    bags, y, queries = make_bags(flaws, seed)
    far = 50 * queries[-1][:3]
    model = clone(model).set_params(scale=scale)
    # Several flaws together can leave so many ties that the filter is not used.
    assume(is_filtered(clone(model).fit(bags, y)))
    assert_matches_twin(model, bags, y, [*queries, bags[0], far])


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_each_bag_similarity_matches_the_twin(flaw, metric):
    bags, y, queries = make_bags([flaw])
    model = fit_filtered(BFMIC(metric=metric), bags, y)
    expected = twin.bag_similarities(model, bags, queries + bags[:2])
    assert_allclose(model.bag_similarity(queries + bags[:2]), expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("weights", ["W4", "W7"])
def test_each_instance_finds_its_nearest(flaw, weights):
    bags, y, _ = make_bags([flaw])
    rows = np.vstack(bags)[:400] + np.random.default_rng(1).normal(0, 0.3, (400, N_FEATURES))
    model = IFRMIC(instance_to_class="Crisp", weights=weights)
    assert_matches_twin(model, bags, y, list(rows[:, None]))


def test_three_classes_and_blind_ties_match_the_unfiltered_answers():
    bags, y, queries = make_bags(class_sizes=(30, 12, 8))
    model = IFRMIC(weights="W7")
    assert_matches_twin(model, bags, y, queries)
    # So far out, every implication is 1, and the class of the nearest instance wins.
    far = 6 * queries[-1]
    nearest = twin.instance_similarity(np.vstack(bags), "euclidean", "standard")(
        far, np.vstack(bags)
    )
    model = fit_filtered(model, bags, y)
    assert (model.lower_approximation(list(far[:, None])) > 1 - 1e-12).all()
    labels = np.repeat(y, list(map(len, bags)))
    assert_array_equal(model.predict(list(far[:, None])), labels[nearest.argmax(axis=1)])


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_huge_bags_match_the_twin(model):
    bags, y, queries = make_bags(class_sizes=(32, 16), query_sizes=(600, 1100, 1))
    bags[3] = np.random.default_rng(1).normal(size=(1030, N_FEATURES))
    assert_matches_twin(model, bags, y, queries)


def test_bags_of_tied_instances_go_unfiltered():
    bags, y, _ = make_bags()
    model = BFMIC().fit([np.vstack([bag, bag]) for bag in bags], y)
    assert not is_filtered(model)


def make_drifting_bags():
    """Some queries lie outside the grid, and alone they are measured without it."""
    bags, y, queries = make_bags(FLAWS)
    return bags, y, [*queries, 3 * queries[2] + 2]


@pytest.fixture(scope="module")
def answers():
    bags, y, queries = make_drifting_bags()
    return [fit_filtered(model, bags, y).predict_proba(queries) for model in MODELS]


def test_answers_depend_on_no_batch_thread_or_instruction_set(answers, simd_level):
    bags, y, queries = make_drifting_bags()
    for model, expected in zip(MODELS, answers, strict=True):
        model = fit_filtered(clone(model).set_params(n_jobs=1), bags, y)
        found = model.predict_proba(queries)
        assert_allclose(found, expected, rtol=0, atol=1e-9)
        assert_array_equal([model.predict_proba([bag])[0] for bag in queries], found)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_filter_keeps_its_own_training_set(model):
    bags, y, queries = make_bags()
    expected = fit_filtered(model, bags, y).predict_proba(queries)
    for given_bags in (Bags(bags), [bag.copy() for bag in bags]):
        fitted = fit_filtered(model, given_bags, y)
        for bag in given_bags:
            bag[:] = 0
        assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(queries), expected)
        native = fitted._fitted().classifier.native
        del fitted
        gc.collect()
        asked = {"instances": Bags(queries).instances, "offsets": Bags(queries).offsets}
        assert_array_equal(native.predict(asked, "probabilities", 1), expected)


@pytest.mark.parametrize("model", [IFMIC(), IFRMIC(instance_to_class="Crisp")], ids=repr)
def test_the_witnesses_of_a_bag_that_spans_waves_add_up(model):
    bags, y, queries = make_bags(query_sizes=(3, 6000, 4))
    model = fit_filtered(model, bags, y)
    for query, reason in zip(queries, model.explain(queries, top=99), strict=True):
        assert reason == model.explain([query], top=99)[0]
        for side in (reason.predicted, reason.runner_up):
            total = sum(witness.weight * witness.similarity for witness in side.witnesses)
            if isinstance(model, IFMIC):
                expected = model.class_scores([query])[0, side.label]
            else:
                expected = 1 - model.lower_approximation([query])[0, 1 - side.label]
            assert total == pytest.approx(expected, abs=1e-11)
