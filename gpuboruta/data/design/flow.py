"""Measures in which direction the rows of a grid flow on from each other, as the rows of a series do."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.data.design.filters import Runs, subtract_means

_LUCK = 1.5
"""The means of a few places, in a few columns, can lie on a smooth curve by chance."""
_FEW_PLACES, _LONG = 12, 50


class Flow(NamedTuple):
    along_blocks: float
    """The smoothness from row to row of a block. It is 1 for none."""
    own_lead: float
    """The log of that over the smoothness from block to block, for what neither block nor place explains of a row."""
    time_lead: float
    """Positive if time runs along the blocks, and negative if across them. Chance seldom gives a half."""
    jump: float
    """How much larger the steps across the borders of blocks are. It is 1 for a single series."""


def measure_flow(values: np.ndarray, blocks: np.ndarray, places: np.ndarray) -> Flow:
    """`values` are standardised columns, in the order of the rows."""
    by_block, by_place = (Runs.by_label(np.arange(len(values)), labels) for labels in (blocks, places))
    beyond_places = subtract_means(values, places)
    own = subtract_means(beyond_places, blocks)
    own_along, own_across = (np.log(_smoothness(own, runs)) for runs in (by_block, by_place))
    along, across = (np.log(_smoothness(values, runs)) for runs in (by_block, by_place))
    # What is a row's own tells time best, since subjects too can stand in a smooth order. A short axis tells little.
    n_along, n_across = (min(len(runs.starts), _LONG) - 2 for runs in (by_place, by_block))
    by_chance = _LUCK / np.sqrt(len(by_place.starts) * values.shape[1])
    return Flow(
        along_blocks=max(_smoothness(beyond_places, by_block), float(np.exp(along - by_chance))),
        own_lead=float(own_along - own_across),
        time_lead=float((own_along + along / 2) * n_along**0.5 - (own_across + across / 2) * n_across**0.5),
        jump=min(_jump(each, by_block) for each in (values, beyond_places)),
    )


def _steps(values: np.ndarray, runs: Runs, lag: int) -> np.ndarray:
    """Each column's mean squared difference between rows that are so far apart in a run."""
    listed, ends = values[runs.rows], np.flatnonzero(runs.places >= 2)
    return np.square(listed[ends] - listed[ends - lag]).sum(axis=0) / max(len(ends), 1)


def _ratio(above: np.ndarray, below: np.ndarray) -> float:
    """The usual ratio of two sizes of step, among the columns that move."""
    moves = np.maximum(above, below) > 1e-6
    ratios = np.clip(above[moves] / np.maximum(below[moves], 1e-9), 0.25, 4)
    return float(np.exp(np.log(ratios).mean())) if moves.any() else 1.0


def _smoothness(values: np.ndarray, runs: Runs) -> float:
    """How much more rows differ two steps apart than one. It is about 1 where their order within runs means nothing."""
    return _ratio(_steps(values, runs, 2), _steps(values, runs, 1))


def _jump(values: np.ndarray, by_block: Runs) -> float:
    """How much more rows differ across the border of a block than within it, or at any one of a few places."""
    places = by_block.places[1:] if by_block.sizes.max() <= _FEW_PLACES else np.sign(by_block.places[1:])
    by_place = Runs.by_label(np.arange(len(places)), places)
    steps = by_place.means(np.square(np.diff(values, axis=0))[by_place.rows])
    return min(_ratio(steps[0], within) for within in steps[1:])
