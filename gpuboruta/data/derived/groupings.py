"""The ways in which a column sorts rows into levels that its 16 ordered bins do not show."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.base_container import Container
from gpuboruta.data.columns import to_arrow
from gpuboruta.runtime.device import to_host

LEVEL, VALUE = "level", "value"
"""The names of a category's own levels, and of whole numbers read as labels."""
_FEWEST_VALUES = 16
"""Fewer whole numbers than this nearly have a bin each."""
_UNIX_SECONDS = (6e8, 2.2e9)
"""1989 to 2039. Whole numbers that all lie here, or at a thousand times this, are also read as times."""
_DAY = 86_400
_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


class Cycle(NamedTuple):
    seconds: int
    labels: list[str]
    place: Callable[[pa.ChunkedArray], pa.ChunkedArray]
    """From timestamps to their places in `labels`."""


def _hour_of_week(times: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.add(pc.multiply(pc.day_of_week(times), 24), pc.hour(times))


CYCLES = {
    "time of day": Cycle(_DAY, [f"{h}-{h + 2} h" for h in range(0, 24, 2)], lambda t: pc.divide(pc.hour(t), 2)),
    "hour": Cycle(_DAY, [f"{hour} h" for hour in range(24)], pc.hour),
    "weekday": Cycle(7 * _DAY, _WEEKDAYS, pc.day_of_week),
    "hour of the week": Cycle(7 * _DAY, [f"{day} {h} h" for day in _WEEKDAYS for h in range(24)], _hour_of_week),
    "day of the month": Cycle(30 * _DAY, [str(day) for day in range(1, 32)], lambda t: pc.subtract(pc.day(t), 1)),
    "month": Cycle(365 * _DAY, _MONTHS, lambda times: pc.subtract(pc.month(times), 1)),
}
_FEWEST_TURNS = 1.5
"""Within one turn of a cycle, its levels are only the timestamp's own trend."""


def level_labels(grouping: str) -> list[str] | None:
    """What the codes of a grouping stand for, or None if they number the column's own values."""
    return CYCLES[grouping].labels if grouping in CYCLES else None


def list_groupings(container: Container, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[int, str]]:
    """The groupings that these few rows show these columns to have, as the column and the grouping's name."""
    if len(columns) == 0:
        return
    block, n_levels = container.peek(rows, slice(0, container.n_columns))
    typed = set(container.typed_columns)
    has_labels = _are_spread_whole_numbers(block)
    for column in columns[(has_labels | (n_levels > 2))[columns] | np.isin(columns, list(typed))].tolist():
        if n_levels[column] > 2:
            yield column, LEVEL
            continue
        stamps = _typed_times(container.decode(column).take(rows)) if column in typed else None
        if stamps is None and has_labels[column]:
            yield column, VALUE
            stamps = _unix_times(block[:, column])
        if stamps is not None:
            yield from ((column, name) for name in _visible_cycles(stamps))


def regroup(container: Container, column: int, grouping: str) -> tuple[np.ndarray, int]:
    """Each row's level as a float from 0, or NaN where it is missing, and the number of levels."""
    return next(regroup_all(container, column, [grouping]))


def regroup_all(container: Container, column: int, groupings: list[str]) -> Iterator[tuple[np.ndarray, int]]:
    """`regroup` for several groupings of one column, which is read once."""
    stamps = _typed_times(container.decode(column)) if column in container.typed_columns else None
    if stamps is None:
        block, n_levels = container.read(slice(column, column + 1))
        values = to_host(block)[:, 0]
        stamps = _as_times(values) if any(name in CYCLES for name in groupings) else None
    for name in groupings:
        if name in CYCLES:
            places, n_places = CYCLES[name].place(stamps).to_numpy(), len(CYCLES[name].labels)
            yield places.clip(0, n_places - 1).astype(np.float32), n_places  # Absurd dates overflow the calendar.
        else:
            yield (values, int(n_levels[0])) if n_levels[0] else number_values(values)


def number_values(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Whole numbers as ascending codes. Codes may go unused, since sorting would cost far more."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if high - low < len(values):
        return np.floor(values - low), int(high - low) + 1
    distinct, codes = np.unique(values, return_inverse=True)
    return np.where(np.isnan(values), np.nan, codes), len(distinct)


def _are_spread_whole_numbers(block: np.ndarray) -> np.ndarray:
    """For each column, whether it holds only whole numbers, and too many of them for a bin each."""
    spread = np.zeros(block.shape[1], bool)
    whole = np.flatnonzero(~(np.floor(block) < block).any(axis=0))
    ordered = np.sort(block[:, whole], axis=0)
    spread[whole] = (ordered[1:] > ordered[:-1]).sum(axis=0) + 1 >= _FEWEST_VALUES
    return spread


def _typed_times(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """A column of timestamps or dates, or of text that spells them, as the local time."""
    if pa.types.is_date(cells.type):
        return cells.cast(pa.timestamp("ms"))
    if not pa.types.is_timestamp(cells.type):
        return None
    # By pandas, which may know zones on a system where Arrow knows none.
    return to_arrow(cells.to_pandas().dt.tz_localize(None)) if cells.type.tz else cells


def _unix_times(values: np.ndarray) -> pa.ChunkedArray | None:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    first, last = _UNIX_SECONDS
    return _as_times(values) if any(first * unit < low and high < last * unit for unit in (1, 1000)) else None


def _as_times(values: np.ndarray) -> pa.ChunkedArray:
    """Seconds or milliseconds since 1970. Any other number is missing."""
    first, last = _UNIX_SECONDS
    seconds = np.where(values > last, values / 1000, values)
    is_time = (seconds > first) & (seconds < last)
    return pa.chunked_array([pa.array(np.where(is_time, seconds, 0).astype("int64"), pa.timestamp("s"), mask=~is_time)])


def _visible_cycles(stamps: pa.ChunkedArray) -> list[str]:
    """The cycles that these times go round, and in which they take more than one place."""
    stamps = stamps.drop_null()
    if len(stamps) == 0:
        return []
    seconds = np.ptp(stamps.to_numpy().astype("datetime64[s]").astype(np.int64))
    names = [name for name, cycle in CYCLES.items() if seconds >= _FEWEST_TURNS * cycle.seconds]
    varying = [name for name in names if len(CYCLES[name].place(stamps).unique()) > 1]
    return [name for name in varying if name != "hour of the week" or "hour" in varying]
