"""Put a fitted polynomial together with all else that a prediction needs."""

from dataclasses import replace

import numpy as np

from learner.arrays import Floats, Ints
from learner.inputs.extent import MARGIN, MAX_JOINT_INPUTS, Extent, Reach
from learner.link import Link
from learner.model import Model
from learner.selection.calibration import fit_link, least_error_cut
from learner.selection.plan import Plan, score_name
from learner.selection.recipe import Fitted
from learner.selection.taming import tame_reach
from learner.selection.training_set import TrainingSet
from learner.spec import MAX_DEGREE

_NOISY_SHARE, _CLOSE_SHARE = 1e-3, 1e-6
# A degree extrapolates freely if it leaves at most this share of the labels' variance.
_TRUSTED = ((2, np.inf), (3, _NOISY_SHARE), (6, _CLOSE_SHARE), (MAX_DEGREE, 1e-11))
_SHUFFLED_ROWS, _RELIED_SHARE, _MOST_LEEWAY = 300, 0.02, 10.0


def assemble(data: TrainingSet, rows: Ints | slice, plan: Plan, fitted: Fitted) -> Model:
    """`rows` are those that `fitted` was fitted to."""
    inputs, labels = data.inputs[rows], data.labels
    model = Model(
        data.encoder,
        data.law(plan.recipe.inputs),
        fitted.directions,
        fitted.reach,
        fitted.polynomial,
        Extent.fit(inputs),
        labels.classes,
        labels.positive,
    )
    if labels.classes is None:
        return _restrained(data, rows, plan, model)
    if model.reach is None and plan.recipe.degree > 1:
        model = replace(model, reach=Reach.fit(model.points(inputs), margin=MARGIN))
    link = _link(data, rows, plan, model)
    leeway = np.where(data.encoder.measured, 1.0, _MOST_LEEWAY)
    if plan.outcome and np.count_nonzero(data.encoder.measured) <= MAX_JOINT_INPUTS:
        leeway = _leeway(model, link, inputs)
    trust = Extent.fit(inputs, leeway) if leeway.max() > 1 else model.extent
    return replace(model, link=link, threshold=data.spec.threshold, trust=trust)


def _leeway(model: Model, link: Link, inputs: Floats) -> Floats:
    """How much farther out each input may lie: the less its shuffling changes, the farther.

    Or next season's date, or a new remark, would take the confidence out of every row.
    """
    rng = np.random.default_rng(0)
    sample = inputs[rng.permutation(len(inputs))[:_SHUFFLED_ROWS]]
    chances, changes = link.probabilities(model.scores(sample)), np.zeros(inputs.shape[1])
    for place in np.flatnonzero(model.encoder.measured):
        shuffled = sample.copy()
        shuffled[:, place] = np.roll(sample[:, place], 1)
        changes[place] = ((link.probabilities(model.scores(shuffled)) - chances) ** 2).mean()
    shares = changes / (2 * chances.var(axis=0).mean() + 1e-12)
    leeway: Floats = np.sqrt(_RELIED_SHARE / (shares + 1e-12)).clip(1, _MOST_LEEWAY)
    return leeway


def _restrained(data: TrainingSet, rows: Ints | slice, plan: Plan, model: Model) -> Model:
    """A high degree that validation chose says little of where there were no rows."""
    if not plan.outcome or data.spec.degree is not None:
        return model
    seen, degree = data.targets[rows], model.polynomial.basis.degree
    variance = seen.clip(*data.tamed_range).var() or 1.0
    left = plan.outcome.loss ** (2 if score_name(data) == "mae" else 1) / variance
    if any(degree <= highest and left <= most for highest, most in _TRUSTED):
        return model
    # Half of the labels' range to either side, and more the closer the fit is.
    margin = np.ptp(seen) / 2 * max(1.0, np.sqrt(_CLOSE_SHARE / left))
    bounds = np.array([seen.min() - margin, seen.max() + margin])
    law, reach = model.law, None
    if law.name == "standardized" or {"empirical", "stieltjes_wigert"} & set(law.families):
        points = model.points(data.inputs[rows])
        reach = tame_reach(model.polynomial, points, beyond=left <= _NOISY_SHARE)
    return replace(model, reach=reach, bounds=bounds if bounds[0] < bounds[1] else None)


def _link(data: TrainingSet, rows: Ints | slice, plan: Plan, model: Model) -> Link:
    """Calibrated on validation rows where there are any, else on the training rows."""
    loss, validated = plan.recipe.loss, plan.outcome.link if plan.outcome else None
    if loss == "logistic" or (validated and (loss != "l1" or model.positive is None)):
        return validated or Link()
    scores = model.scores(data.inputs[rows])
    targets, weights = data.targets[rows], data.weights[rows]
    cut = None if model.positive is None else least_error_cut(scores[:, 0], targets[:, 0], weights)
    if plan.outcome:
        return plan.outcome.relinked(cut)
    used = weights > 0
    return fit_link(scores[used], targets[used], weights[used], loss, cut)
