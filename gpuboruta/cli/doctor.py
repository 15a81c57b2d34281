"""The `doctor` command."""

from __future__ import annotations

import importlib.metadata
import platform
import sys
from collections.abc import Iterator

from gpuboruta import __version__
from gpuboruta.errors import DeviceError
from gpuboruta.forests.estimators.cuml_library import import_cuml
from gpuboruta.forests.fast import selfcheck
from gpuboruta.runtime.device import CPU, open_card
from gpuboruta.runtime.pool import count_threads

_REQUIRED = ("numpy", "pandas", "scikit-learn", "numba", "pyarrow", "narwhals", "matplotlib")
_OPTIONAL = ("anndata", "distributed", "xgboost", "lightgbm", "catboost")
_MEND_CARD = "check that nvidia-smi lists the card, and that CuPy's package matches its CUDA version (12 or 13)"


def diagnose() -> Iterator[tuple[str, str]]:
    """Titles and findings. A missing GPU is a finding, not a failure."""
    yield "gpuboruta", __version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    owners = importlib.metadata.packages_distributions()
    for name in (*_REQUIRED, *_OPTIONAL, "cupy"):
        packages = sorted(set(owners.get(name, [name])))
        try:
            versions = [importlib.metadata.version(package) for package in packages]
        except importlib.metadata.PackageNotFoundError:
            advice = {"cupy": "", "distributed": '; for client=, run pip install "dask[distributed]"'}
            yield name, "not installed" + advice.get(name, f"; run pip install {name}")
        else:
            yield name, ", ".join(v if p == name else f"{v} ({p})" for p, v in zip(packages, versions, strict=True))
    passed = selfcheck.checksum(CPU) == selfcheck.CHECKSUM
    free = CPU.free_memory()
    yield "CPU", f"{count_threads(None)} threads" + (f", {free / 1e9:.1f} GB free" if free < sys.maxsize else "")
    yield "CPU kernels", "self-check passed" if passed else "self-check FAILED; run pip install --upgrade numba"
    yield from _cards()
    try:
        yield "cuML", import_cuml().__version__
    except DeviceError as error:
        yield "cuML", str(error)


def _cards() -> Iterator[tuple[str, str]]:
    try:
        runtime = open_card(None).xp.cuda.runtime
    except DeviceError as error:
        yield "GPU", f"none: {error}" + ("" if "pip install" in str(error) else f"; {_MEND_CARD}")
        yield "CUDA kernels", "self-check not run, for want of a GPU"
        return
    for card in map(open_card, range(runtime.getDeviceCount())):
        name = runtime.getDeviceProperties(card.index)["name"].decode()
        try:
            selfcheck.check_card(card)
            yield "GPU", f"{card}, {name}, {card.free_memory() / 1e9:.1f} GB free"
            yield "CUDA kernels", "self-check passed"
        except DeviceError as error:
            yield "GPU", f"{card}, {name}"
            yield "CUDA kernels", f"{error}; {_MEND_CARD}"
