"""Real CuPy with no card under it. Import this before CuPy.

CuPy's compiled modules reach the CUDA runtime through a table of C functions, which is refilled here with Python
ones. Its host code then checks arguments, types and shapes, and NVRTC compiles every kernel, but no kernel runs
and arrays hold no values. The table is private to CuPy: this fits release 14.0.1.
"""

import ctypes
import time

from cupy_backends.cuda.api import driver, runtime

launches = []
compile_seconds = []
next_counts = []
"""What the next reads of one number from the card will give, such as the length of `flatnonzero`."""

_DEVICE_TO_HOST = 2
_T4_ATTRIBUTES = {1: 1024, 5: 2**31 - 1, 10: 32, 16: 40, 75: 7, 76: 5}
"""By cudaDeviceAttr: threads a block, blocks a grid, warp size, multiprocessors, and compute capability."""
_kept_alive = []

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def _c_type(declaration):
    if "PyObject" in declaration or "__pyx_obj" in declaration:
        return ctypes.py_object
    return {"int": ctypes.c_int, "unsigned int": ctypes.c_uint}.get(declaration.strip(), ctypes.c_ssize_t)


def _replace(module, **functions):
    for name, function in functions.items():
        signature = _capsule_name(module.__pyx_capi__[name])
        result, _, parameters = signature.decode().removesuffix(")").partition("(")
        types = [_c_type(parameter) for parameter in parameters.split(",") if parameter != "void"]
        callback = ctypes.PYFUNCTYPE(_c_type(result), *types)(function)
        _kept_alive.append((signature, callback))
        module.__pyx_capi__[name] = _new_capsule(callback, signature, None)
        setattr(module, name, function)


def _giving(value):
    return lambda *_: value


def _malloc(size, *_):
    buffer = ctypes.create_string_buffer(size + 256)
    _kept_alive.append(buffer)
    return -(-ctypes.addressof(buffer) // 256) * 256


def _memcpy(destination, _source, size, kind, *_):
    if kind == _DEVICE_TO_HOST and next_counts:
        ctypes.memmove(destination, next_counts.pop(0).to_bytes(size, "little"), size)


_IDLE = ("setDevice", "deviceSynchronize", "streamSynchronize", "_ensure_context", "free", "freeHost")
_IDLE += ("memset", "memsetAsync", "eventRecord", "eventSynchronize", "eventDestroy")
_replace(runtime, **dict.fromkeys(_IDLE, _giving(None)))
_replace(runtime, **dict.fromkeys(("getDevice", "streamIsCapturing", "eventQuery"), _giving(0)))
_replace(runtime, **dict.fromkeys(("getDeviceCount", "eventCreate", "eventCreateWithFlags"), _giving(1)))
_replace(runtime, driverGetVersion=_giving(12080), runtimeGetVersion=_giving(12080))
_replace(runtime, malloc=_malloc, hostAlloc=_malloc, memcpy=_memcpy, memcpyAsync=_memcpy)
_replace(
    runtime,
    deviceGetAttribute=lambda attribute, *_: _T4_ATTRIBUTES.get(attribute, 0),
    getDeviceProperties=_giving({"name": b"No card", "warpSize": 32}),
    pointerGetAttributes=lambda *_: runtime.PointerAttributes(0, 0, 0, 0),
)
_replace(driver, **dict.fromkeys(("moduleLoadData", "moduleGetFunction", "ctxGetCurrent"), _giving(1)))
_replace(driver, moduleUnload=_giving(None), launchKernel=lambda function, *_: launches.append(function))

import cupy  # noqa: E402

_compile = cupy.cuda.compiler._compile_using_nvrtc_no_warning


def _timed_compile(*arguments, **options):
    start = time.thread_time()
    compiled = _compile(*arguments, **options)
    compile_seconds.append(time.thread_time() - start)
    return compiled


cupy.cuda.compiler._compile_using_nvrtc_no_warning = _timed_compile
cupy.cuda.thrust.sort = cupy.cuda.thrust.argsort = _giving(None)  # Thrust calls the runtime directly.
