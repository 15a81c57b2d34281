"""XGBoost on a card. Its CPU build does the work, behind a stand-in that notes what a card would be given."""

import numpy as np
import pytest
from gpu_examples import numbers

from gpuboruta import Boruta, DeviceError
from gpuboruta.runtime.device import device_of, to_host

xgboost = pytest.importorskip("xgboost")

OUT_OF_MEMORY = (
    "[12:00:00] device_vector.cu:23: Memory allocation error on worker 0: std::bad_alloc: "
    "cudaErrorMemoryAllocation: out of memory\n- Free memory: 12MB"
)


@pytest.fixture
def given(emulated, monkeypatch):
    """Where each array that reaches XGBoost lives, and the device that each fit asks for."""
    seen = {"device": set(), "fit": set(), "validation": set(), "explained": set()}
    fit_on_host, matrix_on_host = xgboost.XGBClassifier.fit, xgboost.DMatrix

    def noted(role, X):
        seen[role].add(str(device_of(X)))
        return to_host(X)

    def fit(self, X, y, eval_set=(), **options):
        seen["device"].add(self.device)
        eval_set = [(noted("validation", held), labels) for held, labels in eval_set]
        return fit_on_host(self.set_params(device="cpu"), noted("fit", X), y, eval_set=eval_set, **options)

    monkeypatch.setattr(xgboost, "build_info", lambda: {"USE_CUDA": True})
    monkeypatch.setattr(xgboost.XGBClassifier, "fit", fit)
    monkeypatch.setattr(xgboost, "DMatrix", lambda X, **options: matrix_on_host(noted("explained", X), **options))
    return seen


def boruta(forest="xgboost", **options):
    return Boruta(forest, n_estimators=4, max_iter=2, random_state=0, n_jobs=1, **options)


@pytest.mark.parametrize(
    ("own", "asked", "used"),
    [
        ("gpu", "auto", "cuda:0"),
        ("cuda", "auto", "cuda:0"),
        ("gpu:1", "auto", "cuda:1"),
        ("cuda:1", "auto", "cuda:1"),
        ("cuda:1", "cuda", "cuda:1"),
        ("cuda:1", "cuda:0", "cuda:0"),
        ("cuda:1", "cpu", "cpu"),
        (None, "auto", "cpu"),
    ],
)
def test_a_users_device_counts_unless_the_selector_names_another(given, own, asked, used):
    fitted = boruta(xgboost.XGBClassifier(device=own), device=asked).fit(*numbers())
    assert {fitted.device_} == given["device"] == given["fit"] == {used}


def test_shap_values_and_early_stopping_read_rows_on_the_card(given):
    own = xgboost.XGBClassifier(early_stopping_rounds=2)
    on_card = boruta(own, importance="shap", device="cuda:1").fit(*numbers())
    assert all(places == {"cuda:1"} for places in given.values())
    on_cpu = boruta(own, importance="shap", device="cpu").fit(*numbers())
    np.testing.assert_array_equal(on_card.history_, on_cpu.history_)


@pytest.mark.parametrize("step", ["fit", "explain"])
def test_a_card_that_runs_out_of_memory_hands_over_to_the_cpu(given, monkeypatch, step):
    owner, name, place = (xgboost.XGBClassifier, "fit", 1) if step == "fit" else (xgboost, "DMatrix", 0)
    original = getattr(owner, name)

    def failing(*arguments, **options):
        if device_of(arguments[place]).is_gpu:
            raise xgboost.core.XGBoostError(OUT_OF_MEMORY)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)
    with pytest.warns(UserWarning, match="does not fit cuda:0"):
        assert boruta(importance="shap").fit(*numbers()).device_ == "cpu"
    with pytest.raises(DeviceError, match="does not fit cuda:0"):
        boruta(importance="shap", device="cuda").fit(*numbers())
