"""`R2VIM` as a scikit-learn selector."""

from gpuboruta.methods.r2vim import R2VIMMethod, R2VIMOptions
from gpuboruta.selectors.base import Selector


class R2VIM(R2VIMOptions, Selector):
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

    __module__ = "gpuboruta"
    _method_type = R2VIMMethod
