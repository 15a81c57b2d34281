"""A user's own scikit-learn forest, in this package and in `boruta.BorutaPy`."""

import time
import warnings

import numpy as np
import problems
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import gpuboruta

PROBLEMS = ("mixed", "omics", "binary_signal", "multiclass", "regression")
N_TREES = 50


def _selectors(forest, seed):
    import boruta

    yield "boruta.BorutaPy", boruta.BorutaPy(forest(), N_TREES, random_state=seed)
    yield "BorutaPy", gpuboruta.BorutaPy(forest(), N_TREES, random_state=seed)
    yield "Boruta", gpuboruta.Boruta(forest(), random_state=seed)


def own_forest(cap, names=PROBLEMS, seeds=(11, 12)):
    """One random forest of 50 trees of depth 5, on one thread. The figures are means of two seeds."""
    yield "Problem", "Selector", "CPU seconds", "Lead", "Rounds", "Relevant found", "False"
    for name in names if problems.suite() else ():
        runs = {}
        for seed in seeds:
            X, y, relevant, _ = problems.make(name, seed)
            role = RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier
            for title, selector in _selectors(lambda: role(N_TREES, max_depth=5, max_features="sqrt"), seed):  # noqa: B023
                start = time.process_time()
                with warnings.catch_warnings(action="ignore"):
                    found = selector.fit(X, y).support_
                seconds = time.process_time() - start
                n_rounds = getattr(selector, "n_iter_", None) or len(selector.importance_history_) - 1
                runs.setdefault(title, []).append((seconds, n_rounds, found[relevant].sum(), found[~relevant].sum()))
        means = {title: np.mean(rows, axis=0) for title, rows in runs.items()}
        for title, (seconds, n_rounds, n_found, n_false) in means.items():
            lead = means["boruta.BorutaPy"][0] / seconds
            recall = f"{n_found:.3g} of {relevant.sum()}"
            yield name, title, f"{seconds:.1f}", f"{lead:.1f}x", f"{n_rounds:.0f}", recall, f"{n_false:.2g}"
