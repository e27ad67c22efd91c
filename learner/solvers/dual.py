"""Fits with more terms than rows, in the span of the rows. The model is still coefficients."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from learner.arrays import Array, Floats
from learner.basis.design import DenseDesign, SplitDesign
from learner.basis.kernel import kernel_matrix
from learner.control import Control
from learner.parallel import dense_algebra
from learner.reports import SolverReport
from learner.solvers.factor import Factor, overflow_error
from learner.solvers.problem import IllConditioned, Problem, Solution

_MAX_REFINEMENTS = 5


def solve_by_kernel(
    problem: Problem, design: SplitDesign, damping: float, control: Control, *, rough: bool
) -> Solution:
    """Least squares: (K + alpha / w) a + b = y with sum(a) = 0, and c = damping^|S| design^T a."""
    ridge = problem.alpha / problem.weights[:, None]
    (matrix,) = problem.last.get(
        (problem.gram_key, damping), lambda: [_kernel(design, damping, control, problem.precision)]
    )
    factor = Factor.of(matrix, ridge, design.threads)
    if factor.weak and not rough:
        raise IllConditioned
    ones = factor.solve(np.ones((design.n_rows, 1)))
    duals, coefficients, misfit = np.zeros_like(problem.targets), problem.zeros(), problem.targets
    for refinements in range(_MAX_REFINEMENTS):
        control.progress(0.7 + refinements / 20, "fitting")
        step = factor.solve(misfit)
        constant = step.sum(axis=0) / ones.sum()
        step -= constant * ones
        duals += step
        coefficients += _coefficients(problem, design, step, constant)
        if rough:
            return Solution(coefficients, SolverReport("kernel", not factor.weak, 0))
        misfit = problem.targets - design.apply(coefficients) - ridge * duals
        if np.abs(misfit).max() < 1e-8:  # the targets are of size 1
            return Solution(coefficients, SolverReport("kernel", True, refinements + 1))
    raise IllConditioned


def solve_in_row_span(
    problem: Problem,
    design: SplitDesign,
    damping: float,
    control: Control,
    solve: Callable[[Problem, Control], Solution],
) -> Solution:
    """Any loss: with K = L L^T, it is the same fit on the columns of L under a plain ridge."""
    matrix = _kernel(design, damping, control)
    norms = np.sqrt(matrix.diagonal())
    if not np.isfinite(norms).all():
        raise overflow_error()
    norms[norms == 0] = 1
    matrix /= norms[:, None]
    matrix /= norms
    with dense_algebra(len(matrix) ** 3 / 3, design.threads):
        lower, pivots, rank, _ = dpstrf(matrix, tol=1e-13, lower=1, overwrite_a=1)
    order = pivots - 1
    lower = np.tril(lower[:, :rank]) * norms[order, None]
    columns = np.ones((design.n_rows, rank + 1))
    columns[order, 1:] = lower
    dense = DenseDesign(columns, design.threads)
    found = solve(
        replace(problem, design=dense, roughness=np.r_[0.0, np.ones(rank)], precision=np.float64),
        control.part(0.3, 1),
    )
    duals = np.zeros_like(problem.targets)
    duals[order[:rank]] = solve_triangular(
        lower[:rank], found.coefficients[1:], lower=True, trans=1
    )
    coefficients = _coefficients(problem, design, duals, found.coefficients[0])
    drift = np.abs(design.apply(coefficients) - dense.apply(found.coefficients)).max()
    converged = found.report.converged and bool(drift < 1e-4)
    report = replace(found.report, method=f"kernel+{found.report.method}", converged=converged)
    return Solution(coefficients, report)


def _kernel(
    design: SplitDesign, damping: float, control: Control, precision: DTypeLike = np.float64
) -> Array:
    basis = design.basis
    control.progress(0, "fitting")
    return kernel_matrix(basis.recurrence, basis.degree, design.points, damping, control, precision)


def _coefficients(problem: Problem, design: SplitDesign, duals: Floats, constant: Floats) -> Floats:
    coefficients = design.transpose(duals)
    coefficients[1:] /= problem.roughness[1:, None]
    coefficients[0] = constant
    return coefficients
