"""A tiny forest whose result is known, run once on each card before the card is trusted."""

from __future__ import annotations

import zlib

import numpy as np

from gpuboruta.data.table import read_table
from gpuboruta.errors import DeviceError
from gpuboruta.forests.base import EVIDENCE, GINI, Z_SCORE, Round, Settings
from gpuboruta.forests.fast.forest import FastForest
from gpuboruta.forests.fast.packed import pack_table
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import LocalPool, Threads
from gpuboruta.stats.shadows import Columns

CHECKSUM = 2836045365
"""What the CPU gives. A test keeps it so."""


def checksum(device: Device) -> int:
    """Bin a table made by arithmetic alone, score it in each way, and sum up the bytes of the scores."""
    cells = np.arange(300 * 8).reshape(300, 8)
    X = (cells**2 * 7919 % 1009).astype(np.float32)
    X[::7, 3] = np.nan
    table = read_table(X, (X[:, 0] + X[:, 1] * X[:, 2] // 1009 > 750).astype(int))
    columns = Columns(np.arange(16, dtype=np.int32) % 8, np.arange(-7, 9, dtype=np.int32).clip(0) * 31)
    threads, total = Threads(1), 0
    with device.active():
        pool = LocalPool(pack_table(table, device, threads, 0), device, threads)
    for importance in (EVIDENCE, GINI, Z_SCORE):
        forest = FastForest(
            pool, Settings(importance=importance, n_estimators=6, max_depth=4), 8, table.target.layout, 300
        )
        total = zlib.crc32(next(forest.importances([Round(columns, 1)])).tobytes(), total)
    return total


_faults: dict[Device, str | None] = {}
"""What is wrong with each card that has been checked."""


def is_warm(device: Device) -> bool:
    """Whether this process has already paid for the card's start-up and kernels."""
    return device in _faults and _faults[device] is None


def check_card(device: Device) -> None:
    """Raise DeviceError unless the card computes what the CPU does."""
    if device not in _faults:
        _faults[device] = _find_fault(device)
    if fault := _faults[device]:
        raise DeviceError(fault)


def _find_fault(device: Device) -> str | None:
    try:
        found = checksum(device)
    except MemoryError as error:  # Not remembered: the card may have room next time.
        raise DeviceError(f"{device} has no free memory ({error})") from error
    except Exception as error:  # A missing NVRTC, an old driver, an unknown card: all mean "unusable".
        return f"the CUDA kernels do not run on {device} ({type(error).__name__}: {str(error).strip()})"
    if found != CHECKSUM:
        return f"the CUDA kernels failed their self-check on {device} (checksum {found}, not {CHECKSUM})"
    return None
