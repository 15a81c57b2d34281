"""A column gives the same numbers however it is stored."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from gpuboruta import Boruta, InputError
from gpuboruta.data.containers import wrap

WHOLE = np.random.default_rng(0).permutation(400) - 200
GAPPY = np.r_[np.nan, WHOLE[1:]]


def read(X):
    values, n_levels = wrap(X).read(slice(0, X.shape[1]))
    assert not n_levels.any()
    return values[:, 0]


def with_cell(value, rest=WHOLE):
    return np.array([value, *rest[1:].tolist()], object)


STORED = {
    "question mark": (with_cell("?"), GAPPY),
    "question mark among fractions": (with_cell("?", WHOLE / 8), GAPPY / 8),
    "Decimal": (with_cell(Decimal("0.3"), WHOLE / 8), np.r_[0.3, WHOLE[1:] / 8]),
    "Fraction": (with_cell(Fraction(1, 4)), np.r_[0.25, WHOLE[1:]]),
    "huge integer": (with_cell(10**30), np.r_[1e30, WHOLE[1:]]),
    "huge integer among fractions": (with_cell(2**70, WHOLE / 8), np.r_[2.0**70, WHOLE[1:] / 8]),
    "integer beyond floats": (with_cell(10**400), np.r_[np.inf, WHOLE[1:]]),
    "close huge integers": (np.array([10**30 + int(k) for k in WHOLE]), WHOLE + 201),
    "strings": ((WHOLE / 8).astype(str), WHOLE / 8),
    "strings and NA": (with_cell("NA", WHOLE.astype(str)), GAPPY),
    "bytes": (WHOLE.astype("S"), WHOLE),
    "long double": (WHOLE.astype(np.longdouble), WHOLE),
}


@pytest.mark.parametrize(("stored", "expected"), STORED.values(), ids=STORED)
def test_numbers_are_read_however_they_are_stored(stored, expected):
    for X in (stored[:, None], pd.DataFrame({"a": pd.Series(stored, dtype=stored.dtype), "b": 0.5, "c": 1})):
        np.testing.assert_allclose(read(X), expected, rtol=1e-15)


def test_types_of_other_libraries():
    np.testing.assert_array_equal(read(pd.DataFrame({"a": GAPPY}).astype(pd.SparseDtype(int, np.nan))), GAPPY)
    np.testing.assert_array_equal(read(pa.table({"a": with_cell("?").astype(str)})), GAPPY)
    np.testing.assert_array_equal(read(WHOLE.astype("M8[s]").astype(">M8[s]")[:, None]), WHOLE)
    np.testing.assert_array_equal(read(WHOLE.astype(">i4")[:, None]), WHOLE)
    polars = pytest.importorskip("polars")
    np.testing.assert_array_equal(read(polars.DataFrame({"a": with_cell(None).tolist()}).cast(polars.Int128)), GAPPY)


def test_a_stray_word_is_named_and_categories_stay_labels():
    with pytest.raises(InputError, match="'a' has 'oops' in data row 1"):
        read(pd.DataFrame({"a": with_cell("oops")}))
    labels = pd.DataFrame({"a": pd.Categorical(WHOLE.astype(str)), "b": [f"{k + 200:03}" for k in WHOLE]})
    assert wrap(labels).read(slice(0, 2))[1].tolist() == [400, 400]


@pytest.mark.parametrize("storage", ["dense", "sparse", "view", "backed"])
def test_anndata_is_its_matrix_with_names(storage, tmp_path):
    anndata = pytest.importorskip("anndata")
    samples, genes = pd.Index([f"s{i}" for i in range(200)], object), pd.Index(list("abcde"), object)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5)).clip(0), samples, genes)
    y = X["b"] + X["d"] > 0.6
    matrix = X.to_numpy() if storage == "dense" else scipy.sparse.csr_matrix(X.to_numpy())
    data = anndata.AnnData(matrix, obs=y.to_frame("y"), var=pd.DataFrame(index=genes))
    if storage == "backed":
        data.write_h5ad(tmp_path / "cells.h5ad")
        data = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    data = data[:, list("abcde")] if storage == "view" else data
    selector = Boruta(random_state=0).fit(data, data.obs["y"].sort_values())
    assert selector.report_.equals(Boruta(random_state=0).fit(X, y).report_)
    reduced = selector.transform(data)
    np.testing.assert_array_equal(reduced.to_df()[["b", "d"]], X[["b", "d"]])
    assert reduced.obs["y"].tolist() == y.tolist()
