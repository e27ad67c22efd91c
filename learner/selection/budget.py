"""What a search can afford, judged from sizes, never from a clock, so that a search repeats."""

from dataclasses import dataclass

import numpy as np

from learner.basis.costs import Shape, cholesky_seconds, shape_up_to
from learner.selection.growth import n_screened, n_shortlisted
from learner.selection.recipe import Recipe
from learner.solvers.orthonormality import expected_passes
from learner.solvers.solve import kernel_fits, kernel_seconds

_MAX_COEFFICIENTS = 600_000


@dataclass(frozen=True)
class Budget:
    """`n_rows` are those of one fold."""

    n_rows: int
    n_variables: int
    outputs: int
    n_folds: int
    memory: int

    def share(self, recipe: Recipe, caps: tuple[int, ...]) -> float:
        """A trial's cost, as a share of what one may usually take."""
        size = self.n_rows * min(self.n_variables + 5, 100) * np.sqrt(self.outputs)
        allowance = max(0.06 * float(size / 1e4) ** 0.75, 0.04)
        return float(self._seconds(recipe, caps) * self.n_folds / allowance)

    def _seconds(self, recipe: Recipe, caps: tuple[int, ...]) -> float:
        """One fold's share of a trial, roughly."""
        rows, outputs = self.n_rows, self.outputs
        shape, extra = shape_up_to(caps, recipe.degree, recipe.max_interaction), 0.0
        if recipe.n_terms:
            size = recipe.n_terms
            shape = Shape(len(caps), recipe.degree, size, size)
            extra = shape.gram_by_rows(rows) * (2 / 3 + n_shortlisted(size) / size) ** 2
            extra += 2e-10 * rows * n_screened(size)
        if shape.n_terms * outputs > _MAX_COEFFICIENTS:
            return np.inf
        one_pass = shape.one_way_pass(rows, outputs)
        if recipe.sparse and not recipe.n_terms:
            return float(min(rows, 100) * 2e-10 * rows * shape.n_terms)
        direct = shape.gram(rows) + cholesky_seconds(shape.n_terms)
        if recipe.loss == "projection":
            return one_pass
        if recipe.loss != "l2":
            hessians = shape.gram(min(rows, 6 * shape.n_terms + 500)) + cholesky_seconds(
                shape.n_terms
            )
            # With few rows a term, L1 is left to the interior point method.
            rounds = 6 if recipe.loss == "l1" and rows < 4 * shape.n_terms else 2
            passes = 20 * (one_pass + 2e-8 * rows * (outputs - 1))
            return float(extra + passes + rounds * outputs * hessians)
        if recipe.inputs in ("gaussian", "standard_normal", "boolean") and recipe.degree <= 4:
            passes = expected_passes(shape, rows, recipe.alpha / recipe.damping**recipe.degree)
            direct = min(direct, passes * one_pass)
        if shape.n_moments and kernel_fits(rows, "l2", self.memory // 8):
            direct = min(direct, kernel_seconds(shape, rows, outputs))
        return float(extra + direct + 3 * one_pass)
