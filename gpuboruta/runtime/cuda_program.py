"""CUDA C that CuPy compiles on first use, and the launching of its kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from types import ModuleType

import numpy as np

from gpuboruta.runtime.device import Array, device_of

OPTIONS = ("--std=c++17", "--fmad=false")
"""Without fused multiply-add, a card's + - * / give the same bits as a CPU's."""
MAX_BLOCKS = 8192
"""Kernels stride over their work, so any number of blocks gives the same result."""


@dataclass(frozen=True)
class CudaProgram:
    """Source files that are compiled together, in this order."""

    package: str
    file_names: tuple[str, ...]
    constants: ModuleType
    """Its numbers with upper-case names become macros, so that they are written once."""

    def source(self) -> str:
        numbers = {name: value for name, value in vars(self.constants).items() if isinstance(value, int | float)}
        macros = [f"#define {name} {value!r}\n" for name, value in numbers.items() if name.isupper()]
        texts = [files(self.package).joinpath(name).read_text(encoding="utf-8") for name in self.file_names]
        return "".join(macros + texts)

    def launch(self, name: str, n_blocks: int, n_threads: int, *arguments: Array | int | float) -> None:
        """Start a kernel on the current card. The first argument must be an array.

        An array arrives as a pointer to its first element. Python's int and bool arrive as `int` and its float
        as `double`; a NumPy scalar keeps its type.
        """
        kernel = _load_kernel(device_of(arguments[0]).xp, self, name)
        typed = tuple(np.int32(value) if isinstance(value, int) else value for value in arguments)
        kernel((min(n_blocks, MAX_BLOCKS),), (n_threads,), typed)


@functools.cache
def _load_kernel(cupy: ModuleType, program: CudaProgram, name: str) -> Callable[..., None]:
    """CuPy keeps a compiled source on disk, so only the first of its kernels waits for the compiler."""
    return cupy.RawKernel(program.source(), name, options=OPTIONS)
