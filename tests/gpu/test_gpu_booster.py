"""The booster's CUDA kernels compile, and give MinimalSubset the CPU's numbers however they are launched."""

import numpy as np
import pytest
from cuda_builds import ARCHITECTURES, compile_for_card, has_nvrtc
from gpu_examples import assert_same_run, messy

from gpuboruta import MinimalSubset
from gpuboruta.forests.booster.kernels import cpu, launch
from gpuboruta.runtime import cuda_program


@pytest.mark.skipif(not has_nvrtc(), reason="needs NVRTC")
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_booster_compiles_without_spills(architecture):
    kernels = compile_for_card(launch.PROGRAM.source(), cuda_program.OPTIONS, architecture)
    assert kernels.keys() == set(cpu.__all__)
    for used in kernels.values():
        assert 0 < used.registers * launch.THREADS <= 65536
        assert used.spilled_bytes == 0
        assert used.shared_bytes <= 48 << 10


def assert_devices_agree(X, y, n_features, **fit_options):
    runs = [MinimalSubset(n_features, device=name, random_state=0).fit(X, y, **fit_options) for name in ("cuda", "cpu")]
    assert_same_run(*runs)
    assert runs[0].result_.loss_curve == runs[1].result_.loss_curve
    return runs[0]


@pytest.fixture
def few_threads(monkeypatch):
    """The emulation pays for each thread of a block."""
    monkeypatch.setattr(launch, "THREADS", 32)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_both_devices_choose_alike(cupy, few_threads, task):
    X, y = messy(task, 700)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    selector = assert_devices_agree(X, y, 4, sample_weight=weights)
    assert set(selector.report_.index[:2]) == {"x0", "x1"}


def test_a_pair_and_more_columns_than_a_word_holds(cupy, few_threads):
    X = np.random.default_rng(0).normal(size=(300, 37))
    selector = assert_devices_agree(X, X[:, 5] * X[:, 35] > 0, 18)
    assert set(selector.report_.index[:2]) == {"x5", "x35"}


@pytest.mark.parametrize(("threads", "blocks", "backwards"), [(3, 2, False), (256, 8192, True)])
def test_launch_shape_changes_no_choice(emulated, monkeypatch, threads, blocks, backwards):
    emulated.ledger.backwards = backwards
    monkeypatch.setattr(launch, "THREADS", threads)
    monkeypatch.setattr(cuda_program, "MAX_BLOCKS", blocks)
    assert_devices_agree(*messy("regression", 6000), 2)


def test_survival_and_details_on_a_card(cupy, few_threads):
    X, y = messy("regression", 1500)
    events = np.random.default_rng(0).random(len(y)) < 0.7
    selector = assert_devices_agree(X, np.rec.fromarrays([events, np.exp(y)], names="event,time"), 3)
    assert selector.report_["importance"].iloc[0] > 100
