"""The minimal subset's plot: held-out loss against the number of columns."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gpuboruta.report.style import LOOKS, NULL, add_legend
from gpuboruta.report.text import show_count
from gpuboruta.result import Decision, LossCurve

LOSS_FIGSIZE = (9, 4.6)


def draw_loss_curve(ax: Axes, curve: LossCurve, size: int) -> None:
    """Draw the loss with 0, 1, 2... columns, of which the first `size` were chosen."""
    losses, errors = np.array(curve.losses), np.nan_to_num(curve.errors, posinf=0)
    sizes = np.arange(len(losses))
    grey = LOOKS[NULL].colour
    ax.fill_between(sizes, losses - errors, losses + errors, color=grey, alpha=0.15, lw=0, label="one standard error")
    colour, marker, _ = LOOKS[Decision.CONFIRMED.label]
    ax.plot(sizes[: size + 1], losses[: size + 1], color=colour, marker=marker, markersize=4, zorder=3, label="chosen")
    if size < sizes[-1]:
        colour, marker, dashes = LOOKS[Decision.REJECTED.label]
        ax.plot(sizes[size:], losses[size:], color=colour, marker=marker, markersize=5, ls=dashes, label="also tried")
    ax.axvline(size, color=grey, linestyle="dashed", linewidth=1, label=f"size: {show_count(size, 'column')}")
    ax.set_xlabel("number of columns")
    ax.set_ylabel(f"held-out {curve.name}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.grid(True, color="#888888", alpha=0.2, linewidth=0.7)
    ax.spines[["top", "right"]].set_visible(False)
    add_legend(ax)
