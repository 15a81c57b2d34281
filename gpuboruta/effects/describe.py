"""From a table and its selected columns to the report's `found_by`, `partner`, `direction`, `effect` and `marks`.

The work is done on a sample of the user's own rows, so it is the same after every forest and on every device, and
its cost follows the selection and not the table.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.derived.groupings import LEVEL
from gpuboruta.data.design.filtered import FilteredColumns
from gpuboruta.data.table import Table
from gpuboruta.effects.describer import MOST_PROFILES, Describer, Selection
from gpuboruta.effects.responses import Subject
from gpuboruta.result import Profile


class Description(NamedTuple):
    columns: dict[str, pd.Series]
    """For the report, in its order. A rejected column's cells are empty."""
    profiles: tuple[Profile, ...]
    leaks: tuple[Hashable, ...]
    identifiers: tuple[Hashable, ...]
    groupings: tuple[tuple[Hashable, str], ...]


def describe(
    table: Table, tested: Table, names: pd.Index, selection: Selection, target_name: str, seed: int
) -> Description:
    """`table` has the user's values, and `tested` is the same or what its groups, time and covariates leave of it.

    A column can rise with the target overall and fall with it at equal age, so the words come from `tested`.
    """
    subject, rng = Subject(table.container, table.target, target_name), np.random.default_rng([seed, 2])
    plain = adjusted = Describer(table, names, selection, subject, rng).run()
    if isinstance(tested.container, FilteredColumns):
        adjusted = Describer(tested, names, selection, subject, rng).run()

    columns = {}
    for title, known in adjusted.columns.items():
        cells = np.full(len(selection.positions), np.nan, known.dtype)
        cells[: selection.n_selected] = known[: selection.n_selected]
        columns[title] = pd.Series(cells, dtype=known.dtype, copy=False)
    leaks, identifiers = (tuple(plain.names[each] for each in sorted(found)) for found in plain.oddities)
    selected = zip(selection.positions[: selection.n_selected].tolist(), plain.names, strict=False)
    groupings = [(name, plain.groupings.get(position, LEVEL)) for position, name in selected]
    groupings = [(name, grouping) for name, grouping in groupings if grouping != LEVEL]
    return Description(columns, tuple(_choose_profiles(plain, adjusted)), leaks, identifiers, tuple(groupings))


def _choose_profiles(plain: Describer, adjusted: Describer) -> Iterator[Profile]:
    """Best first. The user's own units are easier to read, so they serve wherever they tell the same story."""

    def story(describer: Describer, column: int) -> list[str]:
        return [str(describer.columns[title][column]) for title in ("found_by", "direction", "marks")]

    for key in sorted(adjusted.profiles, key=min)[:MOST_PROFILES]:
        if key in plain.profiles and story(plain, min(key)) == story(adjusted, min(key)):
            yield plain.profiles[key]
        else:
            yield adjusted.profiles[key]._replace(is_adjusted=True)
