"""The losses that the booster can lower, and the one that each kind of target takes.

Each is the loss of a generalised linear model with its canonical link. The negative gradient is then the target
less its expected value at the row's score, and the hessian is the slope of that curve. Kernels read the curve
from a table of integers, so a new loss needs no new kernel and no device computes an exponential.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from gpuboruta.data.several import SeveralTarget
from gpuboruta.data.survival import SurvivalTarget
from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.data.whole_numbers import CodeTarget, OrderedClassTarget
from gpuboruta.errors import InputError
from gpuboruta.forests.booster.constants import CURVE_SHIFT, CURVE_STEPS, GRADIENT_UNIT, SCORE_UNIT, WEIGHT_BITS
from gpuboruta.forests.booster.kernels.launch import LossTables
from gpuboruta.runtime.device import Device

MAX_OUTPUTS = 16
"""More classes than this are learnt as this many random halves of them."""
MAX_STACKED = 64
"""Several targets with more outputs than this are learnt as their sum and their principal components."""
_FEW_LEVELS = 5
"""More classes than this, if they may have an order, are also learnt as a number."""
_REACH = 7.5
"""The farthest that a number may lie from its mean, in standard deviations."""
_TAIL = 0.01
_SPREAD_ROWS = 1 << 15

Curve = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From scores to the target's expected values and their slopes."""


