"""Runs jobs over data that stays in place. `dask_pools` offers the same on Dask workers."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from gpuboruta.runtime.device import Device

T = TypeVar("T")
Job = tuple[object, ...]
"""The arguments of one call."""


class Pool(Protocol):
    """Holds some data, whole or in shards of rows, and runs `function(data, *job)` on it."""

    device: Device
    """Where the results of jobs arrive."""
    n_workers: int
    n_shards: int

    def map(self, function: Callable[..., T], jobs: Sequence[Job], shards: Sequence[int] | None = None) -> list[T]:
        """The results in the order of the jobs. `shards` names each job's shard when there are several."""


class Threads:
    """A thread pool for one fit.

    The kernels release the GIL, so plain threads scale. Unlike Numba's own parallel loops they do not spin
    while other processes are busy, and they are safe to nest and to fork.
    """

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._executor = ThreadPoolExecutor(max(n_threads - 1, 1), thread_name_prefix="gpuboruta")

    def starmap(self, function: Callable[..., T], jobs: Iterable[Job]) -> list[T]:
        """The results in order. Once an error or Ctrl-C reaches the caller, no further job starts."""
        jobs = list(jobs)
        if self.n_threads == 1 or len(jobs) == 1:
            return [function(*job) for job in jobs]
        waiting, results = collections.deque(enumerate(jobs)), {}

        def work() -> None:
            try:
                while job := _next_job(waiting):
                    results[job[0]] = function(*job[1])
            finally:
                waiting.clear()

        # The caller works too, so a short list of jobs does not wait for threads to wake.
        helpers = [self._executor.submit(work) for _ in range(min(self.n_threads, len(jobs)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[number] for number in range(len(jobs))]

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


def _next_job(waiting: collections.deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class LocalPool:
    """The data in this process."""

    n_shards = 1

    def __init__(self, data: object, device: Device, threads: Threads) -> None:
        self.data = data
        self.device = device
        self.n_workers = threads.n_threads
        self.threads = threads

    def map(self, function: Callable[..., T], jobs: Sequence[Job], shards: Sequence[int] | None = None) -> list[T]:
        return self.threads.starmap(function, ((self.data, *job) for job in jobs))


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every core this process may use, under a container's quota too; -2 all but one, and so on."""
    import joblib  # Not above, since the command's --help has no need of it.

    cores = joblib.cpu_count()
    if n_jobs is None:
        return cores
    return min(int(n_jobs), cores) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into near-equal slices of at most `size`."""
    count = -(-total // max(1, size))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]
