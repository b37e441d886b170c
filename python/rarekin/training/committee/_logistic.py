"""The linear and kernel members: logistic regressions with leave-one-out scores."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from rarekin.model.committee._state import KernelState, LinearState
from rarekin.training.committee._task import Floats, Indices, Task

_LINEAR_PENALTY = 0.3
_KERNEL_PENALTY = 0.01
_FOLDS = 5
_JITTER = 1e-5
_MOST_DIRECTIONS = 256
_MOST_RARE, _MOST_COMMON = 4000, 8000


class _Optimum:
    """A fitted regression, from which one Newton step takes rows out without a refit."""

    def __init__(self, design: Floats, fitted: Floats, task: Task, penalty: float) -> None:
        self.design, self.fitted, self.task = np.c_[design, np.ones(len(design))], fitted, task
        probability = expit(fitted)
        self.residual = task.weights * (task.inside - probability)
        self.curvature = task.weights * probability * (1 - probability)
        self.hessian = self._hessian_of(slice(None)) + penalty * np.eye(self.design.shape[1])

    def without_own_row(self) -> Floats:
        root = cholesky(self.hessian, lower=True)
        variance = np.square(solve_triangular(root, self.design.T, lower=True)).sum(axis=0)
        return self.fitted - self.residual * variance / np.maximum(
            1 - self.curvature * variance, 1e-3
        )

    def without_own_fold(self) -> Floats:
        scores, folds = self.fitted.copy(), self.task.folds(_FOLDS)
        for fold in range(_FOLDS):
            rows = np.flatnonzero(folds == fold)
            pull = self.residual[rows] @ self.design[rows]
            scores[rows] -= self.design[rows] @ np.linalg.solve(
                self.hessian - self._hessian_of(rows), pull
            )
        return scores

    def _hessian_of(self, rows: Indices | slice) -> Floats:
        weighted = self.design[rows] * np.sqrt(self.curvature[rows, None])
        return weighted.T @ weighted


def fit_linear(
    features: NDArray[np.float32], task: Task, seed: int
) -> tuple[LinearState, list[Floats]]:
    """Fit the linear member. Returns its state, its out-of-bag scores, and scores to train on.

    Trees must not train on leave-one-out scores: among equal rows, those give the label away.
    """
    basis = None
    if features.shape[1] > _MOST_DIRECTIONS:
        # Leading components bound the cost and, unlike a choice of features, leak no label.
        sample = features[task.first(1000, 1000)]
        sample -= sample.mean(axis=0)
        components = randomized_svd(sample, _MOST_DIRECTIONS, n_iter=1, random_state=seed)[2]
        basis = components.T.astype(np.float64)
    return _fit(
        lambda rows: features[rows].astype(np.float64),
        basis,
        task,
        _LINEAR_PENALTY,
        _Optimum.without_own_row,
        _Optimum.without_own_fold,
    )


def fit_kernel(points: Floats, task: Task) -> tuple[KernelState, Floats]:
    """Fit the kernel member on landmarks from both sides (Nyström's method)."""
    size = int(np.clip(task.n_rare // 2, 128, 256))
    n_rare = min(task.n_rare, size // 2)
    landmarks = points[task.first(n_rare, size - n_rare)]

    identity = np.eye(len(landmarks))
    whitening = solve_triangular(
        cholesky(cauchy(landmarks, landmarks) + _JITTER * identity), identity
    )
    state, (scores,) = _fit(
        lambda rows: cauchy(points[rows], landmarks),
        whitening,
        task,
        _KERNEL_PENALTY,
        _Optimum.without_own_row,
    )
    return KernelState(landmarks, state.coefficients, state.intercept), scores


def cauchy(points: Floats, landmarks: Floats) -> Floats:
    """1 / (1 + squared distance), from each point to each landmark."""
    gaps = points @ (-2 * landmarks.T)
    gaps += 1 + np.square(landmarks).sum(axis=1)
    gaps += np.square(points).sum(axis=1, keepdims=True)
    return np.reciprocal(gaps, out=gaps)


def _fit(
    inputs: Callable[[Indices | slice], Floats],
    basis: Floats | None,
    task: Task,
    penalty: float,
    *hold_outs: Callable[[_Optimum], Floats],
) -> tuple[LinearState, list[Floats]]:
    """Regress on `inputs(rows) @ basis`.

    Returns coefficients for the inputs themselves, and every row's score under each hold-out.
    """
    used = task.first(_MOST_RARE, _MOST_COMMON)
    part = task.take(used)
    design = inputs(used) if basis is None else inputs(used) @ basis
    # The weights carry the penalty, whose own parameter was renamed in scikit-learn 1.10.
    model = LogisticRegression(solver="newton-cholesky", tol=1e-4)
    model.fit(design, part.inside, sample_weight=part.weights / penalty)
    coefficients = model.coef_[0] if basis is None else basis @ model.coef_[0]
    intercept = float(model.intercept_[0]) - part.offset

    scores = np.empty((len(hold_outs), len(task.rows)))
    if len(used) < len(task.rows):
        for rows in gen_batches(len(task.rows), 2048):
            scores[:, rows] = inputs(rows) @ coefficients + intercept
    optimum = _Optimum(design, design @ model.coef_[0] + model.intercept_[0], part, penalty)
    scores[:, used] = [hold_out(optimum) - part.offset for hold_out in hold_outs]
    return LinearState(coefficients, intercept), list(scores)
