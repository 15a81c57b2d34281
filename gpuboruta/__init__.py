"""Find the columns of a table that relate to its target.

Names are imported on first use, so that the command starts without scikit-learn, pandas or Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gpuboruta.errors import DeviceError, GpuBorutaError, InputError, TooLargeError

if TYPE_CHECKING:
    from gpuboruta.demo import make_demo
    from gpuboruta.report.saving import load_report
    from gpuboruta.selectors.adaboost import adaboost_importance
    from gpuboruta.selectors.borutapy import BorutaPy
    from gpuboruta.selectors.selectors import R2VIM, Boruta, PermutationTest, Vita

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
    **dict.fromkeys(("Boruta", "PermutationTest", "R2VIM", "Vita"), "selectors.selectors"),
    "BorutaPy": "selectors.borutapy",
    "adaboost_importance": "selectors.adaboost",
    "load_report": "report.saving",
    "make_demo": "demo",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuboruta' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpuboruta.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
