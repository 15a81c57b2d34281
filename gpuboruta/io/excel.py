"""Excel workbooks, read through pandas."""

import datetime
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from gpuboruta.errors import InputError
from gpuboruta.io.dates import without_midnight
from gpuboruta.io.layout import column_names, find_header
from gpuboruta.io.names import listed, matching
from gpuboruta.io.numerals import decimal_mark
from gpuboruta.io.options import ReadOptions

_SAMPLE_ROWS = 200


def read_excel(path: Path, options: ReadOptions) -> tuple[pa.Table, str | None]:
    """The table, with text wherever a column's cells differ in type, and the decimal mark if known."""
    try:
        # openpyxl warns about styles and other features that have no bearing on the values.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file, pd.ExcelFile(file) as book:
            rows = _rows(book, _choose_sheet(book, options.sheet))[options.skip_rows or 0 :]
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # A damaged workbook fails in whichever zip or XML layer meets the damage.
        raise InputError(f"this is not a readable Excel workbook ({error}).") from error
    sample = [[_text(cell, None) for cell in row] for row in rows[:_SAMPLE_ROWS]]
    header = find_header(sample, options.skip_rows is None)
    body = rows[header + 1 :]
    typed_in = (cell for row in body[:_SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    decimal = options.decimal or decimal_mark(typed_in, point_is_usual=False)
    names = column_names(sample[header])
    return pa.table({name: _column([row[i] for row in body], decimal) for i, name in enumerate(names)}), decimal


def _rows(book: pd.ExcelFile, sheet: str, limit: int | None = None) -> list[list[Any]]:
    frame = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False, nrows=limit)
    # Empty cells arrive as "" and error cells as NaN.
    return [[None if cell == "" or cell != cell else cell for cell in row] for row in frame.to_numpy().tolist()]


def _choose_sheet(book: pd.ExcelFile, wanted: str | None) -> str:
    sheets = [str(name) for name in book.sheet_names]
    if wanted is not None:
        if matches := matching(wanted, sheets):
            return matches[0]
        raise InputError(f"no sheet is named {wanted!r}. --sheet can be {listed(sheets)}.")
    hidden = {sheet.title for sheet in getattr(book.book, "worksheets", ()) if sheet.sheet_state != "visible"}
    tables = [name for name in sheets if name not in hidden and _holds_table(_rows(book, name, _SAMPLE_ROWS))]
    if len(tables) > 1:
        raise InputError(f"the sheets {listed(tables)} all hold tables. Choose one with --sheet.")
    return (tables or sheets)[0]


def _holds_table(rows: list[list[Any]]) -> bool:
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _column(cells: Sequence[Any], decimal: str | None) -> pa.Array:
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {datetime.datetime}:
        return without_midnight(pa.array(cells, pa.timestamp("us")))
    if kinds == {datetime.time}:
        return pa.array(cells)
    if float in kinds and kinds <= {int, float}:
        return pa.array([None if cell is None else float(cell) for cell in cells])
    return pa.array([_text(cell, decimal) or None for cell in cells], pa.string())


def _text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal or ".")
    return "" if cell is None else str(cell)
