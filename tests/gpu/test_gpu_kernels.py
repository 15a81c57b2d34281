"""The CUDA kernels compile, and give the integers of the CPU kernels however they are launched."""

import numpy as np
import pytest
from cuda_builds import ARCHITECTURES, HostBuild, compile_for_card, has_nvrtc
from gpu_examples import messy, numbers

from gpuboruta.data.table import read_table
from gpuboruta.forests.fast import bits, cuda, selfcheck
from gpuboruta.forests.fast.layout import COLUMN, N_CUTS, N_FIELDS
from gpuboruta.forests.fast.packed import pack_table
from gpuboruta.runtime.device import CPU, Device, to_host
from gpuboruta.runtime.pool import Threads

CARD = Device(0)
needs_nvrtc = pytest.mark.skipif(not has_nvrtc(), reason="needs NVRTC")


@needs_nvrtc
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_kernels_compile_without_spills(architecture):
    kernels = compile_for_card(cuda.source(), cuda.OPTIONS, architecture)
    assert kernels.keys() == {"sum_above", "grow", "shuffle_losses"}
    for used in kernels.values():
        assert 0 < used.registers * cuda.THREADS <= 65536
        assert used.spilled_bytes == 0


@needs_nvrtc
def test_bad_source_does_not_compile():
    with pytest.raises(RuntimeError, match="undefined"):
        compile_for_card(cuda.source().replace("__popcll", "popcount"), cuda.OPTIONS, "sm_75")


def test_self_check_holds_on_both_devices(cupy):
    assert selfcheck.checksum(CARD) == selfcheck.checksum(CPU) == selfcheck.CHECKSUM


def packed_on(device, X, y):
    return pack_table(read_table(X, y), device, Threads(2), 0)


def kernel_outputs(device, n_rows, block, exploring):
    """Every array that the three kernels write."""
    packed, rng, xp = packed_on(device, *messy("regression", n_rows)), np.random.default_rng(2), device.xp
    sources = device.put(rng.integers(10, size=(2, 20), dtype=np.int32))
    shifts = device.put(rng.integers(bits.max_shift(n_rows) + 1, size=(2, 20), dtype=np.int32))
    outputs, counts = packed.outputs(None, ()), device.put(np.array([3, 150, 20, 7, 1], np.int32))
    shared = packed.cuts, sources, shifts, device.put(np.array([5, 2**31 - 1])), packed.questions(None), packed.rows(0)
    sums, best = xp.zeros((2, N_CUTS, 20), np.int64), xp.zeros((2, 20), np.int64)
    trees, losses = xp.full((2, 4, 64, N_FIELDS), -1, np.int32), xp.zeros((2, 4, 64), np.int64)
    packed.kernels.sum_above(packed.cuts, sources[0], shifts[0], outputs.planes, outputs.places, sums)
    packed.kernels.grow(
        *shared, device.put(bits.BY_RANK), packed.unordered, counts, 9, block, 4, exploring, trees, best
    )
    packed.kernels.shuffle_losses(*shared, packed.rows(1), 9, block, bits.max_shift(n_rows), trees, losses)
    return [to_host(array) for array in (packed.cuts, packed.sizes, sums, trees, best, losses)]


def assert_kernels_agree(n_rows, block):
    for exploring in (0, 1):
        expected = kernel_outputs(CPU, n_rows, block, exploring)
        assert (expected[3][..., COLUMN] >= 0).sum() > 8
        assert expected[5][..., 1:].any()
        for found, wanted in zip(kernel_outputs(CARD, n_rows, block, exploring), expected, strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(("n_rows", "block"), [(63, 1), (256, 4), (9001, 47), (9001, 141)])
def test_kernels_give_the_cpus_integers(cupy, n_rows, block):
    assert_kernels_agree(n_rows, block)


@pytest.mark.parametrize(("threads", "blocks"), [(1, 1), (7, 3), (32, 5), (256, 100)])
def test_launch_shape_changes_nothing(cupy, monkeypatch, threads, blocks):
    monkeypatch.setattr(cuda, "THREADS", threads)
    monkeypatch.setattr(cuda, "MAX_BLOCKS", blocks)
    assert_kernels_agree(1500, 10)


@pytest.mark.parametrize("threads", [5, 64])
def test_order_of_threads_changes_nothing(emulated, monkeypatch, threads):
    emulated.ledger.backwards = True
    monkeypatch.setattr(cuda, "THREADS", threads)
    assert_kernels_agree(1500, 10)


def test_scarce_scratch_memory_changes_nothing(cupy, monkeypatch):
    monkeypatch.setattr(cuda, "_SCRATCH_BYTES", 1)
    assert_kernels_agree(1500, 10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
def test_cuts_beside_zero_survive_flushed_denormals(cupy, dtype):
    X, y = numbers()
    X = np.column_stack([np.round(X), -1 * (X > 1), X > 1]).astype(dtype)
    np.testing.assert_array_equal(to_host(packed_on(CARD, X, y).cuts), packed_on(CPU, X, y).cuts)


def test_emulation_catches_bad_launches_and_races(emulated):
    build = HostBuild("""
        extern "C" __global__ void race(int* last) { *last = threadIdx.x; }
        extern "C" __global__ void hang(int n) { if (threadIdx.x < n) __syncthreads(); }
    """)
    last = np.zeros(1, np.int32)
    for backwards, winner in ((False, 3), (True, 0)):
        build.launch("race", (1,), (4,), [last], backwards)
        assert last[0] == winner
    with pytest.raises(RuntimeError, match="different barriers"):
        build.launch("hang", (1,), (4,), [np.int32(2)], False)
    with pytest.raises(TypeError, match="hang wants"):
        build.launch("hang", (1,), (4,), [np.int64(2)], False)
    with pytest.raises(ValueError, match="cannot be launched"):
        build.launch("race", (0,), (4,), [last], False)
    with pytest.raises(ValueError, match="longer"):
        build.launch("race", (1,), (4,), [last, last], False)
