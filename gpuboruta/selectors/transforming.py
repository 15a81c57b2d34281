"""Takes a fitted selector's columns from a table."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from gpuboruta.data.base_container import Container
from gpuboruta.data.containers import wrap
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import to_host


class TentativeTransform:
    """Adds `tentative` to `ColumnTransform.transform`.

    It is a plain class: on a transformer, scikit-learn would wrap the method for `set_output`, and name the columns
    as if none were tentative.
    """

    support_: np.ndarray
    support_weak_: np.ndarray

    def transform(self, X: object, *, tentative: bool = False) -> Any:
        """The confirmed columns of `X`, and the tentative ones if asked, in the container they came in.

        Named columns are found by name. Any that were not there at `fit` are ignored.
        """
        chooser = self
        if tentative:
            check_is_fitted(self)
            chooser = copy.copy(self)
            chooser.support_ = self.support_ | self.support_weak_
        return ColumnTransform.transform(chooser, X)  # type: ignore[arg-type]


class ColumnTransform(SelectorMixin):
    """`transform` and its inverse, for any container."""

    _names: pd.Index | None

    def transform(self, X: object) -> Any:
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
            if positions.min() < 0:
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


def _listed(title: str, names: pd.Index) -> str:
    lines = [f"- {name}\n" for name in sorted(map(str, names))]
    return f"{title}:\n" + "".join(lines[:5]) + "- ...\n" * (len(lines) > 5) if lines else ""
