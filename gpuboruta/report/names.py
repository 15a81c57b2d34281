"""Shortens long names so that they can still be told apart.

Engineered names, such as `amount_rolling_mean_7d_by_customer_lag_1`, often differ in a few characters anywhere.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from gpuboruta.report.text import is_blank, show_effect, show_name, text_width

_GAP = "..."
_WORDS = re.compile(r"[^\W_]+|.", re.S)


def show_names(names: Iterable[object], limit: int) -> list[str]:
    """Each name in about `limit` cells at most. Names that differ get labels that differ."""
    texts = [show_name(name) for name in names]
    distinct = sorted(set(texts))
    labels = {text: _shorten(text, distinct, limit) for text in distinct}
    counts, seen = Counter(labels.values()), Counter[str]()
    for text, label in labels.items():
        if counts[label] > 1:
            seen[label] += 1
            labels[text] = f"{label} #{seen[label]}"
    return [labels[text] for text in texts]


def _shorten(text: str, everyone: list[str], limit: int) -> str:
    """Keep the words in which it differs from the names most like it, then as much of its two ends as fits."""
    width = text_width(text)
    if width <= limit:
        return text
    room = limit * len(text) // width
    # Where each other name first departs from this one, seen from the front and from the back.
    others = [other for other in everyone if other != text]
    firsts = [_count_shared(text, other) for other in others]
    lasts = [len(text) - 1 - _count_shared(text[::-1], other[::-1]) for other in others]
    telling = Counter(place for place in firsts if place < len(text))
    closest = sorted(zip(firsts, lasts, strict=True), key=lambda pair: abs(pair[1] - pair[0]))[:2]
    places = [*sorted(telling, reverse=True), *(last for _, last in closest if last >= 0)]

    words = [match.span() for match in _WORDS.finditer(text)]
    kept = {*range(3), *range(len(text) - 3, len(text))}
    spans = [range(place, place + 1) for place in places]
    spans += [range(start, stop) for place in places for start, stop in words if start <= place < stop]
    for step in range(len(text)):
        spans += [range(2 * step, 2 * step + 2), range(len(text) - 1 - step, len(text) - step)]
    for span in spans[: len(places) * 2 + 2 * room]:
        if len(_elide(text, kept.union(span))) <= room:
            kept.update(span)
    return _elide(text, kept)


def _count_shared(text: str, other: str) -> int:
    """The length of the start that they have in common."""
    differences = (place for place, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differences, min(len(text), len(other)))


def _elide(text: str, kept: set[int]) -> str:
    """The text with a gap for each stretch that is not kept, unless the gap would be no shorter."""
    parts, done = [], 0
    for place in sorted(place for place in kept if place < len(text)):
        parts.append(text[done : place + 1] if place - done <= len(_GAP) else _GAP + text[place])
        done = place + 1
    return "".join(parts)


def show_rows(report: pd.DataFrame, limit: int) -> tuple[list[str], list[str]]:
    """For some rows of a report: their names, and how each was found. Release 0.1.0's reports do not say how."""
    cells = report.reindex(columns=["found_by", "direction", "partner"])
    partners = [name for name in cells["partner"] if not is_blank(name)]
    labels = show_names([*report.index, *partners], limit)
    waiting = iter(labels[len(report) :])
    ways = [
        show_effect(way, sign, "" if is_blank(name) else next(waiting)) for way, sign, name in cells.to_numpy(object)
    ]
    return labels[: len(report)], ways
