"""Survival, several targets and whole numbers: what the default finds, and how often it errs.

Each problem is `rng -> (X, y, n_relevant)`, with the relevant columns first. A fourth item goes to `fit`.
"""

import numpy as np
import pandas as pd

from gpuboruta import Boruta

SEEDS = range(1000, 1040)
EFFECTS = np.geomspace(1, 0.2, 8)


def _observe(death, leaving):
    return np.rec.fromarrays([death <= leaving, np.minimum(death, leaving)], names="event,time")


def _coins(rng, log_odds):
    return rng.random(log_odds.shape) < 1 / (1 + np.exp(-log_odds))


def _columns(rng, n_rows, n_columns=60):
    """Every fourth column is a flag."""
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 3::4] = X[:, 3::4] > 1.3
    return X


def heavy_censoring(rng):
    """Nine rows in ten are censored, at times that ten columns decide. None bears on the event."""
    X = _columns(rng, 3000)
    return X, _observe(rng.exponential(size=3000), 0.02 * rng.exponential(np.exp(X[:, :10] @ np.full(10, 0.8)))), 0


def one_cohort_followed(rng):
    """The rows of a rare flag are followed 30 times as long, and so have most of the events."""
    X = _columns(rng, 2000)
    return X, _observe(rng.exponential(size=2000), 0.03 * rng.random(2000) * (1 + 29 * X[:, 3])), 0


def tied_times(rng):
    X = _columns(rng, 1000)
    return X, _observe(rng.geometric(0.3, 1000), rng.geometric(1 / (1 + np.exp(1 + X[:, 0])))), 0


def few_events(rng):
    X = _columns(rng, 80, 2000)
    return X, _observe(rng.exponential(size=80), 0.3 * rng.exponential(np.exp(X[:, 0]))), 0


def censoring_beside_effects(rng, n_rows=20_000):
    """A line and a fold bear on the event. Five other columns decide how much of that is seen."""
    X = _columns(rng, n_rows)
    death = rng.exponential(np.exp(-X[:, 0] - np.abs(X[:, 1])))
    return X, _observe(death, 0.3 * rng.exponential(np.exp(X[:, 2:7].sum(axis=1)))), 2


def shared_censoring(rng, n_rows=20_000):
    """Two columns decide both the event and the censoring, and three more the censoring alone."""
    X = _columns(rng, n_rows)
    death = rng.exponential(np.exp(-0.7 * X[:, :2].sum(axis=1)))
    return X, _observe(death, rng.exponential(np.exp(-0.5 * X[:, :5].sum(axis=1)))), 2


def rare_events(rng):
    X = _columns(rng, 10_000)
    return X, _observe(rng.exponential(np.exp(-X[:, :8] @ EFFECTS / 2)), 0.03 * rng.random(10_000)), 8


def adjusted_survival(rng):
    """Age drives the event, the censoring and ten columns. Five more columns drive the censoring alone."""
    X, age = _columns(rng, 5000), rng.normal(size=5000)
    death = rng.exponential(np.exp(-age - X[:, :8] @ EFFECTS / 4))
    leaving = 0.3 * rng.exponential(np.exp(-0.5 * age - 0.6 * X[:, 8:13].sum(axis=1) + 3 * X[:, 11]))
    X[:, 20:30] += age[:, None]
    return X, _observe(death, leaving), 8, {"covariates": age}


def clustered_survival(rng):
    """Hospitals differ in their hazard, their follow-up and their columns."""
    hospital = rng.integers(60, size=3000)
    X = _columns(rng, 3000) + rng.normal(size=(60, 60))[hospital] * (np.arange(60) % 2 == 0)
    death = rng.exponential(np.exp(0.7 * rng.normal(size=60)[hospital] - X[:, :8] @ EFFECTS / 3))
    leaving = 0.3 * rng.exponential(np.exp(rng.normal(size=60)[hospital] + X[:, 9] + 3 * X[:, 11]))
    return X, _observe(death, leaving), 8, {"groups": hospital}


def adjusted_labels(rng):
    """Batches shift twenty columns and all six labels."""
    X, batch = rng.normal(size=(2000, 60)), rng.integers(4, size=2000)
    y = _coins(rng, 0.3 * X[:, :6] + 0.1 * X[:, 6:7] + batch[:, None] * rng.normal(size=6) / 2)
    X[:, 20:40] += rng.normal(size=(4, 20))[batch]
    return X, y, 7, {"covariates": pd.Categorical(batch)}


