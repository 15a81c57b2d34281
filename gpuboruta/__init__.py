"""Find the columns of a table that relate to its target.

Names are imported on first use, so that the command starts without scikit-learn, pandas or Numba.
"""

import importlib
from typing import TYPE_CHECKING

from gpuboruta.errors import DeviceError, GpuBorutaError, InputError, TooLargeError

if TYPE_CHECKING:
    from gpuboruta.demo import make_demo
    from gpuboruta.report.saving import load_report
    from gpuboruta.selectors.adaboost import adaboost_importance
    from gpuboruta.selectors.boruta import Boruta
    from gpuboruta.selectors.borutapy import BorutaPy
    from gpuboruta.selectors.minimal import MinimalSubset
    from gpuboruta.selectors.permutation_test import PermutationTest
    from gpuboruta.selectors.r2vim import R2VIM
    from gpuboruta.selectors.vita import Vita

__version__ = "0.1.0"
__all__ = [
    "R2VIM",
    "Boruta",
    "BorutaPy",
    "DeviceError",
    "GpuBorutaError",
    "InputError",
    "MinimalSubset",
    "PermutationTest",
    "TooLargeError",
    "Vita",
    "adaboost_importance",
    "load_report",
    "make_demo",
]
_HOMES = {
    "Boruta": "selectors.boruta",
    "BorutaPy": "selectors.borutapy",
    "MinimalSubset": "selectors.minimal",
    "PermutationTest": "selectors.permutation_test",
    "R2VIM": "selectors.r2vim",
    "Vita": "selectors.vita",
    "adaboost_importance": "selectors.adaboost",
    "load_report": "report.saving",
    "make_demo": "demo",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuboruta' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpuboruta.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
