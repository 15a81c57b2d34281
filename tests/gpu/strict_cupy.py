"""A stand-in for CuPy that runs on NumPy and is at least as strict as CuPy 13.6 and 14.

It has only the functions and keywords listed here, each of which both releases have. Like CuPy it refuses host
arrays as operands and implicit conversion, ties an array to a card, flushes float32 denormals to zero, and
gets `pow` and `logaddexp` wrong in the last bit. `ledger` records what a card would have been asked to do.
"""

import contextlib
import sys
import threading
import weakref
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
from cuda_builds import build_for_host


@dataclass
class Ledger:
    """The emulated machine's make-up, then what has happened on it."""

    n_cards: int = 2
    memory: int = 16 << 30
    backwards: bool = False
    """Run blocks and threads in falling order."""
    allocator: object = None
    """What replaces the default pool for the whole process, as RAPIDS does."""

    uploads: list = field(default_factory=list)
    downloads: list = field(default_factory=list)
    """The bytes of each transfer."""
    operations: int = 0
    """Array operations, each at least one launch."""
    operation_bytes: int = 0
    waits: int = 0
    """Times that the host had to wait for the card."""
    launches: Counter = field(default_factory=Counter)
    popcounts: Counter = field(default_factory=Counter)
    cards_used: set = field(default_factory=set)
    threads_used: set = field(default_factory=set)
    allocators_used: set = field(default_factory=set)
    pool_frees: int = 0
    in_use: int = 0
    peak: int = 0


ledger = Ledger()
_thread = threading.local()
_accounts = threading.RLock()


def reset(**make_up):
    """Start a new ledger, and return this module to stand as `cupy`."""
    global ledger
    ledger = Ledger(**make_up)
    return sys.modules[__name__]


class OutOfMemoryError(MemoryError):
    pass


def _current():
    return getattr(_thread, "card", 0)


class _Device:
    def __init__(self, index=None):
        self.id = _current() if index is None else index

    def __enter__(self):
        if not 0 <= self.id < ledger.n_cards:
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        self._before, _thread.card = _current(), self.id
        return self

    def __exit__(self, *_):
        _thread.card = self._before


def _count_cards():
    if not ledger.n_cards:
        raise RuntimeError("cudaErrorInsufficientDriver: CUDA driver version is insufficient")
    return ledger.n_cards


class _Stream:
    """A copy on it is made only when the host waits, so a pinned buffer that is refilled too soon shows."""

    def __init__(self):
        self.pending = []

    def synchronize(self):
        ledger.waits += 1
        while self.pending:
            np.copyto(*self.pending.pop(0))


def _pool_malloc(size):
    """Stands for the default pool's allocator."""


def _get_allocator():
    return getattr(_thread, "allocator", None) or ledger.allocator or _pool_malloc


@contextlib.contextmanager
def _using_allocator(allocator):
    before, _thread.allocator = getattr(_thread, "allocator", None), allocator
    try:
        yield
    finally:
        _thread.allocator = before


cuda = SimpleNamespace(
    Device=_Device,
    alloc_pinned_memory=bytearray,
    get_allocator=_get_allocator,
    get_current_stream=_Stream,
    using_allocator=_using_allocator,
    runtime=SimpleNamespace(
        getDeviceCount=_count_cards,
        getDevice=_current,
        getDeviceProperties=lambda index: {"name": b"Emulated card"},
        memGetInfo=lambda: (ledger.memory - ledger.in_use, ledger.memory),
    ),
)


def get_default_memory_pool():
    def free_all_blocks():
        ledger.peak = ledger.in_use
        ledger.pool_frees += 1

    return SimpleNamespace(
        malloc=_pool_malloc, free_bytes=lambda: 0, total_bytes=lambda: ledger.peak, free_all_blocks=free_all_blocks
    )


def _release(book, size):
    with _accounts:
        book.in_use -= size


def _allocate(values, order="C"):
    """New card memory. CuPy's results are in C order whatever their operands were in."""
    values = np.require(values, requirements=[order, "O"])
    if values.dtype.kind not in "biuf":
        raise ValueError(f"Unsupported dtype {values.dtype}")
    with _accounts:
        if ledger.in_use + values.nbytes > ledger.memory:
            raise OutOfMemoryError(f"Out of memory allocating {values.nbytes:,} bytes")
        ledger.in_use += values.nbytes
        ledger.peak = max(ledger.peak, ledger.in_use)
    ledger.cards_used.add(_current())
    ledger.threads_used.add(threading.get_ident())
    ledger.allocators_used.add(_get_allocator())
    weakref.finalize(values, _release, ledger, values.nbytes)
    return ndarray(values, _current())


