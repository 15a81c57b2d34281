"""Where arrays live: NumPy on the CPU or CuPy on one card. CuPy is imported only when a card is asked for."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from gpuboruta.errors import DeviceError

Array: TypeAlias = Any
"""A NumPy or a CuPy array."""

INSTALL_GPU = 'pip install ".[cuda12]" (or ".[cuda13]" with CUDA 13) in the gpuboruta checkout'
_active_card: ContextVar[int | None] = ContextVar("active_card", default=None)
"""The card that this thread has made current, so that nested calls need not ask CuPy again."""


@dataclass(frozen=True)
class Device:
    """The CPU (`index` is None) or a CUDA card."""

    index: int | None = None

    def __str__(self) -> str:
        return f"cuda:{self.index}" if self.is_gpu else "cpu"

    @property
    def is_gpu(self) -> bool:
        return self.index is not None

    @property
    def xp(self) -> ModuleType:
        """The array module."""
        return _import_cupy() if self.is_gpu else np

    @property
    def tile(self) -> int:
        """Elements per array operation: few enough for a CPU's cache, many enough to fill a card."""
        return 1 << 24 if self.is_gpu else 1 << 17

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Make this the calling thread's current card, with CuPy's own memory pool.

        Importing cuDF or cuML replaces that pool with an allocator that waits for the card at every temporary
        array. What the pool took meanwhile is given back to them at the end.
        """
        if not self.is_gpu or _active_card.get() == self.index:
            yield
            return
        cuda, pool = self.xp.cuda, self.xp.get_default_memory_pool()
        was_replaced = cuda.get_allocator() != pool.malloc
        with cuda.Device(self.index), cuda.using_allocator(pool.malloc):
            token = _active_card.set(self.index)
            try:
                yield
            finally:
                _active_card.reset(token)
                if was_replaced:
                    pool.free_all_blocks()

    def put(self, array: Array) -> Array:
        """The array on this device, copied only if it lives elsewhere."""
        if not self.is_gpu:
            return to_host(array)
        with self.active():
            return self.xp.asarray(array)

    def free_memory(self) -> int:
        """Bytes that can still be allocated, or `sys.maxsize` where the system does not tell."""
        if not self.is_gpu:
            return min(_free_host_memory(), default=sys.maxsize)
        with self.active():
            return int(self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes())


CPU = Device()


def _import_cupy() -> ModuleType:
    return importlib.import_module("cupy")


def is_on_gpu(array: Any) -> bool:
    """Whether this is a CuPy array. Never imports CuPy."""
    return sys.modules.get("cupy") is not None and isinstance(array, _import_cupy().ndarray)


def device_of(array: Array) -> Device:
    return Device(array.device.id) if is_on_gpu(array) else CPU


def to_host(array: Array) -> np.ndarray:
    return array.get() if is_on_gpu(array) else np.asarray(array)


def is_installed(module: str) -> bool:
    """Whether a module could be imported, without the cost of importing it."""
    return sys.modules[module] is not None if module in sys.modules else bool(importlib.util.find_spec(module))


def open_card(index: int | None) -> Device:
    """The card with this number, or the current one. Raises DeviceError with the reason it is out of reach."""
    if not is_installed("cupy"):
        raise DeviceError(f"CuPy is not installed; run {INSTALL_GPU}")
    try:
        runtime = _import_cupy().cuda.runtime
        n_cards = runtime.getDeviceCount()
        index = runtime.getDevice() if index is None else index
    except Exception as error:  # CuPy's errors share no base class, and its import may fail too.
        raise DeviceError(f"CuPy cannot reach a GPU ({str(error).strip()})") from error
    if index >= n_cards:
        raise DeviceError(f"there is no cuda:{index}; this machine has {n_cards} GPU(s)")
    return Device(index)


def _free_host_memory() -> Iterator[int]:
    """Room under each limit in force: the machine's, the address space's and the container's."""
    if sys.platform != "linux":
        with contextlib.suppress(AttributeError, ValueError):  # Windows has no sysconf.
            yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return
    import resource

    try:
        machine = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
        pages = Path("/proc/self/statm").read_text().split()
    except OSError:  # A sandbox may hide /proc.
        return
    yield 1024 * int(machine.get("MemAvailable:", machine["MemTotal:"]))
    mapped, resident, data = (int(pages[field]) * resource.getpagesize() for field in (0, 1, 5))
    for kind, in_use in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            yield limit - in_use
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):  # No such control group, or "max".
            yield int(Path("/sys/fs/cgroup", name).read_text()) - resident
