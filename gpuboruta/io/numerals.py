"""Numbers that are written as text: decimal marks, grouped digits, currency signs and codes."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc


def _number(decimal: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"[-+]?(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_SIGNS = "$€£¥₹%"
# Wider than what is read: accountants' negatives and bounds such as <0.5 are reported, not taken for labels.
_NUMBER_LIKE = rf"[-(<>~ {_SIGNS}]*(?:{_NUMBER['.']}|{_NUMBER[',']})[-) {_SIGNS}]*"
_POINT, _COMMA, _LIKE = (re.compile(pattern) for pattern in (*_NUMBER.values(), _NUMBER_LIKE))
_DIGITS = re.compile(r"[0-9]+")
_LOSES_DIGITS = re.compile(r"0[0-9]+|0[xX]\w+|-?[0-9]{19,}")


def resembles_number(cell: str) -> bool:
    return _LIKE.fullmatch(cell) is not None


def number_like(cells: pa.Array) -> pa.Array:
    return _matches(cells, _NUMBER_LIKE)


def decimal_mark(cells: Iterable[str], point_is_usual: bool) -> str | None:
    """The mark that most of the telling cells use. 1,5 and 1,234.5 tell; 1,234 and 12 do not."""
    points = commas = 0
    unsure = set()
    for cell in cells:
        if "." in cell or "," in cell:
            cell = cell.strip(" " + _SIGNS)
            point, comma = bool(_POINT.fullmatch(cell)), bool(_COMMA.fullmatch(cell))
            points += point > comma
            commas += comma > point
            if point and comma:
                unsure.add("." if "." in cell else ",")
    if points or commas:
        return "." if points >= commas else ","
    return "." if point_is_usual and unsure == {"."} else None


def may_be_code(first_cells: Sequence[str]) -> bool:
    """Whether reading a column that starts like this as plain numbers could lose digits."""
    cells = [cell.strip() for cell in first_cells if cell.strip()]
    if any(map(_LOSES_DIGITS.fullmatch, cells)):
        return True
    # Postcodes have one length throughout, but those that start with 0 may come much later.
    return len(cells) > 0 and all(len(cell) == len(cells[0]) > 2 and _DIGITS.fullmatch(cell) for cell in cells)


def unpadded_integers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The quick way out for a possible code that proves to be plain digits. Other text is unchanged."""
    if pc.all(pc.ascii_is_decimal(column)).as_py() and not pc.any(pc.starts_with(column, "0")).as_py():
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column


def are_codes(cells: pa.Array) -> bool:
    """Digits whose leading zeros are a habit of the column, rather than a slip in one cell."""
    padded = pc.sum(_matches(cells, "0[0-9]+")).as_py()
    if not padded or not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return False
    return padded > max(1, len(cells) / 20) or len(pc.binary_length(cells).unique()) == 1


def plain(cells: pa.Array) -> pa.Array:
    """Undo typography: full-width digits, no-break spaces, and a sign that the whole column shares."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    signs = pc.extract_regex(cells, f"(?P<sign>[{_SIGNS}])").drop_null().field("sign")
    # 12 beside 12% may be on another scale; 0 beside $4.99 is not.
    if len(signs.unique()) == 1 and (signs[0].as_py() != "%" or len(signs) == len(cells)):
        cells = pc.replace_substring_regex(cells, f"^(-?)[{_SIGNS}] ?| ?[{_SIGNS}]$", r"\1")
    return cells


def to_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """The cells as whole numbers if they all are, else as floats. Null where a cell is no number."""
    cells = pc.if_else(_matches(cells, _NUMBER[decimal]), cells, None)
    cells = pc.replace_substring_regex(cells, r"^\+|[ ',]" if decimal == "." else r"^\+|[ '.]", "")
    cells = pc.replace_substring(cells, ",", ".")
    if pc.all(_matches(cells, "-?[0-9]{1,38}")).as_py():
        try:
            return cells.cast(pa.int64())
        except pa.ArrowInvalid:
            return cells.cast(pa.decimal128(38))
    return cells.cast(pa.float64())


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")
