"""What the booster leaves of the target once it has fitted a few dominant columns, as a table of its own.

That table shares its bitsets with the packed one, so every test of the fast forest runs on it unchanged. A short
table's fit runs on the host, where it takes less time than its hundreds of launches would on a card.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from gpuboruta.data.edges import NORMAL
from gpuboruta.data.outputs import LEVEL_BITS, EncodedTarget, OutputLayout, Score, as_outputs, pack_planes
from gpuboruta.data.several import SeveralTarget
from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.data.whole_numbers import is_labels
from gpuboruta.forests.booster.binned import bin_table
from gpuboruta.forests.booster.gradient_boosting import Booster, BoostParams, Model, Split
from gpuboruta.forests.booster.loss_functions import MAX_OUTPUTS, choose_loss
from gpuboruta.forests.fast.packed import PackedTable
from gpuboruta.forests.interface import Workspace
from gpuboruta.runtime.device import CPU, Array, to_host
from gpuboruta.runtime.pool import Job, Pool, Threads

T = TypeVar("T")
_PARAMS = BoostParams(fewest_rows=1 << 15, most_rows=1 << 15)
_TRIAL_ROWS = 4096
_MOST_HOST_ROWS = 1 << 16
_HELD_OUT_ONE_IN = 8
_MOST_TARGETS = 16
_ROOTED = 4
"""So many of the columns get trees that start with them, since they may tell nothing alone."""
_REACH = 4.0
"""Residuals are drawn in to this many standard deviations, which keeps their 16 levels fine."""
_LAYOUT = OutputLayout(n_outputs=1, n_planes=LEVEL_BITS, has_score=True)


class Part(NamedTuple):
    """One output of a fit: what it leaves, or what it takes out."""

    columns: tuple[int, ...]
    target: int
    """Which of several."""
    output: int
    fitted: bool = False


def explained_shares(workspace: Workspace, columns: tuple[int, ...]) -> dict[Part, float]:
    """The share of each output's variance that these columns explain, from a short fit to a few rows."""
    return workspace.pool.map(_try_columns, [(columns,)], [0])[0]


def open_part(workspace: Workspace, part: Part) -> Workspace:
    """The workspace with this part for its target."""
    return replace(workspace, pool=_PartPool(workspace.pool, part), extent=workspace.extent._replace(layout=_LAYOUT))


class _PartPool:
    """Hands each job the table of one part, made where the packed table is."""

    def __init__(self, pool: Pool, part: Part) -> None:
        self.device, self.n_workers, self.n_shards = pool.device, pool.n_workers, pool.n_shards
        self._pool = pool
        self._part = part

    def map(self, function: Callable[..., T], jobs: Sequence[Job], shards: Sequence[int] | None = None) -> list[T]:
        return self._pool.map(_run_on_part, [(self._part, function, *job) for job in jobs], shards)


def _run_on_part(packed: PackedTable, part: Part, function: Callable[..., T], *arguments: object) -> T:
    return function(packed.memo.get("part", part, lambda: _make_part(packed, part)), *arguments)


class _PartTarget(NumberTarget):
    """Centred values that are tested as they are. Ranks would lend weight to rows that the fit got right."""

    @property
    def layout(self) -> OutputLayout:
        return _LAYOUT

    def encode(self, seed: int) -> EncodedTarget:
        spread = max(float(self.values.std()), 1e-30)
        bins = np.rint(self.values.clip(-_REACH * spread, _REACH * spread) / spread * 127 / _REACH + 127)
        score = Score(bins.astype(np.uint8), (np.arange(255) - 127) * _REACH / 127)
        return EncodedTarget(pack_planes(self.values[None, :] > 0), as_outputs(bins[None, :]), score, _LAYOUT)


class _PartTable(PackedTable):
    def rows(self, half: int | None) -> Array:
        """Trees and pairs see only a residual's sign, so they leave out the rows where it is small.

        For classes the sign is the class itself, and what remains are the rows that the fit is unsure of.
        """
        values = self.target.values
        return self.memo.get("telling", None, lambda: self.device.put(pack_planes(_large(values) | _large(-values))))


def _large(values: np.ndarray) -> np.ndarray:
    """The mask of the positive values that, counted as equal, best stand for all the positive ones."""
    sample = values[: 4 * _TRIAL_ROWS]
    descending = np.sort(sample[sample > 0])[::-1]
    if len(descending) == 0:
        return values > 0
    return values >= descending[np.argmax(np.cumsum(descending) ** 2 / np.arange(1, len(descending) + 1))]


