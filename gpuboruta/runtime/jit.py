"""How every Numba kernel is compiled: without the GIL, and cached on disk where that is possible."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from gpuboruta.runtime.progress import announce_compiling

Decorator = Callable[[Callable[..., object]], Callable[..., Any]]


class _CompileListener(event.Listener):
    """Numba calls it when it compiles, and not when it loads from its cache."""

    def on_start(self, started: event.Event) -> None:
        announce_compiling()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())


def njit(**options: Any) -> Decorator:
    def decorate(function: Callable[..., object]) -> Callable[..., Any]:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # Neither the package's folder nor the home can be written: compile in each process.
            return numba.njit(nogil=True, **options)(function)

    return decorate


allocating_kernel = njit(error_model="numpy")
"""For a hot loop that makes its own scratch arrays."""
kernel = njit(error_model="numpy", _nrt=False)
"""For a hot loop that allocates nothing. Without reference counts, threads do not contend for shared arrays."""
inlined: Decorator = numba.njit(  # type: ignore[call-overload]
    error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""For the parts of such a loop, which cannot be called from Python."""
