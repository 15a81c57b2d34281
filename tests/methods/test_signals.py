"""What the default finds and what it leaves, on every kind of column and target."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuboruta import Boruta, InputError
from gpuboruta.data.read_target import read_target

N = 2000
MOST_FALSE = 2
"""A run may confirm noise by chance. The tests allow for that, so that they hold for any seed."""
CHANCE = 12
"""Evidence that noise reaches about once in 100,000 columns."""


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def confirmed(X, y, sample_weight=None, time=None, **options):
    report = Boruta(random_state=0, **options).fit(X, y, sample_weight, time=time).report_
    return set(report.index[report["decision"] == "confirmed"])


def assert_finds(relevant, X, y, sample_weight=None, **options):
    """Every relevant column, and no more others than chance gives. Returns the importances."""
    report = Boruta(random_state=0, **options).fit(X, y, sample_weight).report_
    found = set(report.index[report["decision"] == "confirmed"])
    assert found >= relevant
    assert len(found - relevant) <= MOST_FALSE
    return report["importance"]


def among_noise(rng, n=N, **columns):
    return pd.DataFrame(rng.normal(size=(n, 12))).add_prefix("noise").assign(**columns)


def coin(rng, log_odds):
    return rng.logistic(size=len(log_odds)) < log_odds


@pytest.mark.parametrize("order", [2, 3])
def test_pure_interactions(rng, order):
    X = rng.normal(size=(3000, 16))
    assert_finds({f"x{j}" for j in range(order)}, X, X[:, :order].prod(axis=1) > 0)


def test_interaction_with_a_category(rng):
    level, x = rng.integers(8, size=N), rng.normal(size=N)
    X = among_noise(rng, level=pd.Categorical(level), x=x)
    assert_finds({"level", "x"}, X, (x > 0) ^ np.isin(level, [0, 3, 4, 6]))


def test_rare_flag_and_tail_effect_on_a_rare_class(rng):
    X = among_noise(rng, 20_000, flag=rng.random(20_000) < 0.005, tail=rng.normal(size=20_000))
    assert_finds({"flag", "tail"}, X, coin(rng, -4.5 + 3 * X["flag"] + 3 * (X["tail"] > 2.5)))


def test_weak_column_beside_a_strong_one(rng):
    X = among_noise(rng, 300, strong=rng.normal(size=300), weak=rng.normal(size=300))
    assert_finds({"strong", "weak"}, X, X["strong"] + 0.08 * X["weak"] + 0.05 * rng.normal(size=300))


def test_column_that_moves_only_the_spread(rng):
    X = among_noise(rng, spread=rng.normal(size=N))
    assert_finds({"spread"}, X, rng.normal(size=N) * np.exp(0.15 * X["spread"]))


def test_more_rows_find_a_fainter_effect(rng):
    X = rng.standard_normal((1_000_000, 4), np.float32)
    y = coin(rng, 0.016 * X[:, 0])
    from_all = assert_finds({"x0"}, X, y, max_iter=15)
    assert from_all["x0"] > assert_finds(set(), X[:20_000], y[:20_000])["x0"]


def test_champions_stop_the_noise_that_classic_shadows_confirm(rng):
    counts = {"champion": 0, "classic": 0}
    for _ in range(6):
        X, y = rng.normal(size=(100, 2000)), rng.integers(2, size=100)
        for shadows in counts:
            counts[shadows] += len(confirmed(X, y, shadows=shadows))
    assert counts["champion"] <= 5
    assert counts["classic"] >= 10


def test_missing_values_and_infinities(rng):
    signal = rng.normal(size=(3, N))
    X = among_noise(
        rng,
        gappy=np.where(rng.random(N) < 0.7, np.nan, signal[0]),
        only_missingness=np.where(signal[1] > 0.5, np.nan, 1.0),
        infinite=np.where(signal[2] > 1, np.inf, np.where(signal[2] < -1, -np.inf, rng.normal(size=N))),
        empty=np.nan,
        constant=3.0,
    )
    y = coin(rng, signal.sum(axis=0))
    assert_finds({"gappy", "only_missingness", "infinite"}, X, y)
    assert not confirmed(X, y) & {"empty", "constant"}


@pytest.mark.parametrize("task", ["binary", "regression", "multiclass"])
def test_categories(rng, task):
    n = 6000
    eight, code = rng.integers(8, size=n), rng.integers(1000, size=n)
    signal = 0.6 * (eight % 2) + rng.normal(size=1000)[code] + rng.normal(size=n)
    y = {"binary": signal > 0, "regression": signal, "multiclass": np.digitize(signal, [-1, 0, 1])}[task]
    order = np.argsort(y, kind="stable")  # Sorted rows must not let an identifier through.
    X = among_noise(
        rng,
        n,
        eight=np.array(list("abcdefgh"))[eight[order]],
        code=[f"c{c}" for c in code[order]],
        shuffled_code=pd.Categorical(rng.permutation(code)),
        identifier=[f"id{i:05}" for i in range(n)],
    )
    evidence = assert_finds({"eight", "code"}, X, y[order])
    assert evidence[["shuffled_code", "identifier"]].max() < CHANCE


TYPES = {
    "bool": lambda k: k > 2,
    "nullable int": lambda k: pd.array(np.where(k == 3, None, k), "Int64"),
    "nullable bool": lambda k: pd.array(np.where(k == 3, None, k > 2), "boolean"),
    "arrow float": lambda k: pd.array(k, pd.ArrowDtype(pa.float32())),
    "arrow text": lambda k: pd.array(k.astype(str), pd.ArrowDtype(pa.string())),
    "nanoseconds": lambda k: np.datetime64("2024-01-01", "ns") + k,
    "zoned time": lambda k: pd.DatetimeIndex(np.where(k == 3, np.datetime64("NaT", "s"), k.astype("M8[s]")), tz="UTC"),
    "duration": lambda k: (k + 10**17).astype("m8[ns]"),
    "period": lambda k: pd.PeriodIndex.from_ordinals(k, freq="M"),
    "date objects": lambda k: [datetime.date(2024, 1, 1 + day) for day in k],
    "decimals": lambda k: [decimal.Decimal(int(v)) / 10 for v in k],
    "large integers": lambda k: k + 2**62,
    "large unsigned": lambda k: k.astype(np.uint64) + np.uint64(2**63),
    "beyond int64": lambda k: np.array([int(v) + 10**30 for v in k], object),
    "close floats": lambda k: 1e9 + k * 1e-3,
    "tiny floats": lambda k: k * 1e-300,
    "half floats": lambda k: k.astype(np.float16),
    "intervals": lambda k: pd.cut(k, 3),
    "ordered": lambda k: pd.Categorical(k, [5, 4, 3, 2, 1, 0, 9], ordered=True),
    "mixed objects": lambda k: np.array([0, "a", 1.5, None, "b", True], object)[k],
    "sparse": lambda k: pd.arrays.SparseArray(k),
}


@pytest.mark.parametrize("forest", ["fast", "random_forest"])
def test_every_type_of_column_keeps_its_signal(rng, forest):
    levels = rng.integers(6, size=400)
    for kind, convert in TYPES.items():
        X = pd.DataFrame({"signal": convert(levels), "constant": 1})
        sizes = {"n_estimators": 3, "max_features": 1.0, "max_iter": 8, "n_jobs": 1}
        assert confirmed(X, levels > 2, forest=forest, **sizes) == {"signal"}, kind


@pytest.mark.parametrize("faded", [0, 1e-6])
def test_signal_in_weightless_rows_is_rejected(rng, faded):
    X, counts = among_noise(rng, a=rng.normal(size=N), b=rng.normal(size=N)), rng.random(N) < 0.5
    y = coin(rng, 2 * np.where(counts, X["a"], X["b"]))
    assert_finds({"a", "b"}, X, y)
    assert assert_finds({"a"}, X, y, np.where(counts, 1 + rng.random(N), faded))["b"] < CHANCE


def test_class_weights(rng):
    y = rng.choice(["x", "y", "z"], N, p=[0.8, 0.17, 0.03])
    X = among_noise(rng, marks_y=rng.normal(size=N) + (y == "y"), marks_z=rng.normal(size=N) + 1.3 * (y == "z"))
    assert_finds({"marks_y", "marks_z"}, X, y, class_weight="balanced")
    for faded in (0, 1e-6):
        assert assert_finds({"marks_y"}, X, y, class_weight={"z": faded})["marks_z"] < CHANCE
    with pytest.raises(InputError, match="not among the classes"):
        confirmed(X, y, class_weight={"w": 2})


@pytest.mark.parametrize(
    ("make", "n_classes"),
    [
        (lambda rng: rng.integers(2, size=N).astype(float), 2),
        (lambda rng: rng.choice([-1, 1], N), 2),
        (lambda rng: rng.choice(["cat", "dog", "猫"], N).tolist(), 3),
        (lambda rng: pd.Categorical(rng.integers(500, size=N) // 10 * 7), 50),
        (lambda rng: rng.integers(100, size=N), 100),
        (lambda rng: rng.integers(50, 400, size=N) * 1000, 0),
        (lambda rng: rng.integers(500, size=N), 0),
        (lambda rng: rng.negative_binomial(2, 0.1, N), 0),
        (lambda rng: rng.choice([0.5, 1.5, 2.5], N), 0),
        (lambda rng: np.datetime64("2024-01-01") + rng.integers(300, size=N), 0),
    ],
)
def test_task_is_read_from_the_target(rng, make, n_classes):
    assert read_target(make(rng), N)[0].n_classes == n_classes


def load(shared_data, name):
    frame = pd.read_csv(shared_data / name) if ".csv" in name else pd.read_parquet(shared_data / name)
    return frame, frame.pop("target")


def test_madelon(shared_data):
    truth = json.loads((shared_data / "truth.json").read_text())["madelon"]["relevant_0_based"]
    assert confirmed(*load(shared_data, "madelon.csv.gz")) == {f"x{j}" for j in truth}


def test_ozone(shared_data):
    X, y = load(shared_data, "ozone.parquet")
    truth = json.loads((shared_data / "truth.json").read_text())["ozone"]
    assert confirmed(X, y, time=False) - {"V6"} == set(truth["confirmed"])
    published = Boruta(shadows="classic", importance="permutation")
    reports = [published.set_params(random_state=seed).fit(X, y).report_["decision"] for seed in range(5)]
    assert sum(all((r[names] == decision).all() for decision, names in truth.items()) for r in reports) >= 3


def test_titanic(shared_data):
    found = confirmed(*load(shared_data, "titanic.parquet"))
    assert found >= {"Sex", "Pclass", "Fare", "Age"}
    assert not found & {"PassengerId", "Name"}


def first_place_shares(effect=0.0, **options):
    """Strobl's design: a normal column and categories of 2, 4, 10 and 20 levels. Only the second can matter."""
    wins = np.zeros(5)
    for seed in range(120):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({k: pd.Categorical(rng.integers(k, size=120)) for k in (2, 4, 10, 20)})
        X.insert(0, 0, rng.normal(size=120))
        y = rng.random(120) < 0.5 + effect * (2 * X[2].cat.codes - 1)
        wins[
            Boruta(max_iter=1, random_state=seed, n_jobs=1, **{"n_estimators": 50} | options)
            .fit(X, y)
            .history_.iloc[0]
            .argmax()
        ] += 1
    return wins / wins.sum()


def test_gini_favours_many_values_and_the_other_scores_do_not():
    assert first_place_shares(importance="gini", forest="random_forest", n_estimators=5)[1] < 0.02
    assert first_place_shares(importance="gini")[1] < 0.14  # A fair share is 0.2.
    for importance in ("permutation", "evidence"):
        shares = first_place_shares(importance=importance)
        assert shares.min() > 0.08, shares
        assert shares.max() < 0.35, shares
        assert first_place_shares(0.15, importance=importance)[1] > 0.7
