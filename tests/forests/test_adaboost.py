"""AdaBoost importance against R's adabag and rpart, and against naive searches."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuboruta.errors import InputError
from gpuboruta.forests.adaboost import AdaBoostSettings, boost
from gpuboruta.forests.adaboost.splits import Sample
from gpuboruta.forests.adaboost.tree import TreeGrower

DATA = Path(__file__).parents[1] / "data"
REFERENCE = Path(__file__).parents[3] / "shared" / "reference" / "adabag"
SYNTHETIC = json.loads((DATA / "adabag_synthetic.json").read_text())
CONTROLS = {
    "stump": {"maxdepth": 1, "cp": -1, "minsplit": 0},
    "depth3": {"maxdepth": 3, "cp": -1, "minsplit": 0},
    "default": {},
}
STUMP = CONTROLS["stump"]
CARET_FLAGS = {
    "importance_surrogates": {"surrogates": True},
    "importance_competes": {"competes": True},
    "importance_surrogates_competes": {"surrogates": True, "competes": True},
}

needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="the third-party tables are not here")


def read_table(path):
    """Return the values, level counts and labels of a CSV file whose text columns are factors."""
    frame = pd.read_csv(path)
    labels = pd.factorize(frame.pop("target"), sort=True)[0]
    values, n_levels = np.empty(frame.shape[::-1]), np.zeros(frame.shape[1], int)
    for j, (_, column) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(column):
            values[j] = column
        else:
            codes, levels = pd.factorize(column, sort=True)
            values[j], n_levels[j] = np.where(codes < 0, np.nan, codes), len(levels)
    return values, n_levels, labels


def synthetic():
    return read_table(DATA / "adabag_synthetic.csv")


def synthetic_with_factors_and_holes():
    """The table and weights behind the fixture's `rpart_mixed` values."""
    values, _, labels = synthetic()
    x0, x1, x2, x3, x4, _ = values
    factors = [np.digitize(x1, [-1.5, -1, -0.5, 0, 0.5, 1, 1.5]) * 3 % 8, x2 * x3 > 0, x0 + x4 / 20 > 0]
    values = np.vstack([x0, x0 + x1, x2.round(1), x3, *factors])
    values[np.arange(values.size).reshape(values.shape) % 13 == 0] = np.nan
    return (values, np.array([0, 0, 0, 0, 8, 2, 2]), labels), 0.1 + np.arange(600) * math.sqrt(2) % 1


def run(table, seed=0, sample_weight=None, **options):
    values, n_levels, labels = table
    settings = AdaBoostSettings(**{"boos": False, **options})
    rng = np.random.default_rng(seed)
    return boost(values, n_levels, labels, labels.max() + 1, settings, rng, sample_weight)


def grow(table, weights, counts, **options):
    values, n_levels, labels = table
    grower = TreeGrower(values, n_levels, labels.max() + 1, AdaBoostSettings(**options).tree_control(len(values)))
    return grower.grow(Sample(labels.astype(np.uint32), weights, counts))


def one_column(column, labels, n_levels=0):
    return np.array([column], dtype=float), np.array([n_levels]), np.asarray(labels, dtype=int)


