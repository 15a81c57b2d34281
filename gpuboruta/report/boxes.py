"""The box plot: which rows it has, and how they are drawn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from gpuboruta.errors import InputError
from gpuboruta.report.names import show_rows
from gpuboruta.report.style import LOOKS, NULL, add_legend, importance_axis, legend_label
from gpuboruta.report.text import is_blank, show_name
from gpuboruta.result import Decision, Result

MAX_FEATURES = 40
NAME_LIMIT = 44
_PERCENTILES = {"whislo": 0, "q1": 25, "med": 50, "q3": 75, "whishi": 100}
"""The parts of a box, by the names that `Axes.bxp` has for them."""


class Box(NamedTuple):
    label: str
    kind: str
    """A key of `LOOKS`."""
    values: np.ndarray
    column: int | None = None
    """Position in the input table; None where the box is not one column's."""
    way: str = ""
    """How the column was found."""

    @property
    def label_alpha(self) -> float:
        """Fainter for a label that could otherwise be taken for a column's name."""
        return 0.6 if self.column is None else 1


def choose_boxes(result: Result, max_features: int = MAX_FEATURES, name_limit: int = NAME_LIMIT) -> list[Box]:
    """Top to bottom: for each decision its best columns and one box for all its others, then the null."""
    if not isinstance(max_features, int | np.integer) or max_features < 1:
        raise InputError(f"max_features must be a whole number of at least 1, not {max_features!r}.")
    groups = [np.flatnonzero(result.has(decision)) for decision in Decision]
    shares = _shares([len(group) for group in groups], max_features)
    shown = np.concatenate([group[:share] for group, share in zip(groups, shares, strict=True)])
    texts = dict(zip(shown, zip(*show_rows(result.report.iloc[shown], name_limit), strict=True), strict=True))
    importances, boxes = result.report["importance"].to_numpy(float), []
    for decision, group, share in zip(Decision, groups, shares, strict=True):
        others = importances[group[share:]]
        for row in group[:share]:
            column, (label, way) = int(result.positions[row]), texts[row]
            way += _marked(result, row) if way else ""
            values = result.history.iloc[:, column].dropna().to_numpy(float)
            # A column can be decided without taking part in any round.
            boxes.append(Box(label, decision.label, values if values.size else importances[[row]], column, way))
        if len(others):
            label = f"{len(others):,} {'more ' if share else ''}{decision.label}"
            boxes.append(Box(label, decision.label, others))
    for statistic in ("max", "mean", "min"):
        values = result.null_history[statistic].dropna().to_numpy(float)
        if values.size:
            boxes.append(Box(f"{result.null_name}: {statistic}", NULL, values))
    return boxes


def _marked(result: Result, row: int) -> str:
    """With two classes, every column marks the same one."""
    label = result.report["marks"].iloc[row]
    return "" if is_blank(label) or result.n_classes == 2 else f" ({show_name(label, NAME_LIMIT // 2)})"


def boxes_figsize(boxes: list[Box]) -> tuple[float, float]:
    longest = max(len(box.label) + len(box.way) for box in boxes)
    return max(9, 5 + 0.075 * longest), 1.4 + 0.23 * len(boxes)


def draw_boxes(ax: Axes, result: Result, boxes: list[Box]) -> None:
    """Draw box `i` at height `i`."""
    spreads = np.array([np.percentile(box.values, list(_PERCENTILES.values())) for box in boxes])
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
        label = legend_label(result, kind)
        ax.scatter(median, rows, s=26, marker=look.marker, color=look.colour, lw=0, zorder=3, label=label)
    importance_axis(ax, "x", result, spreads)


def finish_rows(ax: Axes, result: Result, boxes: list[Box]) -> None:
    """Add the line of chance, the stripes and the legend to drawn boxes or bars."""
    best_by_chance = result.null_history["max"].dropna()
    if len(best_by_chance):
        ax.axvline(best_by_chance.median(), color=LOOKS[NULL].colour, linestyle="dashed", linewidth=1)
    for row in range(1, len(boxes), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#888888", alpha=0.06, linewidth=0, zorder=0)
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
