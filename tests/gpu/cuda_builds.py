"""Builds CUDA source without a card: with NVRTC to see that it compiles, and with g++ to run it."""

import ctypes
import functools
import os
import platform
import re
import shlex
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

ARCHITECTURES = ("sm_75", "sm_90")
_HEADER = Path(__file__).with_name("cuda_on_cpu.h")
_C_TYPES = {
    "u64": (np.uint64, np.int64),
    "i64": (np.int64,),
    "u32": (np.uint32,),
    "int": (np.int32,),
    "short": (np.int16,),
    "u8": (np.uint8,),
    "bool": (np.bool_,),
    "float": (np.float32,),
    "double": (np.float64,),
    "void": (np.float32, np.float64),
}
"""Signed totals are added up as unsigned, the only 64-bit kind that CUDA's atomicAdd takes."""
_ONE_LAUNCH = threading.Lock()


class Resources(NamedTuple):
    registers: int
    spilled_bytes: int
    stack_bytes: int
    shared_bytes: int


def compile_for_card(source, options, architecture):
    """What each kernel uses, by NVRTC's account. Needs no driver. Raises RuntimeError with the compiler's log."""
    from cuda.bindings import nvrtc

    # CuPy adds -ftz=true to every kernel.
    flags = [flag.encode() for flag in (*options, "-ftz=true", f"-arch={architecture}", "--ptxas-options=-v")]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
    buffer = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, buffer)
    nvrtc.nvrtcDestroyProgram(program)
    log = buffer.decode()
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS or "warning" in log:
        raise RuntimeError(log)
    units = ("registers", "bytes spill stores", "bytes stack frame", "bytes smem")
    return {
        part.partition("'")[0]: Resources(*(sum(map(int, re.findall(rf"(\d+) {unit}", part))) for unit in units))
        for part in log.split("Compiling entry function '")[1:]
    }


def has_nvrtc():
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError):
        return False
    return True


class Parameter(NamedTuple):
    kind: str
    is_pointer: bool
    name: str


class HostBuild:
    """The kernels of a source as a shared library. CUDA_ON_CPU_FLAGS adds compiler flags, such as sanitizers."""

    def __init__(self, source):
        expanded = _compiler("-E", "-P", "-", source=source)
        self.signatures = {
            name: [Parameter(k, bool(star), n) for k, star, n in re.findall(r"(\w+)\s*(\*?)\s*(\w+)\s*(?:,|$)", listed)]
            for name, listed in re.findall(r'extern "C" __global__ void (\w+)\(([^)]*)\)', expanded)
        }
        flags = ["-std=c++17", "-O2", "-ffp-contract=off", "-U_FORTIFY_SOURCE", "-fvisibility=hidden"]
        flags += ["-mpopcnt", "-fcf-protection=none"] if platform.machine() == "x86_64" else []
        flags += shlex.split(os.environ.get("CUDA_ON_CPU_FLAGS", ""))
        whole = source + "".join(_launcher(*entry) for entry in self.signatures.items())
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/kernels.so"
            _compiler(*flags, "-shared", "-fPIC", "-include", str(_HEADER), "-o", path, "-", source=whole)
            self._library = ctypes.CDLL(path)

    def launch(self, name, grid, block, arguments, backwards):
        """Check a launch as a card cannot, run it on NumPy arrays, and return the popcounts it did."""
        (n_blocks,), (n_threads,) = grid, block
        if not (type(n_blocks) is type(n_threads) is int and 0 < n_blocks < 2**31 and 0 < n_threads <= 1024):
            raise ValueError(f"{name} cannot be launched as {grid}, {block}")
        values = [_as_c(name, *pair) for pair in zip(self.signatures[name], arguments, strict=True)]
        function = getattr(self._library, f"launch_{name}")
        function.restype = ctypes.c_longlong
        with _ONE_LAUNCH:
            n_popcounts = function(n_blocks, n_threads, int(backwards), *values)
        if n_popcounts < 0:
            raise RuntimeError(f"The threads of {name} wait at different barriers")
        return n_popcounts


build_for_host = functools.cache(HostBuild)


def _compiler(*flags, source):
    done = subprocess.run(["g++", "-x", "c++", *flags], input=source, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def _launcher(name, parameters):
    declared = ", ".join(f"{p.kind}{'*' * p.is_pointer} {p.name}" for p in parameters)
    call = f"{name}({', '.join(p.name for p in parameters)})"
    return (
        f'\nextern "C" __attribute__((visibility("default"))) long long launch_{name}(int grid_, int block_, '
        f"int backwards_, {declared}) {{ return launch(grid_, block_, backwards_, [=] {{ {call}; }}); }}\n"
    )


def _as_c(kernel, parameter, value):
    """Only a `void*` comes with strides of its own, so any other array must be contiguous."""
    value = np.float64(value) if isinstance(value, float) else value
    fits = isinstance(value, np.ndarray if parameter.is_pointer else np.generic)
    if not (
        fits and value.dtype in _C_TYPES[parameter.kind] and (value.flags.c_contiguous or parameter.kind == "void")
    ):
        raise TypeError(f"{kernel} wants {parameter}, not {type(value).__name__} of {getattr(value, 'dtype', None)}")
    return ctypes.c_void_p(value.ctypes.data) if parameter.is_pointer else np.ctypeslib.as_ctypes(np.array(value))
