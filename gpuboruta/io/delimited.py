"""CSV, TSV and the like. The first lines settle the layout. Arrow reads regular files, and Python's `csv` the rest."""

import csv
import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, read_csv
from pyarrow.csv import ReadOptions as ArrowReadOptions

from gpuboruta.data.cells import is_text
from gpuboruta.data.numerals import decimal_mark
from gpuboruta.errors import InputError
from gpuboruta.io.compression import COMPRESSIONS, open_for_arrow, open_text
from gpuboruta.io.header import find_names
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.table_file import TableFile, in_blocks

_SAMPLE_LINES, _SAMPLE_CHARACTERS, _SAMPLE_CELLS = 8, 1 << 17, 50_000
_SPACES = "runs of spaces"
_WIDE = 5_000
"""Beyond this many columns, what Arrow's reader spends on each outweighs the reading."""
_LABELS = pa.dictionary(pa.int32(), pa.string())
_LOSES_DIGITS = re.compile(r"0[0-9]+|0[xX]\w+|-?[0-9]{19,}")


class DelimitedFile(TableFile):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        csv.field_size_limit(2**31 - 1)
        lines = _first_lines(path, options)
        self._delimiter = _find_delimiter(lines, options.delimiter)
        numbered_rows = list(_split(lines, self._delimiter))
        rows = [row for _, row in numbered_rows]
        self.names, n_above = find_names(rows, options)
        if len(self.names) == 1 and options.delimiter is None:
            raise InputError(
                f"found only one column, {self.names[0][:60]!r}. Pass --delimiter with the character between "
                "the columns, or --skip-rows with the number of lines above their names."
            )
        self._is_wide = len(self.names) > _WIDE and self._delimiter != _SPACES
        header_end = numbered_rows[n_above - 1][0] if n_above else 0
        self._n_lines_above = (options.skip_rows or 0) + header_end
        self._n_characters_above = sum(map(len, lines[:header_end]))
        # Arrow pays for each column of each block, so long lines need large blocks.
        self._block_size = min(max(1 << 20, 1000 * max(map(len, lines))), 1 << 28)
        self._sample = [row for row in rows[n_above:] if len(row) == len(self.names)]
        sample_cells = itertools.islice(itertools.chain(*self._sample), _SAMPLE_CELLS)
        decimal = options.decimal or decimal_mark(sample_cells)
        # Semicolons come from places where 1.234 is over a thousand, so there it needs evidence.
        self.spelling = replace(self.spelling, decimal=decimal, point_is_usual=self._delimiter != ";")

    def blocks(self) -> Iterator[pa.Array]:
        with open_text(self.path, self.options.encoding) as text:
            lines = itertools.islice(text, self._n_lines_above, None)
            if not self._is_wide:
                yield from in_blocks(self._whole_rows(lines, self._n_lines_above), len(self.names))
                return
            for n_above, line in enumerate(lines, self._n_lines_above):
                cells = _split_long_line(line, self._delimiter)
                if len(cells) != len(self.names):  # `csv` reads on to the end of the row.
                    cells = pa.array(next(self._whole_rows(itertools.chain([line], lines), n_above), []), pa.string())
                yield cells

    def cells(self, names: Sequence[str]) -> pa.Table:
        as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names)
        table = self._read_with_arrow(as_text)
        return super().cells(names) if table is None else table

    def columns(self, apart: Collection[str]) -> tuple[pa.Table, pd.DataFrame | None]:
        table = None if self._is_wide else self._read_with_arrow(self._conversions())
        table, numbers = super().columns(apart) if table is None else (table, None)
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.type == pa.dictionary(pa.int32(), pa.binary()):
                raise UnicodeError(name)
            if is_text(column.type) and name not in self.categorical:
                self._refuse_swallowed_rows(name, column)
        return table, numbers

    def _whole_rows(self, lines: Iterable[str], n_lines_above: int) -> Iterator[list[str]]:
        for line_number, row in _split(lines, self._delimiter):
            if len(row) == len(self.names):
                yield row
            elif any(map(str.strip, row)):
                raise InputError(
                    f"the header has {len(self.names)} columns, but the row {self._delimiter[-1].join(row)[:80]!r} has "
                    f"{len(row)} (near line {n_lines_above + line_number}). Correct that row, or pass --skip-rows "
                    f"if the names are in a later line, or --delimiter if it is not {self._delimiter!r}."
                )

    def _conversions(self) -> ConvertOptions:
        """Arrow gives a column a type only where it cannot be wrong, and leaves the rest as text."""
        mark_is_known = self.spelling.decimal or self.spelling.point_is_usual
        codes = [name for name, *cells in zip(self.names, *self._sample, strict=True) if _may_be_code(cells)]
        labels = self.categorical if mark_is_known else self.names
        return ConvertOptions(
            column_types=dict.fromkeys(codes, pa.string()) | dict.fromkeys(labels, _LABELS),
            null_values=self.spelling.missing,
            true_values=["true", "True", "TRUE"],
            false_values=["false", "False", "FALSE"],
            decimal_point=self.spelling.decimal or ".",
            auto_dict_encode=True,
            auto_dict_max_cardinality=2**31 - 1,
        )

    def _read_with_arrow(self, conversions: ConvertOptions) -> pa.Table | None:
        """None for a file that Arrow cannot read. `blocks` then reads it, or says what is wrong."""
        if self._delimiter == _SPACES or self._is_wide:
            return None
        quoted, skip_blank = self._may_have_quotes(), len(self.names) > 1  # In one column, a blank line is a row.
        parsing = ParseOptions(delimiter=self._delimiter, newlines_in_values=quoted, ignore_empty_lines=skip_blank)
        reading = ArrowReadOptions(column_names=self.names, skip_rows=self._n_lines_above, block_size=self._block_size)
        with suppress(pa.ArrowInvalid), open_for_arrow(self.path, self.options.encoding) as stream:
            return read_csv(stream, reading, parsing, conversions)
        return None

    def _may_have_quotes(self) -> bool:
        """Allowing for line breaks in quotes slows Arrow by a fifth, but without it they are silently misread."""
        if self.path.suffix.lower() in COMPRESSIONS:
            return True
        with self.path.open("rb", buffering=0) as file:
            file.seek(self._n_characters_above)  # Many writers quote the names and nothing else.
            return any(b'"' in block for block in iter(lambda: file.read(1 << 18), b""))

    def _refuse_swallowed_rows(self, name: str, column: pa.ChunkedArray) -> None:
        """After a quote that is left open, whole rows are read as part of one cell."""
        n_delimiters = len(self.names) - 1
        for chunk in column.chunks:
            values = chunk.dictionary if column.type == _LABELS else chunk
            for value in values.filter(pc.match_substring(values, "\n")).to_pylist():
                first, *inner, _ = value.split("\n")
                # Prose has a comma or two in a line by chance, so narrow tables need several such
                # lines, unless the cell runs to the end of the file.
                n_rows = sum(line.count(self._delimiter) == n_delimiters for line in inner)
                if n_rows > 0.8 * len(inner) and (n_rows * n_delimiters >= 4 or value == column[-1].as_py()):
                    raise InputError(
                        f"in column {name!r}, the quote before {first[:60]!r} is not closed and takes in the "
                        f"rows after it. Correct it, or pass --categorical {name!r} if they are one cell."
                    )


