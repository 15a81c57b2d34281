"""A small cache that threads can share and that is left behind when its owner is pickled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

T = TypeVar("T")


class Memo:
    """Remembers the latest value of each kind, so that jobs can name what they need instead of carrying it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._latest: dict[str, tuple[Hashable, object]] = {}

    def get(self, kind: str, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if kind not in self._latest or self._latest[kind][0] != key:
                self._latest[kind] = key, make()
            return cast(T, self._latest[kind][1])

    def __reduce__(self) -> tuple[type[Memo], tuple[()]]:
        return Memo, ()
