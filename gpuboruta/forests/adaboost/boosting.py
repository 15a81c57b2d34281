"""adabag's boosting loop, and its settings."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.adaboost.growing import Control
from gpuboruta.forests.adaboost.routing import TIE
from gpuboruta.forests.adaboost.splits import Sample
from gpuboruta.forests.adaboost.tree import PrunedTree, TreeGrower

COEFLEARN = ("Breiman", "Freund", "Zhu")
MAX_DEPTH = 30
DEFAULT_MINSPLIT = 20
# adabag draws again until the tree has a split, which on some tables is never.
MAX_DRAWS = 10
# A perfect or useless tree is weighted as if its error were this far inside the allowed range.
ERROR_MARGIN = 0.001


@dataclass(frozen=True, kw_only=True)
class AdaBoostSettings:
    """The options of adabag's ``boosting`` and rpart's ``rpart.control``, with their names and defaults.

    Parameters
    ----------
    coeflearn : {"Breiman", "Freund", "Zhu"}, default="Breiman"
        How a tree's error becomes its weight.
    boos : bool, default=True
        Fit each tree to a bootstrap sample drawn by the row weights. If False, fit it to the weighted rows.
    mfinal : int, default=100
        Number of trees.
    maxdepth : int, default=30
        Greatest depth, from 1 (a stump) to 30.
    minsplit : int, optional
        Fewest rows in a node that is split. By default three times `minbucket` if that is given, else 20.
    minbucket : int, optional
        Fewest rows in a child. By default a third of `minsplit`, rounded.
    cp : float, default=0.01
        Share of the root's misclassified weight that a split must save. Negative turns pruning off.
    maxcompete : int, default=4
        Runners-up credited at each split under `competes`.
    maxsurrogate : int, default=5
        Surrogates kept at each split, to place rows with a missing value and to credit under `surrogates`.
    surrogates : bool, default=False
        Add each surrogate's agreement to its column's importance.
    competes : bool, default=False
        Add each runner-up's gain to its column's importance.
    """

    coeflearn: str = "Breiman"
    boos: bool = True
    mfinal: int = 100
    maxdepth: int = MAX_DEPTH
    minsplit: int | None = None
    minbucket: int | None = None
    cp: float = 0.01
    maxcompete: int = 4
    maxsurrogate: int = 5
    surrogates: bool = False
    competes: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.coeflearn, str) or self.coeflearn not in COEFLEARN:
            raise InputError(f"coeflearn must be 'Breiman', 'Freund' or 'Zhu', not {self.coeflearn!r}.")
        for name in ("boos", "surrogates", "competes"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        _check_integer("mfinal", self.mfinal, 1)
        _check_integer("maxdepth", self.maxdepth, 1, MAX_DEPTH)
        _check_integer("maxcompete", self.maxcompete, 0)
        _check_integer("maxsurrogate", self.maxsurrogate, 0)
        for name in ("minsplit", "minbucket"):
            if getattr(self, name) is not None:
                _check_integer(name, getattr(self, name), 0)
        if isinstance(self.cp, bool) or not isinstance(self.cp, Real) or not math.isfinite(self.cp):
            raise InputError(f"cp must be a finite number, not {self.cp!r}.")

    def tree_control(self, n_features: int) -> Control:
        """Return the controls of one tree on a table of `n_features` columns, with defaults filled in."""
        minsplit, minbucket = self.minsplit, self.minbucket
        if minsplit is None:
            minsplit = DEFAULT_MINSPLIT if minbucket is None else 3 * minbucket
        if minbucket is None:
            minbucket = round(minsplit / 3)
        return Control(
            maxdepth=int(self.maxdepth),
            minsplit=int(minsplit),
            minbucket=int(minbucket),
            cp=float(self.cp),
            maxsurrogate=int(min(self.maxsurrogate, n_features)),
            n_competes=int(min(self.maxcompete, n_features)) if self.competes else 0,
            credit_surrogates=bool(self.surrogates),
        )


def _check_integer(name: str, value: object, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


@dataclass(frozen=True)
class Boosted:
    """What a boosting run leaves.

    Attributes
    ----------
    importance : ndarray of shape (n_features,)
        `gains` summed with `tree_weights` and scaled to total 100. All zeros if no tree has a split.
    tree_weights : ndarray of shape (mfinal,)
    gains : ndarray of shape (mfinal, n_features)
        Each tree's Gini gains by column, plus what `surrogates` and `competes` add.
    """

    importance: np.ndarray
    tree_weights: np.ndarray
    gains: np.ndarray


def boost(
    values: np.ndarray,
    n_levels: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    settings: AdaBoostSettings,
    rng: np.random.Generator,
    sample_weight: np.ndarray | None = None,
) -> Boosted:
    """Boost rpart trees as adabag does and measure each column's importance.

    Parameters
    ----------
    values : ndarray of shape (n_features, n_samples)
        Floats, with NaN for a missing value. Infinities are ordinary extreme values. Never modified.
    n_levels : ndarray of shape (n_features,)
        0 for a numeric column. Otherwise the column holds category codes from 0 to ``n_levels - 1``.
    labels : ndarray of shape (n_samples,)
        Classes from 0 to ``n_classes - 1``.
    n_classes : int
    settings : AdaBoostSettings
    rng : numpy.random.Generator
        Draws the bootstrap samples. Unused with ``boos=False``.
    sample_weight : ndarray of shape (n_samples,), optional
        Non-negative row weights to start from and to reset to. A row of weight 0 is as good as absent.

    Returns
    -------
    Boosted
    """
    if n_classes < 2:
        raise InputError("AdaBoost needs a target with at least two classes.")
    n_features, n_samples = values.shape
    labels = np.asarray(labels).astype(np.uint32)
    starting_weights = _starting_weights(sample_weight, n_samples)
    n_drawn = int(np.count_nonzero(starting_weights))
    grower = TreeGrower(values, n_levels, n_classes, settings.tree_control(n_features))
    useless_error = 1 - 1 / n_classes if settings.coeflearn == "Zhu" else 0.5

    tree_weights = np.empty(settings.mfinal)
    gains = np.empty((settings.mfinal, n_features))
    weights = starting_weights
    for m in range(settings.mfinal):
        if settings.boos:
            tree = _grow_on_bootstrap(grower, labels, weights, n_drawn, rng)
        else:
            tree = grower.grow(Sample(labels, weights, (weights > 0).astype(np.float64)))
        gains[m] = tree.gains
        missed = tree.predictions != labels
        error = float(weights[missed].sum())
        if 0 < error < useless_error * (1 - TIE):
            tree_weights[m] = _tree_weight(error, settings.coeflearn, n_classes)
            # Shrinking the correct rows comes to the same as growing the missed ones, and cannot overflow.
            weights = np.where(missed, weights, weights * math.exp(-tree_weights[m]))
            weights /= weights.sum()
        else:
            stand_in = useless_error - ERROR_MARGIN if error else ERROR_MARGIN
            tree_weights[m] = _tree_weight(stand_in, settings.coeflearn, n_classes)
            weights = starting_weights

    importance = tree_weights @ gains
    total = importance.sum()
    return Boosted(100 * importance / total if total else importance, tree_weights, gains)


def _starting_weights(sample_weight: np.ndarray | None, n_samples: int) -> np.ndarray:
    weights = np.ones(n_samples) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    return weights / weights.sum()


def _grow_on_bootstrap(
    grower: TreeGrower, labels: np.ndarray, weights: np.ndarray, n_drawn: int, rng: np.random.Generator
) -> PrunedTree:
    """Draw samples by `weights` until the tree has a split, or give up and return the last tree."""
    for _ in range(MAX_DRAWS):
        counts = rng.multinomial(n_drawn, weights).astype(np.float64)
        tree = grower.grow(Sample(labels, counts, counts))
        if tree.nodes.left_child[0]:
            break
    return tree


def _tree_weight(error: float, coeflearn: str, n_classes: int) -> float:
    log_odds = math.log1p(-error) - math.log(error)
    if coeflearn == "Zhu":
        return log_odds + math.log(n_classes - 1)
    return log_odds / 2 if coeflearn == "Breiman" else log_odds
