"""Put a fitted polynomial together with all else that a prediction needs."""

from dataclasses import replace

from learner.arrays import Ints
from learner.inputs.extent import MARGIN, Extent, Reach
from learner.link import Link
from learner.model import Model
from learner.selection.calibration import fit_link, least_error_cut
from learner.selection.plan import Plan
from learner.selection.recipe import Fitted
from learner.selection.training_set import TrainingSet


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
        if _is_only_a_smoother(data, plan):
            return replace(model, reach=Reach.fit(model.points(inputs)))
        return model
    if model.reach is None and plan.recipe.degree > 1:
        model = replace(model, reach=Reach.fit(model.points(inputs), margin=MARGIN))
    return replace(model, link=_link(data, rows, plan, model), threshold=data.spec.threshold)


def _is_only_a_smoother(data: TrainingSet, plan: Plan) -> bool:
    """A high degree that validation chose for a noisy table says nothing of what lies beyond it."""
    recipe = plan.recipe
    chosen = data.spec.degree is None and recipe.degree > 2 and recipe.inputs == "standardized"
    return bool(chosen and plan.outcome and plan.outcome.loss > 1e-3 * data.targets.var())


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
