"""Each kind of design, target and selector, timed through Python and the command on a small and a large table."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from internals import COMMAND, seconds
from scipy.signal import lfilter

import gpuboruta

SIZES = ((2000, 40), (400_000, 100))
FEATURES = {
    "Two classes": ("label", {}, []),
    "`groups`": ("label", {"groups": "subject"}, ["--group", "subject"]),
    "`time`": ("drift", {"time": "row"}, ["--time", "row"]),
    "A panel": ("drift", {"groups": "subject", "time": "day"}, ["--group", "subject", "--time", "day"]),
    "`covariates`": ("label", {"covariates": ["age", "site"]}, ["--adjust", "age", "--adjust", "site"]),
    "Survival": (["duration", "event"], {}, ["--target", "duration", "--event", "event"]),
    "Two targets": (["label", "amount"], {}, ["--target", "label", "--target", "amount"]),
    "`MinimalSubset`": ("label", {}, ["--method", "minimal"]),
}


def make_table(n_rows, n_columns):
    """The columns to judge, and those that state targets and designs."""
    rng, row = np.random.default_rng(0), np.arange(n_rows)
    X = pd.DataFrame(rng.standard_normal((n_rows, n_columns), np.float32)).add_prefix("c")
    signal, noise = X.iloc[:, :8].to_numpy() @ np.linspace(0.1, 0.6, 8), rng.normal(size=(4, n_rows))
    others = {
        "label": (signal + noise[0] > 0).astype(int),
        "amount": signal + noise[1],
        "drift": signal + lfilter([1], [1, -0.9], noise[2]),
        "duration": rng.exponential(np.exp(-signal)),
        "event": (rng.random(n_rows) < 0.6).astype(int),
        "row": row,
        "subject": row // 100,
        "day": row % 100,
        "age": noise[3],
        "site": rng.choice(list("abcde"), n_rows),
    }
    return X, pd.DataFrame(others)


def in_python(title, others):
    """A feature's selector, its target, and the further arguments of `fit`."""
    target, given, flags = FEATURES[title]
    selector = gpuboruta.MinimalSubset if "minimal" in flags else gpuboruta.Boruta
    task = "survival" if "--event" in flags else "auto"
    return selector(task=task, random_state=0), others[target], {name: others[key] for name, key in given.items()}


def _time(title, X, others, path):
    selector, y, design = in_python(title, others)
    fitting = seconds(lambda: selector.set_params(device="cpu").fit(X, y, **design), 2)
    target, _, flags = FEATURES[title]
    flags = flags if "--target" in flags else ["--target", target, *flags]
    X.join(others[[name for name in others if name in flags]]).to_parquet(path)
    command = [*COMMAND, "select", path, "--device", "cpu", *flags]
    return f"{fitting:.2g} s", f"{seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1):.2g} s"


def features(cap):
    """Seconds for `fit`, and for the whole command on a Parquet file."""
    yield "", *(f"{n:,} x {p}, {interface}" for n, p in SIZES for interface in ("Python", "command"))
    tables = [make_table(*size) for size in SIZES]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        for title in FEATURES:
            yield title, *(cell for X, others in tables for cell in _time(title, X, others, path))
