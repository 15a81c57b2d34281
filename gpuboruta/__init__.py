"""Find the columns of a table that relate to its target.

Names are imported on first use, so that the command starts without scikit-learn, pandas or Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gpuboruta.errors import DeviceError, GpuBorutaError, InputError, TooLargeError

if TYPE_CHECKING:
    from gpuboruta.api.adaboost import adaboost_importance
    from gpuboruta.api.borutapy import BorutaPy
    from gpuboruta.api.selectors import R2VIM, Boruta, PermutationTest, Vita
    from gpuboruta.demo import make_demo
    from gpuboruta.report.saving import load_report

__version__ = "0.1.0"
__all__ = [
    "R2VIM",
    "Boruta",
    "BorutaPy",
    "DeviceError",
    "GpuBorutaError",
    "InputError",
    "PermutationTest",
    "TooLargeError",
    "Vita",
    "adaboost_importance",
    "load_report",
    "make_demo",
]
_HOMES = {
    **dict.fromkeys(("Boruta", "PermutationTest", "R2VIM", "Vita"), "api.selectors"),
    "BorutaPy": "api.borutapy",
    "adaboost_importance": "api.adaboost",
    "load_report": "report.saving",
    "make_demo": "demo",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuboruta' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpuboruta.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
