"""The `gpuboruta` command. Results go to standard output; progress, warnings and errors to standard error."""

from __future__ import annotations

import io
import os
import signal
import sys
import warnings
from types import FrameType

from gpuboruta.errors import GpuBorutaError, InputError

BAD_INPUT, CANNOT_RUN = 2, 1
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_STOP_CODES = [128 + number for number in (signal.SIGINT, *_STOP_SIGNALS)]


def main() -> None:
    from gpuboruta.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # A column's name may not exist in the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    handled = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]  # Not under nohup.
    for number in handled:
        signal.signal(number, _stop)
    try:
        app(prog_name="gpuboruta")
    except (GpuBorutaError, MemoryError) as error:
        print(f"Error: {str(error) or 'out of memory.'}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else CANNOT_RUN)
    except SystemExit as stop:
        if stop.code in _STOP_CODES:  # An orderly exit would wait for a thread that is compiling or fitting.
            print("Interrupted.", file=sys.stderr, flush=True)
            os._exit(int(stop.code or 0))
        raise
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind as Ctrl-C does, which removes the temporary files."""
    sys.exit(128 + number)
