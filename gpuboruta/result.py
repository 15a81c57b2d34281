"""What a run found: plain host data, the only thing that methods hand to reports."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

NAME_COLUMNS = ("covered_by",)
"""The columns of a report whose cells are names of the input's columns, or missing."""


class Decision(IntEnum):
    """What became of a column, best first. Methods keep arrays of the numbers; reports show the labels."""

    CONFIRMED = 1
    TENTATIVE = 0
    REJECTED = -1

    @property
    def label(self) -> str:
        return self.name.lower()


class LossCurve(NamedTuple):
    """The held-out loss of a model that takes in one column after another."""

    name: str
    """`"log loss"` or `"squared error"`, say."""
    features: Sequence[Hashable]
    """The columns tried, in order. The chosen ones come first."""
    losses: list[float]
    """With none of them, with the first, with the first two and so on."""
    errors: list[float]
    """The standard error of each loss's difference from that of the chosen columns."""


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of one run of one method. Selectors pickle it, so its fields are a stored format."""

    method: str
    """`"boruta"`, `"vita"`, `"r2vim"`, `"permutation"` or `"minimal"`."""
    report: pd.DataFrame
    """One row per input column, best first, indexed by name. It starts with `decision` and `importance`."""
    positions: np.ndarray
    """Where each row of the report stands among the input's columns."""
    history: pd.DataFrame
    """Importance of the real columns: a row per round or forest, columns in input order, NaN once dropped."""
    null_history: pd.DataFrame
    """What chance scored: a row per round or forest, with columns `min`, `mean` and `max`."""
    null_name: str
    """What `null_history` describes, for people: `"shadows"` or `"shuffled targets"`, say."""
    importance_name: str
    """What the importances are, for people: `"evidence"` or `"Gini gain"`, say."""
    task: str
    """`"classification"`, `"regression"`, `"survival"` or `"multi-output"`."""
    n_classes: int
    """Zero unless the task is classification."""
    n_rows: int
    device: str
    """`"cpu"` or `"cuda:0"`, say."""
    n_iter: int
    """Rounds run, forests grown, or columns tried."""
    stop_reason: str
    """A clause that follows "stopped because", such as `"every column was decided"`."""
    seconds: float
    seed: int
    """The seed that repeats the run, also when none was given."""
    settings: dict[str, object]
    """Every option of the method, as JSON values."""
    version: str
    n_effective_rows: int | None = None
    """About how many rows of equal weight would tell as much, or None without weights."""
    loss_curve: LossCurve | None = None
    """Only the minimal subset has one."""
    notes: tuple[str, ...] = ()
    """What was found and done about dependent rows, and what limits the result, in whole sentences."""
    all_pairs: bool = False
    """Whether all pairs of columns were tested on all rows."""
    task_detail: str = ""
    """For people: how many rows had an event, say."""

    def has(self, decision: Decision) -> np.ndarray:
        """A mask of the report's rows."""
        return (self.report["decision"] == decision.label).to_numpy(bool)

    def mask(self, decision: Decision) -> np.ndarray:
        """A mask of the input's columns."""
        mask = np.zeros(len(self.positions), bool)
        mask[self.positions[self.has(decision)]] = True
        return mask

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if "positions" not in state:  # Pickles of format 1.
            vars(self)["positions"] = self.history.columns.get_indexer(self.report.index)
