"""One run from start to end: table, device, forest, method, result. Does not import scikit-learn, which is slow to."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from typing import TypeVar

import numpy as np
import pandas as pd

from gpuboruta import __version__
from gpuboruta.data.derived.choosing import derive_columns
from gpuboruta.data.design.filtered import FilteredColumns
from gpuboruta.data.design.hints import suspect_dependence
from gpuboruta.data.design.stated import StatedDesign
from gpuboruta.data.design.study import Study, read_study
from gpuboruta.data.given import find_kept, with_given_last
from gpuboruta.data.table import Table, read_table
from gpuboruta.effects.describe import describe
from gpuboruta.effects.describer import Selection
from gpuboruta.errors import InputError
from gpuboruta.forests.base import IMPORTANCE_NAMES, Settings
from gpuboruta.forests.catalogue import find_library
from gpuboruta.forests.interface import ForestLibrary
from gpuboruta.methods.base import Findings, Method
from gpuboruta.methods.options import RandomState
from gpuboruta.placement import Site, give_up_card
from gpuboruta.report.text import METHOD_TITLES
from gpuboruta.result import NAME_COLUMNS, Decision, DesignFacts, Result
from gpuboruta.runtime.blas import one_blas_thread
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import count_threads
from gpuboruta.runtime.progress import progress_bar

T = TypeVar("T")
_UNRECORDED = ("client", "random_state", "verbose")
_DECISION_LABELS = pd.Series([decision.label for decision in Decision]).array
_NULL_COLUMNS = pd.Index(["min", "mean", "max"])


@one_blas_thread()
def run(
    method: Method, X: object, y: object, sample_weight: object = None, stated: StatedDesign | None = None
) -> Result:
    """Run a method on a table."""
    start = time.perf_counter()
    method.check()
    seed = draw_run_seed(method.random_state)
    n_threads = count_threads(method.n_jobs)
    own_threads = _estimator_threads(method, n_threads)
    library = method.own_library or find_library(method.forest, own_threads, method.shuffles_columns)
    settings = _forest_settings(method, library)
    site = _read_at_site(method, library, X, y, sample_weight, n_threads)
    table, kept = site.table, find_kept(site.table, method.keep)
    sampling = np.random.default_rng([seed, 1])
    study = read_study(table, stated or StatedDesign(), sampling, infers_time=not method.is_published_race)
    if not method.needs_independent_rows:
        study = study.along_time()
    elif study.panel:
        kept = np.union1d(kept, np.array(study.panel.keys, int))
    site.table, notes = _table_for(method, settings, study, kept, sampling, site.n_threads)
    findings, device = _select_on_best_device(method, site, settings, seed, table.container.is_sparse)
    if method.needs_independent_rows:
        notes = notes + suspect_dependence(study.table, findings.decisions == Decision.CONFIRMED)

    own_names = table.names.rename("feature")
    all_names = site.table.names.rename("feature") if site.table.n_given else own_names
    names = all_names[: len(findings.decisions)]
    positions, curve = _best_first(findings), findings.loss_curve
    # A method that starts from the kept columns has numbered the others without them.
    numbers = np.delete(np.arange(table.n_columns), kept) if site.table.n_given else None
    selection = _selection(findings, positions, numbers)
    tested = site.table if method.needs_independent_rows else _without_covariates(study, sampling)
    described = describe(study.table, tested, own_names, selection, _name_of(y), seed)
    result = Result(
        method=method.name,
        report=_report(findings, all_names, positions, described.columns),
        positions=positions,
        history=_by_round(findings.history, names),
        null_history=_by_round(findings.null_history, _NULL_COLUMNS.copy()),
        null_name=findings.null_name,
        importance_name=IMPORTANCE_NAMES[settings.importance],
        task=table.target.task,
        n_classes=table.target.n_classes,
        task_detail=table.target.detail,
        n_rows=table.n_rows,
        n_effective_rows=None if table.target.weights is None else table.target.n_effective_rows,
        device=str(device),
        n_iter=findings.n_iter,
        stop_reason=findings.stop_reason,
        seconds=time.perf_counter() - start,
        seed=seed,
        settings=_recorded_options(method),
        version=__version__,
        loss_curve=curve._replace(features=names.take(np.array(curve.features, int)).tolist()) if curve else None,
        notes=(*notes, *findings.notes),
        all_pairs=findings.partners is not None,
        profiles=described.profiles,
        leaks=described.leaks,
        identifiers=described.identifiers,
        groupings=described.groupings,
        design=_design_facts(table, study, site.table),
        settled=tuple(names.take(positions[findings.settled[positions]])) if findings.settled is not None else (),
    )
    return result.with_kept(own_names, kept) if len(kept) else result


def _table_for(
    method: Method, settings: Settings, study: Study, kept: np.ndarray, rng: np.random.Generator, n_threads: int
) -> tuple[Table, list[str]]:
    """The table as the method is to see it, and what the user should be told of that."""
    if not method.needs_independent_rows:
        return with_given_last(study.table, kept, study.covariates), study.notes
    if method.takes_derived_columns(settings):
        study = study._replace(table=derive_columns(study.table, rng, bool(study.covariates), n_threads))
    study = study.independent(rng, n_threads)
    return study.table, study.notes


def draw_run_seed(random_state: RandomState) -> int:
    """An integer that repeats the run."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return int(random_state)


