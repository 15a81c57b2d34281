"""Dates and times that are written as text. pandas parses them; this module finds the format."""

import re

import pandas as pd
import pyarrow as pa

from gpuboruta.errors import InputError

CLOCK = r"\d{1,4}:[0-5]\d:[0-5]\d(\.\d+)?"
_ISO = "%Y-%m-%d"
# 1.2.24 is left out: it is a version number as often as a date.
_DAYS = (
    *(_ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y"),
    *("%d/%m/%Y", "%d/%m/%y", "%m/%d/%Y", "%m/%d/%y", "%d-%m-%Y", "%d-%m-%y", "%m-%d-%Y", "%m-%d-%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_TIMES = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DAY_LIKE = r"\d{1,4}[-/.年 ](\d\d?|[A-Za-z]{3,9})[-/.月 ]\d{1,4}(?!\d)|\d{4}年|[A-Za-z]{3,9} \d\d?,? \d{4}"


def resembles_date(cell: str) -> bool:
    return re.match(f"{_DAY_LIKE}|{CLOCK}", cell) is not None


def to_durations(cells: pa.Array) -> pa.Array:
    """Cells that match `CLOCK`, as the time since 0:00:00."""
    return pa.array(pd.to_timedelta(cells.to_pylist()))


def best_readings(cells: pa.Array, probe: list[str], date_format: str | None) -> dict[str, pa.Array]:
    """The cells under each format that fits most of them, with null where it does not.

    More than one reading means that the column does not say which is right. `probe` is a few of the cells.
    """
    texts = cells.to_pylist()
    if date_format:
        given = _to_timestamps(texts, date_format)
        if given.null_count < len(cells) / 2:
            return {date_format: given}
    possible = [day for day in _DAYS if _to_timestamps(probe, day).null_count < len(probe)]
    readings = {day: _to_timestamps(texts, day) for day in possible}
    fewest_nulls = min((stamps.null_count for stamps in readings.values()), default=0)
    best: dict[str, pa.Array] = {}
    for day, stamps in readings.items():
        if stamps.null_count == fewest_nulls and not any(map(stamps.equals, best.values())):
            best[day] = stamps
    return best


def _to_timestamps(texts: list[str], day: str) -> pa.Array:
    """Each cell may have a time of day or not. Offsets are converted to UTC."""
    formats = [day] if re.search("%-?[HIXc]", day) else [day + time for time in _TIMES]
    unread = pd.Series(texts, dtype=object)
    stamps = pd.Series(pd.NaT, unread.index, "datetime64[us]")
    if day == _ISO:
        formats.append("ISO8601")
        unread = unread[unread.str.match(r"\d{4}-\d+-\d")]  # ISO 8601 would take any four digits for a year.
    for form in formats:
        try:
            parsed = pd.to_datetime(unread, format=form.replace("%-", "%"), errors="coerce", utc=True).dropna()
        except (ValueError, re.error) as error:
            raise InputError(f"--date-format {day!r} is not a format such as %d/%m/%Y.") from error
        stamps[parsed.index] = parsed.dt.tz_localize(None).dt.as_unit("us")
        unread = unread.drop(parsed.index)
    return pa.array(stamps)
