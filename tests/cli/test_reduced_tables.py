"""A reduced table has every row of its input, the cells as they were written, and the training file's types."""

import os
import signal
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuboruta import engine
from gpuboruta.io import writing

SELECT = ("select", "train.csv", "--target", "y", "--seed", "0")
SIGNAL = np.random.default_rng(0).normal(size=120)


def write_train(delimiter=",", **columns):
    """Repeats the given cells down the rows, beside `x`, which decides `y`."""
    mark = "," if delimiter == ";" else "."
    lines = [delimiter.join([*columns, "x", "y"])]
    for i, x in enumerate(SIGNAL):
        cells = [values[i % len(values)] for values in columns.values()]
        lines.append(delimiter.join([*cells, f"{x:.4f}".replace(".", mark), "yes" if x > 0 else "no"]))
    Path("train.csv").write_text("\n".join(lines) + "\n")


def keeping(*names):
    return [word for name in names for word in ("--keep", name)]


IDENTIFIERS = {
    "phone": ["+440000000000", "+440000000001"],
    "sku": ["100E1", "101E2"],
    "icd": ["250.0", "250.00"],
    "country": ["NA", "DE"],
    "id": ["7", "12"],
}


def test_text_is_copied_as_written(command):
    write_train(**IDENTIFIERS)
    assert command(*SELECT, *keeping(*IDENTIFIERS), "--reduced", "out.csv")[0] == 0
    assert Path("out.csv").read_text() == Path("train.csv").read_text()


def test_kept_cells_become_numbers_only_if_nothing_is_lost(command):
    write_train(**IDENTIFIERS)
    command(*SELECT, *keeping(*IDENTIFIERS), "--reduced", "out.parquet")
    assert pq.read_table("out.parquet", columns=list(IDENTIFIERS))[:2].to_pydict() == {**IDENTIFIERS, "id": [7, 12]}


def test_the_test_file_keeps_its_rows_and_is_read_as_the_training_file(command):
    write_train(";", zip=["02134", "10001"], day=["31/01/2024", "01/02/2024"], n=["1", "2"])
    test = "zip;day;n;x\n10001;01/02/2024;1,5;1.234\n;NA;NA;NA\n;;;\n94105;03/04/2024;2;2\n"
    Path("test.csv").write_text(test)
    reduce = (*SELECT, *keeping("zip", "day", "n"), "--test", "test.csv", "--test-reduced")
    command(*reduce, "out.tsv")
    assert Path("out.tsv").read_text() == test.replace(";", "\t")
    command(*reduce, "out.parquet", "--reduced", "train.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        "zip": ["10001", None, None, "94105"],
        "day": [date(2024, 2, 1), None, None, date(2024, 4, 3)],
        "n": [1.5, None, None, 2],
        "x": [1234, None, None, 2],
    }
    assert pq.read_schema("out.parquet").types == pq.read_schema("train.parquet").types[:-1]


def test_blank_lines_are_the_rows_of_a_single_column(command):
    write_train()
    Path("test.csv").write_text("x\n1\n\n2\n")
    command(*SELECT, "--delimiter", ",", "--test", "test.csv", "--test-reduced", "out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {"x": [1, None, 2]}


def test_a_stray_cell_in_the_test_file_is_named(command):
    write_train()
    Path("test.csv").write_text("x,other\n1.5,a\noops,b\n")
    code, _, err = command(*SELECT, "--test", "test.csv", "--test-reduced", "out.parquet")
    assert code == 2
    assert "test.csv: column 'x' has 'oops' in data row 2" in err


def test_a_text_test_file_takes_the_types_of_parquet(command):
    train = pa.table({"zip": ["10001", "94105"] * 60, "x": SIGNAL.astype(np.float32), "y": SIGNAL > 0})
    pq.write_table(train, "train.parquet")
    Path("test.csv").write_text("zip,x\n10001,1\n")
    reduce = ("--keep", "zip", "--reduced", "small.parquet", "--test", "test.csv", "--test-reduced", "out.parquet")
    command("select", "train.parquet", *SELECT[2:], *reduce)
    assert pq.read_table("small.parquet") == train
    assert pq.read_schema("out.parquet").types == [pa.string(), pa.float32()]


def test_without_a_header_the_test_file_may_lack_the_target(command):
    Path("train.csv").write_text("".join(f"{int(x > 0)},1,{x}\n" for x in SIGNAL))
    Path("test.csv").write_text("1,0.50\n1,2\n")
    command(*SELECT[:3], "unnamed_1", "--no-header", "--test", "test.csv", "--test-reduced", "out.csv")
    assert Path("out.csv").read_text() == "unnamed_3\n0.50\n2\n"


@pytest.mark.parametrize("outputs", ["--reduced out.xlsx", "--test test.csv --test-reduced out.xlsx"])
def test_too_many_rows_for_excel_are_refused_before_the_fit(command, monkeypatch, outputs):
    write_train()
    Path("test.csv").write_text("x,z\n" + "1,2\n" * 120)
    monkeypatch.setattr(writing, "_SHEET_ROWS", 100)
    monkeypatch.delattr(engine, "run")
    code, _, err = command(*SELECT, *outputs.split())
    assert code == 2
    assert "a sheet ends at 100 rows" in err


def test_sigterm_while_writing_leaves_nothing(command, tmp_path):
    write_train()
    os.mkdir("temp")
    script = (
        "import signal; from gpuboruta.cli import main; from gpuboruta.io import writing;"
        "writing._excel_value = lambda value: signal.raise_signal(signal.SIGTERM) if value == 'no' else value; main()"
    )
    arguments = [sys.executable, "-c", script, *SELECT, "--reduced", "out.xlsx", "--quiet"]
    done = subprocess.run(arguments, env={**os.environ, "TMPDIR": str(tmp_path / "temp")}, capture_output=True)
    assert done.returncode == 128 + signal.SIGTERM
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["temp", "train.csv"]
