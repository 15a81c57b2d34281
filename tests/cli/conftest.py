import sys
import warnings

import pytest

from gpuboruta import make_demo
from gpuboruta.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, beside a train.csv, and gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    X, y, _ = make_demo()
    X.assign(Left=y).to_csv("train.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpuboruta", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
