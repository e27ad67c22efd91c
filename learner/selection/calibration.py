"""Where a classifier's score is cut, and what probabilities its scores stand for."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from learner.arrays import Floats
from learner.link import Link
from learner.solvers.logistic import LogLoss
from learner.spec import Loss

_MAX_SCORES = 30_000
_SLOPE_DOUBT = 1.5  # the prior's spread, in the slope's logarithm


def least_error_cut(scores: Floats, signs: Floats, weights: Floats) -> float:
    """The threshold step: the t in [-1, 1] for which "positive above t" errs least.

    That error is at most half the L1 loss. Of equally good cuts, the one nearest 0 is taken.
    """
    order = np.argsort(scores)
    edges = np.r_[-1.0, scores[order].clip(-1, 1), 1.0]
    errors = np.r_[0.0, np.cumsum((signs * weights)[order])]
    errors[np.diff(edges) <= 1e-9] = np.inf  # scores that only rounding parts are one score
    middles = ((edges[1:] + edges[:-1]) / 2)[errors <= errors.min() + 1e-12 * weights.sum()]
    return float(middles[np.argmin(np.abs(middles))])


def fit_link(
    scores: Floats, targets: Floats, weights: Floats, loss: Loss, cut: float | None
) -> Link:
    """The link of least log loss, under weak priors that keep separable rows from certainty.

    A `cut` of None is fitted too.
    """
    if scores.size > _MAX_SCORES:
        scores, targets, weights = _thinned(scores, targets, weights)
    n_rows, binary = max(weights.sum(), len(weights)), scores.shape[1] == 1
    weights = weights / weights.sum()
    usual = 0.0 if loss == "logistic" else 1.2
    two_slopes = loss != "logistic"
    # Among several classes the cut decides nothing: it lets the logit bend like a logarithm.
    free_cut = cut is None if binary else two_slopes
    usual_cut = 0.0 if binary else -0.6
    least_noise = 0.5 / (n_rows + 2)

    share = float(weights @ (targets[:, 0] > 0)) if binary else 0.5
    unit = float(np.clip(4 * min(share, 1 - share), 1e-4, 1))  # a rare class's loss is small

    def link_of(x: Floats) -> Link:
        noise = least_noise + (0.9 - least_noise) * float(expit(x[0]))
        above = float(np.exp(usual + x[1]))
        below = float(np.exp(usual + x[2])) if two_slopes else above
        return Link(usual_cut + float(x[3]) if free_cut else cut or 0.0, below, above, noise)

    def objective(x: Floats) -> tuple[float, Floats]:
        link = link_of(x)
        logits = link.logits(scores)
        at = LogLoss(targets, weights, link.noise)(logits)
        under = (logits < 0) & two_slopes
        pulls, lower_slopes = np.vdot(at.slopes, logits), at.slopes * under
        lower = np.vdot(lower_slopes, logits)
        shift = (link.above - link.below) * lower_slopes.sum() - link.above * at.slopes.sum()
        by_noise = at.by_noise * (link.noise - least_noise) * expit(-x[0])
        prior = np.array([0.0, 1 / _SLOPE_DOUBT**2, 1 / _SLOPE_DOUBT**2, 2.0]) / n_rows
        gradient = np.array([by_noise, pulls - lower, lower, shift * free_cut]) + prior * x
        return (at.value + float(prior @ x**2) / 2) / unit, gradient / unit

    bounds = [(-12, 3), (-8, 8), (-8, 8), (-3, 3)]
    options = {"maxiter": 30, "ftol": 1e-5, "gtol": 1e-5}
    start = np.array([-4.0 + np.log(unit), 0, 0 if binary else 1, 0])
    if free_cut and unit < 0.2:
        # Least squares leaves all of a rare class's scores within a sliver, far from 0.
        mean = float(weights @ scores[:, 0])
        slope = 1 / max(float(np.sqrt(weights @ (scores[:, 0] - mean) ** 2)), 1e-3)
        start[1:3] = np.log(slope) - usual
        start[3] = mean - logit(np.clip(share, 1e-6, 1 - 1e-6)) / slope
    return link_of(
        minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )


def _thinned(scores: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Every so-many-th row of each class, so that a rare class stays whole."""
    classes = targets.argmax(axis=1) if targets.shape[1] > 1 else (targets[:, 0] > 0).astype(int)
    quota = max(_MAX_SCORES // scores.shape[1] // (classes.max() + 1), 30)
    parts, scaled = [], []
    for label in np.unique(classes):
        own = np.flatnonzero(classes == label)
        taken = own[:: -(-len(own) // quota)]
        parts.append(taken)
        scaled.append(weights[taken] * weights[own].sum() / weights[taken].sum())
    rows = np.concatenate(parts)
    return scores[rows], targets[rows], np.concatenate(scaled)
