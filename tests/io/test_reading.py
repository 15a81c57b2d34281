"""Files as people save them give the clean table, or an error that names the cause and the cure."""

import bz2
import gzip
import lzma
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_files import read_file

from gpuboruta.errors import InputError
from gpuboruta.io.names import find_column

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
CLEAN = "id,价格,day,city\n1,1234.5,2024-01-31,Zürich\n2,,2024-02-01,Rome\n3,-0.25,,Rome\n"
EXPECTED = {
    "id": [1, 2, 3],
    "价格": [1234.5, None, -0.25],
    "day": [date(2024, 1, 31), date(2024, 2, 1), None],
    "city": ["Zürich", "Rome", "Rome"],
}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, **options)

    return read


@pytest.fixture
def read_column(read):
    def read_column(cells, **options):
        return read("x,n\n" + "".join(f'"{cell}",1\n' for cell in cells), **options)["x"]

    return read_column


SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "bom and title": "\ufeffSales\n" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "grouped by points": SEMICOLONS.replace("1234", "1.234"),
    "grouped by spaces": SEMICOLONS.replace("1234", "1\u00a0234"),
    "grouped by commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", "$1234.5").replace("-0.25", "-$0.25"),
    "runs of spaces": " id  价格  day city\n1 1234.5 2024-01-31 Zürich\n2  NA 2024-02-01 Rome \n3 -0.25\tNA Rome\n",
    "single spaces": CLEAN.replace(",", " "),
    "data rows end in a separator": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "title": "\nSales\n\n" + CLEAN,
    "title over semicolons": "Sales\r\n\r\n" + SEMICOLONS,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Sales\n2024",,,\n' + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n2", "\n\n,,,\n  \n2") + ",,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "missing words": CLEAN.replace("2,,", "2,#N/A,").replace(",,", ",NULL,"),
    "placeholders": CLEAN.replace("2,,", "2,-,").replace(",,", ",None,"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    "month first": CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"),
    "month names": CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", "1 Feb 2024"),
    "chinese dates": CLEAN.replace("2024-01-31", "2024年1月31日").replace("2024-02-01", "2024年2月1日"),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, how):
    assert read(SAVED_AS[how]) == EXPECTED


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed(read, suffix, module):
    packed = module.compress(SEMICOLONS.encode())
    assert read(packed, f"table.csv.{suffix}") == EXPECTED
    with pytest.raises(InputError, match="cannot be read"):
        read(packed[:-20], f"table.csv.{suffix}")


def test_zip_must_hold_one_table(tmp_path):
    path = tmp_path / "train.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("train.csv", CLEAN)
        archive.writestr("__MACOSX/._train.csv", "")
    assert read_file(path) == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("test.csv", CLEAN)
    with pytest.raises(InputError, match=r"'train\.csv', 'test\.csv'"):
        read_file(path)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_other_encodings_need_naming(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_byte_order_mark_in_a_named_encoding(read, encoding):
    assert read(("\ufeff" + CLEAN).encode(encoding), encoding=encoding) == EXPECTED


@pytest.mark.parametrize("last", [b"\xe9,1", b"a,\xe9", b"\xe9,1,2"])
def test_foreign_byte_far_down(read, last):
    with pytest.raises(InputError, match="--encoding"):
        read(b"x,n\n" + b"abc,100\n" * 30_000 + last)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n \n", {}, "empty"),
        ("a,b", {}, "no rows"),
        ("a:b\n1:2\n", {}, "--delimiter"),
        ("a,b,a\n1,2,3\n", {}, "'a' more than once"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "'4,5' has 2 .near line 3"),
        ("a,b,c\n1,2,3\n4,5,6\nw,x,y,z\n", {}, "'w,x,y,z' has 4"),
        ('a,b,c\n1,2,"x\n3,4,y\n5,6,z\n7,8,z\n', {}, "not closed"),
        ('a,b\n1,"x\n3,y\n', {}, "not closed"),
        ("a,b\n1,2,3\n1,5,6\n", {}, "'1,2,3' has 3"),
        ("a,,,\n1,2,3,4\n5,6,7,8\n", {}, "--skip-rows"),
        ("a,b\nx,1\ny,2\nTotal,3\n", {}, "totals"),
        ("a;b\n1.234;1\n2.500;2\n", {}, "'1.234'.*--decimal"),
        ('a,b\n"1,234",1\n7,2\n', {}, "'1,234'.*--decimal"),
        ("a;b\n1,5;1.5\n2,5;3.5\n3,5;4\n", {}, "'1.5'.*--decimal"),
        (CLEAN, {"name": "table.parquet"}, "cannot be read"),
        (CLEAN, {"name": "table.xlsx"}, "not a readable Excel"),
        (CLEAN, {"name": "table.csv.zip"}, "cannot be read"),
        (CLEAN, {"name": "table.json"}, "not supported"),
        (CLEAN, {"encoding": "klingon"}, "not a known"),
        (CLEAN, {"delimiter": "::"}, "--delimiter"),
        (CLEAN, {"decimal": "x"}, "--decimal"),
        (CLEAN, {"skip_rows": 9}, "--skip-rows"),
        (CLEAN, {"date_format": "%Q"}, "--date-format"),
    ],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_paths_that_are_no_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_file(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_file(tmp_path)


def test_options_settle_what_is_ambiguous(read):
    assert read("a;b\n1.234;1\n", decimal=",")["a"] == [1234]
    assert read("a;b\n1.234;1\n", decimal=".")["a"] == [1.234]
    assert read("a;b\n1.234;1,5\n") == {"a": [1234], "b": [1.5]}
    assert read("a b\n1 2\n", delimiter=" ") == {"a": [1], "b": [2]}
    assert read("x,y\n\na,b\n1,2\n", skip_rows=1) == {"a": [1], "b": [2]}
    assert read("a,b\n-999.0,x\n1.5,?!\n2,y\n", missing=["-999", "?!"]) == {
        "a": [None, 1.5, 2],
        "b": ["x", None, "y"],
    }
    assert read("A,b\n1.50,1\n", categorical=["a"])["A"] == ["1.50"]


def test_unnamed_column_is_kept(read):
    assert read(",a\n0,5\n1,6\n") == {"unnamed_1": [0, 1], "a": [5, 6]}


def test_stray_cell_far_down(read):
    text = "x,n\n" + "".join(f"{i % 700}.5,{i}\n" for i in range(100_000)) + "oops,1\n"
    with pytest.raises(InputError, match=r"'x' has 'oops' in data row 100001.*--missing.*--categorical.*--ignore"):
        read(text)


def test_stray_cell_options(read_column):
    cells = ["1.5", "2", "oops", "3"]
    assert read_column(cells, missing=["oops"]) == [1.5, 2, None, 3]
    assert read_column(cells, categorical=["x"]) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", *["unknown"] * 20],
        ["<1.5", "2", "3", "4", "5"],
        ["0.5", "12%", "0.25"],
        ["2024-01-01", "2024-01-02", "2024-02-31"],
    ],
)
def test_near_numbers_and_dates_are_not_labels(read_column, cells):
    with pytest.raises(InputError, match="otherwise looks like"):
        read_column(cells)


