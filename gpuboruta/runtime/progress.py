"""The progress bar."""

from __future__ import annotations

import shutil
import sys
import time
from typing import Any

QUIET_SECONDS = 1.5


class Progress:
    """Appears on standard error once a run proves long, and only if a person can see it.

    `verbose` of None means that; a true value always shows the bar, a false one never.
    """

    def __init__(self, title: str, verbose: int | None) -> None:
        self._title = title
        self._bar: Any = None
        self._shown = _is_watched() if verbose is None else bool(verbose)
        self._from = time.monotonic() + (QUIET_SECONDS if verbose is None else 0)
        self._keep = bool(verbose)

    def show(self, done: int, total: int, note: str = "") -> None:
        if not self._shown or time.monotonic() < self._from:
            return
        if self._bar is None:
            from tqdm import tqdm  # Text works in every notebook, with or without widgets.

            options = {"unit": "round", "leave": self._keep, "miniters": 1}
            # tqdm would show nothing in a terminal that reports no size, as containers' do.
            options["ncols"], options["nrows"] = shutil.get_terminal_size((100, 24))
            self._bar = tqdm(desc=self._title, total=total, initial=done, postfix=note, **options)  # type: ignore[call-overload]
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
