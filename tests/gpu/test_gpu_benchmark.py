"""Both branches of the GPU benchmark, at toy sizes."""

import importlib.util
import sys
from pathlib import Path

import pytest

from gpuboruta.forests.fast import cuda


@pytest.fixture
def benchmark_script(emulated, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    spec = importlib.util.spec_from_file_location("gpu_benchmark", Path(__file__).parents[2] / "benchmarks" / "gpu.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    full_size = script.Boruta
    script.Boruta = lambda **options: full_size(n_estimators=2, max_iter=2, **options)
    script.toys = (script.Workload("madelon", 200, 24, "1 s"),), script.Workload("huge", 300, 30, "1 GB")
    return script


def test_with_a_card(benchmark_script, capsys):
    benchmark_script.run_tests = lambda *_: "1 passed"
    benchmark_script.time_peer = lambda *_: "over 10"
    assert benchmark_script.measure(*benchmark_script.toys)
    printed = capsys.readouterr().out
    assert printed.startswith("Emulated card")
    assert printed.count("| yes |") == 2
    benchmark_script.run_tests = lambda *_: "FAILED"
    assert not benchmark_script.measure((), benchmark_script.toys[1])


def test_with_a_card_that_fails_its_self_check(benchmark_script, capsys, monkeypatch):
    benchmark_script.run_tests = lambda *_: "FAILED"
    monkeypatch.setattr(cuda, "shuffle_losses", lambda *_: None)
    assert not benchmark_script.measure(*benchmark_script.toys)
    assert "failed their self-check" in capsys.readouterr().out


def test_without_a_card(benchmark_script, capsys):
    benchmark_script.estimate(*benchmark_script.toys)
    printed = capsys.readouterr().out
    assert "| madelon | 2 |" in printed
    assert "| madelon | T4 |" in printed
    assert "300 x 30 needs about" in printed
