"""A stand-in for cuML's random forests: scikit-learn's trees behind the interface of each release.

The facts are those of the Python layer in the cuml-cu12 wheels. Input that cuML would accept and then get
wrong is refused here, so that a run that ends shows it was never passed.
"""

import inspect
import sys
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from sklearn import ensemble

from gpuboruta.runtime.device import device_of, to_host

_DEFAULTS = {
    "n_estimators": 100,
    "bootstrap": True,
    "max_samples": 1.0,
    "max_leaves": -1,
    "n_bins": 128,
    "min_samples_leaf": 1,
    "min_samples_split": 2,
    "min_impurity_decrease": 0.0,
    "max_batch_size": 4096,
    "random_state": None,
    "n_streams": 4,
    "oob_score": False,
    "verbose": False,
    "output_type": None,
}


class Release(NamedTuple):
    parameters: dict
    """What `get_params` lists beyond `_DEFAULTS` and the task's own."""
    fit_keywords: tuple


RELEASES = {
    "25.12.00": Release({"max_depth": 16, "handle": None, "criterion": None}, ("convert_dtype",)),
    "26.02.000": Release({"max_depth": 16, "handle": None}, ("convert_dtype",)),
    "26.08.00": Release({"max_depth": None}, ("sample_weight", "convert_dtype")),
    "26.10.00": Release({"max_depth": None}, ("sample_weight",)),
}


class _Forest:
    """Like cuML's, it is no scikit-learn BaseEstimator, and it has a length."""

    def __init__(self, **parameters):
        vars(self).update(self.defaults)
        self.set_params(**parameters)

    def __len__(self):
        return self.n_estimators

    def get_params(self, deep=True):
        return {name: getattr(self, name) for name in self.defaults}

    def set_params(self, **parameters):
        if unknown := parameters.keys() - self.defaults.keys():
            raise ValueError(f"Invalid parameters {unknown}")
        vars(self).update(parameters)
        return self

    def _fit(self, X, y):
        assert X.flags.f_contiguous, "cuML would copy X"
        self.given_X, self.X, self.y = type(X), to_host(X), y
        n_rows, width = X.shape
        is_classifier = isinstance(self, ClassifierMixin)
        assert (X.dtype, y.dtype) == (np.float32, np.int32 if is_classifier else np.float32)
        assert np.isfinite(self.X).all(), "cuML rejects or misreads NaN and infinity"
        assert self.n_streams == 1 or not device_of(X).index, "its threads stay on card 0, and the process aborts"
        assert getattr(self, "handle", None) is None, "deprecated"
        assert all(type(value) is int for value in (self.n_estimators, self.min_samples_split, self.n_bins))
        assert type(self.max_depth) is int or self.max_depth is self.defaults["max_depth"]
        assert type(self.random_state) is int, "None would be seed 0"
        assert 0 <= self.random_state < 2**32
        assert type(self.max_features) in (int, float, str), "cuML takes no NumPy numbers"
        assert 1 < self.n_bins <= min(n_rows, 1024)
        if is_classifier:
            assert 4 * self.n_bins * (y.max() + 2) + 64 <= 48 * 1024, "out of shared memory"
        share = width**-0.5 if self.max_features == "sqrt" else self.max_features
        self.n_tried = max(1, int(np.float32(share / width if type(share) is int else share) * np.float32(width)))
        names = ("n_estimators", "max_depth", "min_samples_split", "random_state")
        kind = ensemble.RandomForestClassifier if is_classifier else ensemble.RandomForestRegressor
        self.model = kind(max_features=self.n_tried, **{name: getattr(self, name) for name in names}).fit(self.X, y)
        self.feature_importances_ = self.model.feature_importances_.astype(np.float32)
        self.fits.append(self)
        return self

    def as_treelite(self):
        return export(self.model)


class ClassifierMixin:
    pass


class RegressorMixin:
    pass


def export(model, comparison="<="):
    """A scikit-learn forest as cuML exports one: float32, with a leaf vector for every class, even of two."""
    from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

    n_outputs, n_trees = getattr(model, "n_classes_", 1), len(model.estimators_)
    builder = ModelBuilder(
        threshold_type="float32",
        leaf_output_type="float32",
        metadata=Metadata(
            model.n_features_in_, "kMultiClf" if n_outputs > 1 else "kRegressor", True, 1, [n_outputs], (1, n_outputs)
        ),
        tree_annotation=TreeAnnotation(n_trees, [0] * n_trees, [-1 if n_outputs > 1 else 0] * n_trees),
        postprocessor=PostProcessorFunc("identity_multiclass" if n_outputs > 1 else "identity"),
        base_scores=[0.0] * n_outputs,
    )
    for tree in (member.tree_ for member in model.estimators_):
        builder.start_tree()
        for node in range(tree.node_count):
            builder.start_node(node)
            if tree.children_left[node] < 0:
                builder.leaf(tree.value[node, 0].tolist() if n_outputs > 1 else tree.value[node, 0, 0].item())
            else:
                builder.numerical_test(
                    int(tree.feature[node]),
                    float(tree.threshold[node]),
                    default_left=True,
                    opname=comparison,
                    left_child_key=int(tree.children_left[node]),
                    right_child_key=int(tree.children_right[node]),
                )
            builder.end_node()
        builder.end_tree()
    return builder.commit()


def install(monkeypatch, version):
    """Make `cuml` importable. Its `fits` lists every fitted forest, with the data it was given."""
    release, fits = RELEASES.get(version, RELEASES["25.12.00"]), []

    def fit(self, X, y, **options):
        assert not options, "no keyword suits every release"
        return self._fit(X, y)

    names = ("self", "X", "y", *release.fit_keywords)
    fit.__signature__ = inspect.Signature(
        [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in names]
    )
    weighted = {"class_weight": None} if "sample_weight" in release.fit_keywords else {}
    roles = {
        "RandomForestClassifier": (ClassifierMixin, {"split_criterion": "gini", "max_features": "sqrt"} | weighted),
        "RandomForestRegressor": (RegressorMixin, {"split_criterion": "mse", "max_features": 1.0}),
    }
    shared = {"__module__": "cuml.ensemble", "fit": fit, "fits": fits}
    kinds = {
        name: type(name, (mixin, _Forest), shared | {"defaults": _DEFAULTS | release.parameters | own})
        for name, (mixin, own) in roles.items()
    }
    cuml = SimpleNamespace(
        __version__=version, __spec__=None, ensemble=SimpleNamespace(__spec__=None, **kinds), fits=fits
    )
    monkeypatch.setitem(sys.modules, "cuml", cuml)
    monkeypatch.setitem(sys.modules, "cuml.ensemble", cuml.ensemble)
    return cuml
