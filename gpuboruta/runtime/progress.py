"""The progress bar."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator

QUIET_SECONDS = 1.5

Show = Callable[[int, int, str], None]
"""Takes the rounds done, their total and a note."""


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

        yield show


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
