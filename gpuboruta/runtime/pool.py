"""Runs jobs over data that stays in place. `gpuboruta.cluster` offers the same on Dask workers."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from gpuboruta.runtime.device import Device

T = TypeVar("T")


class Pool(Protocol):
    """Holds some data, whole or in shards of rows, and runs `function(data, *job)` on it."""

    device: Device
    """Where the results of jobs arrive."""
    n_workers: int
    n_shards: int

    def map(
        self, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], shards: Sequence[int] | None = None
    ) -> list[T]:
        """The results in the order of the jobs. `shards` names each job's shard when there are several."""


class Threads:
    """A thread pool for one fit.

    The kernels release the GIL, so plain threads scale. Unlike Numba's own parallel loops they do not spin
    while other processes are busy, and they are safe to nest and to fork.
    """

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._executor = ThreadPoolExecutor(max(1, n_threads - 1), thread_name_prefix="gpuboruta")

    def starmap(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> list[T]:
        """The calling thread works too. After an error or Ctrl-C, no further job starts."""
        waiting = deque(enumerate(jobs))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            try:
                while job := _take(waiting):
                    results[job[0]] = function(*job[1])
            finally:
                waiting.clear()

        helpers = [self._executor.submit(work) for _ in range(min(self.n_threads, len(results)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def close(self) -> None:
        self._executor.shutdown(wait=False)


def _take(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class LocalPool:
    """The data in this process."""

    n_shards = 1

    def __init__(self, data: Any, device: Device, threads: Threads) -> None:
        self.data = data
        self.device = device
        self.n_workers = threads.n_threads
        self._threads = threads

    def map(
        self, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], shards: Sequence[int] | None = None
    ) -> list[T]:
        return self._threads.starmap(function, ((self.data, *job) for job in jobs))


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every core this process may run on, -2 all but one, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    return min(int(n_jobs), cores) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into near-equal slices of at most `size`."""
    count = -(-total // max(1, size))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]
