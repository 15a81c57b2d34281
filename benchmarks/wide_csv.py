"""The whole command on a very wide CSV, against reading it with NumPy."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from internals import COMMAND, seconds

N_ROWS, N_COLUMNS = 200, 200_000


def _write(path, number_format):
    """Row by row, since a child's peak memory starts at that of its parent."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        print("sample", *(f"g{j}" for j in range(N_COLUMNS)), "y", sep=",", file=file)
        for i in range(N_ROWS):
            row = rng.normal(size=N_COLUMNS).tolist()
            print(
                f"s{i}", *map(number_format.format, row), "ill" if row[0] + row[1] > 0 else "well", sep=",", file=file
            )


def _select(path):
    """The command's seconds and its peak memory in MB."""
    arguments = ["select", path, "--target", "y", "--keep", "sample", "--seed", "0", "--device", "cpu", "--quiet"]
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("The command failed.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def wide_csv(cap):
    """`select` on a 200 x 200,000 CSV. The aims: 5 times `numpy.loadtxt`, and 3 times the table plus 500 MB."""
    yield "Digits", "File", "`numpy.loadtxt`", "`select`", "Peak memory", "Allowed"
    allowed = 3 * N_ROWS * N_COLUMNS * 8 / 1e6 + 500
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wide.csv")
        for digits in (5, 17):
            _write(path, f"{{:.{digits}g}}")
            ours, peak = min(_select(path) for _ in range(2))
            numpy = seconds(lambda: np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, N_COLUMNS + 1)), 2)
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            yield (
                digits,
                size,
                f"{numpy:.1f} s",
                f"{ours:.1f} s ({ours / numpy:.1f}x)",
                f"{peak:.0f} MB",
                f"{allowed:.0f} MB",
            )