@pytest.mark.parametrize(
    "cells",
    [
        [str(1000 + i) for i in range(75)] + [f"PC {i}" for i in range(25)],
        ["02134", "10001", "00501"],
        ["90210"] * 20_000 + ["02134"],
        ["None", "Stone", "-"],
        ["1.2.10", "1.3.11"],
        ["0x1F", "0x20"],
        ["one, two\nthree, four\nfive", "x\n" * 5] * 40_000 + ["end"],
    ],
)
def test_text_stays_text(read_column, cells):
    assert read_column(cells) == [cell.strip() for cell in cells]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["123456789012345678901", "1"], [Decimal("123456789012345678901"), 1]),
        (["007", "12", "3"], [7, 12, 3]),
        (["(1.5)", "2-", "($3)", "4"], [-1.5, -2, -3, 4]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["\uff11\uff12", "\u22123"], [12, -3]),
        (["TRUE", " false", ""], [True, False, None]),
        (["1/31/2024 1:05 PM", "2/1/2024"], [datetime(2024, 1, 31, 13, 5), datetime(2024, 2, 1)]),
        ([" 2024-01-31T10:00:00.5", "-"], [datetime(2024, 1, 31, 10, 0, 0, 500_000), None]),
        ([" 2024-01-31T10:00:00+02:00", "-"], [datetime(2024, 1, 31, 8), None]),
    ],
)
def test_spellings_of_values(read_column, cells, values):
    assert read_column(cells) == values


def test_day_and_month_are_never_guessed(read_column):
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-format %d/%m/%Y or --date-format %m/%d/%Y"):
        read_column(["01/02/2024"])
    assert read_column(["01/02/2024"], date_format="%d/%m/%Y") == [date(2024, 2, 1)]
    assert read_column(["01/02/2024 09:30"], date_format="%m/%d/%Y") == [datetime(2024, 1, 2, 9, 30)]
    assert read_column(["20240131"], date_format="%Y%m%d") == [date(2024, 1, 31)]


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "table [1].parquet"
    stored = {**EXPECTED, "class": ["20", "60", "20"]}
    pq.write_table(pa.table({**stored, "__index_level_0__": [4, 7, 9]}), path)
    assert read_file(path) == {**EXPECTED, "class": [20, 60, 20]}
    assert read_file(path, categorical=["id"])["id"] == ["1", "2", "3"]
    pq.write_table(pa.table({"x": ["1.5", "2", "oops"]}), path)
    with pytest.raises(InputError, match="'oops'"):
        read_file(path)


def test_excel(tmp_path):
    path = tmp_path / "table.xlsx"
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Train")
    rows = list(zip(*EXPECTED.values(), strict=True))
    for row in [["Sales"], [], list(EXPECTED), rows[0], [], ["2", "#DIV/0!", "2024-02-01", "Rome "], rows[2]]:
        sheet.append([None, *row])
    book.copy_worksheet(sheet).sheet_state = "hidden"
    book.save(path)
    assert read_file(path) == EXPECTED
    book.copy_worksheet(sheet)["C4"] = "oops"
    book.save(path)
    with pytest.raises(InputError, match="Choose one with --sheet"):
        read_file(path)
    with pytest.raises(InputError, match="no sheet is named"):
        read_file(path, sheet="test")
    assert read_file(path, sheet="train") == EXPECTED


def test_find_column():
    assert find_column("a", ["A", "a"], "target") == "a"
    assert find_column(" saleprice", ["Id", "SalePrice"], "target") == "SalePrice"
    with pytest.raises(InputError, match="'Ab', 'AB'"):
        find_column("ab", ["Ab", "AB"], "target")
    with pytest.raises(InputError, match=r"\(target\). Did you mean 'SalePrice'"):
        find_column("SalesPrice", ["Id", "SalePrice"], "target")


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared data sets")
@pytest.mark.parametrize("name", ["titanic", "ames"])
def test_real_tables_survive_csv(tmp_path, name):
    source = DATA / f"{name}.parquet"
    pq.read_table(source).to_pandas().to_csv(tmp_path / "table.csv", index=False)
    assert read_file(tmp_path / "table.csv") == read_file(source)
