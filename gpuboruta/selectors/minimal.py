"""`MinimalSubset` as a scikit-learn selector."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuboruta.methods.minimal import MinimalMethod, MinimalOptions
from gpuboruta.selectors.base import Selector

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MinimalSubset(MinimalOptions, Selector):
    """Select the fewest columns that predict as well as all of them.

    Columns enter a small gradient booster one at a time, each for what it adds to those already in. Takes
    `Boruta`'s `task`, `class_weight`, `device`, `n_jobs`, `random_state` and `verbose`, and has its attributes.

    Parameters
    ----------
    n_features : int, optional
        How many columns to choose, or all if there are fewer. By default, as many as lower the loss on held-out
        rows beyond noise.

    Attributes
    ----------
    report_ : DataFrame
        The chosen columns in order of entry, each with the held-out `loss` of itself and those before it. Then
        the others, each with the `reason` why it was left out, and the chosen column that it is `covered_by`.
    """

    __module__ = "gpuboruta"
    _method_type = MinimalMethod

    def plot(self, *, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """Held-out loss against the number of columns, with the chosen size marked."""
        from gpuboruta.report.plots import plot_loss

        return plot_loss(self._result(), ax=ax)
