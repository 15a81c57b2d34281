"""Adjustment for covariates: a flexible linear model of them, and residuals that are uncorrelated."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from gpuboruta.data.design.stated import Covariate
from gpuboruta.errors import InputError

_MOST_CELLS = 1 << 28
_MOST_PRODUCTS = 100
_ROWS_PER_TERM = 8
_ROWS_FOR_NO_REPAIR = 50
_RARE_KURTOSIS = 4
"""A class reaches it if it has less than a sixth of the rows."""
_ROWS_FOR_A_LINK = 400
_FITTED_ROWS = 1 << 15
_NEWTON_STEPS = 6


def build_basis(covariates: list[Covariate], target: np.ndarray, n_units: int) -> np.ndarray:
    """Terms of shape (n_rows, q), as many as `n_units` independent rows can afford.

    A category gets a term for each level and a number a broken line. With rows to spare, pairs of covariates get
    their product, and the target's fitted value a broken line of its own, which stands in for a link function.
    """
    n_rows, n_numbers = len(target), sum(covariate.n_levels == 0 for covariate in covariates)
    n_pieces = max(1, min(round(n_units ** (1 / 3) / 1.3), n_units // (_ROWS_PER_TERM * max(n_numbers, 1)), 24))
    n_terms = sum(covariate.n_levels or n_pieces for covariate in covariates)
    if n_rows * n_terms > _MOST_CELLS:
        raise InputError(f"The covariates make {n_terms:,} terms, too many for {n_rows:,} rows. Use fewer levels.")
    terms, plain = [np.empty((n_rows, 0))], []
    for _, values, n_levels in covariates:
        if n_levels:
            terms.append(values[:, None] == np.unique(values)[1:])
            plain.append(terms[-1] - terms[-1].mean(axis=0))
        else:
            terms.append(_broken_line(values, n_pieces))
            plain.append((values - values.mean())[:, None] / max(np.ptp(values), 1e-300))
    pairs = list(itertools.combinations(plain, 2))
    if sum(a.shape[1] * b.shape[1] for a, b in pairs) <= min(n_units // 25, _MOST_PRODUCTS, _MOST_CELLS // n_rows):
        terms += [(a[:, :, None] * b[:, None, :]).reshape(n_rows, -1) for a, b in pairs]
    basis = _side_by_side(terms)
    if pairs and n_units >= _ROWS_FOR_A_LINK:
        indices = (_fit_index(basis, output) for output in target.T[:4])
        basis = _side_by_side([basis, *(_broken_line(index, n_pieces) for index in indices)])
    basis -= basis.mean(axis=0)
    return basis


def _side_by_side(blocks: list[np.ndarray]) -> np.ndarray:
    """Column-major, as the filters want it."""
    shape = len(blocks[0]), sum(block.shape[1] for block in blocks)
    return np.concatenate(blocks, axis=1, out=np.empty(shape, order="F"))


def _fit_index(basis: np.ndarray, output: np.ndarray) -> np.ndarray:
    """The fitted value, which for an output of zeros and ones is its log odds."""
    if not np.isin(output, (0, 1)).all():
        return fit_linear(basis, output)
    step = -(-len(basis) // _FITTED_ROWS)
    sample = np.insert(basis[::step], 0, 1, axis=1)
    slopes, ridge = np.zeros(sample.shape[1]), 0.1 * np.eye(sample.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(sample @ slopes / 2)) / 2
        curvature = (sample.T * (chances * (1 - chances))) @ sample + ridge
        slopes += np.linalg.solve(curvature, sample.T @ (output[::step] - chances) - ridge @ slopes)
    return slopes[0] + basis @ slopes[1:]


def _broken_line(values: np.ndarray, n_pieces: int) -> np.ndarray:
    """A ramp from 0 to 1 between each two neighbouring quantiles."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, n_pieces + 1), method="nearest"))
    ramps = values - knots[:-1, None]
    ramps /= np.diff(knots)[:, None]
    return ramps.clip(0, 1, out=ramps).T


def _whitener(basis: np.ndarray) -> np.ndarray:
    """The matrix that turns a constant and these terms into orthonormal ones. Terms that repeat others add none."""
    sums = basis.sum(axis=0)[None]
    sizes, directions = np.linalg.eigh(np.block([[len(basis), sums], [sums.T, basis.T @ basis]]))
    real = sizes > 1e-11 * sizes[-1]
    return directions[:, real] / np.sqrt(sizes[real])


def fit_linear(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    whitener = _whitener(basis)
    slopes = whitener @ (whitener.T @ np.concatenate([values.sum(axis=0, keepdims=True), basis.T @ values]))
    return slopes[0] + basis @ slopes[1:]


@dataclass(frozen=True)
class Residuals:
    """Theil's residuals. Ordinary ones are correlated, which would overstate every test; these give up one row
    for each term, the first ones, and are not.

    The repair spreads each of those rows over its whole term, so that one rare case among them makes a level seem
    to differ. With many rows to a term the correlation is slight, and ordinary residuals are the safer. With a
    target that has such cases, they are the safer already at a few rows to a term.
    """

    span: np.ndarray
    repair: np.ndarray

    @classmethod
    def of(cls, basis: np.ndarray, has_rare_cases: bool = False) -> Residuals:
        whitener = _whitener(basis)
        span = basis @ whitener[1:]
        span += whitener[0]
        if len(span) >= (_ROWS_PER_TERM if has_rare_cases else _ROWS_FOR_NO_REPAIR) * span.shape[1]:
            return cls(span, np.zeros((span.shape[1],) * 2))
        left, singular, right = np.linalg.svd(span[: span.shape[1]])
        return cls(span, (right.T / (1 + singular)) @ left.T)

    @property
    def n_terms(self) -> int:
        return self.span.shape[1]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        n_terms = self.n_terms
        ordinary = values - ((values.T @ self.span) @ self.span.T).T
        if not self.repair.any():
            return ordinary[n_terms:]
        return ordinary[n_terms:] - self.span[n_terms:] @ (self.repair @ ordinary[:n_terms])


def has_rare_cases(target: np.ndarray) -> bool:
    """Whether a few rows stand far out in some output, as those of a rare class do."""
    squares = np.square(target - target.mean(axis=0))
    return bool((np.square(squares).mean(axis=0) > _RARE_KURTOSIS * squares.mean(axis=0) ** 2).any())


def refuse_determining(covariates: list[Covariate], outcome: np.ndarray) -> None:
    """Refuse a covariate that separates the target's values, even where no smooth curve would fit them exactly.

    `outcome` numbers those values from 0.
    """
    n_outcomes = outcome.max() + 1
    for name, values, n_levels in covariates:
        order = np.lexsort((outcome, values))
        steps, is_tie = np.diff(outcome[order]), np.diff(values[order]) == 0
        if steps[is_tie].any() or len(values) < 20:
            continue
        is_orderly = (
            np.count_nonzero(steps) < n_outcomes <= len(values) // 8 or (steps >= 0).all() or (steps <= 0).all()
        )
        if is_tie.mean() > 0.5 or (is_orderly and not n_levels):
            raise InputError(
                f"The covariate {name!r} determines the target, so nothing is left for a column to explain. Leave it "
                "out of covariates; if it names subjects with several rows each, pass it as groups."
            )
