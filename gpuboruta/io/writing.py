"""Write a table in the format that the file's suffix names."""

import datetime
import decimal
import math
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpuboruta.errors import InputError
from gpuboruta.io.atomic import replacing
from gpuboruta.io.compression import COMPRESSIONS, format_suffix, packed

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def check_writable_format(path: Path) -> None:
    """Refuse a suffix that `write_table` does not know."""
    if format_suffix(path) not in _DELIMITERS and path.suffix.lower() not in (".parquet", ".xlsx"):
        raise InputError(
            f"Cannot tell which format to write from the name {path.name!r}. End it in .parquet, .xlsx, "
            f".csv or .tsv; the last two may be followed by one of {', '.join(COMPRESSIONS)}."
        )


def write_table(table: pa.Table, path: Path) -> None:
    """Write the whole table to `path`, or leave `path` as it was."""
    check_writable_format(path)
    suffix = format_suffix(path)
    with replacing(path) as temporary:
        try:
            if suffix == ".parquet":
                import pyarrow.parquet

                pyarrow.parquet.write_table(table, temporary)
            elif suffix == ".xlsx":
                _write_excel(table, temporary)
            else:
                import pyarrow.csv

                with packed(temporary, path.stem) as stream:
                    pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(delimiter=_DELIMITERS[suffix]))
        except (ValueError, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise InputError(f"Cannot write {path}: {error}. A .parquet file can hold any table.") from error


def _write_excel(table: pa.Table, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if table.num_rows >= _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
        raise ValueError(f"a sheet ends at {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns")
    # Converted first: a sheet that is abandoned half-way leaves its own temporary file behind.
    columns = [
        [_excel_value(value, name) for value in (name, *column.to_pylist())]
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def text_cell(value: str) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # Otherwise text that starts with = becomes a formula.
        return cell

    for row in zip(*columns, strict=True):
        sheet.append([text_cell(value) if isinstance(value, str) else value for value in row])
    book.save(path)


def _excel_value(value: Any, name: str) -> Any:
    """The value itself if Excel has a type that keeps it, else its text."""
    if value is None or isinstance(value, bool | datetime.time):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, int | decimal.Decimal):
        return value if -1e15 < float(value) < 1e15 else str(value)
    if isinstance(value, datetime.date):
        return value if value.year > 1900 and getattr(value, "tzinfo", None) is None else value.isoformat()
    text = str(value)
    if len(text) > _CELL_CHARACTERS or _CONTROL.search(text):
        raise ValueError(f"column {name!r} has text that is too long for Excel or holds control characters")
    return text
