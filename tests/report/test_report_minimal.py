"""The minimal subset's summary, plot, page and saved reports."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from gpuboruta import Boruta, MinimalSubset, load_report


def fitted(names, **options):
    """The first two columns matter, the next two are their copies, and the last is noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 5))[:, [0, 1, 0, 1, 4]]
    frame = pd.DataFrame(X, columns=pd.Index(names, tupleize_cols=False))
    return MinimalSubset(random_state=0, **options).fit(frame, 2 * X[:, 0] + X[:, 1] + rng.normal(size=800))


def test_the_summary_lists_the_chosen_in_order():
    lines = fitted(list("abcde")).summary().splitlines()
    assert lines[0] == "Minimal subset on 5 columns: 2 chosen, 3 left out"
    assert re.fullmatch(r"  Loss     held-out squared error, from [\d.]+ with none chosen to 1[\d.]* with 2", lines[3])
    assert lines[4] == "  Left out covered: 2, irrelevant: 1"
    assert [line.split()[0] for line in lines[-3:]] == ["feature", "a", "b"]


def test_kept_columns_are_not_listed_as_chosen(tmp_path):
    selector = fitted(list("abcde"), keep=["a"])
    lines = selector.summary().splitlines()
    assert lines[0].endswith("1 chosen, 3 left out, 1 kept")
    assert "  Left out covered: 2, irrelevant: 1" in lines
    assert [line.split()[0] for line in lines[-2:]] == ["feature", "b"]
    selector.save_report(tmp_path / "report.csv")
    assert load_report(tmp_path / "report.csv")["covered_by"].dropna().to_dict() == {"c": "a", "d": "b"}


def test_an_empty_choice_is_shown(tmp_path):
    rng = np.random.default_rng(0)
    selector = MinimalSubset(random_state=0).fit(rng.normal(size=(300, 8)), rng.normal(size=300))
    assert "0 chosen, 8 left out" in selector.summary()
    selector.save_report(tmp_path / "page.html")
    assert "0 chosen" in (tmp_path / "page.html").read_text()


def test_the_plot_draws_the_losses_and_marks_the_size():
    selector = fitted(list("abcde"))
    chosen, tried, mark = selector.plot().lines
    assert [*chosen.get_ydata()[:-1], *tried.get_ydata()] == selector.result_.loss_curve.losses
    assert list(chosen.get_xdata()) == [0, 1, 2]
    assert list(mark.get_xdata()) == [2, 2]
    assert selector.plot_history().get_xlabel() == "step"
    plt.close("all")


@pytest.mark.parametrize(
    ("suffix", "names"),
    [("csv", ["=cmd()", "007", "c", "d", "e"]), ("json", [("t", 1), 1234, "c", "d", "e"]), ("json", [5, 6, 7, 8, 9])],
)
def test_saved_reports_come_back_with_their_covers(tmp_path, suffix, names):
    selector, path = fitted(names), tmp_path / f"report.{suffix}"
    selector.save_report(path)
    loaded = load_report(path)
    assert loaded["covered_by"].dropna().to_dict() == {names[2]: names[0], names[3]: names[1]}
    pd.testing.assert_frame_equal(loaded, selector.report_, check_dtype=False, check_index_type=False)
    assert loaded.attrs["loss_curve"]["losses"] == selector.result_.loss_curve.losses
    assert ",=cmd" not in path.read_text()


def test_the_page_shows_names_as_text(tmp_path):
    fitted(["</script><b>", 1234, "c", "d", "e"]).save_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<b>" not in page.partition('id="columns"')[2]
    assert re.findall("<h2>(.*)</h2>", page) == ["Loss", "Effects", "Columns", "Methods", "Settings"]
    columns = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])
    covers = next(each["text"] for each in columns if each["title"] == "covered_by")
    assert sorted(covers) == ["", "", "", "1234", "</script><b>"]


@pytest.mark.parametrize(("n_noise", "points"), [(3, True), (30, False)])
def test_boruta_points_here_when_it_confirms_most(n_noise, points):
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    X = np.column_stack([y[:, None] + rng.normal(size=(300, 12)), rng.normal(size=(300, n_noise))])
    assert ("MinimalSubset" in Boruta(random_state=0).fit(X, y).summary()) == points
