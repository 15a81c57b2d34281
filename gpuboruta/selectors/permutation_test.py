"""`PermutationTest` as a scikit-learn selector."""

from gpuboruta.methods.permutation_test import PermutationMethod, PermutationOptions
from gpuboruta.selectors.base import Selector


class PermutationTest(PermutationOptions, Selector):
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

    __module__ = "gpuboruta"
    _method_type = PermutationMethod
