"""Any table gives a result or a clear error."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import R2VIM, Boruta, BorutaPy, InputError, PermutationTest, Vita, adaboost_importance

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: np.full(n, np.nan),
    lambda rng, n: [None] * n,
    lambda rng, n: np.zeros(n, np.int8),
    lambda rng, n: rng.choice([np.nan, np.inf, -np.inf, 0, -0.0, 1.7e308, -1.7e308, 5e-324], n),
    lambda rng, n: rng.choice([np.nan, np.inf], n).astype(np.float32),
    lambda rng, n: rng.integers(-(2**63), 2**63 - 1, n),
    lambda rng, n: rng.choice(np.array(["", "é", None], object), n),
    lambda rng, n: [f"id{i}" for i in range(n)],
    lambda rng, n: pd.Categorical([None] * n, ["unused"]),
    lambda rng, n: pd.Categorical(rng.integers(20, size=n)),
    lambda rng, n: pd.array([None] * n, "Int64"),
    lambda rng, n: rng.choice(np.array(["NaT", "2020-01-01"], "M8[ns]"), n),
]
TARGETS = [
    lambda rng, n: rng.integers(2, size=n),
    lambda rng, n: np.arange(n) == 0,
    lambda rng, n: np.arange(n).astype(str),
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.choice([0, 1e300, -1e300, 0.5], n),
    lambda rng, n: np.r_[np.zeros(n - 2), 0.5, 1.5] if n > 2 else np.arange(n),
]
WEIGHTS = [lambda rng, n: None, lambda rng, n: rng.integers(3, size=n), lambda rng, n: 10.0 ** rng.integers(-99, 99, n)]
SELECTORS = [
    Boruta(max_iter=25),
    Boruta(importance="permutation", shadows="classic", rough_fix=True, n_estimators=20, max_iter=15),
    Boruta(importance="gini", n_estimators=20, max_iter=15, max_depth=12),
    Boruta("random_forest", importance="permutation", n_estimators=2, max_iter=1, n_jobs=1),
    Boruta("adaboost", n_estimators=2, max_iter=2),
    BorutaPy(max_iter=12),
    Vita(n_estimators=20),
    R2VIM(n_estimators=20, n_runs=2),
    PermutationTest(n_permutations=12, null="auto"),
]


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("seed", range(60))
def test_result_or_clear_error(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([1, 2, 3, 5, 17, 64, 65, 257]), rng.choice([1, 2, 7, 40])
    X = pd.DataFrame({j: COLUMNS[rng.integers(len(COLUMNS))](rng, n) for j in range(p)})
    y, weights = TARGETS[seed % len(TARGETS)](rng, n), WEIGHTS[rng.integers(len(WEIGHTS))](rng, n)
    expected = ("constant", "weights are zero", "below zero", "needs classes")
    for selector in [*SELECTORS, None]:
        try:
            if selector is None:
                assert np.isfinite(adaboost_importance(X, y, sample_weight=weights, mfinal=2)).all()
                continue
            report = selector.set_params(random_state=seed).fit(X, y, weights).report_
        except InputError as error:
            assert any(cause in str(error) for cause in expected), error  # noqa: PT017
            continue
        assert sorted(report.index) == list(range(p))
        assert np.isfinite(report.drop(columns="decision")).all(axis=None)
        assert not selector.support_[(X.nunique(dropna=False) == 1).to_numpy()].any()
        assert selector.transform(X).shape == (n, selector.support_.sum())
