"""The spectrum where no product law fits: what each further degree gains on held-out rows."""

from dataclasses import dataclass, field

import numpy as np

from learner.arrays import Floats, Ints
from learner.basis.basis import Basis
from learner.basis.costs import cholesky_seconds, shape_up_to
from learner.basis.design import SplitDesign
from learner.control import Control
from learner.diagnostics.bands import HIGH, VALUE, mean_band, skewed_band
from learner.diagnostics.measure import Measure
from learner.diagnostics.response import Response
from learner.diagnostics.rows import Rows
from learner.diagnostics.spectra.spectrum import Spectrum
from learner.diagnostics.spectra.surrogate import up_to_degree
from learner.inputs.extent import MARGIN, Reach
from learner.solvers.problem import LastMatrices
from learner.solvers.solve import Objective, kernel_seconds, solve
from learner.spec import DEFAULT_DAMPING

_FOLDS = 5
_ENOUGH_HELD_OUT = 1200
_MAX_ROWS = 40_000
_MAX_TERMS = 200_000
_FIRST_ALPHA, _ALPHA_STEP, _ALPHAS = 1e-3, 30.0, (1e-10, 1e3)
_MOST_TRIALS = 5
_ROWS_PER_OWN_TERM, _MAX_OWN_TERMS = 20, 500


@dataclass(frozen=True)
class _Fold:
    points: Floats
    targets: Floats
    weights: Floats
    held_out: Ints
    held_points: Floats
    last: LastMatrices = field(default_factory=LastMatrices)

    def predict(self, basis: Basis, alpha: float, control: Control) -> Floats:
        control.check_time()
        objective = Objective("l2", alpha, DEFAULT_DAMPING, tolerance=1e-4)
        found = solve(
            basis, self.points, self.targets, self.weights, objective, control, None, self.last
        )
        scores = SplitDesign(basis, self.held_points, control.threads).apply(found.coefficients)
        low, high = self.targets.min(axis=0), self.targets.max(axis=0)
        return scores.clip(low - (high - low) / 2, high + (high - low) / 2)


def gain_spectrum(response: Response, measure: Measure, wanted: int, control: Control) -> Spectrum:
    """A degree that does not help is not used, so no gain is negative."""
    rows, control = measure.rows.first(_MAX_ROWS), control.silent()
    folds = _folds(measure.points, rows)
    held_out = np.concatenate([fold.held_out for fold in folds])
    targets, weights = rows.targets[held_out], rows.weights[held_out]

    reached = _reachable_degree(measure, folds, wanted)
    top = min(reached, int(measure.law.recurrence.caps.sum()))
    ladders = [(folds, [Basis.up_to(measure.law.recurrence, d) for d in range(1, top + 1)])]
    if own_bases := _own_bases(response):
        model = response.model
        ladders.append((_folds(model.held_points(rows.inputs), rows), own_bases))
        reached = max(reached, model.polynomial.basis.degree)

    losses = [(targets - rows.means) ** 2] * (reached + 1)
    for own_folds, bases in ladders:
        alpha = _FIRST_ALPHA
        for basis in bases:
            if weights @ losses[basis.degree].sum(axis=1) < 1e-12:
                break
            alpha, first = _tuned(own_folds[0], basis, alpha, rows, control)
            others = (fold.predict(basis, alpha, control) for fold in own_folds[1:])
            own = (targets - np.vstack([first, *others])) ** 2
            losses[basis.degree :] = [
                np.where(weights @ own < weights @ loss, own, loss)
                for loss in losses[basis.degree :]
            ]

    # As shares of the held-out rows' variance, so that they add up to that of all rows.
    stacked = np.stack(losses, axis=1)
    stacked = np.concatenate([stacked[:, :-1] - stacked[:, 1:], stacked], axis=1)
    found = mean_band(stacked, weights)
    values, widths = found[..., VALUE], found[..., HIGH] - found[..., VALUE]
    total = values[reached].clip(1e-300)
    doubt = widths[reached] / total * np.sqrt(1 - len(held_out) / len(measure.rows))
    factors = measure.rows.variances / total
    bands = skewed_band(values * factors, np.hypot(widths, values * doubt) * factors)
    gains, tails = bands[:reached], bands[reached:]
    # A gain of 0 by choice is as uncertain as a small one.
    gains[..., HIGH] = np.maximum(gains[..., HIGH], tails[1:, :, VALUE] * 4 / len(held_out))
    return Spectrum(gains, tails)


def _own_bases(response: Response) -> list[Basis]:
    """A sparse or subspace model's terms up to each degree, which reach where a full basis can't.

    All rows had a say in them, so they serve only where the rows far outnumber them.
    """
    model, basis = response.model, response.model.polynomial.basis
    most = min(len(response.rows) / _ROWS_PER_OWN_TERM, _MAX_OWN_TERMS)
    if (basis.complete and model.directions is None) or response.n_parameters > most:
        return []
    return [up_to_degree(basis, degree) for degree in np.unique(basis.degrees)[1:].tolist()]


def _folds(every_point: Floats, rows: Rows) -> list[_Fold]:
    n_rows, folds = len(rows), []
    parts = np.arange(n_rows) % _FOLDS
    for part in range(int(np.clip(np.ceil(_FOLDS * _ENOUGH_HELD_OUT / n_rows), 1, _FOLDS))):
        kept, held_out = np.flatnonzero(parts != part), np.flatnonzero(parts == part)
        points = every_point[kept]
        held_points = Reach.fit(points, margin=MARGIN).hold(every_point[held_out])
        folds.append(_Fold(points, rows.targets[kept], rows.weights[kept], held_out, held_points))
    return folds


def _reachable_degree(measure: Measure, folds: list[_Fold], wanted: int) -> int:
    n_rows, outputs = folds[0].targets.shape
    caps = tuple(measure.law.recurrence.caps.tolist())
    seconds = 0.15 + 1e-6 * n_rows * min(len(caps), 10)
    for degree in range(2, wanted + 1):
        shape = shape_up_to(caps, degree)
        if shape.n_terms * outputs > _MAX_TERMS:
            return degree - 1
        by_gram = shape.gram(n_rows) + 2 * cholesky_seconds(shape.n_terms)
        by_kernel = kernel_seconds(shape, n_rows, outputs) + cholesky_seconds(n_rows)
        seconds -= (len(folds) + 1) * (2e-3 + min(by_gram, by_kernel))
        if seconds < 0:
            return degree - 1
    return wanted


def _tuned(
    fold: _Fold, basis: Basis, start: float, rows: Rows, control: Control
) -> tuple[float, Floats]:
    """Walk the penalty from `start` for as long as the fold's error clearly falls."""

    def trial(alpha: float) -> tuple[float, float, Floats]:
        scores = fold.predict(basis, alpha, control)
        errors = ((rows.targets[fold.held_out] - scores) ** 2).sum(axis=1)
        return float(rows.weights[fold.held_out] @ errors), alpha, scores

    best = trial(start)
    for step in (_ALPHA_STEP, 1 / _ALPHA_STEP):
        for _ in range(_MOST_TRIALS):
            if not _ALPHAS[0] < best[1] * step < _ALPHAS[1]:
                break
            if (found := trial(best[1] * step))[0] > 0.998 * best[0]:
                break
            best = found
        if best[1] != start:
            break
    return best[1], best[2]
