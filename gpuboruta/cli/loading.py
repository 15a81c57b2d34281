"""From a file and the options that name its columns to the table and the columns that a fit takes."""

from __future__ import annotations

import copy
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.cli.flags import ColumnFlags
from gpuboruta.data.cells import is_text
from gpuboruta.errors import InputError
from gpuboruta.io.names import find_column, listed, matching
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.reading import blaming, open_table, read_columns
from gpuboruta.io.samples import Join, join_by_name
from gpuboruta.io.stored import AnnDataFile
from gpuboruta.io.table_file import TableFile, TransposedFile


@dataclass(frozen=True)
class Inputs:
    """The table's file, and the sample sheet if there is one. Where both have a name, it means the table's column."""

    table: TableFile
    sheet: TableFile | None = None
    join: Join | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.table.names + (self.sheet.names if self.sheet else [])))

    def file_of(self, name: str) -> TableFile:
        return self.table if self.sheet is None or name in self.table.names else self.sheet

    def cells(self, names: Sequence[str]) -> pa.Table:
        """These columns as they were written, with a row for each row of the table."""
        own = set(self.table.names).intersection(names)
        with blaming(self.table.path):
            columns = dict(zip(own, self.table.cells(list(own)).columns, strict=True)) if own else {}
        if self.sheet and self.join:
            for name in set(names) - own:
                columns[name] = self.sheet.cells([name])[0].take(self.join.sheet_rows)
        return pa.table({name: columns[name] for name in names})


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target."""

    X: object
    """The columns to judge, in an Arrow table, a pandas frame or an AnnData."""
    roles: dict[str, pa.Table]
    """The columns that each of `ColumnFlags.roles` names."""
    carried: list[str]
    """The columns that are not judged but belong in a reduced table."""
    inputs: Inputs

    def role(self, option: str) -> pa.ChunkedArray | pa.Table | None:
        """The column that the option names, a table if it names several, or None."""
        columns = self.roles[option]
        if columns.num_columns > 1:
            return columns
        return columns[0] if columns.num_columns else None

    @property
    def y(self) -> pa.ChunkedArray | pa.Table | None:
        """The targets, or the time and then the event."""
        targets, event = self.roles["target"], self.roles["event"]
        return targets.append_column(event.field(0), event[0]) if event.num_columns else self.role("target")


def load(path: Path, flags: ColumnFlags, options: ReadOptions, keep: Sequence[str] = ()) -> Dataset:
    """Read the file. Rows without a target are left out and counted."""
    inputs = _open_inputs(path, flags.samples, options)
    table, names = inputs.table, inputs.names
    _suggest_transposing(table, flags.target[0], names)
    roles = {role: [find_column(name, names, f"--{role}") for name in typed] for role, typed in flags.roles().items()}
    _refuse_double_roles(roles)
    needed = [name for columns in roles.values() for name in columns]
    kept = [find_column(name, names, "--keep") for name in keep]
    ignored = [find_column(name, names, "--ignore") for name in flags.ignore or []]
    for name in options.categorical or []:
        find_column(name, names, "--categorical")
    if inputs.join:
        kept.append(inputs.join.key)
    elif isinstance(table, TransposedFile | AnnDataFile):
        kept.append(table.names[0])

    X, values = _read_rows(
        inputs, needed, roles["target"] + roles["event"], unread={*kept, *ignored}.difference(needed)
    )
    return Dataset(X, {role: values.select(columns) for role, columns in roles.items()}, [*needed, *kept], inputs)


def _read_rows(inputs: Inputs, needed: list[str], targets: list[str], unread: set[str]) -> tuple[object, pa.Table]:
    """The columns to judge and those `needed` beside them, in the rows that have a target."""
    table = inputs.table
    own_needed = [name for name in needed if inputs.file_of(name) is table]
    typed, numbers = read_columns(_without_annotations(inputs), own_needed, unread)
    columns = {name: typed[name] for name in own_needed}
    if inputs.sheet and inputs.join and (joined := set(needed) - set(own_needed)):
        sheet, _ = read_columns(inputs.sheet, joined, set(inputs.sheet.names) - joined)
        columns |= {name: sheet[name].take(inputs.join.sheet_rows) for name in joined}
    needed_columns = pa.table(columns)

    has_target = _rows_with_target(needed_columns.select(targets), inputs)
    X: object
    if isinstance(table, AnnDataFile):
        is_judged = ~table.matrix.var_names.isin([*unread, *needed])
        X = table.matrix if has_target.all() and is_judged.all() else table.matrix[has_target, is_judged].copy()
    else:
        judged = _without_row_names(typed.drop_columns(own_needed), table)
        X = _features(judged, numbers, table.names, has_target)
    return X, needed_columns.filter(has_target)


def note(message: str) -> None:
    print(message, file=sys.stderr)


def _open_inputs(path: Path, sheet_path: Path | None, options: ReadOptions) -> Inputs:
    table = open_table(path, options, keep_index=sheet_path is not None)
    if sheet_path is None:
        return Inputs(table)
    # The options of layout describe the table. The sheet has names in its first row, and a sample in each other.
    sheet_options = replace(options, transpose=False, header=None, delimiter=None, skip_rows=None, sheet=None)
    sheet = open_table(sheet_path, sheet_options, keep_index=True)
    join = join_by_name(table, sheet)
    for names, here, there in ((join.only_in_table, path, sheet_path), (join.only_in_sheet, sheet_path, path)):
        if names:
            note(f"Left out {len(names):,} samples of {here} that are not in {there}: {listed(names)}.")
    return Inputs(table, sheet, join)


def _suggest_transposing(table: TableFile, target: str, names: list[str]) -> None:
    if matching(target, names) or table.has_types:
        return
    with blaming(table.path):
        first_cells = table.cells(table.names[:1])[0].unique().to_pylist()
    if matching(target, first_cells):
        change = "leave out" if table.options.transpose else "pass"
        raise InputError(
            f"No column is named {target!r} (--target), but a row is. If rows are features, {change} --transpose."
        )


def _refuse_double_roles(roles: dict[str, list[str]]) -> None:
    first_role: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if first_role.setdefault(name, role) != role:
                raise InputError(f"{name!r} cannot be both the {first_role[name]} and the {role}.")


def _without_annotations(inputs: Inputs) -> TableFile:
    """Beside its samples, a table of genes has columns such as gene_name. Their words must not pass for counts."""
    if not (isinstance(inputs.table, TransposedFile) and inputs.join):
        return inputs.table
    table = copy.copy(inputs.table)
    blank = pa.repeat("", len(table.names))
    matches = zip(table.stored_blocks, inputs.join.sheet_rows, strict=True)
    table.stored_blocks = [row if sheet_row.is_valid else blank for row, sheet_row in matches]
    return table


def _rows_with_target(targets: pa.Table, inputs: Inputs) -> np.ndarray:
    has_target = np.ones(len(targets), bool)
    hints = []
    for name, column in zip(targets.column_names, targets.columns, strict=True):
        is_missing = np.asarray(pc.is_null(column, nan_is_null=True))
        if is_missing.all():
            raise InputError(f"The target {name!r} is missing in every row.")
        has_target &= ~is_missing
        if is_missing.any() and is_text(column.type) and name not in inputs.file_of(name).categorical:
            written = inputs.cells([name])[0].filter(is_missing).drop_null().unique().to_pylist()
            if words := [word for word in written if word.strip()]:
                hints.append(f" If {listed(words)} is a class, pass --categorical {name!r}.")
    n_unmatched = len(inputs.join.only_in_table) if inputs.join else 0
    if (n_missing := np.count_nonzero(~has_target) - n_unmatched) > 0:
        note(f"Left out {n_missing:,} of {len(targets):,} rows, which have no target.{''.join(hints)}")
    return has_target


def _without_row_names(judged: pa.Table, file: TableFile) -> pa.Table:
    """R and pandas write them first, with no name above. In a sorted table they would seem to predict the target."""
    if "unnamed_1" not in judged.column_names or file.options.header is False:
        return judged
    column = judged["unnamed_1"]
    is_name = is_text(column.type) or pa.types.is_integer(column.type)
    if not is_name or len(column.drop_null().unique()) < len(column) - column.null_count:
        return judged
    note("Left out the first column, 'unnamed_1', which names the rows.")
    return judged.drop_columns("unnamed_1")


def _features(
    typed: pa.Table, numbers: pd.DataFrame | None, order: list[str], rows: np.ndarray
) -> pa.Table | pd.DataFrame:
    """The chosen rows, with the columns in the file's order. The floats of a wide table stay one block."""
    if numbers is None:
        return typed if rows.all() else typed.filter(rows)
    if typed.num_columns:
        both = pd.concat([numbers, typed.to_pandas(types_mapper=pd.ArrowDtype)], axis=1)
        numbers = both[pd.Index(order).intersection(both.columns, sort=False)]
    return numbers if rows.all() else numbers[rows]
