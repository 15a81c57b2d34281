"""Find the table among a file's rows: its header, and what is only decoration around it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import mode

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.errors import InputError
from gpuboruta.io.names import listed
from gpuboruta.io.numerals import resembles_number

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計):?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], skip_titles: bool) -> int:
    """The index of the row of column names among the first rows of a file.

    DuckDB's own answer is not used: it takes titles padded with separators for the header,
    and skips any number of good rows to reach one that is too long.
    """
    filled = {i: count for i, row in enumerate(rows) if (count := sum(bool(cell.strip()) for cell in row))}
    if not filled:
        raise InputError("the file is empty." if skip_titles else "nothing is left after --skip-rows.")
    first = min(filled)
    # pandas leaves the first name empty, above its index.
    has_index = len(rows[first]) == 2 and not rows[first][0]
    if not skip_titles or has_index:
        return first
    usual_length = mode(len(rows[i]) for i in reversed(filled))
    width = max(count for i, count in filled.items() if len(rows[i]) == usual_length)
    header = next(i for i, count in filled.items() if count > width / 2)
    if header != first and sum(resembles_number(cell.strip()) for cell in rows[header]) > width / 2:
        raise InputError(
            f"cannot tell which row holds the column names: row {first + 1} is mostly empty and row "
            f"{header + 1} is mostly numbers. Pass --skip-rows with the number of rows above the names."
        )
    return header


def column_names(header: Sequence[str]) -> list[str]:
    """Tidy names for the header's cells. An empty one is named after its position."""
    names = [unicodedata.normalize("NFC", cell).strip() or _unnamed(i) for i, cell in enumerate(header)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"the header has {listed(repeated)} more than once. Give each column its own name, "
            "or pass --skip-rows if the names are in a later row."
        )
    return names


def without_padding(table: pa.Table) -> pa.Table:
    """Drop rows with no values, and columns with neither a name nor values."""
    columns = table.columns
    padding = [
        name
        for i, name in enumerate(table.column_names)
        if name == _unnamed(i) and columns[i].null_count == table.num_rows
    ]
    table = table.drop_columns(padding) if padding else table
    empty = pa.scalar(True)
    for column in sorted(columns, key=lambda column: column.null_count):
        if not column.null_count:
            return table
        empty = pc.and_(empty, column.is_null())
        if not pc.any(empty).as_py():
            return table
    return table.filter(pc.invert(empty))


def refuse_totals(name: str, first_column: pa.ChunkedArray) -> None:
    """A totals row would pass for one more observation, and an extreme one."""
    last = first_column[-1].as_py()
    if isinstance(last, str) and _TOTAL.fullmatch(last) and first_column.to_pylist().count(last) == 1:
        raise InputError(
            f"the last row starts with {last!r} and looks like a row of totals. "
            f"Delete it, or pass --categorical {name!r} if it is data."
        )


def _unnamed(position: int) -> str:
    return f"unnamed_{position + 1}"
