"""CSV and TSV. DuckDB recognises the delimiter from the first lines, and Arrow reads the file."""

import codecs
import csv
import io
import itertools
import tempfile
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpuboruta.errors import InputError
from gpuboruta.io import numerals
from gpuboruta.io.cells import MISSING
from gpuboruta.io.compression import COMPRESSIONS, for_arrow, unpacked
from gpuboruta.io.engine import connect
from gpuboruta.io.layout import column_names, find_header
from gpuboruta.io.names import matching
from gpuboruta.io.options import ReadOptions

_SAMPLE_LINES = 12
_SAMPLE_CHARACTERS = 1 << 17
_TEXT = pa.dictionary(pa.int32(), pa.string())
_BYTES = pa.dictionary(pa.int32(), pa.binary())


def read_delimited(path: Path, options: ReadOptions, ignore: Collection[str]) -> tuple[pa.Table, str | None]:
    """The table, with text wherever Arrow could not be sure of a type, and the decimal mark if known."""
    try:
        encoding = codecs.lookup(options.encoding or "utf-8").name
        with for_arrow(path, encoding) as source:
            return _read(source, options, ignore)
    except UnicodeError as error:
        raise InputError(
            f"the file is not {options.encoding or 'UTF-8'} text. Pass --encoding with the one it was saved "
            "in, such as cp1252 (Western Windows), gb18030 (Chinese) or utf-16 (Excel's Unicode text)."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding!r} is not a known text encoding.") from error


def _read(path: Path, options: ReadOptions, ignore: Collection[str]) -> tuple[pa.Table, str | None]:
    skipped = options.skip_rows or 0
    lines = _first_lines(path, skipped)
    if lines and lines[0].lower().startswith("sep="):  # A note to Excel, not a row.
        lines[0] = "\n"
    delimiter = _delimiter(lines, options.delimiter)
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    reader = csv.reader(lines, delimiter=delimiter)
    numbered = [(reader.line_num, row) for row in reader]
    rows = [row for _, row in numbered]
    header = find_header(rows, options.skip_rows is None)
    names = column_names(rows[header])
    if len(names) == 1 and options.delimiter is None:
        raise InputError(
            f"found only one column, {names[0][:60]!r}. Pass --delimiter with the character between "
            "the columns, or --skip-rows with the number of lines above their names."
        )
    if not any(rows[header + 1 :]):
        return pa.table({name: [] for name in names}), None

    sample = [row for row in rows[header + 1 :] if len(row) == len(names)]
    # Semicolons come from places where 1.234 is over a thousand, so there it needs evidence.
    decimal = options.decimal or numerals.decimal_mark(itertools.chain(*sample), delimiter != ";")
    categorical = {match for name in options.categorical for match in matching(name, names)}
    unchecked = categorical | {match for name in ignore for match in matching(name, names)}
    codes = {name for name, *cells in zip(names, *sample, strict=True) if numerals.may_be_code(cells)}
    as_text = names if decimal is None and delimiter == ";" else categorical
    types = {**dict.fromkeys(codes, pa.string()), **dict.fromkeys(as_text, _TEXT)}

    # Arrow pays for each column of each block, so long lines need large blocks.
    block_size = min(max(1 << 20, 1000 * max(map(len, lines))), 1 << 28)
    header_end = numbered[header][0]
    # Many writers quote the names and nothing else. In bytes, the header is at least this long.
    quoted = _may_have_quotes(path, start=sum(map(len, lines[:header_end])))
    table = _parse(
        path,
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped + header_end, block_size=block_size),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[*MISSING, *options.missing],
            strings_can_be_null=True,
            true_values=["true", "True", "TRUE"],
            false_values=["false", "False", "FALSE"],
            decimal_point=decimal or ".",
            auto_dict_encode=True,
            auto_dict_max_cardinality=2**31 - 1,
        ),
    )
    columns = table.columns
    for i, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column.type == pa.string() and not options.date_format:  # It might be %Y%m%d.
            columns[i] = numerals.unpadded_integers(column)
        elif column.type == _TEXT and name not in unchecked:
            _refuse_swallowed_rows(name, column, delimiter, len(names))
        elif column.type == _BYTES:
            raise UnicodeError(name)
    return pa.table(columns, names=names), decimal


