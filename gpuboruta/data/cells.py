"""Decide what a column of text holds: numbers, dates, truth values or labels. Files and frames share these rules.

All the work is done on the column's distinct values, so its cost hardly grows with the rows.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data import dates, numerals
from gpuboruta.data.numerals import fullmatch
from gpuboruta.errors import InputError

MISSING = (
    *("", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT", "NULL", "null", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
# Among numbers and dates these mean "no value". Among labels they are labels: a veneer of type None.
_PLACEHOLDER = r"(?i:--?|\.\.?|\x{2013}|\x{2014}|na|n\.a\.|n/a|none|null|missing)"
_IF_MISSING = "--missing with that value if it means no value"
_PROBE_SIZE = 200
_FEW_LABELS = 15


@dataclass(frozen=True)
class Spelling:
    """What is known of how a table spells its values. None leaves it to each column."""

    decimal: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = MISSING
    point_is_usual: bool = True
    """Whether 1.234 needs no further evidence to be a fraction."""


class UnclearCellError(InputError):
    """A column is neither plainly labels nor plainly values. `args` are the place and the option that may help."""


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def read_stored_text(column: pa.ChunkedArray, name: object) -> pa.ChunkedArray:
    """A frame's column of strings as the values that it spells, or unchanged if it holds labels."""
    labels = to_labels(column, MISSING)
    try:
        values = interpret(labels, name, Spelling())
    except UnclearCellError as error:
        if len(labels.dictionary) <= _FEW_LABELS:  # Such as 0, 1, 2 and 3+, which lose nothing as labels.
            return column
        raise InputError(f"The {error.args[0]}. Convert the column to numbers, dates or categories.") from None
    return column if values is labels else pa.chunked_array([values])


def to_labels(column: pa.ChunkedArray, missing: Sequence[str]) -> pa.DictionaryArray:
    """The column as dictionary-encoded text, trimmed, with its missing cells as nulls."""
    if not (pa.types.is_dictionary(column.type) and is_text(column.type)):
        column = column.cast(pa.large_string()).dictionary_encode()
    labels = column.combine_chunks()
    values = pc.utf8_trim_whitespace(labels.dictionary)
    if pc.string_is_ascii(values).false_count:
        # Arrow's own normalisation decomposes accents even when asked to compose them.
        values = pa.array([unicodedata.normalize("NFC", value) for value in values.to_pylist()], values.type)
    is_missing = pc.is_in(values, pa.array(missing))
    if values.equals(labels.dictionary) and not is_missing.true_count:
        return labels
    return _without(labels.indices, values, is_missing)


def interpret(labels: pa.DictionaryArray, name: object, spelling: Spelling) -> pa.Array:
    """The labels as what they spell, or unchanged if they are just labels."""
    values = labels.dictionary
    if not len(values):
        return pa.nulls(len(labels), pa.float64())
    # Values from all over the column are enough to tell that ordinary text needs no closer look.
    probe = values[:: max(1, len(values) // _PROBE_SIZE)].to_pylist()
    probe = [unicodedata.normalize("NFKC", value) for value in probe]
    if {value.lower() for value in probe} <= {"true", "false"}:
        return pc.equal(pc.utf8_lower(values), "true").take(labels.indices)
    maybe_dates = bool(spelling.date_format) or any(map(dates.resembles_date, probe))
    maybe_numbers = any(map(numerals.resembles_number, probe))
    if not (maybe_dates or maybe_numbers):
        return labels
    filled = _without(labels.indices, values, fullmatch(values, _PLACEHOLDER))
    parsed = _as_dates(filled, name, probe, spelling.date_format) if maybe_dates else None
    if parsed is None and maybe_numbers:
        parsed = _as_numbers(filled, name, spelling)
    return labels if parsed is None else parsed.take(filled.indices)


def _as_numbers(labels: pa.DictionaryArray, name: object, spelling: Spelling) -> pa.Array | None:
    cells = numerals.without_typography(labels.dictionary)
    if numerals.are_codes(cells):
        return None
    numbers = numerals.to_numbers(cells, spelling.decimal or ".")
    is_doubtful = pc.match_substring_regex(cells, "," if spelling.point_is_usual else "[.,]")
    if spelling.decimal is None and is_doubtful.true_count:
        with_comma = numerals.to_numbers(cells, ",")
        if with_comma.null_count < numbers.null_count:
            numbers = with_comma
        elif not with_comma.null_count:
            place = _first(labels, name, is_doubtful)
            problem = f"{place}, where the mark may start the decimals or group thousands"
            raise UnclearCellError(problem, "--decimal . or --decimal , to name the decimal mark")
    if not numbers.null_count:
        return numbers
    is_number = fullmatch(cells, numerals.NUMBER_LIKE)
    n_numbers, n_words = is_number.true_count, is_number.false_count
    nearly_all = n_numbers > 1 and _share(labels, is_number) >= 0.9
    # A few words, however often they occur, stand in for numbers: "unknown", "refused".
    few_words = 0 < n_words <= 3 and n_numbers >= 2 * n_words
    if nearly_all or few_words:
        problem = f"{_first(labels, name, numbers.is_null())}, but otherwise looks like numbers"
        raise UnclearCellError(problem, f"{_IF_MISSING}, or --decimal if it is written another way")
    return None


def _as_dates(labels: pa.DictionaryArray, name: object, probe: list[str], date_format: str | None) -> pa.Array | None:
    if not fullmatch(labels.dictionary, dates.CLOCK).false_count:
        return dates.to_durations(labels.dictionary)
    readings = dates.best_readings(labels.dictionary, probe, date_format)
    stamps, *rivals = list(readings.values()) or [None]
    if stamps is None or _share(labels, stamps.is_valid()) < 0.5:
        return None
    if stamps.null_count:
        problem = f"{_first(labels, name, stamps.is_null())}, but otherwise looks like dates"
        raise UnclearCellError(problem, f"{_IF_MISSING}, or --date-format if it is written another way")
    if rivals:
        place = _first(labels, name, pc.not_equal(stamps, rivals[0]))
        choices = " or ".join(f"--date-format {day}" for day in readings)
        raise UnclearCellError(f"{place}, where the day or the month may come first", choices)
    days = stamps.cast(pa.date32(), safe=False)
    return days if days.cast(stamps.type).equals(stamps) else stamps


def _without(indices: pa.Array, values: pa.Array, unwanted: pa.Array) -> pa.DictionaryArray:
    """The labels `values[indices]`, with nulls for the unwanted values and equal ones merged."""
    merged = pc.if_else(unwanted, None, values).dictionary_encode()
    return pa.DictionaryArray.from_arrays(merged.indices.take(indices), merged.dictionary)


def _share(labels: pa.DictionaryArray, chosen: pa.Array) -> float:
    """The part of the filled cells that hold one of the chosen values."""
    return float(pc.mean(chosen.take(labels.indices)).as_py() or 0)


def _first(labels: pa.DictionaryArray, name: object, chosen: pa.Array) -> str:
    """Say where the first of the chosen values is."""
    row = pc.index(chosen.take(labels.indices), True).as_py()
    return f"column {name!r} has {labels[row].as_py()[:60]!r} in data row {row + 1}"
