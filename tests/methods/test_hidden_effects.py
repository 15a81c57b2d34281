"""Effects that a column's own bins, or the target as it stands, do not show."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.signal
import scipy.sparse
from pandas.testing import assert_frame_equal

from gpuboruta import Boruta


def fit(X, y, seed=0, **options):
    return Boruta(random_state=seed, n_jobs=1, **options).fit(X, y)


def confirmed(X, y):
    return set(np.flatnonzero(fit(X, y, alpha=0.005).support_).tolist())


def noise(n_rows, n_columns=8, seed=0):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, n_columns)))


def moments(rng, n_rows, days=2000):
    return pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, days * 86_400, n_rows), "s")


def awkward_columns(rng, n_rows):
    """Times, counts, identifiers, labels and categories."""
    columns = [
        *(moments(rng, n_rows), moments(rng, n_rows).normalize(), rng.integers(15 * 10**8, 16 * 10**8, n_rows)),
        *(rng.poisson(40, n_rows), np.arange(n_rows), rng.integers(0, 50, n_rows), rng.zipf(1.3, n_rows)),
        *(pd.Categorical(rng.integers(0, n_levels, n_rows).astype(str)) for n_levels in (4, 30)),
    ]
    return pd.DataFrame(dict(enumerate(columns)))


@pytest.mark.parametrize("large", ["curve", "product"])
@pytest.mark.parametrize("task", ["number", "two classes", "three classes", "several"])
def test_small_effects_beside_large_ones(large, task):
    rng, X = noise(12_000, 12)
    signal = 10 * X[0] + 6 * X[1] ** 2 - 6 if large == "curve" else 25 * X[0] * X[1]
    signal += 0.7 * X[2] + 1.5 * X[3].abs() + 1.5 * X[4] * X[5] + 0.3 * rng.normal(size=len(X))
    y = {"number": signal, "two classes": signal > 0, "three classes": pd.cut(signal, [-999, -4, 4, 999]).astype(str)}
    y["several"] = np.c_[rng.normal(size=len(X)), signal]
    fitted = fit(X, y[task], alpha=0.005)
    assert np.flatnonzero(fitted.support_).tolist() == [0, 1, 2, 3, 4, 5]
    assert set(fitted.report_.index[:2]) == {0, 1}
    assert "also tested against what they leave" in fitted.summary()


def test_small_effects_on_survival_beside_large_ones():
    """Columns 4 and 5 decide only the censoring."""
    rng, X = noise(8000)
    death = rng.exponential(np.exp(-4 * X[0] - 2 * X[1] ** 2 - 0.4 * X[2] * X[3]))
    leaving = np.exp(5 + 3 * rng.normal(size=len(X)) + 2 * X[4] + X[5])
    y = np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)], names="event,time")
    assert confirmed(X, y) == {0, 1, 2, 3}


def test_a_broad_signature_in_a_wide_table_gets_no_second_look():
    rng = np.random.default_rng(0)
    y, X = rng.permutation(400) % 2, rng.normal(size=(400, 500))
    X[:, :30] += 2 * y[:, None]
    assert fit(X, y).result_.notes == ()


def test_bystanders_of_dominant_columns_are_not_confirmed():
    rng = np.random.default_rng(0)
    y = rng.permutation(1000) % 2
    X = np.repeat(rng.normal(size=(1000, 3)), 30, axis=1) * 0.8 + rng.normal(size=(1000, 90)) * 0.6
    X[:, :5] += 3 * y[:, None]
    assert confirmed(X, y) == set(range(5))


@pytest.mark.parametrize("stored_as", ["category", "text", "whole numbers"])
def test_a_slope_that_depends_on_a_category(stored_as):
    rng, X = noise(5000)
    region = rng.integers(0, 60, len(X))
    y = 0.3 * rng.permutation(np.arange(60) % 2 * 2 - 1)[region] * X[1] + rng.normal(size=len(X))
    X[0] = {"category": pd.Categorical(region), "text": [f"r{r}" for r in region], "whole numbers": region}[stored_as]
    assert confirmed(X, y) == {0, 1}


def test_two_categories_that_matter_only_together():
    rng, X = noise(6000)
    region, kind = rng.integers(0, 30, len(X)), rng.integers(0, 5, len(X))
    effects = rng.normal(size=(30, 5))
    effects -= effects.mean(axis=0)
    effects -= effects.mean(axis=1, keepdims=True)
    X[0], X[1] = pd.Categorical(region), pd.Categorical(kind)
    assert confirmed(X, 0.5 * effects[region, kind] + rng.normal(size=len(X))) == {0, 1}


@pytest.mark.parametrize("part", ["hour", "day_of_week", "day", "month"])
@pytest.mark.parametrize("stored_as", ["time", "text", "seconds"])
def test_a_timestamp_that_matters_by_a_cycle(part, stored_as):
    rng, X = noise(3000)
    times = moments(rng, len(X), days=15_000 if stored_as != "seconds" else 7000)
    X[0] = {"time": times, "text": times.astype(str), "seconds": times.as_unit("s").astype("int64")}[stored_as]
    X[1] = moments(rng, len(X))
    assert confirmed(X, 0.8 * (getattr(times, part) % 12 == 5) + rng.normal(size=len(X))) == {0}


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_labels_stored_as_whole_numbers(n_classes):
    rng, X = noise(5000)
    codes = rng.integers(0, 400, (2, len(X)))
    signal = 0.6 * rng.normal(size=400)[codes[0]] + rng.normal(size=len(X))
    X[0], X[1] = rng.permutation(10**6)[codes]
    X[0] = X[0].mask(rng.random(len(X)) < 0.1)
    assert confirmed(X, pd.qcut(signal, n_classes).astype(str) if n_classes else signal) == {0}


def test_p_values_of_awkward_noise_are_not_too_small():
    p_values = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = awkward_columns(rng, 600).assign(strong=rng.normal(size=600)).rename(columns=str)
        y = X["strong"] ** 2 + 0.3 * rng.normal(size=600) if seed % 2 else rng.random(600) < 0.2
        p_values += fit(X, y, seed).report_["p_value"].drop("strong").tolist()
    assert np.mean(np.array(p_values) < 0.1) < 0.14
    assert min(p_values) > 1e-4


def test_every_container_gives_one_report():
    rng = np.random.default_rng(0)
    frame = awkward_columns(rng, 1500).add_prefix("x")
    y = (frame["x0"].dt.hour < 6) + frame["x5"] % 2 + rng.normal(size=len(frame))
    expected = fit(frame, y).report_
    assert set(expected.index[:2]) == {"x0", "x5"}
    for other in (pa.Table.from_pandas(frame), pytest.importorskip("polars").from_pandas(frame)):
        assert_frame_equal(fit(other, y).report_, expected)
    numbers = frame.select_dtypes("number").set_axis([f"x{j}" for j in range(5)], axis=1)
    for other in (numbers.to_numpy(), numbers.to_numpy(object), scipy.sparse.coo_array(numbers.to_numpy())):
        assert_frame_equal(fit(other, y).report_, fit(numbers, y).report_)


def test_rows_without_weight_play_no_part():
    rng = np.random.default_rng(0)
    X, weights = awkward_columns(rng, 2000), rng.integers(0, 2, 2000)
    y = (X[0].dt.hour < 6) + X[5] % 2 + X[8].cat.codes % 2 * (X[3] - 40) / 3 + rng.normal(size=len(X))
    weighted = Boruta(random_state=0).fit(X, y, sample_weight=weights)
    assert weighted.support_.tolist() == fit(X[weights > 0], y[weights > 0]).support_.tolist()
    assert weighted.support_[[0, 3, 5, 8]].all()


def test_lopsided_categories_do_not_interact_with_an_informative_one():
    """Encoded in one order, they would all tell how late in it a row is, and so how well the first is known."""
    p_values = []
    for seed in range(6):
        rng, X = noise(20_000, 6, seed)
        codes = rng.integers(0, 2000, len(X))
        X[0] = pd.Categorical(codes)
        for j in range(1, 6):
            X[j] = pd.Categorical(rng.integers(0, 40, len(X)) * (rng.random(len(X)) < 0.05))
        p_values += fit(X, rng.normal(size=2000)[codes] > 0, seed).report_["p_value"].drop(0).tolist()
    assert min(p_values) > 1e-3


def drifting(rng, *shape):
    return scipy.signal.lfilter([0.3], [1, -0.95], rng.normal(size=shape), axis=0)


def test_a_drift_that_dominant_effects_mask_confirms_no_drifting_column():
    rng, X = noise(5000, 3)
    y = 20 * X[0] + 9 * X[1] ** 2 + X[2].abs() + drifting(rng, 5000)
    assert confirmed(np.c_[X, drifting(rng, 5000, 30)], y) == {0, 1, 2}


def test_an_hourly_series_matters_by_its_hour_and_not_by_its_sessions():
    for seed in range(4):
        rng, X = noise(4000, 4, seed)
        X[0] = pd.date_range("2020-01-01", periods=len(X), freq="h")
        X[1], X[2] = np.cumsum(rng.random((2, len(X))) < 0.1, axis=1)
        assert confirmed(X, drifting(rng, len(X)) + (X[0].dt.hour == 8) > 0) == {0}
