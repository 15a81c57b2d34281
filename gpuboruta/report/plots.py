"""The plots of a result, on the caller's axes or on a new pyplot figure."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from gpuboruta.errors import InputError
from gpuboruta.report.boxes import MAX_FEATURES, Box, boxes_figsize, choose_boxes, draw_boxes, finish_rows
from gpuboruta.report.effect_plots import PANEL_SIZE, draw_profile, list_panels
from gpuboruta.report.fonts import in_installed_fonts
from gpuboruta.report.loss_plot import LOSS_FIGSIZE, draw_loss_curve
from gpuboruta.report.ranking import draw_bars, draw_ranks, is_steady
from gpuboruta.report.style import LOOKS, NULL, add_legend, importance_axis
from gpuboruta.result import Decision, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HISTORY_FIGSIZE = (9, 4.6)
MOST_LINES = 50
_PANELS_ACROSS = 3


def plot_importances(result: Result, *, max_features: int = MAX_FEATURES, ax: Axes | None = None) -> Axes:
    """A row for each column, by decision, above those of the null: a box of its scores, or a bar if they are steady.

    At most `max_features` columns get a row of their own; the others share one per decision.
    """
    boxes = choose_boxes(result, max_features)
    ax = ax or _new_axes(boxes_figsize(boxes))
    draw_rows(ax, result, boxes)
    _label_rows(ax, boxes)
    return ax


def draw_rows(ax: Axes, result: Result, boxes: list[Box]) -> None:
    """The plot of importances, without its names."""
    draw = draw_bars if is_steady(result) else draw_boxes
    draw(ax, result, boxes)
    finish_rows(ax, result, boxes)


def plot_effects(result: Result, *, max_features: int = 12, fig: Figure | None = None) -> np.ndarray:
    """A panel for each leading column or pair. Returns their axes, in a flat array."""
    if not isinstance(max_features, int | np.integer) or max_features < 1:
        raise InputError(f"max_features must be a whole number of at least 1, not {max_features!r}.")
    if not result.profiles:
        raise InputError(f"This result of gpuboruta {result.version} holds no effects to plot. Fit it again.")
    panels = list_panels(result)[:max_features]
    n_across = 2 if len(panels) == 4 else min(len(panels), _PANELS_ACROSS)
    n_down = -(-len(panels) // n_across)
    fig = fig or _new_figure((n_across * PANEL_SIZE[0], n_down * (PANEL_SIZE[1] + 0.25)))
    axes = [fig.add_subplot(n_down, n_across, number + 1) for number in range(len(panels))]
    for ax, panel in zip(axes, panels, strict=True):
        draw_profile(ax, panel, in_installed_fonts)
        (caption,), style = in_installed_fonts([panel.caption])
        ax.set_title(caption, size=8.5, loc="left", **style)
    return np.array(axes, object)


def plot_loss(result: Result, *, ax: Axes | None = None) -> Axes:
    """The minimal subset's held-out loss against the number of columns, with the chosen size marked."""
    assert result.loss_curve is not None
    ax = ax or _new_axes(LOSS_FIGSIZE)
    draw_loss_curve(ax, result.loss_curve, int(result.has(Decision.CONFIRMED).sum()))
    return ax


def plot_history(result: Result, *, ax: Axes | None = None) -> Axes:
    """Importance round by round against the null, a line per column, ending where it was dropped.

    A decision with more than 50 columns is shown by 50, evenly spaced from its best to its worst.
    Where the lines would be flat, the columns are drawn by rank instead.
    """
    ax = ax or _new_axes(HISTORY_FIGSIZE)
    if has_flat_history(result):
        draw_ranks(ax, result)
        return ax
    drawn = [_draw_lines(ax, result, decision) for decision in Decision]
    null = result.null_history[["min", "max"]].to_numpy(float)
    steps = np.arange(1, len(null) + 1)
    colour, marker, _ = LOOKS[NULL]
    ax.fill_between(steps, null[:, 0], null[:, 1], color=colour, alpha=0.15, linewidth=0)
    label = f"{result.null_name}: max"
    ax.plot(steps, null[:, 1], color=colour, linewidth=1.8, marker=marker, markersize=3, label=label)
    importance_axis(ax, "y", result, np.concatenate([*drawn, null], axis=None))
    ax.autoscale()
    ax.set_xlabel({"boruta": "round", "minimal": "step"}.get(result.method, "forest"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    add_legend(ax)
    return ax


def has_flat_history(result: Result) -> bool:
    """In a race, even steady scores have a history: the bar falls, and columns leave."""
    return is_steady(result) and "q_value" in result.report


def _draw_lines(ax: Axes, result: Result, decision: Decision) -> np.ndarray:
    """Draw the columns of one decision and return the importances drawn."""
    columns = result.positions[result.has(decision)]
    picks = np.linspace(0, len(columns) - 1, min(len(columns), MOST_LINES)).round().astype(int)
    values = result.history.iloc[:, columns[picks]].to_numpy(float)
    steps = np.arange(1, len(values) + 1)
    lines = [np.c_[steps, column][~np.isnan(column)] for column in values.T if not np.isnan(column).all()]
    if lines:
        colour, marker, dashes = LOOKS[decision.label]
        ax.add_collection(LineCollection(lines, colors=colour, linestyles=dashes, linewidths=1, alpha=0.6))
        count = f"{len(lines)} of {len(columns):,}" if len(lines) < len(columns) else len(lines)
        x, y = np.array([line[-1] for line in lines]).T
        ax.scatter(x, y, s=24, marker=marker, color=colour, lw=0, zorder=3, label=f"{decision.label} ({count})")
    return values


def _label_rows(ax: Axes, boxes: list[Box]) -> None:
    """Names on the left, and on the right how each column was found."""
    texts, style = in_installed_fonts([box.label for box in boxes])
    is_whole = [text == box.label for text, box in zip(texts, boxes, strict=True)]
    labels = [
        text if whole or box.column is None else f"{text} (column {box.column + 1})"
        for text, whole, box in zip(texts, is_whole, boxes, strict=True)
    ]
    ax.set_yticks(range(len(boxes)), labels, size=9, **style)
    ax.tick_params(axis="y", length=0)
    for text, box in zip(ax.get_yticklabels(), boxes, strict=True):
        text.set_alpha(box.label_alpha)
    if not all(is_whole):
        ax.set_ylabel("? = not in any installed font", size="small")
    ways, style = in_installed_fonts([box.way for box in boxes])
    for row, way in enumerate(ways):
        if way:
            ax.text(1.01, row, way, transform=ax.get_yaxis_transform(), va="center", size=8, alpha=0.75, **style)


def _new_axes(figsize: tuple[float, float]) -> Axes:
    return _new_figure(figsize).add_subplot()


def _new_figure(figsize: tuple[float, float]) -> Figure:
    # Only pyplot's figures show by themselves in a notebook. It loads late because the page does without it.
    from matplotlib import pyplot

    return pyplot.figure(figsize=figsize, layout="constrained")
