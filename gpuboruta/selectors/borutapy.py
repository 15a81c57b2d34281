"""A replacement for `boruta.BorutaPy`."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn import get_config

from gpuboruta.methods.base import Method
from gpuboruta.methods.borutapy import BorutaPyMethod, rank
from gpuboruta.methods.options import RandomState
from gpuboruta.result import Result
from gpuboruta.selectors.base import Selector

if TYPE_CHECKING:
    from distributed import Client


class _WeakTransform:
    """BorutaPy's `transform`, on a plain class.

    On an estimator, scikit-learn would wrap it for `set_output` and name the columns as if none were weak.
    """

    def transform(self, X: object, weak: bool = False, return_df: bool = False) -> Any:
        """The confirmed columns, and the weak ones if asked. A pandas frame gives an array unless `return_df`."""
        assert isinstance(self, Selector)
        selected = Selector.transform(self, X, tentative=bool(weak))
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        wants_frame = return_df or output != "default"
        return selected.to_numpy() if isinstance(selected, pd.DataFrame) and not wants_frame else selected

    def fit_transform(
        self, X: object, y: object, weak: bool = False, return_df: bool = False, **fit_params: object
    ) -> Any:
        assert isinstance(self, BorutaPy)
        return self.fit(X, y, **fit_params).transform(X, weak, return_df)


class BorutaPy(_WeakTransform, Selector):  # type: ignore[misc]
    """`boruta.BorutaPy`'s parameters, decision rule, ranking and attributes. Change only the import.

    Without an estimator it uses the fast forest, which sizes itself whatever `n_estimators` says. The rule
    is the published one and so confirms some noise on wide tables; new code should use `Boruta`.

    Attributes
    ----------
    n_features_ : int
        The number of confirmed columns.
    support_, support_weak_, ranking_ : ndarray of shape (n_features,)
    importance_history_ : ndarray of shape (n_rounds + 1, n_features)
        The first row is zeros.
    """

    __module__ = "gpuboruta"

    def __init__(
        self,
        estimator: object = None,
        n_estimators: int | str = 1000,
        perc: float = 100,
        alpha: float = 0.05,
        two_step: bool = True,
        max_iter: int = 100,
        random_state: RandomState = None,
        verbose: int = 0,
        early_stopping: bool = False,
        n_iter_no_change: int = 20,
        *,
        client: Client | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.perc = perc
        self.alpha = alpha
        self.two_step = two_step
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.client = client

    def _method(self) -> Method:
        options = self.get_params(deep=False)
        forest, n_estimators = options.pop("estimator"), options.pop("n_estimators")
        has_trees = "n_estimators" in getattr(forest, "get_params", dict)()
        options |= {"chatter": self.verbose, "verbose": 0, "random_state": copy.deepcopy(self.random_state)}
        return BorutaPyMethod(
            "fast" if forest is None else forest,
            n_estimators=n_estimators if has_trees and n_estimators != "auto" else None,
            auto_trees=has_trees and n_estimators == "auto",
            **options,
        )

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        history = result.history.to_numpy(np.float64)
        self.n_features_ = int(self.support_.sum())
        self.importance_history_ = np.vstack([np.zeros(history.shape[1]), history])
        self.ranking_ = rank(self.support_, self.support_weak_, history)
