"""Learn the few directions that the labels depend on, and fit a high degree along them.

A low degree in all inputs gives E[grad p grad p^T], whose leading eigenvectors are a start.
Gauss-Newton steps on the directions then alternate with refits of the coefficients.
"""

from dataclasses import dataclass, replace

import numpy as np

from learner.arrays import Floats
from learner.basis.basis import Basis
from learner.basis.terms import count_terms
from learner.control import Control
from learner.errors import InvalidSpec
from learner.inputs.laws import WHITE_LAWS
from learner.parallel import blas_threads
from learner.polynomial import Polynomial
from learner.selection.recipe import Fitted, Recipe, Sample
from learner.solvers.factor import Factor

_PILOT_TERMS = 25_000
_MAX_STEPS = 12


@dataclass(frozen=True)
class Pilot:
    """The mean outer product of a low-degree fit's gradient."""

    outer: Floats

    @classmethod
    def fit(cls, sample: Sample, control: Control) -> "Pilot":
        caps, n_rows = sample.recurrence.caps, len(sample.points)
        most = min(_PILOT_TERMS, 3 * n_rows) if sample.law in WHITE_LAWS else min(600, n_rows)
        degree = next((d for d in (3, 2) if count_terms(caps, d) <= most), 1)
        basis = Basis.up_to(sample.recurrence, degree)
        recipe = Recipe(sample.law, "l2", degree, min(0.03, basis.n_terms / n_rows / 10), 0.3)
        held = sample.held[0]
        if len(np.unique(held.targets[:100])) > 2:  # a wild label must not own the directions
            ends = np.quantile(held.targets, [0.01, 0.99], axis=0)
            held = replace(held, targets=held.targets.clip(*ends))
        slopes = held.solve(basis, recipe, control.silent()).polynomial.derivative.coefficients
        slopes = slopes.reshape(-1, len(caps)) / (np.abs(slopes).max() or 1.0)
        return cls(slopes.T @ slopes)

    def strengths(self) -> Floats:
        return np.linalg.eigvalsh(self.outer)[::-1].astype(np.float64)

    def extend(self, directions: Floats, count: int) -> Floats:
        """`directions`, followed by the strongest that are orthogonal to them."""
        others = _complement(directions)
        vectors = np.linalg.eigh(others.T @ self.outer @ others)[1][:, ::-1]
        return np.hstack([directions, others @ vectors[:, : count - directions.shape[1]]])


def pilot_of(sample: Sample, control: Control) -> Pilot:
    if "pilot" not in sample.notes:
        sample.notes["pilot"] = Pilot.fit(sample, control)
    pilot: Pilot = sample.notes["pilot"]
    return pilot


def fit_in_subspace(
    sample: Sample, recipe: Recipe, control: Control, warm: Fitted | None
) -> Fitted:
    count, n_variables = recipe.subspace, sample.points.shape[1]
    if count > n_variables:
        detail = f"`subspace` is {count}, but the inputs span only {n_variables} dimensions."
        raise InvalidSpec("invalid_option", detail, "subspace")
    directions, start = np.empty((n_variables, 0)), None
    if warm and warm.directions is not None:
        directions, start = warm.directions, warm.polynomial
    with blas_threads(1):
        if start and directions.shape[1] > count:
            directions, start = directions @ _leading(start, count), None
        if directions.shape[1] < count:
            directions = pilot_of(sample, control).extend(directions, count)
        directions = _whitened(sample, directions)
        if start is None and recipe.degree > 5:
            # From rough directions a high degree has too many ways to go wrong.
            lower = _refine(sample, replace(recipe, degree=4), directions, None, control.silent())
            return fit_in_subspace(sample, recipe, control, lower)
        return _refine(sample, recipe, directions, start, control)


