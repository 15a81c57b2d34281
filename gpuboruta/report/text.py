"""Names and numbers as text that is safe to show."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Hashable
from numbers import Integral, Real

from gpuboruta.result import LABEL_COLUMNS

METHOD_TITLES = {
    "boruta": "Boruta",
    "vita": "Vita",
    "r2vim": "r2VIM",
    "permutation": "Permutation test",
    "minimal": "Minimal subset",
}
DIRECTIONS: dict[object, str] = {1: "up", -1: "down"}


def show_name(name: object, limit: int | None = None) -> str:
    """`name` on one line of about `limit` cells at most, with control characters spelt as escapes."""
    text = str(name)
    if not text.isprintable():
        text = "".join(
            char if char.isprintable() or unicodedata.category(char) == "Zs" else ascii(char)[1:-1] for char in text
        )
    if limit is None or (width := text_width(text)) <= limit:
        return text
    kept = limit * len(text) // width
    # Long names tend to share a start and differ at the end, so the middle goes.
    tail = kept // 3
    return f"{text[: kept - tail - 3]}...{text[-tail:]}"


def show_value(value: object) -> str:
    """A report cell: counts and large numbers in full, others to three digits, nothing for NaN."""
    if not isinstance(value, Real):
        return show_name(value)
    number = float(value)
    if math.isnan(number):
        return ""
    if isinstance(value, Integral) or 999 <= abs(number) < 1e9:
        return f"{number:,.0f}"
    return f"{number:.3g}"


def show_cell(title: Hashable, value: object, limit: int | None = None) -> str:
    """A cell of the report's column `title`."""
    if title == "direction":
        return DIRECTIONS.get(value, "")
    if title == "effect" and not is_blank(value):
        return f"{value:.3f}"
    return show_name(value, limit) if title in LABEL_COLUMNS and not is_blank(value) else show_value(value)


def show_effect(found_by: object, direction: object, partner: str) -> str:
    """How a column was found, in a few words: "trend up" or "interaction with age", say."""
    if is_blank(found_by):
        return ""
    return f"{found_by} with {partner}" if partner else f"{found_by} {DIRECTIONS.get(direction, '')}".strip()


def is_blank(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def show_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def text_width(text: str) -> int:
    """Terminal cells that `text` fills: two for a Chinese character, none for a combining accent."""
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text
    )
