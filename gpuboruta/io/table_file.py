"""What the readers of all formats share: a file with names, whose cells can be read more than once.

A format need only store or yield blocks: flat arrays of text, each holding one or more whole rows. The plain numbers
of a block are converted together, so that a table of 200,000 columns costs no more than one of 200,000 rows.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.cells import MISSING, Spelling
from gpuboruta.data.numerals import fullmatch
from gpuboruta.io.header import column_names
from gpuboruta.io.read_options import ReadOptions

_BLOCKS_IN_MEMORY = 16
"""Reading waits while so many blocks of text are still to be converted."""


class TableFile:
    names: list[str]
    stored_blocks: list[pa.Array]
    has_types = False
    """Whether the format stores typed columns rather than text."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.spelling = Spelling(options.decimal, options.date_format, [*MISSING, *(options.missing or [])])
        self.categorical: set[str] = set()

    def missing_in(self, name: str) -> Sequence[str]:
        """The spellings of a missing value in this column. Among declared labels, NA is one more label."""
        return ["", *(self.options.missing or [])] if name in self.categorical else self.spelling.missing

    def blocks(self) -> Iterable[pa.Array]:
        return self.stored_blocks

    def cells(self, names: Sequence[str]) -> pa.Table:
        """These columns as they were written."""
        positions = pd.Index(self.names).get_indexer(pd.Index(names))
        return _as_table([self._cut(block, positions) for block in self.blocks()], names)

    def columns(self, apart: Collection[str]) -> tuple[pa.Table, pd.DataFrame | None]:
        """Every column, in a table that may hold text or else in a frame of floats. Those `apart` are in the table."""
        names = pd.Index(self.names, dtype=object)
        is_text = names.isin(apart)
        converted: list[Future[tuple[np.ndarray, np.ndarray]]] = []
        texts = []
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            for block in self.blocks():
                converted.append(threads.submit(self._floats, block))
                if len(converted) > _BLOCKS_IN_MEMORY:
                    converted[-1 - _BLOCKS_IN_MEMORY].result()
                early_text = is_text | converted[0].result()[1]
                texts.append(self._cut(block, np.flatnonzero(early_text)))
        for conversion in converted:
            is_text |= conversion.result()[1]
        # A column whose first word comes after the first block needs a second pass.
        text_names = names[is_text].tolist()
        table = _as_table(texts, text_names) if texts and (early_text == is_text).all() else self.cells(text_names)
        floats = [conversion.result()[0] for conversion in converted]
        numbers = np.empty((sum(map(len, floats)), len(names) - len(text_names)))
        positions, start = np.flatnonzero(~is_text), 0
        for rows in floats:  # Into place, since a further copy of a wide table may not fit.
            rows.take(positions, axis=1, out=numbers[start : start + len(rows)], mode="clip")
            start += len(rows)
        return table, pd.DataFrame(numbers, columns=names[~is_text], copy=False)

    def _floats(self, block: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The block's rows with NaN for all but plain numbers, and which columns have other text."""
        plain, is_other = plain_numbers(block, self.spelling)
        shape = (-1, len(self.names))
        return np.asarray(plain.cast(pa.float64())).reshape(shape), np.asarray(is_other).reshape(shape).any(axis=0)

    def _cut(self, block: pa.Array, positions: np.ndarray) -> pa.Array:
        row_starts = np.arange(0, len(block), len(self.names))
        return block.take(np.add.outer(row_starts, positions).ravel())


class TransposedFile(TableFile):
    """A file with a row per feature, seen with a row per sample. Its first column names the features."""

    def __init__(self, file: TableFile) -> None:
        super().__init__(file.path, file.options)
        self.spelling = replace(file.spelling, decimal=".") if file.has_types else file.spelling
        texts = (column.cast(pa.string()).fill_null("").chunks for column in file.cells(file.names).columns)
        rows = [pa.concat_arrays([pa.array([name]), *chunks]) for name, chunks in zip(file.names, texts, strict=True)]
        self.names, self.stored_blocks = column_names(rows[0].to_pylist()), rows[1:]


def plain_numbers(cells: pa.Array, spelling: Spelling) -> tuple[pa.Array, pa.Array]:
    """The cells that need no closer look to be cast to numbers, with nulls elsewhere; and where other text is."""
    mark = spelling.decimal or ("." if spelling.point_is_usual else None)
    most_digits = 5 if spelling.date_format else 15  # 240131 may be a date, and floats hold no more than 15.
    whole = f"(0|[1-9][0-9]{{0,{most_digits - 1}}})"
    digits = f"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)" if mark else whole
    cells = pc.ascii_trim_whitespace(cells)
    is_plain = fullmatch(cells, f"-?({digits}([eE][-+]?[0-9]+)?|[Ii]nf)")
    is_missing = pc.is_in(cells, pa.array(spelling.missing))
    plain = pc.if_else(pc.and_not(is_plain, is_missing), cells, None)
    is_other = pc.invert(pc.or_(is_plain, is_missing))
    return (pc.replace_substring(plain, ",", ".") if mark == "," else plain), is_other


def in_blocks(rows: Iterable[Sequence[str]], width: int) -> Iterator[pa.Array]:
    cells = itertools.chain.from_iterable(rows)
    block_size = width * max(1, 200_000 // width)
    while block := list(itertools.islice(cells, block_size)):
        yield pa.array(block, pa.string())


def _as_table(blocks: list[pa.Array], names: Sequence[str]) -> pa.Table:
    cells = pa.chunked_array(blocks, pa.string()).combine_chunks()
    return pa.table({name: cells.take(np.arange(j, len(cells), len(names))) for j, name in enumerate(names)})
