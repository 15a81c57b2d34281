"""What must not change a result: the scale of a column or of the target, the names of classes, the container."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from pandas.testing import assert_frame_equal

from gpuboruta import R2VIM, Boruta, BorutaPy, PermutationTest, Vita

SELECTORS = [
    Boruta(),
    BorutaPy(max_iter=12),
    Vita(n_estimators=60),
    R2VIM(n_runs=2, n_estimators=60),
    PermutationTest(n_permutations=20, n_estimators=30),
]
INCREASING = [np.exp, np.arctan, lambda x: x**3, lambda x: 1e9 + x, lambda x: 1e-200 * x, lambda x: np.rint(100 * x)]

pytestmark = [pytest.mark.parametrize("selector", SELECTORS, ids=repr), pytest.mark.parametrize("seed", range(3))]


def make_table(seed):
    """Columns with ties, zeros and gaps, and a number that the first three determine in part."""
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(200, 500)
    X = rng.normal(size=(n_rows, 100)).round(2)
    signal = X[:, 0] + np.abs(X[:, 1]) + X[:, 2] + 0.3 * rng.normal(size=n_rows)
    X[:, 5::7] = X[:, 5::7].clip(0)
    X[rng.random(X.shape) < 0.03] = np.nan
    return rng, X, signal.round(2)


def report(selector, seed, X, y):
    return selector.set_params(random_state=seed).fit(X, y).report_.drop(columns="marks")


def test_increasing_transforms_of_columns_and_target(selector, seed):
    rng, X, signal = make_table(seed)
    warped = np.column_stack([rng.choice(INCREASING)(column) for column in X.T])
    expected = report(selector, seed, X, signal)
    assert expected.index[0] in ("x0", "x1", "x2")
    assert_frame_equal(report(selector, seed, warped, INCREASING[seed](signal)), expected, check_exact=True)


def test_names_of_classes(selector, seed):
    """Whole numbers are read as amounts too, so they agree only with each other."""
    _, X, signal = make_table(seed)
    y = np.digitize(signal, [0, 1, 2][: seed + 1])
    as_labels, as_numbers = report(selector, seed, X, pd.Categorical(y)), report(selector, seed, X, y)
    for names in (["ant", "bee", "cat", "dog"], [-5, 0, 7, 10**12], [1.0, 2.0, 3.0, 4.0]):
        renamed = np.array(names)[y]
        expected = as_labels if isinstance(names[0], str) else as_numbers
        assert_frame_equal(report(selector, seed, X, renamed), expected, check_exact=True)
        assert_frame_equal(report(selector, seed, X, pd.Categorical(renamed)), as_labels, check_exact=True)


def test_order_of_classes(selector, seed):
    """With many classes the trees then ask other random questions, so only the clear findings must agree."""
    _, X, signal = make_table(seed)
    y = np.digitize(signal, [0, 1, 2][: seed + 1])
    for labels in (y, -y):
        assert {"x0", "x2"} <= set(report(selector, seed, X, labels).index[:3])


def test_containers(selector, seed):
    _, X, signal = make_table(seed)
    y = signal > 0.8 if seed else signal
    frame, polars = pd.DataFrame(X).add_prefix("x"), pytest.importorskip("polars")
    pairs = [
        (np.asfortranarray(X), y.tolist()),
        (np.ma.masked_invalid(X), y[:, None]),
        (scipy.sparse.csr_array(X), y),
        (frame.convert_dtypes(), pd.Series(y).convert_dtypes()),
        (frame.astype(str), y.astype(str)),
        (pa.Table.from_pandas(frame), pa.chunked_array([y])),
        (polars.from_pandas(frame), polars.Series(y)),
    ]
    expected = report(selector, seed, X, y)
    for data, target in pairs:
        found = report(selector, seed, data, target).set_axis(expected.index)
        assert_frame_equal(found.drop(columns="partner"), expected.drop(columns="partner"), check_exact=True)
