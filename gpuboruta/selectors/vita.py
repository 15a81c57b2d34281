"""`Vita` as a scikit-learn selector."""

from gpuboruta.methods.testing import TestingOptions
from gpuboruta.methods.vita import VitaMethod
from gpuboruta.selectors.base import Selector


class Vita(TestingOptions, Selector):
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

    __module__ = "gpuboruta"
    _method_type = VitaMethod
