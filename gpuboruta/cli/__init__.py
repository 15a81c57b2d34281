"""The `gpuboruta` command. Results go to standard output; progress, warnings and errors to standard error."""

from __future__ import annotations

import io
import os
import sys
import warnings

from gpuboruta.errors import GpuBorutaError, InputError

BAD_INPUT, CANNOT_RUN, INTERRUPTED = 2, 1, 130


def main() -> None:
    from gpuboruta.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # A column's name may not exist in the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="gpuboruta")
    except (GpuBorutaError, MemoryError) as error:
        print(f"Error: {str(error) or 'out of memory.'}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else CANNOT_RUN)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # An orderly exit would wait for a thread that is compiling or fitting.
            print("Interrupted.", file=sys.stderr, flush=True)
            os._exit(INTERRUPTED)
        raise
