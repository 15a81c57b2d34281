"""Plots for a score that hardly changes from round to round, where boxes and lines would show nothing."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from gpuboruta.report.boxes import Box
from gpuboruta.report.style import LOOKS, NULL, add_legend, importance_axis, legend_label
from gpuboruta.result import Decision, Result

_MOST_POINTS = 400


def is_steady(result: Result) -> bool:
    """Evidence comes mostly from tests that run once, and a permutation test scores the real target once."""
    return result.importance_name == "evidence" or result.method == "permutation"


def draw_bars(ax: Axes, result: Result, boxes: list[Box]) -> None:
    """Row `i` gets a bar up to its column's importance, or the range of the scores that it stands for."""
    importances = np.empty(len(result.report))
    importances[result.positions] = result.report["importance"]
    spans = np.array(
        [
            np.percentile(box.values, [0, 50, 100]) if box.column is None else importances[box.column] * np.r_[0, 1, 1]
            for box in boxes
        ]
    )
    for kind, look in LOOKS.items():
        rows = [row for row, box in enumerate(boxes) if box.kind == kind]
        if rows:
            starts, marks, ends = spans[rows].T
            heights = [0.2 if boxes[row].column is None else 0.66 for row in rows]
            ax.barh(rows, ends - starts, heights, starts, color=look.colour, alpha=0.3, linewidth=0)
            label = legend_label(result, kind)
            ax.scatter(marks, rows, s=26, marker=look.marker, color=look.colour, lw=0, zorder=3, label=label)
    importance_axis(ax, "x", result, spans)


def draw_ranks(ax: Axes, result: Result) -> None:
    """Every column's importance against its rank, above the band of what chance scored."""
    importances = result.report["importance"].to_numpy(float)
    ranks = np.empty(len(importances), int)
    ranks[np.argsort(-importances, kind="stable")] = np.arange(1, len(ranks) + 1)
    # On a logarithmic axis, most of a wide table's points would lie on top of each other.
    is_drawn = np.isin(ranks, np.geomspace(1, len(ranks), _MOST_POINTS).round())
    for decision in Decision:
        shown = result.has(decision) & (is_drawn | (result.has(decision).cumsum() == 1))
        if shown.any():
            colour, marker, _ = LOOKS[decision.label]
            label = legend_label(result, decision.label)
            ax.scatter(ranks[shown], importances[shown], s=22, marker=marker, color=colour, lw=0, zorder=3, label=label)
    best_by_chance, grey = result.null_history["max"].to_numpy(float), LOOKS[NULL].colour
    ax.axhspan(best_by_chance.min(), best_by_chance.max(), color=grey, alpha=0.15, linewidth=0)
    label = f"best of the {result.null_name}"
    ax.axhline(np.median(best_by_chance), color=grey, linestyle="dashed", linewidth=1, label=label)
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if len(ranks) < 5000 else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda rank, _: f"{rank:,.0f}" if rank >= 1 else ""))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_xlabel("columns, by rank")
    importance_axis(ax, "y", result, np.concatenate([importances, best_by_chance]))
    ax.autoscale()
    add_legend(ax)
