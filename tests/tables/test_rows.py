"""What the design of the rows hands out."""

import numpy as np
import pytest

from gpuboruta.data.read_target import read_target
from gpuboruta.data.rows import RowDesign


@pytest.mark.parametrize("n_rows", [2, 7, 1000])
def test_orders_folds_and_shards_hold_every_row_once(n_rows):
    design, rows = RowDesign(n_rows), np.arange(n_rows)
    order = design.random_order(np.random.default_rng(0))
    dealt = np.concatenate([rows[shard] for shard in design.deal(3)])
    for found in (order, design.shuffle(5), dealt):
        np.testing.assert_array_equal(np.sort(found), rows)
    assert np.ptp(np.bincount(design.folds(5, order))) <= 1
    np.testing.assert_array_equal(design.half(0, order), ~design.half(1, order))


def test_a_sample_follows_the_weights_and_repeats_no_row():
    weights = np.tile([1.0, 0.25, 0.0], 10_000)
    target, rows = read_target(np.arange(30_000) / 7, 30_000, sample_weight=weights)
    sample = rows[target.sample_rows(np.random.default_rng(0))]
    heavy, light, absent = np.bincount(sample % 3, minlength=3) / 10_000
    assert len(set(sample)) == len(sample)
    assert (heavy, absent) == (1, 0)
    assert light == pytest.approx(0.25 / 0.85, abs=0.02)


def test_weights_travel_with_a_shuffled_target():
    y = np.arange(1, 100) / 7
    shuffled = read_target(y, len(y), sample_weight=y)[0].shuffled(3)
    assert (shuffled.values != y).any()
    np.testing.assert_array_equal(shuffled.values, shuffled.weights)
