"""What all methods share: the checks of their options, and the form of their findings."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gpuboruta.data.derived.extended import Derivation
from gpuboruta.data.table import Table
from gpuboruta.errors import InputError
from gpuboruta.forests.base import Settings
from gpuboruta.forests.interface import ForestLibrary, Workspace
from gpuboruta.methods.options import Options
from gpuboruta.result import Decision, LossCurve
from gpuboruta.runtime.progress import Show

MOST_FORESTS = MOST_TREES = 1_000_000
_INT32_MAX = 2**31 - 1
Batch = AbstractContextManager[Workspace]
"""Some columns, which are prepared when it is entered."""


class Findings(NamedTuple):
    """A method's result, with columns in input order and without names."""

    decisions: np.ndarray
    """Values of `Decision`."""
    importance: np.ndarray
    statistics: dict[str, np.ndarray]
    """The report's further columns. Those of `NAME_COLUMNS` hold column numbers, or -1 for none."""
    history: np.ndarray
    """(n_rounds, n_columns)."""
    null_history: np.ndarray
    """(n_rounds, 3): the minimum, mean and maximum that chance scored."""
    null_name: str
    n_iter: int
    stop_reason: str
    merit: np.ndarray | None = None
    """What the report is sorted by within a decision, highest first, if not by importance."""
    loss_curve: LossCurve | None = None
    """With column numbers for features."""
    notes: tuple[str, ...] = ()
    """What the user should know about this result, in whole sentences."""
    partners: np.ndarray | None = None
    """If all pairs were tested: the column that each clearly interacts with, or -1."""
    found_through: Mapping[int, Derivation] = MappingProxyType({})
    """For the columns whose p-value came from a derived column, how that was made."""
    settled: np.ndarray | None = None
    """A mask of the columns that `rough_fix` decided."""
    alone: np.ndarray | None = None
    """If known: a mask of the columns that need no other column to be found."""


class Method(Options):
    """A way to decide columns, with its options. It knows forests, but neither names nor scikit-learn."""

    name: ClassVar[str]
    preferred_importances: ClassVar[tuple[str, ...]]
    """The importances that suit the method. "auto" is the first that the forest offers."""
    needs_independent_rows: ClassVar[bool] = True
    """False for a method that never shuffles. It gets the rows as they are, and covariates as given columns."""
    shuffles_columns: ClassVar[bool] = True
    """Whether an estimator gets real columns and shadows in random order."""
    own_library: ClassVar[ForestLibrary | None] = None
    """What prepares the table for a method that takes no `forest`."""

    def takes_derived_columns(self, settings: Settings) -> bool:
        """Whether `select` can credit a column with its further readings, such as a timestamp's hour."""
        return False

    def takes_batches(self, settings: Settings) -> bool:
        """Whether `select_among` can judge a table that is prepared a batch of columns at a time."""
        return False

    def check(self) -> None:
        """Raise InputError for the first option that is wrong."""
        self.require_one_of("importance", ("auto", *self.preferred_importances))
        self.require_one_of("task", ("auto", "classification", "regression", "survival"))
        self.require(
            "device", "'auto', 'cpu', 'cuda' or 'cuda:N'", lambda v: re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", v)
        )
        self.require_count("n_estimators", most=MOST_TREES, optional=True)
        self.require_count("max_depth", most=_INT32_MAX, optional=True)
        self.require(
            "max_features",
            "None, 'sqrt', 'log2', a positive integer or a share in (0, 1]",
            _is_max_features,
        )
        self.require(
            "class_weight",
            "None, 'balanced' or a dict",
            lambda v: isinstance(v, dict) or v in (None, "balanced"),
        )
        self.require("n_jobs", "None or a non-zero integer", lambda v: v is None or (is_integer(v, -(2**31)) and v))
        self.require("verbose", "None or an integer", lambda v: v is None or isinstance(v, Integral | np.bool_))
        self.require("client", "None or a dask.distributed.Client", lambda v: v is None or hasattr(v, "scatter"))
        self.require(
            "random_state",
            "None, a non-negative integer, a Generator or a RandomState",
            lambda v: v is None or is_integer(v, 0) or isinstance(v, np.random.Generator | np.random.RandomState),
        )

    def require(self, name: str, expected: str, is_valid: Callable[[Any], object]) -> None:
        value = getattr(self, name)
        try:
            valid = bool(is_valid(value))
        except (TypeError, ValueError, OverflowError):
            valid = False
        if not valid:
            raise InputError(f"{name} must be {expected}, not {value!r}.")

    def require_one_of(self, name: str, choices: Collection[object]) -> None:
        self.require(
            name, "one of " + ", ".join(map(repr, choices)), lambda v: not isinstance(v, np.ndarray) and v in choices
        )

    def require_count(self, name: str, most: int, least: int = 1, optional: bool = False) -> None:
        if not (optional and getattr(self, name) is None):
            expected = f"{'None or ' if optional else ''}an integer from {least} to {most:,}"
            self.require(name, expected, lambda v: is_integer(v, least) and v <= most)

    @property
    def is_published_race(self) -> bool:
        """Such a method reproduces published results, so the order of the rows counts only if the user says so."""
        return False

    def resolved_options(self) -> dict[str, object]:
        """The values that options left at None stand for, where a report should state them."""
        return {}

    def trees(self) -> int | Callable[[int], int] | None:
        """The number of trees to ask the forest for."""
        return self.n_estimators

    def select_among(self, batches: Sequence[Batch], table: Table, rng: np.random.Generator, show: Show) -> Findings:
        """Decide every column of the table. Unless the method `takes_batches`, one batch holds them all."""
        (batch,) = batches
        with batch as workspace:
            return self.select(workspace, rng, show)

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        """Decide every column of the prepared table."""
        raise NotImplementedError


def is_integer(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_share(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1


def _is_max_features(value: object) -> bool:
    if isinstance(value, str):
        return value in ("sqrt", "log2")
    return value is None or is_share(value) or (is_integer(value, 1) and not is_integer(value, _INT32_MAX + 1))


def decisions_from(confirmed: np.ndarray, rejected: np.ndarray | None = None) -> np.ndarray:
    """Decisions from masks. By default all that is not confirmed is rejected; a column in both masks is too."""
    decisions = np.full(len(confirmed), Decision.TENTATIVE.value, np.int8)
    decisions[confirmed] = Decision.CONFIRMED.value
    decisions[~confirmed if rejected is None else rejected] = Decision.REJECTED.value
    return decisions


def min_mean_max(scores: np.ndarray) -> tuple[float, float, float]:
    """A row of `null_history`."""
    return float(scores.min()), float(scores.mean()), float(scores.max())
