"""The reduced tables: every row of the input, in the confirmed and the carried columns."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.cli.flags import ReduceFlags
from gpuboruta.cli.loading import Dataset
from gpuboruta.data.cells import UnclearCellError, is_text, to_labels
from gpuboruta.errors import InputError
from gpuboruta.io.compression import format_suffix
from gpuboruta.io.names import find_column, matching
from gpuboruta.io.reading import blaming, open_table, typed_column
from gpuboruta.io.table_file import TableFile
from gpuboruta.io.writing import DELIMITERS, check_writable, write_table

# What a number or a date would not keep: a plus sign, leading zeros, a code like 100E1, a time zone.
_MORE_THAN_A_VALUE = r"^\s*(\+|0[0-9]+([.,][0-9]*)?\s*$|[0-9]+[eE][0-9]+\s*$)|:[0-9.]+(Z|[-+][0-9:]+)$"


class Reducer:
    """Checks what it can when it is made, before the fit, and writes afterwards."""

    def __init__(self, data: Dataset, flags: ReduceFlags) -> None:
        self._inputs, self._flags = data.inputs, flags
        self._carried = set(data.carried)
        self._in_fit = {name for columns in data.roles.values() for name in columns.column_names}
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
        if not (options.header or options.transpose or test.has_types or len(test.names) == len(train.names)):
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
            print(f"Nothing was confirmed or kept, so no column of {test.path} is left to write.", file=sys.stderr)
            return pa.table({})
        with blaming(test.path):
            return test.cells(own_names).rename_columns(present)

    def _with_types(self, train: pa.Table, test: pa.Table) -> tuple[pa.Table, pa.Table]:
        typed_train, typed_test = {}, {}
        test_text = self._test if self._test and not self._test.has_types else None
        test_columns = dict(zip(test.column_names, test.columns, strict=True))
        for name, column in zip(train.column_names, train.columns, strict=True):
            file, other = self._inputs.file_of(name), test_columns.get(name)
            typed_train[name] = column if file.has_types else self._typed(file, name, column)
            if other is None:
                continue
            if test_text is None:
                typed_test[name] = other
            elif is_text(typed_train[name].type):
                typed_test[name] = self._as_text(file, name, other)
            elif file.has_types:
                typed_test[name] = self._typed(test_text, name, other)
                with suppress(pa.ArrowException):
                    typed_test[name] = typed_test[name].cast(column.type)
            else:  # Read as one column, the two share a type, a decimal mark and an order of day and month.
                with blaming(test_text.path):
                    both = self._typed(file, name, pa.chunked_array(other.chunks + column.chunks))
                typed_test[name], typed_train[name] = both[: len(other)], both[len(other) :]
        return pa.table(typed_train), pa.table(typed_test)

    def _typed(self, file: TableFile, name: str, cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """A column that was only kept stays text unless its values say all that its cells do."""
        if name not in self._carried or name in self._in_fit:
            return typed_column(file, name, cells.fill_null(""))
        with suppress(UnclearCellError):
            values = typed_column(file, name, cells.fill_null(""))
            if not is_text(values.type) and values.null_count < len(values):
                written = cells.filter(values.is_valid()).unique()
                are_merged = len(written) > len(values.drop_null().unique())
                if not (are_merged or pc.match_substring_regex(written, _MORE_THAN_A_VALUE).true_count):
                    return values
        return _without_empty(cells)

    def _as_text(self, file: TableFile, name: str, cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if name in self._carried and name not in self._in_fit:
            return _without_empty(cells)
        return to_labels(cells, file.missing_in(name))


def _without_empty(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, ""), None, cells)
