"""The manual's examples run, its links lead somewhere, and the code is layered as it says."""

import ast
import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from gpuboruta import make_demo
from gpuboruta.api import selectors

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
    assert tuple(doctest.testmod(selectors)) == (0, 5)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_imports_follow_the_architecture_page():
    rows = re.findall(r"^\| (`[^|]+) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.M)
    layer = {name: place for place, row in enumerate(rows) for name in re.findall(r"`(\w+)(?:\.py|/)`", row)}
    for path in (ROOT / "gpuboruta").rglob("*.py"):
        home = path.relative_to(ROOT / "gpuboruta").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gpuboruta.") and home[0] != "_":
                imported = node.module.split(".")[1]
                assert imported == home or layer[imported] < layer[home], f"{path} imports {node.module}"
