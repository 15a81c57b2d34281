"""Vita, r2VIM and the permutation test."""

import numpy as np
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from gpuboruta import R2VIM, InputError, PermutationTest, Vita
from gpuboruta.stats import nulls
from gpuboruta.stats.mirrored import mirrored_null, relative_importances
from gpuboruta.stats.p_values import benjamini_hochberg, share_at_least


def genes(seed, n_relevant=20, n_columns=1500):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(160, n_columns)), np.arange(160) % 2
    X[:, :n_relevant] += 1.3 * y[:, None]
    return X, y


@pytest.mark.parametrize("kind", [Vita, R2VIM, PermutationTest])
def test_defaults_find_signal_and_leave_noise(kind):
    support = kind(random_state=0).fit(*genes(0)).support_
    assert support[:20].sum() >= 18
    assert support[20:].sum() <= 2
    assert sum(kind(random_state=seed).fit(*genes(seed, 0)).support_.sum() for seed in range(4)) <= 1


@pytest.mark.parametrize(
    "selector",
    [
        Vita("random_forest", n_estimators=300),
        Vita(importance="gini"),
        R2VIM("random_forest", n_estimators=200, n_runs=2, factor=1),
        R2VIM(importance="gini", factor=1),
        PermutationTest("random_forest", n_estimators=20, n_permutations=20),
        PermutationTest(importance="gini", null="normal", correction="bonferroni"),
        PermutationTest(null="auto", importance="gini", n_permutations=50, alpha=0.001, correction="none"),
    ],
    ids=repr,
)
def test_other_forests_and_nulls(selector):
    support = selector.set_params(random_state=0).fit(*genes(1, 4, 200)).support_
    assert support[:4].all()
    assert support[4:].sum() <= 3


def test_mirrored_null_gives_rangers_p_values():
    importance = np.array([-0.3, -0.1, 0, 0, 0.05, 0.1, 0.3, 0.5])
    np.testing.assert_allclose(share_at_least(mirrored_null(importance), importance) * 6, [6, 5, 4, 4, 2, 2, 1, 0])


def test_published_vita_passes_a_twentieth_of_the_noise():
    report = Vita(correction="none", random_state=0).fit(*genes(0, 0)).report_
    np.testing.assert_array_equal(report["decision"] == "confirmed", report["p_value"] < 0.05)
    assert 0.03 < (report["decision"] == "confirmed").mean() < 0.07


@pytest.mark.parametrize("kind", [Vita, R2VIM])
def test_too_few_negative_importances_point_to_another_method(kind):
    with pytest.raises(InputError, match=r"below zero.*Boruta or PermutationTest"):
        kind(random_state=0).fit(*genes(0, 3, 3))


def test_relative_importances_borrow_the_lowest_of_all_runs():
    history = np.array([[4, -2, 1], [3, 0, 1], [2, -0.5, 0]])
    np.testing.assert_allclose(relative_importances(history), [[2, -1, 0.5], [1.5, 0, 0.5], [4, -1, 0]])


def test_benjamini_hochberg():
    p_values = np.random.default_rng(0).random(200).round(2) ** 3
    np.testing.assert_allclose(benjamini_hochberg(p_values), stats.false_discovery_control(p_values))


def test_counted_and_fitted_nulls():
    rng = np.random.default_rng(0)
    null, observed = rng.gamma(2.0, size=(400, 30)), np.linspace(1, 9, 30)
    assert nulls.counted(observed, null, exact=False)[3] == np.mean(null[:, 3] >= observed[3])
    assert nulls.counted(observed + 99, null).tolist() == [1 / 401] * 30
    logs = np.log(null)
    expected = {
        "normal": stats.norm.sf(observed, null.mean(axis=0), null.std(axis=0, ddof=1)),
        "lognormal": stats.norm.sf(np.log(observed), logs.mean(axis=0), logs.std(axis=0, ddof=1)),
        "gamma": [stats.gamma(*stats.gamma.fit(u, floc=0)).sf(v) for u, v in zip(null.T, observed, strict=True)],
    }
    for family, p_values in expected.items():
        np.testing.assert_allclose(nulls.fitted(observed, null, family), p_values, rtol=0.05)
    assert nulls.best_family(null) == "gamma"
    assert nulls.best_family(rng.normal(size=(400, 30))) == "normal"
    assert nulls.best_family(1.0 + (null > 2)) is None
    assert 0 < nulls.fitted(np.full(30, 30.0), null, "normal").max() < 1e-50


@pytest.mark.parametrize("null", ["max", "count", "normal", "lognormal", "gamma", "auto"])
def test_column_that_no_tree_used_is_never_selected(null):
    X, y = genes(0, 1, 30)
    X[:, 1] = 0
    options = {"null": null, "n_permutations": 25, "correction": "none", "alpha": 0.9, "random_state": 0}
    report = PermutationTest(DecisionTreeClassifier(max_depth=2), **options).fit(X, y).report_
    unused = report[report["importance"] == 0]
    assert report["decision"]["x0"] == "confirmed"
    assert len(unused) >= 27
    assert set(zip(unused["decision"], unused["p_value"], strict=True)) == {("rejected", 1)}
