"""The wheel holds the whole package, and its requirements fit both the code and Kaggle's image."""

import ast
import importlib.metadata
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = {name: [Requirement(line) for line in lines] for name, lines in PROJECT["optional-dependencies"].items()}


def test_wheel_is_pure_and_holds_the_package_and_nothing_else(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (path,) = tmp_path.glob("gpuboruta-*-py3-none-any.whl")
    with zipfile.ZipFile(path) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = (file for file in (ROOT / "gpuboruta").rglob("*.*") if "__pycache__" not in file.parts)
    assert shipped == {file.relative_to(ROOT).as_posix() for file in sources}
    assert {Path(name).suffix for name in shipped} == {".py", ".typed", ".cu", ".html", ".css", ".js"}


def test_every_import_at_the_top_of_a_module_is_declared():
    modules = set()
    for file in (ROOT / "gpuboruta").rglob("*.py"):
        own = set()
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.Import):
                own |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                own.add(node.module.partition(".")[0])
        if file.stem.endswith("_library"):  # Loaded only when its forest is chosen.
            own.discard(file.stem.removesuffix("_library"))
        modules |= own
    # Numba and Dask each fix the version of their companion.
    declared = {requirement.name for requirement in REQUIRED + EXTRAS["dask"]} | {"llvmlite", "distributed"}
    owners = importlib.metadata.packages_distributions()
    outside = modules - sys.stdlib_module_names - {"gpuboruta"}
    assert "numpy" in outside
    assert [name for name in outside if declared.isdisjoint(map(canonicalize_name, owners.get(name, [name])))] == []


def test_kaggle_has_every_requirement_so_installing_there_changes_nothing():
    lines = (ROOT / ".ci" / "oldest.txt").read_text().splitlines()
    on_kaggle = dict(line.split("==") for line in lines if not line.startswith("#"))
    for requirement in REQUIRED + EXTRAS["dask"]:
        assert on_kaggle[requirement.name] in requirement.specifier, requirement
