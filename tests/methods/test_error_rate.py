"""What `alpha`, `p_value` and `q_value` promise. The many-seed versions are in benchmarks/error_rates.py."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier

from gpuboruta import R2VIM, Boruta, InputError, PermutationTest, Vita
from gpuboruta.data.kinds import column_kinds
from gpuboruta.data.table import read_table
from gpuboruta.stats.p_values import holm
from gpuboruta.stats.tails import evidence_p_values, p_values_by_kind


def fit(X, y, selector=Boruta, seed=0, **options):
    return selector(random_state=seed, n_jobs=1, **options).fit(X, y)


def shifted_genes(seed, n_rows, n_genes, n_shifted, shift):
    X, y = np.random.default_rng(seed).normal(size=(n_rows, n_genes)), np.arange(n_rows) % 2
    X[:, :n_shifted] += shift * y[:, None]
    return X, y


def test_tails_reach_far_beyond_the_shadows():
    rng, scores = np.random.default_rng(0), np.array([0.5, 2, 8, 14])
    np.testing.assert_allclose(evidence_p_values(scores, rng.exponential(size=8000)), np.exp(-scores), rtol=0.15)
    null, kinds = rng.exponential(size=(4000, 2)) ** 2 * [1, 100], np.array([0, 1])
    narrow, wide = p_values_by_kind(np.array([64.0, 64.0]), kinds, null, kinds)
    assert np.exp(-8) / 3 < narrow < np.exp(-8) * 3
    assert wide == pytest.approx(np.exp(-0.8), rel=0.1)


def test_holm_counts_only_the_columns_that_have_not_passed():
    np.testing.assert_allclose(holm(np.array([0.04, 0.001, 0.9, 0.03])), [0.09, 0.004, 0.9, 0.09])


@pytest.mark.parametrize("n_classes", [2, 4, 0])
def test_p_values_are_uniform_on_noise(n_classes):
    rng = np.random.default_rng(n_classes)
    X, y = rng.normal(size=(150, 3000)), rng.integers(n_classes, size=150) if n_classes else rng.normal(size=150)
    p_values = fit(X, y).report_["p_value"]
    assert stats.kstest(p_values, "uniform").statistic < 0.1
    assert 0.003 < (p_values < 0.01).mean() < 0.015


@pytest.mark.parametrize("options", [{}, {"importance": "gini", "n_estimators": 20}])
def test_few_runs_on_noise_confirm_anything(options):
    tables = (shifted_genes(seed, 80, 40, 0, 0) for seed in range(100))
    assert sum(fit(X, y, seed=seed, **options).support_.any() for seed, (X, y) in enumerate(tables)) <= 9


def test_heats_find_shifted_genes_and_little_noise():
    runs = [fit(*shifted_genes(seed, 60, 400, 5, 1.8), seed=seed, importance="gini").support_ for seed in range(40)]
    assert np.mean([support[:5].sum() for support in runs]) > 4.5
    assert sum(support[5:].any() for support in runs) <= 5


@pytest.mark.parametrize(("max_iter", "rounds"), [(100, {6, 12, 24}), (7, {6, 7}), (2, {2})])
def test_low_scorers_leave_after_each_heat(max_iter, rounds):
    fitted = fit(*shifted_genes(0, 60, 1000, 5, 3), importance="gini", max_iter=max_iter)
    assert set(fitted.report_["rounds"]) == rounds
    assert fitted.report_["rounds"].equals(fitted.history_.count()[fitted.report_.index].astype(np.int32))
    assert (fitted.report_["rounds"].iloc[:5] == fitted.n_iter_).all()


@pytest.mark.parametrize(
    ("max_features", "options", "has_heats"),
    [("sqrt", {}, True), (None, {}, False), ("sqrt", {"max_features": 0.5}, False)],
)
def test_only_forests_that_try_few_columns_run_heats(max_features, options, has_heats):
    forest = RandomForestClassifier(20, max_features=max_features)
    fitted = fit(*shifted_genes(0, 40, 300, 5, 3), forest=forest, **options)
    assert fitted.history_.isna().any(axis=None) == has_heats


def test_a_column_that_passes_only_by_false_discovery_rate_is_tentative():
    X, y = shifted_genes(0, 60, 1000, 100, 1.0)
    strict, lenient = fit(X, y), fit(X, y, correction="fdr")
    assert strict.support_weak_.sum() > 10
    np.testing.assert_array_equal(lenient.support_, strict.support_ | strict.support_weak_)
    report = lenient.report_
    np.testing.assert_allclose(report["q_value"], stats.false_discovery_control(report["p_value"]))
    assert strict.result_.settings["alpha"] == 0.05
    assert fit(X[:, :5], y, shadows="classic").result_.settings["alpha"] == 0.01
    with pytest.raises(InputError, match="correction"):
        fit(X, y, shadows="classic", correction="fdr")


@pytest.mark.parametrize("selector", [Boruta, PermutationTest])
@pytest.mark.parametrize("n_rows", [100, 1000])
def test_bystanders_of_strong_columns_are_not_confirmed(selector, n_rows):
    X, y = shifted_genes(1, n_rows, 60, 5, 2.5)
    X[:, :25] += 1.3 * np.random.default_rng(2).normal(size=(n_rows, 1))
    assert fit(X, y, selector).get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


def test_larger_effects_rank_higher():
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(300, 21))
        report = fit(X[:, :20], X[:, :3] @ [4, 2, 1] + 0.5 * X[:, 20], seed=seed).report_
        assert report.index[:3].tolist() == ["x0", "x1", "x2"]


@pytest.mark.parametrize("selector", [Boruta, Vita, R2VIM, PermutationTest])
def test_too_few_rows_are_named(selector):
    options = {"n_permutations": 20} if selector is PermutationTest else {}
    fitted = fit(*shifted_genes(0, 10, 2000, 0, 0), selector, **options)
    assert not fitted.support_.any()
    assert "perfect separation has a p-value of 0.0079" in fitted.summary()


def test_eight_against_eight_finds_clear_genes_by_false_discovery_rate():
    support = fit(*shifted_genes(0, 16, 2000, 100, 3), correction="fdr").support_
    assert support[:100].sum() >= 85
    assert support[100:].sum() <= 12


def test_the_least_p_value_of_a_permutation_test_passes():
    X, y = shifted_genes(0, 60, 5, 1, 3)
    assert fit(X, y, PermutationTest, n_permutations=99, alpha=0.01).support_[0]
    assert "needs n_permutations=99" in fit(X, y, PermutationTest, n_permutations=50, alpha=0.01).summary()


def test_a_yes_no_column_is_judged_by_its_own_kind():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 4))).assign(flag=rng.random(500) < 0.5, other=rng.random(500) < 0.4)
    X["zone"] = pd.Categorical(rng.integers(12, size=500))
    y = rng.random(500) < 0.35 + 0.3 * X["flag"]
    assert column_kinds(read_table(X, y)).tolist() == [1, 1, 1, 1, 0, 0, 2]
    assert fit(X, y, forest="random_forest", n_estimators=8).get_support(indices=True).tolist() == [4]


def test_the_seed_hardly_matters(shared_data):
    X = pd.read_csv(shared_data / "srbct.csv.gz")
    y = X.pop("target")
    first, second = (fit(X, y, seed=seed).support_ for seed in (0, 1))
    assert (first & second).sum() >= 0.95 * (first | second).sum() > 200
