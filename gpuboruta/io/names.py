"""Match a column name that someone typed to the names in a table."""

import difflib
import unicodedata
from collections.abc import Sequence

from gpuboruta.errors import InputError


def find_column(name: str, columns: Sequence[str], role: str) -> str:
    """Return the one column that `name` means. `role` says in messages what it was named for."""
    matches = matching(name, columns)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{name!r} ({role}) could be any of {listed(matches)}. Type it exactly.")
    folded = {_fold(column): column for column in columns}
    nearest = [folded[key] for key in difflib.get_close_matches(_fold(name), folded)]
    hint = f"Did you mean {' or '.join(map(repr, nearest))}?" if nearest else f"There are {listed(columns)}."
    raise InputError(f"No column is named {name!r} ({role}). {hint}")


def matching(name: str, names: Sequence[str]) -> list[str]:
    """The exact name if it is there, else all that differ from it only in case or outer spaces."""
    if name in names:
        return [name]
    wanted = _fold(name)
    return [other for other in names if _fold(other) == wanted]


def listed(names: Sequence[str], limit: int = 12) -> str:
    """The names as a message shows them, cut short for wide tables."""
    shown = ", ".join(map(repr, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
