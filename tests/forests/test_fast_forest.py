"""The fast forest against a naive one: the same random choices, but on rows, floats and recursion."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from gpuboruta import R2VIM, Boruta
from gpuboruta.data.edges import SAMPLED_ROWS, normal_score_edges
from gpuboruta.data.table import read_table
from gpuboruta.forests.base import Round, Settings
from gpuboruta.forests.fast import bits, selfcheck
from gpuboruta.forests.fast.evidence import marginal_evidence, pooled_evidence, tally_columns, tally_shard
from gpuboruta.forests.fast.forest import FastForest
from gpuboruta.forests.fast.growing import grow_grove
from gpuboruta.forests.fast.kernels import marginal
from gpuboruta.forests.fast.layout import COMBINED, TREND
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import CPU
from gpuboruta.runtime.pool import LocalPool, Threads
from gpuboruta.stats.shadows import Columns


def splitmix(key, counter):
    x = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def below(random, limit):
    return (random >> 32) * limit >> 32


def gini(y):
    return 2 * y.sum() * (1 - y.mean()) if len(y) else 0


def damped_chi_square(y, above):
    n, share, rate = len(y), above.mean(), y.mean()
    excess = y[above].sum() - above.sum() * rate
    variance = n * n / (n - 1) * share * (1 - share) * rate * (1 - rate)
    return excess**2 / (variance + max(0, excess * (1 - 2 * share) * (1 - 2 * rate) / 3))


class NaiveTree:
    def __init__(self, above, unordered, y, columns, shape, key):
        self.above, self.unordered, self.y, self.columns, self.shape = above, unordered, y, columns, shape
        self.key, self.exploring, self.width = key, shape.importance == "evidence", len(columns.sources)
        n_words = -(-len(y) // 64)
        first = min(below(splitmix(key, -4), -(-n_words // shape.block)) * shape.block, n_words - shape.block)
        rows = np.arange(64 * first, min(64 * (first + shape.block), len(y)))
        draws = [[splitmix(splitmix(key, -2), 3 * w + i) for i in range(3)] for w in range(n_words)]
        words = [a | b & c for a, b, c in draws]
        in_bag = np.array([self.exploring or bool(words[row // 64] >> row % 64 & 1) for row in rows.tolist()])
        self.unseen, self.splits, self.means = rows[~in_bag], {}, {}
        self.best, self.gains = np.zeros(self.width), np.zeros(self.width)
        self.grow(0, 0, [rows[:0], rows[in_bag]])

    def is_above(self, column, cut, rows, shift=None):
        shift = self.columns.shifts[column] if shift is None else shift
        return self.above[self.columns.sources[column], cut, (rows + shift) % len(self.y)]

    def score(self, rows, column, cut):
        y, above = self.y[rows], self.is_above(column, cut, rows)
        if len(rows) < self.shape.min_node or y.min() == y.max() or above.all() or not above.any():
            return None
        return damped_chi_square(y, above) if self.exploring else gini(y) - gini(y[above]) - gini(y[~above])

    def grow(self, parent, level, siblings):
        self.means |= {2 * parent + side: self.y[rows].mean() for side, rows in enumerate(siblings) if len(rows)}
        if level == len(self.shape.n_candidates):
            return
        key, tried = splitmix(self.key, parent), []
        for random in (splitmix(key, c) for c in range(self.shape.n_candidates[level])):
            column = below(random, self.width)
            table = bits.NEAR_MEDIAN if self.exploring else bits.BY_RANK
            cut = table[int(self.unordered[self.columns.sources[column]]), random % 64]
            scores = [self.score(rows, column, cut) for rows in siblings]
            self.best[column] = max(self.best[column], sum(score or 0 for score in scores))
            tried.append((scores, column, cut))
        for side, rows in enumerate(siblings):
            valid = [(scores[side], column, cut) for scores, column, cut in tried if scores[side] is not None]
            if valid:
                first_wins = self.exploring and key >> side & 1
                gain, column, cut = valid[0] if first_wins else max(valid, key=lambda v: int(v[0] * 4096 + 1e-7))
                self.splits[2 * parent + side] = column, cut
                self.gains[column] += gain
                above = self.is_above(column, cut, rows)
                self.grow(2 * parent + side, level + 1, [rows[~above], rows[above]])

    def error(self, rows, node=1, shuffled=None, shift=None):
        if node not in self.splits:
            return ((self.y[rows] - self.means[node]) ** 2).sum()
        column, cut = self.splits[node]
        above = self.is_above(column, cut, rows, shift if column == shuffled else None)
        return sum(self.error(rows[above == side], 2 * node + side, shuffled, shift) for side in (0, 1))

    def losses(self):
        most, losses = bits.max_shift(len(self.y)), np.zeros(self.width)
        for column in {column for column, _ in self.splits.values()}:
            shift = 1 + (self.columns.shifts[column] + below(splitmix(self.key, -5 - column), most - 1)) % most
            losses[column] = (self.error(self.unseen, 1, column, shift) - self.error(self.unseen)) / len(self.unseen)
        return losses


def make_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6)))
    y = X[0] + X[1] * X[2] + rng.normal(size=n_rows) > 0.5
    X[3], X[4], X[5] = X[3].mask(X[1] > 1), X[4].round(), pd.Categorical(rng.integers(7, size=n_rows))
    return read_table(X, y)


def naive_cuts(table):
    """Whether each row lies above each cut, from the thresholds and the floats alone."""
    values, n_levels = table.read(slice(None), CPU)
    edges = np.stack([normal_score_edges(column) for column in values])
    edges[np.isnan(values).any(axis=1), -1] = np.inf
    above = ~(values[:, None, :] <= edges[:, :, None])
    above[5] = [[(int(level) & cut).bit_count() % 2 for level in values[5]] for cut in range(1, 16)]
    return above, n_levels > 0


@pytest.mark.parametrize("n_rows", [70, 333, 4500])
@pytest.mark.parametrize("importance", ["evidence", "gini", "permutation", "raw_permutation"])
def test_trees_match_a_naive_forest(importance, n_rows):
    table, threads = make_table(n_rows), Threads(2)
    packed = pack_table(table, CPU, threads, 0)
    settings = Settings(importance=importance, n_estimators=5, max_depth=4)
    forest = FastForest(LocalPool(packed, CPU, threads), settings, 6, table.target.layout, n_rows)
    shifts = np.r_[np.zeros(6), 1, 5, 63, 64, 65, forest.max_shift].astype(np.int32)
    columns = Columns(np.tile(np.arange(6, dtype=np.int32), 2), shifts)
    shape, y = forest.tree_params(columns), table.target.values
    trees = [NaiveTree(*naive_cuts(table), y, columns, shape, splitmix(7, t)) for t in range(5)]
    assert sum(len(tree.splits) for tree in trees) > 10

    if importance == "evidence":
        stacked = Columns(*(part[None] for part in columns))
        found = grow_grove(packed, stacked, np.array([7]), slice(0, 5), shape, TargetView()).best_splits[0] / 4096
        np.testing.assert_allclose(found, np.max([tree.best for tree in trees], axis=0), atol=1e-3)
        return
    found = next(forest.importances([Round(columns, 7)]))
    if importance == "gini":
        np.testing.assert_allclose(found, np.mean([tree.gains for tree in trees], axis=0), atol=1e-3)
        return
    losses = np.array([tree.losses() for tree in trees])
    if importance == "raw_permutation":
        np.testing.assert_allclose(found, losses.mean(axis=0), atol=5e-5)
    else:
        z_scores = losses.mean(axis=0) / np.maximum(losses.std(axis=0), 1e-12) * 5**0.5
        np.testing.assert_allclose(found[losses.std(axis=0) > 1e-3], z_scores[losses.std(axis=0) > 1e-3], atol=0.03)


@pytest.mark.parametrize("n_rows", [2, 63, 64, 65, 1000, 70_000])
def test_tallies_are_the_sums_of_rotated_rows(n_rows):
    table = make_table(max(n_rows, 100)).take(np.arange(n_rows))
    packed, y = pack_table(table, CPU, Threads(1), 0), table.target.values
    columns = Columns(np.arange(6, dtype=np.int32), np.arange(6, dtype=np.int32) * bits.max_shift(n_rows) // 5)
    above, _ = naive_cuts(table)
    rotated = np.stack([np.roll(cuts, -shift, axis=1) for cuts, shift in zip(above, columns.shifts, strict=True)])
    tally = tally_columns(packed, columns, TargetView())
    np.testing.assert_array_equal(tally.sizes[1:].T, rotated.sum(axis=2))
    np.testing.assert_array_equal(tally.sums[0].T, rotated @ y)


def stored_cuts(X, y):
    packed = pack_table(read_table(X, y), CPU, Threads(1), 0)
    return np.unpackbits(packed.cuts.view(np.uint8), axis=2, bitorder="little")[:, :, : len(y)]


def test_a_gap_outside_the_sampled_rows_gets_the_last_bin_to_itself():
    X = np.random.default_rng(0).normal(size=(SAMPLED_ROWS + 100, 2))
    X[-3, 0] = np.nan
    last_cut = stored_cuts(X, np.arange(len(X)) % 2)[:, -1]
    assert np.flatnonzero(last_cut[0]).tolist() == [len(X) - 3]
    assert last_cut[1].sum() > 10


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_layout_gives_the_same_cuts(dtype):
    X, y = np.random.default_rng(0).normal(size=(150, 37)).astype(dtype), np.arange(150) % 2
    unaligned = np.frombuffer(b"-" + X.tobytes(), dtype, offset=1).reshape(X.shape)
    for twin in (np.asfortranarray(X), X[::-1, ::-1].copy()[::-1, ::-1], np.repeat(X, 3, axis=0)[::3], unaligned):
        np.testing.assert_array_equal(stored_cuts(twin, y), stored_cuts(X, y))


def test_bins_are_the_number_of_cuts_below():
    table = make_table(333)
    bins = bits.read_bins(pack_table(table, CPU, Threads(1), 0).cuts[:5])
    np.testing.assert_array_equal(bins[:, :333], naive_cuts(table)[0][:5].sum(axis=1))


def test_concurrent_fits_leave_the_blas_threads_as_they_were():
    X = np.random.default_rng(0).normal(size=(100_000, 6))
    selectors = [Boruta(max_iter=1, n_estimators=1, device="cpu") for _ in range(12)]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda selector: selector.fit(X, X.sum(axis=1)), selectors))
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}


def test_evidence_is_close_to_minus_log_p_of_the_usual_tests():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = pd.DataFrame({"flag": rng.random(4000) < 0.45 + 0.1 * y, "trend": rng.normal(size=4000) + 0.2 * y})
    X["level"] = pd.Categorical(
        np.where(rng.random(4000) < 0.1, 2 * rng.integers(4, size=4000) + y, rng.integers(8, size=4000))
    )
    packed = pack_table(read_table(X, y), CPU, Threads(1), 0)
    evidence = marginal_evidence(packed, Columns.real(np.arange(3)), TargetView())
    flag, level = (stats.chi2_contingency(pd.crosstab(X[c], y), correction=False).pvalue for c in ("flag", "level"))
    assert evidence[COMBINED, 0] == pytest.approx(-np.log(flag), rel=0.01)
    assert evidence[COMBINED, 2] == pytest.approx(-np.log(level / 0.5), rel=0.02)
    assert evidence[TREND, 1] == pytest.approx(-np.log(stats.pearsonr(X["trend"], y).pvalue), rel=0.1)


@pytest.mark.parametrize("selector", [Boruta(), Boruta(importance="gini", max_iter=20), R2VIM(n_runs=2)], ids=repr)
def test_one_seed_gives_one_answer_at_any_thread_count(selector, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 60))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=2000)
    reports = []
    for n_threads in (1, 2, 5):
        monkeypatch.setattr("gpuboruta.engine.count_threads", lambda _, count=n_threads: count)
        reports.append(selector.set_params(random_state=3, device="cpu").fit(X, y).report_)
    assert reports[0].equals(reports[1])
    assert reports[0].equals(reports[2])
    assert not reports[0].equals(selector.set_params(random_state=4).fit(X, y).report_)


def test_checksum_for_cards_is_the_cpus():
    assert selfcheck.checksum(CPU) == selfcheck.CHECKSUM


def test_sums_of_either_type_share_one_compiled_test():
    """Shards pool their sums as floats. Numba 0.60 could take one signature for the other."""
    rng = np.random.default_rng(0)
    table = read_table(rng.normal(size=(200, 3)), rng.integers(2, size=200), "auto", None, None)
    packed = pack_table(table.sample(rng), CPU, Threads(1), 0)
    columns = Columns.real(np.arange(3))
    pooled = pooled_evidence([tally_shard(packed, columns, TargetView())], exact_trend=False)
    np.testing.assert_allclose(pooled, marginal_evidence(packed, columns, TargetView()), atol=1e-9)
    assert len(marginal._test_columns.signatures) == 1
