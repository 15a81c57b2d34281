"""The CUDA kernels compile, and give the integers of the CPU kernels however they are launched."""

import numpy as np
import pytest
from cuda_builds import ARCHITECTURES, HostBuild, compile_for_card, has_nvrtc
from gpu_examples import messy, numbers

from gpuboruta.data.edges import SAMPLED_ROWS
from gpuboruta.data.table import read_table
from gpuboruta.forests.fast import bits, layout, selfcheck
from gpuboruta.forests.fast.all_pairs import cut_in_halves, score_span
from gpuboruta.forests.fast.evidence import marginal_evidence, tally_columns
from gpuboruta.forests.fast.growing import TreeParams, grow_grove, node_losses
from gpuboruta.forests.fast.kernels import cpu, cuda
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime import cuda_program, upload
from gpuboruta.runtime.device import CPU, Device, to_host
from gpuboruta.runtime.pool import Threads, spans
from gpuboruta.stats.shadows import Columns

CARD = Device(0)
needs_nvrtc = pytest.mark.skipif(not has_nvrtc(), reason="needs NVRTC")


@needs_nvrtc
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_kernels_compile_without_spills(architecture):
    kernels = compile_for_card(cuda.PROGRAM.source(), cuda_program.OPTIONS, architecture)
    assert kernels.keys() == set(cpu.__all__)
    for used in kernels.values():
        assert 0 < used.registers * layout.MAX_THREADS <= 65536
        assert used.spilled_bytes == 0


@needs_nvrtc
def test_bad_source_does_not_compile():
    with pytest.raises(RuntimeError, match="undefined"):
        compile_for_card(cuda.PROGRAM.source().replace("__popcll", "popcount"), cuda_program.OPTIONS, "sm_75")


def test_self_check_holds_on_both_devices(cupy):
    assert selfcheck.checksum(CARD) == selfcheck.checksum(CPU) == selfcheck.CHECKSUM


def packed_on(device, X, y):
    return pack_table(read_table(X, y), device, Threads(2), 0)


def kernel_outputs(device, n_rows, block, importance):
    """Every array that the kernels write: the evidence, then the integers."""
    packed, rng = packed_on(device, *messy("regression", n_rows)), np.random.default_rng(2)
    sources = rng.integers(10, size=(2, 20), dtype=np.int32)
    shifts = rng.integers(bits.max_shift(n_rows) + 1, size=(2, 20), dtype=np.int32)
    first_round, view = Columns(sources[0], shifts[0]), TargetView(held_half=1, adjusted_for=(0, 1))
    params = TreeParams(importance, 4, (3, 150, 20, 7, 1), 4, block)
    grove = grow_grove(packed, Columns(sources, shifts), np.array([5, 2**31 - 1]), slice(9, 13), params, view)
    table = packed.cuts, packed.sizes, packed.missing, tally_columns(packed, first_round, view).sums
    trees = grove.best_splits, grove.trees, node_losses(packed, grove, view)
    return [to_host(array) for array in (marginal_evidence(packed, first_round, view), *table, *trees)]


def assert_kernels_agree(n_rows, block):
    for importance in ("gini", "evidence"):
        expected_evidence, *expected = kernel_outputs(CPU, n_rows, block, importance)
        assert (expected[-2][..., layout.COLUMN] >= 0).sum() > 8
        assert expected[-1][..., 1:].any()
        evidence, *integers = kernel_outputs(CARD, n_rows, block, importance)
        np.testing.assert_allclose(evidence, expected_evidence, rtol=1e-13, atol=1e-13)
        for found, wanted in zip(integers, expected, strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(("n_rows", "block"), [(63, 1), (256, 4), (9001, 47), (9001, 141)])
def test_kernels_give_the_cpus_integers(cupy, n_rows, block):
    assert_kernels_agree(n_rows, block)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(63, 203), (3000, 9)])
def test_all_pairs_give_the_cpus_integers(cupy, n_rows, n_columns):
    X, y = numbers(n_rows=n_rows, n_columns=n_columns)
    y = (X[:, 3] * X[:, -1] > 0) & (y | (X[:, 4] > -1))

    def best_pairs(device):
        packed = packed_on(device, X, y)
        halves = cut_in_halves(packed, to_host(packed.rows(None)), packed.encoded(None).questions[0])
        return np.stack([to_host(score_span(packed, halves, span)) for span in spans(n_columns, 70)])

    expected = best_pairs(CPU)
    assert expected[0, 3] > 0
    np.testing.assert_array_equal(best_pairs(CARD), expected)


@pytest.mark.parametrize(("threads", "blocks", "words"), [(1, 1, 1), (7, 3, 2), (32, 5, 1), (256, 100, 64)])
def test_launch_shape_changes_nothing(cupy, monkeypatch, threads, blocks, words):
    monkeypatch.setattr(cuda, "THREADS", threads)
    monkeypatch.setattr(cuda, "WORDS_PER_LANE", words)
    monkeypatch.setattr(cuda, "STRETCH", 5 * words)
    monkeypatch.setattr(cuda_program, "MAX_BLOCKS", blocks)
    assert_kernels_agree(1500, 10)


@pytest.mark.parametrize("threads", [5, 64])
def test_order_of_threads_changes_nothing(emulated, monkeypatch, threads):
    emulated.ledger.backwards = True
    monkeypatch.setattr(cuda, "THREADS", threads)
    assert_kernels_agree(1500, 10)


def test_scarce_scratch_memory_changes_nothing(cupy, monkeypatch):
    monkeypatch.setattr(cuda, "SCRATCH_BYTES", 1)
    assert_kernels_agree(1500, 10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
def test_cuts_beside_zero_survive_flushed_denormals(cupy, dtype):
    X, y = numbers()
    X = np.column_stack([np.round(X), -1 * (X > 1), X > 1]).astype(dtype)
    np.testing.assert_array_equal(to_host(packed_on(CARD, X, y).cuts), packed_on(CPU, X, y).cuts)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_values_are_cut_as_on_the_cpu(cupy, dtype):
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    sizes = np.array(
        [0, limits.smallest_subnormal, 5 * limits.smallest_subnormal, 1, limits.max, np.inf, np.nan], dtype
    )
    values = np.concatenate([sizes, -sizes])
    X = np.column_stack([rng.choice(rng.choice(values, 1 + j % 6), 200) for j in range(60)])
    y = np.arange(200) % 2
    np.testing.assert_array_equal(to_host(packed_on(CARD, X, y).cuts), packed_on(CPU, X, y).cuts)


def test_a_gap_outside_the_sampled_rows(cupy):
    X, y = numbers(n_rows=SAMPLED_ROWS + 100, n_columns=3)
    X[-3, 0] = np.nan
    np.testing.assert_array_equal(to_host(packed_on(CARD, X, y).cuts), packed_on(CPU, X, y).cuts)


@pytest.mark.parametrize("piece_bytes", [1, 1000, 1 << 20])
@pytest.mark.parametrize("order", "CF")
def test_a_block_arrives_whole_through_two_buffers(cupy, monkeypatch, order, piece_bytes):
    monkeypatch.setattr(upload, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(upload, "_SHARE_BYTES", 100)
    block = np.asarray(numbers()[0], order=order)[::-2, 1:6]
    np.testing.assert_array_equal(upload.upload(block, CARD, Threads(3)).get(), block, strict=True)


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
