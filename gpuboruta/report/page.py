"""The report as one web page that needs no other file and no network."""

from __future__ import annotations

import json
from html import escape
from importlib.resources import files
from string import Template

import pandas as pd

from gpuboruta.report.page_figures import figure_sections
from gpuboruta.report.paragraph import methods_paragraph
from gpuboruta.report.references import cited_in
from gpuboruta.report.style import LOOKS
from gpuboruta.report.summary import headline, summary_html
from gpuboruta.report.text import is_blank, show_cell, show_name
from gpuboruta.result import DESCRIBING_COLUMNS, KEPT, LABEL_COLUMNS, TEXT_COLUMNS, Decision, Result

MOST_ROWS = 100_000
"""Keeps the page to a few megabytes, which a browser opens and sorts at once."""


def page_html(result: Result) -> str:
    assets = files("gpuboruta.report")
    settings = {"gpuboruta version": result.version, "seed": result.seed, **result.settings}
    left_out = f"The table holds the best {MOST_ROWS:,} columns. A CSV or JSON report holds them all."
    return Template((assets / "page.html").read_text("utf-8")).substitute(
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
        colours="".join(f"--{each.label}:{LOOKS[each.label].colour};" for each in Decision),
        title=escape(headline(result)),
        summary=summary_html(result),
        figures="\n".join(figure_sections(result)),
        methods=_methods_section(result),
        left_out=left_out if len(result.report) > MOST_ROWS else "",
        settings="".join(
            f"<dt>{escape(key)}</dt><dd>{escape(show_name(value))}</dd>" for key, value in settings.items()
        ),
        # With no "<" in it, the data cannot close its script element.
        columns=json.dumps(_columns(result.report.head(MOST_ROWS)), separators=(",", ":")).replace("<", r"\u003c"),
    )


def _methods_section(result: Result) -> str:
    if "found_by" not in result.report:  # From release 0.1.0, whose methods were not those described here.
        return ""
    paragraph = methods_paragraph(result)
    references = "".join(f"<li>{escape(reference)}</li>" for reference in cited_in(paragraph))
    heading = '<h2>Methods</h2>\n  <p class="note">What this run did, for a paper.</p>'
    return f'<section>\n  {heading}\n  <p>{escape(paragraph)}</p>\n  <ul id="references">{references}</ul>\n</section>'


def _columns(report: pd.DataFrame) -> list[dict[str, object]]:
    """The table for page.js: each column's text, and ranks to sort it by, which rounding cannot tie."""
    columns: list[dict[str, object]] = [
        {"title": "feature", "text": list(map(show_name, report.index)), "isWords": True}
    ]
    leading = [title for title in ("decision", "importance", *DESCRIBING_COLUMNS) if title in report]
    for title, values in report[[*leading, *report.columns.drop(leading)]].items():
        if all(map(is_blank, values)):
            continue
        keys = (
            values.map({each.label: -each for each in Decision} | {KEPT: -2}).astype(int)
            if title == "decision"
            else values
        )
        if title in LABEL_COLUMNS:
            keys = values.map(str, na_action="ignore")
        ranks = keys.rank(method="dense").fillna(0).astype(int)
        text, is_words = [show_cell(title, value) for value in values], title in (*TEXT_COLUMNS, "direction")
        columns.append({"title": title, "text": text, "ranks": ranks.tolist(), "isWords": is_words})
    return columns
