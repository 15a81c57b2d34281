"""Decision rules, fed with scripted importances."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from gpuboruta import Boruta, BorutaPy
from gpuboruta.stats.p_values import binomial_tails
from gpuboruta.stats.shadows import Columns, build_matrix

N_ROWS = 40


class Scripted(BaseEstimator):
    """Knows a column by its values and a shadow by their order, and scores them from a table per round."""

    log = None

    def __init__(self, strengths=(), n_estimators=1, max_depth=5, random_state=None):
        self.strengths, self.n_estimators = strengths, n_estimators
        self.max_depth, self.random_state = max_depth, random_state

    def fit(self, X, y):
        sources, is_real = (X.min(axis=0) // N_ROWS).astype(int), (np.diff(X, axis=0) > 0).all(axis=0)
        real, shadow = script(len(self.log), self.strengths)
        self.feature_importances_ = np.where(is_real, real[sources], shadow[sources])
        self.log.append((sorted(sources[is_real]), sorted(sources[~is_real]), self.n_estimators, self.random_state))
        return self


def script(round_number, strengths):
    real, shadow = np.random.default_rng(round_number).normal(size=(2, len(strengths))).round(1)
    return real + strengths, shadow


def run(selector, strengths):
    Scripted.log = []
    X = np.arange(N_ROWS * len(strengths), dtype=float).reshape(-1, N_ROWS).T
    return selector.fit(X, np.arange(N_ROWS) % 2), Scripted.log


def r_boruta(strengths, alpha=0.01, n_rounds=100):
    """R's rule, written down round by round."""
    p, history, bars = len(strengths), [], []
    hits, decisions = np.zeros(p, int), np.full(p, "tentative")
    while (decisions == "tentative").any() and len(history) < n_rounds:
        real, shadow = script(len(history), strengths)
        in_play, undecided = decisions != "rejected", decisions == "tentative"
        bars.append(shadow[in_play].max())
        history.append(np.where(in_play, real, np.nan))
        hits += in_play & (real > bars[-1])
        decisions[undecided & (stats.binom.sf(hits - 1, len(history), 0.5) * p < alpha)] = "confirmed"
        decisions[undecided & (stats.binom.cdf(hits, len(history), 0.5) * p < alpha)] = "rejected"
    fixed = np.where(np.median(history, axis=0) > np.median(bars), "confirmed", "rejected")
    return decisions, hits, np.array(history), np.where(decisions == "tentative", fixed, decisions)


STRENGTHS = [np.linspace(-1, 4, 30), np.array([0.0, 5.0]), np.array([0.4, 0.9, 1.1, 1.3]), np.full(6, -3.0)]


@pytest.mark.parametrize("strengths", STRENGTHS, ids=len)
def test_classic_shadows_follow_rs_rule(strengths):
    decisions, hits, history, fixed = r_boruta(strengths)
    selector, log = run(Boruta(Scripted(strengths), shadows="classic", random_state=0), strengths)
    report = selector.report_.loc[selector.history_.columns]
    assert report["decision"].tolist() == decisions.tolist()
    assert report["hits"].tolist() == hits.tolist()
    np.testing.assert_array_equal(selector.history_, history)
    for real, shadows, *_ in log:
        assert shadows == sorted(real * {1: 8, 2: 4, 3: 2, 4: 2}.get(len(real), 1))
    seeds = [seed for *_, seed in log]
    assert {type(seed) for seed in seeds} == {int}
    assert len(set(seeds)) == len(seeds)
    selector, _ = run(selector.set_params(rough_fix=True), strengths)
    assert selector.report_["decision"][selector.history_.columns].tolist() == fixed.tolist()


def test_binomial_tails():
    for n in (1, 7, 100, 1500):
        np.testing.assert_allclose(binomial_tails(n), stats.binom.sf(np.arange(n + 1) - 1, n, 0.5), atol=1e-300)


def test_written_shadows_are_different_shuffles_of_their_source():
    values = np.arange(200.0).reshape(2, 100)
    columns = Columns(np.array([1, 1, 1, 0]), np.array([0, 1, 99, 1]))
    matrix = build_matrix(values, columns, np.random.default_rng(0).permutation(100))
    np.testing.assert_array_equal(matrix[:, 0], values[1])
    np.testing.assert_array_equal(np.sort(matrix, axis=0), values[columns.sources].T)
    assert np.abs(np.corrcoef(matrix[:, :3].T)[np.triu_indices(3, 1)]).max() < 0.3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"two_step": False, "alpha": 0.01},
        {"perc": 80, "n_estimators": "auto"},
        {"max_iter": 12, "verbose": 2},
        {"max_iter": 9, "verbose": 1},
        {"early_stopping": True, "n_iter_no_change": 9},
        {"early_stopping": True, "n_iter_no_change": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("strengths", [STRENGTHS[0], np.r_[STRENGTHS[2], -2.0], STRENGTHS[3]], ids=len)
def test_borutapy_matches_the_original(strengths, options):
    original, runs = pytest.importorskip("boruta").BorutaPy, []
    for kind in (original, BorutaPy):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            selector, log = run(kind(Scripted(strengths), random_state=0, **options), strengths)
        runs.append((selector, [entry[:3] for entry in log], printed.getvalue()))
    assert runs[0][1:] == runs[1][1:]
    for name in ("n_features_", "support_", "support_weak_", "ranking_", "importance_history_"):
        np.testing.assert_array_equal(*(getattr(selector, name) for selector, *_ in runs), err_msg=name)


def test_borutapy_has_none_of_the_originals_faults():
    weak = np.array([5.0, 1.0, 1.0])
    selector, _ = run(BorutaPy(Scripted(weak), max_iter=5), weak + 0)
    assert selector.support_.sum() == selector.n_features_ == 0
    assert run(BorutaPy(Scripted(weak), max_iter=1), weak)[0].importance_history_.shape == (2, 3)
    assert run(BorutaPy(Scripted(weak, max_depth=-1), "auto", max_iter=2), weak)[1][0][2] == 24

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
    y, forest = (X["b"] > 0).tolist(), RandomForestClassifier(max_depth=3)
    selector = BorutaPy(forest, 10, max_iter=10, random_state=np.random.RandomState(0))
    first = selector.fit(X, y).importance_history_
    np.testing.assert_array_equal(selector.fit(X, y).importance_history_, first)
    assert (forest.n_estimators, forest.random_state, hasattr(forest, "estimators_")) == (100, None, False)
    np.testing.assert_array_equal(selector.transform(X[list("dcba")]), X[["b"]])
    assert selector.transform(X, return_df=True).equals(X[["b"]])
    assert make_pipeline(BorutaPy(random_state=0), forest).fit(X, y).score(X, y) > 0.95


def test_borutapy_refuses_what_the_original_refuses():
    X, y = np.eye(10), np.arange(10) % 2
    for options in ({"perc": 0}, {"perc": 101}, {"alpha": 0}, {"alpha": 1.5}):
        with pytest.raises(ValueError, match=next(iter(options))):
            BorutaPy(**options).fit(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        BorutaPy().transform(X)
