"""A run in a few lines, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

import pandas as pd

from gpuboruta.report.names import show_rows
from gpuboruta.report.remarks import list_remarks
from gpuboruta.report.text import METHOD_TITLES, is_blank, show_cell, show_count, show_name, show_value, text_width
from gpuboruta.result import DESCRIBING_COLUMNS, KEPT, Decision, LossCurve, Result

MOST_LISTED = {Decision.CONFIRMED: 10, Decision.TENTATIVE: 5, Decision.REJECTED: 5}
FEW_CONFIRMED = 5
MOST_CHOSEN_LISTED = 30
NAME_LIMIT = 40
_WORDS = ("feature", "found by", "marks")
"""The titles of the columns that are aligned to the left."""


def summary_text(result: Result) -> str:
    """The summary as plain text. Apart from names and labels it is ASCII, which every terminal can print."""
    lines = [headline(result), *(f"  {label:<9}{fact}" for label, fact in _facts(result))]
    for title, rows in _listings(result):
        widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
        lines += ["", title]
        for cells in rows:
            padded = [_pad(*each) for each in zip(cells, widths, rows[0], strict=True)]
            lines.append("  ".join(["", *padded]).rstrip())
    return "\n".join(lines)


def summary_html(result: Result) -> str:
    """The summary as an HTML fragment. It sets no colours, so it follows the notebook's theme."""
    facts = "".join(
        f'<span style="opacity:.7">{label}</span><span>{escape(fact)}</span>' for label, fact in _facts(result)
    )
    tables = "".join(
        f'<div style="max-width:100%;overflow-x:auto"><b>{title}</b><table style="margin:.3em 0">'
        f"<thead>{_html_row('th', rows[0], rows[0])}</thead>"
        f"<tbody>{''.join(_html_row('td', row, rows[0]) for row in rows[1:])}</tbody></table></div>"
        for title, rows in _listings(result)
    )
    # The classes keep a notebook's MathJax (versions 2 and 3) away from names such as "$x$".
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f'<p style="font-size:1.15em"><b>{escape(headline(result))}</b></p>'
        f'<div style="display:grid;grid-template-columns:auto 1fr;gap:.1em 1em;margin:.7em 0">{facts}</div>'
        f'<div style="display:flex;flex-wrap:wrap;gap:.7em 2.5em">{tables}</div></div>'
    )


def headline(result: Result) -> str:
    counts = {decision.label: result.has(decision).sum() for decision in Decision}
    if result.loss_curve:
        counts = {"chosen": counts["confirmed"], "left out": counts["rejected"]}
    if n_kept := result.kept.sum():
        counts[KEPT] = n_kept
    parts = ", ".join(f"{count:,} {label}" for label, count in counts.items())
    return f"{METHOD_TITLES[result.method]} on {show_count(len(result.report), 'column')}: {parts}"


def _facts(result: Result) -> list[tuple[str, str]]:
    classes = f"{result.n_classes:,} classes" if result.n_classes else ""
    details = ", ".join(filter(None, (classes, result.task_detail)))
    task = f"{result.task} ({details})" if details else result.task
    steps = show_count(result.n_iter, {"boruta": "round", "minimal": "step"}.get(result.method, "forest"))
    seconds = f"{result.seconds:,.{2 if result.seconds < 10 else 0}f}"
    size = f"{show_count(result.n_rows, 'row')} x {show_count(len(result.report), 'column')}"
    if result.n_effective_rows not in (None, result.n_rows):
        size += f"; weighted, the rows count as about {result.n_effective_rows:,}"
    score = "Score", f"{result.importance_name}, against {result.null_name}"
    return [
        ("Table", size),
        ("Task", task + _meaning_of_up(result)),
        *(_subset_facts(result, result.loss_curve) if result.loss_curve else [score]),
        *(("Pairs", fact) for fact in _pairs_facts(result)),
        ("Run", f"{steps} on {result.device} in {seconds} s, seed {result.seed}"),
        ("Stopped", f"because {result.stop_reason}"),
        *list_remarks(result),
    ]