def _make_part(packed: PackedTable, part: Part) -> PackedTable:
    before, after = packed.memo.get("fit", (part.columns, part.target), lambda: _fit_all_rows(packed, part))
    values = (before[part.output] - after[part.output] if part.fitted else after[part.output]).astype(np.float64)
    wide = 2 * _REACH * values.std()  # Outliers would stretch the standard deviation that `encode` takes.
    target = _PartTarget(values.clip(-wide, wide), packed.target.design)
    return _PartTable(packed.device, packed.cuts, packed.sizes, packed.unordered, packed.missing, target, packed.seed)


def _try_columns(packed: PackedTable, columns: tuple[int, ...]) -> dict[Part, float]:
    few, shares = _copy_columns(packed, columns, min(packed.n_rows, _TRIAL_ROWS)), {}
    for number, target in enumerate(_list_targets(few)):
        booster, model = _start_boosting(few, target)
        held_out = slice(booster.table.n_train, None)
        before, after = (np.square(booster.residuals(m)[:, held_out], dtype=float) for m in (booster.empty, model))
        for output, share in enumerate(1 - after.sum(axis=1) / np.maximum(before.sum(axis=1), 1)):
            shares[Part(columns, number, output)] = float(share) if before[output].std() else 0.0
    return shares


def _fit_all_rows(packed: PackedTable, part: Part) -> np.ndarray:
    """Shape (2, n_outputs, n_rows): the residuals before the fit and after it, in the packed table's order."""
    few = _copy_columns(packed, part.columns, packed.n_rows)
    booster, model = _start_boosting(few, _list_targets(few)[part.target])
    model = booster.converge(model, _roots(booster))
    residuals = np.empty((2, *model.scores.shape), np.int32)
    residuals[..., booster.table.rows] = booster.residuals(booster.empty), booster.residuals(model)
    return residuals


def _copy_columns(packed: PackedTable, columns: tuple[int, ...], n_rows: int) -> PackedTable:
    """Their first rows, on the device that is to fit them."""
    cuts = np.stack([to_host(packed.cuts[column]) for column in columns])
    profile = packed.sizes, packed.unordered, packed.missing
    sizes, unordered, missing = (to_host(array).take(columns, axis=-1) for array in profile)
    few = PackedTable(CPU, cuts, sizes, unordered, missing, packed.target.take(np.arange(n_rows)), packed.seed)
    return few.to(packed.device) if packed.n_rows > _MOST_HOST_ROWS else few


def _list_targets(few: PackedTable) -> Sequence[Target]:
    """What is fitted, each by itself. Survival is fitted by its score, in which censored times are drawn."""
    target = few.target
    if isinstance(target, SeveralTarget):
        return target.parts[:_MOST_TARGETS]
    if is_labels(target) and target.n_classes > MAX_OUTPUTS:
        return []  # The booster would fit random halves of the classes, of which no few columns explain most.
    if isinstance(target, ClassTarget | NumberTarget):
        return [target]
    score = few.encoded(None).score
    return [NumberTarget(score.per_row(), target.design)] if score and target.layout.is_censored else []


def _start_boosting(few: PackedTable, target: Target) -> tuple[Booster, Model]:
    """A first fit to all of these few columns."""
    table = bin_table(few, few.target.design.folds(_HELD_OUT_ONE_IN) == 0, Threads(1))
    loss = choose_loss(_as_fitted(target.take(table.rows)), table.n_train, np.random.default_rng(few.seed))
    booster = Booster(table, loss, _PARAMS)
    return booster, booster.refit(booster.empty, range(table.n_columns), _roots(booster))


def _roots(booster: Booster) -> list[Split]:
    return [booster.table.middle_split(place) for place in range(min(booster.table.n_columns, _ROOTED))]


def _as_fitted(target: Target) -> Target:
    """Amounts as the normal scores of their ranks, as in every test. Weights have already chosen the rows."""
    if is_labels(target):
        return replace(target, weights=None)
    scores = np.linspace(-4, 4, 129)
    shares = [NORMAL.cdf(score) for score in scores]
    ranks = NumberTarget(target.values, target.design).ordinal / (2 * target.n_rows)
    return NumberTarget(np.interp(ranks, shares, scores), target.design)
