"""Read a table file into typed columns, or say what is wrong with it."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.errors import InputError
from gpuboruta.io import cells, layout, numerals
from gpuboruta.io.compression import format_suffix
from gpuboruta.io.delimited import read_delimited
from gpuboruta.io.names import find_column, matching
from gpuboruta.io.options import ReadOptions

__all__ = ["ReadOptions", "read_table"]

_PARQUET = (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm", ".xls")
_OTHER_FORMATS = (
    ".json",
    ".jsonl",
    ".ods",
    ".xlsb",
    ".feather",
    ".arrow",
    ".pkl",
    ".npy",
    ".npz",
    ".7z",
    ".tar",
)
_DAMAGED = (
    OSError,
    EOFError,
    pa.ArrowException,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    RuntimeError,
)
_DEFAULTS = ReadOptions()


def read_table(path: Path, options: ReadOptions = _DEFAULTS, ignore: Sequence[str] = ()) -> pa.Table:
    """Read a CSV, TSV, Parquet or Excel file. Text comes back dictionary-encoded, missing cells as nulls.

    Columns in `ignore` are returned too, as text if their cells would otherwise be an error.
    """
    try:
        _check(path, options)
        suffix = format_suffix(path)
        stored_types = suffix in _PARQUET
        if stored_types:
            table, decimal = _read_parquet(path), options.decimal
        elif suffix in _EXCEL:
            from gpuboruta.io.excel import read_excel

            table, decimal = read_excel(path, options)
        else:
            table, decimal = read_delimited(path, options, ignore)
        if table.num_rows:
            table = _typed(table, replace(options, decimal=decimal), ignore, stored_types)
            table = table if stored_types else layout.without_padding(table)
        if not table.num_rows:
            raise InputError("there are column names but no rows of data.")
        return table
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except MemoryError:  # Arrow's is also an ArrowException.
        raise
    except _DAMAGED as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read as a {path.suffix or 'text'} file ({reason}).") from error


def _check(path: Path, options: ReadOptions) -> None:
    if not path.exists():
        raise InputError("no such file.")
    if not path.is_file():
        raise InputError("this is a folder or a pipe, not a file.")
    if not path.stat().st_size:
        raise InputError("the file is empty.")
    if format_suffix(path) in _OTHER_FORMATS:
        raise InputError("this format is not supported. Save the table as CSV, TSV, Parquet or Excel.")
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be a point or a comma, not {options.decimal!r}.")
    if (options.skip_rows or 0) < 0:
        raise InputError("--skip-rows cannot be negative.")


def _read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        table = file.read()
    table = pa.table(table.columns, names=layout.column_names(table.column_names))
    # pandas stores a frame's unnamed index under such a name.
    return table.drop_columns([name for name in table.column_names if re.fullmatch(r"__index_level_\d+__", name)])


def _typed(table: pa.Table, options: ReadOptions, ignore: Sequence[str], stored_types: bool) -> pa.Table:
    names = table.column_names
    categorical = {find_column(name, names, "--categorical") for name in options.categorical}
    ignored = {match for name in ignore for match in matching(name, names)}
    # As numbers, so that --missing -999 also covers -999.0.
    sentinels = numerals.to_numbers(pa.array(options.missing, pa.string()), options.decimal or ".").drop_null()
    columns = []
    for name, column in zip(names, table.columns, strict=True):
        if name in categorical:
            column = cells.to_labels(column, options)
        elif cells.is_text(column.type) and not (stored_types and pa.types.is_dictionary(column.type)):
            labels = cells.to_labels(column, options)
            try:
                if name == names[0] and not stored_types:
                    layout.refuse_totals(name, labels)
                typed = cells.interpret(name, labels, options)
            except InputError:
                if name not in ignored:
                    raise
                typed = labels
            # Whole numbers that a typed format stores as text were made text on purpose.
            codes = stored_types and pa.types.is_integer(typed.type) and typed.null_count == column.null_count
            column = labels if codes else typed
        elif pa.types.is_null(column.type):
            column = column.cast(pa.float64())
        if len(sentinels) and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            found = pc.is_in(column.cast(pa.float64(), safe=False), sentinels.cast(pa.float64(), safe=False))
            column = pc.if_else(found, None, column)
        columns.append(column)
    return pa.table(columns, names=names)
