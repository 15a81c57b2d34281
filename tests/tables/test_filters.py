"""The filters that make rows independent, against their definitions."""

import numpy as np
import pytest

from gpuboruta.data.design.covariates import Residuals
from gpuboruta.data.design.filters import GroupContrasts, Innovations, Runs
from gpuboruta.data.outputs import count_ones
from gpuboruta.data.residual_target import ResidualTarget
from gpuboruta.data.rows import RowDesign


@pytest.mark.parametrize("seed", range(3))
def test_contrasts_of_grouped_rows_are_uncorrelated(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(6, size=25)
    runs = Runs.by_label(rng.permutation(25), groups)
    weights = np.sqrt(runs.sizes / (1 + 3 * runs.sizes))
    matrix = np.eye(25)
    GroupContrasts(runs, weights).apply(matrix)
    expected, means = np.eye(25), runs.rows[runs.starts]
    expected[np.ix_(means, means)] -= np.outer(weights, weights) / (weights @ weights)  # The overall mean is gone.
    np.testing.assert_allclose(matrix @ (np.eye(25) + 3 * (groups[:, None] == groups)) @ matrix.T, expected, atol=1e-12)


def test_residuals_are_uncorrelated_and_free_of_the_covariates():
    basis = np.random.default_rng(0).normal(size=(20, 3))
    matrix = Residuals.of(np.c_[basis, basis[:, 0]])(np.eye(20))
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(16), atol=1e-10)
    np.testing.assert_allclose(matrix @ basis, 0, atol=1e-10)


def test_innovations_recover_the_shocks_of_each_series():
    shocks = np.random.default_rng(0).normal(size=(1000, 2))
    series = shocks.copy()
    for day in range(7, 1000):
        series[day] += 0.5 * series[day - 1] + 0.4 * series[day - 7]
    runs, values = Runs.by_label(np.arange(2000), np.arange(2000) % 2), series.reshape(-1, 1)
    Innovations.fit(runs, values).apply(values)
    assert np.corrcoef(values[14:, 0], shocks.ravel()[14:])[0, 1] > 0.99
    assert Innovations.fit(runs, shocks.reshape(-1, 1)) is None


def test_questions_about_a_residual_do_not_betray_its_stratum():
    rng, is_common = np.random.default_rng(0), np.arange(40_000) < 19_200
    chances = np.where(is_common, 0.4, 0.05)
    values = (rng.random(40_000) < chances) - chances
    questions = ResidualTarget(values[:, None], RowDesign(40_000), groups=()).encode(0).questions
    assert abs(count_ones(questions[:, :300]).mean() / 19_200 - count_ones(questions[:, 300:]).mean() / 20_800) < 0.02


def test_hold_outs_keep_groups_and_stretches_of_time_whole():
    rng = np.random.default_rng(0)
    groups, time = rng.integers(50, size=1000), rng.permutation(1000)
    held = RowDesign(1000, groups).hold_out(rng, 5)
    assert len(set(groups[held])) == 10
    assert not set(groups[held]) & set(groups[~held])
    in_order = RowDesign(1000, None, time).hold_out(rng, 5)[np.argsort(time)]
    assert in_order.sum() == 200
    assert np.count_nonzero(np.diff(in_order)) <= 16
