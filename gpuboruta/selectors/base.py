"""What every selector shares: it builds its method from its options, runs it, and keeps the result."""

from __future__ import annotations

import copy
import dataclasses
import os
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuboruta import engine
from gpuboruta.data.containers import wrap
from gpuboruta.data.design.stated import StatedDesign
from gpuboruta.errors import InputError
from gpuboruta.methods.base import Method
from gpuboruta.report import saving, summary
from gpuboruta.result import Decision, Result
from gpuboruta.selectors.transforming import ColumnTransform, TentativeTransform

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PICKLE_FORMAT = 2
"""Format 1 named classes by the modules in `gpuboruta.api`, and its results had no `positions`."""


class Selector(TentativeTransform, ColumnTransform, BaseEstimator):
    """Fitting, transforming and showing results. Everything fitted is plain host data.

    A public subclass sets `__module__ = "gpuboruta"`, so that its pickles outlive any moving of files.
    """

    _method_type: ClassVar[type[Method]]

    def _method(self) -> Method:
        names = (field.name for field in dataclasses.fields(self._method_type))
        return self._method_type(**{name: getattr(self, name) for name in names})

    def fit(
        self,
        X: object,
        y: object,
        sample_weight: object = None,
        *,
        groups: object = None,
        time: object = None,
        covariates: object = None,
    ) -> Self:
        """Decide which columns of `X` relate to `y`.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            pandas, polars, pyarrow, cuDF, NumPy, CuPy, SciPy sparse or AnnData; with `client`, Dask too.
            Columns may hold numbers, booleans, times, categories or text, and missing values. It is never modified.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Labels of any type, numbers, several such columns, or for survival a structured array of a boolean event
            and a time. A Series with the index labels of `X` in another order pairs by label.
        sample_weight : array-like of shape (n_samples,), optional
        groups : array-like of shape (n_samples,), optional
            The subject, site or pair that each row belongs to.
        time : array-like of shape (n_samples,) or bool, optional
            When each row was taken. True means in the order of the rows, and False that their order means nothing.
            By default the order is taken as time if neighbouring rows depend on each other.
        covariates : table or array-like with n_samples rows, optional
            What to adjust for, such as age or batch. Columns are judged by what they tell beyond these.
        """
        container = wrap(X)
        result = engine.run(self._method(), container, y, sample_weight, StatedDesign(groups, time, covariates))
        self.n_features_in_, self._names = container.n_columns, container.names
        self.__dict__.pop("feature_names_in_", None)
        if self._names is not None and self._names.inferred_type == "string":
            self.feature_names_in_ = self._names.to_numpy(dtype=object)
        self._keep(result)
        return self

    def _keep(self, result: Result) -> None:
        self.result_, self.report_, self.history_ = result, result.report, result.history
        self.n_iter_, self.device_, self.task_ = result.n_iter, result.device, result.task
        rejected = result.positions[result.has(Decision.REJECTED)]
        self.support_weak_ = result.mask(Decision.TENTATIVE)
        self.support_ = ~self.support_weak_
        self.support_[rejected] = False
        self.ranking_ = np.where(self.support_, 1, 2)
        first_rank = 3 if self.support_weak_.any() else 2
        self.ranking_[rejected] = first_rank + np.arange(len(rejected))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The report's `importance`, in the order of the input's columns."""
        result = self._result()
        importances = np.empty(len(result.positions))
        importances[result.positions] = result.report["importance"]
        return importances

    def _result(self) -> Result:
        check_is_fitted(self)
        return self.result_

    def summary(self) -> str:
        """The counts, the task, the device, why the run stopped and the best columns, as text."""
        return summary.summary_text(self._result())

    def plot(self, *, max_features: int = 40, ax: Axes | None = None) -> Axes:
        """The best columns' importances and how each was found, coloured by decision, against what chance scored."""
        from gpuboruta.report.plots import plot_importances

        return plot_importances(self._result(), max_features=max_features, ax=ax)

    def plot_history(self, *, ax: Axes | None = None) -> Axes:
        """The importances round by round, or by rank where they do not change between rounds."""
        from gpuboruta.report.plots import plot_history

        return plot_history(self._result(), ax=ax)

    def plot_effects(self, *, max_features: int = 12, fig: Figure | None = None) -> np.ndarray:
        """The target along each leading column, or a heat map for a pair. Returns the axes of up to 12 panels."""
        from gpuboruta.report.plots import plot_effects

        return plot_effects(self._result(), max_features=max_features, fig=fig)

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
