"""The box plot: which rows it has, and how they are drawn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from gpuboruta.errors import InputError
from gpuboruta.report.style import LOOKS, NULL, add_legend, importance_axis
from gpuboruta.report.text import show_name
from gpuboruta.result import Decision, Result

MAX_FEATURES = 40
NAME_LIMIT = 32
_PERCENTILES = {"whislo": 0, "q1": 25, "med": 50, "q3": 75, "whishi": 100}
"""The parts of a box, by the names that `Axes.bxp` has for them."""


class Box(NamedTuple):
    label: str
    kind: str
    """A key of `LOOKS`."""
    values: np.ndarray
    column: int | None = None
    """Position in the input table; None where the box is not one column's."""

    @property
    def label_alpha(self) -> float:
        """Fainter for a label that could otherwise be taken for a column's name."""
        return 0.6 if self.column is None else 1


def choose_boxes(result: Result, max_features: int = MAX_FEATURES) -> list[Box]:
    """Top to bottom: for each decision its best columns and one box for all its others, then the null."""
    if not isinstance(max_features, int | np.integer) or max_features < 1:
        raise InputError(f"max_features must be a whole number of at least 1, not {max_features!r}.")
    groups = [result.report["importance"][result.has(decision)] for decision in Decision]
    shares = _shares([len(group) for group in groups], max_features)
    boxes = []
    for decision, group, share in zip(Decision, groups, shares, strict=True):
        best, others = group.iloc[:share], group.iloc[share:]
        columns = result.positions[result.has(decision)][:share].tolist()
        for (name, importance), column in zip(best.items(), columns, strict=True):
            values = result.history.iloc[:, column].dropna().to_numpy(float)
            # A column can be decided without taking part in any round.
            values = values if values.size else np.array([importance], float)
            boxes.append(Box(show_name(name, NAME_LIMIT), decision.label, values, column))
        if len(others):
            label = f"{len(others):,} {'more ' if share else ''}{decision.label}"
            boxes.append(Box(label, decision.label, others.to_numpy(float)))
    for statistic in ("max", "mean", "min"):
        values = result.null_history[statistic].dropna().to_numpy(float)
        if values.size:
            boxes.append(Box(f"{result.null_name}: {statistic}", NULL, values))
    return boxes


def boxes_figsize(boxes: list[Box]) -> tuple[float, float]:
    return 9, 1.4 + 0.23 * len(boxes)


def draw_boxes(ax: Axes, result: Result, boxes: list[Box]) -> None:
    """Draw box `i` at height `i`, leaving the rows unlabelled."""
    spreads = np.array([np.percentile(box.values, list(_PERCENTILES.values())) for box in boxes])
    counts = result.report["decision"].value_counts()
    for kind, look in LOOKS.items():
        rows = [row for row, box in enumerate(boxes) if box.kind == kind]
        if not rows:
            continue
        line = {"color": look.colour, "linewidth": 1}
        ax.bxp(
            [dict(zip(_PERCENTILES, spread, strict=True)) for spread in spreads[rows]],
            positions=rows,
            widths=0.66,
            orientation="horizontal",
            patch_artist=True,
            showcaps=False,
            showfliers=False,
            manage_ticks=False,
            boxprops={"facecolor": to_rgba(look.colour, 0.3), "edgecolor": look.colour, "linewidth": 1},
            whiskerprops=line,
            medianprops=line,
        )
        median = spreads[rows, 2]
        # The marker also shows the decision where the box has shrunk to a line.
        label = result.null_name if kind == NULL else f"{kind} ({counts[kind]:,})"
        ax.scatter(median, rows, s=26, marker=look.marker, color=look.colour, lw=0, zorder=3, label=label)
    best_by_chance = result.null_history["max"].dropna()
    if len(best_by_chance):
        ax.axvline(best_by_chance.median(), color=LOOKS[NULL].colour, linestyle="dashed", linewidth=1)
    for row in range(1, len(boxes), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#888888", alpha=0.06, linewidth=0, zorder=0)
    importance_axis(ax, "x", result, spreads)
    ax.use_sticky_edges = False
    ax.autoscale(axis="x")
    ax.set_ylim(len(boxes) - 0.4, -0.6)
    ax.set_yticks([])
    add_legend(ax)


def _shares(sizes: list[int], total: int) -> list[int]:
    """Split `total` rows between the decisions, earlier ones first.

    Each keeps a few, or hundreds of confirmed columns would crowd out the ones near the bar.
    """
    shares = [min(size, total // 6) for size in sizes]
    for place, size in enumerate(sizes):
        shares[place] = min(size, shares[place] + total - sum(shares))
    return shares
