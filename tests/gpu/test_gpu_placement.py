"""Which device a run lands on, and what it says when that is not the card."""

import sys
import threading
from pathlib import Path

import fake_cuml
import numpy as np
import pytest
from gpu_examples import assert_same_run, messy, numbers
from sklearn.ensemble import RandomForestClassifier

from gpuboruta import Boruta, DeviceError
from gpuboruta.forests.fast import selfcheck
from gpuboruta.forests.fast.kernels import cuda
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.placement import choose_device
from gpuboruta.runtime import cuda_program
from gpuboruta.runtime.device import CPU, Device, to_host

LARGE = (1_000_000, 100)


def boruta(forest="fast", **options):
    return Boruta(forest, n_estimators=4, max_iter=2, random_state=0, **options)


def choose(request, shape=LARGE):
    return choose_device(request, FastLibrary(), *shape)


def assert_card_refused(reason):
    with pytest.warns(UserWarning, match=f"Running on the CPU: .*{reason}"):
        assert choose("auto") == CPU
    with pytest.raises(DeviceError, match=f"Cannot use device='cuda': .*{reason}"):
        choose("cuda")
    assert choose("cpu") == CPU


def test_without_cupy_auto_is_silent(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert choose("auto") == CPU
    with pytest.raises(DeviceError, match=r"CuPy is not installed; run pip install .*cuda12"):
        boruta(device="cuda").fit(*numbers())


def test_cupy_that_cannot_be_imported(monkeypatch, tmp_path):
    (tmp_path / "cupy.py").write_text("raise ImportError('libcudart.so.12 is missing')")
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    assert_card_refused("libcudart")


def test_no_driver(emulated):
    emulated.ledger.n_cards = 0
    assert choose("auto", (2000, 60)) == CPU  # With no warning: a small table never looks for a card.
    assert_card_refused("driver version")


def test_kernels_that_do_not_compile(emulated, monkeypatch):
    monkeypatch.setattr(cuda_program, "_load_kernel", lambda xp, _, name: xp.RawKernel("#error no such card", name))
    assert_card_refused("do not run on cuda:0")


def test_kernels_that_compute_something_else(emulated, monkeypatch):
    monkeypatch.setattr(cuda, "shuffle_losses", lambda *_: None)
    assert_card_refused("failed their self-check")
    assert not selfcheck.has_warm_card()


def test_a_table_too_large_for_the_card(emulated):
    emulated.ledger.memory = 100 << 20
    assert_card_refused("GB on cuda:0")


def test_a_full_card_is_tried_again_later(emulated):
    emulated.ledger.memory = 100
    assert_card_refused("no free memory")
    emulated.ledger.memory = 16 << 30
    assert choose("auto") == Device(0)


def test_memory_that_runs_out_during_the_run(emulated):
    X, y = numbers(n_rows=2000)
    on_card = emulated.asarray(X)
    expected = boruta().fit(on_card, y)
    emulated.ledger.memory = 3 * X.nbytes  # Room to read the table back, and no more.
    with pytest.warns(UserWarning, match="does not fit cuda:0"):
        assert_same_run(expected, boruta().fit(on_card, y))
    with pytest.raises(DeviceError, match="does not fit cuda:0"):
        boruta(device="cuda").fit(X, y)


def test_small_tables_stay_on_the_cpu(emulated):
    assert boruta().fit(*numbers()).device_ == "cpu"
    assert choose("auto", (2000, 500)) == CPU
    assert not emulated.ledger.cards_used
    assert choose("auto") == Device(0)
    assert choose("auto", (2000, 500)) == Device(0)
    assert choose("auto", (300, 8)) == CPU


def test_the_self_check_runs_once(emulated):
    choose("cuda")
    launches = emulated.ledger.launches.copy()
    choose("cuda")
    assert emulated.ledger.launches == launches


@pytest.mark.parametrize("importance", ["evidence", "permutation"])
def test_a_second_card(emulated, monkeypatch, importance):
    monkeypatch.setattr(Device, "tile", 1 << 9)  # Many pieces.
    assert boruta(device="cuda:1", importance=importance, max_depth=2).fit(*messy()).device_ == "cuda:1"
    assert emulated.ledger.cards_used == {1}
    with pytest.raises(DeviceError, match="no cuda:2; this machine has 2"):
        choose("cuda:2")


@pytest.mark.parametrize("forest", ["fast", "random_forest"])
def test_cupys_pool_is_used_and_emptied_where_rapids_has_replaced_it(emulated, monkeypatch, forest):
    fake_cuml.install(monkeypatch, "25.12.00")
    choose("cuda")
    ledger = emulated.reset(allocator=print).ledger
    boruta(forest, device="cuda").fit(*messy())
    assert ledger.allocators_used == {emulated.get_default_memory_pool().malloc}
    assert ledger.pool_frees == 1
    assert emulated.cuda.get_allocator() is print


@pytest.mark.parametrize("on_card", [False, True])
def test_only_the_calling_thread_talks_to_the_card(emulated, monkeypatch, on_card):
    monkeypatch.setattr(Device, "tile", 1 << 9)
    X, y = numbers(dtype=np.int32)
    boruta(device="cuda", n_jobs=2).fit(emulated.asarray(X) if on_card else X, y)
    assert emulated.ledger.threads_used == {threading.get_ident()}


@pytest.mark.parametrize(("request_", "used"), [("auto", "cuda:1"), ("cuda:0", "cuda:0"), ("cpu", "cpu")])
def test_input_on_a_card_that_is_not_current(emulated, request_, used):
    X, y = numbers()
    on_card = Device(1).put((10 * X).astype(np.int32))
    fitted = Boruta(device=request_, n_estimators=4, max_iter=12, random_state=0).fit(on_card, y)
    chosen = fitted.transform(on_card)
    assert (fitted.device_, chosen.device.id) == (used, 1)
    np.testing.assert_array_equal(to_host(chosen), to_host(on_card)[:, :2])


@pytest.mark.parametrize(("version", "reason"), [(None, "need cuML"), ("25.10.00", "25.10.00 is too old")])
def test_a_card_without_a_usable_cuml(emulated, monkeypatch, version, reason):
    monkeypatch.setitem(sys.modules, "cuml", version and fake_cuml.install(monkeypatch, version))
    with pytest.warns(UserWarning, match=f"{reason}.*pip install"):
        assert boruta("random_forest").fit(*numbers()).device_ == "cpu"
    with pytest.raises(DeviceError, match=f"{reason}.*pip install"):
        boruta("random_forest", device="cuda").fit(*numbers())


def test_a_host_estimator_gets_host_arrays(emulated):
    X, y = numbers()
    assert boruta(RandomForestClassifier()).fit(emulated.asarray(X), y).device_ == "cpu"
    with pytest.raises(DeviceError, match="cannot take arrays on a GPU"):
        boruta(RandomForestClassifier(), device="cuda").fit(X, y)


def test_xgboost_gets_card_arrays(emulated, monkeypatch):
    xgboost, given = pytest.importorskip("xgboost"), []
    on_host = xgboost.XGBClassifier.fit

    def fit(self, X, y):
        given.append((type(X), X.device.id, self.device))
        return on_host(self.set_params(device="cpu"), X.get(), y)

    monkeypatch.setattr(xgboost, "build_info", lambda: {"USE_CUDA": False})
    assert boruta("xgboost", n_jobs=1).fit(*numbers()).device_ == "cpu"
    with pytest.raises(DeviceError, match="built without CUDA"):
        boruta("xgboost", device="cuda").fit(*numbers())
    monkeypatch.setattr(xgboost, "build_info", lambda: {"USE_CUDA": True})
    monkeypatch.setattr(xgboost.XGBClassifier, "fit", fit)
    assert boruta("xgboost", device="cuda:1", n_jobs=1).fit(*messy()).device_ == "cuda:1"
    assert set(given) == {(emulated.ndarray, 1, "cuda:1")}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_free_host_memory_honours_the_address_space_limit(monkeypatch):
    import resource

    assert 0 < CPU.free_memory() < 1024 * int(Path("/proc/meminfo").read_text().split()[1])
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = {resource.RLIMIT_AS: mapped + (64 << 20)}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (limits.get(kind, resource.RLIM_INFINITY),) * 2)
    assert CPU.free_memory() == pytest.approx(64 << 20, rel=0.25)
