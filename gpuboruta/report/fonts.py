"""Find fonts for column names, which may be in any script."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from gpuboruta.report.style import AS_PLAIN_TEXT, Lettering


def in_installed_fonts(texts: Sequence[str]) -> Lettering:
    """A character that no font has becomes "?": matplotlib would warn at every redraw, and draw a blank."""
    families, missing = _fonts_for("".join(texts))
    stand_ins = dict.fromkeys(map(ord, missing), "?")
    return Lettering([text.translate(stand_ins) for text in texts], {"fontfamily": families, **AS_PLAIN_TEXT})


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The font families that draw `text`, the user's own first, and the characters that none has."""
    families = list(rcParams["font.family"])
    missing = _absent(set(text), findfont(FontProperties()))
    for entry in fontManager.ttflist:
        if not missing:
            break
        # Matplotlib's Last Resort font claims every character and draws a box for it.
        if entry.name.startswith("Last Resort") or _absent(missing, entry.fname) == missing:
            continue
        # A family's name can lead to another of its files, with fewer characters.
        left = _absent(missing, findfont(FontProperties(family=[entry.name])))
        if left != missing:
            families.append(entry.name)
            missing = left
    return families, missing


def _absent(chars: set[str], path: str) -> set[str]:
    # Matplotlib's list of fonts is a cache, and can name files that have gone.
    with suppress(OSError, RuntimeError):
        font = get_font(path)
        return {char for char in chars if not font.get_char_index(ord(char))}
    return chars