def _read_at_site(
    method: Method, library: ForestLibrary, X: object, y: object, sample_weight: object, n_threads: int
) -> Site:
    """The checked table, with the place where its forest will live: this process or a cluster."""
    task = library.task if method.task == "auto" else method.task

    def read() -> Table:
        return read_table(X, y, task, sample_weight, method.class_weight, partitioned=method.client is not None)

    if method.client is None:
        return Site(library, read(), n_threads)
    from gpuboruta.cluster.site import ClusterSite

    with method.client.as_current():
        return ClusterSite(library, read(), n_threads, method.client)


def _select_on_best_device(
    method: Method, site: Site, settings: Settings, seed: int, is_sparse: bool
) -> tuple[Findings, Device]:
    """Under device="auto", a run that proves too large for the card starts again on the CPU."""
    # A dense table is larger than its prepared form, but a sparse one can be a hundred times smaller.
    batches = site.in_batches() if is_sparse and method.takes_batches(settings) else [site]

    def select_on(device: Device) -> tuple[Findings, Device]:
        preparing, selecting = np.random.default_rng(seed).spawn(2)
        with progress_bar(METHOD_TITLES[method.name], method.verbose) as show:
            workspaces = [batch.prepare(device, settings, preparing) for batch in batches]
            return method.select_among(workspaces, site.table, selecting, show), device

    device = batches[-1].choose_device(method.device)
    try:
        return select_on(device)
    except MemoryError as error:
        if not device.is_gpu:
            raise
        give_up_card(method.device, f"the table does not fit {device} ({error})")
    return select_on(batches[-1].choose_device("cpu"))


def _forest_settings(method: Method, library: ForestLibrary) -> Settings:
    usable = [name for name in method.preferred_importances if name in library.importances]
    if method.importance not in ("auto", *usable):
        raise InputError(f"This forest cannot give importance={method.importance!r}; it offers {usable}.")
    return Settings(
        importance=usable[0] if method.importance == "auto" else method.importance,
        n_estimators=_python_number(method.trees()),
        max_depth=_python_number(method.max_depth),
        max_features=_python_number(method.max_features),
    )


def _python_number(value: T) -> T:
    """cuML reads NumPy integers as fractions."""
    return value.item() if isinstance(value, np.generic) else value


def _estimator_threads(method: Method, n_threads: int) -> int | None:
    """Unless `n_jobs` is given, a Dask job takes one thread, and a user's estimator keeps its own."""
    if method.n_jobs is None and method.client is not None:
        return 1
    if method.n_jobs is None and not isinstance(method.forest, str):
        return None
    return n_threads


def _best_first(findings: Findings) -> np.ndarray:
    """The columns by decision, then importance, then position. One integer key sorts far faster than three."""
    n_columns = len(findings.importance)
    decision_rank = Decision.CONFIRMED - findings.decisions.astype(np.int64)
    merit = findings.importance if findings.merit is None else findings.merit
    importance_rank = np.unique(-merit, return_inverse=True)[1]
    keys = (decision_rank * n_columns + importance_rank) * n_columns + np.arange(n_columns)
    return np.sort(keys) % n_columns


def _selection(findings: Findings, positions: np.ndarray, numbers: np.ndarray | None) -> Selection:
    """`numbers` are the places in the user's table of the method's columns, if those differ."""
    n_confirmed = int(np.count_nonzero(findings.decisions == Decision.CONFIRMED))
    n_selected = int(np.count_nonzero(findings.decisions != Decision.REJECTED))
    if numbers is not None:
        return Selection(numbers[positions], n_confirmed, n_selected, None, {})
    return Selection(positions, n_confirmed, n_selected, findings.partners, findings.found_through, findings.alone)


def _without_covariates(study: Study, rng: np.random.Generator) -> Table:
    """For describing the columns of a method that puts the covariates in its model. They may leave nothing."""
    with contextlib.suppress(InputError):
        return study.independent(rng).table if study.covariates else study.table
    return study.table


def _design_facts(table: Table, study: Study, tested: Table) -> DesignFacts:
    groups, time = study.table.design.groups, study.table.design.time
    return DesignFacts(
        n_copies=table.n_rows - study.table.n_rows,
        n_groups=0 if groups is None else int(groups.max()) + 1,
        n_times=0 if time is None else int(time.max()) + 1,
        n_covariates=len(study.covariates),
        n_filtered_rows=tested.n_rows if isinstance(tested.container, FilteredColumns) else 0,
    )


def _name_of(y: object) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "target"


def _report(
    findings: Findings, names: pd.Index, positions: np.ndarray, described: dict[str, pd.Series]
) -> pd.DataFrame:
    columns = {
        "decision": _DECISION_LABELS.take(Decision.CONFIRMED - findings.decisions[positions]),
        "importance": findings.importance[positions].astype(np.float64, copy=False),
        **{title: values[positions] for title, values in findings.statistics.items()},
    }
    for title in columns.keys() & NAME_COLUMNS:
        columns[title] = np.append(names.to_numpy(object), np.nan)[columns[title]]
    return pd.DataFrame(columns | described, copy=False).set_axis(names.take(positions))


def _by_round(values: np.ndarray, columns: pd.Index) -> pd.DataFrame:
    rounds = pd.RangeIndex(1, len(values) + 1, name="round")
    return pd.DataFrame(values, rounds, columns, copy=False)


def _recorded_options(method: Method) -> dict[str, object]:
    """The options as plain data, so that a stored result needs no other library to open."""
    names = (field.name for field in dataclasses.fields(method))
    options = {name: getattr(method, name) for name in names if name not in _UNRECORDED} | method.resolved_options()
    if not isinstance(method.forest, str):
        options["forest"] = " ".join(repr(method.forest).split())
    return options
