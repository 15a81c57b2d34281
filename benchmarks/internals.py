"""Tables about gpuboruta alone: threads, the inner loop, start-up, interfaces and Dask. Rows come header first."""

from __future__ import annotations

import contextlib
import cProfile
import os
import pstats
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import problems
from contenders import measure

import gpuboruta

COMMAND = [sys.executable, "-m", "gpuboruta"]


def seconds(action, repeats=3):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def _fit(X, y, **options):
    return gpuboruta.Boruta(random_state=0, device="cpu", **options).fit(X, y)


def threads(cap):
    """One thread against two; beside a busy process; and with the processor's vector popcount left unused."""
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    features.update({name: False for name in features if name.startswith("avx512")})
    yield "Problem", "1 thread", "2 threads", "Gain", "Beside a busy process", "Without AVX-512"
    for name in ("mixed", "madelon", "expression", "tall") if problems.suite() else ("plain:200000:200",):
        one, two = (measure("ours", name, [0] * 3, n_jobs=count).seconds for count in (1, 2))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                busy = measure("ours", name, [0] * 3, n_jobs=2).seconds
            finally:
                other.kill()
        plain = measure("ours", name, [0] * 3, environment={"NUMBA_CPU_FEATURES": features.flatten()}, n_jobs=2)
        yield name, f"{one:.3g} s", f"{two:.3g} s", f"{one / two:.2f}x", f"{busy:.3g} s", f"{plain.seconds:.3g} s"


def inner_loop(cap):
    """The shares of one thread's time that the kernels take."""
    from gpuboruta.forests.fast.kernels import cpu

    stages = {
        "Binning": ("sample_quantiles", "write_cuts"),
        "Single columns": ("sum_above", "marginal_tests"),
        "Trees": ("grow_trees",),
        "All pairs": ("score_pairs",),
    }
    yield "Problem", *stages, "The rest"
    for name in ("mixed", "madelon", "expression", "tall") if problems.suite() else ("plain:200000:200",):
        X, y, *_ = problems.make(name, 0)
        _fit(X, y)
        spent = Counter()
        with contextlib.ExitStack() as patches:
            for stage, kernels in stages.items():
                for kernel in kernels:
                    patches.enter_context(mock.patch.object(cpu, kernel, _timed(getattr(cpu, kernel), spent, stage)))
            _timed(_fit, spent, "all")(X, y, n_jobs=1)
        shares = [spent[stage] / spent["all"] for stage in stages]
        yield name, *(f"{share:.0%}" for share in (*shares, 1 - sum(shares)))


