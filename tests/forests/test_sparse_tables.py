"""Sparse tables: packed from their stored values, and tested in batches when they are large."""

import numpy as np
import pytest
from scipy import sparse

from gpuboruta import Boruta, placement
from gpuboruta.data.edges import NORMAL_SCORES
from gpuboruta.data.table import read_table
from gpuboruta.forests.booster.edges import EVEN_BINS
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import CPU
from gpuboruta.runtime.pool import Threads


@pytest.mark.parametrize("rule", [NORMAL_SCORES, EVEN_BINS])
@pytest.mark.parametrize(
    ("n_rows", "dtype"), [(30, np.float64), (700, np.float32), (700, np.int64), (12_000, np.float32)]
)
def test_sparse_columns_give_the_bitsets_of_dense_ones(n_rows, dtype, rule):
    rng = np.random.default_rng(n_rows)
    X = (4 * rng.normal(size=(n_rows, 40)) * (rng.random((n_rows, 40)) < np.geomspace(1e-4, 0.5, 40))).astype(dtype)
    X[:, ::3] = np.abs(X[:, ::3])
    if X.dtype.kind == "f":
        X[rng.integers(n_rows, size=8), rng.integers(40, size=8)] = [np.nan] * 6 + [np.inf, -np.inf]
        X[:, 2] = np.nan
    y, rows = np.arange(n_rows) % 2, rng.permutation(n_rows)[: n_rows * 9 // 10]
    dense, stored = (
        pack_table(read_table(table, y).take(rows), CPU, Threads(2), 0, rule) for table in (X, sparse.csr_array(X))
    )
    for name in ("cuts", "sizes", "missing", "unordered"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(dense, name), name)


def test_a_large_sparse_table_is_tested_in_batches(monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((4000, 600), density=0.03, rng=rng, format="csc")
    y = 6 * X[:, [3, 300, 599]].sum(axis=1) + rng.normal(size=4000)
    monkeypatch.setattr(placement, "_BATCH_BYTES", 1_200_000)
    fitted = Boruta(random_state=0).fit(X, y)
    assert fitted.get_support(indices=True).tolist() == [3, 300, 599]
    assert "in 5 batches" in fitted.result_.notes[0]
    assert 0.4 < fitted.report_["p_value"].median() < 0.7
    assert not Boruta(random_state=0).fit(X.toarray(), y).result_.notes


@pytest.mark.parametrize("n_columns", [1, 6])
def test_repeated_entries_add_up_and_the_matrix_stays_as_it_was(n_columns):
    rng = np.random.default_rng(0)
    rows = rng.integers(100, size=(n_columns, 150)).ravel()
    X = sparse.csc_array((np.ones(len(rows)), rows, 150 * np.arange(n_columns + 1)), shape=(2000, n_columns))
    y, before = rng.normal(size=2000), X.copy()
    assert Boruta(random_state=0).fit(X, y).report_.equals(Boruta(random_state=0).fit(X.toarray(), y).report_)
    assert np.array_equal(X.indices, before.indices)
    assert np.array_equal(X.data, before.data)


def test_huge_integers_leave_the_flags_beside_them_whole():
    rng = np.random.default_rng(0)
    X = (rng.random((3000, 8)) < 0.05) * np.r_[2**60, np.ones(7, int)]
    assert Boruta(random_state=0).fit(sparse.csr_array(X), 2 * X[:, 1] + rng.normal(size=3000)).support_[1]
