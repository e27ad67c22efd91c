"""The probability of a label, or of a real label's passing a threshold, under the inputs' law."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from learner.arrays import Floats, Mask
from learner.control import Control
from learner.diagnostics.bands import HIGH, LOW, VALUE, Z, as_band, estimate, holding
from learner.diagnostics.events.event import Event
from learner.diagnostics.events.limit_state import chance_below_zero
from learner.diagnostics.events.refits import Predictor, best_predictor
from learner.diagnostics.identification import as_standard_normal, identify
from learner.diagnostics.measure import N_GROUPS, Measure
from learner.diagnostics.report import Probability
from learner.diagnostics.residuals import find_leftover
from learner.diagnostics.response import Response
from learner.diagnostics.rows import Rows
from learner.intervals import proportion
from learner.model import Model
from learner.parallel import blas_threads
from learner.reports import Notice

_COMMON, _SEEN = 50, 5  # counts of rows, on the rarer side of the event
_CLOSE_SHARE, _TRUSTED_SHARE = 1e-3, 1e-6
_TRUSTED_DEGREE, _FEWEST_TRUSTED_ROWS = 3, 500


def event_probability(
    model: Model,
    X: Any,
    y: Any,
    event: Event,
    weights: Any = None,
    control: Control = Control(),  # noqa: B008
    seed: int = 0,
) -> Probability:
    """X and y are the rows that the model was fitted to."""
    event.check(model)
    rng = np.random.default_rng(seed)
    with blas_threads(1), np.errstate(all="ignore"):
        rows = Rows.read(model, X, y, weights, rng)
        share = float(rows.weights @ event.happened(model, rows))
        observed = found = as_band(proportion(share, rows.effective))
        response = Response(model, rows.sampled())
        measure, warnings = identify(response, rng)
        seen = min(share, 1 - share) * rows.effective
        if measure.name == "empirical" or len(rows) < N_GROUPS:
            detail = "No law of the inputs could be established, so this is the plain count."
            warnings.append(Notice("no_input_law", detail))
        elif seen and response.n_parameters > len(rows):
            detail = "The model has more parameters than rows, so this is the plain count."
            warnings.append(Notice("too_few_rows", detail))
        elif rows.classified or (seen >= _COMMON and response.unexplained[0] > _CLOSE_SHARE):
            found = _corrected_volume(event, response, measure, rng, control)
            found = min(found, observed, key=np.ptp)
        else:
            predictor = best_predictor(response, measure, event.level(rows), control)
            found = _with_residuals(event, predictor, measure, rng, control)
            if seen < _SEEN:
                trusted = _extrapolates(response, measure, predictor, control)
                found = found if trusted else holding(found, observed)
                warnings.append(_beyond_the_rows(seen, trusted))
        if _contradicts(found, observed):
            found = holding(observed, found)
            detail = "The model's figure is far from the plain count, so `value` is that count."
            warnings.append(Notice("model_contradicted", detail))
        elif found is not observed and as_standard_normal(measure):
            detail = (
                "The inputs can't be told from the standard normal, so `value` is under that law; "
                "the interval allows for the others that fit. Declare `inputs` to narrow it."
            )
            warnings.append(Notice("standard_normal_assumed", detail))
    return Probability(
        probability=estimate(found),
        observed=estimate(observed),
        measure=measure.name,
        warnings=warnings,
    )


def _corrected_volume(
    event: Event, response: Response, measure: Measure, rng: np.random.Generator, control: Control
) -> Floats:
    """The chance that the model predicts the event, plus the share of rows where it misses one,
    less the share where it raises a false alarm.
    """
    volume = chance_below_zero(
        lambda _: lambda inputs, _: event.shortfall(response, inputs),
        measure, response.seconds_per_point, rng, control,
    )  # fmt: skip
    rows = response.rows.first(response.affordable(0.5, least=5000))
    happened: Mask = event.happened(response.model, rows)
    predicted = event.shortfall(response, rows.inputs) < 0
    missed, alarms = (
        as_band(proportion(float(rows.weights @ wrong), rows.effective))
        for wrong in (happened & ~predicted, predicted & ~happened)
    )
    parts = np.array([volume, missed, -alarms[[VALUE, HIGH, LOW]]])
    # The model has seen these rows, and each parameter may have hidden one error.
    hidden = Z * np.sqrt(response.n_parameters) / rows.effective
    down, up = np.hypot(np.linalg.norm(parts[:, LOW:] - parts[:, :LOW], axis=0), hidden)
    found: Floats = (np.clip(parts[:, VALUE].sum(), 0, 1) + np.array([0, -down, up])).clip(0, 1)
    return found


def _with_residuals(
    event: Event, predictor: Predictor, measure: Measure, rng: np.random.Generator, control: Control
) -> Floats:
    """The label is the prediction plus a residual like those of the rows near the threshold."""
    level = event.level(measure.rows)

    def state(factors: Floats | None) -> Callable[[Floats, Floats], Floats]:
        predict, residuals = predictor.under(factors), predictor.residuals
        if factors is not None and (factors[predictor.near] > 1).any():
            residuals = residuals[factors[predictor.near] > 1]
        # The residuals by their normal scores, with normal tails beyond those that were seen.
        scores = ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
        ordered, spread = np.sort(residuals), residuals.std()

        def shortfall(inputs: Floats, normals: Floats) -> Floats:
            beyond = normals - normals.clip(scores[0], scores[-1])
            noise = np.interp(normals, scores, ordered) + spread * beyond
            found: Floats = event.sign * (predict(inputs) + noise - level)
            return found

        return shortfall

    return chance_below_zero(state, measure, predictor.seconds_per_point, rng, control)


def _extrapolates(
    response: Response, measure: Measure, predictor: Predictor, control: Control
) -> bool:
    """Whether there is reason to trust the model and the law beyond the rows."""
    model = response.model
    held_in = model.reach or model.law.knots or model.bounds is not None
    if held_in or predictor.local or "empirical" in measure.law.families:
        return False
    if response.exact or (predictor.refitted and response.unexplained[0] < _TRUSTED_SHARE):
        return True
    plain = predictor.refitted and model.polynomial.basis.degree <= _TRUSTED_DEGREE
    # Among few rows no pattern would show, however large.
    plenty = len(response.rows) >= max(_FEWEST_TRUSTED_ROWS, 20 * response.n_parameters)
    return plain and plenty and not find_leftover(response, measure, control).shares


def _contradicts(found: Floats, observed: Floats) -> bool:
    """Whether the intervals stay apart even with the count's two or three times as wide."""
    value = observed[VALUE]
    high = value + 3 * (observed[HIGH] - value)
    low = observed[LOW] ** 2 / value if value else 0.0
    return bool(found[LOW] > high or found[HIGH] < low)


def _beyond_the_rows(seen: float, trusted: bool) -> Notice:
    rests = (
        "The figure rests on the model's polynomial, and on the law, holding beyond them."
        if trusted
        else "The fit is not to be trusted beyond them, so the interval holds all that they allow."
    )
    return Notice(
        "beyond_the_rows", f"About {seen:.0f} rows lie on the event's rarer side. {rests}"
    )
