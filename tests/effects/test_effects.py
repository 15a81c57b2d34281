"""The report's words for each column, on tables whose effects are known."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from scipy import stats

from gpuboruta import R2VIM, Boruta, MinimalSubset, PermutationTest, make_demo
from gpuboruta.result import DESCRIBING_COLUMNS

DEMO = {
    "tenure": ("trend", -1),
    "usage": ("shape", 0),
    "plan": ("shape", 0),
    "complained": ("trend", 1),
    "rating": ("missingness", 1),
    "longitude": ("interaction", 0),
    "latitude": ("interaction", 0),
}


def fit(X, y, **given):
    return Boruta(random_state=0, n_jobs=1).fit(X, y, **given)


def normal(seed, n_rows, n_columns=8):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, n_columns)), columns=list("abcdefgh")[:n_columns])


def words(selector, names):
    rows = selector.report_.loc[list(names)]
    return list(zip(rows["found_by"], rows["direction"], strict=True))


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_demo_is_described_as_it_was_made(seed):
    selector = fit(*make_demo(4000, seed)[:2])
    report = selector.report_
    assert words(selector, DEMO) == list(DEMO.values())
    assert report.loc[list(DEMO), "partner"].dropna().to_dict() == {"longitude": "latitude", "latitude": "longitude"}
    assert report.loc[list(DEMO), "marks"].tolist() == [True] * 7
    assert report.loc[report["decision"] == "rejected", list(DESCRIBING_COLUMNS)].isna().all(axis=None)


@pytest.mark.parametrize(
    "selector",
    [
        Boruta("random_forest", n_estimators=10, max_iter=8),
        Boruta(shadows="classic", max_iter=15),
        PermutationTest(n_permutations=20, n_estimators=20),
        R2VIM(n_runs=2, n_estimators=100),
        MinimalSubset(),
    ],
    ids=repr,
)
def test_every_method_and_forest_says_the_same(selector):
    X, y, _ = make_demo(2000)
    report = selector.set_params(random_state=0, n_jobs=1).fit(X.iloc[:, :16], y).report_
    found = report.index[report["decision"] == "confirmed"].intersection(list(DEMO)[:5])
    assert "tenure" in found
    assert words(selector, found) == [DEMO[name] for name in found]


@pytest.mark.parametrize("n_rows", [3000, 100_000])
def test_the_effect_of_a_trend_is_close_to_its_rank_correlation(n_rows):
    rng, X = normal(0, n_rows)
    y = np.exp(X["a"] - 0.5 * X["b"] + 0.25 * X["c"] + rng.normal(size=n_rows))
    report = fit(X, y).report_.loc[list("abc")]
    expected = [stats.spearmanr(X[name], y).statistic for name in "abc"]
    np.testing.assert_allclose(report["effect"] * report["direction"], expected, atol=0.025)


def test_a_step_in_the_tail_has_a_direction_and_a_spread_is_named():
    rng, X = normal(1, 6000)
    y = -3.0 * (X["a"] > 2) + rng.normal(size=6000) * np.where(X["b"] > 0, 1.5, 1)
    selector = fit(X, y)
    assert words(selector, "ab") == [("shape", -1), ("shape", 1)]
    assert selector.report_.loc["b", "marks"] == "spread"


def test_a_faint_effect_beside_a_strong_one_gets_its_direction():
    rng, X = normal(2, 3000)
    y = 10 * X["a"] - 0.15 * X["b"] + 0.15 * X["c"] + rng.normal(size=3000)
    assert words(fit(X, y), "abc") == [("trend", 1), ("trend", -1), ("trend", 1)]


def test_effects_too_faint_for_the_first_sample_and_a_rare_class():
    rng, X = normal(3, 400_000, 4)
    assert words(fit(X, X["a"] * -0.012 + (X["b"] ** 2) * 0.012 + rng.normal(size=len(X))), "ab") == [
        ("trend", -1),
        ("shape", 0),
    ]
    is_rare = rng.logistic(size=len(X)) < X["c"] - 7.5
    (profile, *_) = fit(X, is_rare).result_.profiles
    assert profile.overall == pytest.approx(is_rare.mean(), rel=0.05)
    assert profile.means[-1] == pytest.approx(is_rare[X["c"] > X["c"].quantile(0.975)].mean(), rel=0.35)


def test_partners_of_a_category_a_triple_and_a_column_with_a_trend_of_its_own():
    rng, X = normal(4, 6000)
    level = rng.integers(6, size=6000)
    X["g"] = np.array(list("uvwxyz"))[level]
    y = np.sign(X["a"] * X["b"] * X["c"]) + X["d"] * (1.5 + 0.7 * X["e"]) + X["f"] * np.array([1, -1, 0] * 2)[level]
    report = fit(X, y + rng.normal(size=6000) / 2).report_
    assert report.loc[list("abcdefg"), "found_by"].tolist() == ["interaction"] * 3 + ["trend"] + ["interaction"] * 3
    assert report.loc[list("efg"), "partner"].tolist() == ["d", "g", "f"]
    assert all(report.loc[name, "partner"] in set("abc") - {name} for name in "abc")


def test_a_leak_hides_no_pair():
    X, y, _ = make_demo()
    assert fit(X.assign(leak=y), y).report_.loc["latitude", "effect"] == pytest.approx(0.3, abs=0.03)


def test_each_column_marks_its_class_or_output():
    rng, X = normal(5, 1500)
    classes = np.array(["ant", "bee", "cat", "dog"])[rng.integers(4, size=1500)]
    marked = X.assign(a=X["a"] + (classes == "dog"), b=X["b"] - (classes == "ant"))
    report = fit(marked, classes).report_.loc[["a", "b"]]
    assert report[["marks", "direction"]].to_numpy().tolist() == [["dog", 1], ["ant", -1]]
    outputs = pd.DataFrame({"price": X["c"] + rng.normal(size=1500), "sold": X["d"] < rng.normal(size=1500)})
    report = fit(X, outputs).report_.loc[["c", "d"]]
    assert report[["marks", "direction"]].to_numpy().tolist() == [["price", 1], ["sold", -1]]


def test_up_is_a_higher_hazard_or_a_higher_count():
    rng, X = normal(6, 1500)
    risk = np.exp(0.6 * X["a"] - 0.6 * X["b"])
    times, ends = rng.exponential(1 / risk), rng.exponential(2, 1500)
    survival = np.rec.fromarrays([times < ends, np.minimum(times, ends)], names="event,time")
    for y in (survival, rng.poisson(risk).clip(0, 8)):
        assert words(fit(X, y), "ab") == [("trend", 1), ("trend", -1)]


def test_a_profile_holds_the_weighted_means_of_its_groups():
    rng, X = normal(7, 2000, 2)
    X["a"], X["b"] = rng.choice(["low", "mid", "top", None], 2000), rng.choice([5, 10, 20], 2000)
    y = pd.Series(2.0 * (X["a"] == "mid") + X["b"] / 20 + rng.normal(size=2000), name="price")
    weights = rng.uniform(1, 3, 2000)
    for profile, name in zip(fit(X, y, sample_weight=weights).result_.profiles, "ab", strict=True):
        expected = (y * weights).groupby(X[name], dropna=False).sum() / pd.Series(weights).groupby(
            X[name], dropna=False
        ).sum()
        assert (profile.features, profile.measure) == ((name,), "mean price")
        assert profile.scales[0].labels == {"a": ("low", "mid", "top", "NaN"), "b": ("5", "10", "20")}[name]
        np.testing.assert_allclose(profile.means, expected)


def test_a_timestamp_is_drawn_by_the_cycle_that_matters():
    rng, X = normal(8, 8000, 2)
    X["a"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400 * 24, size=8000), "h")
    selector = fit(X, (X["a"].dt.day_of_week == 5) + rng.normal(size=8000))
    profile = selector.result_.profiles[0]
    assert profile.scales[0].labels[profile.means.argmax()] == "Sat"
    assert "'a' by weekday" in selector.summary()


@pytest.mark.parametrize("n_rows", [500, 40_000])
def test_containers_give_one_description(n_rows):
    rng, X = normal(9, n_rows, 4)
    y = (X["a"] + X["b"] * X["c"] * 2 + rng.normal(size=n_rows)).to_numpy()
    X = X.set_axis(["x0", "x1", "x2", "x3"], axis=1)
    expected = fit(X, y).result_
    for data in (X.to_numpy(), scipy.sparse.csr_array(X), pa.Table.from_pandas(X)):
        found = fit(data, y).result_
        pd.testing.assert_frame_equal(found.report, expected.report, check_exact=True)
        assert [each.scales for each in found.profiles] == [each.scales for each in expected.profiles]


def test_dates_that_only_the_whole_column_makes_plain():
    rng, X = normal(10, 60_000, 1)
    days = rng.integers(1, 13, 60_000)
    X["b"] = [f"{day:02}/{month:02}/2024" for day, month in zip(days, rng.integers(1, 13, 60_000), strict=True)]
    X.loc[0, "b"] = "31/01/2024"
    y = X["b"].str[3:5].astype(int) + rng.normal(size=60_000)
    assert words(PermutationTest(n_permutations=20, n_estimators=2, random_state=0).fit(X, y), "b") == [("trend", 1)]
