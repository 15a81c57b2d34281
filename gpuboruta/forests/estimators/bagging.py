"""The impurity importance of a scikit-learn forest, from its trees alone.

Up to a few thousand rows, a forest spends longer cloning and checking each tree than growing it. Here one tree
object is refitted instead, with the seeds and bootstrap samples that the forest would give it. Weights multiply
a row's count in the sample.
"""

from __future__ import annotations

import copy
from numbers import Integral
from typing import TypeAlias, get_args

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import BaseDecisionTree, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from gpuboruta.runtime.pool import spans

SklearnForest: TypeAlias = RandomForestClassifier | RandomForestRegressor | ExtraTreesClassifier | ExtraTreesRegressor

_TREES_A_TURN = 8
"""For each thread. Ctrl-C waits for this many."""


def is_plain_bagging(forest: SklearnForest, X: np.ndarray) -> bool:
    """Whether `bagged_importance` can stand in for the forest's own `fit`. A subclass may do anything."""
    return (
        type(forest) in get_args(SklearnForest)
        and isinstance(forest.n_estimators, Integral)
        and int(forest.n_estimators) > 0
        and forest.max_samples is None
        and forest.monotonic_cst is None
        and forest.class_weight != "balanced_subsample"
        and not np.isnan(X.min())  # A tree finds missing values only if it checks the whole matrix itself.
    )


def bagged_importance(forest: SklearnForest, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The `feature_importances_` that `forest` would have. `X` is float32, and classes are numbered from 0."""
    tree = _new_tree(forest, y)
    tree.fit(X[:1], np.ones(1))  # Checks the parameters once.
    if forest.class_weight is not None:
        weights = compute_sample_weight(forest.class_weight, y) * (1 if weights is None else weights)
    seeds = np.random.RandomState(forest.random_state).randint(2**31 - 1, size=int(forest.n_estimators))
    jobs = (
        delayed(_sum_importances)(copy.copy(tree), seeds[turn], X, y, weights, forest.bootstrap)
        for turn in spans(len(seeds), _TREES_A_TURN)
    )
    total = np.sum(Parallel(forest.n_jobs, require="sharedmem")(jobs), axis=0)
    return total / (total.sum() or 1)


def _new_tree(forest: SklearnForest, y: np.ndarray) -> BaseDecisionTree:
    """With two classes Gini impurity is twice the variance, and a regression tree has far less to check."""
    parameters = {name: getattr(forest, name) for name in forest.estimator_params}
    in_impurity_units = forest.min_impurity_decrease or forest.ccp_alpha
    if forest.criterion == "gini" and y.max() == 1 and not in_impurity_units:
        return DecisionTreeRegressor(splitter=forest.estimator.splitter, **parameters | {"criterion": "squared_error"})
    return type(forest.estimator)(**parameters)


def _sum_importances(
    tree: BaseDecisionTree, seeds: np.ndarray, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, bootstrap: bool
) -> np.ndarray:
    n_rows, width = X.shape
    total = np.zeros(width)
    tree.random_state = random_state = np.random.RandomState(0)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for seed in seeds:
            row_weights = weights
            if bootstrap:
                random_state.seed(seed)
                counts = np.bincount(random_state.randint(n_rows, size=n_rows), minlength=n_rows).astype(np.float64)
                row_weights = counts if weights is None else counts * weights
            random_state.seed(seed)
            total += tree.fit(X, y, sample_weight=row_weights, check_input=False).feature_importances_
    return total