def _operand(value):
    """The NumPy form of something that a kernel may be given."""
    if isinstance(value, ndarray):
        if value.device.id != _current():
            raise ValueError(f"The array is on card {value.device.id}, but card {_current()} is current")
        return value._values
    if not isinstance(value, bool | int | float | np.number | np.bool_):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _array(value):
    if not isinstance(value, ndarray):
        raise TypeError(f"Expected a cupy.ndarray, not {type(value)}")
    return _operand(value)


def _flushed(values):
    if not (isinstance(values, np.ndarray) and values.dtype == np.float32):
        return values
    return np.where(np.abs(values) < np.finfo(np.float32).tiny, np.float32(0), values)


def _note(*arrays, waits=0):
    with _accounts:
        ledger.operations += 1
        ledger.operation_bytes += sum(getattr(array, "nbytes", 0) for array in arrays)
        ledger.waits += waits


def _computed(values, *operands, waits=0):
    _note(values, *operands, waits=waits)
    return _allocate(values)


def _check_promotion(operands):
    """CuPy 13 narrows a NumPy scalar to the arrays' type, and CuPy 14 widens the arrays to the scalar's."""
    arrays = [value for value in operands if isinstance(value, np.ndarray)]
    for scalar in (value for value in operands if isinstance(value, np.generic)):
        common = np.result_type(*arrays)
        if scalar.dtype.kind == common.kind and np.result_type(common, scalar) != common:
            raise TypeError(f"CuPy 13 and 14 disagree on {common} with a {scalar.dtype} scalar")


def _elementwise(name):
    def apply(*arguments, out=None):
        operands = [_flushed(_operand(value)) for value in arguments]
        _check_promotion(operands)
        with np.errstate(all="ignore"):
            result = np.asarray(getattr(np, name)(*operands))
            if name in ("power", "logaddexp") and result.dtype.kind == "f":
                result = np.nextafter(result, 0)
        if out is None:
            return _computed(result, *operands)
        _note(result, *operands)
        np.copyto(_array(out), result, "same_kind")
        return out

    return apply


def _routine(name, *keywords, waits=0):
    """A function whose positional arguments are all arrays."""

    def apply(*arrays, **options):
        if unknown := options.keys() - keywords:
            raise TypeError(f"{name}() is not known to take {unknown} in CuPy")
        operands = list(map(_array, arrays))
        result = getattr(np, name)(*operands, **options)
        if isinstance(result, tuple):
            return tuple(_computed(part, *operands, waits=waits) for part in result)
        return _computed(result, *operands, waits=waits)

    return apply


def _index(key):
    """The NumPy form of an index, and whether it gathers. A mask makes the host wait for its count."""
    parts = key if isinstance(key, tuple) else (key,)
    plain = [part if part is None or part is ... or isinstance(part, slice) else _operand(part) for part in parts]
    arrays = [part for part in plain if isinstance(part, np.ndarray)]
    ledger.waits += sum(part.dtype == bool for part in arrays)
    return tuple(plain) if arrays or any(part is ... for part in plain) else (*plain, ...), bool(arrays)


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, values, card):
        self._values, self.device = values, _Device(card)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_function__(self, *_):
        return NotImplemented

    def __reduce__(self):
        raise TypeError("A pickle that holds a CuPy array cannot be opened without a GPU")

    def _view(self, values):
        return ndarray(values, self.device.id)

    def get(self):
        ledger.downloads.append(self.nbytes)
        ledger.waits += 1
        return self._values.copy()

    def set(self, source, stream):
        fits = (source.shape, source.dtype) == (self.shape, self.dtype)
        if not (fits and self.flags.c_contiguous and source.flags.c_contiguous):
            raise ValueError("set() needs contiguous arrays of one shape and type")
        ledger.uploads.append(source.nbytes)
        stream.pending.append((_array(self), source))

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key):
        key, gathers = _index(key)
        if not gathers:
            return self._view(self._values[key])
        result = _array(self)[key]
        return _computed(result, result)

    def __setitem__(self, key, value):
        value = _operand(value)
        _array(self)[_index(key)[0]] = value
        _note(value, value)

    @property
    def T(self):
        return self._view(self._values.T)

    def reshape(self, *shape):
        result = self._values.reshape(*shape)
        return self._view(result) if np.may_share_memory(result, self._values) else _computed(result, _array(self))

    def ravel(self):
        """Unlike NumPy's, it may return a strided view."""
        return self.reshape(-1)

    def view(self, dtype):
        if not self.flags.c_contiguous:
            raise ValueError("To change to a dtype of a different size, the array must be contiguous")
        return self._view(self._values.view(dtype))

    def astype(self, dtype, *, copy=True):
        if not copy and self.dtype == dtype:
            return self
        with np.errstate(all="ignore"):
            result = _flushed(_flushed(_array(self)).astype(dtype))
        _note(result, self)
        return _allocate(result, "F" if result.flags.fnc else "C")

    def take(self, indices, axis=None):
        result = _array(self).take(_array(indices), axis)
        return _computed(result, result, indices)

    def __matmul__(self, other):
        return _routine("matmul")(self, other)


