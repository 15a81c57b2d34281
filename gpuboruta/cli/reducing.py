"""The reduced tables: every row of the input, in the confirmed and the carried columns."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.cli.flags import ReduceFlags
from gpuboruta.cli.loading import Dataset, note
from gpuboruta.data.cells import UnclearCellError, is_text, to_labels
from gpuboruta.errors import InputError
from gpuboruta.io.compression import format_suffix
from gpuboruta.io.names import find_column, matching
from gpuboruta.io.reading import blaming, open_table, typed_column
from gpuboruta.io.table_file import TableFile, plain_numbers
from gpuboruta.io.writing import DELIMITERS, check_writable, write_table

Column: TypeAlias = "pa.Array | pa.ChunkedArray"
# What a number or a date would not keep: a plus sign, leading zeros, a code like 100E1, a time zone.
_MORE_THAN_A_VALUE = r"^\s*(\+|0[0-9]+([.,][0-9]*)?\s*$|[0-9]+[eE][0-9]+\s*$)|:[0-9.]+(Z|[-+][0-9:]+)$"


class Reducer:
    """Checks what it can when it is made, before the fit, and writes afterwards."""

    def __init__(self, data: Dataset, flags: ReduceFlags) -> None:
        self._inputs, self._flags = data.inputs, flags
        self._carried = set(data.carried)
        self._in_fit = {name for columns in data.roles.values() for name in columns.column_names}
        self._kept = self._carried - self._in_fit
        if flags.reduced:
            check_writable(flags.reduced, self._inputs.cells(sorted(self._carried)))
        self._test = self._open_test()

    def write(self, confirmed: list[str]) -> None:
        """Text files get the cells as they were written, and other formats the types of the training file."""
        wanted = self._carried.union(confirmed)
        names = [name for name in self._inputs.names if name in wanted]
        reduced, test_reduced = self._flags.reduced, self._flags.test_reduced
        if not (reduced or test_reduced):
            return
        train, test = self._inputs.cells(names), pa.table({})
        needs_types = [path for path in (reduced, test_reduced) if path and format_suffix(path) not in DELIMITERS]
        if reduced and reduced not in needs_types:
            write_table(train, reduced)
        if self._test:
            test = self._test_cells(self._test, names)
        if test_reduced and test_reduced not in needs_types:
            write_table(test, test_reduced)
        if needs_types:
            typed_train, typed_test = self._with_types(train, test)
            for path in needs_types:
                write_table(typed_train if path == reduced else typed_test, path)

    def _open_test(self) -> TableFile | None:
        if not (self._flags.test and self._flags.test_reduced):
            return None
        train = self._inputs.table
        options = replace(train.options, header=train.options.header is not False)
        test = open_table(self._flags.test, options, keep_index=self._inputs.join is not None)
        is_named_by_position = not (options.header or options.transpose or test.has_types)
        if is_named_by_position and len(test.names) != len(train.names):  # It may lack the target.
            features = [name for name in train.names if name not in self._in_fit]
            if len(test.names) != len(features):
                raise InputError(f"{test.path} has {len(test.names)} columns, but {train.path} has {len(train.names)}.")
            test.names = features
        with blaming(test.path):
            table, _ = test.columns([test.names[0]])
        carried = [name for name in self._carried if matching(name, test.names)]
        check_writable(self._flags.test_reduced, self._test_cells(test, carried) if carried else table.select([]))
        return test

    def _test_cells(self, test: TableFile, names: list[str]) -> pa.Table:
        """Under the training file's names. The carried columns may be absent."""
        present = [name for name in names if name not in self._carried or matching(name, test.names)]
        own_names = [find_column(name, test.names, "confirmed, so needed in --test") for name in present]
        if not present:
            note(f"Nothing was confirmed or kept, so no column of {test.path} is left to write.")
            return pa.table({})
        with blaming(test.path):
            return test.cells(own_names).rename_columns(present)

    def _with_types(self, train: pa.Table, test: pa.Table) -> tuple[pa.Table, pa.Table]:
        typed_train, typed_test = {}, {}
        in_test = set(test.column_names)
        for name, cells in zip(train.column_names, train.columns, strict=True):
            file = self._inputs.file_of(name)
            if not file.has_types:
                cells = self._without_annotations(name, cells.fill_null(""))
            with blaming(file.path):
                typed_train[name] = cells if file.has_types else self._typed(file, name, cells)
            if self._test and name in in_test:
                with blaming(self._test.path):
                    pair = self._typed_alike(name, cells, typed_train[name], self._test, test[name])
                typed_train[name], typed_test[name] = pair
        return pa.table(typed_train), pa.table(typed_test)

    def _typed_alike(
        self, name: str, cells: pa.ChunkedArray, values: Column, test: TableFile, test_cells: pa.ChunkedArray
    ) -> tuple[Column, Column]:
        """A training column's `values` and the test file's, in one type."""
        file = self._inputs.file_of(name)
        if test.has_types:
            return values, test_cells
        if is_text(values.type):
            is_kept = name in self._kept
            return values, _without_empty(test_cells) if is_kept else to_labels(test_cells, file.missing_in(name))
        if file.has_types:
            test_values = self._typed(test, name, test_cells)
            with suppress(pa.ArrowException):
                test_values = test_values.cast(values.type)
            return values, test_values
        # Read as one column, the two share a type, a decimal mark and an order of day and month.
        both = self._typed(file, name, pa.chunked_array(test_cells.chunks + cells.chunks))
        return both[len(test_cells) :], both[: len(test_cells)]

    def _typed(self, file: TableFile, name: str, cells: pa.ChunkedArray) -> Column:
        """A column that was only kept stays text unless its values say all that its cells do."""
        if name not in self._kept:
            return typed_column(file, name, cells)
        with suppress(UnclearCellError):
            values = typed_column(file, name, cells)
            if not is_text(values.type) and values.null_count < len(values):
                written = cells.filter(values.is_valid()).unique()
                are_merged = len(written) > len(values.drop_null().unique())
                if not (are_merged or pc.match_substring_regex(written, _MORE_THAN_A_VALUE).true_count):
                    return values
        return _without_empty(cells)

    def _without_annotations(self, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """A gene's counts are numbers, whatever the file says of it under gene_name."""
        table, join = self._inputs.table, self._inputs.join
        if not (join and table.options.transpose) or name in self._carried:
            return cells
        _, is_word = plain_numbers(cells, table.spelling)
        return pc.if_else(pc.and_(is_word, join.sheet_rows.is_null()), "", cells)


def _without_empty(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, ""), None, cells)
