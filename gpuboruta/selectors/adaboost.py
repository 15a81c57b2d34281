"""AdaBoost importance of a user's table."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.data.table import read_table
from gpuboruta.engine import draw_run_seed
from gpuboruta.errors import InputError
from gpuboruta.forests.adaboost import AdaBoostSettings, boost
from gpuboruta.forests.catalogue import find_library
from gpuboruta.placement import choose_device
from gpuboruta.runtime.device import CPU


def adaboost_importance(
    X: Any, y: Any, *, sample_weight: Any = None, random_state: Any = None, **options: Any
) -> pd.Series:
    """Importance as R's `adabag::boosting` computes it: Gini gains times tree weights, scaled to total 100.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        Categories and missing values are handled as rpart handles them.
    y : array-like of shape (n_samples,)
        Class labels.
    sample_weight : array-like of shape (n_samples,), optional
        The rows' starting weights.
    random_state : int, Generator or RandomState, optional
    **options
        adabag's `coeflearn` ("Breiman", "Freund" or "Zhu"), `boos` and `mfinal`; rpart's `maxdepth`,
        `minsplit`, `minbucket`, `cp`, `maxcompete` and `maxsurrogate`; caret's `surrogates` and `competes`.
        Defaults are adabag's.

    Returns
    -------
    Series
        Indexed by column name, in the table's order.
    """
    known = [field.name for field in dataclasses.fields(AdaBoostSettings)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"Unknown option {unknown[0]!r}. The options are {', '.join(known)}.")
    settings = AdaBoostSettings(**options)
    table = read_table(X, y, "classification", sample_weight)
    target = table.target
    if target.task != "classification":
        raise InputError(f"AdaBoost cannot take a {target.task} target: it needs one column of classes.")
    if target.n_classes > max(2, table.n_rows // 2):
        raise InputError(f"AdaBoost needs classes, but y has {target.n_classes} values in {table.n_rows} rows.")
    choose_device("cpu", find_library("adaboost", None), table.n_rows, table.n_columns)
    values, n_levels = map(np.concatenate, zip(*(table.read(span, CPU) for span in table.chunks(CPU)), strict=True))
    rng = np.random.default_rng(draw_run_seed(random_state))
    boosted = boost(values, n_levels, target.values, target.n_classes, settings, rng, target.weights)
    return pd.Series(boosted.importance, table.names.rename("feature"), name="importance")
