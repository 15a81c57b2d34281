"""From a file and the options that name its columns to a table, a target and weights."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.errors import InputError
from gpuboruta.io.names import find_column, matching
from gpuboruta.io.reading import ReadOptions, read_table


class Loaded(NamedTuple):
    whole: pa.Table
    X: pa.Table
    y: pa.ChunkedArray
    weights: pa.ChunkedArray | None
    carried: list[str]
    """The columns that are not judged but belong in a reduced table."""
    options: ReadOptions


def take_fields(given: dict[str, Any], kind: Any) -> dict[str, Any]:
    """Remove and return the options that are fields of this dataclass."""
    return {field.name: given.pop(field.name) for field in dataclasses.fields(kind) if field.name in given}


def load(path: Path, given: dict[str, Any]) -> Loaded:
    """Read the file, using up the options that concern it. Rows without a target are left out and counted."""
    options = ReadOptions(**take_fields(given, ReadOptions))
    ignore, keep, weight = given.pop("ignore", []), given.pop("keep", []), given.pop("weight", None)
    whole = read_table(path, options, [*ignore, *keep])
    names = whole.column_names
    target = find_column(given.pop("target"), names, "--target")
    weight = weight and find_column(weight, names, "--weight")
    if weight == target:
        raise InputError(f"{target!r} cannot be both the target and the weight.")
    carried = [target, *filter(None, [weight]), *(find_column(name, names, "--keep") for name in keep)]
    unjudged = {*carried, *(find_column(name, names, "--ignore") for name in ignore)}

    rows, unknown = whole, pc.is_null(whole[target], nan_is_null=True)
    if n_unknown := pc.sum(unknown).as_py():
        if n_unknown == len(whole):
            raise InputError(f"The target {target!r} is missing in every row.")
        print(f"Left out {n_unknown:,} of {len(whole):,} rows, which have no target.", file=sys.stderr)
        rows = whole.filter(pc.invert(unknown))
    X = rows.select([j for j, name in enumerate(names) if name not in unjudged])
    return Loaded(whole, X, rows[target], rows[weight] if weight else None, carried, options)


def load_test(path: Path, train: Loaded) -> pa.Table:
    """A second table, read like the first. It may lack the target."""
    options = train.options
    unjudged = set(train.whole.column_names) - set(train.X.column_names)
    categorical = [name for name in options.categorical if not matching(name, list(unjudged))]
    return read_table(path, dataclasses.replace(options, categorical=categorical), list(unjudged))
