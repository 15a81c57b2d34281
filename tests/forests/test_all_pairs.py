"""The test of all pairs against a naive one, and what it adds to a selection."""

import itertools

import numpy as np
import pytest

from gpuboruta import Boruta, InputError
from gpuboruta.data.outputs import pack_planes
from gpuboruta.data.table import read_table
from gpuboruta.forests.fast import all_pairs
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import CPU
from gpuboruta.runtime.pool import LocalPool, Threads


def packed(X, y):
    return pack_table(read_table(X, y), CPU, Threads(1), 0)


def naive_chi_square(a, b, y):
    contrast = variance = 0
    cells = {(i, j): y[(a == i) & (b == j)] for i, j in itertools.product((0, 1), repeat=2)}
    fewest = min(map(len, cells.values()))
    if fewest < 4:
        return 0
    for (i, j), cell in cells.items():
        contrast += cell.mean() * (1 if i == j else -1)
        variance += max(y[a == i].var(), y[b == j].var()) / len(cell)
    return contrast**2 / (variance + abs(contrast * (1 - 2 * y.mean())) / (3 * fewest))


@pytest.mark.parametrize(("n_rows", "n_columns"), [(130, 140), (2500, 12)])
def test_best_pairs_match_a_naive_search(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_columns)) < rng.uniform(0.2, 0.8, n_columns)
    y = rng.random(n_rows) < 0.05 + 0.7 * (X[:, 3] == X[:, -1])
    used = rng.random(n_rows) < 0.9
    expected = np.zeros((n_columns, n_columns))
    for a, b in itertools.combinations(range(n_columns), 2):
        expected[a, b] = expected[b, a] = naive_chi_square(X[used, a], X[used, b], y[used])
    expected[expected <= 2 * np.log(n_columns)] = 0

    table = packed(X, y)
    halves = all_pairs.cut_in_halves(table, pack_planes(used), pack_planes(y))
    spans = slice(0, 7), slice(7, n_columns)
    chi_square, partners = all_pairs.read_pairs(np.maximum(*(all_pairs.score_span(table, halves, s) for s in spans)))
    found = partners >= 0
    assert found.sum() >= 2
    np.testing.assert_allclose(chi_square, expected.max(axis=1), atol=0.01)
    np.testing.assert_allclose(chi_square[found], expected[found, partners[found]], atol=0.01)


@pytest.mark.parametrize("kind", ["even", "rare", "strong_flags", "classes"])
def test_noise_gets_fair_p_values(kind):
    rng, evidence = np.random.default_rng(0), []
    for _ in range(20):
        X, y = rng.normal(size=(600, 200)), rng.random(600) < (0.5 if kind == "even" else 0.05)
        if kind == "strong_flags":
            X[:, :100] = rng.random((600, 100)) < np.where(y, 0.5, 0.03)[:, None]
        pool = LocalPool(packed(X, rng.integers(6, size=600) if kind == "classes" else y), CPU, Threads(1))
        evidence += all_pairs.search_all_pairs(pool, 600, 200, 4).evidence[100:].tolist()
    assert np.mean(np.array(evidence) > -np.log(0.02)) < 0.03


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_faint_pair_is_confirmed(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 600))
    signal = 0.2 * np.sign(X[:, 17] * X[:, 402]) + rng.normal(size=4000)
    y = {"binary": signal > 0, "multiclass": np.array(list("abc"))[np.digitize(signal, [-0.5, 0.5])]}.get(task, signal)
    fitted = Boruta(random_state=0, n_estimators=20).fit(X, y)
    assert {17, 402} <= set(fitted.get_support(indices=True))
    assert fitted.support_.sum() <= 3
    assert "all were tested" in fitted.summary()


def test_the_option_overrules_the_budget(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 30))
    y = X[:, 0] > 0
    assert not Boruta(all_pairs=False).fit(X, y).result_.all_pairs
    monkeypatch.setattr(all_pairs, "_BUDGET", 0)
    assert "not all were tested" in Boruta().fit(X, y).summary()
    assert Boruta(all_pairs=True).fit(X, y).result_.all_pairs


def test_the_budget_follows_the_tables_size():
    shapes = (10**7, 6000), (2000, 9500), (200, 17_000), (10**7, 6500), (200, 20_000), (1000, 200_000)
    assert [all_pairs.count_affordable_questions(*shape) for shape in shapes] == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("options", [{"shadows": "classic"}, {"importance": "gini"}, {"forest": "random_forest"}])
def test_all_pairs_are_refused_where_they_cannot_be_tested(options):
    with pytest.raises(InputError, match="all_pairs"):
        Boruta(all_pairs=True, **options).fit(np.eye(20), np.arange(20) % 2)
