"""What every selector shares: it builds its method from its options, runs it, and keeps the result."""

from __future__ import annotations

import copy
import dataclasses
import os
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuboruta import engine
from gpuboruta.data.containers import Container, wrap
from gpuboruta.errors import InputError
from gpuboruta.methods.base import Method
from gpuboruta.report import saving, summary
from gpuboruta.result import Decision, Result
from gpuboruta.runtime.device import to_host

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PICKLE_FORMAT = 2
"""Format 1 named classes by the modules in `gpuboruta.api`, and its results had no `positions`."""


class Selector(SelectorMixin, BaseEstimator):
    """Fitting, transforming and showing results. Everything fitted is plain host data.

    A public subclass sets `__module__ = "gpuboruta"`, so that its pickles outlive any moving of files.
    """

    _method_type: ClassVar[type[Method]]

    def _method(self) -> Method:
        names = (field.name for field in dataclasses.fields(self._method_type))
        return self._method_type(**{name: getattr(self, name) for name in names})

    def fit(self, X: object, y: object, sample_weight: object = None) -> Self:
        """Decide which columns of `X` relate to `y`.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            pandas, polars, pyarrow, cuDF, NumPy, CuPy, SciPy sparse or AnnData; with `client`, Dask too.
            Columns may hold numbers, booleans, times, categories or text, and missing values. It is never modified.
        y : array-like of shape (n_samples,)
            Labels of any type, or numbers. A Series with the index labels of `X` in another order pairs by label.
        sample_weight : array-like of shape (n_samples,), optional
        """
        container = wrap(X)
        result = engine.run(self._method(), container, y, sample_weight)
        self.n_features_in_, self._names = container.n_columns, container.names
        self.__dict__.pop("feature_names_in_", None)
        if self._names is not None and self._names.inferred_type == "string":
            self.feature_names_in_ = self._names.to_numpy(dtype=object)
        self._keep(result)
        return self

    def _keep(self, result: Result) -> None:
        self.result_, self.report_, self.history_ = result, result.report, result.history
        self.n_iter_, self.device_, self.task_ = result.n_iter, result.device, result.task
        self.support_ = result.mask(Decision.CONFIRMED)
        self.support_weak_ = result.mask(Decision.TENTATIVE)
        self.ranking_ = np.where(self.support_, 1, 2)
        rejected = result.positions[result.has(Decision.REJECTED)]
        first_rank = 3 if self.support_weak_.any() else 2
        self.ranking_[rejected] = first_rank + np.arange(len(rejected))

    def transform(self, X: object) -> Any:
        """The confirmed columns of `X`, in the container they came in. Named columns are found by name."""
        support, container = self._get_support_mask(), wrap(X)
        return container.select(self._positions(container)[support])

    def inverse_transform(self, X: object) -> Any:
        """An array as wide as the fitted table, with zeros in the columns that `transform` removed."""
        if sparse.issparse(X):
            return super().inverse_transform(X)
        support, selected = self._get_support_mask(), to_host(X)
        if selected.shape[1:] != (support.sum(),):
            raise InputError(
                f"X has a different shape than transform gives: {selected.shape}, not (n, {support.sum()})."
            )
        restored = np.zeros((len(selected), len(support)), selected.dtype)
        restored[:, support] = selected
        return restored

    def _positions(self, container: Container) -> np.ndarray:
        """Where each fitted column is in this table."""
        if self._names is not None and container.names is not None and not self._names.equals(container.names):
            positions = container.names.get_indexer(self._names)
            if positions.min() < 0 or container.n_columns > len(positions):
                missing, unseen = self._names[positions < 0], container.names.delete(positions[positions >= 0])
                raise InputError(
                    "The feature names should match those that were passed during fit.\n"
                    + _listed("Feature names unseen at fit time", unseen)
                    + _listed("Feature names seen at fit time, yet now missing", missing)
                )
            return positions
        if container.n_columns != self.n_features_in_:
            raise InputError(
                f"X has {container.n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return np.arange(container.n_columns)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _result(self) -> Result:
        check_is_fitted(self)
        return self.result_

    def summary(self) -> str:
        """The counts, the task, the device, why the run stopped and the best columns, as text."""
        return summary.summary_text(self._result())

    def plot(self, *, max_features: int = 40, ax: Axes | None = None) -> Axes:
        """Box plot of the importances, coloured by decision, against what chance scored."""
        from gpuboruta.report.plots import plot_importances

        return plot_importances(self._result(), max_features=max_features, ax=ax)

    def plot_history(self, *, ax: Axes | None = None) -> Axes:
        """The importances round by round."""
        from gpuboruta.report.plots import plot_history

        return plot_history(self._result(), ax=ax)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report as .csv, .json or .html, with the settings and seed that repeat the run."""
        saving.save_report(self._result(), path)

    def _repr_mimebundle_(self, **kwargs: object) -> dict[str, str]:
        if not hasattr(self, "result_"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": self.summary(), "text/html": summary.summary_html(self.result_)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, object]:
        """A Dask client is a live connection, so it is left out."""
        return {**vars(self), "client": None, "_pickle_format": PICKLE_FORMAT}

    def __sklearn_clone__(self) -> Self:
        """Clones share the Dask client."""
        twin = BaseEstimator.__sklearn_clone__(copy.copy(self))
        vars(twin)["client"] = vars(self).get("client")
        return twin

    def __setstate__(self, state: dict[str, object]) -> None:
        stored_format = state.pop("_pickle_format", PICKLE_FORMAT)
        if not isinstance(stored_format, int) or stored_format > PICKLE_FORMAT:
            raise InputError(
                f"This {type(self).__name__} was pickled in format {stored_format}, and this gpuboruta reads "
                f"formats up to {PICKLE_FORMAT}. Upgrade gpuboruta to open it."
            )
        self.__dict__.update(state)


def _listed(title: str, names: pd.Index) -> str:
    lines = [f"- {name}\n" for name in sorted(map(str, names))]
    return f"{title}:\n" + "".join(lines[:5]) + "- ...\n" * (len(lines) > 5) if lines else ""
