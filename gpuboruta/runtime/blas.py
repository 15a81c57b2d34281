"""Keeps BLAS to the calling thread while runs last.

Its own threads would go past `n_jobs`, and spin between the many small products of a run.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's. So the first of overlapping runs sets it, and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_holders = 0
        self._limit = contextlib.ExitStack()

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if self._n_holders == 0:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._n_holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_holders -= 1
                if self._n_holders == 0:
                    self._limit.close()


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


one_blas_thread = _SharedLimit().hold
