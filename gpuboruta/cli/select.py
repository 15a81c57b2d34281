"""The `select` and `demo` commands."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpuboruta import engine
from gpuboruta.cli.loading import Loaded, load, load_test, take_fields
from gpuboruta.demo import make_demo
from gpuboruta.errors import InputError
from gpuboruta.io.atomic import check_outputs
from gpuboruta.io.names import find_column, matching
from gpuboruta.io.options import ReadOptions
from gpuboruta.io.writing import check_writable_format, write_table
from gpuboruta.methods.base import Method
from gpuboruta.methods.boruta import BorutaMethod
from gpuboruta.methods.permutation_test import PermutationMethod
from gpuboruta.methods.r2vim import R2VIMMethod
from gpuboruta.methods.vita import VitaMethod
from gpuboruta.report.saving import check_report_format, save_report
from gpuboruta.report.summary import summary_text
from gpuboruta.result import Decision, Result
from gpuboruta.runtime.device import is_installed
from gpuboruta.runtime.pool import count_threads

METHODS = {method.name: method for method in (BorutaMethod, VitaMethod, R2VIMMethod, PermutationMethod)}
_NOT_FOR_METHODS = {"target", "ignore", "keep", "weight", "scheduler", *ReadOptions.__dataclass_fields__}


def run_select(given: dict[str, Any]) -> None:
    """Everything that can be checked is checked before the work starts."""
    file, reports, quiet = given.pop("file"), given.pop("out", []), given.pop("quiet", False)
    reduced, test, test_reduced = (given.pop(name, None) for name in ("reduced", "test", "test_reduced"))
    if (test is None) != (test_reduced is None):
        raise InputError("--test and --test-reduced go together: the table to reduce, and where to write it.")
    method = _method(given, quiet)
    _check_outputs(reports, list(filter(None, (reduced, test_reduced))), list(filter(None, (file, test))))
    pa.set_cpu_count(count_threads(method.n_jobs))
    train = load(file, given)
    second = load_test(test, train) if test else None
    with _connect(given.get("scheduler")) as method.client:
        result = engine.run(method, train.X, train.y, train.weights)

    _publish(result, reports, quiet)
    if reduced:
        write_table(_reduce(train.whole, result, train), reduced)
    if second is not None:
        write_table(_reduce(second, result, train), test_reduced)


def run_demo(given: dict[str, Any]) -> None:
    reports = given.pop("out", [])
    _check_outputs(reports, [], [])
    X, y, relevant = make_demo()
    result = engine.run(_method(given, quiet=False), X, y)
    _publish(result, reports, quiet=False)
    found = set(_confirmed(result))
    n_right = len(found.intersection(relevant))
    print(f"\nFound {n_right} of the {len(relevant)} relevant columns, and {len(found) - n_right} others.")


def _method(given: dict[str, Any], quiet: bool) -> Method:
    name = given.pop("method", "boruta").lower()
    if name not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {name!r}.")
    options = take_fields(given, METHODS[name]) | {"random_state": given.pop("seed", None)}
    if stray := [option for option in given if option not in _NOT_FOR_METHODS]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to --method {name}.")
    if count := options.get("max_features"):
        with contextlib.suppress(ValueError):
            options["max_features"] = int(count) if count.isdigit() else float(count)
    method = METHODS[name](**options, verbose=0 if quiet else None)
    method.check()
    return method


def _check_outputs(reports: list[Path], tables: list[Path], inputs: list[Path]) -> None:
    check_outputs([*reports, *tables], inputs)
    for path in reports:
        check_report_format(path)
    for path in tables:
        check_writable_format(path)


@contextlib.contextmanager
def _connect(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    if not is_installed("distributed"):
        raise InputError('--scheduler needs Dask. Run: pip install "dask[distributed]"')
    from gpuboruta.runtime.dask_pools import connect

    with connect(scheduler) as client:
        yield client


def _publish(result: Result, reports: list[Path], quiet: bool) -> None:
    try:
        for path in reports:
            save_report(result, path)
    finally:  # The files come first, since a closed pipe ends the command; a full disk must not hide the summary.
        if not quiet:
            print(summary_text(result))


def _confirmed(result: Result) -> list[str]:
    return result.report.index[result.has(Decision.CONFIRMED)].tolist()


def _reduce(table: pa.Table, result: Result, train: Loaded) -> pa.Table:
    """Every row, and the confirmed and carried columns in the training table's order."""
    names, confirmed = table.column_names, set(_confirmed(result))
    wanted = (
        name
        for name in train.whole.column_names
        if name in confirmed or (name in train.carried and matching(name, names))
    )
    return table.select([find_column(name, names, "confirmed, so needed in --test") for name in wanted])
