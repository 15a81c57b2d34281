import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report_examples import AWKWARD_NAMES, METHODS, make_result

from gpuboruta.errors import InputError
from gpuboruta.report.saving import check_report_format, load_report, save_report

VERSION_1 = Path(__file__).parents[1] / "data" / "report_v1.json"


def saved(result, path):
    save_report(result, path)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".json", ".JSON"])
@pytest.mark.parametrize("method", METHODS)
def test_round_trip(tmp_path, method, suffix):
    result = make_result(method=method)
    report = load_report(saved(result, str(tmp_path / f"report{suffix}")))
    pd.testing.assert_frame_equal(report, result.report, check_exact=True)
    run = {key: value for key, value in vars(result).items() if not isinstance(value, pd.DataFrame | np.ndarray)}
    del run["n_effective_rows"], run["loss_curve"], run["profiles"]
    assert report.attrs == run | {
        "leaks": [],
        "identifiers": [],
        "groupings": [],
        "settled": [],
        "design": result.design._asdict(),
    }


def test_csv_is_a_plain_table_that_carries_the_run(tmp_path):
    result = make_result()
    path = saved(result, tmp_path / "report.csv")
    assert path.read_bytes().startswith(b"feature,decision,")
    table = pd.read_csv(path)
    assert table["feature"].tolist() == result.report.index.tolist()
    run = json.loads(table["run"].dropna().item())["run"]
    assert (run["seed"], run["version"], run["settings"]) == (12345, "0.1.0", result.settings)


def test_csv_defuses_formulas_and_leaves_other_names_alone(tmp_path):
    formulas = ["=CMD()", "+A1", "-2+3", "@SUM(1)", " =1", "\tx", "\r=1", "'=quoted", "'-1"]
    ordinary = ["a-b", "x=1", "-1", "+0.5", "'tis", 'a,"b"', "two\nlines", "two\rlines", "年收入", " x"]
    names = formulas + ordinary
    path = saved(make_result((len(names), 0, 0), names=names), tmp_path / "report.csv")
    assert pd.read_csv(path)["feature"].tolist() == ["'" + name for name in formulas] + ordinary
    assert load_report(path).index.tolist() == names


@pytest.mark.parametrize("names", [AWKWARD_NAMES, [2, 1, 0], ["007", "1.0", ""], [("a", 1), ("b", 2)]])
def test_json_keeps_names_and_csv_their_text(tmp_path, names):
    result = make_result((len(names), 0, 0), names=names)
    assert load_report(saved(result, tmp_path / "r.json")).index.tolist() == names
    assert load_report(saved(result, tmp_path / "r.csv")).index.tolist() == list(map(str, names))


def test_json_is_strict_whatever_the_values(tmp_path):
    result = make_result((3, 0, 0), "r2vim", names=[pd.Timestamp("2020-01-02"), np.int64(4), "bad\udcff"])
    result.report["relative_min"] = [np.inf, 1.5, np.nan]
    result = replace(result, seed=np.uint64(2**63), settings={"limit": float("nan")})
    path = saved(result, tmp_path / "report.json")
    stored = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    assert (stored["format_version"], stored["run"]["seed"]) == (2, 2**63)
    report = load_report(path)
    assert report.index.tolist() == ["2020-01-02 00:00:00", 4, "bad\udcff"]
    np.testing.assert_array_equal(report["relative_min"], [np.nan, 1.5, np.nan])


def test_version_1_files_still_open():
    report = load_report(VERSION_1)
    assert report.index.tolist() == ["年收入", 7, ("pair", 2)]
    assert report["decision"].tolist() == ["confirmed", "tentative", "rejected"]
    assert report["hits"].tolist() == [40, 20, 0]
    assert (report.attrs["seed"], report.attrs["settings"]["alpha"]) == (12345, 0.01)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.json", '{"format_version": 3}', "format 3.*Upgrade"),
        ("r.json", '{"format_version": 1, "ru', "not a gpuboruta report"),
        ("r.json", "[1]", "not a gpuboruta report"),
        ("r.csv", "a,b\n1,2\n", "not a gpuboruta report"),
        ("r.csv", "", "not a gpuboruta report"),
        ("r.html", "<p>", "only .json and .csv"),
        ("r.json", None, "Cannot read"),
    ],
)
def test_files_that_cannot_be_loaded(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_report(tmp_path / name)


@pytest.mark.parametrize("name", ["report", "report.xlsx", "report.csv.gz"])
def test_other_formats_are_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"\.csv, \.json or \.html"):
        check_report_format(name)
    with pytest.raises(InputError):
        save_report(make_result(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_report(tmp_path, monkeypatch):
    def fill_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    path = saved(make_result(), tmp_path / "report.csv")
    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(InputError, match="No space"):
        save_report(make_result((1, 0, 0)), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
