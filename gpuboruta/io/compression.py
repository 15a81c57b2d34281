"""Open a file as a stream of bytes, through the compression that its suffix names."""

import io
import lzma
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpuboruta.errors import InputError
from gpuboruta.io.names import listed

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
COMPRESSIONS = (*_ARROW_CODECS, ".xz", ".zip")


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: `.csv` for `train.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            # The Finder adds a hidden twin of each file that it compresses.
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            names = [name for name in names if not name.endswith("/")]
            if len(names) != 1:
                raise InputError(f"the archive holds {listed(names) or 'nothing'}, not one table. Unpack it.")
            with archive.open(names[0]) as member:
                yield member
    else:
        codec = _ARROW_CODECS.get(suffix)
        with lzma.open(path) if suffix == ".xz" else pa.input_stream(path, codec) as stream:
            yield stream


@contextmanager
def for_arrow(path: Path, encoding: str) -> Iterator[Path]:
    """The file itself if Arrow can read it without calling Python, else a temporary plain UTF-8 copy.

    Arrow's threads read ahead, and abort the process if they are in a Python stream while it exits.
    """
    if encoding == "utf-8" and path.suffix.lower() not in (".xz", ".zip"):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "table")
        with (
            unpacked(path) as stream,
            io.TextIOWrapper(stream, encoding, newline="") as text,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(text, target)
        yield copy


@contextmanager
def packed(path: Path, member_name: str) -> Iterator[Any]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(member_name, "w", force_zip64=True) as member,
        ):
            yield member
    else:
        codec = _ARROW_CODECS.get(suffix)
        with lzma.open(path, "wb") if suffix == ".xz" else pa.output_stream(path, codec) as stream:
            yield stream
