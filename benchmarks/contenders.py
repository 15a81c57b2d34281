"""Each package with its default or recommended settings, measured in a process of its own under a time cap."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import problems


def ours(problem, seed, method="Boruta", **options):
    import gpuboruta

    selector = getattr(gpuboruta, method)(random_state=seed, device="cpu", **options)
    return selector.fit(problem.X, problem.y, problem.weights).support_


def bankai(problem, seed, bins=None):
    from bankai_boruta import BankaiBoruta
    from bankai_random_forest import BankaiRandomForestClassifier

    options = {"extra_trees": True, "importance_type": "gain", "max_depth": 6, "n_jobs": -1}
    forest = bins and BankaiRandomForestClassifier(extra_trees_backend="binned", max_bins=bins, **options)
    weights = {} if problem.weights is None else {"sample_weight": problem.weights}
    return BankaiBoruta(forest, random_state=seed).fit(problem.X, problem.y, **weights).support_


def fru(problem, seed):
    from boruta_fru import Boruta

    if problem.weights is not None:
        raise TypeError("takes no weights")
    y = pd.Series(problem.y) if problem.y.dtype.kind == "f" else pd.Series(problem.y).astype(str).astype("category")
    selector, X = Boruta(seed=seed), pd.DataFrame(problem.X).rename(columns=str)
    selector.fit(X.assign(**{name: X[name].cat.rename_categories(str) for name in X.select_dtypes("category")}), y)
    return selector.final_decision() == "Confirmed"


def borutapy(problem, seed, package="boruta"):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if problem.weights is not None:
        raise TypeError("takes no weights")
    kind = RandomForestRegressor if problem.y.dtype.kind == "f" else RandomForestClassifier
    forest = kind(max_depth=5, max_features="sqrt", n_jobs=-1)
    return __import__(package).BorutaPy(forest, "auto", random_state=seed).fit(problem.X, problem.y).support_


PEERS = {
    "bankai": ("bankai", {}),
    "bankai binned": ("bankai", {"bins": 63}),
    "boruta-fru": ("fru", {}),
    "BorutaPy": ("borutapy", {}),
}


class Outcome(NamedTuple):
    seconds: float = np.inf
    megabytes: float = 0
    """Peak memory beyond what the process held with the table made."""
    selected: tuple[int, ...] = ()
    true: float = 0
    false: float = 0
    failure: str = ""

    def __str__(self):
        return self.failure or f"{self.seconds:.3g} s, {self.megabytes:.0f} MB, {self.true:.3g} + {self.false:.3g}"


def measure(contender, problem, seeds=(0,), cap=600, environment=None, **options) -> Outcome:
    """Median time, highest memory and mean counts over the seeds. Each fit may take `cap` seconds."""
    request = json.dumps([contender, problem, list(seeds), cap, options])
    command = [sys.executable, __file__, request]
    child = subprocess.run(command, capture_output=True, text=True, env=os.environ | (environment or {}))
    runs = [Outcome(*json.loads(line[1:])) for line in child.stdout.splitlines() if line.startswith("=")]
    if len(runs) < len(seeds):
        if child.returncode == -signal.SIGALRM:
            return Outcome(cap, failure=f"over {cap} s")
        return Outcome(failure="not installed" if "ModuleNotFoundError" in child.stderr else "refuses or fails")
    seconds, megabytes, selected, true, false, _ = zip(*runs, strict=True)
    return Outcome(np.median(seconds), max(megabytes), selected[0], np.mean(true), np.mean(false))


def _megabytes(field):
    return int(re.search(field + r":\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _child(contender, name, seeds, cap, options):
    warnings.simplefilter("ignore")
    fit = globals()[contender]
    # Imports, compiling and thread start-up are not timed, for any package.
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 200) if contender == "ours" else (200, 3)).astype(np.float32)
    X[:, -1] = np.round(10 * X[:, -1])  # Whole numbers have kernels of their own.
    if contender in ("ours", "bankai") and "forest" not in options:
        fit(problems.Problem(X, (X[:, 0] > 0).astype(int), None), 0, **options)
    else:
        __import__("sklearn.ensemble")
    for seed in seeds:
        problem = problems.make(name, seed)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before, start = _megabytes("VmRSS"), time.perf_counter()
        signal.alarm(cap)  # Its default action ends the process, even inside native code.
        support = np.asarray(fit(problem, seed, **options))
        seconds = time.perf_counter() - start
        signal.alarm(0)
        true, false = (int((support & mask).sum()) for mask in (problem.relevant, ~problem.relevant))
        row = [seconds, _megabytes("VmHWM") - before, np.flatnonzero(support).tolist(), true, false]
        print("=" + json.dumps(row), flush=True)


if __name__ == "__main__":
    _child(*json.loads(sys.argv[1]))
