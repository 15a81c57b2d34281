"""Find the column names among a file's first rows."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import mode

import numpy as np
import pyarrow as pa

from gpuboruta.data.cells import MISSING
from gpuboruta.data.numerals import resembles_number, to_numbers
from gpuboruta.errors import InputError
from gpuboruta.io.names import listed
from gpuboruta.io.read_options import ReadOptions

_PROBED_COLUMNS = 50


def find_names(rows: Sequence[Sequence[str]], options: ReadOptions) -> tuple[list[str], int]:
    """The column names, and how many of the rows come before the data."""
    first = _first_table_row(rows, skip_titles=options.skip_rows is None and options.header is not False)
    header = [cell.strip() for cell in rows[first]]
    if options.header is False:
        return column_names([""] * len(header)), first
    body = [row for row in rows[first + 1 :] if any(row)]
    if body and all(len(row) == len(header) + 1 for row in body):
        row_names = {row[0] for row in body}
        if not any(row[-1].strip() for row in body):  # Only the data rows end in a delimiter.
            header = [*header, ""]
        elif len(row_names) == len(body):  # R's write.table leaves the row names out of the header.
            header = ["", *header]
    elif options.header is None and _is_data(header, [row for row in body if len(row) == len(header)]):
        raise InputError(
            f"the first row ({listed(header, 4)}) looks like data, not column names. Pass --no-header to call the "
            f"columns unnamed_1 to unnamed_{len(header)}, or --header if these are their names."
        )
    return column_names(header), first + 1


def column_names(header: Iterable[str]) -> list[str]:
    """Tidy names for the header's cells. An empty one is named after its position."""
    names = [unicodedata.normalize("NFC", cell).strip() or f"unnamed_{i}" for i, cell in enumerate(header, 1)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"the header has {listed(repeated)} more than once. Give each column its own name, "
            "or pass --skip-rows if the names are in a later row."
        )
    return names


def _first_table_row(rows: Sequence[Sequence[str]], skip_titles: bool) -> int:
    """Titles are the rows at the top that fill no more than half of the columns."""
    n_filled = {i: count for i, row in enumerate(rows) if (count := sum(map(bool, map(str.strip, row))))}
    if not n_filled:
        raise InputError("the file is empty, or nothing is left after --skip-rows.")
    top = min(n_filled)
    has_index = len(rows[top]) == 2 and not rows[top][0]  # pandas leaves the first name empty.
    if not skip_titles or has_index:
        return top
    usual_length = mode(len(rows[i]) for i in reversed(n_filled))
    width = max(count for i, count in n_filled.items() if len(rows[i]) == usual_length)
    first = next(i for i, count in n_filled.items() if count > width / 2)
    if first != top and sum(resembles_number(cell.strip()) for cell in rows[first]) > width / 2:
        raise InputError(
            f"cannot tell which row holds the column names: row {top + 1} is mostly empty and row {first + 1} is "
            "mostly numbers. Pass --skip-rows with the number of rows above the names, or --no-header."
        )
    return first


def _is_data(header: list[str], body: list[Sequence[str]]) -> bool:
    """Whether a row is like those below it. Names may be numbers too: wavelengths, years, 0 to p, gene IDs."""
    probed = [j for j, cell in enumerate(header) if cell not in MISSING]
    probed = probed if len(probed) < 2 * _PROBED_COLUMNS else probed[:_PROBED_COLUMNS] + probed[-_PROBED_COLUMNS:]
    numbers, n_like, n_unlike = [], 0, 0
    for j in probed:
        below = [cell for row in body if (cell := row[j].strip()) not in MISSING]
        if not below:
            continue
        if resembles_number(header[j]):  # A whole number above fractions is unlike them.
            numbers.append(header[j])
            n_unlike += header[j].isdigit() and len(below) > 9 and not any(map(str.isdigit, below))
        elif header[j] in below:
            n_like += 1
        elif 2 * sum(map(resembles_number, below[:20])) > len(below[:20]):
            return False  # A word above numbers can only be a name.
        else:  # So is a word that is not among labels which repeat.
            n_unlike += len(set(below)) < len(below) / 4
    if n_like != n_unlike:
        return n_like > n_unlike
    return len(numbers) > 0 and not _is_axis(numbers[:_PROBED_COLUMNS])


def _is_axis(cells: list[str]) -> bool:
    """Numbers that rise or fall throughout: in equal steps, or too many to do so by chance."""
    steps = np.diff(np.asarray(to_numbers(pa.array([cell.replace(",", ".") for cell in cells]), "."), float))
    is_monotone = len(steps) > 0 and ((steps > 0).all() or (steps < 0).all())
    return bool(is_monotone and (len(steps) > 6 or (len(steps) > 1 and np.allclose(steps, steps[0]))))
