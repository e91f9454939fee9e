"""Threads for the designer. Results never depend on how many there are."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from drn.compiled import thread_count

T = TypeVar("T")
R = TypeVar("R")


class Workers:
    """Runs jobs side by side. Long jobs call `check`, so that Ctrl-C ends them too."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool, self.cancelled = pool, Event()

    def map(self, job: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The job's result for each item, in order."""

        def quietly(item: T) -> R:
            self.check()
            with np.errstate(all="ignore"):  # trial networks may overflow; they then lose
                return job(item)

        return self._pool.map(quietly, items)

    def aside(self, job: Callable[[], R]) -> Callable[[], R]:
        """Start a job, which may use `map`, on all cores but the caller's. Call for its result."""
        if thread_count() == 1:
            return job
        return partial(next, self.map(lambda _: job(), [None]))

    def check(self) -> None:
        """End the calling job if the fit has been given up."""
        if self.cancelled.is_set():
            raise InterruptedError


@contextmanager
def working() -> Iterator[Workers]:
    """Workers, with BLAS on one thread. None is left running when the block ends."""
    with threadpool_limits(1), ThreadPoolExecutor(thread_count()) as pool:
        workers = Workers(pool)
        try:
            yield workers
        finally:
            workers.cancelled.set()
