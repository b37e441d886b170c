"""Passing one seed on to the estimators that rarekin trains."""

from typing import Any

import numpy as np

MAX_SEED = 2**31 - 1


def seed_estimator(estimator: Any, rng: np.random.Generator, *, overwrite: bool = False) -> Any:
    """Seed every `random_state` in `estimator` that is None or, if `overwrite`, all of them."""
    seeds = {
        name: int(rng.integers(MAX_SEED))
        for name, value in sorted(estimator.get_params().items())
        if name.rpartition("__")[2] == "random_state" and (overwrite or value is None)
    }
    return estimator.set_params(**seeds)
