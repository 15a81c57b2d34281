"""Dates that are written as text."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.errors import InputError
from gpuboruta.io.engine import connect

_ISO = "%Y-%m-%d"
# 1.2.24 is left out: it is a version number as often as a date.
_DAYS = (
    *(_ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y"),
    *(f"{order}{sep}{year}" for sep in "/-" for order in (f"%d{sep}%m", f"%m{sep}%d") for year in ("%Y", "%y")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_TIMES = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Casts know the T and the offsets of ISO 8601. Without an offset, TIMESTAMPTZ would assume the local zone.
_ISO_CASTS = r"""CASE
    WHEN regexp_matches(cell, ':\d\d(\.\d+)?(Z|[-+][\d:]+)$') THEN epoch_us(try_cast(cell AS TIMESTAMPTZ))
    WHEN regexp_matches(cell, '^\d{4}-\d+-\d+T[\d:.]+$') THEN epoch_us(try_cast(cell AS TIMESTAMP))
END"""
_LIKE = re.compile(r"\d{1,4}[-/.年 ](\d\d?|[A-Za-z]{3,9})[-/.月 ]\d{1,4}(?!\d)|\d{4}年|[A-Za-z]{3,9} \d\d?,? \d{4}")


def resembles_date(cell: str) -> bool:
    return _LIKE.match(cell) is not None


def readings(cells: pa.Array, probe: pa.Array, date_format: str | None) -> dict[str, pa.Array]:
    """The cells under each format that fits most of them, with null where it does not.

    More than one reading means that the column does not say which is right. `probe` is a few of the cells.
    """
    if date_format:
        given = _parse(cells, date_format)
        if given.null_count < len(cells) / 2:
            return {date_format: given}
    found = {day: _parse(cells, day) for day in _DAYS if _parse(probe, day).null_count < len(probe)}
    fewest = min((dates.null_count for dates in found.values()), default=0)
    best: dict[str, pa.Array] = {}
    for day, dates in found.items():
        if dates.null_count == fewest and not any(dates.equals(other) for other in best.values()):
            best[day] = dates
    return best


def without_midnight(stamps: pa.Array) -> pa.Array:
    """Dates instead of timestamps, if no cell has a time of day."""
    days = stamps.cast(pa.date32(), safe=False)
    return days if days.cast(stamps.type).equals(stamps) else stamps


def _parse(cells: pa.Array, day: str) -> pa.Array:
    import duckdb

    formats = [day] if re.search("%-?[HIXc]", day) else [day + time for time in _TIMES]
    parsed = "epoch_us(try_strptime(cell, $formats))"
    if day == _ISO:
        parsed = f"coalesce({parsed}, {_ISO_CASTS})"
    with connect() as database:
        database.register("cells", pa.table({"cell": cells}))
        try:
            query = f"SELECT {parsed} AS micros FROM cells"
            micros = database.execute(query, {"formats": formats}).fetchnumpy()["micros"]
        except duckdb.Error as error:
            raise InputError(f"--date-format {day!r} is not a format such as %d/%m/%Y.") from error
    stamps = pa.array(micros, pa.int64()).cast(pa.timestamp("us"))
    # %Y also accepts 24, as the year 24.
    return pc.if_else(pc.greater_equal(pc.year(stamps), 1000), stamps, None)
