"""Which law the rows have. The model's own is only a candidate: it was chosen to predict well."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from learner.arrays import Floats, Ints
from learner.basis.recurrence import Recurrence
from learner.diagnostics.measure import Measure, log_sd
from learner.diagnostics.report import MeasureName
from learner.diagnostics.response import Response
from learner.diagnostics.rows import Rows
from learner.inputs.detection import detect_law, is_noise, looks_independent
from learner.inputs.laws import Law, fit_law, two_valued
from learner.reports import Notice
from learner.spec import InputLaw
from learner.theory.walsh import vertex_numbers

_FEWEST_TESTED, _TESTED_ROWS = 20, 10_000
_TESTED_COLUMNS = 300
_CLAIMS: dict[InputLaw, MeasureName] = {
    "standard_normal": "gaussian",
    "boolean": "boolean",
    "independent": "independent",
}


def identify(response: Response, rng: np.random.Generator) -> tuple[Measure, list[Notice]]:
    law, rows = response.model.law, response.rows
    if _fills_the_cube(rows):
        cube = fit_law("boolean", rows.inputs, rows.weights, ())
        detail = "Each column has two values, so the figures hold on those and not between them."
        notices = [Notice("law_rejected", detail)] * _is_declared(law)
        return Measure("boolean", cube, rows, known=True, independent=True), notices

    samples, notices = _samples(rows, rng), []
    encoder = response.model.encoder
    if np.bincount(encoder.sources[encoder.roles >= 0], minlength=1).max() > 1:
        # A category's indicators exclude each other, though rare ones seem independent.
        return _empirical_measure(response, samples), []
    if law.name in _CLAIMS and set(law.families) != {"empirical"}:
        claimed = Measure(_CLAIMS[law.name], law, rows, "empirical" not in law.families, True)
        if all(_agrees(law, sample) for sample in samples):
            return claimed, []
        opening = f"The rows do not follow the law {law.name!r} that the model was fitted under"
        if response.exact and claimed.known and not _passes_through_levels(response):
            detail = (
                f"{opening}. The fit is exact, so the figures hold under that law all the same."
            )
            return claimed, [Notice("law_rejected", detail)]
        detail = f"{opening}, so the figures hold under the law that the rows do have."
        notices.append(Notice("law_rejected", detail))

    found = {_detect(sample, law) for sample in samples}
    name, independent = found.pop() if len(found) == 1 else ("standardized", False)
    if name == "boolean" and not two_valued(rows.inputs).all():
        name = "independent"
    if name == "standardized":
        if not notices and (assumed := _standard_law(rows, samples)):
            detail = (
                "The columns are too many to estimate their law. They can't be told from "
                f"`inputs` {assumed.law.name!r}, so the figures hold under that."
            )
            return assumed, [Notice("law_assumed", detail)]
        return _empirical_measure(response, samples), notices
    if name != law.name or notices or name == "gaussian":
        law = fit_law(name, rows.inputs, rows.weights, encoder.names)
    return Measure(
        _CLAIMS.get(name, "gaussian"), law, rows, name == "boolean", independent
    ), notices


def _is_declared(law: Law) -> bool:
    return law.name in ("standard_normal", "independent") and set(law.families) != {"empirical"}


def _passes_through_levels(response: Response) -> bool:
    """On a grid, a column's highest power fits all its levels, whatever lies between them."""
    if response.model.directions is not None:
        return False
    polynomial, rows = response.model.polynomial, response.rows
    terms, sizes = polynomial.basis.terms, np.abs(polynomial.coefficients[:, 0]) / rows.scale
    levels = np.array([len(np.unique(column)) for column in rows.inputs[:_TESTED_ROWS].T])
    highest = ((terms.powers > 0) & (terms.powers >= levels[terms.variables] - 1)).any(axis=1)
    return bool((sizes[highest] > 1e-4).any())


def as_standard_normal(measure: Measure) -> Measure | None:
    """The standard normal, where the rows of an estimated Gaussian can't be told from it."""
    rows = measure.rows
    if measure.name != "gaussian" or measure.known or not measure.independent:
        return None
    moments = Recurrence.hermite(rows.inputs.shape[1]).values(rows.inputs.clip(-50, 50), 2)[1:]
    if not is_noise((rows.weights @ moments).ravel() * np.sqrt(rows.effective)):
        return None
    return replace(
        measure, law=fit_law("standard_normal", rows.inputs, rows.weights, ()), known=True
    )


def _standard_law(rows: Rows, samples: list[Floats]) -> Measure | None:
    """For a table too wide to estimate a law from: one that has nothing to estimate."""
    n_rows, count = samples[0].shape
    if n_rows < _FEWEST_TESTED or count <= min(_TESTED_COLUMNS, n_rows / 3):
        return None
    name: InputLaw = "boolean" if two_valued(rows.inputs).all() else "standard_normal"
    law, firsts = fit_law(name, rows.inputs, rows.weights, ()), [own[:1000] for own in samples]
    if all(_agrees(law, sample) and _uncorrelated(sample) for sample in firsts):
        return Measure(_CLAIMS[name], law, rows, known=True, independent=True)
    return None


