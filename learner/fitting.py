"""From a table and a request to a model: choose it, judge it, and refit it on all rows."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from learner.arrays import Ints
from learner.assembly import assemble
from learner.coefficients import describe_directions
from learner.control import Control
from learner.cost import check_cost
from learner.errors import OutOfTime
from learner.metrics import allow_for_corners, measure, metric_notices
from learner.model import Model
from learner.parallel import blas_threads
from learner.reports import FitSummary, Metrics, Notice, SolverReport
from learner.selection.plan import Plan, candidate_laws, pinned_plan, score_name, searched_plan
from learner.selection.recipe import Fitted
from learner.selection.training import train
from learner.selection.training_set import TrainingSet
from learner.spec import FitSpec, InputLaw

_ALL, _NONE = slice(None), np.empty(0, np.int64)
_SEARCH_SHARE_OF_TIME = 0.7
# Coefficients that validation chose need no more digits than validation can see.
_REFIT_TOLERANCE = {"logistic": 1e-5}


@dataclass(frozen=True)
class Fit:
    model: Model
    summary: FitSummary
    metrics: Metrics | None
    warnings: list[Notice]


def fit_model(
    table: Any,
    labels: Any,
    spec: FitSpec,
    weights: Any = None,
    control: Control = Control(),  # noqa: B008
    target: str = "label",
    *,
    judge: bool = True,
) -> Fit:
    """The model is fitted to all rows. To `judge` it takes one more fit, with some held out."""
    control = control.within(spec.time_limit)
    control.progress(0, "reading")
    with blas_threads(1):
        data = TrainingSet.read(table, labels, weights, spec, target)
        laws = candidate_laws(data)
        caps = tuple(data.law(laws[0]).recurrence.caps.tolist())
        n_rows, n_inputs = data.inputs.shape
        check_cost(spec, n_rows, n_inputs, data.labels.n_outputs, control.memory, caps)
        if spec.is_pinned or np.count_nonzero(data.weights) < 2:
            return _fit_pinned(data, pinned_plan(spec, laws[0]), control, judge)
        return _fit_searched(data, laws, control, judge)


def _fit_pinned(data: TrainingSet, plan: Plan, control: Control, judge: bool) -> Fit:
    law = plan.recipe.inputs
    fitted = train(data.sample(law, _ALL), plan.recipe, control.part(0, 0.55 if judge else 1))
    model, metrics = assemble(data, _ALL, plan, fitted), None
    if not judge:
        return _report(data, plan, fitted, model, None, [])
    building, testing = data.hold_out(np.random.default_rng(data.spec.seed))
    try:
        if len(testing):
            control.check_time()
            trial = train(data.sample(law, building), plan.recipe, control.part(0.55, 1))
            metrics = _judge(data, testing, assemble(data, building, plan, trial))
    except OutOfTime:
        plan = replace(plan, timed_out=True)
    return _report(data, plan, fitted, model, metrics, metric_notices(metrics))


def _fit_searched(data: TrainingSet, laws: list[InputLaw], control: Control, judge: bool) -> Fit:
    rng = np.random.default_rng(data.spec.seed)
    building, testing = data.hold_out(rng) if judge else (np.flatnonzero(data.weights), _NONE)
    searching = control.part(0, 0.85).within(_SEARCH_SHARE_OF_TIME * control.seconds_left)
    data, plan = _search(data, laws, building, rng, searching)
    recipe, folds = plan.recipe, plan.outcome.fits if plan.outcome else []
    # Terms grown on one fold of few rows are worth growing again on more.
    regrown = bool(recipe.n_terms) and len(folds) > 1

    def refit(rows: Ints | slice, warm: Fitted, control: Control) -> Fitted:
        sample = data.sample(recipe.inputs, rows, _REFIT_TOLERANCE.get(recipe.loss))
        found = train(sample, recipe, control, None if regrown else warm)
        if regrown or not found.report.converged:
            control.check_time()  # what the deadline cut short is worse than the fit before it
        return found

    judged = fitted = folds[0]
    rows: Ints | slice = building
    try:
        if len(testing):
            judged = fitted = refit(building, fitted, control.part(0.85, 0.92))
        fitted, rows = refit(_ALL, fitted, control.part(0.92, 1)), _ALL
    except OutOfTime:
        plan = replace(plan, timed_out=True)
    metrics = None
    if len(testing):
        metrics = _judge(data, testing, assemble(data, building, plan, judged))
        if plan.outcome and score_name(data) == "rmse":
            metrics = allow_for_corners(metrics, plan.outcome.losses, plan.outcome.weights)
    model = assemble(data, rows, plan, fitted)
    return _report(data, plan, fitted, model, metrics, metric_notices(metrics) if judge else [])


def _search(
    data: TrainingSet, laws: list[InputLaw], rows: Ints, rng: np.random.Generator, control: Control
) -> tuple[TrainingSet, Plan]:
    """A response to a lognormal input is often far smoother in its logarithm, so both are tried."""
    if (logged := data.with_logs()) is None:
        return data, searched_plan(data, laws, rows, rng, control)
    plain = searched_plan(data, laws, rows, deepcopy(rng), control.part(0, 0.5))
    if plain.loss > 1e-14 * data.targets.var() and not control.expired:
        other = searched_plan(logged, laws, rows, rng, control.part(0.5, 1))
        if other.loss < 0.9 * plain.loss:
            return logged, other
    return data, replace(plain, timed_out=control.expired)


def ending_notices(spec: FitSpec, report: SolverReport, *, timed_out: bool) -> list[Notice]:
    notices = []
    if timed_out:
        detail = f"The time limit of {spec.time_limit:g} s was reached."
        notices.append(Notice("time_limit", f"{detail} This is the best model so far."))
    if not report.converged:
        advice = "Raise `time_limit` or `alpha`, or lower `degree`."
        notices.append(Notice("not_converged", f"The solver stopped short of its aim. {advice}"))
    return notices


def _judge(data: TrainingSet, rows: Ints, model: Model) -> Metrics:
    return measure(model, data.inputs[rows], data.labels.values[rows], data.row_weights[rows])


def _report(
    data: TrainingSet,
    plan: Plan,
    fitted: Fitted,
    model: Model,
    metrics: Metrics | None,
    notices: list[Notice],
) -> Fit:
    ending = ending_notices(data.spec, fitted.report, timed_out=plan.timed_out)
    summary = FitSummary(
        **plan.recipe.described(fitted, data.spec.degree),
        **model.facts(),
        n_rows=data.n_rows,
        directions=describe_directions(model),
        solver=fitted.report,
        score_name=score_name(data),
        candidates=list(plan.trials),
    )
    return Fit(model, summary, metrics, data.warnings + notices + ending)
