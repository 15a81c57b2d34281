"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from gpuboruta import Boruta, make_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    plt.close("all")
    assert len(namespace) > 1


def test_command_examples(tmp_path):
    X, y, _ = make_demo()
    X.assign(left=y).to_csv(tmp_path / "train.csv", index=False)
    X.to_csv(tmp_path / "test.csv", index=False)
    lines = "".join(blocks(ROOT / "docs" / "command-line.md", "sh")).replace("\\\n", "").splitlines()
    assert lines
    for line in lines:
        subprocess.run([sys.executable, "-m", *shlex.split(line, comments=True)], cwd=tmp_path, check=True)


def test_docstring_example():
    example = doctest.DocTestParser().get_doctest(Boruta.__doc__, {}, "Boruta", None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 5)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
