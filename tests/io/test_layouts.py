"""Headers that are absent or short, ARFF, features in rows, and very wide files."""

import csv
import io

import numpy as np
import pytest
from table_files import read_file

from gpuboruta.errors import InputError
from gpuboruta.io import delimited


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_file(tmp_path / name, **options)

    return read


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def measurements(n_columns, label=("yes", "no")):
    values = np.random.default_rng(0).normal(size=(30, n_columns)).round(3).tolist()
    return [[*row, label[i % 2]] for i, row in enumerate(values)]


@pytest.mark.parametrize(
    "rows",
    [
        measurements(60),
        measurements(2, label=(0, 1)),
        [[5.1, 3.5, 1.4, 0.2, "setosa"], *measurements(4, label=("setosa", "virginica"))],
        [[f"S{i}", *row] for i, row in enumerate(measurements(5, label=(0, 1)))],
        [["red", "round", "yes"], ["red", "flat", "no"], ["blue", "round", "yes"]] * 5,
        [["?", 2.5, "", "no"], *measurements(3)],
    ],
)
def test_a_first_row_of_data_is_never_taken_for_names(read, rows):
    with pytest.raises(InputError, match="--no-header"):
        read(as_text(rows))
    table = read(as_text(rows), header=False)
    assert list(table) == [f"unnamed_{j + 1}" for j in range(len(rows[0]))]
    assert list(table.values())[-1] == [row[-1] for row in rows]


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (range(5), (0, 1)),
        ([4000.5, 3998.6, 3996.7, 3994.8, "octane"], (85.5, 90.1)),
        (np.geomspace(400, 700, 12).round(1), (0.5, 1.5)),
        ([7157, 1956, 672, "class"], ("a", "b")),
        ([7157, 1956, 672, 5], (0, 1)),
    ],
)
def test_names_may_be_numbers(read, names, label):
    names = [str(name) for name in names]
    assert list(read(as_text([names, *measurements(len(names) - 1, label)]))) == names


def test_commas_inside_cells_between_spaces(read):
    assert read('n place\n1 "Cary, NC"\n2 "Rome, GA"\n') == {"n": [1, 2], "place": ["Cary, NC", "Rome, GA"]}


def test_header_settles_it(read):
    assert read("3.5,1.5,2.5\n1.5,2.5,3.5\n", header=True) == {"3.5": [1.5], "1.5": [2.5], "2.5": [3.5]}


@pytest.mark.parametrize(("delimiter", "mark"), [(" ", "."), (" ", ","), ("\t", "."), (",", "."), (";", ",")])
def test_row_names_as_r_writes_them(read, delimiter, mark):
    rows = [['"x"', '"city"'], ['"s1"', f"1{mark}5", '"New York"'], ['"s2"', f"2{mark}5", "NA"]]
    text = "".join(delimiter.join(row) + "\n" for row in rows)
    assert read(text) == {"unnamed_1": ["s1", "s2"], "x": [1.5, 2.5], "city": ["New York", None]}


ARFF = """% A comment, with a {brace}
@RELATION weather
@attribute 'wind speed' real % km/h {or mph}
@Attribute code { 0, 1, NA }
@attribute note string
@DATA
1.5, 1, 'it\\'s 5%, or so'
% ?
?,NA,"?"

{0 2, 2 plain}
"""


def test_arff(read):
    expected = {"wind speed": [1.5, None, 2], "code": ["1", "NA", "0"], "note": ["it's 5%, or so", None, "plain"]}
    assert read(ARFF, "table.arff") == expected
    with pytest.raises(InputError, match=r"3 attributes, but the row '1,0.*' has 2"):
        read(ARFF + "1,0\n", "table.arff")
    with pytest.raises(InputError, match="no @attribute"):
        read("a,b\n1,2\n", "table.arff")


def test_transposed(read):
    text = "gene;s1;s2;s3\nTP53;1,5;NA;3\nkind;a;b;a\n"
    assert read(text, transpose=True) == {"gene": ["s1", "s2", "s3"], "TP53": [1.5, None, 3], "kind": ["a", "b", "a"]}


@pytest.mark.parametrize("seed", range(12))
def test_wide_files_read_as_narrow_ones_do(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    delimiter, mark = [(",", "."), ("\t", "."), (";", ",")][seed % 3]
    kinds = [
        [f"1{mark}5", f"-0{mark}25", f"3{mark}5e-7", "", "NA", "-999", f" {mark}5", "-Inf"],
        ["1", "20", "-3", "-"],
        ["7", "8", "9007199254740993"],
        ["02134", "10001"],
        ["é", "b c", "NA"],
        ["2024-01-31", "2024-02-01", ""],
        ["x"] * 9 + ['say "hi"', f"a{delimiter}b", "two\nlines", '5"'] * (seed % 2),
    ]
    columns = [rng.choice(kinds[k], 40).tolist() for k in rng.permutation(len(kinds))]
    quoting = csv.QUOTE_ALL if seed % 4 == 0 else csv.QUOTE_MINIMAL
    text = as_text([list("abcdefg"), *zip(*columns, strict=True), []], delimiter=delimiter, quoting=quoting)
    narrow = read(text, missing=["-999"])
    monkeypatch.setattr(delimited, "_WIDE", 2)
    assert read(text, missing=["-999"]) == narrow


def test_a_short_row_in_a_wide_file(read, monkeypatch):
    monkeypatch.setattr(delimited, "_WIDE", 2)
    with pytest.raises(InputError, match=r"'4,5' has 2 .near line 4"):
        read("a,b,c\n1,2,3\n\n4,5\n6,7,8\n")


def test_ctrl_c_is_not_blamed_on_the_file(read, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(delimited, "_regularity", interrupt)
    with pytest.raises(KeyboardInterrupt):
        read("a,b\n1,2\n")
