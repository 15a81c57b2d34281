"""Output files that appear whole or not at all, and never take the place of an input."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuboruta.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary sibling of `path`, which takes its place if the block succeeds."""
    target = Path(os.path.realpath(path))  # A link stays a link.
    # The name ends like the real one because writers choose their format by suffix.
    temporary = target.with_name(f".{secrets.token_hex(8)}-{path.name}")
    try:
        try:
            # A new file gets what the umask allows. A replacement is private until it has the old one's permissions.
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield temporary
            if target.exists():
                with suppress(OSError, AttributeError):  # Not for every user, and not on Windows.
                    os.chown(temporary, -1, target.stat().st_gid)
                    os.chown(temporary, target.stat().st_uid, -1)
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse output paths that would fail or destroy something, before any work is done."""
    for i, output in enumerate(outputs):
        if any(_same_file(output, source) for source in inputs):
            raise InputError(f"{output} is an input file and would be overwritten. Choose another name.")
        if any(_same_file(output, other) for other in outputs[:i]):
            raise InputError(f"{output} is named for two outputs. Give each its own file.")
        if not (os.path.isdir(output.parent) and os.access(output.parent, os.W_OK | os.X_OK)):
            raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist or is not writable.")
        if os.path.exists(output) and not os.path.isfile(output):
            raise InputError(f"Cannot write {output}: it is a folder or a device, not a file.")


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # One of them does not exist yet.
        return os.path.realpath(first) == os.path.realpath(second)
