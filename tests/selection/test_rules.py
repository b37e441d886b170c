"""Each native method against its plain twin, on random members."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB

import rarekin
from tests.twins.selection import Twin, accurate_and_diverse, best

ELIMINATING = ["KNORAE", "KNORAB", "KNORABI"]
COUNTING = ["KNORAU", "KNOP", "DESP", "DESMI", "DESKNN", "OLA", "LCA", "MLA", "MCB", "Rank"]
PROBABILISTIC = ["APriori", "APosteriori", "RRC", "DESKL", "MinimumDifference"]
PROBABILISTIC += ["Exponential", "Logarithmic"]
OPTIONS = {
    "n_neighbors": [1, 2, 5, 7, 70],
    "fire": [False, True],
    "voting": ["hard", "soft"],
    "metric": ["euclidean", "manhattan", "cosine"],
    "scale": ["standard", "range", None],
    "balanced_region": [False, False, True],
    "edit": [False, False, True],
    "hardness_threshold": [None, None, 0.3],
    "hardness_neighbors": [None, 3],
    "mode": ["selection", "weighting", "hybrid"],
    "tie_rule": ["best", "all", "random", "diff", "vote"],
    "margin": [0, 0.1, 0.2],
    "similarity_threshold": [0.4, 0.7],
    "accurate_share": [0.5, 0.7, 1],
    "diverse_share": [0.1, 0.3],
    "diversity": ["double_fault", "q", "ratio"],
    "more_diverse": [True, False],
}


def random_problem(rng, n_rows, n_members, n_classes, n_queries=6):
    """Rows, labels and members' probabilities; then queries and the probabilities on them."""
    size = n_rows + n_queries
    y = np.concatenate([range(n_classes), rng.binomial(n_classes - 1, 0.3, size - n_classes)])
    outputs = rng.random((size, n_members, n_classes)) ** 2
    outputs[np.arange(size), :, y] += rng.choice([0, 0.2, 0.6])
    outputs /= outputs.sum(axis=2, keepdims=True)
    outputs[-1] = outputs[-1, 0]  # the members agree on one query
    X = rng.normal(size=(size, 3)) * [1, 2, 0.5]
    return X[:n_rows], y[:n_rows], outputs[:n_rows], X[n_rows:], outputs[n_rows:]


def random_model(rng, name, **fixed):
    method = getattr(rarekin, name)
    drawn = {
        own.name: (options := [*OPTIONS[own.name], own.default])[rng.integers(len(options))]
        for own in fields(method)
        if own.name in OPTIONS
    }
    return method("precomputed", random_state=0, **drawn | fixed)


def check_against_twin(model, twin, queries, outputs):
    explanation = model.explain(queries, predictions=outputs)
    probabilities = model.predict_proba(queries, predictions=outputs)
    assert_array_equal(explanation.probabilities, probabilities)
    assert_array_equal(model.predict(queries, predictions=outputs), probabilities.argmax(axis=1))
    for row, (x, P) in enumerate(zip(queries, outputs, strict=True)):
        distances = twin.distances(x)
        region = twin.region(distances)
        if twin.name != "KNOP":
            assert explanation.neighbors[row].tolist() == region
        if (shares := twin.shortcut(region, P)) is not None:
            assert explanation.by_neighbors[row]
            assert_allclose(probabilities[row], shares)
            continue
        weights, expected = explanation.weights[row], twin.weights(region, distances, P)
        if getattr(model, "tie_rule", None) in ("random", "diff"):
            assert weights.max() == 1 and expected[weights.argmax()] > 0
        else:
            assert_allclose(weights, expected, atol=1e-9)
        ballots = P if model.voting == "soft" else np.eye(P.shape[1])[P.argmax(axis=1)]
        assert_allclose(probabilities[row], weights @ ballots, atol=1e-12)

        pool = twin.eligible(region)
        assert np.flatnonzero(~np.isnan(explanation.competence[row])).tolist() == pool
        if twin.name in ELIMINATING:
            kept = explanation.neighbors[row, explanation.kept[row]]
            assert kept.tolist() == twin.eliminate(pool, region)[1]
        else:
            competence = [twin.competence(i, region, distances, P) for i in pool]
            assert_allclose(explanation.competence[row, pool], competence, atol=1e-9)


def check_random_case(name, seed, n_members):
    rng = np.random.default_rng(seed)
    X, y, outputs, *queries = random_problem(
        rng, rng.choice([6, 30]), n_members, rng.choice([2, 3, 5])
    )
    model = random_model(rng, name).fit(X, y, predictions=outputs)
    check_against_twin(model, Twin(model, X, y, outputs), *queries)


@pytest.mark.parametrize("name", ELIMINATING)
@given(seed=st.integers(0, 2**32), n_members=st.sampled_from([2, 3, 9, 64, 65, 130]))
def test_elimination_equals_the_papers_algorithms(simd_level, name, seed, n_members):
    check_random_case(name, seed, n_members)


@pytest.mark.parametrize("name", COUNTING)
@given(seed=st.integers(0, 2**32), n_members=st.sampled_from([2, 5, 10, 19, 67]))
def test_counting_rules_equal_their_twins(name, seed, n_members):
    check_random_case(name, seed, n_members)


@pytest.mark.parametrize("name", PROBABILISTIC)
@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), n_members=st.sampled_from([2, 4, 9]))
def test_probabilistic_rules_equal_their_twins(name, seed, n_members):
    check_random_case(name, seed, n_members)


@pytest.mark.parametrize("name", ["RRC", "DESKL", "Exponential", "Logarithmic"])
def test_source_competences_of_certain_members(name):
    rng = np.random.default_rng(0)
    X, y, outputs, queries, answers = random_problem(rng, 20, 5, 3)
    outputs = np.eye(3)[outputs.argmax(axis=2)]
    model = getattr(rarekin, name)("precomputed").fit(X, y, predictions=outputs)
    check_against_twin(model, Twin(model, X, y, outputs), queries, answers)


