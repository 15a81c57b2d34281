"""MinimalSubset beside the usual ways to shrink a table. Each fit runs in a process of its own, under a time cap."""

import json
import signal
import subprocess
import sys
import time

import more_contests
import numpy as np
import problems

SIZES = (5, 10, 20)
SEEDS = (0, 1, 2)


def first_columns(X, y, seed):
    from gpuboruta import MinimalSubset

    return MinimalSubset(max(SIZES), device="cpu", random_state=seed).fit(X, y).report_.index.tolist()


def own_choice(X, y, seed):
    from gpuboruta import MinimalSubset

    return MinimalSubset(device="cpu", random_state=seed).fit(X, y).get_feature_names_out().tolist()


def boruta_ranking(X, y, seed):
    from gpuboruta import Boruta

    return Boruta(device="cpu", random_state=seed).fit(X, y).report_.index.tolist()


def lightgbm_gain(X, y, seed):
    gains = problems.contests().model(y, seed).fit(X, y).feature_importances_
    return X.columns[np.argsort(-gains, kind="stable")].tolist()


def lightgbm_elimination(X, y, seed):
    """Drops the weakest fifth at each fit, and stops at 40 columns and at each size on the way."""
    kept, dropped = list(X), []
    while len(kept) > min(SIZES):
        ranked = lightgbm_gain(X[[name for name in X if name in kept]], y, seed)
        size = max(int(0.8 * len(kept)), *(size for size in (*SIZES, 40) if size < len(kept)))
        kept, dropped = ranked[:size], ranked[size:] + dropped
    return kept + dropped


def catboost_selection(X, y, seed):
    import catboost

    categories = X.select_dtypes("category").columns.tolist()
    X = X.assign(**{name: X[name].cat.codes for name in categories})
    kind = catboost.CatBoostRegressor if y.dtype.kind == "f" else catboost.CatBoostClassifier
    model = kind(iterations=200, cat_features=categories, random_seed=seed, allow_writing_files=False)
    options = {"steps": 8, "train_final_model": False, "logging_level": "Silent"}
    found = model.select_features(X, y, features_for_select=list(X), num_features_to_select=min(SIZES), **options)
    return found["selected_features_names"] + found["eliminated_features_names"][::-1]


SELECTORS = {
    "MinimalSubset(20)": first_columns,
    "MinimalSubset()": own_choice,
    "Boruta's ranking": boruta_ranking,
    "LightGBM gain": lightgbm_gain,
    "LightGBM elimination": lightgbm_elimination,
    "CatBoost": catboost_selection,
}


def _all_contests():
    return problems.contests().CONTESTS | more_contests.CONTESTS


def _run(title, name, seeds, cap):
    """Each seed's seconds and columns, or why there are none."""
    request = json.dumps([title, name, seeds, cap])
    child = subprocess.run([sys.executable, __file__, request], capture_output=True, text=True)
    if child.returncode == -signal.SIGALRM:
        return f"over {cap} s"
    if child.returncode:
        return "not installed" if "ModuleNotFoundError" in child.stderr else "fails"
    return [json.loads(line[1:]) for line in child.stdout.splitlines() if line.startswith("=")]


def _skills(title, runs, scorers):
    """The mean skill at each size; for the selector's own choice, its skill and its size."""
    pairs = [(skill, columns) for skill, (_, columns) in zip(scorers, runs, strict=True)]
    if SELECTORS[title] is own_choice:
        return np.mean([(skill(columns), len(columns)) for skill, columns in pairs], axis=0)
    return np.mean([[skill(columns[:size]) for size in SIZES] for skill, columns in pairs], axis=0)


def _show(skills):
    return " / ".join(f"{s:.1f}" for s in skills) if len(skills) > 2 else "{:.1f} with {:.0f} columns".format(*skills)


def _compare(names, cap, titles, seeds):
    yield "Table", "Selector", "Skill with 5 / 10 / 20", "Seconds"
    by_title = {title: [] for title in titles}
    for name in names:
        scorers = [problems.contests().skill(_all_contests()[name](seed)) for seed in seeds]
        for title in titles:
            runs = _run(title, name, seeds, cap)
            if isinstance(runs, str):
                yield name, title, "", runs
                continue
            by_title[title].append(_skills(title, runs, scorers))
            yield name, title, _show(by_title[title][-1]), f"{np.median([seconds for seconds, _ in runs]):.3g}"
    for title, skills in by_title.items():
        if skills and len(skills) == len(names):
            yield "Mean", title, _show(np.mean(skills, axis=0)), ""


def contests(cap, titles=tuple(SELECTORS), seeds=SEEDS):
    """LightGBM's held-out skill with the chosen columns: 0 is as good as none, 100 as all. Means of three seeds."""
    return _compare(list(problems.contests().CONTESTS) if problems.suite() else [], cap, titles, seeds)


def further_contests(cap, titles=tuple(SELECTORS), seeds=SEEDS):
    """As `contests`, on six further real tables."""
    return _compare(list(more_contests.CONTESTS) if problems.suite() else [], cap, titles, seeds)


def subset_promises(cap):
    """MinimalSubset() on problems whose relevant columns are known."""
    from gpuboruta import MinimalSubset

    yield "Problem", "Runs", "Runs that chose nothing", "Relevant chosen", "Others", "Seconds"
    runs = {"noise_wide": 100, "noise_tall": 100, "parity2": 20, "madelon": 20, "mixed": 20, "genome": 1, "million": 1}
    for name, n_runs in runs.items() if problems.suite() else ():
        rows = []
        for seed in range(n_runs):
            X, y, relevant, _ = problems.make(name, seed)
            selector = MinimalSubset(device="cpu", random_state=seed).fit(X, y)
            chosen = selector.support_
            rows.append((not chosen.any(), chosen[relevant].sum(), chosen[~relevant].sum(), selector.result_.seconds))
        empty, true, false, seconds = np.array(rows).T
        yield name, n_runs, int(empty.sum()), f"{true.mean():.3g}", f"{false.mean():.2g}", f"{np.median(seconds):.3g}"


def _child(title, name, seeds, cap):
    select = SELECTORS[title]
    for seed in seeds:
        X, y, _, _ = _all_contests()[name](seed)
        if seed == seeds[0]:  # Imports and compiling are not timed, for any package.
            select(X.iloc[:300, :: X.shape[1] // 7], y[:300], seed)
        start = time.perf_counter()
        signal.alarm(cap)  # Its default action ends the process, even inside native code.
        columns = select(X, y, seed)
        signal.alarm(0)
        print("=" + json.dumps([time.perf_counter() - start, columns]), flush=True)


if __name__ == "__main__":
    _child(*json.loads(sys.argv[1]))
