"""Reading the parts of a file on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from rarekin.model._threads import count_threads

Part = TypeVar("Part")
Result = TypeVar("Result")


def map_ahead(function: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Like `map`, on threads that keep only a few parts ahead of the caller."""
    parts = iter(parts)
    first = list(islice(parts, 2))
    if len(first) < 2:  # Starting threads would take longer than a small file does.
        yield from map(function, first)
        return
    threads = count_threads(None)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for part in chain(first, parts):
            pending.append(pool.submit(function, part))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