@pytest.mark.parametrize("name", ["METADES", "METADESOracle"])
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_meta_learning_equals_its_twin(name, seed):
    rng = np.random.default_rng(seed)
    X, y, outputs, *queries = random_problem(rng, rng.choice([25, 45]), 5, rng.choice([2, 3]), 3)
    model = random_model(rng, name, n_neighbors=4, edit=False, balanced_region=False)
    twin = Twin(model.fit(X, y, predictions=outputs), X, y, outputs)
    twin.learn(MultinomialNB())
    check_against_twin(model, twin, *queries)


@pytest.mark.parametrize("name", ["METADES", "METADESOracle"])
def test_meta_learning_from_the_training_rows_equals_its_twin(name):
    X, y, _, queries, _ = random_problem(np.random.default_rng(0), 80, 1, 2)
    pool = [GaussianNB(priors=[0.3, 0.7]), LogisticRegression(class_weight="balanced")]
    model = getattr(rarekin, name)(pool, meta_rows="training", scale=None, random_state=0).fit(X, y)

    def outputs(rows):
        return np.stack([member.predict_proba(rows) for member in model.pool_], axis=1)

    held = np.isin(range(len(y)), model.selection_rows_)
    twin, training = (Twin(model, X[rows], y[rows], outputs(X[rows])) for rows in [held, ~held])
    twin.learn(MultinomialNB(), training)
    for query, P, competence in zip(
        queries, outputs(queries), model.explain(queries).competence, strict=True
    ):
        features = [twin.meta_features(i, twin.distances(query), P)[twin.mask] for i in range(2)]
        assert_allclose(competence, twin.bayes.predict_proba(features)[:, 1], atol=1e-9)
    with pytest.raises(ValueError, match="needs a pool that fit trains"):
        model.set_params(pool=model.pool_, prefit=True).fit(X, y)


@given(seed=st.integers(0, 2**32), n_members=st.sampled_from([2, 3, 10, 70]))
def test_static_methods_equal_their_twins(seed, n_members):
    rng = np.random.default_rng(seed)
    X, y, outputs, queries, answers = random_problem(rng, 40, n_members, 3)
    right, everyone = outputs.argmax(axis=2) == y[:, None], range(n_members)

    def voters(model):
        weights = model.fit(X, y, predictions=outputs).explain(queries, predictions=answers).weights
        return [np.flatnonzero(row).tolist() for row in weights]

    accuracy = right.mean(axis=0)
    assert voters(rarekin.PoolVote("precomputed")) == [list(everyone)] * 6
    assert voters(rarekin.SingleBest("precomputed")) == [best(everyone, accuracy, 1)] * 6
    top = sorted(best(everyone, accuracy, max(1, n_members // 2)))
    assert voters(rarekin.StaticSelection("precomputed")) == [top] * 6
    recalls = np.mean([right[y == label].mean(axis=0) for label in range(3)], axis=0)
    [[chosen], *_] = voters(rarekin.SingleBest("precomputed", scoring="balanced_accuracy"))
    assert recalls[chosen] == pytest.approx(recalls.max())

    kmeans = KMeans(3, random_state=0).fit(X)
    model = random_model(rng, "DESClustering", clusterer=kmeans, scale=None)
    clusters = [right[kmeans.labels_ == cluster] for cluster in kmeans.predict(queries)]
    expected = [accurate_and_diverse(model, everyone, own.mean(axis=0), own) for own in clusters]
    assert voters(model) == list(map(sorted, expected))


class TestThePapersFigures:
    """Figures 2 and 3: neighbours A to E, nearest first, around a query of the circle class.

    c1 is right on A and C. c2 labels everything a square.
    """

    labels = np.array(["square", "square", "circle", "circle", "circle"])
    c1, c2 = ["square", "circle", "circle", "circle", "circle"], ["square"] * 5

    def explain(self, method, **parameters):
        model = method("precomputed", n_neighbors=5, **parameters)
        model.fit(np.arange(1, 6)[:, None], self.labels, predictions={1: self.c1, 2: self.c2})
        return model.explain([[0]], predictions=[["circle", "square"]])

    def check(self, explanation, kept, weights, label):
        assert "".join(np.array(list("ABCDE"))[explanation.kept[0]]) == kept
        assert explanation.weights.tolist() == [weights]
        assert explanation.predictions.tolist() == [label]

    def test_knora_e_ends_with_squares_only_and_errs(self):
        self.check(self.explain(rarekin.KNORAE), "AB", [0, 1], "square")

    def test_knora_b_keeps_a_circle_and_is_right(self):
        self.check(self.explain(rarekin.KNORAB), "AC", [1, 0], "circle")

    def test_knora_bi_follows_the_minority(self):
        self.check(self.explain(rarekin.KNORABI, minority="square"), "AB", [0, 1], "square")
        self.check(self.explain(rarekin.KNORABI, minority="circle"), "AC", [1, 0], "circle")

    def test_the_explanation_prints_readably(self):
        assert str(self.explain(rarekin.KNORAB)).splitlines() == [
            "Predicted circle (circle: 1.00, square: 0.00)",
            "  2 of 5 neighbours kept:",
            "    row  class   distance",
            "    0    square  0.7071",
            "    1    square  1.414     dropped",
            "    2    circle  2.121",
            "    3    circle  2.828     dropped",
            "    4    circle  3.536     dropped",
            "  1 of 2 members selected:",
            "    vote    count  weight  members",
            "    circle  1      1.00    0",
        ]
