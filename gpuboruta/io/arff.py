"""Weka's ARFF, dense or sparse. SciPy's reader knows neither strings nor sparse rows."""

import re
from pathlib import Path

from gpuboruta.errors import InputError
from gpuboruta.io.compression import open_text
from gpuboruta.io.header import column_names
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.table_file import TableFile, in_blocks

# A quoted word, a bare one, or a comment.
_WORD = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}%]+|%.*""")


class ArffFile(TableFile):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        names, self._zeros = [], []
        with open_text(path, options.encoding) as text:
            lines = ((line, words) for line in text if (words := _words(line)))
            for line, (keyword, *rest) in lines:
                if keyword.lower() == "@data":
                    break
                if keyword.lower() == "@attribute" and len(rest) > 1:
                    is_nominal = "{" in line.partition(rest[0])[2].partition("%")[0]
                    names.append((rest[0], is_nominal))
                    self._zeros.append(rest[1] if is_nominal else "0")
            if not names:
                raise InputError("this is not an ARFF file: it has no @attribute lines.")
            self.names = column_names([name for name, _ in names])
            self.categorical = {name for name, (_, is_nominal) in zip(self.names, names, strict=True) if is_nominal}
            self.stored_blocks = list(in_blocks((self._row(line, words) for line, words in lines), len(names)))

    def _row(self, line: str, words: list[str]) -> list[str]:
        if line.lstrip().startswith("{"):  # Positions and values. What is left out is 0, or the first label.
            given = dict(zip(words[::2], words[1::2], strict=False))
            words = [given.pop(str(j), zero) for j, zero in enumerate(self._zeros)] + list(given)
        if len(words) != len(self.names):
            raise InputError(f"there are {len(self.names)} attributes, but the row {line[:80]!r} has {len(words)}.")
        return words


def _words(line: str) -> list[str]:
    words = [word for word in _WORD.findall(line) if not word.startswith("%")]
    return [re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] in "'\"" else "" if word == "?" else word for word in words]
