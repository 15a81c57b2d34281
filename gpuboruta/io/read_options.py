"""What the user can say about a file that the file does not say itself."""

from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name, with its help. None leaves it to the reader."""

    transpose: Annotated[bool, "The file has a row per feature and a column per sample."] = False
    header: Annotated[bool | None, "Whether the first row holds names. If not: unnamed_1, unnamed_2..."] = None
    encoding: Annotated[str | None, "Of a text file that is not UTF-8, such as cp1252 or gb18030.", "NAME"] = None
    delimiter: Annotated[str | None, "Between the cells of a text file.", "CHAR"] = None
    decimal: Annotated[str | None, "The decimal mark: a point or a comma.", "CHAR"] = None
    skip_rows: Annotated[int | None, "Rows above the column names.", "N"] = None
    sheet: Annotated[str | None, "The sheet of an Excel file.", "NAME"] = None
    date_format: Annotated[str | None, "Such as %d/%m/%Y.", "FORMAT"] = None
    missing: Annotated[list[str] | None, "A further spelling of a missing value. Repeatable.", "TEXT"] = None
    categorical: Annotated[list[str] | None, "Read this column as labels, NA included. Repeatable.", "COLUMN"] = None