def _first_lines(path: Path, skipped: int) -> list[str]:
    lines: list[str] = []
    size = 0
    with unpacked(path) as stream, io.TextIOWrapper(stream, "utf-8") as text:
        for line in itertools.islice(text, skipped, None):
            lines.append(line if lines else line.removeprefix("\N{BYTE ORDER MARK}"))
            size += len(line)
            if len(lines) >= _SAMPLE_LINES and size >= _SAMPLE_CHARACTERS:
                break
    if lines and "\0" in lines[0]:
        raise UnicodeError("NUL in the first line")
    return lines


def _delimiter(lines: list[str], given: str | None) -> str:
    if given is not None:
        given = "\t" if given.lower() in ("\\t", "tab") else given
        if len(given) != 1 or not given.isascii() or given in '"\r\n':
            raise InputError(f"--delimiter must be one ASCII character or the word tab, not {given!r}.")
        return given
    import duckdb

    with tempfile.TemporaryDirectory() as folder, connect() as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(line for line in lines if line.strip()), "utf-8")
        # The first mode trusts the top line, which tells a;b from 1,5;2,5. The second looks past titles.
        for mode in (
            "ignore_errors = true",
            "ignore_errors = false",
            "ignore_errors = true, null_padding = true",
        ):
            query = f"""SELECT Delimiter, len(Columns) FROM sniff_csv(?, {mode}, header = true,
                        all_varchar = true, quote = '"', escape = '"', comment = '')"""
            try:
                delimiter, n_columns = database.execute(query, [str(sample)]).fetchone()
            except duckdb.Error:
                continue
            if n_columns > 1:
                return str(delimiter)
    return ","


def _parse(
    path: Path,
    parsing: pyarrow.csv.ParseOptions,
    reading: pyarrow.csv.ReadOptions,
    converting: pyarrow.csv.ConvertOptions,
) -> pa.Table:
    delimiter = parsing.delimiter
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    while True:
        try:
            with unpacked(path) as stream:
                return pyarrow.csv.read_csv(stream, reading, parsing, converting)
        except pa.ArrowInvalid as error:
            if ragged:
                row = ragged[0]
                raise InputError(
                    f"the header has {row.expected_columns} columns, but the row {row.text[:80]!r} has "
                    f"{row.actual_columns} (near line {row.number}). Correct that row, or pass --skip-rows "
                    f"if the names are in a later line, or --delimiter if it is not {delimiter!r}."
                ) from error
            if "invalid UTF8" in str(error) or "\N{REPLACEMENT CHARACTER}" in str(error):
                raise UnicodeError from error
            if "straddl" in str(error):
                raise InputError("a row runs on for megabytes. Look for an unclosed quote.") from error
            if not reading.use_threads:
                raise
        # Only on one thread: Arrow's workers outlive an error, and abort the process if they call
        # Python while it exits.
        reading.use_threads = False
        parsing.invalid_row_handler = on_ragged


def _may_have_quotes(path: Path, start: int) -> bool:
    """Allowing for line breaks in quotes slows Arrow by a fifth, but without it they are silently misread."""
    if path.suffix.lower() in COMPRESSIONS:
        return True
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        return any(b'"' in block for block in iter(lambda: file.read(1 << 18), b""))


def _refuse_swallowed_rows(name: str, column: pa.ChunkedArray, delimiter: str, width: int) -> None:
    """After a quote that is left open, whole rows are read as part of one cell."""
    for chunk in column.chunks:
        # Scanning the bytes is far quicker than matching each value.
        if b"\n" not in (chunk.dictionary.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            continue
        for value in chunk.dictionary.filter(pc.match_substring(chunk.dictionary, "\n")):
            first, *inner, _ = value.as_py().split("\n")
            # Prose has a comma or two in a line by chance, so narrow tables need several such
            # lines, unless the cell runs to the end of the file.
            rows = sum(line.count(delimiter) == width - 1 for line in inner)
            if rows > 0.8 * len(inner) and (rows * (width - 1) >= 4 or value.as_py() == column[-1].as_py()):
                raise InputError(
                    f"in column {name!r}, the quote before {first[:60]!r} is not closed and takes in the "
                    f"rows after it. Correct it, or pass --categorical {name!r} if they are one cell."
                )
