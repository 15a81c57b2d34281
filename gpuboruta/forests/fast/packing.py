"""Bins a table into bitsets, a few columns at a time."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.edges import NORMAL_SCORES, SAMPLED_ROWS, EdgeRule
from gpuboruta.data.table import Table
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.layout import N_BINS, N_CUTS
from gpuboruta.forests.fast.packed import PackedTable
from gpuboruta.runtime.device import Array, Device, to_host
from gpuboruta.runtime.pool import Threads, spans
from gpuboruta.runtime.upload import upload

_SPARSE_CELLS = 1 << 24
CARD_READERS = 4
"""Blocks of columns that are read at once for a card. A frame's must be decoded, and then take host memory."""
_FEWEST_CARD_CELLS = 1 << 21
"""A smaller block does not repay its launches."""


def pack_table(
    table: Table, device: Device, threads: Threads, seed: int, rule: EdgeRule = NORMAL_SCORES
) -> PackedTable:
    """Bin a table whose rows are in random order. The device must be current."""
    xp, n_columns, n_stored = device.xp, table.n_columns, bits.count_stored_words(table.n_rows)
    packed = PackedTable(
        device,
        cuts=xp.empty((n_columns, N_CUTS, n_stored), np.uint64),
        sizes=xp.full((N_BINS, n_columns), table.n_rows, np.int32),
        unordered=xp.empty(n_columns, bool),
        missing=xp.zeros(n_columns, bool),
        target=table.target,
        seed=seed,
    )
    rows = device.put(np.resize(table.container_rows().astype(np.int32), 64 * n_stored))
    chunks = _pack_sparse(packed, table, threads, rule) if table.container.is_sparse else table.chunks(device)

    def pack_on_cpu(columns: slice) -> None:
        block, n_levels = table.read_block(columns)
        _pack_block(packed, columns, to_host(block), n_levels, rows, rule)

    # Only the calling thread talks to a card, so all work follows the caller's own CUDA stream.
    readers = Threads(1) if table.container.device.is_gpu else threads
    if not device.is_gpu:
        readers.starmap(pack_on_cpu, [(columns,) for columns in chunks])
        return packed
    for turn in spans(len(chunks), CARD_READERS):
        pieces = chunks[turn] if table.container.is_read_in_place else _share_out(table, chunks[turn], readers)
        blocks = readers.starmap(table.read_block, [(columns,) for columns in pieces])
        for columns, (block, n_levels) in zip(pieces, blocks, strict=True):
            _pack_block(packed, columns, upload(block, device, threads), n_levels, rows, rule)
    return packed


def _share_out(table: Table, chunks: list[slice], readers: Threads) -> list[slice]:
    """Cut a card's few large chunks, so that every thread has some columns to decode or filter."""
    n_columns = sum(chunk.stop - chunk.start for chunk in chunks)
    narrowest = max(table.container.fewest_read, _FEWEST_CARD_CELLS // table.container.n_rows)
    width = max(-(-n_columns // readers.n_threads), narrowest)
    return [piece for chunk in chunks for piece in _cut(chunk, width)]


def _cut(columns: slice, width: int) -> list[slice]:
    return [slice(start, min(start + width, columns.stop)) for start in range(columns.start, columns.stop, width)]


def _pack_sparse(packed: PackedTable, table: Table, threads: Threads, rule: EdgeRule) -> list[slice]:
    """Pack the columns that are stored sparsely, and return the chunks that must still be read as dense ones."""
    from gpuboruta.forests.fast.sparse_packing import SparseBlock, suits_sparse_packing  # Seldom needed.

    left: list[slice] = []
    device, places = packed.device, np.full(table.container.n_rows, -1, np.int32)
    places[table.container_rows()], width = np.arange(table.n_rows), table.chunks(device)[0].stop

    def pack(columns: slice) -> None:
        matrix = table.container.read_sparse(columns)
        if matrix is None or not suits_sparse_packing(matrix):
            left.extend(_cut(columns, width))
            return
        block = SparseBlock(matrix, places, table.n_rows)
        quantiles, missing = block.sample_quantiles(min(table.n_rows, SAMPLED_ROWS), rule.shares(table.n_rows))
        edges = rule.place(quantiles)
        edges[missing, -1] = np.inf
        cuts = np.empty((len(edges), *packed.cuts.shape[1:]), np.uint64) if device.is_gpu else packed.cuts[columns]
        block.write_cuts(edges, cuts)
        if device.is_gpu:
            packed.cuts[columns] = device.put(cuts)
        packed.unordered[columns], packed.missing[columns] = device.put(np.zeros_like(missing)), device.put(missing)
        _count_sizes(packed, columns)

    size = min(_SPARSE_CELLS // table.n_rows, -(-table.n_columns // (2 * threads.n_threads)))
    (Threads(1) if device.is_gpu else threads).starmap(pack, [(span,) for span in spans(table.n_columns, size)])
    return left


def _pack_block(
    packed: PackedTable, columns: slice, block: Array, n_levels: np.ndarray, rows: Array, rule: EdgeRule
) -> None:
    """Fill these columns of the packed table. `rows` has the row of `block` for each stored bit."""
    device, kernels = packed.device, packed.kernels
    sampled = rows[: min(packed.n_rows, SAMPLED_ROWS)]
    quantiles, missing = kernels.sample_quantiles(block, sampled, rule.shares(packed.n_rows))
    edges, unordered = rule.place(quantiles), bits.is_unordered(n_levels)
    edges[unordered] = np.arange(N_CUTS)
    packed.unordered[columns] = device.put(unordered)

    def write_cuts() -> np.ndarray:
        edges[missing & ~unordered, -1] = np.inf  # Only missing values lie above that.
        flags = packed.unordered[columns], packed.missing[columns]
        kernels.write_cuts(block, rows, device.put(edges), *flags, packed.cuts[columns])
        return to_host(packed.missing[columns])

    found_missing = write_cuts()
    if (found_missing != missing).any():  # Some column's gaps are so rare that the sample had none.
        missing = found_missing
        write_cuts()
    _count_sizes(packed, columns)


def _count_sizes(packed: PackedTable, columns: slice) -> None:
    put, xp = packed.device.put, packed.device.xp
    sources = put(np.arange(columns.start, columns.stop, dtype=np.int32))
    shifts, places = xp.zeros(len(sources), np.int32), xp.zeros((1, 2), np.int32)
    sums = xp.zeros((1, N_CUTS, len(sources)), np.int64)
    packed.kernels.sum_above(packed.cuts, sources, shifts, packed.rows(None)[None], places, sums)
    packed.sizes[1:, columns] = sums[0]
