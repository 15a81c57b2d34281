"""Draws a profile: the target along one column, or a heat map over a pair."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from gpuboruta.report.names import show_names
from gpuboruta.report.style import LOOKS, NULL, Lettering
from gpuboruta.report.text import show_effect, show_name, show_value, text_width
from gpuboruta.result import Decision, Profile, Result, Scale

PANEL_SIZE = (3.3, 2.6)
NAME_LIMIT = 34
_LABEL_LIMIT = 18
_MOST_TICKS = 5
_CELLS_ACROSS = 36
"""Characters of tick labels that fit side by side under a panel."""
_Z_95 = 1.96

Writer = Callable[[Sequence[str]], Lettering]


class Panel(NamedTuple):
    profile: Profile
    names: list[str]
    """Those of its features, as they are to be shown."""
    caption: str
    colour: str


def list_panels(result: Result) -> list[Panel]:
    labels = iter(show_names([name for profile in result.profiles for name in profile.features], NAME_LIMIT))
    panels = []
    for profile in result.profiles:
        row = result.report.iloc[result.report.index.get_loc(profile.features[0])]
        decision = str(row["decision"])
        way = show_effect(row["found_by"], row["direction"], "")
        caption = f"{way}, effect {row['effect']:.2f}" if way else "no clear effect"
        caption += ", adjusted" if profile.is_adjusted else ""
        caption += "" if decision == Decision.CONFIRMED.label else f" ({decision})"
        caption += f"\n{show_name(profile.measure, NAME_LIMIT + 8)}" if len(profile.features) > 1 else ""
        panels.append(Panel(profile, [next(labels) for _ in profile.features], caption, LOOKS[decision].colour))
    return panels


def draw_profile(ax: Axes, panel: Panel, write: Writer) -> None:
    """Draw all but the caption. `write` prepares the user's text for the fonts."""
    profile, names, _, colour = panel
    if len(profile.features) == 1:
        profile = _with_levels_by_mean(profile)
        _draw_curve(ax, profile, colour)
        upright = show_name(profile.measure, NAME_LIMIT)
    else:
        _draw_heat_map(ax, profile)
        upright = names[1]
        _label_groups(ax, "y", profile.scales[1], write)
    _label_groups(ax, "x", profile.scales[0], write)
    (across, upright), style = write([names[0], upright])
    ax.set_xlabel(across, size=9, **style)
    ax.set_ylabel(upright, size=8, **style)
    ax.tick_params(labelsize=8, length=2)


def _with_levels_by_mean(profile: Profile) -> Profile:
    (scale,) = profile.scales
    if scale.n_ordered:
        return profile
    order = np.argsort(profile.means, kind="stable")
    scale = scale._replace(labels=tuple(scale.labels[place] for place in order))
    return profile._replace(scales=(scale,), means=profile.means[order], errors=profile.errors[order])


def _draw_curve(ax: Axes, profile: Profile, colour: str) -> None:
    """A line through the groups that have an order, and a point for each of the others."""
    means, margins = profile.means, _Z_95 * profile.errors
    lows, highs = np.clip([means - margins, means + margins], *profile.bounds)
    places, n_ordered = np.arange(len(means)), profile.scales[0].n_ordered
    line, points = slice(n_ordered), slice(n_ordered, None)
    ax.axhline(profile.overall, color=LOOKS[NULL].colour, linestyle="dashed", linewidth=0.8)
    ax.fill_between(places[line], lows[line], highs[line], color=colour, alpha=0.18, lw=0)
    ax.plot(places[line], means[line], color=colour, marker="o", markersize=3.5)
    ax.vlines(places[points], lows[points], highs[points], color=colour, linewidth=1)
    ax.plot(places[points], means[points], "o", color=colour, markersize=4.5)
    ax.set_xlim(-0.5, len(means) - 0.5)
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}"))
    ax.grid(True, axis="y", color="#888888", alpha=0.2, linewidth=0.7)
    ax.spines[["top", "right"]].set_visible(False)


def _draw_heat_map(ax: Axes, profile: Profile) -> None:
    """Red above the overall mean and blue below. Each cell has its number, so the colours need no key."""
    means = np.ma.masked_invalid(profile.means.T)
    norm = CenteredNorm(profile.overall, halfrange=np.abs(means - profile.overall).filled(0).max() or 1)
    corners = [np.arange(size + 1) - 0.5 for size in profile.means.shape]
    ax.pcolormesh(*corners, means, cmap=colormaps["RdBu_r"], norm=norm, edgecolors="white", linewidth=0.5)
    texts = {cell: _show_mean(mean) for cell, mean in np.ndenumerate(profile.means) if np.isfinite(mean)}
    widest = len(profile.means) * max(map(len, texts.values()), default=1)
    for (x, y), text in texts.items():
        is_dark = abs(norm(profile.means[x, y]) - 0.5) > 0.3
        size = min(7.0, 7.0 * _CELLS_ACROSS / widest)
        ax.text(x, y, text, ha="center", va="center", size=size, color="white" if is_dark else "black")
    ax.spines[:].set_visible(False)


def _show_mean(mean: float) -> str:
    return f"{mean:.2f}" if 0.02 <= abs(mean) < 10 else show_value(mean)


def _label_groups(ax: Axes, which: str, scale: Scale, write: Writer) -> None:
    """Every level gets a label, and a few of the ordered groups."""
    n_ordered, n_groups = scale.n_ordered, len(scale.labels)
    is_short = sum(text_width(label) + 2 for label in scale.labels) <= _CELLS_ACROSS
    ordered = np.arange(n_ordered)
    if n_ordered > _MOST_TICKS and not is_short:
        ordered = ordered[:: -(-n_ordered // _MOST_TICKS)]
        ordered = ordered[ordered < n_ordered - 2] if n_groups > n_ordered else ordered
    places = [*ordered.tolist(), *range(n_ordered, n_groups)]
    labels, style = write(show_names([scale.labels[place] for place in places], _LABEL_LIMIT))
    if which == "y":
        ax.set_yticks(places, labels, **style)
    elif len(labels) * (max(map(text_width, labels)) + 1) > _CELLS_ACROSS:
        ax.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor", **style)
    else:
        ax.set_xticks(places, labels, **style)
