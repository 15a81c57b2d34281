"""The kinds of target against what a row-by-row reading gives."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta.data.edges import normal_score_edges
from gpuboruta.data.outputs import as_outputs
from gpuboruta.data.read_target import read_target

TARGETS = {
    "two classes": lambda rng, n: np.arange(n) % 3 == 0,
    "five classes": lambda rng, n: np.array(list("abcde"))[rng.permutation(n) % 5],
    "five whole numbers": lambda rng, n: rng.permutation(n) % 5 * 7 - 9,
    "codes": lambda rng, n: (rng.permutation(n) % 12) ** 3,
    "several": lambda rng, n: np.c_[rng.permutation(n) % 2, rng.normal(size=n), rng.permutation(n) % 4],
    "many classes": lambda rng, n: pd.Categorical(rng.permutation(n) % min(300, n // 3)),
    "smooth": lambda rng, n: rng.normal(size=n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.permutation(n) % 9 == 0),
}


def unpack(planes, n_rows):
    bits = np.unpackbits(planes.view(np.uint8), axis=-1, bitorder="little")
    assert not bits[..., n_rows:].any()
    return bits[..., :n_rows]


def decode(outputs, n_rows):
    numbers = np.zeros((len(outputs.mean), n_rows))
    for bits, (output, digit) in zip(unpack(outputs.planes, n_rows), outputs.places, strict=True):
        numbers[output] += bits * 2.0**digit
    return numbers


@pytest.mark.parametrize("n_rows", [63, 64, 1000, 70_001])
@pytest.mark.parametrize("kind", TARGETS)
def test_outputs_have_the_stated_layout_and_moments(kind, n_rows):
    target, _ = read_target(TARGETS[kind](np.random.default_rng(0), n_rows), n_rows)
    encoded, layout = target.encode(1), target.layout
    outputs, numbers = encoded.outputs, decode(encoded.outputs, n_rows)
    assert (len(numbers), len(outputs.planes)) == (layout.n_outputs, layout.n_planes)
    assert (encoded.score is not None) == layout.has_score
    standardised = (numbers - outputs.mean[:, None]) * outputs.scale[:, None]
    np.testing.assert_allclose(standardised.mean(axis=1), 0, atol=1e-9)
    np.testing.assert_allclose(standardised.std(axis=1), 1)
    np.testing.assert_allclose((standardised**3).sum(axis=1), outputs.third, atol=1e-6)
    if outputs.groups[0].exclusive:
        np.testing.assert_array_equal(numbers, target.values == np.arange(target.n_classes)[:, None])
        for question in unpack(encoded.questions, n_rows):
            inside, outside = set(target.values[question > 0]), set(target.values[question == 0])
            assert len(inside) == target.n_classes // 2
            assert not inside & outside


@pytest.mark.parametrize("kind", ["smooth", "mostly zero"])
def test_a_number_is_cut_at_its_edges(kind):
    y = TARGETS[kind](np.random.default_rng(0), 70_001)
    encoded, edges = read_target(y, len(y))[0].encode(0), normal_score_edges(y)
    np.testing.assert_array_equal(encoded.score.bins, np.searchsorted(edges, y))
    np.testing.assert_array_equal(unpack(encoded.questions, len(y))[[0, 32, 63]], y > edges[[0, 7, 14], None])
    by_row = as_outputs(encoded.score.per_row()[None])
    np.testing.assert_array_equal(by_row.planes, encoded.outputs.planes[:4])


@pytest.mark.parametrize("labels", [[3, -2, 40], [0.5, 7.25], [2**62, 2**62 + 1, 5], [1e6, 2e6, 3e6], ["b", "a"]])
def test_classes_keep_their_labels_however_late_they_come(labels):
    y = np.repeat(labels, 5000)
    target, _ = read_target(y, len(y))
    assert target.labels.tolist() == sorted(labels)
    np.testing.assert_array_equal(target.labels[target.values], y)


def test_amounts_after_a_long_run_of_zeros_are_amounts():
    y = np.append(np.zeros(5000), np.arange(100) / 7)
    assert read_target(y, len(y))[0].task == "regression"