def _timed(function, spent, key):
    def timed(*arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        spent[key] += time.perf_counter() - start
        return result

    return timed


def _command(*arguments, environment=None, repeats=3):
    options = {"check": True, "capture_output": True, "env": os.environ | (environment or {})}
    return f"{seconds(lambda: subprocess.run([*COMMAND, *map(str, arguments)], **options), repeats):.2f} s"


def _mixed_table(n_rows, rng):
    """Of 100 columns: 60 floats, 20 integers, 15 categories and 5 dates."""
    import pyarrow as pa

    words = pa.array([f"level{i}" for i in range(40)])
    columns = [
        *(pa.array(rng.normal(size=n_rows).round(4), mask=rng.random(n_rows) < 0.02) for _ in range(60)),
        *(rng.integers(1000, size=n_rows) for _ in range(20)),
        *(words.take(rng.integers(3 + 2 * j, size=n_rows)) for j in range(15)),
        *(np.datetime64("2020-01-01") + rng.integers(2000, size=n_rows) for _ in range(5)),
    ]
    return pa.table(
        [*columns, columns[60] + rng.integers(1000, size=n_rows) > 999], [*map("c{}".format, range(100)), "y"]
    )


def command_line(cap):
    """Whole processes, and reading a 1,000,000 x 100 CSV of mixed types."""
    import pyarrow.csv

    from gpuboruta.cli.flags import ColumnFlags
    from gpuboruta.cli.loading import load
    from gpuboruta.data.table import read_table
    from gpuboruta.io.read_options import ReadOptions
    from gpuboruta.runtime.device import CPU

    def read_and_encode(path):
        data = load(path, ColumnFlags(["y"]), ReadOptions())
        table = read_table(data.X, data.role("target"))
        with contextlib.closing(gpuboruta.runtime.pool.Threads(gpuboruta.runtime.pool.count_threads(None))) as pool:
            pool.starmap(lambda span: table.container.read(span) and None, [(span,) for span in table.chunks(CPU)])

    yield "Task", "Time"
    with tempfile.TemporaryDirectory() as folder:
        yield "`--help`", _command("--help")
        yield "`demo`, first run with compiling", _command("demo", environment={"NUMBA_CACHE_DIR": folder}, repeats=1)
        yield "`demo`, later", _command("demo", environment={"NUMBA_CACHE_DIR": folder})
        yield "`demo --out report.html`", _command("demo", "--out", Path(folder, "report.html"))
        path = Path(folder, "table.csv")
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(_mixed_table(1_000_000, np.random.default_rng(0)), path, options)
        alone, ours = seconds(lambda: pyarrow.csv.read_csv(path)), seconds(lambda: read_and_encode(path))
        yield "The CSV: Arrow's reader alone", f"{alone:.2f} s"
        yield "The CSV: read, checked and encoded as numbers", f"{ours:.2f} s ({ours / alone:.2f}x)"
        yield "The CSV: `select`", _command("select", path, "--target", "y", "--seed", 0, repeats=1)


def interfaces(cap):
    """`fit` and `transform` for each container, and the plots."""
    import matplotlib.pyplot as plt
    import polars as pl
    import pyarrow as pa
    import scipy.sparse

    sizes = (1000, 50), (200_000, 200), (200, 20_000)
    containers = {
        "NumPy": lambda frame: np.ascontiguousarray(frame),
        "pandas": lambda frame: frame,
        "polars": pl.from_pandas,
        "pyarrow": pa.table,
        "SciPy CSR": lambda frame: scipy.sparse.csr_array(frame.to_numpy()),
    }
    cells = {name: [] for name in (*containers, "`plot`", "`plot_history`")}
    for size in sizes:
        X, y, *_ = problems.plain(np.random.default_rng(0), *size)
        for name, convert in containers.items():
            data = convert(pd.DataFrame(X).add_prefix("c"))
            selector = _fit(data, y)
            fit, transform = seconds(lambda: _fit(data, y), 1), seconds(lambda: selector.transform(data))  # noqa: B023
            cells[name].append(f"{fit:.2f} s, {1000 * transform:.1f} ms")
        for plot in (selector.plot, selector.plot_history):
            cells[f"`{plot.__name__}`"].append(f"{seconds(lambda: plot().figure.canvas.draw(), 2):.2f} s")  # noqa: B023
            plt.close("all")
    yield "", *(f"{n_rows:,} x {n_columns:,}" for n_rows, n_columns in sizes)
    for name, row in cells.items():
        yield name, *row


def forests(cap):
    """Five rounds on 10,000 x 100 with each forest, and the share of that outside the library's own fit."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier

    X, y, *_ = problems.plain(np.random.default_rng(0), 10_000, 100)
    yield "Task", "Time", "Note"
    for forest in ("random_forest", "xgboost", "lightgbm"):
        _fit(X[:200], y[:200], forest=forest, max_iter=1)
        with cProfile.Profile() as profile:
            total = seconds(lambda: _fit(X, y, forest=forest, max_iter=5), 1)  # noqa: B023
        stats = pstats.Stats(profile).stats
        inside = max(entry[3] for key, entry in stats.items() if key[2] == "measure")
        yield f"forest='{forest}'", f"{total:.1f} s", f"{1 - inside / total:.1%} ours"
    gpuboruta.adaboost_importance(X[:200], y[:200], mfinal=1)
    for depth in (1, 3):
        options = {"mfinal": 20, "maxdepth": depth, "boos": False, "cp": -1, "minsplit": 0}
        ours = seconds(lambda: gpuboruta.adaboost_importance(X, y, **options))  # noqa: B023
        other = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), n_estimators=20)
        lead = seconds(lambda: other.fit(X, y), 1) / ours  # noqa: B023
        yield f"`adaboost_importance`, 20 trees of depth {depth}", f"{ours:.2f} s", f"{lead:.0f}x scikit-learn's"
    pipeline = make_pipeline(gpuboruta.Boruta(random_state=0, device="cpu"), DecisionTreeClassifier(max_depth=1))
    one, two = (seconds(lambda: cross_val_score(pipeline, X, y, cv=6, n_jobs=count)) for count in (1, 2))  # noqa: B023
    yield "6-fold cross-validation, two processes", f"{two:.2f} s", f"{one:.2f} s in one"


def cluster(cap):
    """One-thread Dask workers on loopback. Bytes are those of the pickled jobs and results."""
    import pickle

    from distributed import Client, LocalCluster

    from gpuboruta.runtime import dask_pools

    X, y, *_ = problems.make("tall" if problems.suite() else "plain:200000:200", 0)
    moved, run_jobs = [], dask_pools.CopiedPool.map

    def weighed(pool, function, jobs, shards=None):
        results = run_jobs(pool, function, jobs, shards)
        moved.append(len(pickle.dumps((jobs, results))))
        return results

    small = problems.make("plain:5000:100", 0)
    slow = {"forest": "random_forest", "n_estimators": 30, "max_iter": 8}
    yield (
        "Workers",
        "Time",
        "kB moved per round",
        "With permutation scores",
        "With scikit-learn's forest on 5,000 x 100",
    )
    for count in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=count, silence_logs=40, **options) as local, Client(local) as client:
            moved.clear()
            with mock.patch.object(dask_pools.CopiedPool, "map", weighed):
                n_rounds = _fit(X, y, client=client).n_iter_
            own = seconds(lambda: _fit(X, y, client=client))
            longer = seconds(lambda: _fit(X, y, client=client, importance="permutation", max_iter=8))
            other = seconds(lambda: _fit(small.X, small.y, client=client, **slow))
            yield count, f"{own:.2f} s", f"{sum(moved) / n_rounds / 1000:.1f}", f"{longer:.2f} s", f"{other:.2f} s"
