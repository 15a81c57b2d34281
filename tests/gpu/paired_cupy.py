"""Does every operation twice: on the stand-in, which has the values, and on real CuPy without a card.

Real CuPy must accept the operation, and give an array of the same shape and type.
"""

import functools
import operator

import cardless_cupy
import numpy as np
import strict_cupy
from cardless_cupy import cupy as real


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, stand_in, twin):
        assert (stand_in.shape, stand_in.dtype) == (twin.shape, twin.dtype)
        self.sides = stand_in, twin

    def __getattr__(self, name):
        found, twin = (getattr(side, name) for side in self.sides)
        return functools.partial(_on_both, found, twin) if callable(found) else _paired(found, twin)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key):
        if isinstance(key, ndarray) and key.dtype == bool:
            _expect_count(key)
        return _on_both(operator.getitem, operator.getitem, self, key)


def _define(name):
    """Operators are looked up on the type, so `__getattr__` does not see them."""
    setattr(ndarray, name, lambda self, *operands: self.__getattr__(name)(*operands))


for _name in vars(strict_cupy.ndarray).keys() - vars(ndarray).keys() - {"__reduce__"}:
    if _name.startswith("__"):
        _define(_name)


class _Stream:
    def __init__(self):
        self.sides = strict_cupy.cuda.get_current_stream(), real.cuda.get_current_stream()

    def synchronize(self):
        for side in self.sides:
            side.synchronize()


def _side(value, which):
    if isinstance(value, ndarray | _Stream):
        return value.sides[which]
    return type(value)(_side(part, which) for part in value) if type(value) in (tuple, list) else value


def _paired(found, twin):
    if isinstance(found, strict_cupy.ndarray):
        return ndarray(found, twin)
    if isinstance(found, tuple):
        return tuple(_paired(*pair) for pair in zip(found, twin, strict=True))
    return found


def _on_both(stand_in, twin, *arguments, **options):
    results = (
        function(*_side(arguments, which), **{name: _side(value, which) for name, value in options.items()})
        for which, function in enumerate((stand_in, twin))
    )
    return _paired(*results)


def _expect_count(flags):
    cardless_cupy.next_counts[:] = [int(np.count_nonzero(flags.sides[0].get()))] * bool(flags.size)


def flatnonzero(flags):
    _expect_count(flags)
    return _on_both(strict_cupy.flatnonzero, real.flatnonzero, flags)


def RawKernel(*arguments, **options):
    return functools.partial(_on_both, *(module.RawKernel(*arguments, **options) for module in (strict_cupy, real)))


cuda = type(strict_cupy.cuda)(**vars(strict_cupy.cuda))
cuda.get_current_stream, cuda.alloc_pinned_memory = _Stream, real.cuda.alloc_pinned_memory
get_default_memory_pool = strict_cupy.get_default_memory_pool


def __getattr__(name):
    return functools.partial(_on_both, getattr(strict_cupy, name), getattr(real, name))
