"""Keeps Ctrl-C out of code that cannot survive it, such as a C library's calls back into Python.

Python runs signal handlers in the main thread only, so other threads need no care and get none.
"""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType

_waiting: list[Callable[[], object]] = []


@contextlib.contextmanager
def hold_signals() -> Iterator[None]:
    """Put off the handlers of Ctrl-C and SIGTERM until `deliver_signals` is called or the block ends."""
    numbers = (signal.SIGINT, signal.SIGTERM) if _in_main_thread() else ()
    handlers: dict[int, Callable[[int, FrameType | None], object]] = {
        number: handler for number in numbers if callable(handler := signal.getsignal(number))
    }

    def put_off(number: int, frame: FrameType | None) -> None:
        _waiting[:] = [partial(handlers[number], number, None)]

    try:
        for number in handlers:
            signal.signal(number, put_off)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        deliver_signals()


def deliver_signals() -> None:
    """Run the handler of the latest signal that was held, if there is one."""
    if _waiting and _in_main_thread():
        _waiting.pop()()


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
