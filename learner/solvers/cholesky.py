"""Least squares by the normal equations, refined against the rows themselves."""

import numpy as np

from learner.basis.gram import grams
from learner.control import Control
from learner.reports import SolverReport
from learner.solvers.factor import Factor
from learner.solvers.problem import IllConditioned, Problem, Solution

_MAX_REFINEMENTS = 8
# A step of relative size s leaves an error of about s^2.
_SETTLED = 1e-6


def solve_by_cholesky(problem: Problem, control: Control, *, strict: bool, rough: bool) -> Solution:
    """With `strict`, raise `IllConditioned` rather than return fewer digits than the rows hold.

    A `rough` answer is not refined, or just once where the factor is in single precision.
    """
    design, weights = problem.design, problem.weights[:, None]
    (gram,) = problem.last.get(
        problem.gram_key, lambda: grams(design, weights, control, problem.precision)
    )
    factor = Factor.of(gram, problem.penalty, design.threads)
    if strict and factor.weak:
        raise IllConditioned
    coefficients = factor.solve(design.transpose(weights * problem.targets))
    if rough and problem.precision == np.float64:
        return Solution(coefficients, SolverReport("cholesky", not factor.weak, 0))
    for refinements in range(1, _MAX_REFINEMENTS + 1):
        residuals = problem.targets - design.apply(coefficients)
        step = factor.solve(design.transpose(weights * residuals) - problem.penalty * coefficients)
        coefficients += step
        if rough:
            return Solution(coefficients, SolverReport("cholesky", not factor.weak, 1))
        size = max(np.abs(factor.norms * coefficients).max(), 1e-6)  # the targets are of size 1
        if np.abs(factor.norms * step).max() <= _SETTLED * size:
            return Solution(coefficients, SolverReport("cholesky", True, refinements))
    if strict:
        raise IllConditioned
    # What still moves may be rounding along directions that no row sees.
    moved = np.sqrt(problem.weights @ design.apply(step) ** 2).max()
    return Solution(coefficients, SolverReport("cholesky", bool(moved < 1e-4), _MAX_REFINEMENTS))