def correlated_labels(rng):
    X = _columns(rng, 1000)
    return X, _coins(rng, 4 * rng.normal(size=(1000, 1)) - np.linspace(0, 4, 30)), 0


def rare_labels(rng):
    """Every other column is a rare flag too."""
    X = rng.normal(size=(2000, 60))
    X[:, ::2] = X[:, ::2] > np.linspace(1, 3, 30)
    return X, rng.random((2000, 100)) < np.geomspace(0.1, 0.001, 100), 0


def three_rare_labels(rng):
    return rare_labels(rng)[0], rng.random((2000, 3)) < 0.02, 0


def more_targets_than_rows(rng):
    return _columns(rng, 60, 500), rng.normal(size=(60, 3)) @ rng.normal(size=(3, 80)) + rng.normal(size=(60, 80)), 0


def mixed_targets(rng):
    """A price, a label and a class, each with two columns of its own."""
    X = rng.normal(size=(1500, 60))
    noisy = X[:, :6].reshape(-1, 3, 2) @ [0.25, 0.15] + rng.normal(size=(1500, 3))
    kind = np.array(["b", "c", "a"])[np.digitize(noisy[:, 2], [-0.5, 0.5])]
    return X, pd.DataFrame({"price": np.exp(noisy[:, 0]), "sold": noisy[:, 1] > 0, "kind": kind}), 6


def faint_in_all(rng):
    """Five columns move each of twelve labels a little, up or down."""
    X = rng.normal(size=(3000, 60))
    return X, _coins(rng, X[:, :5] @ rng.choice([-0.08, 0.08], (5, 12))), 5


def score(rng):
    X = rng.normal(size=(1000, 60))
    return X, np.clip(np.rint(10 + X[:, :8] @ EFFECTS + 4.5 * rng.normal(size=1000)), 0, 20).astype(int), 8


def deciles(rng):
    X = rng.normal(size=(1000, 60))
    return X, pd.qcut(X[:, :8] @ EFFECTS + 4.5 * rng.normal(size=1000), 10, labels=False), 8


def _labels(rng, codes, shares):
    X, classes = rng.normal(size=(2000, 60)), rng.choice(len(codes), 2000, p=shares / shares.sum())
    X[:, :8] += (rng.normal(size=(len(codes), 8)) * np.geomspace(0.3, 0.1, 8))[classes]
    return X, codes[classes], 8


def even_labels(rng):
    return _labels(rng, np.arange(10), np.ones(10))


def labels_by_frequency(rng):
    return _labels(rng, np.arange(10), np.geomspace(1, 0.1, 10))


def codes_with_gaps(rng):
    return _labels(rng, rng.choice(900, 15, replace=False) + 100, np.ones(15))


CENSORED = (heavy_censoring, one_cohort_followed, tied_times, few_events, censoring_beside_effects, shared_censoring)
SEVERAL = (correlated_labels, rare_labels, three_rare_labels, more_targets_than_rows, mixed_targets, faint_in_all)
WITH_DESIGNS = (adjusted_survival, clustered_survival, adjusted_labels)
WHOLE_NUMBERS = (score, deciles, even_labels, labels_by_frequency, codes_with_gaps)


def measure(problem, seeds=SEEDS, selector=Boruta, **options):
    """The relevant columns, the mean of them that were confirmed, and the share of runs with a false column."""
    found, wrong = [], []
    for seed in seeds:
        X, y, n_relevant, *design = problem(np.random.default_rng(seed))
        support = selector(random_state=seed, verbose=0, device="cpu", **options).fit(X, y, **dict(*design)).support_
        found.append(support[:n_relevant].sum())
        wrong.append(support[n_relevant:].any())
    return n_relevant, f"{np.mean(found):.1f}", f"{np.mean(wrong):.0%}"


def other_targets(cap):
    """Survival and several targets, with the default `Boruta`, over 40 seeds."""
    yield "Problem", "Relevant", "Confirmed", "Runs with a false column"
    for problem in (*CENSORED, rare_events, *SEVERAL, *WITH_DESIGNS):
        yield problem.__name__, *measure(problem)


def whole_numbers(cap):
    """Columns confirmed, of 8, under each `task`, over 40 seeds."""
    tasks = ("auto", "classification", "regression")
    yield "Target", *tasks
    for problem in WHOLE_NUMBERS:
        yield problem.__name__, *(measure(problem, task=task)[1] for task in tasks)
