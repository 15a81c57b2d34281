"""One run from start to end: table, device, forest, method, result. Does not import scikit-learn, which is slow to."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta import __version__
from gpuboruta.data.table import read_table
from gpuboruta.errors import InputError
from gpuboruta.forests.base import IMPORTANCE_NAMES, Settings
from gpuboruta.forests.catalogue import find_library
from gpuboruta.forests.interface import Extent, ForestLibrary
from gpuboruta.methods.base import Findings, Method
from gpuboruta.placement import Site, give_up_card
from gpuboruta.report.text import METHOD_TITLES
from gpuboruta.result import DECISIONS, Result
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import count_threads
from gpuboruta.runtime.progress import Progress

_UNRECORDED = ("client", "random_state", "verbose")


def run(method: Method, X: Any, y: Any, sample_weight: Any = None) -> Result:
    """Run a method on a table."""
    start = time.perf_counter()
    method.check()
    seed, n_threads = draw_run_seed(method.random_state), count_threads(method.n_jobs)
    kind = find_library(method.forest, _estimator_threads(method), method.shuffles_columns)
    settings, task = _settings(method, kind), kind.task if method.task == "auto" else method.task
    if method.client is None:
        table = read_table(X, y, task, sample_weight, method.class_weight)
        site = Site(kind, table, n_threads)
    else:
        from gpuboruta.cluster.site import ClusterSite

        with method.client.as_current():
            table = read_table(X, y, task, sample_weight, method.class_weight, partitioned=True)
        site = ClusterSite(kind, table, n_threads, method.client)

    def attempt(device: Device) -> Findings:
        preparing, selecting = np.random.default_rng(seed).spawn(2)
        progress = Progress(METHOD_TITLES[method.name], method.verbose)
        with contextlib.closing(progress), site.open_pool(device, preparing) as (pool, n_rows):
            forest = kind.open(pool, settings, Extent(n_rows, table.n_columns, table.target.layout))
            return method.select(forest, selecting, progress.show)

    device, findings = site.choose_device(method.device), None
    try:
        findings = attempt(device)
    except MemoryError as error:
        if not device.is_gpu:
            raise
        give_up_card(method.device, f"the table does not fit {device} ({error})")
    if findings is None:
        device = site.choose_device("cpu")
        findings = attempt(device)

    names = table.names.rename("feature")
    return Result(
        method=method.name,
        report=_report(findings, names),
        history=pd.DataFrame(findings.history, _steps(findings.history), names, copy=False),
        null_history=pd.DataFrame(findings.null_history, _steps(findings.null_history), ["min", "mean", "max"]),
        null_name=findings.null_name,
        importance_name=IMPORTANCE_NAMES[settings.importance],
        task=table.target.task,
        n_classes=table.target.n_classes,
        n_rows=table.n_rows,
        device=str(device),
        n_iter=findings.n_iter,
        stop_reason=findings.stop_reason,
        seconds=time.perf_counter() - start,
        seed=seed,
        settings=_record(method),
        version=__version__,
    )


def draw_run_seed(random_state: Any) -> int:
    """An integer that repeats the run."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return int(random_state)


def _settings(method: Method, kind: ForestLibrary) -> Settings:
    usable = [name for name in method.preferred_importances if name in kind.importances]
    if method.importance not in ("auto", *usable):
        raise InputError(f"This forest cannot give importance={method.importance!r}; it offers {usable}.")
    sizes = {"n_estimators": method.trees(), "max_depth": method.max_depth, "max_features": method.max_features}
    # cuML reads NumPy integers as fractions.
    plain: dict[str, Any] = {k: v.item() if isinstance(v, np.generic) else v for k, v in sizes.items()}
    return Settings(importance=usable[0] if method.importance == "auto" else method.importance, **plain)


def _estimator_threads(method: Method) -> int | None:
    """Unless `n_jobs` is given, a user's estimator keeps its own, and a Dask job takes one thread."""
    if method.n_jobs is None and method.client is not None:
        return 1
    return count_threads(method.n_jobs) if method.n_jobs is not None or isinstance(method.forest, str) else None


def _report(findings: Findings, names: pd.Index) -> pd.DataFrame:
    order = np.lexsort((-findings.importance, -findings.decisions))
    numbers = {"importance": findings.importance.astype(np.float64), **findings.statistics}
    decisions = pd.Series(DECISIONS).array.take(1 - findings.decisions[order])
    return pd.DataFrame({"decision": decisions, **{k: v[order] for k, v in numbers.items()}}, names[order])


def _steps(history: np.ndarray) -> pd.Index:
    return pd.RangeIndex(1, len(history) + 1, name="round")


def _record(method: Method) -> dict[str, Any]:
    """The options as plain data, so that a stored result needs no other library to open."""
    values = {f.name: getattr(method, f.name) for f in dataclasses.fields(method) if f.name not in _UNRECORDED}
    if not isinstance(method.forest, str):
        values["forest"] = " ".join(repr(method.forest).split())
    return values
