import base64
import html
import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from report_examples import AWKWARD_NAMES, make_result

from gpuboruta.report import page
from gpuboruta.report.saving import save_report

# Runs in the browser after the page's own script, and leaves what it saw in the document.
USER = """<script>onload = () => {
  const top = () => [...document.querySelectorAll("#report td:first-child")].map((td) => td.textContent);
  const click = (text) => {
    [...document.querySelectorAll("button")].find((button) => button.textContent === text).click();
    return top();
  };
  const seen = { title: document.title, drawn: [...document.images].map((img) => img.naturalWidth > 0) };
  Object.assign(seen, { start: top(), up: click("importance"), down: click("importance") });
  Object.assign(seen, { next: click("Next"), decision: click("decision"), name: click("feature") });
  const filter = document.querySelector("input");
  filter.value = "X1999";
  filter.dispatchEvent(new Event("input"));
  document.body.textContent = JSON.stringify({ ...seen, filtered: top() });
};</script>"""


@pytest.fixture(scope="module")
def wide_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    names = AWKWARD_NAMES + [f"x{place}" for place in range(10, 20_000)]
    save_report(make_result((10, 5, 19_985), names=names), path)
    return path


def pictures(text):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('src="[^,]*,([^"]*)', text)]


def test_is_self_contained_and_names_add_no_markup(wide_page):
    text = wide_page.read_text("utf-8")
    assert not re.search(r"https?:|<link|@import|url\(", text)
    assert (text.count("<script"), text.count("</script"), text.count("<img")) == (2, 2, 2)
    assert "10 confirmed, 5 tentative, 19,985 rejected" in text
    assert len(text) < 2_000_000


def test_the_box_plot_leaves_names_to_the_browsers_fonts(wide_page):
    boxes, _ = pictures(wide_page.read_text("utf-8"))
    labels = [element.text for element in boxes.iter("{http://www.w3.org/2000/svg}text")]
    assert labels[2:5] == AWKWARD_NAMES[2:5]


def test_a_table_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 4)
    text = page.page_html(make_result(method="permutation"))
    assert "holds the best 4 columns" in text
    assert '"text":["x0","x1","x2","x3"]' in text


def test_needs_no_pyplot_and_neither_changes_nor_is_cropped_by_settings(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    monkeypatch.delattr(matplotlib, "pyplot", raising=False)
    with matplotlib.rc_context({"savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        text = page.page_html(make_result((1, 0, 0), "vita"))
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert [picture.get("width") for picture in pictures(text)] == ["648pt", "648pt"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_sorting_paging_and_filtering_in_a_browser(wide_page, tmp_path):
    path = tmp_path / "driven.html"
    path.write_text(wide_page.read_text("utf-8") + USER, "utf-8")
    flags = ["--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    dom = subprocess.check_output(
        ["chromium", *flags, "--dump-dom", path.as_uri()],
        encoding="utf-8",
        stderr=subprocess.DEVNULL,
        timeout=120,
    )
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom)[1]))
    assert seen["title"].startswith("Boruta on 20,000 columns")
    assert seen["drawn"] == [True, True]
    assert seen["start"][:5] == AWKWARD_NAMES[:5]
    assert seen["up"][:3] == ["x19999", "x19998", "x19997"]
    assert seen["down"] == seen["decision"] == seen["start"]
    assert seen["next"] == [f"x{place}" for place in range(50, 100)]
    assert [name for name in seen["name"] if name.startswith("x")][:2] == ["x10", "x11"]
    assert seen["filtered"] == ["x1999", *(f"x1999{digit}" for digit in range(10))]
