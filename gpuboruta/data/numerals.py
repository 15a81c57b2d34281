"""Numbers that are written as text: decimal marks, grouped digits, currency signs and codes."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"[-+]?(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_SIGNS = "$€£¥₹%"
# Wider than what is read: bounds such as <0.5 are reported, not taken for labels.
NUMBER_LIKE = rf"[-(<>~ {_SIGNS}]*(?:{_NUMBER['.']}|{_NUMBER[',']})[-) {_SIGNS}]*"


def fullmatch(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def resembles_number(cell: str) -> bool:
    return re.fullmatch(NUMBER_LIKE, cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use. 1,5 and 1,234.5 tell; 1,234 and 12 do not."""
    bare = pc.utf8_trim(pa.array(list(cells), pa.string()), " " + _SIGNS)
    n_points, n_commas = (fullmatch(bare, _NUMBER[mark]).true_count for mark in ".,")
    if n_points == n_commas:
        return None
    return "." if n_points > n_commas else ","


def are_codes(cells: pa.Array) -> bool:
    """Digits whose leading zeros are a habit of the column, rather than a slip in one cell."""
    n_padded = fullmatch(cells, "0[0-9]+").true_count
    if not n_padded or pc.ascii_is_decimal(cells).false_count:
        return False
    return n_padded > max(1, len(cells) / 20) or len(pc.binary_length(cells).unique()) == 1


def without_typography(cells: pa.Array) -> pa.Array:
    """Undo full-width digits, no-break spaces, accountants' negatives, and a sign that the whole column shares."""
    if pc.string_is_ascii(cells).false_count:
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.*[0-9])-$", r"-\1\2")
    signs = pc.extract_regex(cells, f"(?P<sign>[{_SIGNS}])").drop_null().field("sign")
    # 12 beside 12% may be on another scale; 0 beside $4.99 is not.
    if len(signs.unique()) == 1 and (signs[0].as_py() != "%" or len(signs) == len(cells)):
        cells = pc.replace_substring_regex(cells, f"^(-?)[{_SIGNS}] ?| ?[{_SIGNS}]$", r"\1")
    return cells


def to_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """The cells as whole numbers if they all are, else as floats. Null where a cell is no number."""
    cells = pc.if_else(fullmatch(cells, _NUMBER[decimal]), cells, None)
    cells = pc.replace_substring_regex(cells, r"^\+|[ ',]" if decimal == "." else r"^\+|[ '.]", "")
    cells = pc.replace_substring(cells, ",", ".")
    if fullmatch(cells, "-?[0-9]{1,38}").false_count:
        return cells.cast(pa.float64())
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.decimal128(38))
