"""Match the rows of a table to those of a sample sheet, by the samples' names."""

import itertools
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.numerals import resembles_number
from gpuboruta.errors import InputError
from gpuboruta.io.names import listed
from gpuboruta.io.reading import blaming
from gpuboruta.io.table_file import TableFile


class Join(NamedTuple):
    key: str
    """The table's column of sample names."""
    sheet_rows: pa.Array
    """For each row of the table, its row in the sheet or null."""
    only_in_table: list[str]
    only_in_sheet: list[str]


def join_by_name(table: TableFile, sheet: TableFile) -> Join:
    """Join on the pair of columns with most names in common. The table's is its first, or named as in the sheet."""
    shared = [name for name in sheet.names if name in table.names and not name.startswith("unnamed_")]
    first, second = table.names[0], table.names[:2][-1]
    ours = _trimmed_cells(table, list(dict.fromkeys([first, second, *shared])))
    theirs = _trimmed_cells(sheet, sheet.names)
    # The row numbers that R and pandas write agree in any two files, so they count only if nothing else can.
    leading = [first]
    if len(ours[first]) and first.startswith("unnamed_") and _are_digits(ours[first]):
        leading = [first, second] if resembles_number(ours[second][0].as_py() or "0") else [second]

    def agreement(pair: tuple[str, str]) -> tuple[float, bool]:
        key, sheet_key = pair
        n_shared = pc.is_in(ours[key].unique().drop_null(), theirs[sheet_key]).true_count
        is_row_number = sheet_key.startswith("unnamed_") and _are_digits(theirs[sheet_key])
        return n_shared / (10 if is_row_number else 1), key == sheet_key

    key, sheet_key = max(itertools.product(leading + shared, theirs), key=agreement)
    names, sheet_names = ours[key], theirs[sheet_key]
    n_shared = agreement((key, sheet_key))[0]
    header = pa.array(table.names)
    if max(pc.is_in(header, column).true_count for column in theirs.values()) > max(1, n_shared):
        change = "leave out" if table.options.transpose else "pass"
        raise InputError(f"The samples of {sheet.path} are the columns of {table.path}, so {change} --transpose.")
    if not n_shared:
        examples = listed(names[:3].to_pylist())
        raise InputError(f"No column of {sheet.path} names the rows of {table.path}, which start with {examples}.")
    counts = sheet_names.drop_null().value_counts()
    if repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist():
        raise InputError(f"{sheet.path}: column {sheet_key!r} has {listed(repeated)} more than once.")
    sheet_rows = pc.index_in(names, sheet_names, skip_nulls=True)
    only_in_table = names.filter(sheet_rows.is_null()).drop_null()
    only_in_sheet = sheet_names.filter(pc.invert(pc.is_in(sheet_names, names))).drop_null()
    return Join(key, sheet_rows, only_in_table.to_pylist(), only_in_sheet.to_pylist())


def _are_digits(cells: pa.Array) -> bool:
    return not pc.ascii_is_decimal(cells).false_count


def _trimmed_cells(file: TableFile, names: list[str]) -> dict[str, pa.Array]:
    with blaming(file.path):
        columns = file.cells(names).columns
        texts = [pc.utf8_trim_whitespace(column.cast(pa.string())).combine_chunks() for column in columns]
    return {name: pc.if_else(pc.equal(text, ""), None, text) for name, text in zip(names, texts, strict=True)}
