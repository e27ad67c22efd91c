"""Choose a model on a sample of a long table, then fit its coefficients to every row."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from learner.arrays import Floats, Mask
from learner.control import Control
from learner.errors import OutOfTime
from learner.fitting import Fit, ending_notices, fit_model
from learner.inputs.labels import known_labels, unlabeled_notices
from learner.inputs.weights import check_weights
from learner.metrics import measure, metric_notices
from learner.model import Model
from learner.parallel import blas_threads
from learner.reports import Notice, SolverReport
from learner.selection.recipe import Fitted, Recipe
from learner.spec import FitSpec
from learner.streaming.dealing import Deal
from learner.streaming.passes import refit
from learner.streaming.spool import Spool

_SAMPLE_SHARE_OF_TIME = 0.5
_SAMPLES_OWN_NOTICES = ("rare_class", "not_converged", "time_limit")


@dataclass(frozen=True)
class Rows:
    X: Any
    y: Any
    weights: Any = None


class Parts(Protocol):
    """A table in pieces, each of which fits in memory."""

    def __iter__(self) -> Iterator[Rows]: ...

    def labels(self) -> Iterable[Any]:
        """Each part's target column."""

    def select(self, masks: Sequence[Mask]) -> Rows:
        """The marked rows of every part, as one table."""


def draw_sample(parts: Parts, size: int, seed: int) -> tuple[Rows, Deal]:
    """About `size` labelled rows, weighted so that they stand for the whole table."""
    deal = Deal.of(parts.labels, size, seed)
    rows = parts.select(deal.sampled)
    weights = deal.weights * check_weights(rows.weights, len(deal.weights))
    return replace(rows, weights=weights), deal


def fit_in_parts(
    parts: Parts, sample_size: int, spec: FitSpec, control: Control, target: str = "label"
) -> tuple[Fit, Rows]:
    """The fit, and the sample that chose it."""
    control = control.within(spec.time_limit)
    sample, deal = draw_sample(parts, sample_size, spec.seed)
    dropped = unlabeled_notices(np.concatenate(deal.labelled), target, drop=spec.drop_unlabeled)
    choosing = control.part(0, 0.6).within(_SAMPLE_SHARE_OF_TIME * control.seconds_left)
    chosen = fit_model(sample.X, sample.y, spec, sample.weights, choosing, target, judge=False)
    model, summary = chosen.model, chosen.summary
    shared = {field.name for field in fields(Recipe)} - {"n_terms"}
    recipe = Recipe(**{name: getattr(summary, name) for name in shared})

    with tempfile.TemporaryFile() as file, blas_threads(1):
        spool = Spool(file, model, spec)
        tested = _fill(spool, parts, deal, model, control.part(0.6, 0.7))
        if spec.alpha is None:
            recipe = recipe.beyond_sample(summary.n_rows / spool.n_rows)

        def fit_to(start: Fitted, control: Control, *, with_tested: bool) -> Fitted:
            with suppress(OutOfTime):
                control.check_time()
                blocks = partial(spool.blocks, with_tested=with_tested)
                return refit(blocks, spool.n_rows, recipe, start.polynomial, control)
            return replace(start, report=SolverReport("streamed_lbfgs", False, 0))

        judged = Fitted(model.polynomial, summary.solver)
        judged = fit_to(judged, control.part(0.7, 0.9), with_tested=False)
        fitted = fit_to(judged, control.part(0.9, 1), with_tested=True)

    metrics = None
    if len(tested.y):
        judge = replace(model, polynomial=judged.polynomial)
        metrics = measure(judge, tested.X, tested.y, tested.weights)
    timed_out = control.expired or any(own.code == "time_limit" for own in chosen.warnings)
    detail = (
        f"The model was chosen on a sample of {summary.n_rows:,} rows, and its coefficients were "
        f"then fitted to all {spool.n_rows:,}. Diagnostics read the sample."
    )
    warnings = [
        *dropped,
        *(own for own in chosen.warnings if own.code not in _SAMPLES_OWN_NOTICES),
        *metric_notices(metrics),
        *ending_notices(spec, fitted.report, timed_out=timed_out),
        Notice("chosen_on_sample", detail),
    ]
    summary = replace(summary, alpha=recipe.alpha, n_rows=spool.n_rows, solver=fitted.report)
    return Fit(replace(model, polynomial=fitted.polynomial), summary, metrics, warnings), sample


def _fill(spool: Spool, parts: Parts, deal: Deal, model: Model, control: Control) -> Rows:
    """Write every labelled row to the spool. Returns the inputs and values of the tested ones."""
    held: list[tuple[Floats, Floats, Floats]] = []
    for place, (part, kept, tested) in enumerate(
        zip(parts, deal.labelled, deal.tested, strict=True)
    ):
        control.progress(place / len(deal.tested), "reading all rows")
        if not kept.any():
            continue
        inputs, tested = model.read(part.X)[kept], tested[kept]
        values = known_labels(part.y, model.classes, model.positive).values
        weights = check_weights(part.weights, len(kept), some=False)[kept]
        spool.write(inputs, values, weights, tested)
        tested &= weights > 0
        held.append((inputs[tested], values[tested], weights[tested]))
    return Rows(*map(np.concatenate, zip(*held, strict=True)))
