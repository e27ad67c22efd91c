"""One candidate model, the rows that it is fitted to, and the result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.arrays import Floats
from learner.basis.basis import Basis
from learner.basis.recurrence import Recurrence
from learner.control import Control
from learner.inputs.extent import Reach, held
from learner.inputs.laws import BOUNDED_LAWS
from learner.polynomial import Polynomial
from learner.reports import SolverReport
from learner.solvers.descent import LossAt
from learner.solvers.logistic import LogLoss
from learner.solvers.problem import LastMatrices
from learner.solvers.smoothed_l1 import SmoothedL1
from learner.solvers.solve import Objective, solve
from learner.spec import InputLaw, Loss


@dataclass(frozen=True)
class Recipe:
    """A sparse recipe grows to `n_terms` terms, or without that selects them by leave-one-out."""

    inputs: InputLaw
    loss: Loss
    degree: int
    alpha: float
    damping: float
    subspace: int = 0
    max_interaction: int | None = None
    sparse: bool = False
    n_terms: int | None = None
    label_noise: float = 0.0

    def beyond_sample(self, share: float) -> "Recipe":
        """For all rows, where validation saw a `share` of them: the prior weighs as it did."""
        return replace(self, alpha=float(f"{self.alpha * share:.3g}")) if share < 1 else self

    def described(self, fitted: "Fitted", asked_degree: int | None) -> dict[str, Any]:
        """The fields of a report. Unless a degree was asked for, a sparse fit tells its own."""
        basis = fitted.polynomial.basis
        degree = basis.degree if self.sparse and asked_degree is None else self.degree
        return vars(self) | {"degree": degree, "n_terms": basis.n_terms}


@dataclass(frozen=True)
class Fitted:
    polynomial: Polynomial
    report: SolverReport
    directions: Floats | None = None
    reach: Reach | None = None

    def held_points(self, points: Floats) -> Floats:
        return held(points if self.directions is None else points @ self.directions, self.reach)

    def scores(self, points: Floats, threads: Callable[[], int]) -> Floats:
        return self.polynomial(self.held_points(points), threads)


@dataclass(frozen=True)
class Sample:
    """Training rows in a law's variables.

    `held_share` is the share of them that a classifier's polynomial is trusted on: the rest lie so
    far out that they would bend it, and are moved in. `tolerance` is as in `Objective`.
    """

    law: InputLaw
    recurrence: Recurrence
    points: Floats
    targets: Floats
    weights: Floats
    held_share: float | None = None
    tolerance: float | None = None
    last: LastMatrices = field(default_factory=LastMatrices)
    notes: dict[str, Any] = field(default_factory=dict)  # what one fit works out for later ones

    @cached_property
    def held(self) -> tuple["Sample", Reach | None]:
        if self.held_share is None or self.law in BOUNDED_LAWS:
            return self, None
        reach = Reach.fit(self.points, share=self.held_share)
        return self._with(self.law, self.recurrence, reach.hold(self.points), None), reach

    def free_matrices(self) -> None:
        self.last.clear()
        self.held[0].last.clear()

    def along(self, directions: Floats) -> "Sample":
        recurrence = Recurrence.hermite(directions.shape[1])
        return self._with("gaussian", recurrence, self.points @ directions, self.held_share)

    def solve(
        self, basis: Basis, recipe: Recipe, control: Control, warm: Polynomial | None = None
    ) -> Fitted:
        tolerance = self.tolerance and self.tolerance * (30 if recipe.loss == "l1" else 1)
        objective = Objective(
            recipe.loss, recipe.alpha, recipe.damping, recipe.label_noise, tolerance
        )
        start = warm.coefficients_on(basis) if warm and recipe.loss != "l2" else None
        found = solve(
            basis, self.points, self.targets, self.weights, objective, control, start, self.last
        )
        return Fitted(Polynomial(basis, found.coefficients), found.report)

    def loss_near(self, scores: Floats, recipe: Recipe) -> Callable[[Floats], LossAt]:
        """The recipe's loss, made smooth enough for a Newton step from `scores`."""
        weights = self.weights / self.weights.sum()
        if recipe.loss == "logistic":
            return LogLoss(self.targets, weights, recipe.label_noise)
        if recipe.loss == "l1":
            widths = np.quantile(np.abs(scores - self.targets), 0.75, axis=0)
            spread = np.ptp(np.quantile(self.targets, [0.1, 0.9])) or self.targets.std() or 1.0
            return SmoothedL1(self.targets, weights, widths + 4e-4 * spread)

        def squares(at: Floats) -> LossAt:
            slopes = 2 * weights[:, None] * (at - self.targets)
            value = float(np.vdot(slopes, at - self.targets)) / 2
            return LossAt(value, slopes, lambda: np.broadcast_to(2 * weights[:, None], at.shape))

        return squares

    def _with(
        self, law: InputLaw, recurrence: Recurrence, points: Floats, held_share: float | None
    ) -> "Sample":
        return Sample(
            law, recurrence, points, self.targets, self.weights, held_share, self.tolerance
        )
