"""The particle swarm of META-DES.Oracle, on its own."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.naive_bayes import MultinomialNB

from rarekin import METADESOracle
from rarekin.training.selection._meta_learning import Pairs, fit_naive_bayes, select_features
from tests.twins.swarm import best_mask


def pairs(seed, misleading=False):
    """Features 0 and 1 tell whether a member is right. 2 and 3 may tell the opposite."""
    rng = np.random.default_rng(seed)
    right = rng.random((300, 4)) < 0.5
    lean = np.array([1, -1, -1 if misleading else 1, 1 if misleading else -1, 0, 0])
    chances = 0.5 + 0.15 * lean[:, None] * np.where(right, 1, -1)[:, None]
    return Pairs(rng.binomial(10, chances).astype(np.uint8), right)


def competences(training, queries, mask):
    """From the definition, with scikit-learn's naive Bayes."""
    levels, right = training.flat()
    prior = (np.bincount(right) + 1) / (len(right) + 2)
    bayes = MultinomialNB(class_prior=prior).fit(levels[:, mask], right)
    return bayes.predict_proba(queries.flat()[0][:, mask])[:, 1]


def test_the_table_of_log_odds_is_naive_bayes_on_the_masked_features():
    training, queries, mask = pairs(0), pairs(1), np.array([1, 1, 0, 1, 1, 0], bool)
    model = fit_naive_bayes(training, mask)
    found = expit(model.prior + model.log_odds[np.arange(6), queries.flat()[0]].sum(axis=1))
    assert_allclose(found, competences(training, queries, mask))


@pytest.mark.parametrize("transfer", ["v", "s"])
@pytest.mark.parametrize("seed", range(3))
def test_the_swarm_nears_the_best_of_all_masks(transfer, seed):
    training, validation = pairs(seed), pairs(seed + 10, misleading=True)

    def distance(mask):
        return np.linalg.norm(competences(training, validation, mask) - validation.flat()[1])

    options = {"n_particles": 20, "max_iter": 100, "patience": 5, "transfer": transfer}
    mask = select_features(training, validation, np.random.default_rng(seed), **options)
    every_mask = [np.array(bits, bool) for bits in product([0, 1], repeat=6) if any(bits)]
    assert distance(mask) <= sorted(map(distance, every_mask))[5]
    assert distance(mask) < 0.8 * distance(np.ones(6, bool))


@pytest.mark.parametrize("transfer", ["v", "s"])
@pytest.mark.parametrize(("max_iter", "patience"), [(1, 5), (4, 5), (30, 1), (30, 6)])
def test_the_swarm_moves_as_its_twin(transfer, max_iter, patience):
    def wide(seed):
        parts = [pairs(seed), *(pairs(seed + 10 * more) for more in (1, 2, 3))]
        return Pairs(np.hstack([own.levels for own in parts]), parts[0].right)[np.arange(41)]

    sets, shared = (
        (wide(0), wide(1)),
        {"n_particles": 6, "patience": patience, "transfer": transfer},
    )
    found = select_features(*sets, np.random.default_rng(0), max_iter=max_iter, **shared)
    by_member = [(own.levels.transpose(0, 2, 1), own.right) for own in sets]
    model = METADESOracle(max_generations=max_iter, **shared)
    assert_array_equal(found, best_mask(model, *by_member, np.random.default_rng(0)))
