"""The methods paragraph: what one run did, in words fit for a paper. It cites `references.py` by the short forms."""

from __future__ import annotations

from collections.abc import Iterator

from gpuboruta.report.text import show_count
from gpuboruta.result import Decision, Result

_FORESTS = {
    "fast": "forests of shallow trees with randomly drawn cuts (after Geurts et al. 2006)",
    "random_forest": "random forests (Breiman 2001)",
    "adaboost": "AdaBoost trees as in adabag (Alfaro et al. 2013)",
    "xgboost": "XGBoost models (Chen and Guestrin 2016)",
    "lightgbm": "LightGBM models (Ke et al. 2017)",
    "catboost": "CatBoost models (Prokhorenkova et al. 2018)",
}
_ESTIMATORS = {"RandomForest": "random_forest", "XGB": "xgboost", "LGBM": "lightgbm", "CatBoost": "catboost"}
_SCORES = {
    "impurity gain": "the gain of its splits",
    "permutation Z-score": "the Z-score of its permutation importance (Breiman 2001)",
    "permutation loss": "its permutation importance (Breiman 2001)",
    "mean absolute SHAP value": "its mean absolute SHAP value (Lundberg et al. 2020)",
}
_FDR = "(Benjamini and Hochberg 1995)"


def methods_paragraph(result: Result) -> str:
    describe_method = {
        "boruta": _boruta,
        "vita": _vita,
        "r2vim": _r2vim,
        "permutation": _permutation_test,
        "minimal": _minimal_subset,
    }[result.method]
    return " ".join([*_data(result), *_design(result), *describe_method(result), _outcome(result)])


def _data(result: Result) -> Iterator[str]:
    classes = f"{result.n_classes:,} classes" if result.n_classes else ""
    task = "; ".join(filter(None, (result.task, classes, result.task_detail)))
    size = f"{show_count(len(result.report), 'feature')} and {show_count(result.n_rows, 'sample')}"
    yield f"Features were selected with gpuboruta {result.version} (seed {result.seed}) from {size} ({task})."
    if result.task == "survival":
        yield "Censored times were handled through the scores of a proportional hazards model (Cox 1972)."
    if result.task == "multi-output" and not result.loss_curve:
        yield "A feature counted if it related to any of the targets."
    if result.n_effective_rows is not None:
        yield f"Samples were weighted, and counted as about {result.n_effective_rows:,} of equal weight."


def _design(result: Result) -> Iterator[str]:
    design = result.design
    if design.n_copies:
        yield f"Of these samples, {design.n_copies:,} {_was(design.n_copies)} copies of others, and counted once."
    if n_kept := int(result.kept.sum()):
        yield f"The selection includes {show_count(n_kept, 'feature')} kept regardless of the result."
    counts = {"group": design.n_groups, "time point": design.n_times, "covariate": design.n_covariates}
    facts = {noun: show_count(count, noun) for noun, count in counts.items() if count}
    if design.n_times == result.n_rows - design.n_copies:
        facts["time point"] = "dependence between successive samples"
    if design.n_filtered_rows:
        yield (
            f"To allow for {' and '.join(facts.values())}, the target and the numeric features were "
            f"passed through linear filters, which left {design.n_filtered_rows:,} approximately independent samples. "
            "Any error rate below is therefore approximate."
        )
    elif result.loss_curve:
        if design.n_groups or design.n_times:
            yield f"Whole {'groups' if design.n_groups else 'stretches of time'} were held out together."
        if design.n_covariates:
            yield f"The model started from {facts['covariate']}."


def _score(result: Result) -> str:
    forest = str(result.settings["forest"])
    if result.importance_name == "evidence":
        return (
            "Each feature was scored by tests of its trend, its best cut and all its bins against the target, whose "
            f"p-values were combined by a weighted harmonic mean (Wilson 2019), and by its splits in "
            f"{_FORESTS[forest]}."
        )
    if result.method in ("vita", "r2vim") and result.importance_name == "impurity gain":
        score = "the gain of its splits less that of a shuffled twin (Nembrini et al. 2018)"
    else:
        score = _SCORES.get(result.importance_name, result.importance_name)
    return f"Each feature was scored by {score} in {_models(forest)}."


def _models(forest: str) -> str:
    """`forest` is one of our names, or the text that stands for the user's estimator."""
    if forest in _FORESTS:
        return _FORESTS[forest]
    estimator = forest.partition("(")[0].strip("<").partition(" ")[0].rpartition(".")[2]
    library = next((name for start, name in _ESTIMATORS.items() if estimator.startswith(start)), None)
    return _FORESTS[library] if library else f"{estimator} models"


