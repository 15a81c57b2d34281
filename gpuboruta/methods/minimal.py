"""The minimal subset: forward selection with a booster, for as long as held-out loss falls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.base import BOOSTER_GAIN
from gpuboruta.forests.booster.binned import bin_table
from gpuboruta.forests.booster.forward import Entry, ForwardSearch
from gpuboruta.forests.booster.gradient_boosting import Booster
from gpuboruta.forests.booster.library import SourcedTable, SubsetLibrary
from gpuboruta.forests.booster.loss_functions import choose_loss
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import Findings, Method, decisions_from
from gpuboruta.methods.covering import explain_omissions
from gpuboruta.methods.options import Options
from gpuboruta.result import LossCurve
from gpuboruta.runtime.pool import LocalPool, Threads
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.held_out import LossPath, Support

PATIENCE = 8
MOST_UNSUPPORTED = 3
"""The search ends when so many columns have been tried in vain, or so many that the training rows hardly support."""


@dataclass(eq=False, repr=False)
class MinimalOptions(Options):
    """The booster is the method's own, and runs in this process. So the options of forests are fixed."""

    n_features: int | None = None
    forest: ClassVar[str] = "fast"  # type: ignore[misc]
    importance: ClassVar[str] = "auto"  # type: ignore[misc]
    n_estimators: ClassVar[None] = None  # type: ignore[misc]
    max_depth: ClassVar[None] = None  # type: ignore[misc]
    max_features: ClassVar[None] = None  # type: ignore[misc]
    client: ClassVar[None] = None  # type: ignore[misc]


class MinimalMethod(MinimalOptions, Method):
    name = "minimal"
    preferred_importances = (BOOSTER_GAIN,)
    needs_independent_rows = False
    own_library = SubsetLibrary()

    def check(self) -> None:
        super().check()
        self.require_count("n_features", most=2**31 - 1, optional=True)

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        pool, table = workspace.pool, workspace.table
        assert isinstance(pool, LocalPool)
        assert isinstance(pool.data, SourcedTable)
        search, path = _prepare_search(pool.data, pool.threads, rng)
        if self.n_features is None and path.n_batches < 2 and not table.design.is_plain:
            raise InputError(
                "MinimalSubset needs at least 4 groups or times to tell how many columns help. "
                "Set n_features (--top) to choose a fixed number."
            )
        entries, size, stop_reason = self._search(search, path, table.n_columns - table.n_given, show)
        return self._findings(search, path, entries, size, stop_reason)

    def _search(self, search: ForwardSearch, path: LossPath, n_free: int, show: Show) -> tuple[list[Entry], int, str]:
        """The columns tried, how many of them to keep, and why no more were tried."""
        entries: list[Entry] = []
        booster, size = search.booster, 0
        held_out = slice(booster.table.n_train, booster.table.n_rows)
        while True:
            path.append(booster.loss.per_row(booster.predict(search.model, held_out), held_out))
            supports = [entry.support for entry in entries[size:]]
            if entries and (self.n_features or path.improves_on(size, supports)):
                size = len(entries)
            n_unsupported = sum(support <= Support.FAINT for support in supports)
            last = min(self.n_features or size + PATIENCE, n_free)
            show(len(entries), last, f"held-out loss {path.losses[-1]:.4g}")
            if size == self.n_features:
                return entries, size, "n_features was reached"
            if len(entries) == n_free:
                return entries, size, "every column was tried"
            if len(entries) == last or (size < len(entries) and n_unsupported == MOST_UNSUPPORTED):
                return entries, size, f"{len(entries) - size} more columns did not lower the held-out loss beyond noise"
            entries.append(search.admit())

    def _findings(
        self, search: ForwardSearch, path: LossPath, entries: list[Entry], size: int, stop_reason: str
    ) -> Findings:
        n_given = len(search.model.columns) - len(entries)
        n_free = search.booster.table.n_columns - n_given
        chosen = np.array([entry.column for entry in entries[:size]], int)
        history = np.maximum(np.array(search.gains, np.float32)[:, :n_free], 0)
        importance, places, losses = history[size].astype(np.float64), np.full(n_free, np.nan), np.full(n_free, np.nan)
        importance[chosen] = [entry.gain for entry in entries[:size]]
        places[chosen], losses[chosen] = np.arange(1, size + 1), path.losses[1 : size + 1]
        covers, reasons = explain_omissions(search, history, size, was_cut_short=size == self.n_features)
        errors = [path.standard_error(size, other) for other in range(len(path.losses))]
        return Findings(
            decisions=decisions_from(~np.isnan(places)),
            importance=importance,
            statistics={"entry": places, "loss": losses, "reason": reasons, "covered_by": covers},
            history=history,
            null_history=np.full((len(history), 3), search.bar),
            null_name="bar for chance",
            n_iter=len(entries),
            stop_reason=stop_reason,
            merit=np.where(np.isnan(places), importance, -places),
            loss_curve=LossCurve(search.booster.loss.name, [entry.column for entry in entries], path.losses, errors),
        )


def _prepare_search(packed: SourcedTable, threads: Threads, rng: np.random.Generator) -> tuple[ForwardSearch, LossPath]:
    table = bin_table(packed, packed.source.held_out, threads)
    target = packed.target.take(table.rows)
    loss, units = choose_loss(target, table.n_train, rng), target.design.units
    path = LossPath(loss.weights[table.n_train :], None if units is None else units[table.n_train :])
    return ForwardSearch(Booster(table, loss), packed.source, rng), path
