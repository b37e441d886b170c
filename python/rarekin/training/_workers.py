"""Threads during training."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any, ClassVar, Self, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
_ROWS_WORTH_A_THREAD = 5000

# Finding the loaded libraries takes milliseconds.
_controller = cache(ThreadpoolController)


class Workers:
    """Spreads NumPy's work over threads, and holds BLAS to one thread meanwhile.

    BLAS threads slow small matrices down, and make the rounding depend on their number. That
    setting is the whole process's, so the last of several fits to end restores it.
    """

    _lock: ClassVar = Lock()
    _n_active: ClassVar = 0
    _limit: ClassVar[Any] = None

    def __init__(self, threads: int, n_rows: int) -> None:
        self.threads = threads
        is_worth_it = threads > 1 and n_rows >= _ROWS_WORTH_A_THREAD
        self._pool = ThreadPoolExecutor(threads) if is_worth_it else None

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return list(self._pool.map(work, items) if self._pool else map(work, items))

    def __enter__(self) -> Self:
        with Workers._lock:
            if not Workers._n_active:
                Workers._limit = _controller().limit(limits=1, user_api="blas")
            Workers._n_active += 1
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._pool:
                self._pool.shutdown(cancel_futures=True)
        finally:
            with Workers._lock:
                Workers._n_active -= 1
                if not Workers._n_active:
                    Workers._limit.restore_original_limits()
