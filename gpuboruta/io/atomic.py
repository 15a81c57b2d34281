"""Output files that appear whole or not at all, and never take the place of an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gpuboruta.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary sibling of `path`, which takes its place if the block succeeds."""
    # The name ends like the real one because writers choose their format by suffix.
    temporary = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        # Unlike tempfile's private files, this one gets the permissions that the umask allows.
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            os.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse output paths that would fail or destroy something, before any work is done."""
    sources = list(inputs)
    seen: list[Path] = []
    for output in outputs:
        if any(_same_file(output, source) for source in sources):
            raise InputError(f"{output} is an input file and would be overwritten. Choose another name.")
        if any(_same_file(output, other) for other in seen):
            raise InputError(f"{output} is named for two outputs. Give each its own file.")
        if not os.path.isdir(output.parent):
            raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        if not os.access(output.parent, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {output}: the folder {output.parent} is not writable.")
        if os.path.exists(output) and not os.path.isfile(output):
            raise InputError(f"Cannot write {output}: it is a folder or a device, not a file.")
        seen.append(output)


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # One of them does not exist yet.
        return os.path.realpath(first) == os.path.realpath(second)
