"""From the members' held-out scores to their weights, and to calibrated scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from rarekin.model._schema import Floats
from rarekin.model.committee._state import LineState, MemberState, Singles, StackState
from rarekin.training._folds import Indices

# It takes many rare rows to move the weights away from equal.
_PULL = 50.0
_INTERCEPT_PULL = 0.1


class Member(NamedTuple):
    state: MemberState
    held_out: Singles
    """By row and output: the scores of a model that saw neither the row nor its unit."""


class Outcomes(NamedTuple):
    """The rows on which scores are judged."""

    labels: Indices
    weights: Floats
    prior: Floats

    def losses(self, scores: Floats) -> Floats:
        """Each row's weighted log loss."""
        if scores.shape[1] == 1:
            return self.weights * np.logaddexp(0, scores[:, 0] * (1 - 2 * self.labels))
        chances = chances_of(scores)[np.arange(len(scores)), self.labels]
        return -self.weights * np.log(chances + 1e-300)


def chances_of(scores: NDArray[np.floating]) -> Floats:
    return expit(scores) if scores.shape[1] == 1 else softmax(scores, axis=1)


def mean_of(weights: Floats, scores: NDArray[np.floating]) -> Floats:
    return np.tensordot(weights / weights.sum(), scores, 1)


def apply_stack(stack: StackState, scores: NDArray[np.floating]) -> Floats:
    return stack.line.slope * mean_of(stack.weights, scores) + stack.line.intercepts


def fit_stack(
    scores: NDArray[np.floating],
    outcomes: Outcomes,
    pull: float = _PULL,
) -> StackState:
    """Logistic regression on `scores`, which are by member, row and output.

    The weights are at least 0, and are pulled toward a plain mean.
    """
    (labels, weights, prior), n_members = outcomes, len(scores)
    design = (scores - prior).reshape(n_members, -1)
    truth = labels[:, None] == (np.arange(len(prior)) if len(prior) > 1 else 1)
    start = np.append(np.full(n_members, 1 / n_members), np.zeros(len(prior)))
    pulls = np.append(np.full(n_members, pull), np.full(len(prior), _INTERCEPT_PULL))
    # The solver needs far fewer steps if each coefficient is measured by its own certainty.
    masses = weights @ truth
    units = 1 / np.sqrt(np.append(np.full(n_members, masses.sum()), masses) + pulls)

    def loss_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        drift = scaled * units - start
        slopes, shifts = np.split(scaled * units, [n_members])
        stacked = (slopes @ design).reshape(truth.shape) + shifts + prior
        errors = weights[:, None] * (chances_of(stacked) - truth)
        gradient = np.append(design @ errors.ravel(), errors.sum(axis=0)) + pulls * drift
        return outcomes.losses(stacked).sum() + pulls @ drift**2 / 2, gradient * units

    bounds = [(0, None)] * n_members + [(None, None)] * len(prior)
    options = {"gtol": 0.02, "ftol": 1e-9, "maxiter": 60}
    found = minimize(loss_and_gradient, start / units, jac=True, bounds=bounds, options=options)
    slopes, shifts = np.split(found.x * units, [n_members])
    slopes += 1e-6
    slope = float(slopes.sum())
    return StackState(slopes / slope, LineState(slope, shifts + (1 - slope) * prior))
