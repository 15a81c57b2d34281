"""What the plots share: the look of each decision, the importance axis and the legend."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from gpuboruta.report.text import show_value
from gpuboruta.result import Decision, Result


class Look(NamedTuple):
    colour: str
    marker: str
    line: Literal["solid", "dashed", "dotted"]


class Lettering(NamedTuple):
    """A user's texts, ready to be drawn."""

    texts: list[str]
    style: dict[str, Any]
    """Keywords for matplotlib's `Text`."""


AS_PLAIN_TEXT = {"parse_math": False, "usetex": False}
NULL = "null"
# Hues from the Okabe-Ito palette. Markers and dashes say the same, for readers who cannot use the hues.
LOOKS = {
    Decision.CONFIRMED.label: Look("#0072B2", "o", "solid"),
    Decision.TENTATIVE.label: Look("#E69F00", "D", "dashed"),
    Decision.REJECTED.label: Look("#CC79A7", "X", "dotted"),
    NULL: Look("#666666", "s", "solid"),
}
LINEAR_UP_TO = 12
"""How many times what chance scores the largest importance may be before the axis turns logarithmic."""
MOST_DECADES = 7
_ONE_ROW_INCHES = 6


def importance_axis(ax: Axes, which: Literal["x", "y"], result: Result, values: np.ndarray) -> None:
    """Scale and label the axis that carries `values`, keeping the stretch where chance scores legible."""
    label = result.importance_name
    axis = ax.xaxis if which == "x" else ax.yaxis
    sizes = _sizes(values)
    chance = _sizes(result.null_history["max"].to_numpy(float))
    typical = np.median(chance if chance.size else sizes) if sizes.size else 0
    if sizes.size and sizes.max() > LINEAR_UP_TO * typical:
        last = math.ceil(math.log10(sizes.max()))
        first = max(round(math.log10(typical)), last - MOST_DECADES)
        first = max(first, 1) if result.importance_name == "evidence" else first  # Chance stays within a few units.
        knee = 10.0**first
        set_scale = ax.set_xscale if which == "x" else ax.set_yscale
        set_scale("symlog", linthresh=knee, linscale=1.3)
        ticks = np.array([knee / 2, *10.0 ** np.arange(first, last + 1)])
        axis.set_major_locator(FixedLocator([*-ticks[::-1], 0, *ticks]))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _: show_value(value)))
        label += f" (log scale beyond {show_value(knee)})"
    axis.set_label_text(label)
    axis.grid(True, color="#888888", alpha=0.2, linewidth=0.7)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def legend_label(result: Result, kind: str) -> str:
    """For a key of `LOOKS`."""
    return result.null_name if kind == NULL else f"{kind} ({result.has(Decision[kind.upper()]).sum():,})"


def add_legend(ax: Axes) -> None:
    """Under the axis label, where it hides neither data nor a title that the caller adds."""
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans),
        ncols=len(LOOKS) if ax.figure.bbox.width > _ONE_ROW_INCHES * ax.figure.dpi else 2,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        handletextpad=0.4,
        columnspacing=1.2,
    )


def _sizes(values: np.ndarray) -> np.ndarray:
    return np.abs(values[np.isfinite(values) & (values != 0)])
