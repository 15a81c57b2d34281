"""Excel workbooks, read through pandas."""

import datetime
import re
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpuboruta.data.numerals import decimal_mark
from gpuboruta.errors import InputError
from gpuboruta.io.header import find_names
from gpuboruta.io.names import listed, matching
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.table_file import TableFile, in_blocks

_SAMPLE_ROWS = 200


class ExcelFile(TableFile):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        try:
            # openpyxl warns about styles and other features that have no bearing on the values.
            with warnings.catch_warnings(action="ignore"), path.open("rb") as file, pd.ExcelFile(file) as book:
                values = _sheet_rows(book, _choose_sheet(book, options.sheet))[options.skip_rows :]
        except (InputError, MemoryError, PermissionError):
            raise
        except Exception as error:  # A damaged workbook fails in whichever zip or XML layer meets the damage.
            raise InputError(f"this is not a readable Excel workbook ({error}).") from error
        # Numbers that were typed as text have the marks of the user's country.
        typed_in = [cell for row in values for cell in row if isinstance(cell, str)]
        decimal = options.decimal or decimal_mark(typed_in)
        is_doubtful = any(re.fullmatch(r"-?\d{1,3}\.\d{3}", cell) for cell in typed_in)
        self.spelling = replace(self.spelling, decimal=decimal, point_is_usual=not is_doubtful)
        rows = [[_cell_text(cell, decimal or ".") for cell in row] for row in values]
        self.names, n_above = find_names(rows[:_SAMPLE_ROWS], options)
        self.stored_blocks = list(in_blocks(rows[n_above:], len(self.names)))


def _sheet_rows(book: pd.ExcelFile, sheet: str, limit: int | None = None) -> list[list[object]]:
    frame = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False, nrows=limit)
    return frame.to_numpy(na_value="").tolist()  # Error cells arrive as NaN.


def _choose_sheet(book: pd.ExcelFile, wanted: str | None) -> str:
    sheets = [str(name) for name in book.sheet_names]
    if wanted is not None:
        if matches := matching(wanted, sheets):
            return matches[0]
        raise InputError(f"no sheet is named {wanted!r}. --sheet can be {listed(sheets)}.")
    hidden = {sheet.title for sheet in getattr(book.book, "worksheets", ()) if sheet.sheet_state != "visible"}
    tables = [name for name in sheets if name not in hidden and _holds_table(_sheet_rows(book, name, _SAMPLE_ROWS))]
    if len(tables) > 1:
        raise InputError(f"the sheets {listed(tables)} all hold tables. Choose one with --sheet.")
    return (tables or sheets)[0]


def _holds_table(rows: list[list[object]]) -> bool:
    return sum(len(row) - row.count("") > 1 for row in rows) > 1


def _cell_text(cell: object, decimal: str) -> str:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return repr(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
