"""Dependent rows and stated designs, from `fit` to the report."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from scipy.signal import lfilter
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from gpuboruta import R2VIM, Boruta, BorutaPy, InputError, MinimalSubset, PermutationTest, Vita, load_report


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(X, y, selector=Boruta, options=None, **design):
    return selector(random_state=0, n_jobs=1, **(options or {})).fit(X, y, **design)


def found(*arguments, **keywords):
    return fit(*arguments, **keywords).get_support(indices=True).tolist()


def coin(rng, log_odds):
    return (rng.logistic(size=len(log_odds)) < log_odds).astype(int)


def slow(rng, shape, memory=0.95):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


def subjects(rng, n_columns=12):
    """Shuffled rows of 60 subjects, who differ in every column and in the target."""
    who = rng.permutation(np.repeat(np.arange(60), rng.integers(4, 16, 60)))
    X = rng.normal(size=(60, n_columns))[who] + 0.7 * rng.normal(size=(len(who), n_columns))
    return X, X[:, 0] + 2 * rng.normal(size=60)[who] + rng.normal(size=len(who)), who


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_oversampled_rows_count_once(rng, container):
    X = rng.normal(size=(1500, 30))
    y = coin(rng, 1.5 * X[:, 0] - 3.5)
    rows = rng.permutation(np.r_[np.arange(1500), rng.choice(np.flatnonzero(y), 1300)])
    fitted = fit(container(np.c_[X[rows], np.arange(2800)]), y[rows])
    assert fitted.get_support(indices=True).tolist() == [0]
    assert "1,300 of the 2,800 rows are copies" in fitted.summary()


def test_twins_that_chance_explains_are_left_alone(rng):
    mood = rng.normal(size=(5000, 1))
    X = mood + rng.normal(size=(5000, 12)) > 0
    assert fit(X, coin(rng, 3 * mood[:, 0])).result_.notes == ()


def test_series_are_recognised(rng):
    X = rng.normal(size=(800, 20)).cumsum(axis=0)
    y = 0.5 * X[:, 0] + rng.normal(size=800).cumsum()
    assert found(X, y) == found(X, y, time=True) == [0]
    assert "taken as time" in fit(X, y).summary()
    assert len(found(X, y, time=False)) > 10
    assert "time=True allows" in fit(X, y, options={"shadows": "classic", "max_iter": 2}).summary()
    rows = rng.permutation(800)
    assert found(X[rows], y[rows], time=pd.date_range("2020-01-01", periods=800)[rows]) == [0]


def test_steady_trends_are_no_relation(rng):
    trend = np.linspace(-2, 2, 600)[:, None]
    X = trend * rng.normal(size=12) + rng.normal(size=(600, 12))
    assert found(np.c_[X, np.arange(600)], trend[:, 0] + X[:, 0] + rng.normal(size=600)) == [0]


def test_a_target_laid_out_in_a_pattern_is_no_series(rng):
    y = np.arange(800) // 10 % 2
    X = np.c_[y + rng.normal(size=800), np.arange(800) % 20, slow(rng, (800, 3), 0.5)]
    assert 0 in found(X, y)


def test_subjects_that_follow_each_other_are_recognised(rng):
    who, sick = np.repeat(np.arange(150), rng.integers(5, 15, 150)), rng.integers(2, size=150)
    X = rng.normal(size=(150, 20))[who] + rng.normal(size=(len(who), 20))
    X[:, 0] += 1.5 * sick[who]
    assert found(X, sick[who]) == [0]
    assert "taken as a group" in fit(X, sick[who]).summary()


def test_a_relation_between_slow_movements_is_found(rng):
    """The column reads the weather so roughly that its changes say next to nothing."""
    weather = slow(rng, 6000, 0.97)
    X = np.c_[0.35 * weather + rng.normal(size=6000), slow(rng, (6000, 8), 0.97)]
    assert found(X, weather) == [0]


def test_calm_and_wild_spells_are_no_relation(rng):
    returns = np.exp(slow(rng, (3000, 21), 0.99)) * rng.normal(size=(3000, 21))
    assert len(found(returns[:, 1:], returns[:, 0], time=False)) > 2
    assert found(returns[:, 1:], returns[:, 0]) == []


def test_a_state_that_seldom_changes(rng):
    state = np.cumsum(rng.random(4000) < 0.008) % 2
    X = slow(rng, (4000, 30), 0.98)
    X[:, 0] += state
    assert found(X, state) == [0]


def test_short_walks_with_a_few_changes_of_class():
    for seed in range(6):
        walks = np.random.default_rng(seed).normal(size=(150, 21)).cumsum(axis=0)
        assert len(found(walks[:, 1:], walks[:, 0] > np.median(walks[:, 0]))) <= 1


def test_a_join_that_adds_several_columns(rng):
    X, rows = rng.normal(size=(500, 20)), rng.permutation(np.repeat(np.arange(500), rng.integers(1, 8, 500)))
    items = np.c_[rng.integers(50, size=(len(rows), 3)), rng.normal(size=(len(rows), 2))]
    assert found(np.c_[X[rows], items], (X[:, 0] + rng.normal(size=500))[rows]) == [0]


@pytest.mark.parametrize("key", ["target", "classes", "column"])
def test_sorted_tables_lose_nothing(rng, key):
    X = rng.normal(size=(1000, 10))
    X[:, 1] += X[:, 0]
    y = X[:, 0] + 0.4 * X[:, 2] + rng.normal(size=1000)
    y = y > 0 if key == "classes" else y
    rows = np.argsort(X[:, 0] if key == "column" else y, kind="stable")
    fitted = fit(X[rows], y[rows])
    assert fitted.get_support(indices=True).tolist() == [0, 1, 2]
    assert fitted.result_.notes == ()


def test_real_tables_keep_what_they_confirm_when_shuffled(rng, shared_data):
    for name in ("srbct.csv.gz", "sonar.parquet", "ames.parquet"):
        X = (pd.read_csv if ".csv" in name else pd.read_parquet)(shared_data / name)
        y, rows = X.pop("target"), rng.permutation(len(X))
        shuffled = fit(X.iloc[rows], y.iloc[rows]).support_
        assert (fit(X, y).support_ & shuffled).sum() >= 0.9 * shuffled.sum(), name


@pytest.mark.parametrize(
    ("selector", "options"),
    [
        (Boruta, {}),
        (Boruta, {"forest": "random_forest", "n_estimators": 5, "max_iter": 8}),
        (Boruta, {"forest": "lightgbm", "n_estimators": 10, "max_iter": 8}),
        (Boruta, {"forest": ExtraTreesClassifier(8, max_depth=3), "max_iter": 8}),
        (Vita, {"correction": "bonferroni"}),
        (R2VIM, {"n_runs": 3}),
        (PermutationTest, {"n_permutations": 20}),
        (MinimalSubset, {"n_features": 1}),
    ],
)
def test_groups_for_every_method_and_forest(rng, selector, options):
    if options.get("forest") == "lightgbm":
        pytest.importorskip("lightgbm")
    X, y, who = subjects(rng, 60 if selector is Vita else 12)
    y = y + X[:, 0] > 0 if isinstance(options.get("forest"), ExtraTreesClassifier) else y + X[:, 0]
    assert found(X, y, selector, options, groups=[f"p{k}" for k in who]) == [0]


def test_the_likely_cause_is_named_where_the_table_cannot_tell(rng):
    X, y, who = subjects(rng, 20)
    assert "'subject'" in " ".join(fit(pd.DataFrame(X).assign(subject=who), y).result_.notes)
    X, rare = rng.normal(size=(1000, 30)), rng.normal(size=(50, 30))
    first, second = rare[rng.integers(50, size=(2, 1000))]
    X = np.r_[X, first + rng.random((1000, 1)) * (second - first)]
    assert "SMOTE" in fit(X, np.arange(2000) >= 1000).summary()


def test_pairing_adds_power(rng):
    who, tumour = np.repeat(np.arange(24), 2), np.arange(48) % 2
    X = 4 * rng.normal(size=(24, 100))[who] + rng.normal(size=(48, 100))
    X[:, :3] += 2.5 * tumour[:, None]
    assert found(X, tumour) == []
    assert found(X, tumour, groups=who) == [0, 1, 2]


def test_what_belongs_to_whole_groups(rng):
    """Large groups are sick more often, which must not make their steadier means look relevant."""
    sizes = rng.integers(1, 20, 800)
    site = rng.integers(3, size=800)
    who, sick = np.repeat(np.arange(800), sizes), coin(rng, (sizes - 10) / 4 + 1.5 * (site == 1))
    X = pd.DataFrame(rng.exponential(size=(len(who), 6))).assign(site=pd.Categorical(site[who]), size=sizes[who])
    assert found(X.mask(rng.random(X.shape) < 0.05 * (np.arange(8) < 3)), sick[who], groups=who) == [6, 7]


@pytest.mark.parametrize("kind", ["number", "two", "three", "survival", "several"])
def test_covariates_with_every_kind_of_target(rng, kind):
    age, batch, X = rng.uniform(-2, 2, 1500), rng.integers(3, size=1500), rng.normal(size=(1500, 6))
    X[:, 1:4] += np.c_[age**2, batch == 1, age * (batch == 2)]
    risk = age**2 + (batch == 1) + 0.5 * X[:, 0] + rng.normal(size=1500)
    y = {
        "number": risk,
        "two": risk > 2,
        "three": np.array(list("abc"))[np.digitize(risk, [1, 2.5])],
        "survival": np.rec.fromarrays([rng.random(1500) < 0.7, np.exp(-risk)], names="event,time"),
        "several": np.c_[risk, age + rng.normal(size=1500)],
    }[kind]
    X = pd.DataFrame(X).assign(decade=pd.Categorical(np.floor(age)))
    assert {1, 6} < set(found(X, y))
    assert found(X, y, covariates=pd.DataFrame({"age": age, "batch": np.array(list("xyz"))[batch]})) == [0]


def test_a_column_that_is_also_a_covariate_has_nothing_left(rng):
    X = rng.standard_normal((3000, 4), np.float32)
    report = fit(X, X[:, 0] + X[:, 1] + slow(rng, 3000), covariates=X[:, 1:3] + 1).report_
    assert report.index[0] == "x0"
    assert (report.loc[["x1", "x2"], "p_value"] > 0.3).all()


def test_a_panel_with_covariates_and_weights(rng):
    series = slow(rng, (150, 10, 12)) + slow(rng, (150, 1, 12), 0.7) + rng.normal(size=(10, 12))
    day, store = np.divmod(rng.permutation(1500), 10)
    X, price, y = series[day, store, :10], series[day, store, 10], series[day, store, 11]
    X[:, 1] += price
    design = {"groups": store, "time": day, "covariates": price, "sample_weight": 1 + rng.random(1500)}
    assert found(X, y + price + 0.4 * X[:, 0], **design) == [0]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (lambda y: {"groups": np.arange(9)}, "groups has 9"),
        (lambda y: {"groups": np.zeros(100)}, "single group"),
        (lambda y: {"groups": [None, *range(99)]}, "groups is missing in 1"),
        (lambda y: {"time": np.r_[np.nan, np.arange(99)]}, "time is missing in 1"),
        (lambda y: {"time": np.ones(100)}, "single value"),
        (lambda y: {"covariates": pd.DataFrame({"age": np.r_[np.nan, np.arange(99)]})}, "'age' of covariates is miss"),
        (lambda y: {"covariates": pd.Series(np.where(y, "a", "b"), name="arm")}, "'arm' determines the target"),
        (lambda y: {"covariates": y + np.linspace(0, 0.5, 100)}, "determines the target"),
        (lambda y: {"covariates": np.c_[np.sin(np.arange(100)), y - np.sin(np.arange(100))]}, "determine"),
    ],
)
def test_designs_that_cannot_work(rng, design, message):
    y = np.arange(100) % 2
    with pytest.raises(InputError, match=message):
        fit(rng.normal(size=(100, 3)), y, **design(y))


def test_metadata_routing(rng):
    X, y, who = subjects(rng)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(Boruta(random_state=0).set_fit_request(groups=True), LinearRegression())
        runs = cross_validate(pipeline, X, y, cv=GroupKFold(2), params={"groups": who}, return_estimator=True)
    assert [each[0].get_support(indices=True).tolist() for each in runs["estimator"]] == [[0], [0]]
    assert BorutaPy(random_state=0).fit(X, y, groups=who).support_[0]


@pytest.mark.parametrize("selector", [Boruta, MinimalSubset])
def test_kept_columns_are_passed_on_unjudged(rng, selector, tmp_path):
    X = pd.DataFrame(rng.normal(size=(400, 5)), columns=list("abcde"))
    fitted = fit(X, X["d"] + X["e"] + rng.normal(size=400), selector, {"keep": ["b", "e"]})
    assert list(fitted.transform(X)) == fitted.get_feature_names_out().tolist() == ["b", "d", "e"]
    assert fitted.report_["decision"].head(3).to_dict() == {"b": "kept", "e": "kept", "d": "confirmed"}
    assert "2 kept" in fitted.summary()
    fitted.save_report(tmp_path / "report.html")
    fitted.save_report(tmp_path / "report.json")
    assert load_report(tmp_path / "report.json").loc["b", "decision"] == "kept"
    with pytest.raises(InputError, match="no column 'z'"):
        fit(X, X["d"], selector, {"keep": ["z"]})


def test_the_minimal_subset_starts_from_the_covariates(rng):
    X, age = rng.normal(size=(600, 5)), rng.normal(size=600)
    X[:, 1] = age + 0.3 * X[:, 1]
    y = 2 * age + X[:, 0] + rng.normal(size=600)
    assert found(X, y, MinimalSubset) == [0, 1]
    assert found(X, y, MinimalSubset, covariates=age) == [0]


def test_columns_that_are_constant_in_groups_gain_nothing_from_a_dominant_one():
    n_wrong = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, who = rng.normal(size=(5000, 32)), rng.integers(300, size=5000)
        X[:, 2:] = rng.normal(size=(300, 30))[who]
        y = 10 * X[:, 0] + 6 * X[:, 1] ** 2 + 5 * rng.normal(size=300)[who] + rng.normal(size=5000)
        columns = found(X, y, groups=who)
        assert columns[:2] == [0, 1]
        n_wrong += len(columns) > 2
    assert n_wrong <= 1


def test_a_rare_class_in_small_batches_confirms_no_rare_flags():
    n_wrong = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        batch, flags = rng.integers(12, size=500), rng.random((500, 30)) < np.geomspace(0.5, 0.02, 30)
        n_wrong += bool(found(flags, rng.random(500) < 0.06, covariates=pd.Categorical(batch)))
    assert n_wrong <= 3
