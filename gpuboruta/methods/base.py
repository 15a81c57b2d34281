"""What all methods share: their options, and the form of their findings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.base import Forest

CONFIRMED, TENTATIVE, REJECTED = 1, 0, -1

Show = Callable[[int, int, str], None]
"""Takes the rounds done, their total and a note."""


class Findings(NamedTuple):
    """A method's result, with columns in input order and without names."""

    decisions: np.ndarray
    importance: np.ndarray
    statistics: dict[str, np.ndarray]
    """The report's further columns."""
    history: np.ndarray
    """(n_rounds, n_columns)."""
    null_history: np.ndarray
    """(n_rounds, 3): the minimum, mean and maximum that chance scored."""
    null_name: str
    n_iter: int
    stop_reason: str


@dataclass(eq=False, repr=False)
class Method:
    """The options of every method. As in scikit-learn, they are checked when they are used."""

    name: ClassVar[str]
    preferred_importances: ClassVar[tuple[str, ...]]
    """The importances that suit the method. "auto" is the first that the forest offers."""
    shuffles_columns: ClassVar[bool] = True
    """Whether an estimator gets real columns and shadows in random order."""

    forest: Any = "fast"
    _: KW_ONLY
    importance: str = "auto"
    n_estimators: int | None = None
    max_depth: int | None = None
    max_features: int | float | str | None = None
    task: str = "auto"
    class_weight: dict[Any, float] | str | None = None
    device: str = "auto"
    n_jobs: int | None = None
    client: Any = None
    random_state: Any = None
    verbose: int | None = None

    def check(self) -> None:
        """Raise InputError for the first option that is wrong."""
        self.require_one_of("importance", ("auto", *self.preferred_importances))
        self.require_one_of("task", ("auto", "classification", "regression"))
        self.require("device", "'auto', 'cpu', 'cuda' or 'cuda:N'", lambda v: re.fullmatch(r"auto|cpu|cuda(:\d+)?", v))
        for name in ("n_estimators", "max_depth"):
            self.require(name, "None or a positive integer", lambda v: v is None or is_integer(v, 1))
        self.require(
            "max_features",
            "None, 'sqrt', 'log2', a positive integer or a share in (0, 1]",
            lambda v: v in (None, "sqrt", "log2") or is_integer(v, 1) or is_share(v),
        )
        self.require(
            "class_weight",
            "None, 'balanced' or a dict",
            lambda v: isinstance(v, dict) or v in (None, "balanced"),
        )
        self.require("n_jobs", "None or a non-zero integer", lambda v: v is None or (is_integer(v, -(2**31)) and v))
        self.require("client", "None or a dask.distributed.Client", lambda v: v is None or hasattr(v, "scatter"))
        self.require(
            "random_state",
            "None, a non-negative integer, a Generator or a RandomState",
            lambda v: v is None or is_integer(v, 0) or isinstance(v, np.random.Generator | np.random.RandomState),
        )

    def require(self, name: str, expected: str, is_valid: Callable[[Any], Any]) -> None:
        value = getattr(self, name)
        try:
            valid = bool(is_valid(value))
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise InputError(f"{name} must be {expected}, not {value!r}.")

    def require_one_of(self, name: str, choices: Iterable[Any]) -> None:
        self.require(name, "one of " + ", ".join(map(repr, choices)), lambda v: v in choices)

    def trees(self) -> int | Callable[[int], int] | None:
        """The number of trees to ask the forest for."""
        return self.n_estimators

    def select(self, forest: Forest, rng: np.random.Generator, show: Show) -> Findings:
        """Decide every column of the forest's table."""
        raise NotImplementedError


def is_integer(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1


def spread(scores: np.ndarray) -> tuple[float, float, float]:
    """A row of `null_history`."""
    return float(scores.min()), float(scores.mean()), float(scores.max())
