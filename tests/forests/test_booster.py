"""The booster against plain NumPy in floating point."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import log_loss

from gpuboruta.data.table import read_table
from gpuboruta.forests.booster.binned import bin_table
from gpuboruta.forests.booster.candidates import SHAPE_COST, GainScanner, measure_associations
from gpuboruta.forests.booster.constants import GRADIENT_UNIT, MAX_RATE, ORDERED, STRETCH, UNORDERED, WITH_MISSING
from gpuboruta.forests.booster.details import read_detail
from gpuboruta.forests.booster.gradient_boosting import Booster, BoostParams
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.forests.booster.loss_functions import choose_loss
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import CPU
from gpuboruta.runtime.pool import Threads


def make_booster(task, seed=0, n_rows=1500, weighted=False, **params):
    """On 19 columns, of which the first four matter: a number, one with gaps, a category and a flag."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 19)))
    levels, gaps = rng.integers(6, size=n_rows), rng.random(n_rows) < 0.2
    signal = X[0] * (1 + (X[3] > 0)) + np.where(gaps, -2, X[1]) + levels % 3 + rng.normal(size=n_rows)
    X[1], X[2], X[3] = X[1].mask(gaps), pd.Categorical(levels), X[3] > 0
    y = {"number": signal, "two": signal > 1, "three": np.digitize(signal, [0, 2])}[task]
    table = read_table(X, y, sample_weight=rng.uniform(0.1, 3, n_rows) if weighted else None)
    binned = bin_table(pack_table(table, CPU, Threads(1), 0), rng.random(n_rows) < 0.2, Threads(2))
    loss = choose_loss(table.target.take(binned.rows), binned.n_train, rng)
    return X.iloc[binned.rows], Booster(binned, loss, BoostParams(**params))


