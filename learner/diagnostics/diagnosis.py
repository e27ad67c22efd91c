"""From a model and its rows to their diagnostics. A step that fails costs only its own figures."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from learner.arrays import Floats
from learner.control import Control
from learner.diagnostics.advice import find_limit, remarks
from learner.diagnostics.analysis import LEAST_DEGREE, Analysis
from learner.diagnostics.bands import band
from learner.diagnostics.concentration import DEFAULT_EPSILON, check_epsilon
from learner.diagnostics.directions import steep_directions
from learner.diagnostics.figures import Findings
from learner.diagnostics.identification import identify
from learner.diagnostics.measure import N_GROUPS
from learner.diagnostics.moments import moments, quantiles, unseen_share
from learner.diagnostics.noise import label_sensitivity, model_sensitivity
from learner.diagnostics.region import measure_region
from learner.diagnostics.report import ClassFigures, Diagnostics, Limit
from learner.diagnostics.residuals import Leftover, find_leftover
from learner.diagnostics.response import Response
from learner.diagnostics.rows import Rows
from learner.diagnostics.spectra.spectrum import with_variance
from learner.errors import LearnerError, OutOfTime
from learner.inputs.suspects import FEW_OF_A_CLASS
from learner.model import Model
from learner.parallel import blas_threads
from learner.reports import Metrics, Notice

Result = TypeVar("Result")


@dataclass
class _Steps:
    control: Control
    warnings: list[Notice] = field(default_factory=list)
    late: list[str] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append(Notice(code, detail))

    def attempt(self, name: str, step: Callable[[], Result]) -> Result | None:
        try:
            self.control.check_time()
            return step()
        except OutOfTime:
            self.late.append(name)
        except (LearnerError, ArithmeticError, np.linalg.LinAlgError, MemoryError) as error:
            self.warn("not_measured", f"Could not measure {name}: {error}")
        return None

    def all_warnings(self) -> list[Notice]:
        detail = f"The time limit passed before these were measured: {'; '.join(self.late)}."
        return self.warnings + [Notice("time_limit", detail)] * bool(self.late)


def diagnose_model(
    model: Model,
    X: Any,
    y: Any,
    weights: Any = None,
    control: Control = Control(),  # noqa: B008
    seed: int = 0,
    *,
    epsilon: float = DEFAULT_EPSILON,
    metrics: Metrics | None = None,
) -> Diagnostics:
    """Rows without a label are skipped. The fit's held-out `metrics` sharpen the advice."""
    check_epsilon(epsilon)
    rng, steps = np.random.default_rng(seed), _Steps(control)
    with blas_threads(1), np.errstate(all="ignore"):
        everything = Rows.read(model, X, y, weights, rng)
        response = Response(model, everything.sampled())
        measure, steps.warnings = identify(response, rng)
        analysis = Analysis(response, measure, control, metrics)
        found = Findings(response, measure)
        enough = len(response.rows) >= N_GROUPS and response.rows.effective >= N_GROUPS / 2
        limit, advice, directions = None, [], None
        if enough or analysis.truth_table is not None:
            _measure_labels(analysis, found, everything, steps)
            _measure_model(analysis, found, rng, steps)
            directions = steps.attempt("the directions", lambda: steep_directions(response))
            advised = steps.attempt("what limits the fit", lambda: _limit(analysis))
            limit, advice = advised or (None, [])
            if limit == "degree" and found.indices and analysis.truth_table is None:
                detail = "The fit misses a pattern, and the Sobol indices are those of the rest."
                steps.warn("partial_fit", detail)
        else:
            found.means, found.variances = moments(everything, None)
            detail = f"Only the mean and variance are given: the rest needs {N_GROUPS} rows."
            steps.warn("too_few_rows", detail)
        figures = [found.figures(output, epsilon) for output in range(everything.outputs)]

    report = Diagnostics(measure=measure.name, directions=directions, limited_by=limit)
    if model.classes is not None and model.positive is None:
        detail = "With three classes or more, each one's figures against the rest are in `classes`."
        steps.warn("by_class", detail)
        pairs = zip(model.classes, figures, strict=True)
        report = replace(report, classes=[ClassFigures(label=k, **vars(own)) for k, own in pairs])
    else:
        report = replace(report, **vars(figures[0]))
    return replace(report, advice=advice + remarks(report), warnings=steps.all_warnings())


