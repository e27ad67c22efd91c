"""Any smooth loss of the rows' scores, by L-BFGS around a Hessian that is renewed when that pays.

An iteration is two one-way passes, and its line search needs none. The Hessian is factored anew
once the iterations since the last have cost as much, so a small problem gets Newton's method, an
easy large one never builds a matrix, and inputs far from their assumed law still converge.
"""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from learner.arrays import Array, Floats
from learner.basis.costs import cholesky_seconds
from learner.basis.gram import grams
from learner.control import Control
from learner.solvers.factor import Factor, overflow_error, solve_each
from learner.solvers.problem import IllConditioned, Problem

_MEMORY = 12
_HESSIAN_ROWS_PER_TERM = 6


@dataclass(frozen=True)
class LossAt:
    """The weighted loss at some scores, and its weighted first and second derivatives."""

    value: float
    slopes: Floats
    curvatures: Callable[[], Floats]
    by_noise: float = 0.0  # the log loss's derivative in its share of random labels


class RowLoss(Protocol):
    """`shift_free` says that adding one number to all of a row's scores changes nothing."""

    @property
    def shift_free(self) -> bool: ...

    def __call__(self, scores: Floats) -> LossAt: ...


class Descent:
    """The state of one descent. `minimise` may be called again with a nearby loss.

    `orthonormal` says that the basis is near orthonormal on the rows. With `strict`, a Hessian
    that has lost its digits at the start raises `IllConditioned`.
    """

    def __init__(
        self,
        problem: Problem,
        start: Floats | None,
        *,
        orthonormal: bool,
        strict: bool,
        exact: bool,
    ) -> None:
        self.problem, self.design, self.strict, self.exact = problem, problem.design, strict, exact
        self.orthonormal = orthonormal
        self.precision: DTypeLike = np.float32 if orthonormal and not exact else problem.precision
        self.coefficients = problem.zeros() if start is None else start.copy()
        self.scores = np.zeros_like(problem.targets) if start is None else self.design.apply(start)
        self.iterations = 0
        self.decrement = np.inf  # the estimated distance to the least objective
        self._factors: list[Factor] = []
        self._renewals = 0
        self._spent = 0.0 if orthonormal and not exact else np.inf

    def recall_hessian(self) -> None:
        """After a warm start, the Hessian of the last fit to these rows and terms will do."""
        if self.coefficients.any() and self.problem.last.key == self._hessian_key:
            self._factor(self.problem.last.get(self._hessian_key, list))
            self._spent = 0.0

    def minimise(
        self,
        loss: RowLoss,
        control: Control,
        tolerance: Callable[[float], float],
        limit: int = 2000,
    ) -> bool:
        """Go on until the objective is within `tolerance(objective)` of its least. True if so."""
        at = loss(self.scores)
        gradient = self._gradient(at)
        history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        gains: deque[float] = deque(maxlen=3)
        first = None
        for _ in range(limit):
            renewed = self._renew_hessian(at, control)
            direction = self._direction(gradient, history, at, fresh=renewed)
            if loss.shift_free:
                direction -= direction.mean(axis=1, keepdims=True)
            objective = at.value + self._penalty(self.coefficients)
            self.decrement = -float(np.vdot(gradient, direction)) / 2
            wanted = tolerance(objective)
            # A stale Hessian may hide a slow direction, so the last gains must be small as well.
            trusted = renewed or (
                len(gains) == gains.maxlen and sum(gains) <= 10 * wanted + 1e-14 * objective
            )
            if self.decrement <= 0 or (trusted and self.decrement <= wanted):
                return True
            if control.expired and self.iterations:
                return False
            first = first or max(self.decrement / wanted, 2.0)
            control.progress(1 - np.log(self.decrement / wanted) / np.log(first), "fitting")

            found = self._line_search(loss, direction, objective)
            if found is None:  # rounding now hides whatever is left to gain
                if self.precision == np.float64 and not history:
                    return self.decrement <= max(100 * wanted, 1e-9 * objective)
                self.precision, self._spent = np.float64, np.inf
                history.clear()
                gradient = self._gradient(at)
                continue
            step, at = found
            gains.append(objective - at.value - self._penalty(self.coefficients))
            previous, gradient = gradient, self._gradient(at)
            bend = float(np.vdot(step, gradient - previous))
            if bend > 0:
                history.append((step, gradient - previous, bend))
            self.iterations += 1
            self._spent += self._iteration_seconds
        return False

    def _penalty(self, coefficients: Floats) -> float:
        return float(np.vdot(coefficients, self.problem.penalty * coefficients))

    def _gradient(self, at: LossAt) -> Floats:
        gradient = self.design.transpose(at.slopes, self.precision)
        if not np.isfinite(gradient).all():
            raise overflow_error()
        return gradient + 2 * self.problem.penalty * self.coefficients

    def _direction(
        self,
        gradient: Floats,
        history: deque[tuple[Floats, Floats, float]],
        at: LossAt,
        fresh: bool,
    ) -> Floats:
        if fresh and (self.problem.outputs == 1 and self._hessian_rows >= self.design.n_rows):
            history.clear()  # this Hessian is exact, and old pairs would only spoil it
        direction, shares = -gradient, []
        for step, change, bend in reversed(history):
            shares.append(np.vdot(step, direction) / bend)
            direction = direction - shares[-1] * change
        if self._factors:
            direction = solve_each(self._factors, direction)
        else:
            sizes = at.curvatures().sum(axis=0) * self._column_sizes
            scales = np.maximum(sizes + 2 * self.problem.penalty, 1e-300)
            direction = direction / scales
            if history:
                _, change, bend = history[-1]
                direction *= bend / np.vdot(change, change / scales)
        for (step, change, bend), share in zip(history, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / bend) * step
        return direction

    def _line_search(
        self, loss: RowLoss, direction: Floats, objective: float
    ) -> tuple[Floats, LossAt] | None:
        """Move to where the slope along `direction` has mostly gone, by secants in a bracket."""
        change, first_slope = self.design.apply(direction, self.precision), -2 * self.decrement
        low, low_slope, high, high_slope = 0.0, first_slope, np.inf, 0.0
        length, best, least = 1.0, None, objective
        for _ in range(60):  # a row far on the wrong side asks for a step 1e15 times too long
            scores, moved = self.scores + length * change, self.coefficients + length * direction
            at = loss(scores)
            value = at.value + self._penalty(moved)
            slope = np.vdot(at.slopes, change) + 2 * np.vdot(
                self.problem.penalty * moved, direction
            )
            flat = abs(slope) <= 0.3 * -first_slope
            # Near the optimum the slope still has digits when the value has none left.
            if value < least or (flat and self.exact and value < least * (1 + 1e-14)):
                best, least = (length, scores, moved, at), value
                if flat or length > 1e6:
                    break
            if slope < 0 and value <= least:
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            if high == np.inf:
                length *= np.clip(first_slope / min(first_slope - slope, -1e-300), 1.5, 4)
            elif best is not None and high - low < 0.2 * high:
                break
            else:
                share = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.3
                length = low + np.clip(share, 0.1, 0.9) * (high - low)
        if best is None:
            return None
        length, self.scores, self.coefficients, at = best
        return length * direction, at

    def _renew_hessian(self, at: LossAt, control: Control) -> bool:
        problem = self.problem
        if self._spent < self._hessian_seconds or control.expired:
            return False
        if not problem.factors_fit(control.memory, problem.outputs):
            return False
        dear = self._hessian_seconds > min(control.seconds_left, 300 * self._iteration_seconds)
        if dear and self.iterations * self._iteration_seconds < self._hessian_seconds:
            return False
        first, self._factors = not self._factors, []
        weights = self._sample(at)
        alike = (weights == weights[:, :1]).all()  # as all classes are, at the start
        if alike:
            weights = weights[:, :1]
        problem.last.clear()
        build = partial(grams, self.design, weights, control.silent(), self.precision)
        self._factor(problem.last.get(self._hessian_key, build))
        if first and self.strict and not self.iterations and self._factors[0].weak:
            raise IllConditioned
        # A sampled Hessian is never exact, so each renewal gains less than the one before.
        self._renewals += self._hessian_rows < self.design.n_rows
        self._spent = -self._renewals * self._hessian_seconds
        if alike and problem.outputs > 1:
            self._spent = self._hessian_seconds - 3 * self._iteration_seconds
        return True

    def _factor(self, hessians: list[Array]) -> None:
        problem, shift = self.problem, 1e-6 if self.precision == np.float32 else 0.0
        self._factors = [
            Factor.of(own, 2 * problem.penalty, self.design.threads, shift) for own in hessians
        ] * (problem.outputs // len(hessians))

    @property
    def _hessian_key(self) -> Hashable:
        return self.problem.gram_key, "hessian"

    def _sample(self, at: LossAt) -> Floats:
        """The Hessian's row weights, thinned by systematic sampling in proportion to each share."""
        curvatures = at.curvatures()
        if self._hessian_rows >= self.design.n_rows:
            return curvatures
        shares = curvatures * self._row_sizes
        chances = np.zeros_like(shares)
        for _ in range(3):  # the rows that are certain leave their surplus to the others
            open_ = chances < 1
            left = self._hessian_rows - np.count_nonzero(~open_, axis=0)
            rate = left / np.maximum((shares * open_).sum(axis=0), 1e-300)
            chances = np.where(open_, np.minimum(shares * rate, 1), 1)
        taken = np.diff(np.floor(np.cumsum(chances, axis=0) + 0.5), axis=0, prepend=0) > 0
        return np.where(taken, curvatures / np.maximum(chances, 1e-300), 0.0)

    @cached_property
    def _hessian_rows(self) -> int:
        shape, n_rows = self.problem.shape, self.design.n_rows
        sample = _HESSIAN_ROWS_PER_TERM * self.design.n_terms + 500
        spare = self._iteration_seconds / self.problem.outputs / 2
        cheap = shape.gram(n_rows) < max(shape.gram_by_rows(sample), spare)
        return n_rows if cheap or self.exact else min(sample, n_rows)

    @cached_property
    def _hessian_seconds(self) -> float:
        if self.exact and self.problem.outputs == 1:
            return 0.0
        gram = self.problem.shape.gram(self._hessian_rows) + 3e-8 * self.design.n_rows
        return self.problem.outputs * (gram + cholesky_seconds(self.design.n_terms))

    @cached_property
    def _iteration_seconds(self) -> float:
        problem = self.problem
        solves = 5e-10 * self.design.n_terms**2 if self.design.n_terms < 4000 else 0.0
        rows = 2e-8 * self.design.n_rows
        return 2e-4 + 1.5 * problem.pass_seconds + (rows + solves) * problem.outputs

    @cached_property
    def _row_sizes(self) -> Floats:
        """Roughly each row's squared norm, from a few random polynomials."""
        probes = np.random.default_rng(0).standard_normal((self.design.n_terms, 4))
        probes /= np.sqrt(self._column_sizes + 100 * self.problem.penalty)
        sizes = (self.design.apply(probes, self.precision) ** 2).mean(axis=1, keepdims=True)
        blended: Floats = sizes + np.median(sizes)
        return blended

    @cached_property
    def _column_sizes(self) -> Floats:
        if self.orthonormal:
            return np.ones((self.design.n_terms, 1))
        return self.design.column_sizes(self.problem.weights, self.precision)
