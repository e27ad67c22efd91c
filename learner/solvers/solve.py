"""Choose a method by its cost, and change method where the data defeat the first."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from learner.arrays import Floats
from learner.basis.basis import Basis
from learner.basis.costs import Shape, cholesky_seconds
from learner.basis.design import SplitDesign
from learner.control import Control
from learner.parallel import blas_threads
from learner.reports import SolverReport
from learner.solvers.cholesky import solve_by_cholesky
from learner.solvers.conjugate_gradients import solve_by_conjugate_gradients
from learner.solvers.descent import Descent
from learner.solvers.dual import solve_by_kernel, solve_in_row_span
from learner.solvers.factor import overflow_error
from learner.solvers.interior_point import is_crowded, is_small_for_l1, solve_by_interior_point
from learner.solvers.logistic import solve_logistic
from learner.solvers.orthonormality import expected_passes, looks_orthonormal
from learner.solvers.problem import (
    IllConditioned,
    LastMatrices,
    Problem,
    Solution,
    roughness_by_degree,
)
from learner.solvers.rotation import rotation_fits, solve_rotated
from learner.solvers.smoothed_l1 import solve_by_smoothing
from learner.spec import Loss

_MAX_PASSES = 5000
_FARTHEST_LABEL = 1e9
# A Hessian only steers the steps, while a Gram matrix decides the answer.
_LEAST_SINGLE_PENALTY = {"l2": 3e-6, "logistic": 1e-9}


@dataclass(frozen=True)
class Objective:
    """The weighted mean loss plus `alpha` times the sum of c_S^2 / damping^|S|, the constant free.

    `noise` is the logistic loss's share of random labels. `tolerance` loosens the iterative
    methods, for a search that only compares candidates.
    """

    loss: Loss
    alpha: float
    damping: float
    noise: float = 0.0
    tolerance: float | None = None


def solve(
    basis: Basis,
    points: Floats,
    targets: Floats,
    weights: Floats,
    objective: Objective,
    control: Control,
    start: Floats | None = None,
    last: LastMatrices | None = None,
) -> Solution:
    """The coefficients (terms, outputs) for `targets` (rows, outputs). Classes are coded +1, -1."""
    if not weights.all():
        points, targets, weights = (rows[weights > 0] for rows in (points, targets, weights))
    weights = weights / weights.sum()
    centre, scale = _location_and_scale(targets, weights, objective.loss)
    if start is not None:
        start = np.vstack([start[:1] - centre, start[1:]]) / scale
    design, scaled = SplitDesign(basis, points, control.threads), (targets - centre) / scale
    if objective.loss == "l1":  # only a far label's side counts, and its size would take the digits
        scaled = scaled.clip(-_FARTHEST_LABEL, _FARTHEST_LABEL)
    problem = Problem(
        design,
        scaled,
        weights,
        objective.alpha * (scale if objective.loss == "l1" else 1.0),
        roughness_by_degree(basis.degrees, objective.damping),
        last or LastMatrices(),
    )
    # A Gram matrix that is already there in double precision is not worth building again.
    if problem.last.key != problem.gram_key and _single_will_do(design, objective):
        problem = replace(problem, precision=np.float32)
    with blas_threads(1), np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        found = _solve_split(problem, design, objective, control, start)
        coefficients = found.coefficients * scale
    coefficients[0] += centre
    if not np.isfinite(coefficients).all():
        raise overflow_error()
    return Solution(coefficients, found.report)


def kernel_fits(n_rows: int, loss: Loss, memory: int) -> bool:
    return 8 * n_rows**2 * (1 if loss == "l2" else 5) < 0.6 * memory


def kernel_seconds(shape: Shape, n_rows: int, outputs: int) -> float:
    return shape.kernel(n_rows) + cholesky_seconds(n_rows) + 2 * shape.one_way_pass(n_rows, outputs)


def _single_will_do(design: SplitDesign, objective: Objective) -> bool:
    """Single precision halves a search's work, where the penalty outweighs its rounding."""
    if objective.tolerance is None or objective.loss not in _LEAST_SINGLE_PENALTY:
        return False
    degree, largest = design.basis.degree, np.abs(design.points).max()
    tame = largest < 1e5 ** (1 / max(degree, 1)) and objective.damping**degree > 1e-15
    penalised = objective.alpha / objective.damping > _LEAST_SINGLE_PENALTY[objective.loss]
    return bool(tame and penalised)


