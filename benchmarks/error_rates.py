"""Error rates and study designs. Each section yields rows, header first. None of them is timed."""

from __future__ import annotations

import functools
import importlib.util

import numpy as np
import pandas as pd
import problems
from scipy.signal import lfilter

import gpuboruta

STUDY_SEEDS, NULL_SEEDS = range(400, 460), range(400, 430)
TEXTBOOK = {
    "oversampled": ("correlation on distinct rows", 6.7),
    "joined": ("correlation on distinct rows", 5.8),
    "walks": ("correlation of changes", 6.4),
    "sensors": ("filtered, summed by block", 7.2),
    "sorted_by_class": ("correlation", 5.8),
    "sorted_by_column": ("correlation", 5.8),
    "questionnaire": ("correlation", 4.9),
    "coexpressed": ("t-test", 10),
    "customers": ("summed by group, total and within", 5.6),
    "patients": ("t-test of group means", 15.9),
    "paired": ("paired t-test", 18.0),
    "stores": ("changes, less the day's mean", 7.6),
    "batches": ("partial correlation", 16.5),
    "ageing": ("partial correlation", 7.1),
}
"""The test that is told the design and the form of the effect, and its recorded finds at Bonferroni's 5%."""
HIDDEN = {
    "overshadowed": ("two far larger effects", 2.8),
    "faint_pairs": ("pairs that tell nothing alone, 5,000 x 500", 0),
    "wide_pairs": ("the same, 2,000 x 5,000", 0),
    "tall_pairs": ("the same, 300,000 x 50", 0),
    "regions": ("a slope that depends on a 40-level category", 0),
    "calendar": ("a timestamp's hour or weekday", 0),
    "product_codes": ("2,000 labels stored as whole numbers", 0),
}


def _fit(X, y, seed, selector=gpuboruta.Boruta, **given):
    return selector(random_state=seed, device="cpu", verbose=0).fit(X, y, **given)


def studies(cap):
    """Relevant + irrelevant columns that the default confirms, beside the recorded finds of the textbook test."""
    yield "Study", "Relevant", "gpuboruta", "Runs with a false column", "Textbook test", "It finds"
    yield from _run_studies(TEXTBOOK)


def hidden_effects(cap):
    """Relevant + irrelevant columns that the default confirms where simple tests see little or nothing."""
    yield "Study", "Relevant", "gpuboruta", "Runs with a false column", "What hides the effect", "Release 0.1.0 found"
    yield from _run_studies(HIDDEN)


def _run_studies(remarks):
    path = problems.SUITE.with_name("studies.py")
    if not path.exists():
        return
    spec = importlib.util.spec_from_file_location("studies", path)
    suite = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(suite)
    n_wrong = 0
    for name, remark in remarks.items():
        counts = []
        for seed in STUDY_SEEDS:
            study = suite.STUDIES[name](seed)
            support = _fit(study.X, study.y, seed, **study.given).support_
            counts.append([(support & study.relevant).sum(), (support & ~study.relevant).sum()])
        true, false = np.transpose(counts)
        n_wrong += np.count_nonzero(false)
        found = f"{true.mean():.1f} + {false.mean():.2f}"
        yield name, study.relevant.sum(), found, f"{np.count_nonzero(false)} of {len(false)}", *remark
    yield "All", "", "", f"{n_wrong / (len(remarks) * len(STUDY_SEEDS)):.1%}", "", ""


@functools.cache
def _real_table(file):
    path = problems.SUITE.parent / "data" / file
    X = pd.read_csv(path) if ".csv" in file else pd.read_parquet(path)
    return X.drop(columns="target"), X["target"].to_numpy()


def _shuffled(file, rng):
    X, y = _real_table(file)
    return X, rng.permutation(y), {}


def _memory(rng, shape, memory):
    return lfilter([1], [1, -memory], rng.normal(size=shape), axis=0)


def _categories(rng):
    X = pd.DataFrame(rng.integers(np.resize([2, 5, 12, 40, 300], 40), size=(2000, 40))).astype("category")
    return X, rng.integers(3, size=2000), {}


def _trends(rng):
    series = np.linspace(0, 3, 1500)[:, None] * rng.normal(size=41) + _memory(rng, (1500, 41), 0.5)
    return series[:, 1:], series[:, 0], {}


def _stacked(rng):
    """Cells in the order of their patients, which nobody states."""
    patient = np.repeat(np.arange(150), rng.integers(5, 15, 150))
    X = rng.normal(size=(150, 40))[patient] + 0.5 * rng.normal(size=(len(patient), 40))
    return X, rng.integers(2, size=150)[patient], {}


def _panel(rng, by_date, labelled):
    """Stores with levels and memories of their own, and days that they share. A labelled one has gaps."""
    n_stores = rng.choice([6, 25, 150])
    n_days = 3600 // n_stores
    series = _memory(rng, (n_days, n_stores, 31), 0.9) + _memory(rng, (n_days, 1, 31), 0.8)
    series += 2 * rng.normal(size=(n_stores, 31))
    cells = np.flatnonzero(rng.random(n_days * n_stores) >= 0.15 * labelled)
    day, store = np.divmod(cells, n_stores) if by_date else np.divmod(cells, n_days)[::-1]
    X = pd.DataFrame(series[day, store, 1:])
    return X.assign(day=day, store=store) if labelled else X, series[day, store, 0], {}


