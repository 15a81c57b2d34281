"""The hot loops. Each exists twice, in Numba (`.py`) and in CUDA C (`.cu`), and the twins give the same integers.

`cpu.py` and `cuda.py` offer them under the same names. The Numba files document the arguments for both.
"""

import importlib
from types import ModuleType

from gpuboruta.runtime.device import Device


def load_kernels(device: Device) -> ModuleType:
    """A run on a card never waits for Numba."""
    return importlib.import_module(f"{__name__}.{'cuda' if device.is_gpu else 'cpu'}")
