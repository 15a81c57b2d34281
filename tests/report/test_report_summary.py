import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from report_examples import AWKWARD_NAMES, METHODS, make_result

from gpuboruta.report.summary import summary_html, summary_text


def html_as_text(result):
    return " ".join(ElementTree.fromstring(summary_html(result)).itertext())


@pytest.mark.parametrize("summary", [summary_text, html_as_text])
def test_states_the_facts_of_the_run(summary):
    text = summary(make_result((12, 0, 1988)))
    assert "Boruta on 2,000 columns: 12 confirmed, 0 tentative, 1,988 rejected" in text
    assert "1,460 rows x 2,000 columns" in text
    assert "classification (3 classes)" in text
    assert "40 rounds on cpu in 1.25 s, seed 12345" in text
    assert "because no further decision could be reached" in text
    assert "Confirmed (best 10 of 12)" in text


def test_regression_has_no_classes():
    assert "class" not in summary_text(replace(make_result(), task="regression", n_classes=0))


@pytest.mark.parametrize("method", METHODS)
def test_is_short_ascii_with_the_methods_own_columns(method):
    result = make_result((4, 300, 3000), method)
    text = summary_text(result)
    assert text.isascii()
    assert len(text.splitlines()) < 30
    assert text.splitlines()[8].split() == ["feature", *result.report.columns[1:]]


def test_near_misses_appear_only_when_little_was_confirmed():
    rows = summary_text(make_result((0, 0, 50))).split("Near misses")[1].splitlines()[2:]
    assert [row.split()[0] for row in rows] == ["x0", "x1", "x2", "x3", "x4"]
    assert "Near misses" not in summary_text(make_result((5, 0, 50)))
    assert "Near misses" not in summary_text(make_result((1, 0, 0)))


def test_names_cannot_control_the_terminal():
    lines = summary_text(make_result(names=AWKWARD_NAMES)).split("\n")
    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    assert any(r"red\x1b[31m\r\nline\u202e" in line for line in lines)
    assert any("long_end" in line for line in lines)


def test_chinese_names_keep_the_numbers_aligned():
    narrow, wide = summary_text(make_result((2, 0, 0), names=["income", "年收入"])).splitlines()[-2:]
    assert len(narrow) == len(wide) + 3
    assert summary_text(make_result((1, 0, 0), names=["年" * 30])).count("年") <= 20


def test_names_are_text_in_the_notebook_display():
    root = ElementTree.fromstring(summary_html(make_result((2, 0, 0), names=["<b>a & b</b>", "$x$"])))
    assert [row[0].text for row in root.iterfind(".//tbody/tr")] == ["<b>a & b</b>", "$x$"]
    assert "mathjax_ignore" in root.get("class")


def test_summaries_and_saving_load_without_matplotlib():
    code = "import sys, gpuboruta.report.summary, gpuboruta.report.saving; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
