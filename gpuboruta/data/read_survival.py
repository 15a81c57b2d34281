"""A user's times and events, checked and read as a survival target."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from gpuboruta.data.columns import encode, to_arrow
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.survival import TRIALS_PER_ROW, SurvivalTarget
from gpuboruta.errors import InputError

_EVENT_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "event", "dead", "died", "death", "deceased"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "censored", "alive", "living"), False),
}
_TIME_NAME = re.compile(r"time|duration|days|weeks|months|years|^t$", re.IGNORECASE)
_EVENT_NAME = re.compile(r"event|status|censor|dead|death|died|^e$", re.IGNORECASE)
_MOST_TRIALS = 2**31 - 1


def is_survival_array(y: object) -> bool:
    """Whether it is a structured array of a boolean and a time, as scikit-survival has it."""
    if not isinstance(y, np.ndarray) or y.dtype.names is None:
        return False
    kinds = sorted(y.dtype[name].kind for name in y.dtype.names)
    return len(kinds) == 2 and kinds[0] == "b" and kinds[1] in "fium"


def refuse_unstated_survival(columns: list[pd.Series]) -> None:
    """Read as two targets, a time and its event would confirm every column that drives the censoring."""
    for time, event in (columns, columns[::-1]) if len(columns) == 2 else ():
        if _TIME_NAME.search(str(time.name)) and _EVENT_NAME.search(str(event.name)) and event.nunique() == 2:
            raise InputError(
                f"The targets {time.name!r} and {event.name!r} look like a survival time and its event. If they are, "
                "set task='survival' (on the command line, name the event with --event). If they are two separate "
                "targets, set task='regression'."
            )


def read_survival(columns: list[pd.Series], weights: np.ndarray | None) -> SurvivalTarget:
    """The time comes first and the event second, unless their types show otherwise."""
    if len(columns) != 2:
        raise InputError(
            f"task='survival' needs a y of two columns, the time and then the event, but it has {len(columns)}. "
            "On the command line, name them with --target and --event."
        )
    time, event = sorted(columns, key=lambda column: pd.api.types.is_bool_dtype(column.dtype))
    events, times = _read_events(event), _read_times(time)
    if not events.any():
        raise InputError(f"The event {event.name!r} happened in no row, so no column can relate to it.")
    values = 2 * np.unique(times, return_inverse=True)[1] + ~events
    if times[events].min() == times.max() and events[times == times.max()].all():
        raise InputError("The target is constant: every row that was followed long enough had its event at one time.")
    trials_per_row = min(TRIALS_PER_ROW, _MOST_TRIALS // len(values))
    return SurvivalTarget(values, RowDesign(len(values)), weights, trials_per_row=trials_per_row)


def _read_times(column: pd.Series) -> np.ndarray:
    times, n_levels = encode(to_arrow(column), column.name)
    if n_levels:
        raise InputError(f"The survival time {column.name!r} must hold numbers or durations, but it holds labels.")
    _refuse_missing(np.isnan(times), column)
    return times


def _read_events(column: pd.Series) -> np.ndarray:
    """Codes such as 1 and 2 are refused, since either may stand for the event."""
    codes, distinct = pd.factorize(column)
    _refuse_missing(codes < 0, column)
    # Cancer registries write "1:DECEASED" and "0:LIVING".
    meanings = [_EVENT_WORDS.get(str(value).partition(":")[0].strip().lower()) for value in distinct]
    if None in meanings:
        shown = ", ".join(map(repr, distinct[:5].tolist())) + ", ..." * (len(distinct) > 5)
        raise InputError(
            f"The event {column.name!r} must be 1 or True where the event was seen, and 0 or False where the row is "
            f"censored, but it holds {shown}. Recode it, and check that the time comes first and the event second."
        )
    return np.array(meanings, bool)[codes]


def _refuse_missing(is_missing: np.ndarray, column: pd.Series) -> None:
    if n_missing := np.count_nonzero(is_missing):
        raise InputError(
            f"The target {column.name!r} is missing (NaN) in {n_missing} of {len(column)} rows. Leave those rows out."
        )
