"""What a person sees while a run lasts: the progress bar, and a word on compiling."""

from __future__ import annotations

import contextlib
import shutil
import sys
import threading
from collections.abc import Callable, Iterator

QUIET_SECONDS = 1.5

Show = Callable[[int, int, str], None]
"""Takes the rounds done, their total and a note."""

_open_bars: list[object] = []
_has_announced = threading.Event()


def announce_compiling() -> None:
    """Explain the wait, once in a process, if a run with a progress bar is under way."""
    if _open_bars and not _has_announced.is_set():
        _has_announced.set()
        from tqdm import tqdm

        tqdm.write("Compiling for this processor. That takes a few seconds, and only the first time.", sys.stderr)


@contextlib.contextmanager
def progress_bar(title: str, verbose: int | None) -> Iterator[Show]:
    """A bar on standard error that appears once a run proves long, and only if a person can see it.

    `verbose` of None means that; a true value always shows the bar, a false one never.
    """
    if not (_is_watched() if verbose is None else verbose):
        yield lambda done, total, note: None
        return
    from tqdm import tqdm  # Text works in every notebook, with or without widgets.

    # tqdm would show nothing in a terminal that reports no size, as containers' do.
    width, height = shutil.get_terminal_size((100, 24))
    delay = 0 if verbose else QUIET_SECONDS
    with tqdm(desc=title, unit="round", leave=bool(verbose), miniters=1, ncols=width, nrows=height, delay=delay) as bar:

        def show(done: int, total: int, note: str) -> None:
            bar.total = total
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

        _open_bars.append(show)
        try:
            yield show
        finally:
            _open_bars.remove(show)


def _is_watched() -> bool:
    in_notebook = "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())
