"""Sorting along the last axis, on either device.

Before 14.1, a CuPy sort that cannot get its workspace returns a wrong result and no error. So the space is
allocated and dropped first: a full card then raises MemoryError, and otherwise the sort finds the room free.
"""

from __future__ import annotations

import numpy as np

from gpuboruta.runtime.device import Array, device_of

_SPARE_BYTES = 1 << 16


def sort(array: Array) -> Array:
    """The values in ascending order, NaN last."""
    _make_room(array, 33)  # The result, a row number for each value, and the merge's copy of both.
    return device_of(array).xp.sort(array, axis=-1)


def argsort(array: Array) -> Array:
    """The places of the values in ascending order. Ties may fall either way."""
    _make_room(array, 49)  # The same, and two copies of the places.
    return device_of(array).xp.argsort(array, axis=-1)


def _make_room(array: Array, bytes_per_value: int) -> None:
    device = device_of(array)
    if device.is_gpu:
        device.xp.empty(bytes_per_value * array.size + _SPARE_BYTES, np.uint8)
