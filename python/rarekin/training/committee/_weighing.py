"""From the members' out-of-bag scores to their weights and the decision threshold."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rarekin.training.committee._task import Floats, Task

_EQUAL_WEIGHTS_PULL = 400.0
_LEAST_SLOPE = 0.05
_SETTLED_SHARE, _MARGIN, _ENDLESS = 0.75, 0.5, 1e300


def fit_base_weights(scores: Floats, task: Task) -> Floats:
    """Non-negative stacking. It takes many rare rows to move the weights away from equal."""
    n_members = scores.shape[1]
    prior = np.append(np.full(n_members, 1 / n_members), task.offset)
    pull = np.append(np.full(n_members, _EQUAL_WEIGHTS_PULL), 1.0)
    weights = _regress(scores, task.inside.astype(float), task.weights, prior, pull)[:-1] + 1e-6
    return weights / weights.sum()


def fit_contested(scores: Floats, task: Task) -> list[float]:
    """The range of `scores` in which a row's neighbours are worth a search.

    It leaves out most rows of the commoner side, but none near the threshold.
    """
    outside, inside = task.sides
    if len(inside) <= len(outside):
        return [min(float(np.quantile(scores[outside], _SETTLED_SHARE)), -_MARGIN), _ENDLESS]
    return [-_ENDLESS, max(float(np.quantile(scores[inside], 1 - _SETTLED_SHARE)), _MARGIN)]


def fit_line(scores: Floats, task: Task, log_odds: float = 0.0, pull: float = 5.0) -> list[float]:
    """Platt's slope and intercept from `scores` to log odds.

    The class has the prior `log_odds`. With few rare rows, `pull` keeps the scores as they are.
    """
    # Softened targets keep a perfect split from becoming certainty.
    share, doubt = expit(log_odds), 1 / (task.n_rare + 2)
    mass = np.where(task.inside, share, 1 - share) / min(share, 1 - share)
    targets = np.where(task.inside, 1 - doubt / mass, doubt / mass)
    prior = np.array([1.0, log_odds])
    slope, intercept = _regress(
        scores, targets, task.balanced_weights * mass, prior, np.full(2, pull)
    )
    return [max(float(slope), _LEAST_SLOPE), float(intercept)]


def _regress(
    scores: Floats, targets: Floats, weights: Floats, prior: Floats, pull: Floats
) -> Floats:
    """Logistic regression with slopes of at least 0 and a Gaussian prior. The intercept is last."""
    design = np.column_stack([scores, np.ones(len(scores))])

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        odds, drift = design @ coefficients, coefficients - prior
        loss = weights @ (np.logaddexp(0, odds) - targets * odds) + pull @ drift**2 / 2
        return loss, (weights * (expit(odds) - targets)) @ design + pull * drift

    bounds = [(0, None)] * (len(prior) - 1) + [(None, None)]
    return minimize(loss_and_gradient, prior, jac=True, bounds=bounds, tol=1e-7).x
