"""Panels: recognised without being stated, told from single series, and filtered in spite of gaps."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from gpuboruta import Boruta, MinimalSubset


def slow(rng, shape, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


def panel(seed, n_stores, n_days, by_date, missing=0.0):
    """Only x0 matters. All columns and the target have store levels, memories and shared days."""
    rng = np.random.default_rng(seed)
    series = slow(rng, (n_days, n_stores, 21), 0.95) + slow(rng, (n_days, 1, 21), 0.8) + rng.normal(size=(n_stores, 21))
    cells = np.flatnonzero(rng.random(n_days * n_stores) >= missing)
    day, store = np.divmod(cells, n_stores) if by_date else np.divmod(cells, n_days)[::-1]
    X = pd.DataFrame(series[day, store, :20]).add_prefix("x")
    return X, series[day, store, 20] + 0.5 * X["x0"], store, day


def fit(X, y, **design):
    return Boruta(random_state=0, n_jobs=1).fit(X, y, **design)


def having(fitted, decision):
    return sorted(fitted.report_.index[fitted.report_["decision"] == decision])


@pytest.mark.parametrize("by_date", [True, False])
@pytest.mark.parametrize(("n_stores", "n_days"), [(5, 400), (40, 50), (200, 10)])
def test_a_full_panel_is_recognised_without_labels(n_stores, n_days, by_date):
    X, y, store, day = panel(0, n_stores, n_days, by_date)
    fitted = fit(X, y)
    assert f"panel of {n_stores} series over {n_days} times" in " ".join(fitted.result_.notes)
    assert having(fitted, "confirmed") == having(fit(X, y, groups=store, time=day), "confirmed") == ["x0"]
    assert len(having(fit(X, y, time=False), "confirmed")) > 5


@pytest.mark.parametrize("by_date", [True, False])
def test_labels_reveal_a_panel_with_gaps_and_the_stores_are_kept(by_date):
    X, y, store, day = panel(5, 40, 80, by_date, missing=0.2)
    X = X.assign(store=[f"s{k}" for k in store], date=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))
    for stated in ({}, {"time": X["date"]}):
        fitted = fit(X, y, **stated)
        assert (having(fitted, "confirmed"), having(fitted, "kept")) == (["x0"], ["store"])
        assert list(fitted.transform(X)) == ["x0", "store"]
    assert having(fit(X, y, groups=store), "confirmed") == ["x0"]


def test_two_columns_may_name_a_series():
    X, y, series, day = panel(2, 48, 60, by_date=True, missing=0.1)
    fitted = fit(X.assign(day=day, store=series // 6, item=series % 6), y)
    assert having(fitted, "confirmed") == ["x0"]
    assert having(fitted, "kept") == ["item", "store"]


def test_gaps_do_not_let_shared_days_through():
    n_wrong = 0
    for seed in range(12):
        X, y, store, day = panel(seed, 60, 60, by_date=True, missing=0.25)
        n_wrong += having(fit(X, y, groups=store, time=day), "confirmed") != ["x0"]
    assert n_wrong <= 2


@pytest.mark.parametrize("period", [7, 24])
def test_a_series_with_a_cycle_is_no_panel(period):
    rng, time = np.random.default_rng(0), np.arange(3000)
    series = slow(rng, (3000, 12), 0.8) + np.sin(2 * np.pi * time[:, None] / period + rng.uniform(0, 6, 12))
    X = pd.DataFrame(series[:, 1:]).assign(place=time % period, turn=time // period)
    assert "taken as time" in fit(X, series[:, 0]).result_.notes[0]


def test_independent_rows_in_a_grid_are_no_panel():
    rng = np.random.default_rng(0)
    plate, dose = np.divmod(np.arange(600), 6)
    X = pd.DataFrame(rng.normal(size=(600, 8))).add_prefix("x").assign(plate=plate, dose=dose)
    fitted = fit(X, dose + X["x0"] + rng.normal(size=600))
    assert having(fitted, "confirmed") == ["dose", "x0"]


def test_the_minimal_subset_may_learn_the_stores():
    X, y, store, day = panel(3, 50, 60, by_date=False)
    levels = 3 * np.random.default_rng(0).normal(size=50)
    X = X[["x0"]].assign(**{f"day{k}": np.sin(day * k) for k in (1, 2, 3)}, day=day, store=pd.Categorical(store))
    assert MinimalSubset(1, random_state=0).fit(X, y + levels[store]).get_feature_names_out().tolist() == ["store"]


def test_a_relation_between_the_means_of_large_groups_is_found():
    rng, country = np.random.default_rng(0), np.repeat(np.arange(60), 40)
    means = rng.normal(size=(60, 10))
    X, y = 3 * means[country] + rng.normal(size=(2400, 10)), 3 * means[country, 0] + rng.normal(size=2400)
    assert having(fit(X, y, groups=country), "confirmed") == ["x0"]


def test_a_bend_between_slow_movements_is_found():
    rng = np.random.default_rng(0)
    temperature = slow(rng, (8000, 6), 0.98)
    demand = np.abs(temperature[:, 0]) + 0.3 * slow(rng, 8000, 0.9)
    assert having(fit(temperature, demand), "confirmed") == ["x0"]


def test_a_steadily_growing_column_is_no_sort_key_among_wandering_ones():
    rng = np.random.default_rng(0)
    X = np.c_[rng.exponential(size=200).cumsum(), rng.normal(size=(200, 8)).cumsum(axis=0)]
    assert "taken as time" in fit(X, slow(rng, 200, 0.7)).result_.notes[0]


def test_series_that_feel_their_shared_days_unequally():
    rng, (store, day), n_wrong = np.random.default_rng(0), np.divmod(np.arange(40 * 150), 150), 0
    for _ in range(10):
        values = 2 * rng.normal(1, 0.5, (40, 1, 21)) * rng.normal(size=(150, 1)) + rng.normal(size=(40, 150, 21))
        X = (values - values.mean(axis=0))[store, day, 1:]
        fitted = fit(X, values[store, day, 0] + 0.2 * X[:, 0], groups=store, time=day)
        n_wrong += len(set(having(fitted, "confirmed")) ^ {"x0"})
    assert n_wrong <= 5  # Taking every series to feel them alike confirms about 120 columns.


@pytest.mark.parametrize("by_dose", [True, False])
def test_doses_that_every_subject_gets_are_no_time(by_dose):
    rng = np.random.default_rng(0)
    subject, dose = np.divmod(np.arange(300), 30)[::-1] if by_dose else np.divmod(np.arange(300), 10)
    X = 2 * rng.normal(size=(30, 40))[subject] + rng.normal(size=(300, 40))
    X[:, :2] += 0.5 * dose[:, None]
    for stated in ({}, {"groups": subject}):
        assert having(fit(X, 1.5**dose, **stated), "confirmed") == ["x0", "x1"]
