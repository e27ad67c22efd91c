"""The log loss of two classes (one score) or several (a score each, by softmax)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learner.arrays import Floats, Ints
from learner.control import Control
from learner.reports import SolverReport
from learner.solvers.descent import Descent, LossAt
from learner.solvers.problem import Solution

_LARGE_TOLERANCE, _SMALL_TOLERANCE = 1e-6, 1e-20


@dataclass(frozen=True)
class LogLoss:
    """`targets` are +1 for a row's class and -1 for the others.

    A share `noise` of the labels is taken to be drawn at random. That bounds the pull of a row
    far on the wrong side, so flipped labels no longer blur the boundary.
    """

    targets: Floats
    weights: Floats
    noise: float = 0.0

    @property
    def shift_free(self) -> bool:
        return bool(self.targets.shape[1] > 1)

    @cached_property
    def _own(self) -> Ints:
        """Each row's own class, as a place in the flattened scores."""
        return np.flatnonzero(self.targets > 0)

    def __call__(self, scores: Floats) -> LossAt:
        if self.shift_free:
            shifted = scores - scores.max(axis=1, keepdims=True)
            chances = np.exp(shifted)
            totals = chances.sum(axis=1)
            chances /= totals[:, None]
            losses = np.log(totals) - shifted.ravel()[self._own]
            errors = chances.copy()
            errors.ravel()[self._own] -= 1
        else:
            margins = (self.targets * scores)[:, 0]
            losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
            chances = -np.expm1(-losses)[:, None]  # of the wrong class
            errors = -self.targets * chances
        weights, by_noise = self.weights, 0.0
        if self.noise:
            clean, even = np.exp(-losses), 1 / max(self.targets.shape[1], 2)
            seen = (1 - self.noise) * clean + self.noise * even
            by_noise = float(weights @ ((clean - even) / seen))
            losses, weights = -np.log(seen), weights * (1 - self.noise) * clean / seen
        return LossAt(
            float(self.weights @ losses),
            weights[:, None] * errors,
            lambda: weights[:, None] * (chances * (1 - chances) + 1e-12),
            by_noise,
        )


def solve_logistic(
    descent: Descent, control: Control, noise: float, tolerance: float | None
) -> Solution:
    problem = descent.problem
    share = tolerance or (_SMALL_TOLERANCE if descent.exact else _LARGE_TOLERANCE)
    descent.recall_hessian()
    # Separable rows with no penalty have no least loss, so the tolerance has a floor.
    converged = descent.minimise(
        LogLoss(problem.targets, problem.weights, noise),
        control,
        lambda objective: share * max(objective, 1e-2) + 1e-12 * (objective < 1e-10),
    )
    return Solution(
        descent.coefficients, SolverReport("newton_lbfgs", converged, descent.iterations)
    )
