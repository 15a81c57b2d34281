"""The selectors. Their options are the fields of the methods they are made from."""

from __future__ import annotations

from gpuboruta.methods.boruta import BorutaMethod
from gpuboruta.methods.permutation import PermutationMethod
from gpuboruta.methods.r2vim import R2VIMMethod
from gpuboruta.methods.vita import VitaMethod
from gpuboruta.selectors.base import Selector


class Boruta(BorutaMethod, Selector):
    """Select every column that relates to the target, by racing the columns against shuffled copies.

    Parameters
    ----------
    forest : {"fast", "random_forest", "adaboost", "xgboost", "lightgbm"} or estimator, default="fast"
        The source of importances. "random_forest" is cuML on a GPU and scikit-learn on a CPU. An estimator
        needs `feature_importances_`; it is cloned and given a new seed each round.
    importance : {"auto", "evidence", "gini", "permutation", "raw_permutation"}, default="auto"
        "auto" is "evidence" for the fast forest and "gini" (the forest's own gain) for the others.
        "permutation" is published Boruta's Z-score.
    shadows : {"champion", "classic"}, default="champion"
        "classic" is the published algorithm, which confirms noise on wide tables.
    alpha : float, default=0.01
        Level of the binomial test of a column's hits, before Bonferroni correction.
    max_iter : int, default=100
        Most rounds.
    rough_fix : bool, default=False
        Settle tentative columns by comparing their median importance with the best shadow's.
    n_estimators, max_depth : int, optional
    max_features : int, float, "sqrt" or "log2", optional
        Trees per round, their depth, and the columns tried at a node. The defaults follow the table's size.
    task : {"auto", "classification", "regression"}, default="auto"
    class_weight : dict or "balanced", optional
    device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
    n_jobs : int, optional
        Threads. By default, every core that the process may use.
    client : dask.distributed.Client, optional
        Share the work among a cluster's workers.
    random_state : int, Generator or RandomState, optional
    verbose : int, optional
        By default a progress bar shows on long runs in terminals and notebooks; 0 never shows it, 1 always.

    Attributes
    ----------
    report_ : DataFrame
        One row per input column, best first.
    support_, support_weak_ : ndarray of shape (n_features,)
        Masks of the confirmed and the tentative columns.
    ranking_ : ndarray of shape (n_features,)
        1 for confirmed columns, 2 for tentative ones, then the rejected by importance.
    history_ : DataFrame of shape (n_rounds, n_features)
    result_ : Result
        All of the run, including its seed and the shadows' scores.
    n_iter_ : int
    device_, task_ : str

    Examples
    --------
    >>> import numpy as np
    >>> from gpuboruta import Boruta
    >>> X = np.random.default_rng(0).normal(size=(500, 8))
    >>> y = X[:, 0] + X[:, 1] * X[:, 2] > 0
    >>> Boruta(random_state=0).fit(X, y).get_support(indices=True).tolist()
    [0, 1, 2]
    """


class Vita(VitaMethod, Selector):
    """Select columns of a wide table by hold-out importance, against the mirrored negative importances.

    Takes `Boruta`'s options from `n_estimators` on, and has its attributes.

    Parameters
    ----------
    forest : str or estimator, default="fast"
    importance : {"auto", "raw_permutation", "gini"}, default="auto"
        "gini" is corrected impurity (AIR), for forests whose trees cannot be read.
    alpha : float, default=0.05
    correction : {"fdr", "bonferroni", "none"}, default="fdr"
        "none" gives the published p-values and rule, which pass 5% of the noise.
    """


class R2VIM(R2VIMMethod, Selector):
    """Select columns whose importance exceeds the size of the most negative one in every forest.

    Takes `Boruta`'s options from `n_estimators` on, and has its attributes.

    Parameters
    ----------
    forest : str or estimator, default="fast"
    importance : {"auto", "raw_permutation", "gini"}, default="auto"
        "gini" is corrected impurity (AIR), for forests whose trees cannot be read.
    n_runs : int, default=10
        Forests to grow.
    factor : float, default=3.0
        How many times the most negative importance a column must reach. The original paper has 1.
    """


class PermutationTest(PermutationMethod, Selector):
    """Select columns whose importance is rarely reached when the target is shuffled.

    Takes `Boruta`'s `forest`, `importance` and options from `n_estimators` on, and has its attributes.

    Parameters
    ----------
    n_permutations : int, default=100
    null : {"max", "count", "normal", "lognormal", "gamma", "auto"}, default="max"
        "max" compares a column with the best of all columns in each shuffle, which needs no correction. The
        others compare it with its own importances, by counting or by one of Altmann's fitted distributions.
    alpha : float, default=0.05
    correction : {"fdr", "bonferroni", "none"}, default="fdr"
    """
