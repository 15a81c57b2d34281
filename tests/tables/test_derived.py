"""Further readings of columns."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta.data.categories import later_means, stride_for
from gpuboruta.data.containers import wrap
from gpuboruta.data.derived import screening
from gpuboruta.data.derived.choosing import derive_columns
from gpuboruta.data.derived.groupings import level_labels, list_groupings, regroup
from gpuboruta.data.table import read_table


def groupings_of(values):
    return [name for _, name in list_groupings(wrap(pd.DataFrame({"x": values})), np.arange(len(values)), np.arange(1))]


def test_cycles_follow_the_local_clock():
    times = pd.Series(pd.date_range("2021-03-01", periods=500, freq="31h", tz="America/New_York"))
    times[3] = pd.NaT
    container = wrap(times.to_frame())
    spellings = {"weekday": times.dt.day_name().str[:3], "month": times.dt.month_name().str[:3]}
    spellings |= {"hour": times.dt.strftime("%-H h"), "day of the month": times.dt.strftime("%-d")}
    for name, expected in spellings.items():
        codes, n_levels = regroup(container, 0, name)
        assert np.flatnonzero(np.isnan(codes)).tolist() == [3]
        assert n_levels == len(level_labels(name))
        assert [level_labels(name)[int(code)] for code in np.delete(codes, 3)] == expected.dropna().tolist()


def test_only_cycles_that_the_times_go_round_are_read():
    """Within one turn, a cycle's levels would only repeat the trend."""
    assert groupings_of(pd.date_range("2021-03-01", periods=100, freq="10min")) == []
    assert groupings_of(pd.date_range("2021-03-01", periods=100, freq="h")) == ["time of day", "hour"]
    assert groupings_of(pd.date_range("2021-03-01", periods=100, freq="D")) == ["weekday", "day of the month"]
    assert groupings_of(pd.date_range("2021-03-01", periods=100, freq="MS").date) == ["weekday", "month"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(100), ["value"]),
        (np.r_[np.arange(100.0), np.nan, np.inf], ["value"]),
        (np.arange(100) % 10, []),
        (np.arange(100) / 2, []),
        (np.full(100, np.nan), []),
        (list("abc") * 30, ["level"]),
        (list("ab") * 30, []),
        (pd.to_datetime([None] * 30), []),
    ],
)
def test_groupings_of_other_columns(values, expected):
    assert groupings_of(values) == expected


def test_measurements_are_left_as_they_are():
    rng = np.random.default_rng(0)
    for X in (rng.normal(size=(1000, 20)), rng.poisson(100, (300, 200))):
        table = read_table(X, rng.normal(size=len(X)))
        assert derive_columns(table, rng) is table


def test_any_span_of_an_extended_table_can_be_read():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=400), "day": pd.date_range("2020-01-01", periods=400, freq="3D")})
    table = derive_columns(read_table(X, X["a"]), rng)
    assert [name for _, name, _ in table.derived.derivations] == ["weekday", "month"]
    assert table.derived.n_tries.tolist() == [0, 4]
    whole, n_levels = table.container.read(slice(0, 4))
    np.testing.assert_array_equal(whole[:, 2:], np.c_[X["day"].dt.day_of_week, X["day"].dt.month - 1])
    assert n_levels.tolist() == [0, 0, 7, 12]
    for span in (slice(0, 2), slice(1, 3), slice(3, 4)):
        np.testing.assert_array_equal(table.container.read(span)[0], whole[:, span])


def test_a_few_rows_of_text_mean_what_the_whole_column_does():
    """The first two alone would not say whether the day or the month comes first."""
    container = wrap(pd.DataFrame({"day": ["01/02/2020", "03/04/2020", "25/04/2020"]}))
    first_two, _ = container.peek(np.arange(2), slice(0, 1))
    np.testing.assert_array_equal(first_two, container.read(slice(0, 1))[0][:2])


def test_screens_are_z_scores_on_noise_and_ignore_trends():
    rng = np.random.default_rng(0)
    slots = rng.integers(0, 200, 6000).astype(np.int32)
    scores = screening.score_rows(read_table(slots[:, None], rng.random(6000) < 0.1).target)
    signs = screening.standardised(screening.coarse_signs(rng.normal(size=(6000, 300))))
    z_scores = screening.slope_differences(slots, scores, signs)
    assert -2 < z_scores.mean() < 0.2
    assert 0.7 < z_scores.std() < 1.2
    trend = screening.score_rows(read_table(slots[:, None], slots / 100 + rng.normal(size=6000)).target)
    assert screening.roughness(slots, trend) < 2 < screening.roughness(rng.permutation(200)[slots], trend)


@pytest.mark.parametrize("column", range(3))
def test_later_means_against_a_loop(column):
    rng = np.random.default_rng(column)
    codes, values = rng.choice([0, 1, 2, 5, np.nan], 60), rng.normal(size=60)
    stride = stride_for(column, 60)
    visits = (59 - stride * np.arange(60)) % 60
    assert sorted(visits) == list(range(60))
    expected, levels = np.zeros(60), np.nan_to_num(codes, nan=-1)
    for n_seen, row in enumerate(visits[1:], 1):
        later = visits[:n_seen]
        alike = later[levels[later] == levels[row]]
        expected[row] = (values[alike] - values[later].mean()).sum() / (len(alike) + 8)
    np.testing.assert_allclose(later_means(codes, values, stride), expected, atol=1e-6)
