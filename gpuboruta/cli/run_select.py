"""The `select` and `demo` commands."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from gpuboruta import engine
from gpuboruta.cli.flags import NO_TIME, ColumnFlags, MethodFlags, ReduceFlags, ReportFlags, RunFlags, typed_flags
from gpuboruta.cli.loading import load
from gpuboruta.cli.reducing import Reducer
from gpuboruta.data.design.stated import StatedDesign
from gpuboruta.demo import make_demo
from gpuboruta.errors import InputError
from gpuboruta.io.atomic import check_outputs
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.writing import check_writable
from gpuboruta.methods.base import Method
from gpuboruta.methods.boruta import BorutaMethod
from gpuboruta.methods.minimal import MinimalMethod
from gpuboruta.methods.permutation_test import PermutationMethod
from gpuboruta.methods.r2vim import R2VIMMethod
from gpuboruta.methods.vita import VitaMethod
from gpuboruta.report.saving import check_report_format, save_report
from gpuboruta.report.summary import summary_text
from gpuboruta.result import Decision, Result
from gpuboruta.runtime.device import is_installed
from gpuboruta.runtime.pool import count_threads

if TYPE_CHECKING:
    from distributed import Client

METHODS = {method.name: method for method in (BorutaMethod, MinimalMethod, VitaMethod, R2VIMMethod, PermutationMethod)}


def run_select(
    file: Path,
    columns: ColumnFlags,
    run: RunFlags,
    reports: ReportFlags,
    reducing: ReduceFlags,
    method_flags: MethodFlags,
    reading: ReadOptions,
) -> None:
    """Everything that can be checked is checked before the work starts."""
    if (reducing.test is None) != (reducing.test_reduced is None):
        raise InputError("--test and --test-reduced go together: the table to reduce, and where to write it.")
    method = _build_method(run, method_flags, reports.quiet)
    if columns.event:
        if len(columns.target) > 1 or method.task not in ("auto", "survival"):
            raise InputError("--event is for survival: it goes with one --target, the time, and no other --task.")
        method.task = "survival"
    tables = list(filter(None, (reducing.reduced, reducing.test_reduced)))
    inputs = list(filter(None, (file, columns.samples, reducing.test)))
    _check_paths(reports.out or [], tables, inputs)
    pa.set_cpu_count(count_threads(method.n_jobs))
    data = load(file, columns, reading, reducing.keep or [])
    reducer = Reducer(data, reducing)
    covariates = data.roles["adjust"] if columns.adjust else None
    design = StatedDesign(data.role("group"), False if columns.time == NO_TIME else data.role("time"), covariates)
    with _connect(run.scheduler) as method.client:
        result = engine.run(method, data.X, data.y, data.role("weight"), design)
    _publish(result, reports, reducer)


def run_demo(run: RunFlags, reports: ReportFlags, method_flags: MethodFlags) -> None:
    _check_paths(reports.out or [], [], [])
    X, y, relevant = make_demo()
    result = engine.run(_build_method(run, method_flags, reports.quiet), X, y)
    _publish(result, reports)
    found = set(_confirmed(result))
    n_right = len(found.intersection(relevant))
    print(f"\nFound {n_right} of the {len(relevant)} relevant columns, and {len(found) - n_right} others.")


def _build_method(run: RunFlags, flags: MethodFlags, quiet: bool) -> Method:
    name = run.method.lower()
    if name not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {name!r}.")
    method = METHODS[name](random_state=run.seed, verbose=0 if quiet else None)
    accepted = [field.name for field in dataclasses.fields(method)]
    for option, value in typed_flags(flags).items():
        if option not in accepted:
            raise InputError(f"--{option.replace('_', '-')} does not apply to --method {name}.")
        setattr(method, option, value)
    if isinstance(method, MinimalMethod):
        if run.scheduler is not None:
            raise InputError("--scheduler does not apply to --method minimal, which runs on one machine.")
        if run.top is not None and run.top < 1:
            raise InputError(f"--top must be at least 1, not {run.top}.")
        method.n_features = run.top
    elif run.top is not None:
        raise InputError(f"--top does not apply to --method {name}. Add --method minimal.")
    elif count := flags.max_features:
        with contextlib.suppress(ValueError):
            method.max_features = int(count) if count.isdigit() else float(count)
    method.check()
    return method


def _check_paths(reports: list[Path], tables: list[Path], inputs: list[Path]) -> None:
    check_outputs([*reports, *tables], inputs)
    for path in reports:
        check_report_format(path)
    for path in tables:
        check_writable(path)


@contextlib.contextmanager
def _connect(scheduler: str | None) -> Iterator[Client | None]:
    if scheduler is None:
        yield None
        return
    if not is_installed("distributed"):
        raise InputError('--scheduler needs Dask. Run: pip install "dask[distributed]"')
    from gpuboruta.runtime.dask_pools import connect

    with connect(scheduler) as client:
        yield client


def _publish(result: Result, reports: ReportFlags, reducer: Reducer | None = None) -> None:
    try:
        for path in reports.out or []:
            save_report(result, path)
        if reducer:
            reducer.write(_confirmed(result))
    finally:  # The files come first, since a closed pipe ends the command; a full disk must not hide the summary.
        if not reports.quiet:
            print(summary_text(result))


def _confirmed(result: Result) -> list[str]:
    return result.report.index[result.has(Decision.CONFIRMED) | result.kept[result.positions]].tolist()