def _boruta(result: Result) -> Iterator[str]:
    settings, rounds = result.settings, show_count(result.n_iter, "round")
    measures_null = "q_value" in result.report
    kind = "Boruta" if settings.get("shadows") == "classic" else "a variant of Boruta"
    yield (
        f"The method was {kind} (Kursa and Rudnicki 2010), which compares features with shadows, their shuffled "
        f"copies; it ran for {rounds}."
    )
    yield _score(result)
    if measures_null and result.importance_name == "evidence":
        yield "Weaker features could also be tested against what the strongest left unexplained."
    if result.groupings:
        yield "Whole numbers were also tested as labels, and timestamps by their daily, weekly and yearly cycles."
    if result.all_pairs:
        yield "Every pair of features was also tested for an interaction, on all samples."
    if measures_null:
        yield from _measured_null(result)
    elif "two_step" in settings:
        correction = f"Benjamini-Hochberg {_FDR} and then Bonferroni" if settings["two_step"] else "Bonferroni"
        yield (
            f"As in BorutaPy, a feature scored a hit when it exceeded percentile {settings['perc']:g} of the shadows, "
            f"and its hits were tested against a binomial distribution at {settings['alpha']:g}, with {correction} "
            "correction. That level is not an error rate of the selection."
        )
    else:
        yield (
            "A feature scored a hit when it exceeded the best shadow, and was confirmed or rejected by a binomial test "
            f"of its hits at {settings['alpha'] or 0.01:g}, with Bonferroni correction. That level is not an error "
            "rate of the selection."
        )
    if result.settled:
        yield (
            f"The {show_count(len(result.settled), 'feature')} left undecided {_was(len(result.settled))} settled by "
            "comparing the median score with that of the best shadow, a step that controls no error rate."
        )


def _measured_null(result: Result) -> Iterator[str]:
    alpha = result.settings["alpha"] or 0.05
    if result.report["rounds"].min() < result.n_iter:
        yield "Between rounds, features and shadows whose total scores fell below a common bar were dropped."
    alike = "" if result.importance_name == "evidence" else " of features with about as many distinct values"
    yield (
        f"In place of Boruta's binomial test, a feature's p-value was the share of shadows{alike} that scored as high, "
        "continued beyond the best shadows by a fitted tail."
    )
    yield _rule(result.settings["correction"], alpha, "Holm-Bonferroni")
    if result.has(Decision.TENTATIVE).any():
        yield f"Those that passed only at a false discovery rate of {alpha:g} {_FDR} were called tentative."


def _rule(correction: object, alpha: object, name: str = "Bonferroni") -> str:
    if correction == "none":
        return f"Features with a p-value of at most {alpha:g} were confirmed, without correction for multiple testing."
    if correction == "fdr":
        return f"Features were confirmed at a false discovery rate of {alpha:g} {_FDR}."
    return f"Features were confirmed at a family-wise error rate of {alpha:g}, by {name} correction."


def _vita(result: Result) -> Iterator[str]:
    yield "The method was Vita (Janitza et al. 2018), which mirrors the negative scores to form a null distribution."
    yield _score(result)
    if result.importance_name != "impurity gain":
        yield "A forest was grown on each half of the samples, and scored on the other half."
    if result.settings["correction"] != "none":
        yield "The p-value was the larger of that null's and of one measured on shuffled copies of the features."
    yield _rule(result.settings["correction"], result.settings["alpha"])


def _r2vim(result: Result) -> Iterator[str]:
    yield f"The method was r2VIM (Szymczak et al. 2016), with {show_count(result.n_iter, 'forest')}."
    yield _score(result)
    yield (
        f"A feature was confirmed if in every forest it scored at least {result.settings['factor']:g} times the size "
        "of the most negative score, and if it also stood out from shuffled copies of the features at a family-wise "
        "error rate of 0.05."
    )


def _permutation_test(result: Result) -> Iterator[str]:
    null, alpha = result.settings["null"], result.settings["alpha"]
    yield (
        "The method was a permutation test (after Altmann et al. 2010), in which the scores were computed again for "
        f"{result.settings['n_permutations']:,} shuffles of the target."
    )
    yield _score(result)
    if null == "max":
        yield (
            "Each score was compared with the highest of all features in each shuffle, and features were confirmed at "
            f"a family-wise error rate of {alpha:g}."
        )
        return
    family = "the best fitting of a normal, lognormal and gamma" if null == "auto" else f"a {null}"
    fitted = "" if null == "count" else f", through {family} distribution where one could be fitted"
    yield f"Each score was compared with the feature's own scores in the shuffles{fitted}."
    yield _rule(result.settings["correction"], alpha)


def _minimal_subset(result: Result) -> Iterator[str]:
    assert result.loss_curve is not None
    yield (
        "The method was forward selection with gradient-boosted trees (Friedman 2001): at each step, the feature that "
        "most improved the splits of the current model was added."
    )
    if result.settings["n_features"]:
        yield f"The search was asked for {result.settings['n_features']:,} features."
    else:
        yield f"Features were kept while they lowered the {result.loss_curve.name} on held-out samples beyond noise."
    yield "The held-out loss was measured during the selection, so it is no independent estimate of a model's error."


def _outcome(result: Result) -> str:
    n_confirmed, n_tentative = (int(result.has(each).sum()) for each in (Decision.CONFIRMED, Decision.TENTATIVE))
    verb = "chosen" if result.loss_curve else "confirmed"
    tentative = f", and {n_tentative:,} {_was(n_tentative)} tentative" if n_tentative else ""
    if n_confirmed == 0:
        return f"No feature was {verb}{tentative}."
    return f"In all, {show_count(n_confirmed, 'feature')} {_was(n_confirmed)} {verb}{tentative}."


def _was(count: int) -> str:
    return "was" if count == 1 else "were"