def _define_operator(name, function):
    apply = _elementwise(function)
    setattr(ndarray, f"__{name}__", lambda *operands: apply(*operands))
    if name not in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "invert"):
        setattr(ndarray, f"__r{name}__", lambda self, other: apply(other, self))
        setattr(ndarray, f"__i{name}__", lambda self, other: apply(self, other, out=self))


_OPERATORS = (
    "add:add sub:subtract mul:multiply truediv:divide floordiv:floor_divide mod:remainder pow:power and:bitwise_and "
    "or:bitwise_or xor:bitwise_xor lshift:left_shift rshift:right_shift lt:less le:less_equal gt:greater "
    "ge:greater_equal eq:equal ne:not_equal neg:negative invert:invert"
)
for _pair in _OPERATORS.split():
    _define_operator(*_pair.split(":"))
for _name in ("shape", "ndim", "size", "dtype", "strides", "nbytes", "flags"):
    setattr(ndarray, _name, property(lambda self, name=_name: getattr(self._values, name)))
for _name in ("min", "max", "any", "all"):
    setattr(ndarray, _name, _routine(_name, "axis", "keepdims"))
ndarray.sum = _routine("sum", "axis", "dtype", "keepdims")

abs, add, maximum, minimum = map(_elementwise, ("abs", "add", "maximum", "minimum"))
logaddexp, sqrt, rint, isnan, isinf, isfinite = map(
    _elementwise, ("logaddexp", "sqrt", "rint", "isnan", "isinf", "isfinite")
)
# Thrust's sorts end by waiting for the card.
sort, argsort = _routine("sort", "axis", waits=1), _routine("argsort", "axis", waits=1)
flatnonzero, bincount = _routine("flatnonzero", waits=1), _routine("bincount", "minlength", waits=2)
unique = _routine("unique", "return_inverse", waits=1)
cumsum, searchsorted = _routine("cumsum"), _routine("searchsorted")


def where(condition, x, y):
    _array(condition)
    return _elementwise("where")(condition, x, y)


def concatenate(arrays, axis=0):
    operands = list(map(_array, arrays))
    return _computed(np.concatenate(operands, axis), *operands)


def stack(arrays, axis=0):
    operands = list(map(_array, arrays))
    return _computed(np.stack(operands, axis), *operands)


def ascontiguousarray(array):
    return array if _array(array).flags.c_contiguous else _computed(array._values.copy(), array)


def asarray(source, dtype=None):
    if not isinstance(source, ndarray):
        values = np.array(source, dtype, order="F" if isinstance(source, np.ndarray) and source.flags.fnc else "C")
        ledger.uploads.append(values.nbytes)
        return _allocate(values, "F" if values.flags.fnc else "C")
    if source.device.id != _current():
        source = _computed(source._values.copy(), source)
    return source.astype(dtype or source.dtype, copy=False)


def empty(shape, dtype=float):
    """Filled with rubbish, as reused card memory is."""
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8).fill(1 if values.dtype == bool else 0xA5)
    return _allocate(values)


def full(shape, fill_value, dtype=None):
    return _computed(np.full(shape, _operand(fill_value), dtype))


def zeros(shape, dtype=float):
    """Set by the driver, with no kernel."""
    return _allocate(np.zeros(shape, dtype))


def ones(shape, dtype=float):
    return full(shape, 1, dtype)


def arange(start, stop=None, *, dtype=None):
    return _computed(np.arange(start, stop, dtype=dtype))


class RawKernel:
    def __init__(self, code, name, options=()):
        if not isinstance(options, tuple):
            raise TypeError("options must be a tuple")
        self._build, self._name = build_for_host(code), name

    def __call__(self, grid, block, args):
        if not all(isinstance(part, tuple) for part in (grid, block, args)):
            raise TypeError("grid, block and args must be tuples")
        n_popcounts = self._build.launch(self._name, grid, block, list(map(_operand, args)), ledger.backwards)
        with _accounts:
            ledger.launches[self._name] += 1
            ledger.popcounts[self._name] += n_popcounts
