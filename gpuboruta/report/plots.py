"""The plots of a result, on the caller's axes or on a new pyplot figure."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from gpuboruta.report.boxes import MAX_FEATURES, Box, boxes_figsize, choose_boxes, draw_boxes
from gpuboruta.report.fonts import fonts_for
from gpuboruta.report.loss_plot import LOSS_FIGSIZE, draw_loss_curve
from gpuboruta.report.style import LOOKS, NULL, add_legend, importance_axis
from gpuboruta.result import Decision, Result

HISTORY_FIGSIZE = (9, 4.6)
MOST_LINES = 50


def plot_importances(result: Result, *, max_features: int = MAX_FEATURES, ax: Axes | None = None) -> Axes:
    """A box of each column's importances, by decision, above those of the null.

    At most `max_features` columns get a box of their own; the others share one per decision.
    """
    boxes = choose_boxes(result, max_features)
    ax = ax or _new_axes(boxes_figsize(boxes))
    draw_boxes(ax, result, boxes)
    _label_rows(ax, boxes)
    return ax


def plot_loss(result: Result, *, ax: Axes | None = None) -> Axes:
    """The minimal subset's held-out loss against the number of columns, with the chosen size marked."""
    assert result.loss_curve is not None
    ax = ax or _new_axes(LOSS_FIGSIZE)
    draw_loss_curve(ax, result.loss_curve, int(result.has(Decision.CONFIRMED).sum()))
    return ax


def plot_history(result: Result, *, ax: Axes | None = None) -> Axes:
    """Importance round by round against the null, a line per column, ending where it was dropped.

    A decision with more than 50 columns is shown by 50, evenly spaced from its best to its worst.
    """
    ax = ax or _new_axes(HISTORY_FIGSIZE)
    n_steps = max(len(result.history), len(result.null_history))
    drawn = [_draw_lines(ax, result, decision, n_steps) for decision in Decision]
    null = result.null_history[["min", "max"]].to_numpy(float)
    steps = np.arange(1, len(null) + 1)
    colour, marker, _ = LOOKS[NULL]
    ax.fill_between(steps, null[:, 0], null[:, 1], color=colour, alpha=0.15, linewidth=0)
    label = f"{result.null_name}: max"
    ax.plot(steps, null[:, 1], color=colour, linewidth=1.8, marker=marker, markersize=3, label=label)
    importance_axis(ax, "y", result, np.concatenate([*drawn, null], axis=None))
    ax.autoscale()
    ax.set_xlabel({"boruta": "round", "permutation": "shuffle", "minimal": "step"}.get(result.method, "forest"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    add_legend(ax)
    return ax


def _draw_lines(ax: Axes, result: Result, decision: Decision, n_steps: int) -> np.ndarray:
    """Draw the columns of one decision and return the importances drawn."""
    columns = result.positions[result.has(decision)]
    picks = np.linspace(0, len(columns) - 1, min(len(columns), MOST_LINES)).round().astype(int)
    values = result.history.iloc[:, columns[picks]].to_numpy(float)
    if len(values) == 1:
        # A permutation test scores the real target once; a level line compares it with every shuffle.
        values = values.repeat(n_steps, axis=0)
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
    families, missing = fonts_for("".join(box.label for box in boxes))
    # Matplotlib would warn about each of these characters at every redraw, and draw identical blanks.
    stand_ins = dict.fromkeys(map(ord, missing), "?")
    labels = [
        box.label
        if box.column is None or missing.isdisjoint(box.label)
        else f"{box.label.translate(stand_ins)} (column {box.column + 1})"
        for box in boxes
    ]
    ax.set_yticks(range(len(boxes)), labels, fontfamily=families, size=9, parse_math=False, usetex=False)
    ax.tick_params(axis="y", length=0)
    for text, box in zip(ax.get_yticklabels(), boxes, strict=True):
        text.set_alpha(box.label_alpha)
    if missing:
        ax.set_ylabel("? = not in any installed font", size="small")


def _new_axes(figsize: tuple[float, float]) -> Axes:
    # Only pyplot's figures show by themselves in a notebook. It loads late because the page does without it.
    from matplotlib import pyplot

    return pyplot.subplots(figsize=figsize, layout="constrained")[1]
