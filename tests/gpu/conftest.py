"""`cupy` is the stand-in, or with the `gpu` mark the real library; `emulated` is always the stand-in."""

import shutil
import sys
import warnings

import pytest
import strict_cupy

from gpuboruta.errors import DeviceError
from gpuboruta.forests.fast import selfcheck
from gpuboruta.runtime.device import open_card


@pytest.fixture
def emulated(monkeypatch):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    monkeypatch.setitem(sys.modules, "cupy", strict_cupy.reset())
    monkeypatch.setattr(selfcheck, "_faults", {})
    return strict_cupy


@pytest.fixture
def card():
    try:
        with warnings.catch_warnings(action="ignore"):  # As an error, one at import would pass for "no card".
            return open_card(0).xp
    except DeviceError as error:
        pytest.skip(str(error))


@pytest.fixture(params=["emulated", pytest.param("card", marks=pytest.mark.gpu)])
def cupy(request):
    return request.getfixturevalue(request.param)