def _rare_in_sites(rng):
    site = rng.integers(25, size=4000)
    X = rng.normal(size=(25, 40))[site] + rng.normal(size=(4000, 40)) * rng.lognormal(0, 0.5, (25, 40))[site]
    return X, rng.logistic(size=4000) < rng.normal(-3, 1, 25)[site], {"groups": site}


def _confounded(rng):
    age, sex = rng.uniform(-2, 2, 2000), rng.integers(2, size=2000)
    X = rng.poisson(np.exp(np.outer(age, rng.normal(0, 0.5, 40)) + np.outer(sex, rng.normal(size=40))))
    return X, rng.logistic(size=2000) < age + sex - 2, {"covariates": np.c_[age, sex]}


def _times_and_codes(rng):
    start, n_rows = pd.Timestamp("2020-01-01"), 3000
    times = [start + pd.to_timedelta(rng.integers(10**8, size=n_rows), "s") for _ in range(3)]
    codes = [rng.integers(n_codes, size=n_rows) for n_codes in (20, 100, 1000, 10**6)]
    columns = [*times, *codes, np.arange(n_rows), rng.poisson(40, n_rows), rng.zipf(1.3, n_rows)]
    return pd.DataFrame(dict(enumerate(columns))), rng.random(n_rows) < 0.2, {}


NULL_TABLES = {
    "100 x 5,000, two classes": lambda rng: (rng.normal(size=(100, 5000)), rng.integers(2, size=100), {}),
    "30 x 2,000, two classes": lambda rng: (rng.normal(size=(30, 2000)), np.arange(30) % 2, {}),
    "20 x 1,000, a number": lambda rng: (rng.normal(size=(20, 1000)), rng.normal(size=20), {}),
    "5,000 x 5, a skewed number": lambda rng: (rng.normal(size=(5000, 5)), rng.lognormal(0, 2, 5000), {}),
    "Rare flags, a rare class": lambda rng: (rng.random((5000, 200)) < 0.01, rng.random(5000) < 0.02, {}),
    "Genotypes": lambda rng: (rng.binomial(2, rng.uniform(0.02, 0.5, 2000), (300, 2000)), rng.random(300) < 0.5, {}),
    "Categories of 2 to 300 levels": _categories,
    "Times, codes and counts": _times_and_codes,
    "Ten classes": lambda rng: (rng.normal(size=(500, 200)), rng.choice(list("abcdefghij"), 500), {}),
    "Random walks": lambda rng: (_memory(rng, (500, 40), 1), _memory(rng, 500, 1), {}),
    "Slow readings, two classes": lambda rng: (_memory(rng, (3000, 40), 0.98), _memory(rng, 3000, 0.95) > 2, {}),
    "Steady trends": _trends,
    "Patients one after another": _stacked,
    "A panel by date": lambda rng: _panel(rng, by_date=True, labelled=False),
    "A panel by store": lambda rng: _panel(rng, by_date=False, labelled=False),
    "A labelled panel with gaps": lambda rng: _panel(rng, by_date=rng.random() < 0.5, labelled=True),
    "A rare class in 25 sites": _rare_in_sites,
    "Counts that follow age and sex": _confounded,
}
REAL_TABLES = ("prostate.csv.gz", "srbct.csv.gz", "ames.parquet", "titanic.parquet")


def null_tables(cap):
    """How often the default confirms anything when no column is relevant. Real tables have their target shuffled."""
    return _count_errors(gpuboruta.Boruta, fewest_columns=1)


def wide_null_tables(cap):
    """The same for the tables on which a scikit-learn forest of 30 trees of depth 5 runs heats."""
    return _count_errors(functools.partial(gpuboruta.Boruta, "random_forest", n_estimators=30, max_depth=5), 200)


def _count_errors(selector, fewest_columns):
    yield "Table", "Runs with a false column", "Share of p-values below 0.01"
    makers, n_wrong = dict(NULL_TABLES), 0
    if problems.suite():
        makers |= {file.partition(".")[0]: functools.partial(_shuffled, file) for file in REAL_TABLES}
    makers = {
        name: make for name, make in makers.items() if make(np.random.default_rng(0))[0].shape[1] >= fewest_columns
    }
    for name, make in makers.items():
        wrong, small = 0, []
        for seed in NULL_SEEDS:
            X, y, given = make(np.random.default_rng([seed, 7]))
            fitted = _fit(X, y, seed, selector, **given)
            wrong += (fitted.report_["decision"] == "confirmed").any()
            small.append((fitted.report_["p_value"] < 0.01).mean())
        n_wrong += wrong
        yield name, f"{wrong} of {len(NULL_SEEDS)}", f"{np.mean(small):.3f}"
    yield "All", f"{n_wrong / (len(makers) * len(NULL_SEEDS)):.1%} of {len(makers) * len(NULL_SEEDS)}", ""
