"""Predictors of a real label near a threshold, and how each would come out on other rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import RBFInterpolator

from learner.arrays import Floats, Ints
from learner.basis.design import SplitDesign
from learner.control import Control
from learner.diagnostics.measure import Measure
from learner.diagnostics.response import Response
from learner.solvers.factor import Factor

_MAX_TERMS, _MAX_PRODUCTS = 1200, 4e9
_NEAR_ROWS, _FAR_ROWS, _JUDGED_ROWS = 300, 60, 100
_MAX_SPLINE_VARIABLES, _MAX_SPLINE_SHARE = 20, 0.05
_SMOOTHINGS = (1e-4, 1e-2, 1.0, 100.0)
_FOLDS = 10
# The judged rows are chosen by their labels, which flatters a spline where labels are noisy.
_CLEARLY_BETTER = 0.7

Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Predictor:
    """`under(factors)` maps inputs to targets, as fitted with each row's weight times its factor.

    `residuals` are those of the rows `near` the threshold, nearest first. A predictor that is
    not `refitted` ignores the factors.
    """

    under: Callable[[Floats | None], Function]
    near: Ints
    residuals: Floats
    seconds_per_point: float
    refitted: bool = True
    local: bool = False


def best_predictor(
    response: Response, measure: Measure, level: float, control: Control
) -> Predictor:
    """The model; or a spline through the rows near `level`, if that predicts them better.

    A least-squares fit spends its terms where the rows are, and a rare event is where they aren't.
    """
    own, rows = _polynomial(response, level, control), response.checked
    few = measure.dimension <= _MAX_SPLINE_VARIABLES and len(rows) > 20 * measure.dimension
    if response.exact or not few or response.unexplained[0] > _MAX_SPLINE_SHARE:
        return own
    try:
        spline = _spline(response, measure, level, control)
    except np.linalg.LinAlgError:  # the rows near the threshold lie in a plane
        return own
    errors = np.abs(rows.targets - response.fitted)[spline.near, 0]
    return spline if np.abs(spline.residuals).mean() < _CLEARLY_BETTER * errors.mean() else own


def _polynomial(response: Response, level: float, control: Control) -> Predictor:
    """The model as a ridge regression on its own terms, linearised at its coefficients."""
    model, polynomial, rows = response.model, response.model.polynomial, response.checked
    basis, residuals = polynomial.basis, (rows.targets - response.fitted)[:, 0]
    near = np.argsort(np.abs(response.fitted[:, 0] - level))[: max(len(rows) // 5, 50)]
    fixed = Predictor(
        lambda _: lambda inputs: response.values(inputs)[:, 0],
        near, residuals[near], response.seconds_per_point, refitted=False,
    )  # fmt: skip
    if response.exact or basis.n_terms > _MAX_TERMS:
        return fixed

    rows = rows.first(int(_MAX_PRODUCTS / basis.n_terms**2))
    points, residuals = model.held_points(rows.inputs), residuals[: len(rows)]
    matrix = SplitDesign(basis, points).rows(slice(None), np.ones(len(rows)))
    # At the optimum the loss's slope is the penalty times the coefficient, which gives the penalty.
    own, slopes = polynomial.coefficients[:, 0] / rows.scale, (rows.weights * residuals) @ matrix
    sizes = np.bincount(basis.degrees, own**2).clip(1e-300)
    penalty = (np.bincount(basis.degrees, slopes * own) / sizes).clip(0)[basis.degrees]
    penalty[0] = 0

    def under(factors: Floats | None) -> Function:
        if factors is None:
            return fixed.under(None)
        weights = rows.weights * factors[: len(rows)]
        scaled = matrix * np.sqrt(weights[:, None])
        pull = ((weights - rows.weights) * residuals) @ matrix
        change = Factor.of(scaled.T @ scaled, penalty, control.threads).solve(pull[:, None])
        moved = replace(polynomial, coefficients=polynomial.coefficients + rows.scale * change)
        other = replace(response, model=replace(model, polynomial=moved))
        return lambda inputs: other.values(inputs)[:, 0]

    return replace(fixed, under=under, refitted=True)


def _spline(response: Response, measure: Measure, level: float, control: Control) -> Predictor:
    """A cubic spline, smoothed as cross-validation prefers. A few far rows keep it in shape."""
    targets = response.rows.targets[:, 0]
    nearest = np.argsort(np.abs(targets - level))[:_NEAR_ROWS]
    used = np.r_[nearest, np.setdiff1d(np.arange(min(len(targets), _FAR_ROWS)), nearest)]
    judged = nearest[nearest < len(response.checked)][: min(_JUDGED_ROWS, len(targets) // 3)]

    def fit(rows: Ints, smoothing: float) -> Function:
        control.check_time()
        spline: Function = RBFInterpolator(
            measure.points[rows], targets[rows], kernel="cubic", smoothing=smoothing
        )
        return spline

    def held_out(smoothing: float) -> Floats:
        residuals = targets[judged]
        for fold in range(min(_FOLDS, len(judged))):
            rows = judged[fold::_FOLDS]
            spline = fit(np.setdiff1d(used, rows), smoothing)
            residuals[fold::_FOLDS] -= spline(measure.points[rows])
        return residuals

    trials = {smoothing: held_out(smoothing) for smoothing in _SMOOTHINGS}
    best = min(trials, key=lambda smoothing: np.abs(trials[smoothing]).sum())

    def under(factors: Floats | None) -> Function:
        spline = fit(used if factors is None else used[factors[used] > 1], best)
        return lambda inputs: spline(measure.law.transform(inputs))

    seconds = len(used) * (3e-9 + 5e-10 * measure.dimension)
    return Predictor(under, judged, trials[best], seconds, local=True)
