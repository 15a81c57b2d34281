"""Copies a large block of a table to a card at the speed of the link."""

from __future__ import annotations

import numpy as np

from gpuboruta.runtime.device import Array, Device, is_on_gpu
from gpuboruta.runtime.pool import Threads, spans

PIECE_BYTES = 1 << 25
_SHARE_BYTES = 1 << 21
"""Less than this is not worth handing to another thread."""


def upload(block: Array, device: Device, threads: Threads) -> Array:
    """A 2-D block on the device, which must be current. It stays row-major or column-major as it came.

    A card reads only pinned memory at full speed, and one thread fills that far more slowly than the card reads.
    So all threads fill one pinned buffer while the card reads another.
    """
    if not device.is_gpu or is_on_gpu(block):
        return device.put(block)
    if abs(block.strides[0]) < abs(block.strides[1]):
        return upload(block.T, device, threads).T
    cuda = device.xp.cuda
    stream, on_card = cuda.get_current_stream(), device.xp.empty(block.shape, block.dtype)
    line_bytes = block.shape[1] * block.itemsize
    pieces = spans(len(block), PIECE_BYTES // line_bytes)
    buffers = [cuda.alloc_pinned_memory(min(block.nbytes, max(PIECE_BYTES, line_bytes))) for _ in pieces[:2]]
    try:
        for number, piece in enumerate(pieces):
            source = block[piece]
            pinned = np.frombuffer(buffers[number % 2], block.dtype, source.size).reshape(source.shape)
            shares = spans(len(source), max(_SHARE_BYTES // line_bytes, -(-len(source) // threads.n_threads)))
            threads.starmap(np.copyto, [(pinned[share], source[share]) for share in shares])
            stream.synchronize()  # The other buffer is then free for the next piece.
            on_card[piece].set(pinned, stream)
    finally:
        stream.synchronize()
    return on_card