def assert_matches_r(table, control, case, caret_flags=True):
    options = {"coeflearn": case["coeflearn"], "mfinal": case["mfinal"], **CONTROLS[control]}
    result = run(table, **options)
    for name in {"importance", "tree_weights", "gains"} & case.keys():
        assert_allclose(getattr(result, name), case[name], rtol=0, atol=1e-6, err_msg=name)
    for name in CARET_FLAGS.keys() & case.keys() if caret_flags else ():
        importance = run(table, **options, **CARET_FLAGS[name]).importance
        assert_allclose(importance, case[name], rtol=0, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("case", SYNTHETIC["adabag"], ids=lambda case: "{control}-{coeflearn}-{mfinal}".format(**case))
def test_synthetic_matches_adabag(case):
    assert_matches_r(synthetic(), case["control"], case)


@pytest.mark.parametrize("case", SYNTHETIC["rpart_mixed"], ids=["2 classes", "3 classes"])
def test_factors_and_missing_values_match_rpart(case):
    (values, n_levels, labels), weights = synthetic_with_factors_and_holes()
    table = values, n_levels, np.minimum(labels, case["n_classes"] - 1)
    plain = run(table, sample_weight=weights, mfinal=1, cp=0.002)
    assert_allclose(plain.gains[0], case["gains"], atol=1e-9)
    assert_allclose(plain.tree_weights[0], math.log(1 / case["error"] - 1) / 2)
    caret = run(table, sample_weight=weights, mfinal=1, cp=0.002, surrogates=True, competes=True)
    assert_allclose(caret.gains[0], case["gains_surrogates_competes"], atol=1e-9)


def read_reference(dataset, control):
    cases = json.loads((REFERENCE / f"adabag_{dataset}_{control}.json").read_text())["cases"]
    return read_table(REFERENCE / f"input_{dataset}.csv"), cases


@needs_reference
@pytest.mark.parametrize(
    ("dataset", "control"), [("sonar", "stump"), ("vehicle", "stump"), ("housevotes84", "default")]
)
def test_public_tables_match_adabag(dataset, control):
    table, cases = read_reference(dataset, control)
    for case in cases:
        assert_matches_r(table, control, case)


@needs_reference
def test_vehicle_at_depth_three_matches_adabag():
    table, cases = read_reference("vehicle", "depth3")
    for case in cases:
        if case["coeflearn"] == "Breiman":
            # Ties for the last credited place decide the caret variants here.
            assert_matches_r(table, "depth3", case, caret_flags=False)


def same_but_for_ties(nodes, node, r_splits, r_node):
    """Compare two subtrees' gains, going no deeper than a node where equal gains chose different columns."""
    left = nodes.left_child[node]
    if not left or r_node not in r_splits:
        return not left and r_node not in r_splits
    feature, improve = r_splits[r_node]
    if not math.isclose(nodes.earnings[node, 0], improve, rel_tol=1e-9, abs_tol=1e-15):
        return False
    return feature != nodes.earners[node, 0] or any(
        same_but_for_ties(nodes, first, r_splits, 2 * r_node)
        and same_but_for_ties(nodes, second, r_splits, 2 * r_node + 1)
        for first, second in [(left, left + 1), (left + 1, left)]
    )


@needs_reference
@pytest.mark.parametrize("dataset", ["iris", "sonar", "vehicle", "synthetic"])
@pytest.mark.parametrize("control", CONTROLS)
def test_trees_on_adabags_weights_differ_only_at_ties(dataset, control):
    table, cases = read_reference(dataset, control)
    labels = table[2]
    ones = np.ones(len(labels))
    for case in (case for case in cases if "splits" in case):
        useless = 1 - 1 / (labels.max() + 1) if case["coeflearn"] == "Zhu" else 0.5
        weights = ones / len(labels)
        for m, splits in enumerate(case["splits"]):
            r_splits = {k: (j, g) for k, j, g in zip(splits["node"], splits["feature"], splits["improve"], strict=True)}
            assert same_but_for_ties(grow(table, weights, ones, **CONTROLS[control]).nodes, 0, r_splits, 1)
            missed = np.array(list(case["tree_predictions"][m]), dtype=int) != labels
            reset = not 0 < case["tree_errors"][m] < useless
            weights = ones if reset else weights * np.exp(case["tree_weights"][m] * missed)
            weights = weights / weights.sum()


def naive_gain(goes_left, labels, weights):
    def purity(rows):
        return (np.bincount(labels[rows], weights[rows]) ** 2).sum() / weights[rows].sum()

    return purity(goes_left) + purity(~goes_left) - purity(slice(None))


@pytest.mark.parametrize(("n_levels", "n_classes"), [(2, 3), (7, 4), (12, 3), (13, 2)])
def test_category_split_is_the_best_subset(n_levels, n_classes):
    rng = np.random.default_rng(n_levels)
    codes, labels = rng.permutation(200) % n_levels, rng.integers(n_classes, size=200)
    weights = rng.dirichlet(np.ones(200))
    subsets = [np.array([*subset, False]) for subset in itertools.product([True, False], repeat=n_levels - 1)]
    best = max(naive_gain(subset[codes], labels, weights) for subset in subsets if subset.any())
    result = run(one_column(codes, labels, n_levels + 3), sample_weight=weights, mfinal=1, **STUMP)
    assert_allclose(result.gains, [[best]])


def test_hundreds_of_levels_with_many_classes_are_separated():
    rng = np.random.default_rng(0)
    codes = rng.integers(500, size=3000)
    labels = rng.integers(5, size=500)[codes]
    tree = grow(one_column(codes, labels, 500), np.ones(3000), np.ones(3000), maxdepth=4)
    assert_array_equal(tree.predictions, labels)


def test_bootstrap_counts_act_as_repeated_rows():
    (values, n_levels, labels), _ = synthetic_with_factors_and_holes()
    counts = np.random.default_rng(0).poisson(1, size=600)
    rows = np.repeat(np.arange(600), counts)
    options = {"cp": 0.002, "surrogates": True, "competes": True}
    counted = grow((values, n_levels, labels), counts * 1.0, counts * 1.0, **options)
    ones = np.ones(len(rows))
    repeated = grow((values[:, rows], n_levels, labels[rows]), ones, ones, **options)
    assert_allclose(counted.gains, repeated.gains)
    assert_array_equal(counted.predictions[rows], repeated.predictions)


def test_rows_outside_the_sample_are_cut_at_the_midpoint():
    counts = np.array([1.0, 0, 0, 0, 1])
    tree = grow(one_column([0, 4.9, 5, 5.1, 10], [0, 1, 0, 0, 1]), counts, counts, **STUMP)
    assert_array_equal(tree.predictions, [0, 0, 1, 1, 1])


def test_a_level_outside_the_sample_follows_the_surrogate():
    labels = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    values = np.array([[0, 0, 0, 0, 1, 1, 1, 2], [0, 0, 0, 9, 9, 9, 9, 9]], dtype=float)
    counts = np.array([1.0, 1, 1, 1, 1, 1, 1, 0])
    table = values, np.array([3, 0]), labels
    assert grow(table, counts, counts, **STUMP).predictions[-1] == 1
    assert grow(table, counts, counts, maxsurrogate=0, **STUMP).predictions[-1] == 0


def test_bootstrap_is_seeded_and_finds_the_signal():
    first, again, other = (run(synthetic(), seed, boos=True, mfinal=30) for seed in (1, 1, 2))
    assert_array_equal(first.gains, again.gains)
    assert not np.array_equal(first.gains, other.gains)
    assert first.importance.sum() == pytest.approx(100)
    assert first.importance[:4].min() > first.importance[4:].max()


def test_bootstrap_draws_again_for_a_split():
    # One draw in three misses the only row of class 1.
    labels = np.arange(30) == 0
    assert run(one_column(labels, labels), boos=True, mfinal=30, **STUMP).gains.all()


@pytest.mark.parametrize("boos", [True, False])
def test_a_table_without_a_split_gives_zeros(boos):
    values = np.array([np.ones(40), np.full(40, np.nan), np.zeros(40), np.full(40, np.nan)])
    result = run((values, np.array([0, 0, 1, 1]), np.arange(40) % 2), boos=boos, mfinal=3)
    assert_array_equal(result.importance, np.zeros(4))
    assert_allclose(result.tree_weights, 0.0020000027, rtol=1e-7)


@pytest.mark.parametrize(
    "pair",
    [(-np.inf, np.inf), (-np.inf, 0), (0, np.inf), (1, np.nextafter(1, 2)), (1e308, 1.7e308), (0, 5e-324)],
)
def test_extreme_values_separate_perfectly(pair):
    labels = np.arange(40) % 2
    result = run(one_column(np.array(pair)[labels], labels), mfinal=2)
    assert_allclose(result.gains, 0.5)
    assert_allclose(result.tree_weights, 3.4533774)


def test_equal_gains_go_to_the_first_column():
    values, _, labels = synthetic()
    result = run((np.vstack([values, -values]), np.zeros(12, int), labels), mfinal=20, **STUMP)
    assert not result.importance[6:].any()


def test_rows_of_zero_weight_are_absent():
    (values, n_levels, labels), weights = synthetic_with_factors_and_holes()
    weights[400:] = 0
    weighted = run((values, n_levels, labels), sample_weight=7 * weights, mfinal=10)
    dropped = run((values[:, :400], n_levels, labels[:400]), sample_weight=weights[:400], mfinal=10)
    assert_allclose(weighted.gains, dropped.gains)


def test_float32_agrees_and_inputs_are_left_alone():
    (values, n_levels, labels), weights = synthetic_with_factors_and_holes()
    narrow = values.astype(np.float32)
    wide, weights_before = narrow.astype(np.float64), weights.copy()
    results = [run((v, n_levels, labels), sample_weight=weights, boos=True, mfinal=5) for v in (narrow, wide)]
    assert_array_equal(results[0].gains, results[1].gains)
    assert_array_equal(wide, values.astype(np.float32))
    assert_array_equal(weights, weights_before)
    assert wide.flags.writeable


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (20, 7)),
        ({"minsplit": 10}, (10, 3)),
        ({"minbucket": 5}, (15, 5)),
        ({"minsplit": 4, "minbucket": 9}, (4, 9)),
    ],
)
def test_minsplit_and_minbucket_follow_each_other(options, expected):
    control = AdaBoostSettings(**options).tree_control(3)
    assert (control.minsplit, control.minbucket) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("coeflearn", "breiman"),
        ("boos", "yes"),
        ("competes", 1),
        ("mfinal", 0),
        ("mfinal", 2.5),
        ("maxdepth", 31),
        ("maxdepth", True),
        ("minsplit", -1),
        ("minbucket", "7"),
        ("maxcompete", -1),
        ("maxsurrogate", None),
        ("cp", math.nan),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        AdaBoostSettings(**{name: value})


def test_one_class_is_refused():
    with pytest.raises(InputError, match="two classes"):
        run(one_column([1, 2, 3], [0, 0, 0]))