def _meaning_of_up(result: Result) -> str:
    """With two classes every column marks the same one, so that is said once."""
    labels = result.report["marks"].dropna().tolist() if result.n_classes == 2 and "marks" in result.report else []
    return f'; "up" means more of class {show_name(labels[0], NAME_LIMIT)}' if labels else ""


def _subset_facts(result: Result, curve: LossCurve) -> Iterator[tuple[str, str]]:
    size = int(result.has(Decision.CONFIRMED).sum())
    fall = f" to {show_value(curve.losses[size])} with {size:,}" if size else ""
    yield (
        "Loss",
        f"held-out {curve.name}, {'from ' if size else ''}{show_value(curve.losses[0])} with none chosen{fall}",
    )
    reasons = result.report["reason"][result.has(Decision.REJECTED)].value_counts()
    if len(reasons):
        yield "Left out", ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())


def _pairs_facts(result: Result) -> list[str]:
    """Nothing for the methods and scores that have no test of all pairs."""
    if result.all_pairs:
        return ["all were tested, on all rows"]
    could_have = "all_pairs" in result.settings and result.settings["shadows"] == "champion"
    if could_have and result.importance_name == "evidence":
        return ["not all were tested, only those that trees met; see all_pairs"]
    return []


def _listings(result: Result) -> Iterator[tuple[str, list[list[str]]]]:
    """The best columns of each decision worth listing: a title, and rows of text under a header."""
    n_confirmed = result.has(Decision.CONFIRMED).sum()
    if result.loss_curve:
        listed = result.report[result.has(Decision.CONFIRMED)].head(MOST_CHOSEN_LISTED)
        count = f" (first {len(listed)} of {n_confirmed:,})" if len(listed) < n_confirmed else ""
        if n_confirmed:
            yield f"Chosen, in order of entry{count}", _rows(result, listed, ["importance", "loss"])
        return
    for decision in Decision:
        group = result.report[result.has(decision)]
        if group.empty or (decision is Decision.REJECTED and n_confirmed >= FEW_CONFIRMED):
            continue
        best = group.head(MOST_LISTED[decision])
        if decision is Decision.REJECTED:
            title = "Near misses (the best of the rejected)"
        elif len(best) < len(group):
            title = f"{decision.label.capitalize()} (best {len(best)} of {len(group):,})"
        else:
            title = decision.label.capitalize()
        yield title, _rows(result, best, _statistics(result.report))


def _statistics(report: pd.DataFrame) -> list[str]:
    """The method's own columns. Beside a q-value, Boruta's hits decide nothing."""
    left_out = ["decision", *DESCRIBING_COLUMNS, *(["hits", "rounds"] if "q_value" in report else [])]
    return [title for title in report.columns if title not in left_out]


def _rows(result: Result, listed: pd.DataFrame, titles: list[str]) -> list[list[str]]:
    """A header, then a row of text for each of these rows of the report. A column without any text is left out."""
    names, ways = show_rows(listed, NAME_LIMIT)
    columns = {"feature": names}
    if any(ways):
        columns |= {"found by": ways, "effect": [show_cell("effect", size) for size in listed["effect"]]}
        if result.n_classes != 2 and not all(map(is_blank, listed["marks"])):
            columns["marks"] = [show_cell("marks", label, NAME_LIMIT) for label in listed["marks"]]
    columns |= {title: [show_value(cell) for cell in listed[title]] for title in titles}
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _pad(cell: str, width: int, title: str) -> str:
    padding = " " * (width - text_width(cell))
    return cell + padding if title in _WORDS else padding + cell


def _html_row(tag: str, cells: list[str], titles: list[str]) -> str:
    aligned = (
        f'<{tag} style="text-align:{"left" if title in _WORDS else "right"}">{escape(cell)}</{tag}>'
        for title, cell in zip(titles, cells, strict=True)
    )
    return f"<tr>{''.join(aligned)}</tr>"
