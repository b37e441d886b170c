"""The scores against the authors' program, a peer library and plain twins."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from rarekin import BFMIC, BFRMIC, FRNN, FROVOCO, IFMIC, IFRMIC, IFROWANN, Bags
from tests.fuzzy.examples import BAG_ESTIMATORS, make_bags, make_data
from tests.twins import fuzzy as twin

HERE = Path(__file__).parent
AUTHORS_SCORES = pd.read_csv(HERE / "small_bags_scores.csv", index_col="bag")

FAMILIES = ["Strict", "Exp", "Invadd", "Add"]
FUZZY = list(twin.AGGREGATORS)
SIMILARITIES = [form + soft for form in ("H", "AvgH") for soft in ("", "Exp", "Invadd", "Add")]
WEIGHTS = [f"W{n}" for n in range(1, 9)] + [f"{a}-{b}" for a, b in product(FAMILIES, FAMILIES)]
WEIGHTS += ["auto"]
SPACE = {"metric": ["euclidean", "manhattan", "cosine"], "scale": ["standard", "range", None]}
PAIRWISE = {"weights": WEIGHTS, "gamma": [0, 0.1, 0.35, 1], "minority": [None, 0, 1]}
INSTANCE = {"instance_to_bag": FUZZY, "bag_to_class": FUZZY}
SETTINGS = {
    BFMIC: SPACE | {"similarity": SIMILARITIES, "membership": FUZZY},
    BFRMIC: SPACE | PAIRWISE | {"similarity": SIMILARITIES, "membership": [*FUZZY, "Crisp"]},
    IFMIC: SPACE | INSTANCE | {"instance_to_class": FUZZY},
    IFRMIC: SPACE | PAIRWISE | INSTANCE | {"instance_to_class": [*FUZZY, "Crisp", "auto"]},
    IFROWANN: PAIRWISE,
    FRNN: {
        "n_neighbors": [1, 3, 20, 1000],
        "weights": FAMILIES,
        "approximation": ["both", "lower", "upper"],
    },
    FROVOCO: {"n_neighbors": [1, 16, 1000], "imbalance_threshold": [1, 2.5, 9]},
}


def assert_matches_twin(model, X, y, queries):
    lower, scores = getattr(twin, type(model).__name__.lower())(model, X, y, queries)
    model = clone(model).fit(X, y)
    assert_allclose(model.class_scores(queries), scores, rtol=0, atol=1e-11, err_msg=repr(model))
    if lower is not None:
        assert_allclose(model.lower_approximation(queries), lower, rtol=0, atol=1e-11)


@pytest.mark.parametrize("column", AUTHORS_SCORES.columns)
def test_scores_are_those_of_the_authors_program(column):
    bags, y = Bags.from_table(pd.read_csv(HERE / "small_bags.csv"), bag="bag", target="label")
    method, *values = column.split("-")
    names = {
        "BFRMIC": ["similarity", "membership", "weights"],
        "IFRMIC": ["instance_to_bag", "instance_to_class", "bag_to_class", "weights"],
    }[method]
    model = (BFRMIC if method == "BFRMIC" else IFRMIC)(metric="cosine", scale=None, gamma=0.1)
    model.set_params(**dict(zip(names, values, strict=True)))
    held_out = bags.ids % 5 == 0
    found = model.fit(bags[~held_out], y[~held_out]).decision_function(bags[held_out])
    assert_allclose(found, AUTHORS_SCORES[column], rtol=0, atol=1e-12)


@pytest.mark.parametrize("method", [FRNN, FROVOCO])
@pytest.mark.parametrize("sizes", [(60, 50), (300, 12), (90, 10), (250, 40, 15, 3), (20,) * 12])
def test_scores_are_those_of_fuzzy_rough_learn(method, sizes):
    peer = getattr(pytest.importorskip("frlearn.classifiers"), method.__name__)
    X, y = make_data(method(), sizes, 5, apart=0.5)
    queries, _ = make_data(method(), (5,) * len(sizes), 5, seed=1, apart=0.5)
    found = method().fit(X, y).class_scores(queries)
    assert_allclose(found, peer()(X, y)(queries), rtol=0, atol=1e-12)


@pytest.mark.parametrize("method", SETTINGS)
@given(data=st.data())
def test_any_settings_match_the_twin(method, data):
    options = {name: st.sampled_from(values) for name, values in SETTINGS[method].items()}
    model = method(**data.draw(st.fixed_dictionaries(options)))
    most = 12 if "metric" in options else 150
    shape = {
        "n_features": data.draw(st.sampled_from([1, 2, 5, 19])),
        "largest": data.draw(st.sampled_from([1, 3, 11])),
        "apart": data.draw(st.sampled_from([0, 1])),
    }
    sizes = data.draw(st.lists(st.integers(1, most), min_size=2, max_size=4))
    X, y = make_data(model, sizes, seed=data.draw(st.integers(1, 99)), **shape)
    queries, _ = make_data(model, (3, 2), **shape)
    assert_matches_twin(model, X, y, queries)


@pytest.mark.parametrize("method", SETTINGS)
def test_each_value_of_each_setting_matches_the_twin(method):
    X, y = make_data(method(), (11, 4))
    for name, values in SETTINGS[method].items():
        for value in values:
            assert_matches_twin(method(**{name: value}), X, y, make_data(method(), (1, 1))[0])


@pytest.mark.parametrize(
    ("sizes", "by_name"),
    [
        ((12, 8), BFRMIC(weights="W4")),
        ((13, 8), BFRMIC(weights="Invadd-Exp")),
        ((12, 8), IFRMIC(instance_to_class="Crisp", weights="W4")),
        ((90, 8), IFRMIC(instance_to_class="MaxAdd", weights="W4")),
    ],
)
def test_the_defaults_follow_the_imbalance(sizes, by_name):
    bags, y = make_bags(sizes)
    found = type(by_name)().fit(bags, y).decision_function(bags)
    assert_allclose(found, by_name.fit(bags, y).decision_function(bags), rtol=0, atol=1e-12)


def test_each_membership_with_each_weighting_matches_the_twin():
    bags, y = make_bags((70, 9))
    own = BFMIC().fit(bags, y).bag_similarity(bags)
    for membership in [*FUZZY, "Crisp"]:
        degrees = twin.crisp(y) if membership == "Crisp" else twin.per_class(membership, own, y)
        for weights in WEIGHTS:
            model = BFRMIC(similarity="precomputed", membership=membership, weights=weights)
            lower, _ = twin.one_versus_one(twin.pairwise_lower(model, own, degrees, y))
            assert_allclose(model.fit(own, y).lower_approximation(own), lower, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [FRNN(), FROVOCO(), IFROWANN(), IFROWANN(weights="W5"), IFROWANN(weights="W8")],
    ids=repr,
)
@pytest.mark.parametrize("decimals", [0, 9])
def test_large_classes_match_the_twin(model, decimals):
    """These reach the neighbour search, long selections and, when rounded, many ties."""
    X, y = make_data(model, (2100, 150, 30), 2)
    X = X.round(decimals)
    assert_matches_twin(model, X[:-70], y[:-70], X[-70:])


@pytest.mark.parametrize(
    "model", [BFRMIC(membership="Avg"), BFMIC(similarity="HAdd"), IFMIC(), IFRMIC()], ids=repr
)
def test_a_bag_a_thousand_times_the_others_matches_the_twin(model):
    rng = np.random.default_rng(0)
    bags, y = make_bags((9, 3), 2, largest=1)
    bags[2] = rng.normal(size=(1000, 2))
    assert_matches_twin(model, bags, y, [bags[0], rng.normal(size=(301, 2)), bags[1]])


@pytest.mark.parametrize("model", BAG_ESTIMATORS, ids=repr)
def test_zero_vectors_match_the_twin(model):
    bags, y = make_bags((9, 4))
    for bag in bags[::3]:
        bag[0] = 0
    assert_matches_twin(clone(model).set_params(metric="cosine", scale=None), bags, y, bags[:6])


@pytest.mark.parametrize("similarity", SIMILARITIES)
@settings(max_examples=10)
@given(seed=st.integers(0, 999), metric=st.sampled_from(SPACE["metric"]))
def test_bag_similarities_are_symmetric_degrees(similarity, seed, metric):
    bags, y = make_bags((9, 4), seed=seed)
    found = BFMIC(similarity=similarity, metric=metric).fit(bags, y).bag_similarity(bags)
    assert_allclose(found, found.T, rtol=0, atol=1e-15)
    assert found.min() >= 0
    assert found.max() <= 1


@pytest.mark.parametrize("model", BAG_ESTIMATORS, ids=repr)
@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_the_order_of_instances_does_not_matter(model, seed):
    bags, y = make_bags(seed=seed)
    shuffled = list(map(np.random.default_rng(seed).permutation, bags))
    expected = clone(model).fit(bags[5:], y[5:]).predict_proba(bags[:5])
    found = clone(model).fit(shuffled[5:], y[5:]).predict_proba(shuffled[:5])
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@given(
    weights=st.sampled_from([name for name in WEIGHTS if name != "auto"]),
    similarity=st.sampled_from(SIMILARITIES),
    sizes=st.lists(st.integers(2, 30), min_size=2, max_size=3),
)
def test_bags_of_one_instance_give_the_row_method(weights, similarity, sizes):
    bags, y = make_bags(sizes, largest=1)
    queries, _ = make_bags((3, 3), largest=1, seed=1)
    expected = IFROWANN(weights=weights).fit(np.vstack(bags), y).class_scores(np.vstack(queries))
    for model in (BFRMIC(similarity=similarity), IFRMIC(instance_to_class="Crisp")):
        model.set_params(weights=weights, metric="manhattan", scale="range").fit(bags, y)
        assert_allclose(model.class_scores(queries), expected, rtol=0, atol=1e-12)
