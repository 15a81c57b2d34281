"""From a user's table and what they state about it to the table that a method is run on."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuboruta.data.containers import Partitioned
from gpuboruta.data.design.copies import find_copies
from gpuboruta.data.design.filtered import filter_table
from gpuboruta.data.design.neighbours import SHORTEST_SERIES, Order, classify_order
from gpuboruta.data.design.panels import Panel, find_panel
from gpuboruta.data.design.stated import Covariate, StatedDesign, read_design
from gpuboruta.data.table import Table
from gpuboruta.errors import InputError

_ORDER_NOTES = {
    Order.SERIES: (
        "Neighbouring rows are alike, so their order was taken as time. time=False (--time none) turns that off."
    ),
    Order.SUBJECTS: (
        "Neighbouring rows share their target and resemble each other, so each such run was taken as a group. "
        "groups= (--group) with the real subjects has more power; time=False (--time none) turns this off."
    ),
    Order.SORTED_BY_TARGET: (
        "The rows are sorted by the target, and some columns drift along them. They were taken as independent; if "
        "they are a series or come in batches, pass time= (--time) or groups= (--group)."
    ),
}
_IGNORED_ORDER = "Neighbouring rows are alike, which the published algorithm ignores. time=True allows for it."
_FEW_COPIES = 0.005
_UNCHECKED = "A Dask collection is not checked for copies of rows or for dependence between neighbours."


class Study(NamedTuple):
    """A table in which copies count once, and whose design holds all that is known of its rows."""

    table: Table
    covariates: list[Covariate]
    notes: list[str]
    """What was found and done."""
    time_is_inferred: bool = False
    panel: Panel | None = None
    """If the design's groups or time were inferred from one."""

    def along_time(self) -> Study:
        """For a model of the same series later on, an inferred panel is only its time, if it has enough."""
        if self.panel is None or not self.panel.has_inferred_groups or self.panel.time.max() < 2 * SHORTEST_SERIES:
            return self
        return self._replace(table=self.table.with_design(None, self.panel.time))

    def independent(self, rng: np.random.Generator, n_threads: int = 1) -> Study:
        """The study with rows that any forest may shuffle. Weights become each row's chance of taking part."""
        table = self.table
        if table.design.groups is None and table.design.time is None and not self.covariates:
            return self
        if table.target.weights is not None:
            table = table.take(np.sort(table.target.sample_rows(rng)))
            table = replace(table, target=replace(table.target, weights=None))
        filtered = filter_table(table, self.covariates, n_threads)
        if self.time_is_inferred and (filtered is None or filtered is table):
            # Either the past tells nothing of the target, or it tells all and the target is a mere counter.
            notes = [note for note in self.notes if note != _ORDER_NOTES[Order.SERIES]]
            return Study(self.table.with_design(table.design.groups, None), self.covariates, notes).independent(rng)
        if self.panel and filtered is None and not self.covariates:
            return Study(table.with_design(None, None), [], self.notes[:-1])
        if filtered is None:
            raise InputError(
                "The groups, time or covariates determine the target, or leave too few independent rows: nothing is "
                "left for a column to explain. Leave out the one that the target follows."
            )
        if filtered is table:
            return Study(table.with_design(None, None), [], [*self.notes, "The target does not follow time."])
        return Study(
            filtered, [], [*self.notes[:-1], f"{self.notes[-1]} That leaves {filtered.n_rows:,} independent rows."]
        )


def read_study(table: Table, stated: StatedDesign, rng: np.random.Generator, infers_time: bool = True) -> Study:
    """Check what the user states, and look for dependence that they did not state."""
    table, covariates = read_design(table, stated)
    if isinstance(table.container, Partitioned):
        return Study(table, [], [_UNCHECKED])
    notes, described = [], _describe(table, covariates)
    # Copies that were shuffled in come first more often, so the order must mean something with them and without.
    order_kind = classify_order(table, covariates) if stated.time is None else Order.MEANINGLESS
    if (sets := find_copies(table)) is not None:
        n_copies = table.n_rows - int(sets.max()) - 1
        notes.append(f"{n_copies:,} of the {table.n_rows:,} rows are copies of others. Each row was counted once.")
        # Any member stands for its set. The first would not do: its row number betrays the size of the set.
        members, order = np.empty(sets.max() + 1, int), table.design.random_order(rng)
        members[sets[order]] = order
        table = table.take(members)
        if order_kind is not Order.MEANINGLESS and n_copies > _FEW_COPIES * table.n_rows:
            order_kind = classify_order(table, covariates)
    panel = _complete_panel(table, stated, is_series=order_kind is not Order.MEANINGLESS)
    if (panel or order_kind in (Order.SERIES, Order.SUBJECTS)) and not infers_time:
        return Study(table, covariates, [*notes, _IGNORED_ORDER, *described])
    if panel:
        notes += [*described, _describe_panel(panel, table)]
        return Study(table.with_design(panel.groups, panel.time), covariates, notes, panel=panel)
    if order_kind is Order.SERIES:
        table = table.with_design(table.design.groups, np.arange(table.n_rows))
    elif order_kind is Order.SUBJECTS:
        values = table.target.values
        table = table.with_design(np.r_[0, np.cumsum(values[1:] != values[:-1])], None)
    notes += [_ORDER_NOTES[order_kind]] if order_kind in _ORDER_NOTES else []
    return Study(table, covariates, notes + described, time_is_inferred=order_kind is Order.SERIES)


def _complete_panel(table: Table, stated: StatedDesign, is_series: bool) -> Panel | None:
    """The panel that the rows form, unless the user has stated all of it, or something else."""
    groups, time = table.design.groups, table.design.time
    if isinstance(stated.time, bool) or (groups is not None and time is not None):
        return None
    if (panel := find_panel(table, is_series or not table.design.is_plain)) is None or table.design.is_plain:
        return panel
    known = time if groups is None else groups
    assert known is not None
    for axis, other in ((panel.groups, panel.time), (panel.time, panel.groups)):
        if len(np.unique(known * (axis.max() + 1) + axis)) == axis.max() + 1 == known.max() + 1:
            if groups is None:
                return Panel(other, known, panel.keys)
            # A few visits or conditions within stated groups are what the study compares, and no series.
            return Panel(known, other, (), has_inferred_groups=False) if other.max() + 1 >= SHORTEST_SERIES else None
    return None


def _describe_panel(panel: Panel, table: Table) -> str:
    keys = " and ".join(repr(name) for name in table.names.take(list(panel.keys)).tolist())
    return (
        f"The rows form a panel of {panel.groups.max() + 1:,} series over {panel.time.max() + 1:,} times, and were "
        f"taken as such{f', labelled by {keys}' if keys else ''}. time=False (--time none) turns that off."
    )


def _describe(table: Table, covariates: list[Covariate]) -> list[str]:
    groups, time, facts = table.design.groups, table.design.time, []
    if groups is not None:
        facts.append(f"{groups.max() + 1:,} groups")
    if time is not None:
        facts.append(f"{time.max() + 1:,} points in time")
    if covariates:
        facts.append(f"{len(covariates):,} covariate{'s' * (len(covariates) > 1)}")
    return [f"Allowed for {' and '.join(facts)}."] if facts else []