def _location_and_scale(targets: Floats, weights: Floats, loss: Loss) -> tuple[Floats, float]:
    """Solvers see targets of size 1 around 0, which single precision and their tolerances need."""
    if loss == "logistic":
        return np.zeros(targets.shape[1]), 1.0
    if loss == "l1":
        centre = np.median(targets, axis=0)
        distances = np.abs(targets - centre)
        return centre, float(np.median(distances[distances > 0])) if distances.any() else 1.0
    centre = targets[0] + weights @ (targets - targets[0])
    distances = np.abs(targets - centre)
    return centre, float((weights @ distances).max()) or 1.0


def _solve_split(
    problem: Problem,
    design: SplitDesign,
    objective: Objective,
    control: Control,
    start: Floats | None,
) -> Solution:
    if objective.loss == "projection":
        averages = design.transpose(problem.weights[:, None] * problem.targets)
        return Solution(averages / (1 + problem.penalty), SolverReport("projection", True, 1))

    direct = problem.factor_seconds if problem.can_factor(control) else np.inf
    if objective.loss == "l2" and problem.last.key == problem.gram_key:
        direct = cholesky_seconds(design.n_terms)
    by_kernel = np.inf
    wide = design.basis.complete and design.n_terms > design.n_rows and not problem.is_small
    if wide and kernel_fits(design.n_rows, objective.loss, control.memory):
        by_kernel = kernel_seconds(problem.shape, design.n_rows, problem.outputs)
        by_kernel = by_kernel if by_kernel < control.seconds_left else np.inf
    affordable = min(direct, by_kernel) / (0.75 * problem.pass_seconds + 1e-4)
    passes = expected_passes(problem.shape, design.n_rows, float(problem.penalty.max()))
    iterates = objective.loss != "l2" or passes < affordable
    orthonormal = iterates and not problem.is_small and looks_orthonormal(design, problem.weights)
    primal = partial(_solve_primal, objective=objective, orthonormal=orthonormal, start=start)

    if objective.loss == "l2" and orthonormal:
        most = int(min(affordable, _MAX_PASSES))
        found = solve_by_conjugate_gradients(problem, control, most, start=start)
        if found.report.converged or control.expired:
            return found

    # Other losses factor their matrix many times, so the rows' span must be clearly smaller.
    if by_kernel * (1 if objective.loss == "l2" else 2) >= direct:
        return primal(problem, control)
    if objective.loss == "l2":
        rough = objective.tolerance is not None
        with suppress(IllConditioned):
            return solve_by_kernel(problem, design, objective.damping, control, rough=rough)
        if rotation_fits(problem, control.memory) and design.n_terms < 2000:
            return primal(problem, control)
    dense = partial(primal, orthonormal=False, start=None)
    return solve_in_row_span(problem, design, objective.damping, control, dense)


def _solve_primal(
    problem: Problem,
    control: Control,
    objective: Objective,
    orthonormal: bool,
    start: Floats | None,
) -> Solution:
    method = partial(_solve_by_loss, objective=objective)
    try:
        # A search can do with a matrix made factorable by a slightly larger penalty.
        strict = objective.tolerance is None and rotation_fits(problem, control.memory)
        return method(problem, control, orthonormal=orthonormal, strict=strict, start=start)
    except IllConditioned:
        lenient = partial(method, orthonormal=False, strict=False, start=None)
        return solve_rotated(problem, control, lenient)


def _solve_by_loss(
    problem: Problem,
    control: Control,
    objective: Objective,
    *,
    orthonormal: bool,
    strict: bool,
    start: Floats | None,
) -> Solution:
    if objective.loss == "l2":
        if problem.can_factor(control):
            rough = objective.tolerance is not None
            return solve_by_cholesky(problem, control, strict=strict, rough=rough)
        diagonal = problem.design.column_sizes(problem.weights)
        return solve_by_conjugate_gradients(
            problem, control, _MAX_PASSES, diagonal=diagonal, start=start
        )
    descent = partial(Descent, problem, start, orthonormal=orthonormal, strict=strict)
    if objective.loss == "logistic":
        exact = problem.is_small and objective.tolerance is None
        return solve_logistic(descent(exact=exact), control, objective.noise, objective.tolerance)
    factors_fit = problem.can_factor(control, problem.outputs, rounds=8)
    if not factors_fit or not (is_small_for_l1(problem) or is_crowded(problem)):
        found = solve_by_smoothing(descent(exact=False), control, objective.tolerance)
        if found.report.converged or control.expired or not factors_fit:
            return found
    return solve_by_interior_point(problem, control, strict=strict, tolerance=objective.tolerance)
