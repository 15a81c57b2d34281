"""Survival targets against risk sets that are listed row by row, and the reading of other targets."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import InputError
from gpuboruta.data.read_target import read_target
from gpuboruta.data.whole_numbers import CodeTarget, lie_like_amounts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def survival(time, event):
    return read_target(np.c_[time, event], len(time), "survival")[0]


def unpack(planes, n_rows):
    return np.unpackbits(planes.view(np.uint8), axis=-1, bitorder="little")[..., :n_rows]


@pytest.mark.parametrize("n_times", [3, 20, 10**6])
def test_trials_follow_the_events_that_each_row_should_have_had(rng, n_times):
    time, event = rng.integers(n_times, size=300), rng.random(300) < 0.4
    expected = sum((time >= time[i]) / np.count_nonzero(time >= time[i]) for i in np.flatnonzero(event))
    target = survival(time, event)
    np.testing.assert_allclose(target.excess_events, event - expected, atol=1e-12)
    outputs = target.encode(0).outputs
    bits = unpack(outputs.planes, 300)
    trials = 2 ** outputs.places[1:, 1] @ bits[1:]
    np.testing.assert_array_equal(bits[0], event)
    assert trials.sum() == outputs.exposure
    assert np.abs(trials - expected / outputs.mean).max() <= 1


@pytest.mark.parametrize("rounding", [9, 0])
def test_the_answers_to_questions_do_not_depend_on_censoring(rng, rounding):
    is_lost_early = rng.random(40_000) < 0.5
    death = rng.exponential(3, 40_000).round(rounding)
    leaving = rng.exponential(np.where(is_lost_early, 0.5, 10)).round(rounding)
    answers = unpack(survival(np.minimum(death, leaving), death <= leaving).encode(1).questions, 40_000)
    assert answers.any(axis=1).all()
    assert np.abs(answers[:, is_lost_early].mean(axis=1) - answers[:, ~is_lost_early].mean(axis=1)).max() < 0.02


def test_the_cox_fit_recovers_a_hazard_ratio(rng):
    x = rng.normal(size=20_000)
    death, leaving = rng.exponential(np.exp(-1.5 * x)), rng.exponential(size=20_000)
    risks = survival(np.minimum(death, leaving), death <= leaving).fit_risks(7 * x)
    assert np.polyfit(x, np.log(risks), 1)[0] == pytest.approx(1.5, abs=0.05)


def test_strata_have_their_own_baselines(rng):
    time, event, strata = rng.integers(30, size=300), rng.random(300) < 0.5, rng.integers(7, size=300)
    target = survival(time, event)
    excess = target.excess_given(np.zeros(300), strata)
    for rows in (np.flatnonzero(strata == stratum) for stratum in range(7)):
        alone = survival(time[rows], event[rows]).excess_events
        np.testing.assert_allclose(excess[rows], alone + target.excess_events[rows].mean(), atol=1e-9)


STEPS = np.arange(30.0)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (STEPS, {"task": "survival"}, "two columns, the time and then the event, but it has 1"),
        (np.c_[STEPS, STEPS % 2 + 1], {"task": "survival"}, "holds 1.0, 2.0. Recode"),
        (np.c_[STEPS % 2, STEPS], {"task": "survival"}, "time comes first"),
        (np.c_[STEPS, STEPS * 0], {"task": "survival"}, "happened in no row"),
        (np.c_[STEPS * 0, STEPS * 0 + 1], {"task": "survival"}, "constant"),
        (np.c_[np.where(STEPS > 1, STEPS, np.nan), STEPS % 2], {"task": "survival"}, "missing .* 2 of 30"),
        (pd.DataFrame({"t": list("abc") * 10, "e": True}), {"task": "survival"}, "'t' must hold numbers"),
        (np.c_[STEPS, STEPS % 2], {"class_weight": "balanced"}, "class_weight needs a single target"),
        (pd.DataFrame({"a": STEPS, "b": np.where(STEPS > 0, 1, np.nan)}), {}, "Column 'b' of y.* missing"),
        (pd.DataFrame({"OS_STATUS": STEPS % 2, "OS_MONTHS": STEPS}), {}, "look like a survival time"),
        (np.ones((30, 3)), {}, "constant in all its 3 columns"),
        (np.ones((30, 0)), {}, "0 columns"),
        (np.ones((30, 2001)), {}, "2,001 columns"),
    ],
)
def test_bad_targets_are_named(y, options, message):
    with pytest.raises(InputError, match=message):
        read_target(y, 30, **options)


@pytest.mark.parametrize("n_rows", [300, 100_000])
def test_counts_are_told_from_codes_by_how_their_rows_lie(rng, n_rows):
    visits = rng.poisson(3, n_rows)
    for amounts in (visits, visits.clip(0, 6), 5 * visits * (rng.random(n_rows) < 0.7), rng.binomial(20, 0.6, n_rows)):
        assert lie_like_amounts(*np.unique(amounts, return_counts=True))
    for labels in (rng.integers(8, size=n_rows), rng.choice(rng.integers(900, size=15), n_rows)):
        assert not lie_like_amounts(*np.unique(labels, return_counts=True))
    assert isinstance(read_target(labels, n_rows)[0], CodeTarget)
    assert not isinstance(read_target(labels, n_rows, "regression")[0], CodeTarget)
