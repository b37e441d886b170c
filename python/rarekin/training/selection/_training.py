"""Training a template pool, and holding out the rows that select among its members."""

from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from rarekin.training._seeding import seed_estimator
from rarekin.training.selection._members import is_frozen

# With fewer values than this, members train mostly in Python and threads only get in the way.
_WORTH_THREADS = 50_000
_RETRIES = 3


def _parts(pool: Any) -> list[Any]:
    return list(pool) if isinstance(pool, list | tuple) else [pool]


def _is_fitted(estimator: Any) -> bool:
    if not isinstance(estimator, BaseEstimator):
        # Another library's model: one that cannot be cloned and trained can only be used as it is.
        trainable = hasattr(estimator, "fit") and hasattr(estimator, "get_params")
        return (
            not trainable
            or (hasattr(estimator, "is_fitted") and estimator.is_fitted())
            or np.size(getattr(estimator, "classes_", [])) > 1
        )
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def holds_fitted(pool: Any) -> bool:
    """Whether cloning the pool would discard a fit."""
    return any(_is_fitted(part) for part in _parts(pool) if not is_frozen(part))


def was_fitted_elsewhere(pool: Any, prefit: bool) -> bool:
    return prefit or any(map(is_frozen, _parts(pool)))


def needs_training(pool: Any, prefit: bool) -> bool:
    """Whether `pool` is a template. It is an error if `prefit` says otherwise."""
    if prefit:
        if not all(map(_is_fitted, _parts(pool))):
            raise ValueError(
                "prefit=True, but the pool is not fitted. Fit it first, or drop prefit=True to "
                "have it trained. In a parameter grid, wrap fitted pools in FrozenEstimator."
            )
        return False
    if holds_fitted(pool):
        raise ValueError(
            "The pool is already fitted. Pass prefit=True to use it as it is, with rows that it "
            "was not trained on, or pass sklearn.base.clone(pool) to have it trained anew."
        )
    return not all(isinstance(part, FrozenEstimator) for part in _parts(pool))


def hold_out(labels: NDArray[np.intp], share: float, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw a share of each class. Training keeps a row of every class; a second one is held out."""
    sizes = np.bincount(labels)
    quotas = np.minimum(np.maximum(np.round(share * sizes), 1), sizes - 1)
    shuffled = rng.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    if not quotas.any():
        raise ValueError("Every class has 1 sample, which leaves none to select members with.")
    return np.sort(by_class[ranks < np.repeat(quotas, sizes)])


def train(template: Any, X: Any, y: NDArray[Any], rng: np.random.Generator, threads: int) -> Any:
    """Clone, seed and fit a pool. Under `joblib.parallel_config` its backend does the work."""
    # An explicit 1 would keep bagging in one piece even on a cluster.
    n_jobs = threads if threads > 1 and np.prod(X.shape) >= _WORTH_THREADS else None
    parts = [
        part if isinstance(part, FrozenEstimator) else seed_estimator(clone(part), rng)
        for part in _parts(template)
    ]
    pool = parts if isinstance(template, list | tuple) else parts[0]
    # Dask cancels the tasks whose data lived only on a worker that died. They are seeded, so
    # starting again gives the same pool.
    for _ in range(_RETRIES):
        with suppress(CancelledError):
            return _fit_pool(pool, X, y, n_jobs)
    return _fit_pool(pool, X, y, n_jobs)


def _fit_pool(pool: Any, X: Any, y: NDArray[Any], n_jobs: int | None) -> Any:
    if isinstance(pool, list):
        return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(_fit)(part, X, y) for part in pool)
    ensemble = pool
    while isinstance(ensemble, Pipeline):
        ensemble = ensemble[-1]
    if not is_frozen(ensemble) and getattr(ensemble, "n_jobs", 1) is None:
        ensemble.set_params(n_jobs=n_jobs)
    # Bagging would otherwise start processes, which takes longer than most pools take to train.
    with parallel_config(prefer="threads"):
        return _fit(pool, X, y)


def _fit(estimator: Any, X: Any, y: NDArray[Any]) -> Any:
    estimator.fit(X, y)
    return estimator
