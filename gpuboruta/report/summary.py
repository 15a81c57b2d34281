"""A run in a few lines, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from gpuboruta.report.text import METHOD_TITLES, show_count, show_name, show_value, text_width
from gpuboruta.result import Decision, Result

MOST_LISTED = {Decision.CONFIRMED: 10, Decision.TENTATIVE: 5, Decision.REJECTED: 5}
FEW_CONFIRMED = 5
NAME_LIMIT = 40


def summary_text(result: Result) -> str:
    """The summary as plain text. Apart from column names it is ASCII, which every terminal can print."""
    lines = [headline(result), *(f"  {label:<9}{fact}" for label, fact in _facts(result))]
    for title, rows in _listings(result):
        widths = [max(map(text_width, column)) for column in zip(*rows, strict=True)]
        lines += ["", title]
        for name, *cells in rows:
            padding = " " * (widths[0] - text_width(name))
            lines.append("  ".join(["", name + padding, *map(str.rjust, cells, widths[1:])]))
    return "\n".join(lines)


def summary_html(result: Result) -> str:
    """The summary as an HTML fragment. It sets no colours, so it follows the notebook's theme."""
    facts = "".join(
        f'<span style="opacity:.7">{label}</span><span>{escape(fact)}</span>' for label, fact in _facts(result)
    )
    tables = "".join(
        f'<div><b>{title}</b><table style="margin:.3em 0"><thead>{_html_row("th", rows[0])}</thead>'
        f"<tbody>{''.join(_html_row('td', row) for row in rows[1:])}</tbody></table></div>"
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
    parts = ", ".join(f"{result.has(decision).sum():,} {decision.label}" for decision in Decision)
    return f"{METHOD_TITLES[result.method]} on {show_count(len(result.report), 'column')}: {parts}"


def _facts(result: Result) -> list[tuple[str, str]]:
    task = f"{result.task} ({result.n_classes:,} classes)" if result.n_classes else result.task
    steps = show_count(result.n_iter, "round" if result.method == "boruta" else "forest")
    seconds = f"{result.seconds:,.{2 if result.seconds < 10 else 0}f}"
    size = f"{show_count(result.n_rows, 'row')} x {show_count(len(result.report), 'column')}"
    if result.n_effective_rows not in (None, result.n_rows):
        size += f"; weighted, the rows count as about {result.n_effective_rows:,}"
    return [
        ("Table", size),
        ("Task", task),
        ("Score", f"{result.importance_name}, against {result.null_name}"),
        ("Run", f"{steps} on {result.device} in {seconds} s, seed {result.seed}"),
        ("Stopped", f"because {result.stop_reason}"),
    ]


def _listings(result: Result) -> Iterator[tuple[str, list[list[str]]]]:
    """The best columns of each decision worth listing: a title, and rows of text under a header."""
    n_confirmed = result.has(Decision.CONFIRMED).sum()
    for decision in Decision:
        group = result.report[result.has(decision)].drop(columns="decision")
        if group.empty or (decision is Decision.REJECTED and n_confirmed >= FEW_CONFIRMED):
            continue
        best = group.head(MOST_LISTED[decision])
        if decision is Decision.REJECTED:
            title = "Near misses (the best of the rejected)"
        elif len(best) < len(group):
            title = f"{decision.label.capitalize()} (best {len(best)} of {len(group):,})"
        else:
            title = decision.label.capitalize()
        rows = [[show_name(name, NAME_LIMIT), *map(show_value, cells)] for name, *cells in best.itertuples()]
        yield title, [["feature", *best.columns], *rows]


def _html_row(tag: str, cells: list[str]) -> str:
    aligned = (
        f'<{tag} style="text-align:{"right" if place else "left"}">{escape(cell)}</{tag}>'
        for place, cell in enumerate(cells)
    )
    return f"<tr>{''.join(aligned)}</tr>"
