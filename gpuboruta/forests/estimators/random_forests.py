"""Random forests from scikit-learn and from cuML."""

from __future__ import annotations

import importlib
import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.errors import DeviceError, InputError
from gpuboruta.forests.base import GINI, PERMUTATIONS, default_trees
from gpuboruta.forests.estimators.dense import Fit
from gpuboruta.forests.estimators.generic import Estimator
from gpuboruta.forests.estimators.permutation import Tree, permutation_importance
from gpuboruta.runtime.device import INSTALL_GPU, Array, device_of, is_installed, to_host

MIN_CUML = (25, 12)
"""The first release with importances, and with fair sampling of columns."""
MAX_CUML_CELLS = 2**31 - 2**20
_SHARED_BYTES = 46 * 1024
_POSITIVE_LOSSES = {"poisson", "gamma", "inverse_gaussian", "4", "5", "6"}
"""The criteria that need a target above zero, by name and by cuML's numbers."""


class _RandomForest(Estimator):
    """Sizes the forest unless it is the user's own, and can read its trees for permutation importance."""

    importances = (GINI, *PERMUTATIONS)

    def __init__(self, prototype: Any, is_ours: bool) -> None:
        super().__init__(prototype)
        self._is_ours = is_ours

    @abstractmethod
    def trees(self, model: Any) -> Iterator[Tree]: ...

    def parameters(self, fit: Fit, current: dict[str, Any]) -> dict[str, Any]:
        width, importance = fit.X.shape[1], fit.settings.importance
        ours = {
            "n_estimators": default_trees(importance, width),
            "max_depth": 7 if importance == GINI else 16,
            "max_features": fit.settings.candidates(width, width**0.5),
            "min_samples_split": 2 if fit.target.n_classes else 6,
        }
        parameters = (ours if self._is_ours else {}) | super().parameters(fit, current)
        if isinstance(by_label := current.get("class_weight"), dict) and isinstance(fit.target, ClassTarget):
            present = fit.target.labels[np.unique(fit.target.values)].tolist()
            parameters["class_weight"] = {k: by_label.get(label, 1.0) for k, label in enumerate(present)}
        return parameters

    def measure(self, fit: Fit) -> Array:
        if fit.settings.importance == GINI:
            return super().measure(self.trainable(fit))
        held, n_rows = fit.held, len(fit.X)
        if held is None and not self.has_bags():
            held = fit.target.design.hold_out(np.random.default_rng([fit.seed, 1]), one_in=3)
        training = self.trainable(fit if held is None else _take(fit, np.flatnonzero(~held)))
        model, seen = self.fitted(training), training.target.values
        if held is None:
            unseen = [np.flatnonzero(np.bincount(bag, minlength=n_rows) == 0) for bag in model.estimators_samples_]
        else:
            unseen = [np.flatnonzero(held)] * model.n_estimators
        y, trees = fit.target.values, self.trees(model)
        if fit.target.n_classes:  # The training rows may lack a class, which then gets a share of zero.
            present = np.unique(seen)
            y = np.where(np.isin(y, present), np.searchsorted(present, y), len(present))
            trees = (t._replace(prediction=np.pad(t.prediction, ((0, 0), (0, 1)))) for t in trees)
        else:
            y = self.standardise(y, seen)
        return permutation_importance(fit, y, zip(trees, unseen, strict=True))

    def trainable(self, fit: Fit) -> Fit:
        """The rows that the model is fitted to."""
        return fit

    def has_bags(self) -> bool:
        """Whether a fitted model tells each tree's rows. If not, rows are held out of the whole forest."""
        return False

    def labels(self, target: Target) -> Array:
        if target.n_classes:
            return np.unique(target.values, return_inverse=True)[1].astype(np.int32)
        return self.standardise(target.values, target.values)

    def standardise(self, y: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """A regression target at unit scale, and centred for squared error: gains would drown in an offset."""
        losses = {str(getattr(self.prototype, name, None)) for name in ("criterion", "split_criterion")}
        y, seen = (part / (np.abs(seen).max() or 1) for part in (y, seen))  # Squares must not overflow.
        offset = 0 if losses & _POSITIVE_LOSSES else seen.mean()
        return (y - offset) / (seen.std() or 1)


class SklearnForest(_RandomForest):
    def has_bags(self) -> bool:
        return bool(self.prototype.bootstrap)

    def trees(self, model: Any) -> Iterator[Tree]:
        for tree in (member.tree_ for member in model.estimators_):
            splits = tree.feature, tree.threshold, tree.missing_go_to_left > 0
            yield Tree(tree.children_left, tree.children_right, *splits, tree.value[:, 0])


class CumlForest(_RandomForest):
    """Works around what cuML does differently from scikit-learn, in every release from 25.12."""

    def __init__(self, prototype: Any, is_ours: bool) -> None:
        self.prototype, self._is_ours = prototype, is_ours

    def measure(self, fit: Fit) -> Array:
        """Constant columns are left out: before 26.08, a node that drew only such columns became a leaf."""
        varies = to_host(fit.X.min(axis=0) < fit.X.max(axis=0))
        if varies.all():
            return super().measure(fit)
        scores = np.zeros(len(varies))
        if varies.any():
            X = fit.X.T[device_of(fit.X).put(np.flatnonzero(varies))].T
            scores[varies] = to_host(super().measure(fit._replace(X=X, n_levels=fit.n_levels[varies])))
        return scores

    def trainable(self, fit: Fit) -> Fit:
        n_rows, width = fit.X.shape
        most = MAX_CUML_CELLS // width  # Its quantile step counts cells in 32 bits.
        if fit.target.weights is not None or n_rows > most:  # Only its newest releases take weights.
            fit = _take(fit, np.sort(fit.target.sample_rows(np.random.default_rng(fit.seed))[:most]))
        return fit

    def fit_options(self, fit: Fit) -> dict[str, Any]:
        return {}

    def labels(self, target: Target) -> Array:
        labels = super().labels(target)
        return labels if target.n_classes else labels.astype(np.float32)

    def parameters(self, fit: Fit, current: dict[str, Any]) -> dict[str, Any]:
        n_rows, width = fit.X.shape
        parameters = super().parameters(fit, current)
        if "max_features" in parameters:  # It truncates a float32 fraction, so aim between two counts.
            parameters["max_features"] = min(1.0, (fit.settings.candidates(width, width**0.5) + 0.5) / width)
        if self._is_ours:
            # From 26.08 a pure node of any size searches every column before it gives up.
            parameters["min_samples_split"] = min(6, max(2, n_rows // 4))
            # Its cuts come from a sample of four rows a bin. A bin's counts and its edge must fit shared memory.
            fitting = _SHARED_BYTES // (4 * max(fit.target.n_classes + 1, 8))
            if fitting < 2:
                raise InputError(f"cuML cannot take {fit.target.n_classes} classes. Use forest='fast'.")
            parameters["n_bins"] = min(512 if n_rows > 20_000 else 128, n_rows, fitting)
        return parameters

    def trees(self, model: Any) -> Iterator[Tree]:
        forest = model.as_treelite()
        return (read_treelite(forest.get_tree_accessor(i)) for i in range(forest.num_tree))


def read_treelite(accessor: Any) -> Tree:
    """A tree from a Treelite tree accessor."""

    def field(name: str) -> np.ndarray:
        """Treelite lends its own memory, which is freed with the model."""
        return accessor.get_field(name).copy()

    left, begin, vectors = field("cleft"), field("leaf_vector_begin"), field("leaf_vector")
    if len(vectors):
        leaves = np.flatnonzero(left < 0)
        length = len(vectors) // len(leaves)
        prediction = np.zeros((len(left), length))
        prediction[leaves] = vectors[begin[leaves].astype(np.int64)[:, None] + np.arange(length)]
    else:
        prediction = field("leaf_value")[:, None].astype(np.float64)
    threshold = field("threshold").astype(np.float64)
    threshold = np.where(field("cmp") == 2, np.nextafter(threshold, -np.inf), threshold)  # 2 is "<", 3 is "<=".
    return Tree(left, field("cright"), field("split_index"), threshold, field("default_left") > 0, prediction)


def _take(fit: Fit, rows: np.ndarray) -> Fit:
    return fit._replace(X=fit.X.T.take(device_of(fit.X).put(rows), axis=1).T, target=fit.target.take(rows))


def import_cuml() -> Any:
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
