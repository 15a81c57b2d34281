"""cuML's random forests."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.errors import DeviceError, InputError
from gpuboruta.forests.estimators.generic import Parameters
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.random_forests import RandomForestLibrary
from gpuboruta.forests.estimators.tree_losses import Tree
from gpuboruta.runtime.device import INSTALL_GPU, Array, Device, device_of, is_installed, to_host
from gpuboruta.runtime.pool import spans

if TYPE_CHECKING:
    from cuml.ensemble import RandomForestClassifier, RandomForestRegressor
    from treelite.model import TreeAccessor

MIN_CUML = (25, 12)
"""The first release with importances, and with fair sampling of columns."""
MAX_CUML_CELLS = 2**31 - 2**20
_SHARED_BYTES = 46 * 1024
_STRICTLY_LESS = 2
"""Treelite's number for the comparison "<"; 3 is "<="."""


class CumlLibrary(RandomForestLibrary):
    """Works around what cuML does differently from scikit-learn, in every release from 25.12."""

    package = "cuml.ensemble"

    def __init__(self, estimator: object = None, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        super().__init__(estimator, n_threads, shuffles_columns=True)  # Equal gains go to the last column.

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        return True

    def check_card(self, card: Device) -> None:
        import_cuml()

    def takes_missing(self) -> bool:
        return False

    def measure(self, data: RoundData) -> Array:
        """Constant columns are left out: before 26.08, a node that drew only such columns became a leaf."""
        varies = _find_varying(data.X)
        if varies.all():
            return super().measure(data)
        scores = np.zeros(len(varies))
        if varies.any():
            X = data.X.T[device_of(data.X).put(np.flatnonzero(varies))].T
            scores[varies] = to_host(super().measure(data._replace(X=X, n_levels=data.n_levels[varies])))
        return scores

    def training_rows(self, data: RoundData) -> RoundData:
        """A sample, where there are weights (only the newest releases take them) or too many cells."""
        n_rows, width = data.X.shape
        max_rows = MAX_CUML_CELLS // width  # Its quantile step counts cells in 32 bits.
        if data.target.weights is None and n_rows <= max_rows:
            return data
        sampled = data.target.sample_rows(np.random.default_rng(data.seed))
        return data.take(np.sort(sampled[:max_rows]))

    def fit_options(self, data: RoundData) -> Parameters:
        return {}

    def labels(self, target: Target) -> np.ndarray:
        labels = super().labels(target)
        return labels if isinstance(target, ClassTarget) else labels.astype(np.float32)

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        n_rows, width = data.X.shape
        parameters = super().parameters(data, current)
        if "max_features" in parameters:  # It truncates a float32 fraction, so aim between two counts.
            n_candidates = data.settings.candidates(width, width**0.5)
            parameters["max_features"] = min(1.0, (n_candidates + 0.5) / width)
        if device_of(data.X) != Device(0):  # Its other streams' threads stay on card 0, and abort the process.
            parameters["n_streams"] = 1
        if self.estimator is None:
            # From 26.08 a pure node of any size searches every column before it gives up.
            parameters["min_samples_split"] = min(6, max(2, n_rows // 4))
            parameters["n_bins"] = _count_bins(n_rows, data.target.n_classes)
        return parameters

    def trees(self, model: RandomForestClassifier | RandomForestRegressor) -> Iterator[Tree]:
        forest = model.as_treelite()
        return (read_treelite(forest.get_tree_accessor(i)) for i in range(forest.num_tree))


def _find_varying(X: Array) -> np.ndarray:
    """A mask of the columns that are not constant. CuPy 14.0.1 gets a reduction over 2**31 cells wrong."""
    n_rows, width = X.shape
    pieces = (X[:, columns] for columns in spans(width, MAX_CUML_CELLS // n_rows))
    return np.concatenate([to_host(piece.min(axis=0) < piece.max(axis=0)) for piece in pieces])


def _count_bins(n_rows: int, n_classes: int) -> int:
    """Its cuts come from a sample of four rows a bin. A bin's counts and its edge must fit shared memory."""
    most_that_fit = _SHARED_BYTES // (4 * max(n_classes + 1, 8))
    if most_that_fit < 2:
        raise InputError(f"cuML cannot take {n_classes} classes. Use forest='fast'.")
    return min(512 if n_rows > 20_000 else 128, n_rows, most_that_fit)


def read_treelite(accessor: TreeAccessor) -> Tree:
    """A tree from a Treelite model."""

    def field(name: str) -> np.ndarray:
        """Treelite lends its own memory, which is freed with the model."""
        return accessor.get_field(name).copy()

    left, vectors = field("cleft"), field("leaf_vector")
    if len(vectors):
        leaves = np.flatnonzero(left < 0)
        n_classes = len(vectors) // len(leaves)
        starts = field("leaf_vector_begin")[leaves].astype(np.int64)
        prediction = np.zeros((len(left), n_classes))
        prediction[leaves] = vectors[starts[:, None] + np.arange(n_classes)]
    else:
        prediction = field("leaf_value")[:, None].astype(np.float64)
    threshold = field("threshold").astype(np.float64)
    threshold = np.where(field("cmp") == _STRICTLY_LESS, np.nextafter(threshold, -np.inf), threshold)
    return Tree(left, field("cright"), field("split_index"), threshold, field("default_left") > 0, prediction)


def import_cuml() -> ModuleType:
    """Raises DeviceError with the way to mend it."""
    if not is_installed("cuml"):
        raise DeviceError(f"random forests on a GPU need cuML, which is not installed; run {INSTALL_GPU}")
    try:
        cuml = importlib.import_module("cuml")
    except Exception as error:
        raise DeviceError(f"cuML cannot be imported ({error}); run {INSTALL_GPU}") from error
    if tuple(map(int, re.findall(r"\d+", cuml.__version__)[:2])) < MIN_CUML:
        raise DeviceError(f"cuML {cuml.__version__} is too old, 25.12 or later is needed; run {INSTALL_GPU}")
    return cuml
