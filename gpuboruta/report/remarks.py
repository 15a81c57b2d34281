"""What the summary points out, beyond the facts of the run."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from gpuboruta.report.names import show_names
from gpuboruta.report.text import show_count, show_value
from gpuboruta.result import Decision, Result

MANY_CONFIRMED = 10
_MOST_NAMED = 5
_NAME_LIMIT = 40


def list_remarks(result: Result) -> list[tuple[str, str]]:
    """Each as a label and a sentence or two."""
    return [*_oddities(result), *_groupings(result), *_empty(result), *_settled(result), *_notes(result)]


def _oddities(result: Result) -> Iterator[tuple[str, str]]:
    if result.leaks:
        verb, it = ("all but determines", "it") if len(result.leaks) == 1 else ("each all but determine", "one")
        advice = f"If {it} is derived from the target, or known only afterwards, drop it and run again."
        yield "Leak?", f"{_named(result.leaks)} {verb} the target. {advice}"
    if result.identifiers:
        looks = "looks like a row number or an identifier, yet relates"
        looks = looks if len(result.identifiers) == 1 else "look like row numbers or identifiers, yet relate"
        advice = "Rows that are sorted, grouped or in order of time do that, and new rows need not."
        yield "ID?", f"{_named(result.identifiers)} {looks} to the target. {advice}"


def _groupings(result: Result) -> Iterator[tuple[str, str]]:
    names_by_way: dict[str, list[Hashable]] = {}
    for name, grouping in result.groupings:
        names_by_way.setdefault("as labels" if grouping == "value" else f"by {grouping}", []).append(name)
    if names_by_way:
        yield "Read", "; ".join(f"{_named(names)} {way}" for way, names in names_by_way.items())


def _empty(result: Result) -> Iterator[tuple[str, str]]:
    if result.has(Decision.CONFIRMED).any():
        return
    text = f"No column was {'chosen' if result.loss_curve else 'confirmed'}, so transform gives an empty table."
    n_tentative = int(result.has(Decision.TENTATIVE).sum())
    if n_tentative:
        text += f" With tentative=True it gives {show_count(n_tentative, 'tentative column')}."
    elif "q_value" in result.report:
        text += f" The least q_value is {show_value(result.report['q_value'].min())}."
    yield "Empty", f"{text} This does not prove that none matters: a small effect needs more rows."


def _settled(result: Result) -> Iterator[tuple[str, str]]:
    if not result.settled:
        return
    confirmed = set(result.report.index[result.has(Decision.CONFIRMED)])
    won = [name for name in result.settled if name in confirmed]
    lost = [name for name in result.settled if name not in confirmed]
    outcomes = [f"{verb} {_named(names)}" for verb, names in (("confirmed", won), ("rejected", lost)) if names]
    yield "Settled", f"rough_fix, which has no error rate, {'; and '.join(outcomes)}."


def _notes(result: Result) -> Iterator[tuple[str, str]]:
    yield from (("Note", note) for note in result.notes)
    n_confirmed = result.has(Decision.CONFIRMED).sum()
    if result.method == "boruta" and n_confirmed >= max(MANY_CONFIRMED, len(result.report) // 2 + 1):
        reason = "Most columns are confirmed, since Boruta keeps all that relate to the target, repeats included."
        yield "Note", f"{reason} For the few that a model needs, use MinimalSubset (--method minimal)."


def _named(names: Sequence[Hashable]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"'{name}'" for name in show_names(names[:_MOST_NAMED], _NAME_LIMIT)) + more
