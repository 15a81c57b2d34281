"""Write a table in the format that the file's suffix names."""

import csv
import datetime
import decimal
import math
import tempfile
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.cells import is_text
from gpuboruta.errors import InputError
from gpuboruta.io.atomic import replacing
from gpuboruta.io.compression import COMPRESSIONS, create_text, format_suffix

DELIMITERS = {".csv": ",", ".tsv": "\t"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"


def check_writable(path: Path, table: pa.Table | None = None) -> None:
    """Refuse a suffix that `write_table` does not know, or a table that its format cannot hold."""
    suffix = format_suffix(path)
    if suffix not in DELIMITERS and path.suffix.lower() not in (".parquet", ".xlsx"):
        raise InputError(
            f"Cannot tell which format to write from the name {path.name!r}. End it in .parquet, .xlsx, "
            f".csv or .tsv; the last two may be followed by one of {', '.join(COMPRESSIONS)}."
        )
    if table is not None and suffix != ".parquet" and (obstacle := _obstacle(table, suffix == ".xlsx")):
        raise InputError(f"Cannot write {path}: {obstacle}. A .parquet file can hold any table.")


def write_table(table: pa.Table, path: Path) -> None:
    """Write the whole table to `path`, or leave `path` as it was."""
    check_writable(path, table)
    suffix = format_suffix(path)
    with replacing(path) as temporary:
        if suffix == ".parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(table, temporary)
        elif suffix == ".xlsx":
            _write_excel(table, temporary)
        else:
            with create_text(temporary, path.stem) as text:
                _write_delimited(table, text, DELIMITERS[suffix])


def _obstacle(table: pa.Table, is_excel: bool) -> str | None:
    if is_excel and (table.num_rows >= _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS):
        return f"a sheet ends at {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns"
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            return f"column {name!r} holds {column.type}"
        if is_excel:
            texts = pa.chunked_array([[name], *(column.cast(pa.string()).chunks if is_text(column.type) else [])])
            is_too_long = pc.greater(pc.utf8_length(texts), _CELL_CHARACTERS)
            if pc.any(pc.or_(is_too_long, pc.match_substring_regex(texts, _CONTROL))).as_py():
                return f"column {name!r} has text that is too long for Excel or holds control characters"
    return None


def _write_delimited(table: pa.Table, text: TextIO, delimiter: str) -> None:
    """Arrow's writer would put every cell in quotes."""
    columns = [column.cast(pa.string()) for column in table.columns]
    # Before Python 3.13, a carriage return gets its quotes only if the lines end in one.
    has_returns = any(pc.any(pc.match_substring(column, "\r")).as_py() for column in columns)
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n" if has_returns else "\n")
    writer.writerow(table.column_names)
    for start in range(0, len(table), 10_000):
        writer.writerows(zip(*(column.slice(start, 10_000).to_numpy() for column in columns), strict=True))


def _write_excel(table: pa.Table, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def to_cell(value: object) -> object:
        value = _excel_value(value)
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # Otherwise text that starts with = becomes a formula.
        return cell

    # openpyxl removes its temporary file only at an orderly exit, so it gets a folder that goes in any case.
    usual_folder = tempfile.tempdir
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        try:
            book = Workbook(write_only=True)
            sheet = book.create_sheet("data")
            sheet.append(list(map(to_cell, table.column_names)))
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                sheet.append(list(map(to_cell, row)))
            book.save(path)
        finally:
            tempfile.tempdir = usual_folder


def _excel_value(value: object) -> object:
    """The value itself if Excel has a type that keeps it, else its text."""
    if value is None or isinstance(value, bool | datetime.time | datetime.timedelta):
        return value
    if isinstance(value, float) and not math.isinf(value):
        return None if math.isnan(value) else value
    if isinstance(value, int | decimal.Decimal) and -1e15 < value < 1e15:
        return value
    if isinstance(value, datetime.date):
        return value if value.year > 1900 and getattr(value, "tzinfo", None) is None else value.isoformat()
    return str(value)
