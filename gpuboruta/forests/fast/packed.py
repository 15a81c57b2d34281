"""A table as the fast forest holds it, on one device."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import EncodedTarget, OutputGroup, as_outputs, pack_planes
from gpuboruta.data.target import Target
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.kernels import load_kernels
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.forests.fast.residual import SplitTarget, split_target
from gpuboruta.runtime.device import Array, Device, to_host
from gpuboruta.runtime.memo import Memo


class TargetView(NamedTuple):
    """Which version of the target a job looks at."""

    target_seed: int | None = None
    """Of its shuffle, if it is shuffled."""
    held_half: int | None = None
    adjusted_for: tuple[int, ...] = ()
    """The columns whose trends are taken out of it. The job then sees the residual."""
    fitted: bool = False
    """See what was taken out, in place of what is left."""
    nuisance: bool = False
    """See the nuisance, such as censoring, in place of the target."""
    period: int | None = None
    """See only this stretch of time."""


class OutputPlanes(NamedTuple):
    """`Outputs` on the device."""

    planes: Array
    places: Array
    moments: Array
    """float64 (3, n_outputs): the mean, the scale and the third moment."""
    groups: tuple[OutputGroup, ...]
    exposure: int


@dataclass(eq=False)
class PackedTable:
    """Rows in random order, with every column binned into bitsets."""

    device: Device
    cuts: Array
    """uint64 (n_columns, N_CUTS, n_stored_words)."""
    sizes: Array
    """int32 (N_CUTS + 1, n_columns): all rows, then the rows above each cut."""
    unordered: Array
    missing: Array
    """bool (n_columns,): whether it is a category, and whether it has missing values."""
    target: Target
    seed: int
    memo: Memo = field(default_factory=Memo)
    """What jobs derive from the table and share."""

    @property
    def n_rows(self) -> int:
        return self.target.n_rows

    @property
    def kernels(self) -> ModuleType:
        return load_kernels(self.device)

    def to(self, device: Device) -> PackedTable:
        """A copy on another device."""
        arrays = {name: device.put(getattr(self, name)) for name in ("cuts", "sizes", "unordered", "missing")}
        return replace(self, device=device, memo=Memo(), **arrays)

    def rows(self, half: int | None) -> Array:
        """The bitset of all rows, or of one half of them."""

        def pack() -> Array:
            mask = np.ones(self.n_rows, bool) if half is None else self.target.design.half(half)
            return self.device.put(pack_planes(mask))

        return self.memo.get(f"rows {half}", None, pack)

    def encoded(self, target_seed: int | None) -> EncodedTarget:
        return self.memo.get("encoded", target_seed, lambda: self.target.shuffled(target_seed).encode(self.seed))

    def questions(self, target_seed: int | None) -> Array:
        return self.memo.get("questions", target_seed, lambda: self.device.put(self.encoded(target_seed).questions))

    def outputs(self, view: TargetView) -> OutputPlanes:
        """The target's outputs, or one part of it if the view adjusts for some columns."""
        kind = f"outputs {bool(view.adjusted_for)} {view.fitted} {view.nuisance} {view.period}"
        return self.memo.get(kind, view, lambda: self._make_outputs(view))

    def _split_target(self, view: TargetView) -> SplitTarget:
        score, columns = self.encoded(view.target_seed).score, list(view.adjusted_for)
        assert score is not None
        cuts = np.stack([to_host(self.cuts[column]) for column in columns])
        return split_target(cuts, to_host(self.missing)[columns], score)

    def _make_outputs(self, view: TargetView) -> OutputPlanes:
        outputs = self.target.nuisance() if view.nuisance else self.encoded(view.target_seed).outputs
        if view.period is not None:
            outputs = self.target.shuffled(view.target_seed).period(view.period)
        if view.adjusted_for:
            split = self.memo.get("split", (view.target_seed, view.adjusted_for), lambda: self._split_target(view))
            fitted, residual = split.fitted[None, :], split.residual[None, :]
            target = self.target.shuffled(view.target_seed)
            outputs = as_outputs(fitted) if view.fitted else target.residual(fitted, residual)
        moments = np.stack([outputs.mean, outputs.scale, outputs.third])
        planes, places, moments = map(self.device.put, (outputs.planes, outputs.places, moments))
        return OutputPlanes(planes, places, moments, outputs.groups, outputs.exposure)


def count_bytes(n_rows: int, n_columns: int) -> int:
    """The size of a packed table."""
    return n_columns * N_CUTS * (8 * bits.count_stored_words(n_rows) + 5)
