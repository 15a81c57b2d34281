"""`Boruta` as a scikit-learn selector."""

from gpuboruta.methods.boruta import BorutaMethod, BorutaOptions
from gpuboruta.selectors.base import Selector


class Boruta(BorutaOptions, Selector):
    """Select every column that relates to the target, at a stated error rate, by comparison with shuffled copies.

    Parameters
    ----------
    forest : {"fast", "random_forest", "adaboost", "xgboost", "lightgbm", "catboost"} or estimator, default="fast"
        The source of importances. "random_forest" is cuML on a GPU and scikit-learn on a CPU. An estimator
        needs `feature_importances_`; it is cloned and given a new seed each round.
    importance : {"auto", "evidence", "gini", "permutation", "raw_permutation", "shap"}, default="auto"
        "auto" is "evidence" for the fast forest and "gini" (the forest's own gain) for the others.
        "permutation" is published Boruta's Z-score. "shap" is a booster's mean absolute SHAP value on
        held-out rows.
    shadows : {"champion", "classic"}, default="champion"
        "classic" is the published algorithm, which confirms noise on wide tables.
    alpha : float, optional
        The chance of confirming any irrelevant column, by default 0.05. With classic shadows it is the level of
        the published test of a column's hits, by default 0.01.
    correction : {"bonferroni", "fdr"}, default="bonferroni"
        "fdr" makes `alpha` the false share of the confirmed columns. Under "bonferroni", a column that passes
        only by that rate is tentative.
    all_pairs : bool, optional
        Test every pair of columns for an interaction, on all rows. By default that is done where it about
        doubles the time at most: up to 6,000 columns on any table, and more on short ones.
    max_iter : int, default=100
        Most rounds. Champion shadows need 10 with the default score, and 8 to 24 with the others.
    keep : list of column names, optional
        Columns that are never judged and always passed on by `transform`.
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

    __module__ = "gpuboruta"
    _method_type = BorutaMethod