def _refine(
    sample: Sample, recipe: Recipe, directions: Floats, start: Polynomial | None, control: Control
) -> Fitted:
    rough = replace(sample, tolerance=1e-3)
    for step in range(_MAX_STEPS):
        fitted = _fit_along(rough, recipe, directions, start, control.silent())
        start = fitted.polynomial
        control.progress(step / _MAX_STEPS, "learning directions")
        if control.expired or directions.shape[1] == len(directions) or not recipe.degree:
            break
        directions, worthwhile = _turn(sample, recipe, fitted, directions, control)
        if not worthwhile:
            break
    return _fit_along(sample, recipe, directions, start, control.silent())


def _fit_along(
    sample: Sample, recipe: Recipe, directions: Floats, start: Polynomial | None, control: Control
) -> Fitted:
    held, reach = sample.along(directions).held
    basis = Basis.up_to(held.recurrence, recipe.degree, recipe.max_interaction)
    return replace(held.solve(basis, recipe, control, start), directions=directions, reach=reach)


def _turn(
    sample: Sample, recipe: Recipe, fitted: Fitted, directions: Floats, control: Control
) -> tuple[Floats, bool]:
    """One Gauss-Newton step out of the present span, and whether another would be worth it."""
    points = fitted.held_points(sample.points)
    scores = fitted.polynomial(points, control.threads)
    loss = sample.loss_near(scores, recipe)
    at, slopes = loss(scores), fitted.polynomial.gradients(points, control.threads)
    others = _complement(directions)
    gradient = others.T @ (sample.points.T @ np.einsum("rk,rka->ra", at.slopes, slopes))

    # Random signs fold several outputs into one row of the Jacobian, rightly on average.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], scores.shape) if scores.shape[1] > 1 else 1
    folded = np.einsum("rk,rka->ra", signs * np.sqrt(at.curvatures()), slopes)
    sizes = np.einsum("ra,ra->r", folded, folded)
    if not sizes.max() > 0:
        return directions, False
    rows, unit = np.flatnonzero(sizes > 0.02 * sizes.mean()), np.sqrt(sizes.sum())
    hessian = np.zeros((gradient.size, gradient.size))
    for part in np.array_split(rows, -(-len(rows) // 4096)):
        across = (sample.points[part] @ others).astype(np.float32)
        along = (folded[part] / unit).astype(np.float32)
        jacobian = (across[:, :, None] * along[:, None, :]).reshape(len(part), -1)
        hessian += jacobian.T @ jacobian
    damping = np.full(len(hessian), 1e-3 / directions.shape[1])
    step = -Factor.of(hessian.T, damping, control.threads).solve(gradient.reshape(-1, 1)) / unit**2
    # A flat loss asks for any length, and a right angle is the most that a turn can be.
    step /= max(float(np.abs(step).max()) / 100, 1.0)
    for length in (1.0, 0.4, 0.1):
        turned = _whitened(sample, directions + length * others @ step.reshape(gradient.shape))
        gain = (
            at.value
            - loss(replace(fitted, directions=turned).scores(sample.points, control.threads)).value
        )
        if gain > 0:
            # A gain of a few rows' worth of loss is within the directions' own sampling error.
            return turned, gain > at.value * max(1e-3, 0.1 * gradient.size / len(points))
    return directions, False


def _whitened(sample: Sample, directions: Floats) -> Floats:
    """The nearest directions along which the variables are uncorrelated, with variance 1."""
    gram = directions.T @ directions
    if sample.law not in WHITE_LAWS:
        points = sample.points @ directions
        gram = points.T @ points / len(points) + 1e-6 * gram
    values, vectors = np.linalg.eigh(gram)
    return directions @ (vectors / np.sqrt(values)) @ vectors.T  # type: ignore[no-any-return]


def _leading(polynomial: Polynomial, count: int) -> Floats:
    slopes = polynomial.derivative.coefficients.reshape(-1, polynomial.basis.recurrence.n_inputs)
    return np.linalg.eigh(slopes.T @ slopes)[1][:, : -count - 1 : -1]


def _complement(directions: Floats) -> Floats:
    return np.linalg.qr(directions, mode="complete")[0][:, directions.shape[1] :]
