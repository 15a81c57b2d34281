"""A tiny problem whose result is known, run once on each card before the card is trusted."""

from __future__ import annotations

import zlib

import numpy as np

from gpuboruta.data.table import read_table
from gpuboruta.errors import DeviceError
from gpuboruta.forests.base import EVIDENCE, Z_SCORE
from gpuboruta.forests.fast.all_pairs import cut_in_halves, score_span
from gpuboruta.forests.fast.evidence import marginal_evidence
from gpuboruta.forests.fast.growing import TreeParams, grow_grove, node_losses
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import Device, to_host
from gpuboruta.runtime.pool import Threads
from gpuboruta.stats.shadows import Columns

CHECKSUM = 3725452529
"""What the CPU gives. A test keeps it so."""


def checksum(device: Device) -> int:
    """Run every kernel on a table made by arithmetic alone, and sum up the bytes of the results."""
    cells = np.arange(300 * 8).reshape(300, 8)
    X = (cells**2 * 7919 % 1009).astype(np.float32)
    X[::7, 3] = np.nan
    table = read_table(X, X[:, 0] + X[:, 1] * X[:, 2] // 1009 > 750)
    columns = Columns(np.arange(16, dtype=np.int32) % 8, np.arange(-7, 9, dtype=np.int32).clip(0) * 31)
    one_round, seeds, view = Columns(columns.sources[None], columns.shifts[None]), np.ones(1, np.int64), TargetView()
    with device.active():
        packed = pack_table(table, device, Threads(1), 0)
        evidence = to_host(marginal_evidence(packed, columns, view, exact_trend=True))
        results = [to_host(packed.cuts), np.rint(evidence * 1000).astype(np.int64)]
        halves = cut_in_halves(packed, to_host(packed.rows(None)), packed.encoded(None).questions[0])
        results.append(to_host(score_span(packed, halves, slice(0, 8))))
        for importance in (EVIDENCE, Z_SCORE):
            params = TreeParams(importance, n_trees=6, n_candidates=(2, 9, 4, 4), min_node=8, block=5)
            params = params._replace(interactions_only=importance == EVIDENCE)
            grove = grow_grove(packed, one_round, seeds, slice(0, 6), params, view)
            results += map(to_host, (grove.trees, grove.best_splits, node_losses(packed, grove, view)))
    return zlib.crc32(b"".join(result.tobytes() for result in results))


_faults: dict[Device, str | None] = {}
"""What is wrong with each card that has been checked."""


def has_warm_card() -> bool:
    """Whether this process has already paid for CuPy's start-up and the kernels."""
    return None in _faults.values()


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
