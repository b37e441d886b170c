"""How many threads a call may use."""

import os
from functools import cache
from numbers import Integral

from rarekin._core import usable_cores

# Reading the container's CPU quota is too slow for a one-row call.
_usable_cores = cache(usable_cores)


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None is every usable core up to OMP_NUM_THREADS, -2 all but one."""
    if n_jobs is None:
        # joblib sets this variable in its workers to prevent oversubscription.
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(_usable_cores(), int(cap)) if cap.isdecimal() and int(cap) else _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))
