"""The minimal subset's bins, on columns with and without common values."""

import numpy as np
import pytest

from gpuboruta.data.edges import sample_quantiles
from gpuboruta.forests.booster.edges import EVEN_BINS


def bins_of(X):
    quantiles, _ = sample_quantiles(X, np.arange(len(X)), EVEN_BINS.shares(len(X)))
    edges = EVEN_BINS.place(quantiles)
    assert (np.diff(edges.clip(max=1e30), axis=1) >= 0).all()
    return (X[:, :, None] > edges).sum(axis=2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_bin_is_used_and_a_common_value_has_its_own(seed, dtype):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=5000)
    spiked = np.where(rng.random(5000) < 0.8, 0, numbers)
    X = np.c_[numbers, spiked, np.abs(spiked), rng.integers(16, size=5000), np.ones(5000), np.full(5000, np.nan)]
    bins = bins_of(X.astype(dtype))
    assert np.bincount(bins[:, 0]).max() < 5000 / 12
    for column in (1, 2):
        assert len(np.unique(bins[:, column])) >= 15
        assert not set(bins[spiked == 0, column]) & set(bins[spiked != 0, column])
    assert (bins[:, 3] == X[:, 3]).all()
    assert np.ptp(bins[:, 4:], axis=0).tolist() == [0, 0]