def _empirical_measure(response: Response, samples: list[Floats]) -> Measure:
    """Degrees count in the columns' ranks where the model's do, and else in their values."""
    law, rows, sources = response.model.law, response.rows, response.model.encoder.sources
    if law.name not in ("ranks", "standardized"):
        law = fit_law("standardized", rows.inputs, rows.weights, ())
    independent = all(_columns_independent(sample, sources) for sample in samples)
    return Measure("empirical", law, rows, independent=independent)


def _columns_independent(sample: Floats, sources: Ints) -> bool:
    """A category's indicators depend on each other, while the user's columns may not."""
    alone = np.bincount(sources)[sources] == 1
    if alone.all() or len(sample) < 3 * len(sources) + _FEWEST_TESTED:
        return False
    bent = ~two_valued(sample)
    distances = np.abs(sample[:, bent] - np.median(sample[:, bent], axis=0))
    shapes, owners = np.hstack([sample, distances]), np.r_[sources, sources[bent]]
    return _uncorrelated(shapes, owners) and _independent(sample[:, alone])


def _samples(rows: Rows, rng: np.random.Generator) -> list[Floats]:
    """The rows; and where weights differ, a draw from the weighted law too."""
    inputs, weights = rows.inputs[:_TESTED_ROWS], rows.weights[:_TESTED_ROWS]
    if weights.min() == weights.max():
        return [inputs]
    chances = weights / np.quantile(weights, 0.99, method="higher")
    return [inputs, inputs[rng.random(len(inputs)) < chances]]


def _fills_the_cube(rows: Rows) -> bool:
    """Whether every vertex has the same weight, as in a truth table."""
    inputs = rows.inputs
    if len(inputs) < 2 ** inputs.shape[1] or not two_valued(inputs[:100]).all():
        return False
    numbers = vertex_numbers(inputs - inputs.max(axis=0))
    masses = np.bincount(numbers, rows.weights, 2 ** inputs.shape[1])
    return bool(two_valued(inputs).all() and np.allclose(masses * len(masses), 1))


def _detect(sample: Floats, own: Law) -> tuple[InputLaw, bool]:
    """The law, and whether the columns are independent."""
    name = detect_law(sample)
    if name == "boolean" and _lopsided(sample):
        return "independent", True
    if name != "gaussian":
        return name, name != "standardized"
    independent = _uncorrelated(sample)
    if _looks_flat(sample):
        return ("independent", True) if independent else ("standardized", False)
    return ("independent" if independent and own.name == "independent" else name), independent


def _uncorrelated(sample: Floats, owners: Ints | None = None) -> bool:
    """Which for a Gaussian is the same as independent. Inputs of one owner are not compared."""
    varied = np.ptp(sample, axis=0) > 0
    owners = np.flatnonzero(varied) if owners is None else owners[varied]
    if len(owners) < 2:
        return True
    correlations = np.atleast_2d(np.corrcoef(sample[:, varied].T))[owners[:, None] < owners]
    return is_noise(np.arctanh(correlations.clip(-0.999, 0.999)) * np.sqrt(len(sample) - 3))


def _independent(sample: Floats) -> bool:
    varied = sample[:, np.ptp(sample, axis=0) > 0][:, :_TESTED_COLUMNS]
    return len(varied) < _FEWEST_TESTED or varied.shape[1] < 2 or looks_independent(varied)


def _lopsided(bits: Floats) -> bool:
    """Few rows pass a test of balance even so."""
    shares = (bits > bits.min(axis=0)).mean(axis=0)
    return bool(np.abs(shares[shares > 0] - 0.5).max() > 0.35)


def _looks_flat(sample: Floats) -> bool:
    """Whether a uniform law is far likelier than a normal one. This needs few rows to tell."""
    varied = sample[:, np.ptp(sample, axis=0) > 0]
    widths = np.ptp(varied, axis=0) * (len(varied) + 1) / max(len(varied) - 1, 1)
    log_ratios = len(varied) * np.log(varied.std(axis=0) * np.sqrt(2 * np.pi * np.e) / widths)
    return bool(log_ratios.size and (log_ratios.sum() > 4 or log_ratios.max() > 9))


def _agrees(law: Law, sample: Floats) -> bool:
    """Neyman's smooth test of each declared marginal, and a test of independence."""
    points, families = law.transform(sample), np.array(law.families)
    if law.name == "boolean":
        signs = points[:, law.recurrence.caps > 0]
        balanced = is_noise(signs.sum(axis=0) / np.sqrt(len(signs)))
        return balanced and np.allclose(np.abs(signs), 1) and _independent(sample)
    normal = families == "hermite"
    uniforms = np.where(normal, (2 * ndtr(points) - 1) * np.sqrt(3), points)
    for j in np.flatnonzero(families == "stieltjes_wigert").tolist():
        sd = log_sd(law, j)
        logs = np.log((1 + points[:, j] * np.sqrt(np.expm1(sd**2))).clip(1e-300))
        uniforms[:, j] = (2 * ndtr(logs / sd + sd / 2) - 1) * np.sqrt(3)
    uniforms = uniforms[:, families != "empirical"]
    scores = Recurrence.legendre(uniforms.shape[1]).values(uniforms, 4)[1:].sum(axis=1)
    fitting = is_noise(scores.ravel() / np.sqrt(len(sample)))
    return fitting and not _looks_flat(sample[:, normal]) and _independent(sample)
