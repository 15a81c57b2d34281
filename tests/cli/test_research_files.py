"""Sample sheets, genes in rows, AnnData, row names, and a class that is called NA."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from gpuboruta import load_report

RNG = np.random.default_rng(0)
SHEET = pd.DataFrame({"condition": ["ill", "well"] * 40, "batch": RNG.integers(3, size=80)})
SHEET.index = pd.Index([f"s{i}" for i in range(80)], name="sample")
COUNTS = pd.DataFrame(RNG.poisson(3, (80, 6)), SHEET.index).add_prefix("g")
COUNTS["g2"] += 20 * (SHEET["condition"] == "ill")
DECISIONS = {gene: "confirmed" if gene == "g2" else "rejected" for gene in COUNTS}


@pytest.fixture
def select(command):
    def select(file, *options):
        code, _, err = command("select", file, "--target", "condition", "--seed", "0", "--out", "r.json", *options)
        return load_report("r.json")["decision"].to_dict() if code == 0 else None, err

    return select


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("transpose", [False, True])
def test_samples_are_joined_by_name(select, suffix, transpose):
    save = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet, "xlsx": pd.DataFrame.to_excel}[suffix]
    save(COUNTS.T if transpose else COUNTS, f"counts.{suffix}")
    save(SHEET.sample(frac=1, random_state=0), f"sheet.{suffix}")
    assert select(f"counts.{suffix}", "--samples", f"sheet.{suffix}", *["--transpose"] * transpose) == (DECISIONS, "")


def test_row_numbers_do_not_decide_the_join(select):
    COUNTS.reset_index().to_csv("counts.csv")
    SHEET.sample(frac=0.9, random_state=0).rename_axis("ID").reset_index().to_csv("sheet.csv")
    assert select("counts.csv", "--samples", "sheet.csv")[0] == DECISIONS


def test_unmatched_samples_are_counted_and_named(select):
    genes = COUNTS[:-2].T.rename_axis("gene_id")
    genes.insert(0, "gene_name", genes.index.str.upper())
    genes.to_csv("counts.csv")
    SHEET[1:].to_csv("sheet.csv")
    options = ("--transpose", "--samples", "sheet.csv", "--keep", "batch", "--reduced", "out.csv")
    decisions, err = select("counts.csv", *options)
    assert decisions == DECISIONS
    assert err.splitlines() == [
        "Left out 2 samples of counts.csv that are not in sheet.csv: 'gene_name', 's0'.",
        "Left out 2 samples of sheet.csv that are not in counts.csv: 's78', 's79'.",
    ]
    lines = Path("out.csv").read_text().splitlines()
    assert lines[0] == "gene_id,g2,condition,batch"
    assert lines[2:4] == [f"s0,{COUNTS['g2'].iloc[0]},,", f"s1,{COUNTS['g2'].iloc[1]},well,{SHEET['batch'].iloc[1]}"]
    select("counts.csv", *options[:-1], "out.parquet")
    assert pd.read_parquet("out.parquet")["g2"].fillna(-1).tolist() == [-1, *COUNTS["g2"][:-2]]


@pytest.mark.parametrize(
    ("counts", "sheet", "options", "message"),
    [
        (COUNTS.T, SHEET, [], "so pass --transpose"),
        (COUNTS, SHEET, ["--transpose"], "so leave out --transpose"),
        (COUNTS, SHEET.rename(index=str.upper), [], "which start with 's0', 's1', 's2'"),
        (COUNTS.reset_index(), SHEET.rename(index=str.upper).reset_index(), [], "which start with 's0'"),
        (COUNTS, SHEET.rename(index={"s1": "s0"}), [], "'s0' more than once"),
        (COUNTS, SHEET, ["--reduced", "sheet.csv"], "is an input file"),
    ],
)
def test_joins_that_cannot_be_made(select, counts, sheet, options, message):
    counts.to_csv("counts.csv")
    sheet.to_csv("sheet.csv")
    decisions, err = select("counts.csv", "--samples", "sheet.csv", *options)
    assert decisions is None
    assert message in err


def test_the_target_may_be_a_row(select):
    COUNTS.join(SHEET["condition"]).T.to_csv("genes.csv")
    assert select("genes.csv", "--transpose") == (DECISIONS, "")
    assert "pass --transpose" in select("genes.csv")[1]


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix])
def test_h5ad(select, container):
    anndata = pytest.importorskip("anndata")
    sheet = SHEET.assign(condition=pd.Categorical(SHEET["condition"].mask(SHEET.index == "s0")))
    anndata.AnnData(container(COUNTS.to_numpy()), sheet, pd.DataFrame(index=COUNTS.columns)).write_h5ad("cells.h5ad")
    decisions, err = select("cells.h5ad", "--keep", "batch", "--reduced", "out.parquet")
    assert decisions == DECISIONS
    assert "Left out 1 of 80 rows" in err
    reduced = pd.read_parquet("out.parquet")
    assert reduced.columns.tolist() == ["obs_names", "g2", "condition", "batch"]
    assert reduced["g2"].tolist() == COUNTS["g2"].tolist()


def test_row_numbers_of_a_sorted_table_are_not_judged(select):
    COUNTS.join(SHEET["condition"]).sort_values("condition").reset_index(drop=True).to_csv("table.csv")
    assert select("table.csv") == (DECISIONS, "Left out the first column, 'unnamed_1', which names the rows.\n")


def test_an_ignored_column_may_hold_anything(select):
    COUNTS.join(SHEET["condition"]).assign(odd=[*range(79), "oops"]).to_csv("table.csv", index=False)
    assert select("table.csv", "--ignore", "ODD") == (DECISIONS, "")


def test_a_class_called_na(command):
    COUNTS.assign(continent=["NA", "EU", "AS", "EU"] * 20).to_csv("table.csv", index=False)
    arguments = ("select", "table.csv", "--target", "continent", "--max-iter", "1")
    assert "20 of 80 rows, which have no target. If 'NA' is a class, pass --categorical" in command(*arguments)[2]
    assert "(3 classes)" in command(*arguments, "--categorical", "continent")[1]
