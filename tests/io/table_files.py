"""Reads a whole file, as the tests of reading and writing need it."""

import math

from gpuboruta.io.read_options import ReadOptions
from gpuboruta.io.reading import open_table, read_columns


def read_file(path, **options):
    """Each column's values under its name, with None where one is missing. Rows without any are left out."""
    file = open_table(path, ReadOptions(**options))
    table, numbers = read_columns(file, apart=[], unread=[])
    columns = table.to_pydict()
    if numbers is not None:
        for name, floats in zip(numbers.columns, numbers.to_numpy().T.tolist(), strict=True):
            columns[name] = [None if math.isnan(value) else value for value in floats]
    filled = [i for i, row in enumerate(zip(*columns.values(), strict=True)) if row.count(None) < len(row)]
    return {name: [columns[name][i] for i in filled] for name in file.names if name in columns}
