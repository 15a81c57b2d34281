"""Written tables read back the same, and outputs appear whole or not at all."""

import os
import zipfile
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pytest
from table_files import read_file

from gpuboruta.errors import InputError
from gpuboruta.io.atomic import check_outputs, replacing
from gpuboruta.io.writing import check_writable, write_table

TABLE = pa.table(
    {
        "=名字": pa.array(["=1+1", 'a, "b"\nc\td', None]).dictionary_encode(),
        "code": ["00501", "10001", "02134"],
        "big": [9007199254740993, None, -1],
        "real": [0.1, None, 1e-300],
        "day": [date(2024, 1, 31), None, date(1850, 2, 1)],
        "moment": [datetime(2024, 1, 31, 9, 30), datetime(2024, 2, 1), None],
        "flag": [True, False, None],
    }
)


@pytest.mark.parametrize(
    "suffix", ["csv", "TSV", "csv.gz", "csv.zst", "tsv.bz2", "csv.xz", "csv.zip", "parquet", "xlsx"]
)
def test_values_survive(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    write_table(TABLE, path)
    assert read_file(path) == TABLE.to_pydict()
    assert list(tmp_path.iterdir()) == [path]


def test_zip_member_is_named_after_the_archive(tmp_path):
    write_table(TABLE, tmp_path / "out.csv.zip")
    with zipfile.ZipFile(tmp_path / "out.csv.zip") as archive:
        assert archive.namelist() == ["out.csv"]


def test_excel_text_is_never_a_formula(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][:2]] == [("=名字", "s"), ("=1+1", "s")]


@pytest.mark.parametrize("name", ["out", "out.xls", "out.gz", "out.parquet.gz"])
def test_unknown_formats(tmp_path, name):
    with pytest.raises(InputError, match=r"End it in \.parquet"):
        check_writable(tmp_path / name)


@pytest.mark.parametrize(("name", "value"), [("out.csv", [1, 2]), ("out.xlsx", "a\0")])
def test_failed_write_keeps_the_old_file(tmp_path, name, value):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(InputError, match="Cannot write"):
        write_table(pa.table({"x": [value]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_interrupt_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out.csv"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_replacing_gives_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "out.csv.gz") as temporary:
        assert temporary.name.endswith(".csv.gz")
    assert (tmp_path / "out.csv.gz").stat().st_mode == (tmp_path / "plain").stat().st_mode
    with pytest.raises(InputError, match="Cannot write"), replacing(tmp_path / "absent" / "out.csv"):
        pass


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_replacing_keeps_permissions_and_links(tmp_path, mode):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch()
    real.chmod(mode)
    link.symlink_to(real)
    with replacing(link) as temporary:
        assert temporary.stat().st_mode & 0o077 == 0
        temporary.write_text("new")
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == ("new", mode, True)


@pytest.mark.parametrize(
    ("cells", "text"), [(["1", None, "a,b"], b'x\n1\n""\n"a,b"\n'), (["a\rb"], b'x\r\n"a\rb"\r\n')]
)
def test_cells_are_quoted_only_where_a_reader_would_lose_a_row(tmp_path, cells, text):
    write_table(pa.table({"x": cells}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == text


def test_check_outputs(tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.touch()
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    check_outputs([out], [source])
    for outputs, message in [
        ([source], "is an input"),
        ([tmp_path / "soft.csv"], "is an input"),
        ([tmp_path / "hard.csv"], "is an input"),
        ([out, tmp_path / ".." / tmp_path.name / "out.csv"], "two outputs"),
        ([tmp_path / "absent" / "out.csv"], "does not exist"),
        ([tmp_path], "folder"),
    ]:
        with pytest.raises(InputError, match=message):
            check_outputs(outputs, [source])