def _measure_labels(analysis: Analysis, found: Findings, everything: Rows, steps: _Steps) -> None:
    steps.control.progress(0.1, "diagnosing")
    spectrum = steps.attempt("the spectrum", analysis.spectrum)
    if spectrum and not (np.isfinite(spectrum.weights).all() and np.isfinite(spectrum.tails).all()):
        steps.warn("not_measured", "Could not measure the spectrum: powers of the inputs overflow.")
        spectrum = None
    found.means, found.variances = moments(everything, spectrum)
    found.spectrum = spectrum and with_variance(spectrum, found.variances, unseen_share(everything))
    if spectrum and spectrum.degree < LEAST_DEGREE:
        steps.warn(
            "spectrum_cut",
            f"The spectrum stops at degree {spectrum.degree}: the next has too many terms for "
            "these rows, or for the time that diagnostics may take.",
        )
    rows = analysis.measure.rows
    if rows.classified and rows.rarest < FEW_OF_A_CLASS and analysis.truth_table is None:
        detail = f"A class has only about {rows.rarest:.0f} rows: its intervals may be too narrow."
        steps.warn("rare_class", detail)


def _measure_model(
    analysis: Analysis, found: Findings, rng: np.random.Generator, steps: _Steps
) -> None:
    response, measure, control = analysis.response, analysis.measure, steps.control
    control.progress(0.6, "diagnosing")
    if measure.name == "empirical":
        steps.warn(
            "no_input_law",
            "No Gaussian or product law fits the inputs. A degree's weight is its held-out gain, "
            "and noise sensitivity and surface area have no meaning.",
        )
    if response.rows.classified:
        found.region = steps.attempt(
            "the model's region", lambda: measure_region(response, measure, rng, control)
        )
        found.sensitivity = None if found.region is None else found.region.sensitivity
        if measure.name == "independent":
            steps.warn("no_surface_area", "Surface area needs Gaussian inputs, or the cube.")
    else:
        found.quantiles = steps.attempt("the quantiles", lambda: quantiles(response, measure, rng))
        if measure.name != "empirical":
            found.sensitivity = steps.attempt(
                "the model's noise sensitivity", lambda: _real_sensitivity(analysis, found, rng)
            )

    if not response.rows.variances.any():
        steps.warn("constant_labels", "The labels are constant, so there are no Sobol indices.")
    elif np.ptp(response.fitted, axis=0).max() < 1e-9 and analysis.truth_table is None:
        steps.warn("constant_model", "The model is constant, so there are no Sobol indices.")
    else:
        found.indices = steps.attempt("the Sobol indices", lambda: analysis.indices(rng))
        if found.indices and not measure.independent:
            steps.warn(
                "dependent_inputs",
                "The columns may depend on each other. `first_order` is what a column tells alone "
                "and `total` what only it tells, which may be less; `interactions` is null.",
            )


def _real_sensitivity(analysis: Analysis, found: Findings, rng: np.random.Generator) -> Floats:
    response, measure, spectrum = analysis.response, analysis.measure, found.spectrum
    if response.exact and spectrum and measure.name != "independent":
        # The model is the labels, and their whole spectrum is known.
        low, high = np.moveaxis(label_sensitivity(spectrum, measure), -1, 0)
        return band((low + high) / 2, (high - low) / 2)
    return model_sensitivity(response, measure, rng, analysis.control)


def _limit(analysis: Analysis) -> tuple[Limit, list[str]]:
    response, leftover = analysis.response, Leftover({}, 0)
    if not response.exact:
        leftover = find_leftover(response, analysis.measure, analysis.control)
    return find_limit(response, leftover, analysis.metrics)
