"""What the user can say about a file that the file does not say itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None leaves it to the reader."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