def _first_lines(path: Path, options: ReadOptions) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path, options.encoding) as text:
        for line in itertools.islice(text, options.skip_rows, None):
            line = line.removeprefix("\N{BYTE ORDER MARK}")
            lines.append("\n" if not lines and line.lower().startswith("sep=") else line)  # sep= is a note to Excel.
            size += len(line)
            if len(lines) >= _SAMPLE_LINES and size >= _SAMPLE_CHARACTERS:
                break
    if lines and "\0" in lines[0]:
        raise UnicodeError("NUL in the first line")
    return lines


def _find_delimiter(lines: list[str], given: str | None) -> str:
    """The delimiter under which most rows have the same length. Spaces come last, since ordinary text has them."""
    given = "\t" if given and given.lower() in ("\\t", "tab") else given
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n'):
        raise InputError(f"--delimiter must be one ASCII character or the word tab, not {given!r}.")
    if given not in (None, " "):
        return str(given)
    filled = [line for line in lines if line.strip()] or [""]
    regularity = functools.cache(functools.partial(_regularity, filled))
    best = max("\t;|,", key=regularity)
    if given is None and best in filled[0] and regularity(best) >= 0.5:
        return best
    is_aligned = "  " in filled[0] or "\t" in filled[0]  # Otherwise two spaces may hold an empty cell.
    spaces = _SPACES if is_aligned else max(" ", _SPACES, key=regularity)
    has_quoted_names = '" "' in filled[0]
    return spaces if given or has_quoted_names or regularity(spaces) > regularity(best) else best


def _regularity(lines: list[str], delimiter: str) -> float:
    """The share of rows that the delimiter splits into the commonest number of cells."""
    if delimiter != _SPACES and not any(delimiter in line for line in lines):
        return 0
    lengths = [len(row) for _, row in _split(lines, delimiter)]
    usual_length = mode([length for length in reversed(lengths) if length > 1] or [0])
    is_header_short = 1 < lengths[0] == usual_length - 1  # As R writes it.
    return (lengths.count(usual_length) + is_header_short) / len(lengths)


def _split(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of the line on which it ends."""
    if delimiter == _SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=" ", skipinitialspace=True)
    else:
        reader = csv.reader(lines, delimiter=delimiter)
    return ((reader.line_num, row) for row in reader)


def _split_long_line(line: str, delimiter: str) -> pa.Array:
    """The cells, without a Python string for each. None at all if only `csv` can tell what the quotes mean."""
    line = line.rstrip("\r\n") + delimiter
    if '"' in line:  # Remove the quotes around whole cells that hold no delimiter.
        mark = re.escape(delimiter)
        line = re.sub(f'"(?<![^{mark}]")([^"{mark}]*)"(?={mark})', r"\1", line)
    if '"' in line:
        return pa.array([], pa.string())
    data = line.encode()
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(delimiter))
    offsets = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
    characters = data.translate(None, delimiter.encode())
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(characters))


def _may_be_code(first_cells: Sequence[str]) -> bool:
    """Whether reading a column that starts like this as plain numbers could lose digits."""
    cells = [cell.strip() for cell in first_cells if cell.strip()]
    # Postcodes have one length throughout, but those that start with 0 may come much later.
    is_fixed_width = len(cells) > 0 and all(len(cell) == len(cells[0]) > 2 and cell.isdigit() for cell in cells)
    return is_fixed_width or any(map(_LOSES_DIGITS.fullmatch, cells))
