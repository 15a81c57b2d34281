"""Any table gives a result, or an error for a reason that holds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from gpuboruta import R2VIM, Boruta, BorutaPy, InputError, PermutationTest, Vita, adaboost_importance
from gpuboruta.result import DESCRIBING_COLUMNS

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
    lambda rng, n: np.array([f"note {i}" for i in range(n)]),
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


def fit(selector, X, y, weights, seed):
    """The selector's numbers by column, after the checks that hold for any result."""
    if selector is None:
        return adaboost_importance(X, y, sample_weight=weights, mfinal=2, random_state=seed).to_frame()
    report = selector.set_params(random_state=seed).fit(X, y, weights).report_
    assert not selector.support_[(X.nunique(dropna=False) == 1).to_numpy()].any()
    assert selector.transform(X).shape == (len(X), selector.support_.sum())
    assert report["effect"][report["decision"] != "rejected"].between(0, 1).all()
    return report.drop(columns=["decision", *DESCRIBING_COLUMNS])


def reason_to_refuse(y, weights):
    """What is wrong with a target whatever the selector, worked out without the package."""
    y = y if weights is None else y[weights > 0]
    if len(y) == 0:
        return "weights are zero"
    if len(set(y)) == 1:
        return "constant"
    return "free text" if y.dtype.kind == "U" and len(y) > 20 else None


def excuses(selector, y, weights):
    """The refusals that depend on the selector or on the numbers drawn, and may or may not come."""
    if weights is not None and weights.max() > 2:
        yield "too uneven"
    if isinstance(selector, Vita | R2VIM):
        yield "below zero"
    if (selector is None or getattr(selector, "forest", None) == "adaboost") and len(set(y)) > 2:
        yield "needs classes"


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("seed", range(60))
def test_a_result_unless_there_is_a_reason_to_refuse(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([1, 2, 3, 5, 17, 64, 65, 257]), rng.choice([1, 2, 7, 40])
    X = pd.DataFrame({j: COLUMNS[rng.integers(len(COLUMNS))](rng, n) for j in range(p)})
    y, weights = TARGETS[seed % len(TARGETS)](rng, n), WEIGHTS[rng.integers(len(WEIGHTS))](rng, n)
    for selector in [*SELECTORS, None]:
        if reason := reason_to_refuse(y, weights):
            with pytest.raises(InputError, match=reason):
                fit(selector, X, y, weights, seed)
            continue
        try:
            numbers = fit(selector, X, y, weights, seed)
        except InputError as error:
            assert any(excuse in str(error) for excuse in excuses(selector, y, weights)), error  # noqa: PT017
            continue
        assert sorted(numbers.index) == list(range(p))
        assert np.isfinite(numbers).all(axis=None)


@pytest.mark.parametrize("selector", [*SELECTORS, None], ids=repr)
def test_odd_columns_hide_no_plain_one(selector):
    rng, n = np.random.default_rng(0), 300
    odd = [make(rng, n) for make in COLUMNS]
    X = pd.DataFrame(dict(enumerate([*odd, *rng.normal(size=(80, n))])))
    if getattr(selector, "forest", None) == "random_forest":
        selector = clone(selector).set_params(n_estimators=60)
    numbers = fit(selector, X, X[0] > 0, None, 0)
    assert numbers["importance"].idxmax() == 0


def test_a_big_endian_frame_gives_the_same_report():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=600), "b": rng.integers(50, size=600), "c": rng.choice(list("xyz"), 600)})
    y = X["a"] + rng.normal(size=600)
    swapped = X.astype({"a": ">f8", "b": ">i8"})
    assert Boruta(random_state=0).fit(swapped, y).report_.equals(Boruta(random_state=0).fit(X, y).report_)
