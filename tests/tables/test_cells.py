"""A frame's strings are read as the values that they spell."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from gpuboruta.data.cells import read_stored_text
from gpuboruta.errors import InputError


def read(cells):
    return read_stored_text(pa.chunked_array([cells[:1], cells[1:]], pa.string()), "x").to_pylist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "?", " 2", None, "-"], [1.5, None, 2, None, None]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,5", "1.234,5"], [1.5, 1234.5]),
        (["123456789012345678901", "1"], [Decimal("123456789012345678901"), 1]),
        (["1E+2", "1e-07", "inf"], [100, 1e-7, float("inf")]),
        (["True", "false", "NA"], [True, False, None]),
        (["31/01/2024", "01/02/2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (
            ["2024-01-31T10:00:00.123456789Z", "2024-02-01"],
            [datetime(2024, 1, 31, 10, 0, 0, 123456), datetime(2024, 2, 1)],
        ),
        (["09:30:00", "26:00:01"], [timedelta(hours=9.5), timedelta(hours=26, seconds=1)]),
    ],
)
def test_values(cells, values):
    assert read(cells) == values


@pytest.mark.parametrize("cells", [["NA", "EU", " AS"], ["02134", "10001"], ["0", "1", "2", "3+"], ["1:10", "1:160"]])
def test_labels_are_unchanged(cells):
    assert read(cells) == cells


def test_a_stray_word_among_many_numbers_is_named():
    with pytest.raises(InputError, match=r"'x' has 'oops' in data row 41.*Convert the column"):
        read([*map(str, range(40)), "oops"])
