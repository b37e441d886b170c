"""Timing, data and printing for the benchmarks."""

import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from joblib import cpu_count
from sklearn.datasets import make_classification

from rarekin import _core

THREADS = cpu_count()
# BENCH_SIMD=avx2 shows, on a machine with AVX-512, what most users will get.
_core.use_simd_level(os.environ.get("BENCH_SIMD", _core.simd_level()))


def seconds(call: Callable[[], object], budget: float = 0.3) -> float:
    """The shortest time of `call`, repeated for `budget` seconds.

    A call that takes longer than the budget runs once.
    """
    best, deadline = np.inf, time.perf_counter() + budget
    while (start := time.perf_counter()) < deadline or best == np.inf:
        call()
        best = min(best, time.perf_counter() - start)
    return best


def imbalanced(n_rows: int, n_features: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Two overlapping classes, one in ten rare, with half of the features informative."""
    return make_classification(
        n_rows,
        n_features,
        n_informative=max(2, n_features // 2),
        n_redundant=0,
        weights=[0.9],
        random_state=seed,
    )


def joined(figures: np.ndarray, digits: int = 3) -> str:
    return " / ".join(f"{figure:.{digits}f}".removeprefix("0") for figure in figures)


def print_machine() -> None:
    print(f"{platform.machine()}, {_core.simd_level()}, {THREADS} threads\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
