"""The values of `forest=`: what each can measure, where it can run, and how to prepare a table for it.

Libraries are imported only when their forest is chosen.
"""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.errors import DeviceError, InputError
from gpuboruta.forests.base import GINI, PERMUTATIONS, Forest, Settings
from gpuboruta.forests.estimators import dense
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.interface import Extent, ForestLibrary
from gpuboruta.runtime.device import Device, is_installed
from gpuboruta.runtime.pool import Pool, Threads

_BOOSTERS = {"xgboost": "XGB", "lightgbm": "LGBM"}


@dataclass
class DenseKind:
    """Every other forest: a name, or a user's estimator."""

    forest: Any
    n_threads: int | None = None
    """None leaves an estimator's own setting."""
    shuffles_columns: bool = True
    shares_threads = False

    def __post_init__(self) -> None:
        self.importances, self.task = self._importances, self._task

    @property
    def library(self) -> str:
        if isinstance(self.forest, str):
            return self.forest
        roots = [kind.__module__.partition(".")[0] for kind in type(self.forest).__mro__]
        return next((root for root in roots if root in ("cuml", *_BOOSTERS)), "")

    @property
    def _is_random_forest(self) -> bool:
        if isinstance(self.forest, str):
            return self.forest == "random_forest"
        kinds = type(self.forest).__mro__
        return any(
            kind.__module__.startswith(("sklearn.ensemble", "cuml.ensemble"))
            and kind.__name__.startswith(("RandomForest", "ExtraTrees"))
            for kind in kinds
        )

    @property
    def _importances(self) -> tuple[str, ...]:
        return (GINI, *PERMUTATIONS) if self._is_random_forest else (GINI,)

    @property
    def _task(self) -> str:
        """The task that a user's estimator is for."""
        names = [kind.__name__ for kind in type(self.forest).__mro__]
        return "classification" if "ClassifierMixin" in names else "regression" if "RegressorMixin" in names else "auto"

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        return dense.count_bytes(n_rows, n_columns)

    def prefers_gpu(self, card: Device, n_cells: int) -> bool:
        if self.library != "xgboost":
            return self.library in ("cuml", "random_forest")
        return _xgboost_has_cuda() if isinstance(self.forest, str) else "cuda" in str(self.forest.device)

    def check_card(self, card: Device) -> None:
        if self.library in ("cuml", "random_forest"):
            importlib.import_module("gpuboruta.forests.estimators.random_forests").import_cuml()
        elif self.library != "xgboost":
            raise DeviceError(f"{self.library or type(self.forest).__name__} cannot take arrays on a GPU")
        elif not _xgboost_has_cuda():
            raise DeviceError("this XGBoost was built without CUDA; run pip install xgboost")

    def prepare(self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device) -> Any:
        learner = self._learner("Classifier" if table.target.n_classes else "Regressor", runs_on)
        learner.n_threads, learner.shuffles_columns = (
            self.n_threads,
            self.shuffles_columns or self.library == "cuml",
        )
        return dense.densify(table, learner, device, rng)

    def open(self, pool: Pool, settings: Settings, extent: Extent) -> Forest:
        return dense.DenseForest(pool, settings, extent.n_columns, extent.n_rows)

    def _learner(self, role: str, device: Device) -> dense.Learner:
        if self.library == "adaboost":
            from gpuboruta.forests.adaboost.learner import AdaBoost

            return AdaBoost()
        from gpuboruta.forests.estimators import boosters, generic, random_forests

        model, is_ours = self.forest, isinstance(self.forest, str)
        if self.library in _BOOSTERS:
            model = getattr(_import(self.library), _BOOSTERS[self.library] + role)() if is_ours else model
            return boosters.XGBoost(model) if self.library == "xgboost" else boosters.LightGBM(model)
        if not self._is_random_forest:
            return generic.Estimator(model)
        on_cuml = device.is_gpu or self.library == "cuml"
        if is_ours:
            model = getattr(_import("cuml.ensemble" if on_cuml else "sklearn.ensemble"), "RandomForest" + role)()
        return (random_forests.CumlForest if on_cuml else random_forests.SklearnForest)(model, is_ours)


NAMES = ("fast", "random_forest", "adaboost", *_BOOSTERS)


def find_library(forest: Any, n_threads: int | None, shuffles_columns: bool = True) -> ForestLibrary:
    if isinstance(forest, str) and forest in NAMES:
        return FastLibrary() if forest == "fast" else DenseKind(forest, n_threads)
    if isinstance(forest, type) or not hasattr(forest, "fit"):
        raise InputError(f"forest must be one of {', '.join(map(repr, NAMES))} or an estimator, not {forest!r}.")
    return DenseKind(forest, n_threads, shuffles_columns)


def _import(module: str) -> Any:
    library = module.partition(".")[0]
    if not is_installed(library):
        raise InputError(f"This forest needs {library}, which is not installed. Run: pip install {library}")
    return importlib.import_module(module)


def _xgboost_has_cuda() -> bool:
    return bool(_import("xgboost").build_info()["USE_CUDA"])
