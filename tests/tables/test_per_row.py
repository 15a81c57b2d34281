"""Targets and weights reach the rows that they belong to, from any container and in any type."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuboruta import Boruta, InputError, load_report
from gpuboruta.data.per_row import RowIndex
from gpuboruta.data.read_target import read_target
from gpuboruta.data.table import read_table

N = 400
LABELS = {
    "text": pd.Index([f"s{i}" for i in range(N)]),
    "numbers": pd.Index(np.arange(N) + 7),
    "days": pd.date_range("2024-01-01", periods=N),
    "pairs": pd.MultiIndex.from_product([list("ab"), range(N // 2)]),
}


@pytest.fixture
def table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 4)), columns=list("abcd"))
    return X, (X["b"] + X["d"]).round(3)


def report(X, y, sample_weight=None, **options):
    return Boruta(random_state=0, **options).fit(X, y, sample_weight).report_


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_the_same_labels_in_another_order_pair_by_label(table, labels):
    X, y = (part.set_axis(labels) for part in table)
    weights = 1 + X["a"].abs()
    mixed_y, mixed_weights = y.sample(frac=1, random_state=1), weights.sample(frac=1, random_state=2)
    target = read_table(X, mixed_y.to_frame(), sample_weight=mixed_weights).target
    np.testing.assert_array_equal([target.values, target.weights], [y, weights])
    np.testing.assert_array_equal(read_table(X.to_numpy(), y, sample_weight=mixed_weights).target.weights, weights)
    assert RowIndex(N, labels).read_frame(X.iloc[::-1], "covariates").equals(X)


@pytest.mark.parametrize("labels", [*LABELS.values(), pd.Index(np.r_[-1, 1 : N - 1, N])], ids=[*LABELS, "same sum"])
def test_unrelated_labels_pair_by_position(table, labels):
    X, y = table
    np.testing.assert_array_equal(read_table(X, y.set_axis(labels[::-1])).target.values, y)


def test_containers_without_labels_pair_by_position(table):
    X, y = (part.iloc[::-1] for part in table)
    for unlabelled in (y.to_numpy(), y.tolist(), pa.chunked_array([y]), pytest.importorskip("polars").Series(y)):
        np.testing.assert_array_equal(read_table(X, unlabelled).target.values, y)


def test_labels_that_could_pair_either_way_are_refused(table):
    X, y = table
    for pair in ((X, y.iloc[::-1]), (X.iloc[::-1], y)):
        with pytest.raises(InputError, match=r"another order.*y\.loc\[X\.index\].*y\.to_numpy"):
            read_table(*pair)
    twice = np.arange(N) // 2
    with pytest.raises(InputError, match="labels repeat"):
        read_table(X.set_axis(twice), y.set_axis(twice[::-1]))


def with_cell(y, value):
    return pd.Series([value, *y[1:]], dtype=object)


SAME_AMOUNTS = {
    "strings": lambda y: y.astype(str),
    "list of strings": lambda y: [f" {value}" for value in y],
    "one string": lambda y: with_cell(y, str(y[0])),
    "one Decimal": lambda y: with_cell(y, Decimal(str(y[0]))),
    "big-endian": lambda y: y.to_numpy().astype(">f8"),
    "big-endian series": lambda y: pd.Series(y.to_numpy().astype(">f8")),
    "long double": lambda y: y.to_numpy(np.longdouble),
    "long double frame": lambda y: y.astype(np.longdouble).to_frame(),
    "nothing masked": lambda y: np.ma.masked_invalid(y.to_numpy()),
    "sparse": lambda y: pd.arrays.SparseArray(y),
}


@pytest.mark.parametrize("convert", SAME_AMOUNTS.values(), ids=SAME_AMOUNTS)
def test_amounts_are_read_however_they_are_stored(table, convert):
    _, y = table
    target, _ = read_target(convert(y), N, sample_weight=convert(y + 10))
    assert target.task == "regression"
    np.testing.assert_allclose([target.values, target.weights], [y, y + 10], rtol=1e-15)


def test_huge_integers_are_amounts(table):
    y = (table[1] * 1000).round().astype(int)
    np.testing.assert_allclose(read_target(with_cell(y, 10**30), N)[0].values, [1e30, *y[1:]], rtol=1e-15)
    polars = pytest.importorskip("polars")
    np.testing.assert_array_equal(read_target(polars.Series(y).cast(polars.Int128), N)[0].values, y)


@pytest.mark.parametrize("labels", [["1.1", "1.2", "2.1"], ["NA", "EU", "AS"], ["0", "1", "2", "3+"], ["2", "10"]])
def test_a_few_labels_stay_classes(labels):
    y = labels * 20
    target, _ = read_target(y, len(y), class_weight={labels[0]: 2})
    assert target.labels[target.values].tolist() == y
    assert target.weights[: len(labels)].tolist() == [2] + [1] * (len(labels) - 1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda y: with_cell(y, "?"),
        lambda y: with_cell((y > 0).astype(int), "?"),
        lambda y: np.ma.array(y, mask=np.arange(N) == 5),
        lambda y: np.ma.array(y > 0, mask=np.arange(N) == 5),
        lambda y: np.ma.array(np.where(y > 0, "a", "b"), mask=np.arange(N) == 5)[:, None],
    ],
)
def test_a_marked_or_masked_target_is_missing(table, spoil):
    with pytest.raises(InputError, match=f"missing .* 1 of {N}"):
        read_target(spoil(table[1]), N)


@pytest.mark.parametrize("share_written", [1, 0.1])
def test_free_text_is_refused(share_written):
    y = [f"remark no {i}" if i < share_written * 20_000 else "none" for i in range(20_000)]
    with pytest.raises(InputError, match="free text"):
        read_target(y, len(y))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("forest", ["fast", "random_forest"])
def test_a_weight_that_drowns_the_others_is_refused(table, task, forest):
    X, y = table
    with pytest.raises(InputError, match=r"too uneven.*100%.*400 rows count as about 1,"):
        report(X, y > 0 if task == "classification" else y, np.r_[1e6, np.ones(N - 1)], forest=forest)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_merely_heavy_weight_costs_few_rows(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5))
    y = 0.25 * X[:, 0] + rng.normal(size=2000)
    selector = Boruta(random_state=0).fit(X, y > 0 if task == "classification" else y, np.r_[300, np.ones(1999)])
    assert selector.support_[0]
    assert 1500 < selector.result_.n_effective_rows < 2000
    assert f"count as about {selector.result_.n_effective_rows:,}" in selector.summary()


def test_a_tiny_class_may_weigh_much():
    target, _ = read_target(np.arange(5000) < 3, 5000, class_weight="balanced")
    assert target.n_effective_rows == 5000


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize(("dtype", "key"), [(int, 1), (float, 1), (bool, True), (bool, 1), (int, True), (str, "True")])
def test_saved_class_weights_repeat_the_run(table, tmp_path, suffix, dtype, key):
    X, y = table[0], (table[1] > 0).astype(dtype)
    first = Boruta(class_weight={key: 5}, max_iter=10).fit(X, y)
    first.save_report(tmp_path / f"report{suffix}")
    run = load_report(tmp_path / f"report{suffix}").attrs
    assert Boruta(**run["settings"], random_state=run["seed"]).fit(X, y).report_.equals(first.report_)
