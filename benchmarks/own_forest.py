"""A user's own scikit-learn forest, in this package and in `boruta.BorutaPy`."""

import functools
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import problems
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import gpuboruta

PROBLEMS = ("mixed", "madelon", "omics", "binary_signal", "multiclass", "regression")
N_TREES = 50
SEEDS = range(400, 406)


def _selectors(forest, seed):
    import boruta

    yield "boruta.BorutaPy", boruta.BorutaPy(forest(), N_TREES, random_state=seed)
    yield "BorutaPy", gpuboruta.BorutaPy(forest(), N_TREES, random_state=seed)
    yield "Boruta", gpuboruta.Boruta(forest(), random_state=seed)


def _run_selectors(name, seed):
    """For each selector: CPU seconds, rounds, and the relevant and irrelevant columns found."""
    X, y, relevant, _ = problems.make(name, seed)
    role = RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier
    figures = {}
    for title, selector in _selectors(lambda: role(N_TREES, max_depth=5, max_features="sqrt"), seed):
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            found = selector.fit(X, y).support_
        seconds = time.process_time() - start
        n_rounds = getattr(selector, "n_iter_", None) or len(selector.importance_history_) - 1
        figures[title] = seconds, n_rounds, found[relevant].sum(), found[~relevant].sum()
    return figures


def own_forest(cap):
    """One random forest of 50 trees of depth 5, on one thread. The figures are means over the seeds."""
    yield "Problem", "Selector", "CPU seconds", "Lead", "Rounds", "Relevant found", "False"
    for name in PROBLEMS if problems.suite() else ():
        with ProcessPoolExecutor(2) as executor:
            runs = list(executor.map(functools.partial(_run_selectors, name), SEEDS))
        means = {title: np.mean([run[title] for run in runs], axis=0) for title in runs[0]}
        n_relevant = problems.make(name, SEEDS[0]).relevant.sum()
        for title, (seconds, n_rounds, n_found, n_false) in means.items():
            lead = means["boruta.BorutaPy"][0] / seconds
            recall = f"{n_found:.1f} of {n_relevant}"
            yield name, title, f"{seconds:.1f}", f"{lead:.1f}x", f"{n_rounds:.0f}", recall, f"{n_false:.1f}"
