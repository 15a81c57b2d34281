"""The report as one web page that needs no other file and no network."""

from __future__ import annotations

import base64
import io
import json
from html import escape
from importlib.resources import files
from string import Template

import pandas as pd
from matplotlib import rcParams
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from gpuboruta.report.boxes import boxes_figsize, choose_boxes, draw_boxes
from gpuboruta.report.loss_plot import LOSS_FIGSIZE
from gpuboruta.report.plots import HISTORY_FIGSIZE, plot_history, plot_loss
from gpuboruta.report.style import LOOKS
from gpuboruta.report.summary import headline, summary_html
from gpuboruta.report.text import show_cell, show_name, text_width
from gpuboruta.result import NAME_COLUMNS, Decision, Result

MOST_ROWS = 100_000
"""Keeps the page to a few megabytes, which a browser opens and sorts at once."""
POINTS_PER_INCH = 72
LABEL_POINTS = 9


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
        figures="\n".join(_loss_sections(result) if result.loss_curve else _importance_sections(result)),
        left_out=left_out if len(result.report) > MOST_ROWS else "",
        settings="".join(
            f"<dt>{escape(key)}</dt><dd>{escape(show_name(value))}</dd>" for key, value in settings.items()
        ),
        # With no "<" in it, the data cannot close its script element.
        columns=json.dumps(_columns(result.report.head(MOST_ROWS)), separators=(",", ":")).replace("<", r"\u003c"),
    )


def _importance_sections(result: Result) -> list[str]:
    history = Figure(HISTORY_FIGSIZE, layout="constrained")
    plot_history(result, ax=history.add_subplot())
    boxes_note = (
        "Boxes hold the middle half of the scores, whiskers all of them, and markers the median. "
        f"The dashed line is the typical best score of the {result.null_name}."
    )
    lines_note = f"Each line is a column, and ends at its last score. The band is the range of the {result.null_name}."
    return [
        _section("Importance", boxes_note, "Box plot of importance by column and decision", _importances_svg(result)),
        _section("History", lines_note, "Line plot of importance over the run", _svg(history)),
    ]


def _loss_sections(result: Result) -> list[str]:
    figure = Figure(LOSS_FIGSIZE, layout="constrained")
    plot_loss(result, ax=figure.add_subplot())
    note = (
        "Columns enter in the order of the table below. "
        "The band is one standard error of the difference from the loss at the chosen size."
    )
    return [_section("Loss", note, "Line plot of held-out loss against the number of columns", _svg(figure))]


def _section(title: str, note: str, description: str, svg: str) -> str:
    image = f'<img alt="{description}" src="{_data_url(svg)}">'
    return f'<section>\n  <h2>{title}</h2>\n  <p class="note">{escape(note)}</p>\n  {image}\n</section>'


def _columns(report: pd.DataFrame) -> list[dict[str, object]]:
    """The table for page.js: each column's text, and ranks to sort it by, which rounding cannot tie."""
    columns: list[dict[str, object]] = [{"title": "feature", "text": [show_name(n) for n in report.index]}]
    for title, values in report.items():
        keys = values.map({each.label: -each for each in Decision}).astype(int) if title == "decision" else values
        if title in NAME_COLUMNS:
            keys = values.map(str, na_action="ignore")
        ranks = keys.rank(method="dense").fillna(0).astype(int)
        columns.append({"title": title, "text": [show_cell(title, v) for v in values], "ranks": ranks.tolist()})
    return columns


def _importances_svg(result: Result) -> str:
    """The box plot, its names left as text: the reader's browser has the fonts for them, we may not."""
    boxes = choose_boxes(result)
    width, height = boxes_figsize(boxes)
    # A terminal cell is about 0.7 em of a proportional font, for a name in capitals.
    label_points = 10 + 0.7 * LABEL_POINTS * max(text_width(box.label) for box in boxes)
    margin = label_points / (width * POINTS_PER_INCH)
    figure = Figure((width, height), layout=ConstrainedLayoutEngine(rect=(margin, 0, 1 - margin, 1)))
    ax = figure.add_subplot()
    draw_boxes(ax, result, boxes)
    svg = _svg(figure)
    to_inches = ax.get_yaxis_transform() + figure.dpi_scale_trans.inverted()
    labels = []
    for row, box in enumerate(boxes):
        x, y = to_inches.transform((0, row))
        labels.append(
            f'<text x="{x * POINTS_PER_INCH - 5:.1f}" y="{(height - y) * POINTS_PER_INCH:.1f}" dy=".35em" '
            f'opacity="{box.label_alpha}">{escape(box.label)}</text>'
        )
    font = f'font-family="sans-serif" font-size="{LABEL_POINTS}" fill="{to_hex(rcParams["text.color"])}"'
    return svg.replace("</svg>", f'<g text-anchor="end" {font}>{"".join(labels)}</g></svg>')


def _svg(figure: Figure) -> str:
    buffer = io.StringIO()
    # The whole figure, whatever the user's savefig.bbox says, or the names would miss their rows.
    figure.savefig(buffer, format="svg", bbox_inches=figure.bbox_inches.frozen(), transparent=False)
    return buffer.getvalue()


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
