"""The notebooks run from top to bottom, and their results are what their text says."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from ipykernel.kernelspec import write_kernel_spec

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"

QUICKSTART_CLAIMS = """
assert chosen == set(relevant) and (len(relevant), X.shape[1]) == (7, 40)
assert subset.support_.sum() <= 12 and train.shape[1] > 250 and auc_selected > auc_all - 0.003
assert by_forest.report_.loc["proline", "decision"] == "confirmed"
assert Path("report.html").exists() and Path("selected.csv").exists()
"""
TOUR_CLAIMS = """
assert found.loc[relevant].sum().min() >= 6 and found.drop(relevant).sum().max() <= 3
assert importance.nlargest(3).index.isin(relevant).all()
best_shadow = classic.result_.null_history["max"]
assert best_shadow[-10:].median() < best_shadow[:10].median() / 2
gini, *fair = (table.median().to_numpy() for table in scores.values())
assert (np.diff(gini[:-1]) > 0).all() and gini[-2] > gini[-1]
assert all(abs(medians[:-1]).max() < medians[-1] / 3 for medians in fair)
assert leaky > 0.7 and abs(honest - 0.5) < 0.12
assert auc_selected > auc_all
"""


@pytest.mark.parametrize(
    ("name", "claims", "n_pictures"),
    [("kaggle_quickstart", QUICKSTART_CLAIMS, 2), ("methods_tour", TOUR_CLAIMS, 4)],
    ids=["quickstart", "tour"],
)
def test_notebook_runs_and_its_claims_hold(tmp_path, name, claims, n_pictures):
    path = tmp_path / f"{name}.ipynb"
    notebook = nbformat.read(NOTEBOOKS / path.name, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit notebooks without their outputs"
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    nbformat.write(notebook, path)

    # A kernel of our own, since the user's "python3" may be another environment.
    write_kernel_spec(tmp_path / "kernels" / "python3")
    environment = os.environ | {"JUPYTER_PATH": str(tmp_path), "IPYTHONDIR": str(tmp_path)}
    environment.pop("MPLBACKEND", None)
    command = [sys.executable, "-c", "from nbclient.cli import main; main()", "--inplace", path.name]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr

    outputs = [output for cell in nbformat.read(path, as_version=4).cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == n_pictures
    # A failing shell command does not stop a notebook, and neither does a warning.
    printed = "".join(output.get("text", "") for output in outputs)
    assert not re.findall(r"Traceback.*|.*Warning: (?!Running on the CPU).*", printed)


def test_kaggle_metadata_names_the_notebook_and_needs_no_internet():
    metadata = json.loads((NOTEBOOKS / "kernel-metadata.json").read_text())
    assert (NOTEBOOKS / metadata["code_file"]).is_file()
    assert metadata["id"].split("/")[1] == metadata["title"].lower().replace(" ", "-")  # Kaggle ties the two.
    assert metadata["enable_internet"] is False
