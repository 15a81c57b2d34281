"""Launches the kernels of `kernels.cu`. The functions take the same arguments as their twins in `cpu.py`."""

from __future__ import annotations

import functools
from importlib.resources import files
from typing import Any

import numpy as np

from gpuboruta.forests.fast import layout
from gpuboruta.runtime.device import Array, device_of

THREADS = 64
"""Per block. Any number gives the same result."""
MAX_BLOCKS = 4096
OPTIONS = ("--std=c++17", "--fmad=false")
_STRETCH = 128
_SCRATCH_BYTES = 1 << 29
"""On very tall tables, fewer trees grow at once rather than take more than this."""


def source() -> str:
    """The CUDA C of all kernels, with the constants they share with Python."""
    macros = "".join(f"#define {name} {value}\n" for name, value in vars(layout).items() if name.isupper())
    return macros + files(__package__).joinpath("kernels.cu").read_text(encoding="utf-8")


@functools.cache
def _kernel(xp: Any, name: str) -> Any:
    return xp.RawKernel(source(), name, options=OPTIONS)


def _launch(name: str, n_blocks: int, *arguments: Any) -> None:
    """Arrays go as they are, since kernels write to them; every scalar is a C int."""
    assert all(np.isscalar(value) or value.flags.c_contiguous for value in arguments)
    typed = tuple(np.int32(value) if np.isscalar(value) else value for value in arguments)  # type: ignore[arg-type]
    _kernel(device_of(arguments[0]).xp, name)((min(n_blocks, MAX_BLOCKS),), (THREADS,), typed)


def _forest(
    cuts: Array, sources: Array, shifts: Array, seeds: Array, planes: Array, rows: Array, *rest: Any
) -> tuple[Any, ...]:
    """FOREST_PARAMETERS. `rest` is the first tree, the block and the trees."""
    columns = sources, shifts, *sources.shape
    return cuts, cuts.shape[2], *columns, seeds, planes, *planes.shape, rows, *rest, *rest[-1].shape[1:3]


def sum_above(cuts: Array, sources: Array, shifts: Array, planes: Array, places: Array, sums: Array) -> None:
    n_threads = len(planes) * sums[0].size * -(-planes.shape[1] // _STRETCH)
    arguments = cuts, cuts.shape[2], sources, shifts, len(sources), planes, *planes.shape, places, _STRETCH, sums
    _launch("sum_above", -(-n_threads // THREADS), *arguments)


def grow(
    cuts: Array,
    sources: Array,
    shifts: Array,
    seeds: Array,
    planes: Array,
    rows: Array,
    cut_draws: Array,
    unordered: Array,
    n_candidates: Array,
    first_tree: int,
    block: int,
    min_node: int,
    exploring: int,
    trees: Array,
    best: Array,
) -> None:
    depth = len(n_candidates)
    n_blocks = min(trees.shape[0] * trees.shape[1], MAX_BLOCKS, max(1, _SCRATCH_BYTES // (16 * depth * block)))
    scratch = device_of(cuts).xp.empty((n_blocks, depth, 2, block), np.uint64)
    forest = _forest(cuts, sources, shifts, seeds, planes, rows, first_tree, block, trees)
    _launch("grow", n_blocks, *forest, cut_draws, unordered, n_candidates, depth, min_node, exploring, scratch, best)


def shuffle_losses(
    cuts: Array,
    sources: Array,
    shifts: Array,
    seeds: Array,
    planes: Array,
    rows: Array,
    held: Array,
    first_tree: int,
    block: int,
    max_shift: int,
    trees: Array,
    losses: Array,
) -> None:
    forest = _forest(cuts, sources, shifts, seeds, planes, rows, first_tree, block, trees)
    _launch("shuffle_losses", losses.size, *forest, held, max_shift, losses)
