"""Threads during training."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from threading import Event
from typing import Any, Self, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


class SecondThread:
    """Runs jobs in order on another thread or, if not `threaded`, at once.

    Leaving the block, also by Ctrl-C, sets `stop`, which long jobs must poll.
    """

    def __init__(self, threaded: bool) -> None:
        self._executor = ThreadPoolExecutor(1) if threaded else None
        self.stop = Event()

    def start(self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        if self._executor:
            return self._executor.submit(job, *arguments)
        done: Future[T] = Future()
        done.set_result(job(*arguments))
        return done

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


# Finding the loaded libraries takes milliseconds.
_controller = cache(ThreadpoolController)


def serial_blas() -> AbstractContextManager[Any]:
    """BLAS threads slow small matrices down, and make the rounding depend on their number."""
    return _controller().limit(limits=1, user_api="blas")
