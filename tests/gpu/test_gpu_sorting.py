"""Sorts on a nearly full card give the right answer or MemoryError."""

import numpy as np
import pytest

from gpuboruta.data.table import read_table
from gpuboruta.forests.base import loss_moments
from gpuboruta.forests.estimators.dense import read_dense
from gpuboruta.runtime import sorting
from gpuboruta.runtime.device import CPU, Device, to_host

VALUES = np.random.default_rng(0).normal(size=(4, 5000))
KEYS = np.random.default_rng(0).integers(50, size=(3, 20_000))


@pytest.fixture
def old_cupy(emulated, monkeypatch):
    """As in CuPy 14.0.1, a sort that lacks its workspace returns rubbish."""

    def silently_failing(routine, bytes_per_value):
        def apply(array, **options):
            result = routine(array, **options)
            if emulated.ledger.in_use + bytes_per_value * array.size > emulated.ledger.memory:
                result[...] = 0
            return result

        return apply

    monkeypatch.setattr(emulated, "sort", silently_failing(emulated.sort, 24))
    monkeypatch.setattr(emulated, "argsort", silently_failing(emulated.argsort, 40))
    return emulated


def dense_columns(device):
    table = read_table(1e9 + VALUES.T, VALUES[0])
    return read_dense(table, np.arange(5000), device, max_levels=15, takes_missing=False)[0]


@pytest.mark.parametrize(
    "compute",
    [
        lambda device: sorting.sort(device.put(VALUES)),
        lambda device: sorting.argsort(device.put(VALUES)),
        lambda device: loss_moments(*map(device.put, KEYS), 50),
        dense_columns,
    ],
)
def test_a_nearly_full_card_never_gives_a_wrong_order(old_cupy, compute):
    expected, outcomes = compute(CPU), set()
    for memory in np.geomspace(2e5, 4e6, 25):
        old_cupy.reset(memory=int(memory))
        try:
            outcomes.add(np.array_equal(to_host(compute(Device(0))), expected))
        except MemoryError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
