import threading

from gpuboruta.runtime import progress
from gpuboruta.runtime.jit import inlined


def test_compiling_is_announced_once_and_only_beside_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_has_announced", threading.Event())
    counts = []
    for verbose in (0, 1, 1):
        with progress.progress_bar("Boruta", verbose):
            inlined(lambda x: x + 1).compile("int64(int64)")
        counts.append(capsys.readouterr().err.count("Compiling"))
    assert counts == [0, 1, 0]
