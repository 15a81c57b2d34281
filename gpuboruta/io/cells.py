"""Decide what a column of text holds: numbers, dates, truth values or labels.

All the work is done on the column's distinct values, so its cost hardly grows with the rows.
"""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.errors import InputError
from gpuboruta.io import dates, numerals
from gpuboruta.io.options import ReadOptions

MISSING = (
    *("", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT", "NULL", "null", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
# Among numbers and dates these mean "no value". Among labels they are labels: a veneer of type None.
_PLACEHOLDERS = (
    "-",
    "--",
    ".",
    "..",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "na",
    "n.a.",
    "n/a",
    "none",
    "null",
    "missing",
)
_PROBE_SIZE = 200


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def to_labels(column: pa.ChunkedArray, options: ReadOptions) -> pa.DictionaryArray:
    """The column as dictionary-encoded text, trimmed, with its missing cells as nulls."""
    if not (pa.types.is_dictionary(column.type) and is_text(column.type)):
        column = column.cast(pa.large_string()).dictionary_encode()
    labels = column.combine_chunks()
    values = pc.utf8_trim_whitespace(labels.dictionary)
    if not pc.all(pc.string_is_ascii(values), min_count=0).as_py():
        # Arrow's own normalisation decomposes accents even when asked to compose them.
        values = pa.array([unicodedata.normalize("NFC", value) for value in values.to_pylist()], values.type)
    missing = pc.is_in(values, pa.array([*MISSING, *options.missing]))
    if values.equals(labels.dictionary) and not missing.true_count:
        return labels
    merged = pc.if_else(missing, None, values).dictionary_encode()
    return pa.DictionaryArray.from_arrays(merged.indices.take(labels.indices), merged.dictionary)


def interpret(name: str, labels: pa.DictionaryArray, options: ReadOptions) -> pa.Array:
    """The labels as what they spell, or unchanged if they are just labels."""
    values = labels.dictionary
    if not len(values):
        return pa.nulls(len(labels), pa.float64())
    probe = [unicodedata.normalize("NFKC", value) for value in _probe(values).to_pylist()]
    if {value.lower() for value in probe} <= {"true", "false"} and len(values) < _PROBE_SIZE:
        return pc.equal(pc.utf8_lower(values), "true").take(labels.indices)
    maybe_dates = bool(options.date_format) or any(map(dates.resembles_date, probe))
    maybe_numbers = any(map(numerals.resembles_number, probe))
    if not (maybe_dates or maybe_numbers):
        return labels
    kept = pc.invert(pc.is_in(pc.utf8_lower(values), pa.array(_PLACEHOLDERS)))
    positions = pa.array(np.cumsum(_mask(kept)) - 1, mask=~_mask(kept))
    column = _Column(name, values.filter(kept), positions.take(labels.indices))
    parsed = _as_dates(column, options.date_format) if maybe_dates else None
    if parsed is None and maybe_numbers:
        parsed = _as_numbers(column, options.decimal)
    return labels if parsed is None else parsed.take(column.codes)


@dataclass
class _Column:
    name: str
    values: pa.Array
    codes: pa.Array

    def share(self, chosen: pa.Array) -> float:
        """The part of the filled cells that hold one of the chosen values."""
        return float(pc.mean(chosen.take(self.codes)).as_py() or 0)

    def first(self, chosen: pa.Array) -> str:
        """Say where the first of the chosen values is."""
        row = pc.index(chosen.take(self.codes), True).as_py()
        value = self.values[self.codes[row].as_py()].as_py()
        return f"column {self.name!r} has {value[:60]!r} in data row {row + 1}"

    def stray_error(self, parsed: pa.Array, kind: str, option: str) -> InputError:
        return InputError(
            f"{self.first(parsed.is_null())}, but otherwise looks like {kind}. Correct the cell, or pass "
            f"--missing with that value if it means no value, {option} if it is written another way, "
            f"--categorical {self.name!r} to read the column as labels, or --ignore {self.name!r}."
        )


def _as_numbers(column: _Column, decimal: str | None) -> pa.Array | None:
    cells = numerals.plain(column.values)
    if numerals.are_codes(cells):
        return None
    numbers = numerals.to_numbers(cells, decimal or ".")
    if decimal is None:
        with_comma = numerals.to_numbers(cells, ",")
        if with_comma.null_count < numbers.null_count:
            numbers = with_comma
        elif not with_comma.null_count and not numbers.null_count and not with_comma.equals(numbers):
            raise InputError(
                f"{column.first(pc.match_substring_regex(cells, '[.,]'))}, where the mark may start the "
                "decimals or group thousands. Pass --decimal . or --decimal , to name the decimal mark."
            )
    if not numbers.null_count:
        return numbers
    like = numerals.number_like(cells)
    n_numbers, n_words = like.true_count, like.false_count
    nearly_all = n_numbers > 1 and column.share(like) >= 0.9
    # A few words, however often they occur, stand in for numbers: "unknown", "refused".
    few_words = 0 < n_words <= 3 and n_numbers >= 2 * n_words
    if nearly_all or few_words:
        raise column.stray_error(numbers, "numbers", "--decimal")
    return None


def _as_dates(column: _Column, date_format: str | None) -> pa.Array | None:
    readings = dates.readings(column.values, _probe(column.values), date_format)
    stamps = next(iter(readings.values()), None)
    if stamps is None or column.share(stamps.is_valid()) < 0.5:
        return None
    if stamps.null_count:
        raise column.stray_error(stamps, "dates", "--date-format")
    if len(readings) > 1:
        differs = pc.not_equal(stamps, list(readings.values())[1])
        choices = " or ".join(f"--date-format {day}" for day in readings)
        raise InputError(f"{column.first(differs)}, where the day or the month may come first. Pass {choices}.")
    return dates.without_midnight(stamps)


def _probe(values: pa.Array) -> pa.Array:
    """Values from all over the column: enough to tell that ordinary text needs no closer look."""
    return values if len(values) <= _PROBE_SIZE else values[:: len(values) // _PROBE_SIZE]


def _mask(chosen: pa.Array) -> np.ndarray:
    return chosen.to_numpy(zero_copy_only=False)
