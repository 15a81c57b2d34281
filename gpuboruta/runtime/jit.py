"""How every Numba kernel is compiled: without the GIL, and cached on disk where that is possible."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba


def njit(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # Neither the package's folder nor the home can be written: compile in each process.
            return numba.njit(nogil=True, **options)(function)

    return decorate
