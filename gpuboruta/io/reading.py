"""Open a table file of any format and give its columns their types, or say what is wrong with it."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data import cells, numerals
from gpuboruta.errors import InputError
from gpuboruta.io.arff import ArffFile
from gpuboruta.io.compression import format_suffix
from gpuboruta.io.delimited import DelimitedFile
from gpuboruta.io.excel import ExcelFile
from gpuboruta.io.names import matching
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.stored import AnnDataFile, ParquetFile
from gpuboruta.io.table_file import TableFile, TransposedFile, plain_numbers

_READERS = {".xlsx": ExcelFile, ".xlsm": ExcelFile, ".xls": ExcelFile, ".arff": ArffFile, ".h5ad": AnnDataFile}
_OTHER_FORMATS = r"\.(jsonl?|ods|xlsb|feather|arrow|pkl|np[yz]|7z|tar|h5|loom|rds)"
_DAMAGED = (OSError, EOFError, RuntimeError, pa.ArrowException, zipfile.BadZipFile, lzma.LZMAError, zlib.error)
_TOTAL = r"(?i:((grand )?totals?|sum|summe|gesamt|合计|总计|合計):?)"


def open_table(path: Path, options: ReadOptions, keep_index: bool = False) -> TableFile:
    """The file with its column names. `keep_index` says that a stored pandas index may name the rows."""
    with blaming(path):
        _check_before_opening(path, options)
        if format_suffix(path) in (".parquet", ".pq"):
            file: TableFile = ParquetFile(path, options, keep_index or options.transpose)
        else:
            file = _READERS.get(format_suffix(path), DelimitedFile)(path, options)
        file = TransposedFile(file) if options.transpose else file
    file.categorical |= {match for name in options.categorical or [] for match in matching(name, file.names)}
    return file


def read_columns(
    file: TableFile, apart: Collection[str], unread: Collection[str]
) -> tuple[pa.Table, pd.DataFrame | None]:
    """`TableFile.columns` with types, less those `unread`. Labels are dictionary-encoded, and missing cells null."""
    unnamed = [name for name in file.names if name.startswith("unnamed_") and file.options.header is not False]
    with blaming(file.path):
        table, numbers = file.columns({*apart, *unread, *unnamed, *file.categorical})
        if not (len(table) or (numbers is not None and len(numbers))):
            raise InputError("there are column names but no rows of data.")
        if file.names[0] in table.column_names and not file.has_types and file.names[0] not in file.categorical:
            _refuse_totals(file.names[0], table[file.names[0]])
        named = zip(table.column_names, table.columns, strict=True)
        typed = {name: typed_column(file, name, column) for name, column in named if name not in unread}
    pa.default_memory_pool().release_unused()
    if numbers is not None and file.options.missing:
        numbers = numbers.mask(numbers.isin(_sentinels(file)))
    # A spreadsheet pads its rows with columns that have neither a name nor values.
    padding = [name for name in unnamed if name in typed and typed[name].null_count == len(table)]
    return pa.table(typed).drop_columns([name for name in padding if name not in apart]), numbers


def typed_column(file: TableFile, name: str, column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """One of the file's columns as the values that it spells."""
    if name in file.categorical:
        return cells.to_labels(column, file.missing_in(name))
    if column.type == pa.string() and not file.has_types:
        plain, is_other = plain_numbers(column, file.spelling)
        if not pc.any(is_other).as_py():
            column = plain.cast(pa.float64())
            if not pc.any(pc.match_substring_regex(plain, "[^-0-9]")).as_py():
                column = column.cast(pa.int64())
    if cells.is_text(column.type) and not (file.has_types and pa.types.is_dictionary(column.type)):
        column = cells.interpret(cells.to_labels(column, file.spelling.missing), name, file.spelling)
    elif pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    if file.options.missing and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        is_sentinel = pc.is_in(column.cast(pa.float64(), safe=False), pa.array(_sentinels(file), pa.float64()))
        column = pc.if_else(is_sentinel, None, column)
    return column


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Whatever goes wrong with a file becomes an `InputError` that names it."""
    try:
        yield
    except cells.UnclearCellError as error:
        problem, option = error.args
        raise InputError(
            f"{path}: {problem}. Pass {option}. --categorical reads a column as labels, and --ignore leaves it out."
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path}: the file is not text in the expected encoding. Pass --encoding with the one it was saved "
            "in, such as cp1252 (Western Windows), gb18030 (Chinese) or utf-16 (Excel's Unicode text)."
        ) from error
    except MemoryError:  # Arrow's is also an ArrowException.
        raise
    except _DAMAGED as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read as a {path.suffix or 'text'} file ({reason}).") from error


def _check_before_opening(path: Path, options: ReadOptions) -> None:
    if not path.is_file():
        raise InputError("this is a folder or a pipe, not a file." if path.exists() else "no such file.")
    if re.fullmatch(_OTHER_FORMATS, format_suffix(path)):
        raise InputError("this format is not supported. Save the table as CSV, TSV, Parquet or Excel.")
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be a point or a comma, not {options.decimal!r}.")
    if not 0 <= (options.skip_rows or 0) < 2**31:
        raise InputError(f"--skip-rows cannot be {options.skip_rows}.")
    try:
        "".encode(options.encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding!r} is not a known text encoding.") from error


def _sentinels(file: TableFile) -> list[float]:
    """The missing values that are numbers, so that --missing -999 also covers -999.0."""
    numbers = numerals.to_numbers(pa.array(file.options.missing or [], pa.string()), file.spelling.decimal or ".")
    return [float(number) for number in numbers.drop_null().to_pylist()]


def _refuse_totals(name: str, first_column: pa.ChunkedArray) -> None:
    """A totals row would pass for one more observation, and an extreme one."""
    last = first_column[-1].as_py()
    if isinstance(last, str) and re.fullmatch(_TOTAL, last.strip()) and first_column.to_pylist().count(last) == 1:
        raise InputError(
            f"the last row starts with {last!r} and looks like a row of totals. "
            f"Delete it, or pass --categorical {name!r} if it is data."
        )
