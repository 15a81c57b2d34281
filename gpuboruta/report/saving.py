"""Write a report as CSV, JSON or a web page, and read the first two back."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError
from gpuboruta.io.atomic import replacing
from gpuboruta.report.text import is_blank
from gpuboruta.result import LABEL_COLUMNS, TEXT_COLUMNS, Result

FORMAT_VERSION = 2
"""Format 1 had no column of text but `decision`."""
RUN_FIELDS = (
    *("method", "version", "seed", "settings", "task", "task_detail", "n_classes", "n_rows"),
    *("device", "n_iter", "stop_reason", "seconds", "importance_name", "null_name", "notes"),
    *("all_pairs", "leaks", "identifiers", "groupings", "settled"),
)
# What a spreadsheet would evaluate. A signed number is harmless; leading apostrophes count, so that
# the one added on saving can be told from a name's own.
FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r])")


def check_report_format(path: str | os.PathLike[str]) -> None:
    """Raise `InputError` unless the name of `path` ends in a report format."""
    if _suffix(path) not in WRITERS:
        raise InputError(f"Cannot save a report as {str(path)!r}: end the name in .csv, .json or .html.")


def save_report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the report in the format that the name of `path` ends in, whole or not at all."""
    check_report_format(path)
    text = WRITERS[_suffix(path)](result)
    with replacing(Path(path)) as temporary:
        # A name can hold a lone surrogate, which UTF-8 cannot; JSON reads the escape back as it was.
        temporary.write_bytes(text.encode("utf-8", "backslashreplace"))


def load_report(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a `.json` or `.csv` report back as the report frame, with the run's facts in `.attrs`."""
    if _suffix(path) not in READERS:
        raise InputError(f"Cannot load {str(path)!r}: only .json and .csv reports can be read back.")
    try:
        names, report, run = READERS[_suffix(path)](Path(path))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{str(path)!r} is not a gpuboruta report, or is damaged.") from error
    report.index = pd.Index(names, name="feature", tupleize_cols=False)
    report.attrs.update(run.items())
    report.attrs["notes"] = tuple(report.attrs.get("notes", ()))
    return report


def inert(name: str) -> str:
    """The name as a CSV cell that no spreadsheet will evaluate."""
    return f"'{name}" if FORMULA.match(name) else name


def _as_named(cell: str) -> str:
    """The inverse of `inert`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def _csv_text(result: Result) -> str:
    table = result.report.reset_index(drop=True)
    table.insert(0, "feature", np.array([inert(str(name)) for name in result.report.index], object))
    for title in table.columns.intersection(list(LABEL_COLUMNS)):
        table[title] = np.array(["" if is_blank(cell) else inert(str(cell)) for cell in table[title]], object)
    table["run"] = [_dumps(_header(result)), *[""] * (len(table) - 1)]
    # With these line ends, a name holding either character is quoted on every Python version.
    return table.to_csv(index=False, lineterminator="\r\n")


def _read_csv(path: Path) -> tuple[list[Hashable], pd.DataFrame, dict[str, object]]:
    # Read as text, names such as "NA" and "007" stay as written, and numbers keep their last digits.
    table = pd.read_csv(path, dtype=str, na_filter=False)
    # A spreadsheet may have sorted the row that holds the run away from the top.
    run = _checked_run(json.loads(max(table.pop("run"), key=len)), path)
    names: list[Hashable] = [_as_named(cell) for cell in table.pop("feature")]
    for title, cells in table.items():
        if title in LABEL_COLUMNS:
            table[title] = pd.Series([_as_named(cell) or np.nan for cell in cells], dtype=object)
        elif title not in TEXT_COLUMNS:
            table[title] = [int(cell) if cell.isdigit() else float(cell or "nan") for cell in cells]
    return names, table, run


def _json_text(result: Result) -> str:
    keys = ["feature", *result.report.columns]
    rows = (_dumps(dict(zip(keys, map(_plain, row), strict=True))) for row in result.report.itertuples())
    # A feature per line reads and compares well, at half the size of indented output.
    return _dumps(_header(result)).removesuffix("}") + ', "features": [\n' + ",\n".join(rows) + "\n]}\n"


def _read_json(path: Path) -> tuple[list[Hashable], pd.DataFrame, dict[str, object]]:
    stored = json.loads(path.read_bytes())
    run = _checked_run(stored, path)
    names = [_hashable(row["feature"]) for row in stored["features"]]
    table = pd.DataFrame(stored["features"], dtype=object).drop(columns="feature")
    table = table.where(table.notna(), np.nan)
    for title, cells in table.items():
        is_named = title in LABEL_COLUMNS
        table[title] = pd.Series(map(_hashable, cells), dtype=object) if is_named else cells.infer_objects()
    return names, table, run


def _html_text(result: Result) -> str:
    # Matplotlib is slow to import, and only this format needs it.
    from gpuboruta.report.page import page_html

    return page_html(result)


WRITERS = {".csv": _csv_text, ".json": _json_text, ".html": _html_text}
READERS = {".csv": _read_csv, ".json": _read_json}
_dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _suffix(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower()


def _header(result: Result) -> dict[str, object]:
    run = {field: _plain(getattr(result, field)) for field in RUN_FIELDS}
    run["design"] = result.design._asdict()
    if result.loss_curve:
        run["loss_curve"] = _plain(result.loss_curve._asdict())
    return {"format_version": FORMAT_VERSION, "run": run}


def _checked_run(header: dict[str, Any], path: Path) -> dict[str, object]:
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{str(path)!r} has report format {header['format_version']}, and this gpuboruta reads "
            f"formats up to {FORMAT_VERSION}. Upgrade gpuboruta to open it."
        )
    return dict(header["run"])


def _plain(value: object) -> object:
    """`value` as strict JSON can hold it."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value)


def _hashable(name: Hashable | list[Hashable]) -> Hashable:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
