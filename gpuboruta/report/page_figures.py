"""The page's plots, as sections with SVG images. Names stay text: the reader's browser has fonts that we may not."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from html import escape

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from gpuboruta.report.boxes import MAX_FEATURES, Box, boxes_figsize, choose_boxes
from gpuboruta.report.effect_plots import PANEL_SIZE, Panel, draw_profile, list_panels
from gpuboruta.report.loss_plot import LOSS_FIGSIZE
from gpuboruta.report.plots import HISTORY_FIGSIZE, draw_rows, has_flat_history, plot_history, plot_loss
from gpuboruta.report.ranking import is_steady
from gpuboruta.report.style import AS_PLAIN_TEXT, Lettering
from gpuboruta.report.text import text_width
from gpuboruta.result import Decision, Result

POINTS_PER_INCH = 72
LABEL_POINTS = 9
_REJECTED_SHOWN = 8
_PHONE_FIGSIZE = (4.6, 3.9)
_PHONE_NAME_LIMIT = 26


def figure_sections(result: Result) -> list[str]:
    effects = [_effects_section(result)] if result.profiles else []
    if result.loss_curve:
        return [_loss_section(result), *effects]
    return [_importance_section(result), *effects, _history_section(result)]


def _importance_section(result: Result) -> str:
    note = "Boxes hold the middle half of the scores, whiskers all of them, and markers the median."
    if is_steady(result):
        note = "A bar is a column's score. A thin bar is the range of many scores, and its marker their median."
    note += f" The dashed line is the typical best score of the {result.null_name}."
    n_selected = len(result.report) - int(result.has(Decision.REJECTED).sum())
    n_shown = min(n_selected + _REJECTED_SHOWN, MAX_FEATURES)
    boxes = choose_boxes(result, n_shown)
    width, height = boxes_figsize(boxes)
    wide = _importances_svg(result, boxes, width, height)
    names_only = [box._replace(way="") for box in choose_boxes(result, n_shown, _PHONE_NAME_LIMIT)]
    narrow = _importances_svg(result, names_only, _PHONE_FIGSIZE[0], height + 0.2)
    return _section("Importance", note, _picture("Importance by column and decision", wide, narrow))


def _history_section(result: Result) -> str:
    svgs = _wide_and_narrow(plot_history, result, HISTORY_FIGSIZE)
    if has_flat_history(result):
        note = f"All columns, best first. The band is where the best of the {result.null_name} lie."
        return _section("Against chance", note, _picture("Importance against rank", *svgs))
    note = f"Each line is a column, and ends at its last score. The band is the range of the {result.null_name}."
    return _section("History", note, _picture("Line plot of importance over the run", *svgs))


def _loss_section(result: Result) -> str:
    svgs = _wide_and_narrow(plot_loss, result, LOSS_FIGSIZE)
    note = (
        "Columns enter in the order of the table below. "
        "The band is one standard error of the difference from the loss at the chosen size."
    )
    return _section("Loss", note, _picture("Line plot of held-out loss against the number of columns", *svgs))


def _effects_section(result: Result) -> str:
    note = (
        "The target along each leading column, with 95% intervals; the dashed line is its overall level. "
        "Groups of rows are evenly spaced, and named by a typical value. "
        "In a pair's heat map, red is above that level and blue below."
    )
    return _section("Effects", note, f'<div class="panels">{"".join(map(_panel, list_panels(result)))}</div>')


def _panel(panel: Panel) -> str:
    figure = Figure(PANEL_SIZE, layout="constrained")
    draw_profile(figure.add_subplot(), panel, _as_they_are)
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        svg = _svg(figure)
    title = " and ".join(panel.names)
    caption = f"<figcaption><b>{escape(title)}</b> {escape('; '.join(panel.caption.splitlines()))}</figcaption>"
    return f"<figure>{caption}{_image(f'The target along {title}', svg)}</figure>"


def _as_they_are(texts: Sequence[str]) -> Lettering:
    return Lettering(list(texts), AS_PLAIN_TEXT)


def _wide_and_narrow(plot: Callable[..., Axes], result: Result, figsize: tuple[float, float]) -> list[str]:
    figures = [Figure(size, layout="constrained") for size in (figsize, _PHONE_FIGSIZE)]
    for figure in figures:
        plot(result, ax=figure.add_subplot())
    return [_svg(figure) for figure in figures]


def _importances_svg(result: Result, boxes: list[Box], width: float, height: float) -> str:
    """With the names on the left, and on the right how each column was found."""
    left = 10 + max(_count_points(box.label) for box in boxes)
    right = max(_count_points(box.way) for box in boxes)
    left, right = (points / (width * POINTS_PER_INCH) for points in (left, right))
    figure = Figure((width, height), layout=ConstrainedLayoutEngine(rect=(left, 0, 1 - left - right, 1)))
    ax = figure.add_subplot()
    draw_rows(ax, result, boxes)
    svg = _svg(figure)
    to_inches = ax.get_yaxis_transform() + figure.dpi_scale_trans.inverted()

    def text(words: str, side: int, row: int, opacity: float) -> str:
        x, y = to_inches.transform((side, row))
        x, y = x * POINTS_PER_INCH + (5 if side else -5), (height - y) * POINTS_PER_INCH
        place = f'x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{"start" if side else "end"}"'
        return f'<text {place} opacity="{opacity}">{escape(words)}</text>'

    texts = [text(box.label, 0, row, box.label_alpha) for row, box in enumerate(boxes)]
    texts += [text(box.way, 1, row, 0.7) for row, box in enumerate(boxes) if box.way]
    font = f'font-family="sans-serif" font-size="{LABEL_POINTS}" fill="{to_hex(rcParams["text.color"])}"'
    return svg.replace("</svg>", f"<g {font}>{''.join(texts)}</g></svg>")


def _count_points(text: str) -> float:
    """At most about how wide the browser will draw it. A terminal cell is 0.58 em, or 0.78 for a capital."""
    return LABEL_POINTS * (0.58 * text_width(text) + 0.2 * sum(map(str.isupper, text)))


def _section(title: str, note: str, body: str) -> str:
    heading = f'<h2>{title}</h2>\n  <p class="note">{escape(note)}</p>'
    return f"<section>\n  {heading}\n  {body}\n</section>"


def _picture(description: str, wide: str, narrow: str) -> str:
    for_phones = f'<source media="(max-width: 40rem)" srcset="{_data_url(narrow)}">'
    return f"<picture>{for_phones}{_image(description, wide)}</picture>"


def _image(description: str, svg: str) -> str:
    return f'<img alt="{escape(description)}" src="{_data_url(svg)}">'


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _svg(figure: Figure) -> str:
    buffer = io.StringIO()
    # The whole figure, whatever the user's savefig.bbox says, or the names would miss their rows.
    figure.savefig(buffer, format="svg", bbox_inches=figure.bbox_inches.frozen(), transparent=False)
    return buffer.getvalue()
