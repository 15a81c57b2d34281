"""What a run found: plain host data, the only thing that methods hand to reports."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

NAME_COLUMNS = ("covered_by",)
"""The columns of a report that methods fill with names of the input's columns."""
DESCRIBING_COLUMNS = ("found_by", "partner", "direction", "effect", "marks")
"""The last columns of every report, which say how a selected column relates to the target."""
LABEL_COLUMNS = (*NAME_COLUMNS, "found_by", "partner", "marks")
"""The columns of a report whose cells are labels of any type, the user's own among them, or missing."""
TEXT_COLUMNS = ("decision", "reason", *LABEL_COLUMNS)

KEPT = "kept"
"""The report's decision for a column that the user listed in `keep`."""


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


class Scale(NamedTuple):
    """The groups of one column's values, along an axis."""

    labels: tuple[str, ...]
    """A typical value of each."""
    n_ordered: int
    """So many come first and have an order. The others are levels, or the missing values."""


class Profile(NamedTuple):
    """The target along one column, or over the crossed groups of a pair."""

    features: tuple[Hashable, ...]
    measure: str
    """What `means` are: `"mean price"`, say."""
    scales: tuple[Scale, ...]
    means: np.ndarray
    errors: np.ndarray
    """The means and their standard errors have an axis for each feature, and NaN for a group without rows."""
    overall: float
    bounds: tuple[float, float]
    """The lowest and the highest value of any row."""
    is_adjusted: bool = False
    """Whether the target, and a column of numbers, are what groups, time or covariates leave of them."""


class DesignFacts(NamedTuple):
    """What a run allowed for. Zero where there was nothing of the kind."""

    n_copies: int = 0
    n_groups: int = 0
    n_times: int = 0
    n_covariates: int = 0
    n_filtered_rows: int = 0
    """The independent rows that were tested in place of the user's own."""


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
    profiles: tuple[Profile, ...] = ()
    """What `plot_effects` draws, best first. Results of release 0.1.0 have none."""
    leaks: tuple[Hashable, ...] = ()
    """Confirmed columns that all but determine the target."""
    identifiers: tuple[Hashable, ...] = ()
    """Confirmed columns that look like row numbers or identifiers."""
    groupings: tuple[tuple[Hashable, str], ...] = ()
    """Selected columns that were found by reading them another way, and how: `"weekday"`, or `"value"` for labels."""
    design: DesignFacts = DesignFacts()  # noqa: RUF009
    settled: tuple[Hashable, ...] = ()
    """Columns that were tentative until `rough_fix` decided them."""

    def has(self, decision: Decision) -> np.ndarray:
        """A mask of the report's rows."""
        return np.asarray(self.report["decision"].array == decision.label, bool)

    def mask(self, decision: Decision) -> np.ndarray:
        """A mask of the input's columns."""
        mask = np.zeros(len(self.positions), bool)
        mask[self.positions[self.has(decision)]] = True
        return mask

    @property
    def kept(self) -> np.ndarray:
        """A mask of the input's columns that were passed on without being judged."""
        mask = np.zeros(len(self.positions), bool)
        mask[self.positions[np.asarray(self.report["decision"].array == KEPT, bool)]] = True
        return mask

    def with_kept(self, names: pd.Index, kept: np.ndarray) -> Result:
        """Put these of the input's columns first in the report, without any score."""
        order = names[kept].append(self.report.index.difference(names[kept], sort=False))
        report = self.report.drop(names[kept], errors="ignore").reindex(order)
        report["decision"] = report["decision"].fillna(KEPT)
        history = self.history.drop(columns=names[kept], errors="ignore").reindex(columns=names)
        profiles = tuple(profile for profile in self.profiles if profile.features[0] not in names[kept])
        return replace(self, report=report, positions=names.get_indexer(order), history=history, profiles=profiles)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if "positions" not in state:  # Pickles of format 1.
            vars(self)["positions"] = self.history.columns.get_indexer(self.report.index)
