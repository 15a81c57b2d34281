"""Open a file through the compression that its suffix names."""

import io
import lzma
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from gpuboruta.errors import InputError
from gpuboruta.io.names import listed

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
COMPRESSIONS = (*_ARROW_CODECS, ".xz", ".zip")


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: `.csv` for `train.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def open_text(path: Path, encoding: str | None) -> TextIO:
    """For reading, with line ends left as they are."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            # The Finder adds a hidden twin of each file that it compresses.
            names = [name for name in archive.namelist() if not (name.startswith("__MACOSX/") or name.endswith("/"))]
            if len(names) != 1:
                raise InputError(f"the archive holds {listed(names) or 'nothing'}, not one table. Unpack it.")
            stream = archive.open(names[0])
    else:
        stream = lzma.LZMAFile(path) if suffix == ".xz" else pa.input_stream(path, _ARROW_CODECS.get(suffix))  # noqa: SIM115
    return io.TextIOWrapper(stream, encoding or "utf-8-sig", newline="")


@contextmanager
def open_for_arrow(path: Path, encoding: str | None) -> Iterator[pa.NativeFile]:
    """The file itself if Arrow can read it without calling Python, else a temporary plain UTF-8 copy.

    Arrow's threads read ahead, and abort the process if they are in a Python stream while it exits.
    """
    if encoding is None and path.suffix.lower() not in (".xz", ".zip"):
        yield pa.input_stream(path, _ARROW_CODECS.get(path.suffix.lower()))
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "table")
        with open_text(path, encoding) as text, copy.open("w", encoding="utf-8", newline="") as target:
            shutil.copyfileobj(text, target)
        with pa.input_stream(copy) as stream:
            yield stream


@contextmanager
def create_text(path: Path, member_name: str) -> Iterator[TextIO]:
    """For writing UTF-8."""
    suffix = path.suffix.lower()
    with ExitStack() as files:
        if suffix == ".zip":
            archive = files.enter_context(zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED))
            stream = archive.open(member_name, "w", force_zip64=True)
        else:
            stream = lzma.LZMAFile(path, "w") if suffix == ".xz" else pa.output_stream(path, _ARROW_CODECS.get(suffix))  # noqa: SIM115
        yield files.enter_context(io.TextIOWrapper(stream, "utf-8", newline=""))
