"""What MinimalSubset chooses, and what it says of the rest."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from test_selectors import run_checks

from gpuboruta import InputError, MinimalSubset
from gpuboruta.stats.held_out import LossPath


def normal_table(seed, n_rows=2000, n_columns=20):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def chosen(selector):
    return selector.report_.index[selector.report_["decision"] == "confirmed"].tolist()


@pytest.fixture(scope="module")
def engineered():
    """Three effects of falling size, columns made from them, and noise."""
    rng, X = normal_table(0, 4000)
    y = 3 * X.x0 + 2 * np.abs(X.x1) + 0.7 * X.x2 + rng.normal(size=len(X))
    X = X.assign(copy=X.x2, turned=-X.x1, blurred=X.x0 + rng.normal(size=len(X)), constant=1.0)
    return X, y


def test_the_report_gives_order_loss_and_reasons(engineered):
    selector = MinimalSubset(random_state=0).fit(*engineered)
    report = selector.report_
    assert report.columns.tolist()[:6] == ["decision", "importance", "entry", "loss", "reason", "covered_by"]
    assert [name.replace("turned", "x1") for name in chosen(selector)][:3] == ["x0", "x1", "x2"]
    assert report["entry"].iloc[:3].tolist() == [1, 2, 3]
    assert report["loss"].iloc[:3].is_monotonic_decreasing
    assert 1 < report["loss"].iloc[2] < 1.6
    assert selector.result_.loss_curve.losses[1:4] == report["loss"].iloc[:3].tolist()
    assert report.loc["copy", ["reason", "covered_by"]].tolist() == ["covered", "x2"]
    assert {"x1", "turned"} - {report.index[1]} == set(report.index[report["covered_by"] == report.index[1]])
    noise = report.loc[["constant", *(f"x{j}" for j in range(3, 20))]]
    assert (noise["reason"] == "irrelevant").all()
    assert noise[["entry", "loss", "covered_by"]].isna().all(axis=None)
    assert selector.transform(engineered[0]).columns.tolist() == [n for n in engineered[0] if n in chosen(selector)]


def test_n_features_is_exact_and_cuts_one_order(engineered):
    two, many, every = (MinimalSubset(size, random_state=0).fit(*engineered) for size in (2, 21, 99))
    assert chosen(two) == chosen(many)[:2]
    assert chosen(many) == chosen(every)[:21]
    assert two.report_.loc["x2", "reason"] == "not reached"
    assert two.report_.loc["blurred", "covered_by"] == "x0"
    assert {"copy", "constant"} <= set(chosen(every)[21:])
    assert every.support_.all()


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "share"), [(60, 300, 0.5), (1000, 30, 0.5), (2000, 30, 0.02), (300, 30, 0)]
)
def test_noise_gives_nothing(n_rows, n_columns, share):
    sizes = []
    for seed in range(20):
        rng, X = normal_table(seed, n_rows, n_columns)
        y = rng.random(n_rows) < share if share else rng.lognormal(sigma=1.5, size=n_rows)
        sizes.append(MinimalSubset(random_state=seed).fit(X.to_numpy(), y).support_.sum())
    assert np.count_nonzero(sizes) <= 2


def test_held_out_loss_does_not_fall_on_wide_noise():
    ratios = []
    for seed in range(6):
        rng, X = normal_table(seed, 200, 1000)
        curve = MinimalSubset(10, random_state=seed).fit(X, rng.normal(size=200)).result_.loss_curve
        ratios.append(curve.losses[-1] / curve.losses[0])
    assert np.mean(ratios) > 0.97


@pytest.mark.parametrize("task", ["two", "number", "many"])
def test_pairs_that_tell_nothing_alone(task):
    rng, X = normal_table(1, 5000, 60)
    signal = 2 * X.x0 + np.sign(X.x11 * X.x42) + rng.normal(size=len(X))
    y = {"two": signal > 0, "number": signal, "many": pd.qcut(signal, 24, labels=False).astype(str)}[task]
    assert set(chosen(MinimalSubset(random_state=0).fit(X, y))[:3]) == {"x0", "x11", "x42"}


def test_near_copies_are_not_admitted_to_refine_a_strong_column():
    rng, X = normal_table(6, 10_000, 4)
    X = X.assign(**{f"near {k}": X.x0 + rng.normal(size=len(X)) / 8 for k in range(6)})
    y = 10 * X.x0 + 0.7 * X.x1 + rng.normal(size=len(X))
    assert chosen(MinimalSubset(random_state=0).fit(X, y)) == ["x0", "x1"]


def test_survival_ignores_what_only_drives_censoring():
    rng, X = normal_table(7, 3000)
    death, leaving = rng.exponential(np.exp(-1.5 * X.x0 - 0.4 * X.x1)), rng.exponential(np.exp(1.5 * X.x2))
    y = np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)], names="event,time")
    assert chosen(MinimalSubset(random_state=0).fit(X, y)) == ["x0", "x1"]


def test_several_targets_of_any_scale_each_get_their_column():
    rng, X = normal_table(8)
    noisy = X.iloc[:, :3].to_numpy() + rng.normal(size=(len(X), 3))
    y = pd.DataFrame({"price": 1e6 * noisy[:, 0], "flag": noisy[:, 1] > 0, "kind": pd.qcut(noisy[:, 2], 3).astype(str)})
    selector = MinimalSubset(random_state=0).fit(X, y)
    assert set(chosen(selector)) == {"x0", "x1", "x2"}
    assert selector.result_.loss_curve.losses[0] == pytest.approx(1, abs=0.1)
    assert (selector.report_["reason"].iloc[3:] == "irrelevant").all()


def test_very_many_targets_are_learnt_as_mixtures():
    rng, X = normal_table(9, 600, 8)
    y = X[["x3", "x5"]].to_numpy() @ rng.normal(size=(2, 80)) + rng.normal(size=(600, 80))
    assert set(chosen(MinimalSubset(random_state=0).fit(X, y))) == {"x3", "x5"}


def test_a_score_is_also_read_as_a_number():
    rng, X = normal_table(10, 2000, 10)
    y = np.rint(10 + 0.6 * X.x0 + 0.6 * X.x1 + 3 * rng.normal(size=len(X))).clip(4, 16).astype(int) - 4
    assert set(chosen(MinimalSubset(random_state=0).fit(X, y))) == {"x0", "x1"}


def test_columns_that_only_name_groups_are_not_chosen():
    sizes = []
    for seed in range(10):
        rng, X = normal_table(seed, 60, 30)
        who = rng.integers(60, size=3000)
        X, y = X.iloc[who].assign(who=[f"p{k}" for k in who]), rng.normal(size=60)[who] + rng.normal(size=3000)
        sizes.append(MinimalSubset(random_state=seed).fit(X.reset_index(drop=True), y, groups=who).support_.sum())
    assert np.count_nonzero(sizes) <= 1
    assert chosen(MinimalSubset(random_state=0).fit(X.reset_index(drop=True), y))


def test_too_few_groups_to_choose_a_size(engineered):
    groups = np.arange(4000) % 3
    with pytest.raises(InputError, match="at least 4 groups"):
        MinimalSubset().fit(*engineered, groups=groups)
    assert chosen(MinimalSubset(1, random_state=0).fit(*engineered, groups=groups)) == ["x0"]
    assert "x0" in chosen(MinimalSubset(random_state=0).fit(*engineered, groups=np.arange(4000) % 4))


def test_categories_gaps_and_times_count():
    rng, X = normal_table(2, 6000, 8)
    few, many, gaps = rng.integers(5, size=len(X)), rng.integers(60, size=len(X)), rng.random(len(X)) < 0.3
    y = few % 2 + many % 2 + gaps + (X.x1 > 0) + rng.normal(size=len(X)) / 2
    X = X.assign(few=pd.Categorical(few), many=[f"shop {k}" for k in many], x0=X.x0.mask(gaps))
    X = X.assign(x1=pd.Timestamp("2020") + pd.to_timedelta(X.x1, "D"), key=[f"id {i}" for i in range(len(X))])
    selector = MinimalSubset(random_state=0).fit(X.assign(again=X.many), y)
    assert set(chosen(selector)) == {"few", "many", "x0", "x1"}
    assert selector.report_.loc["again", "covered_by"] == "many"


@pytest.mark.parametrize("heavy", [0, 1])
def test_weights_say_whose_column_comes_first(heavy):
    rng, X = normal_table(3)
    part = rng.integers(2, size=len(X))
    y = np.where(part, X.x1, X.x0) + rng.normal(size=len(X)) / 2
    selector = MinimalSubset(1, random_state=0).fit(X, y, sample_weight=np.where(part == heavy, 50, 1))
    assert chosen(selector) == [f"x{heavy}"]
    assert selector.report_["loss"].iloc[0] < 0.45


@pytest.mark.parametrize("scale", [1e-280, 1, 1e100, 1e280])
def test_a_skewed_target_of_any_size(scale):
    rng, X = normal_table(4)
    y = scale * np.exp(X.x0 + X.x1 + 1.5 * rng.normal(size=len(X)))
    assert set(chosen(MinimalSubset(random_state=0).fit(X, y))) == {"x0", "x1"}


def test_containers_threads_and_pickles_give_one_answer():
    rng, X = normal_table(5, 40_000, 70)
    y = X.x3 + X.x66 + rng.normal(size=len(X)) > 0
    first = MinimalSubset(3, random_state=0, n_jobs=1).fit(X, y)
    for table in (X.to_numpy(), pa.table(X), scipy.sparse.csc_array(X.to_numpy())):
        pd.testing.assert_frame_equal(clone(first).set_params(n_jobs=2).fit(table, y).report_, first.report_)
    assert pickle.loads(pickle.dumps(first)).summary() == first.summary()


def test_a_few_columns_predict_madelon(shared_data):
    X = pd.read_csv(shared_data / "madelon.csv.gz")
    y = X.pop("target")
    columns = chosen(MinimalSubset(random_state=0).fit(X[:1600], y[:1600]))
    judge = ExtraTreesClassifier(60, random_state=0).fit(X[columns][:1600], y[:1600])
    assert len(columns) <= 10
    assert judge.score(X[columns][1600:], y[1600:]) > 0.84


def test_scikit_learns_checks_pass():
    n_passed, failures = run_checks(MinimalSubset(2))
    assert n_passed > 40
    assert failures == []


@pytest.mark.parametrize("size", [0, -1, 2.5, "all", True])
def test_a_bad_size_is_named(engineered, size):
    with pytest.raises(InputError, match="n_features must be"):
        MinimalSubset(size).fit(*engineered)


def test_standard_errors_count_units_and_not_rows():
    rng = np.random.default_rng(0)
    by_unit, units = rng.normal(size=40), np.repeat(np.arange(40) * 3, 25)
    path = LossPath(np.ones(1000), units)
    path.append(np.zeros(1000))
    path.append(by_unit.repeat(25))
    assert path.losses[1] == pytest.approx(by_unit.mean())
    assert path.standard_error(0, 1) == pytest.approx(by_unit.std(ddof=1) / 40**0.5)


def test_drifting_columns_do_not_explain_a_drifting_target():
    n_wrong = n_found = 0
    for seed in range(10):
        walks = lfilter([1], [1, -0.99], np.random.default_rng(seed).normal(size=(1500, 21)), axis=0)
        select = MinimalSubset(random_state=seed, n_jobs=1).fit
        n_wrong += select(walks[:, 1:], walks[:, 0]).support_.any()
        n_found += select(walks[:, 1:], walks[:, 0] + walks[:, 1]).support_[0]
    assert n_wrong <= 1
    assert n_found >= 8


def test_the_amounts_of_a_column_of_mostly_zeros_are_told_apart():
    rng = np.random.default_rng(0)
    amount = rng.integers(1, 13, 20_000) * (rng.random(20_000) < 0.06)
    X, y = np.c_[amount > 0, amount], (amount % 2 == 1) * 3 + rng.normal(size=20_000)
    report = MinimalSubset(1, random_state=0).fit(X, y).report_
    assert report.index[0] == "x1"
    assert report["loss"].iloc[0] < 1.08


def test_a_shortlist_of_a_very_wide_table_finds_what_only_later_shows(monkeypatch):
    monkeypatch.setattr("gpuboruta.forests.booster.candidates._VERY_WIDE", 100)
    monkeypatch.setattr("gpuboruta.forests.booster.candidates._LISTED", 4)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 400))
    y = X[:, [0, 50, 100, 150, 200]] @ [8, 6, 4, 3, 2] + 0.5 * X[:, 399] + rng.normal(size=3000)
    assert MinimalSubset(random_state=0).fit(X, y).get_support(indices=True).tolist() == [0, 50, 100, 150, 200, 399]
