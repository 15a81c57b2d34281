"""Row weights: reading them, and turning them into chances for forests that can only count rows."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable

import numpy as np
import pandas as pd

from gpuboruta.data.columns import encode, to_arrow
from gpuboruta.errors import InputError

ClassWeight = dict[Hashable, float] | str | None
"""A weight by label, or "balanced"."""

MIN_EFFECTIVE_ROWS = 30
_HEAVY = 10
"""A row is heavy from this many times the mean weight of its class."""
_FEW_ROWS = 10


def read_sample_weights(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "c":
        raise InputError("Complex data not supported: sample_weight.")
    try:
        weights = column.astype(np.float64).to_numpy()
    except (TypeError, ValueError, OverflowError) as error:
        weights, n_levels = encode(to_arrow(column), column.name)
        if n_levels:
            raise InputError(f"sample_weight must hold numbers: {error}.") from error
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight must be finite, not missing and not negative.")
    return weights


def weigh_classes(y: pd.Series, class_weight: dict[Hashable, float] | str, weights: np.ndarray | None) -> np.ndarray:
    """Each row's weight times that of its class."""
    codes, labels = pd.factorize(y)
    if isinstance(class_weight, str):
        totals = np.bincount(codes, weights)
        by_class = totals.sum() / len(totals) / np.where(totals > 0, totals, np.inf)
    else:
        by_class = _look_up(labels.tolist(), class_weight)
    return by_class[codes] if weights is None else by_class[codes] * weights


def _look_up(labels: list[Hashable], class_weight: dict[Hashable, float]) -> np.ndarray:
    given = {_label_meant(key, labels): weight for key, weight in class_weight.items()}
    unknown = [key for key in given if key not in labels]
    if unknown and any(label not in given for label in labels):  # A fold may lack a listed class.
        raise InputError(f"class_weight names {unknown}, which are not among the classes {labels[:20]}.")
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        by_class = np.array([float(given.get(label, 1.0)) for label in labels])
        if np.isfinite(by_class).all() and by_class.min() >= 0:
            return by_class
    raise InputError("class_weight must hold numbers that are finite and not negative.")


def _label_meant(key: Hashable, labels: list[Hashable]) -> Hashable:
    """A saved report holds the keys as text, since JSON has no others."""
    if key in labels or not isinstance(key, str):
        return key
    spellings: dict[str, Hashable] = {"False": False, "True": True} | {str(label): label for label in labels}
    with contextlib.suppress(ValueError):
        return spellings[key] if key in spellings else float(key)
    return key


def check_spread(weights: np.ndarray, strata: np.ndarray) -> None:
    """Refuse weights under which a few rows drown the rest of their own class. A small class may weigh much."""
    weights = weights / weights.max()
    totals = np.bincount(strata, weights)
    n_effective = totals.sum() ** 2 / np.square(weights).sum()
    n_if_even = totals.sum() ** 2 / (totals**2 / np.maximum(np.bincount(strata), 1)).sum()
    if n_effective < min(MIN_EFFECTIVE_ROWS, n_if_even / 10):
        raise InputError(
            f"The weights are too uneven: the heaviest row holds {1 / totals.sum():.0%} of their total, and the "
            f"{len(weights):,} rows count as about {n_effective:.0f}, too few to judge a column by. Cap the "
            "largest values of sample_weight, or give a weight of zero to rows that should not count."
        )


def sampling_chances(weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each row's chance of being sampled: in proportion to its weight, up to certainty.

    A row is certain from the weight-weighted mean weight of its stratum upward, which keeps close to the
    effective sample size. No row is repeated, since repeats would pass for evidence. A class is thinned as
    a whole only if its rows are light and so is its total: throwing away rows merely to balance classes
    would hide signal and add none.
    """
    weights = _without_outliers(weights / weights.max(), strata)
    totals, squares = np.bincount(strata, weights), np.bincount(strata, weights**2)
    typical = np.maximum(squares / np.maximum(totals, 1e-300), 1e-300)
    share = np.maximum(typical * totals.sum() / squares.sum(), totals / totals.max())
    within_stratum = np.minimum(weights / typical[strata], 1)
    return np.minimum(within_stratum * share[strata], 1)


def _without_outliers(weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Cap a handful of heavy rows. Each is sampled once whatever its weight, so thinning the rest gains nothing."""
    caps = _HEAVY * np.bincount(strata, weights) / np.maximum(np.bincount(strata), 1)
    is_heavy = weights > caps[strata]
    return np.where(is_heavy, caps[strata], weights) if 0 < np.count_nonzero(is_heavy) <= _FEW_ROWS else weights
