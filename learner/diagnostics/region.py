"""The set where a class is predicted: its volume, its surface area and its noise sensitivity."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

from learner.arrays import Floats
from learner.control import Control
from learner.diagnostics.bands import (
    LOW,
    VALUE,
    Z,
    as_band,
    band,
    mean_band,
    widened,
)
from learner.diagnostics.measure import Measure
from learner.diagnostics.noise import DELTAS, model_sensitivity
from learner.diagnostics.response import Response
from learner.diagnostics.spectra.spectrum import Spectrum
from learner.intervals import proportion
from learner.theory import walsh
from learner.theory.bounds import Space, normal_density, sensitivity_per_area
from learner.theory.crossings import STEPS, walk_circles

_MAX_CIRCLES = 12_000
_MAX_LISTED_BITS = 14


@dataclass(frozen=True)
class Region:
    """Bands, for each output. `sensitivity` is by delta first, and `influences` by variable."""

    volume: Floats
    sensitivity: Floats | None = None
    area: Floats | None = None
    influences: Floats | None = None
    total_influence: Floats | None = None


def measure_region(
    response: Response, measure: Measure, rng: np.random.Generator, control: Control
) -> Region:
    if measure.name == "empirical":
        return Region(_share_of_rows(response))
    if measure.name == "boolean":
        return _on_the_cube(response, measure, rng, control)
    if measure.name == "gaussian":
        found = _halfspace(response, measure) or _by_circles(response, measure, rng, control)
    else:
        sizes = response.batches(min(50_000, response.affordable(0.01, least=2000)))
        inside = np.vstack([response.inside(measure.draw(rng, size)) for size in sizes])
        sensitivity = model_sensitivity(response, measure, rng, control)
        found = Region(_shares(inside.mean(axis=0), len(inside)), sensitivity)
    return found if measure.known else _with_law_error(found, measure.rows.effective)


def area_from_labels(spectrum: Spectrum, space: Space) -> Floats:
    """A lower bound from the weights' lower ends. Random label noise only shrinks those."""
    lows = spectrum.weights[..., LOW]
    weights = np.vstack([np.zeros_like(lows[:1]), lows])
    bounds = [
        walsh.sensitivity_of(weights, delta) / sensitivity_per_area(space, delta)
        for delta in np.geomspace(0.02, 1, 20).tolist()
    ]
    # The degree-1 coefficients are the mean gradient, whose mean length is the area.
    bounds.append(np.sqrt(lows[0]) / (2 if space == "gaussian" else 1))
    best: Floats = np.max(bounds, axis=0)
    return best


def _shares(shares: Floats, count: float) -> Floats:
    return np.array([as_band(proportion(share, count)) for share in shares.tolist()])


def _share_of_rows(response: Response) -> Floats:
    rows = response.checked
    return _shares(rows.weights @ response.inside(rows.inputs), rows.effective)


def _halfspace(response: Response, measure: Measure) -> Region | None:
    """Exact, where the region is a halfspace."""
    model = response.model
    bent = model.polynomial.basis.degree > 1 or not model.law.is_affine
    if bent or model.reach is not None or model.positive is None or model.threshold is not None:
        return None
    corners = measure.inputs_at(np.eye(measure.dimension + 1, measure.dimension, -1))
    margins = model.margins(model.scores(corners))
    slope = max(float(np.linalg.norm(margins[1:] - margins[0])), 1e-300)
    depth = np.array([np.clip(float(margins[0]) / slope, -50, 50)])
    deltas = np.array(DELTAS)[:, None]
    sensitivity = 4 * owens_t(depth, np.sqrt(deltas / (2 - deltas)))
    return Region(band(ndtr(depth)), band(sensitivity), band(normal_density(depth)))


def _by_circles(
    response: Response, measure: Measure, rng: np.random.Generator, control: Control
) -> Region:
    mean = measure.inputs_at(np.zeros((1, measure.dimension)))
    count = min(_MAX_CIRCLES, response.affordable(0.035, least=200 * STEPS) // STEPS)
    parts = []
    for size in response.batches(count, 8 * STEPS):
        control.check_time()
        first, second = measure.draw(rng, size), measure.draw(rng, size)
        parts.append(walk_circles(response.inside, first, second, mean))
    shares, areas, counted = np.concatenate(parts, axis=1)
    doubt = np.abs(areas.mean(axis=0) - counted.mean(axis=0)) / 3 + 1.2 / count
    area = widened(mean_band(areas), doubt)
    volume = widened(mean_band(shares), 1 / count).clip(0, 1)
    sensitivity = model_sensitivity(response, measure, rng, control)
    return Region(volume, sensitivity, area.clip(0))


def _with_law_error(region: Region, n_rows: float) -> Region:
    """As a halfspace of the same volume would be moved by a mean and a variance from the rows."""
    volume = region.volume[:, VALUE]
    squares = ndtri(volume).clip(-6, 6) ** 2
    relative = Z * np.sqrt((1 + squares) * (1 + squares / 2) / n_rows)

    def wider(ends: Floats | None) -> Floats | None:
        return None if ends is None else widened(ends, relative * ends[..., VALUE]).clip(0)

    volumes = widened(region.volume, relative * np.minimum(volume, 1 - volume)).clip(0, 1)
    return Region(volumes, wider(region.sensitivity), wider(region.area))


def _on_the_cube(
    response: Response, measure: Measure, rng: np.random.Generator, control: Control
) -> Region:
    """Exact from every vertex where there are few, and else from a sample and its neighbours."""
    count = measure.dimension
    if count <= _MAX_LISTED_BITS and response.rows.outputs << count < 2**18:
        signs = response.signs(measure.inputs_at(walsh.vertices(count)))
        weights, pivotal = walsh.weights_by_degree(signs), walsh.pivotal(signs)
        return Region(
            band((signs > 0).mean(axis=0)),
            band([walsh.sensitivity_of(weights, delta) for delta in DELTAS]),
            band(np.sqrt(pivotal.sum(axis=1)).mean(axis=0)),
            band(pivotal.mean(axis=0)),
            band(pivotal.sum(axis=1).mean(axis=0)),
        )

    n_vertices = min(20_000, response.affordable(0.06, least=30 * count) // count)
    flips, insides, totals = np.zeros((count, response.rows.outputs)), [], []
    for size in response.batches(n_vertices):
        normals = rng.standard_normal((size, count))
        inputs, opposite = measure.inputs_at(normals), measure.inputs_at(-normals)
        insides.append(response.inside(inputs))
        totals.append(np.zeros(insides[-1].shape))
        for bit in range(count):
            control.check_time()
            own, inputs[:, bit] = inputs[:, bit].copy(), opposite[:, bit]
            changed = response.inside(inputs) != insides[-1]
            inputs[:, bit] = own
            flips[bit] += changed.sum(axis=0)
            totals[-1] += changed
    pivots = np.vstack(totals)
    return Region(
        _shares(np.vstack(insides).mean(axis=0), n_vertices),
        model_sensitivity(response, measure, rng, control),
        widened(mean_band(np.sqrt(pivots)), 3 * np.sqrt(count) / n_vertices).clip(0),
        np.array([_shares(own / n_vertices, n_vertices) for own in flips]),
        widened(mean_band(pivots), 3 * count / n_vertices).clip(0),
    )