def bins_of(table):
    return np.array(
        [table.bins[j // 16] >> np.uint64(4 * (j % 16)) & np.uint64(15) for j in range(table.n_columns)], int
    )


def gradients_of(booster, scores):
    mean, slope = booster.loss.curves[0](scores)
    return (booster.loss.targets - mean) * booster.loss.weights, slope * booster.loss.weights


def naive_split(booster, column, bins, g, h, rule):
    """The gain beyond chance of a column's best split of these rows, and the bins on one side of it."""
    ridge, least, dispersion = rule[:3] / GRADIENT_UNIT
    kind, filled = booster.table.kinds[column], np.unique(bins).tolist()
    excess = g - h * g.sum() / max(h.sum(), 1e-300)
    orders = [filled]
    if kind == UNORDERED:
        orders = [sorted(filled, key=lambda b: excess[bins == b].sum() / (h[bins == b].sum() + ridge))]
    elif kind == WITH_MISSING and 15 in filled:
        orders.append([15, *filled[:-1]])
    best = 0, []
    for order, count in itertools.product(orders, range(1, len(filled))):
        inside = np.isin(bins, order[:count])
        sides = h[inside].sum(), h[~inside].sum()
        gain = excess[inside].sum() ** 2 * sum(1 / (side + ridge) for side in sides)
        if min(sides) >= least and gain > best[0]:
            best = gain, order[:count]
    return max(best[0] / dispersion - booster.chance[kind, len(filled)], 0), best[1]


def naive_tree(booster, columns, g, h, rule, rows, depth):
    """What one tree adds to the score of each row in the mask `rows`, and zero elsewhere."""
    bins, params = bins_of(booster.table), booster.params
    train = rows & (np.arange(len(rows)) < booster.table.n_train)
    if depth:
        offers = [(*naive_split(booster, j, bins[j, train], g[train], h[train], rule), j) for j in columns]
        gain, side, column = max(offers, key=lambda offer: offer[0])
        if gain > params.min_gain:
            inside = np.isin(bins[column], side)
            return sum(naive_tree(booster, columns, g, h, rule, rows & part, depth - 1) for part in (inside, ~inside))
    step = g[train].sum() / (h[train].sum() + rule[0] / GRADIENT_UNIT)
    chi_square = step * g[train].sum() / (rule[2] / GRADIENT_UNIT)
    return rows * step * (params.rate + (MAX_RATE - params.rate) * chi_square / (chi_square + params.sure))


@pytest.mark.parametrize("n_rows", [5, 64, 1500])
def test_bins_keep_order_levels_and_gaps(n_rows):
    X, booster = make_booster("number", n_rows=n_rows)
    bins = bins_of(booster.table)
    for j in (0, 15, 16, 18):
        assert (np.diff(bins[j][np.argsort(X[j].to_numpy())]) >= 0).all()
    if n_rows > 100:
        assert booster.table.kinds[:4].tolist() == [ORDERED, WITH_MISSING, UNORDERED, ORDERED]
        assert len(set(bins[18])) == 16
        np.testing.assert_array_equal(bins[1] == 15, X[1].isna())
        np.testing.assert_array_equal(bins[2], X[2].cat.codes)


@pytest.mark.parametrize(("n_columns", "n_slots"), [(3, 1), (7, 4), (35, 16)])
def test_sums_by_bin_hold_the_largest_gradients(n_columns, n_slots):
    rng, n_rows = np.random.default_rng(0), 2 * STRETCH + 50
    words = rng.integers(2**63, size=(3, n_rows), dtype=np.uint64) << np.uint64(4)
    g, h = rng.integers(-(2**19) + 1, -(2**19) + 9, (2, n_rows)), rng.integers(2**15 + 1, size=(2, n_rows))
    slots = rng.integers(n_slots, size=(2, n_rows), dtype=np.uint8)
    sums = launch.sum_bins(words, n_columns, (g << 32) + h, slots + np.uint8(n_slots), n_slots, slice(7, n_rows))
    for output, j, field in itertools.product(range(2), range(n_columns), range(2)):
        cells = 16 * slots[output].astype(int) + (words[j // 16] >> np.uint64(4 * (j % 16)) & np.uint64(15)).astype(int)
        expected = np.bincount(cells[7:], (g, h)[field][output, 7:], 16 * n_slots)
        np.testing.assert_array_equal(sums[output, j, :, :, field].ravel(), expected)


@pytest.mark.parametrize(("task", "weighted"), [("number", False), ("number", True), ("two", True), ("three", False)])
def test_trees_are_those_of_a_naive_booster(task, weighted):
    _, booster = make_booster(task, weighted=weighted, n_trees=2, depth=3)
    columns, everything = (17, 0, 1, 2, 3), slice(None)
    scores = booster.predict(booster.empty, everything)
    for _ in range(2):
        by_output = zip(*gradients_of(booster, scores), booster.empty.rules, strict=True)
        scores = scores + [naive_tree(booster, columns, g, h, rule, h > 0, 3) for g, h, rule in by_output]
    assert scores.std(axis=1).max() > 0.4
    np.testing.assert_allclose(booster.predict(booster.refit(booster.empty, columns), everything), scores, atol=0.01)


def test_gains_are_those_of_a_naive_search_of_the_trees_nodes():
    _, booster = make_booster("two")
    model, bins, n_train = booster.refit(booster.empty, (0, 3)), bins_of(booster.table), booster.table.n_train
    (g,), (h,) = gradients_of(booster, booster.predict(model, slice(None)))

    def best_use(column, tree, rows, node):
        here = naive_split(booster, column, bins[column, rows], g[rows], h[rows], model.rules[0])[0]
        if (filled := np.bincount(bins[column, rows]) > 0).sum() > 1:
            excess, sizes = (
                np.bincount(bins[column, rows], x[rows]) for x in (g - h * g[rows].sum() / h[rows].sum(), h)
            )
            ridge, _, dispersion = model.rules[0, :3] / GRADIENT_UNIT
            here = max(here, (excess**2 / (sizes + ridge / 4)).sum() / dispersion - SHAPE_COST * (filled.sum() - 1))
        if node >= 8:
            return here
        place, mask = tree[0, node]
        second = mask >> bins[model.columns[place]] & 1 > 0
        children = (rows & ~second, 2 * node), (rows & second, 2 * node + 1)
        return max(here, sum(best_use(column, tree, *child) for child in children))

    train = np.arange(len(g)) < n_train
    expected = [np.mean([best_use(column, tree, train, 1) for tree in model.trees[:3]]) for column in range(6)]
    gains = GainScanner(booster, np.random.default_rng(0)).measure(model)
    np.testing.assert_allclose(gains[:6], expected, rtol=0.01, atol=0.1)
    assert min(gains[1:3]) > 3 * max(gains[4:])


@pytest.mark.parametrize("task", ["number", "two"])
def test_integer_losses_order_models_as_the_true_ones_do(task):
    _, booster = make_booster(task, weighted=True)
    models = [booster.empty, *(booster.refit(booster.empty, columns) for columns in [(2,), (0,), (0, 1, 2, 3)])]
    for field, rows in (("total_loss", slice(None)), ("held_loss", slice(booster.table.n_train, None))):
        true = np.array(
            [booster.loss.per_row(booster.predict(m, rows), rows) @ booster.loss.weights[rows] for m in models]
        )
        found = np.array([getattr(model, field) for model in models])
        np.testing.assert_allclose(*((x - x[0]) / (x[-1] - x[0]) for x in (found, true)), atol=0.005)


def test_log_loss_of_several_classes_is_scikit_learns():
    _, booster = make_booster("three")
    scores = booster.predict(booster.refit(booster.empty, (0, 1)), slice(None))
    chances = 1 / (1 + np.exp(-scores.T))
    expected = log_loss(booster.loss.targets.argmax(axis=0), chances / chances.sum(axis=1, keepdims=True))
    assert booster.loss.per_row(scores, slice(None)).mean() == pytest.approx(expected)


def test_cox_loss_is_the_partial_likelihood():
    rng = np.random.default_rng(0)
    times, events, scores = rng.integers(1, 30, 200), rng.random(200) < 0.6, rng.normal(size=200)
    target = read_table(np.zeros((200, 1)), np.rec.fromarrays([events, times], names="event,time")).target
    loss, held = choose_loss(target, 120, rng), np.arange(120, 200)
    terms = [np.log(np.exp(scores[held][times[held] >= times[i]]).sum()) - scores[i] for i in held if events[i]]
    assert loss.per_row((scores + loss.baselines)[:, 120:], slice(120, None)).sum() == pytest.approx(sum(terms))


def test_stretches_of_a_tall_table_teach_as_much_as_the_whole():
    def held_out_loss(n_rows):
        _, booster = make_booster("number", n_rows=20_000, fewest_rows=n_rows, most_rows=n_rows)
        rows = slice(booster.table.n_train, None)
        model = booster.converge(booster.refit(booster.empty, (0, 1, 2, 3)))
        return booster.loss.per_row(booster.predict(model, rows), rows).mean()

    assert 1 < held_out_loss(20_000) < 1.25
    assert 1 < held_out_loss(5000) < 1.3


def test_associations_are_pearsons_chi_square():
    _, booster = make_booster("two")
    bins = bins_of(booster.table)
    tests = [chi2_contingency(pd.crosstab(bins[1], other), correction=False) for other in bins]
    expected = [(test.statistic - test.dof) / bins.shape[1] for test in tests]
    np.testing.assert_allclose(measure_associations(booster.table, 1), expected, atol=1e-12)


def test_a_detail_orders_values_within_their_bins():
    X, booster = make_booster("number", n_rows=6000)
    bins, source = bins_of(booster.table), read_table(X.sort_index(), np.arange(6000))
    for column in (1, 17):
        fine, values = 16 * bins[column] + read_detail(booster.table, source, column), X[column].to_numpy()
        assert (np.diff(fine[np.argsort(values)]) >= 0).all()
        assert np.bincount(fine[~np.isnan(values)]).max() < 6000 / 70
    assert read_detail(booster.table, source, 2) is None
    assert read_detail(booster.table, source, 3) is None