class Loss(ABC):
    """A target as the booster sees it. Its rows must stand in random order."""

    name: str
    """For people: "log loss", say."""
    targets: np.ndarray
    """(n_outputs, n_rows). None may lie 16 or more from any value of its curve."""
    baselines: np.ndarray
    """The score of a model without columns: (n_outputs, 1), or (n_outputs, n_rows) for offsets by row."""
    curves: list[Curve]
    """One for each output."""
    follows_fit = False
    """Whether the baselines must be estimated again as the model improves."""

    def __init__(self, target: Target) -> None:
        self.weights = np.ones(target.n_rows) if target.weights is None else target.weights / target.weights.max()

    @abstractmethod
    def per_row(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        """The loss of each of these rows, in the user's terms, from their scores with the baselines added."""

    def follow(self, scores: np.ndarray) -> None:  # noqa: B027
        """Estimate the baselines again, given all rows' scores without them."""

    def tabulate(self, device: Device) -> LossTables:
        baselines = np.broadcast_to(_integers(self.baselines, SCORE_UNIT), self.targets.shape).copy()
        curves = np.stack([_tabulate_curve(curve) for curve in self.curves])
        tables = baselines, _integers(self.targets, GRADIENT_UNIT), curves, _integers(self.weights, 1 << WEIGHT_BITS)
        return LossTables(*map(device.put, tables))


class SquaredError(Loss):
    """For a number. Outliers are drawn in, or a few rows would choose every column."""

    name = "squared error"

    def __init__(self, target: NumberTarget, n_train: int) -> None:
        super().__init__(target)
        largest = np.abs(target.values).max()
        values = target.values / largest  # Squares of the values themselves could overflow.
        tamed = np.clip(values[:_SPREAD_ROWS], *np.quantile(values[:_SPREAD_ROWS], [_TAIL, 1 - _TAIL]))
        typical = tamed if tamed.std() > 1e-100 and tamed.min() < tamed.max() else values
        self.targets = np.clip((values[None, :] - typical.mean()) / typical.std(), -_REACH, _REACH)
        self._spread = largest * typical.std()
        if not 1e-140 < self._spread < 1e140:
            self.name, self._spread = "squared error over variance", 1.0
        self.baselines = np.average(self.targets[:, :n_train], 1, self.weights[:n_train], keepdims=True)
        self.curves = [_identity]

    def per_row(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        return (self._spread * (self.targets[0, rows] - scores[0])) ** 2


class LogLoss(Loss):
    """For classes. With more than two, each output is one class against the rest."""

    name = "log loss"

    def __init__(self, target: ClassTarget, n_train: int, rng: np.random.Generator) -> None:
        super().__init__(target)
        n_classes = target.n_classes
        self._by_class = 2 < n_classes <= MAX_OUTPUTS
        if n_classes > MAX_OUTPUTS:
            self.name = "log loss on halves of the classes"
            members = rng.random((MAX_OUTPUTS, n_classes)).argsort(axis=1) < n_classes // 2
        else:
            members = np.eye(n_classes, dtype=bool)[0 if self._by_class else 1 :]
        self.targets = members.take(target.values, axis=1)
        weights = self.weights[:n_train]
        # Half a row of each kind keeps the odds finite when a class is only among the held-out rows.
        positives = (self.targets[:, :n_train] * weights).sum(axis=1, keepdims=True) + weights.mean() / 2
        self.baselines = np.log(positives / (weights.sum() + weights.mean() - positives))
        self.curves = [_logistic] * len(members)

    def per_row(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        targets = self.targets[:, rows]
        if not self._by_class:
            return np.log1p(np.exp(np.where(targets, -scores, scores))).mean(axis=0)
        chances = _logistic(scores)[0]
        return np.log(chances.sum(axis=0) / (chances * targets).sum(axis=0))


class CoxLoss(Loss):
    """For survival. Given Breslow's baseline hazard, Cox's model is a Poisson regression of the events."""

    name = "Cox loss"
    follows_fit = True

    def __init__(self, target: SurvivalTarget) -> None:
        super().__init__(target)
        self._target = target
        self.targets, self.curves = target.events[None, :], [_exponential]
        self.follow(np.zeros((1, target.n_rows)))

    def follow(self, scores: np.ndarray) -> None:
        risks = np.exp(scores[0])
        cumulative_hazards = self._target.expected_events(risks, self.weights) / risks
        self.baselines = np.log(np.maximum(cumulative_hazards, 1e-30))[None, :]

    def per_row(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        """These sum to minus the log of the partial likelihood among these rows alone."""
        target, weights = self._target.take(np.arange(self._target.n_rows)[rows]), self.weights[rows]
        risks, weights = np.exp(scores[0] - self.baselines[0, rows]), weights / weights.mean()
        surprise = np.log(target.risk_set_sums(risks * weights) / risks)
        return target.events * (surprise - 1) + target.expected_events(risks, weights)


class StackedLoss(Loss):
    """The outputs of several losses. A row's loss is the mean of theirs, each as a share of its usual size."""

    name = "relative loss"

    def __init__(self, target: Target, parts: list[Loss]) -> None:
        super().__init__(target)
        self.targets = np.vstack([part.targets for part in parts])
        self.baselines = np.vstack([part.baselines for part in parts])
        self.curves = [curve for part in parts for curve in part.curves]
        self._parts, self._ends = parts, np.cumsum([len(part.targets) for part in parts])
        sample = slice(0, min(target.n_rows, _SPREAD_ROWS))
        without_columns = self._by_part(self.baselines.repeat(sample.stop, axis=1), sample)
        self._usual = np.maximum(np.average(without_columns, 1, self.weights[sample], keepdims=True), 1e-300)

    def per_row(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        return (self._by_part(scores, rows) / self._usual).mean(axis=0)

    def _by_part(self, scores: np.ndarray, rows: slice) -> np.ndarray:
        pieces = zip(self._parts, np.split(scores, self._ends[:-1]), strict=True)
        return np.stack([part.per_row(piece, rows) for part, piece in pieces])


def choose_loss(target: Target, n_train: int, rng: np.random.Generator) -> Loss:
    """The loss for a target whose first `n_train` rows will be learnt from."""
    if isinstance(target, SurvivalTarget):
        return CoxLoss(target)
    if isinstance(target, SeveralTarget):
        parts = list(target.parts)
        if sum(min(part.n_classes, MAX_OUTPUTS) if part.n_classes > 2 else 1 for part in parts) > MAX_STACKED:
            mixtures = (row.astype(np.float64) for row in target.mixtures if row.min() < row.max())
            parts = [NumberTarget(row, target.design, target.weights) for row in mixtures]
        return StackedLoss(target, [choose_loss(part, n_train, rng) for part in parts])
    if isinstance(target, CodeTarget):
        return StackedLoss(target, [SquaredError(target, n_train), LogLoss(target.as_classes(), n_train, rng)])
    if isinstance(target, OrderedClassTarget) and target.n_classes > _FEW_LEVELS:
        as_number = NumberTarget(target.values.astype(np.float64), target.design, target.weights)
        return StackedLoss(target, [SquaredError(as_number, n_train), LogLoss(target, n_train, rng)])
    if isinstance(target, ClassTarget):
        return LogLoss(target, n_train, rng)
    if isinstance(target, NumberTarget):
        return SquaredError(target, n_train)
    raise InputError(f"The booster has no loss for the task {target.task!r}.")


def _identity(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.clip(scores, -_REACH, _REACH), np.ones_like(scores)


def _logistic(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chances = 1 / (1 + np.exp(-scores))
    return chances, chances * (1 - chances)


def _exponential(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rates = np.minimum(np.exp(scores), _REACH)
    return rates, rates


def _integers(values: np.ndarray, unit: int) -> np.ndarray:
    return np.rint(values * float(unit)).astype(np.int32)


@functools.cache
def _tabulate_curve(curve: Curve) -> np.ndarray:
    middles = (np.arange(CURVE_STEPS) - CURVE_STEPS // 2 + 0.5) * 2**CURVE_SHIFT / SCORE_UNIT
    means, slopes = curve(middles)
    areas = np.cumsum(means) - means / 2
    table = _integers(np.column_stack([means, slopes, areas - areas[CURVE_STEPS // 2]]), GRADIENT_UNIT)
    table[:, 1] = np.maximum(table[:, 1], 1)
    return table
