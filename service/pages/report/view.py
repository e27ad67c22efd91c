"""The line or the plane through the numeric columns over which the model is drawn."""

from dataclasses import dataclass

import numpy as np

from learner.arrays import Floats, Ints
from learner.inputs.features import Feature
from learner.inputs.laws import mean_and_spread, two_valued
from service.pages.report.directions import leading_directions
from service.pages.report.material import Material

# Without rows, a column's training range is taken as this many spreads to either side.
_RANGE_IN_SPREADS = 3.0


@dataclass(frozen=True)
class Axis:
    """A `column` in its own units, or else a mix of standardized columns, heaviest first."""

    column: Feature | None
    mix: list[tuple[str, float]]
    limits: tuple[float, float]


@dataclass(frozen=True)
class View:
    """A row's place is `origin` + (its `moving` inputs - `centre`) @ `projection`.

    A step along the axes moves those inputs by step @ `loadings`. That is their regression on the
    axes, so correlated columns move together and stay near the data.
    """

    axes: list[Axis]
    moving: Ints
    centre: Floats
    origin: Floats
    projection: Floats
    loadings: Floats

    def places(self, inputs: Floats) -> Floats:
        return self.origin + (inputs[:, self.moving] - self.centre) @ self.projection

    def moved(self, rows: Floats, places: Floats) -> Floats:
        """Rows of inputs taken each to its place, or one row to all of them."""
        inputs = rows + np.zeros((len(places), 1))
        inputs[:, self.moving] += (places - self.places(rows)) @ self.loadings
        return inputs


def find_view(material: Material) -> View | None:
    """None if no column is a number with more than two values."""
    model, rows = material.model, material.rows
    inputs = rows.inputs if rows else model.extent.corners()
    binary = two_valued(inputs) if rows else np.bool_(model.law.name == "boolean")
    moving = np.flatnonzero(model.encoder.measured & ~binary & (np.ptp(inputs, axis=0) > 0))
    if not len(moving):
        return None
    evenly = np.full(len(inputs), 1 / len(inputs))
    centre, spread, centred = mean_and_spread(inputs[:, moving], evenly)
    standard = centred / spread if rows else None
    spread = spread if rows else spread / _RANGE_IN_SPREADS
    features = [model.encoder.features[source] for source in model.encoder.sources[moving]]
    weights = leading_directions(material, moving, spread, standard)

    # Rows don't matter where the axes are all the columns, which may even be collinear.
    if standard is None or len(moving) <= 2:
        loadings = np.linalg.pinv(weights)
    else:
        loadings = np.linalg.lstsq(standard @ weights, standard)[0]
    axes, origin, units = [], np.zeros(len(weights.T)), np.ones(len(weights.T))
    for place, own in enumerate(weights.T):
        order = np.argsort(-np.abs(own), kind="stable")[: np.count_nonzero(own)]
        column = features[order[0]] if len(order) == 1 else None
        if column:
            origin[place], units[place] = centre[order[0]], spread[order[0]]
        ends = _RANGE_IN_SPREADS * np.array([-1, 1]) if standard is None else _bulk(standard @ own)
        low, high = (origin[place] + units[place] * ends).tolist()
        axes.append(Axis(column, [(features[k].name, own[k]) for k in order], (low, high)))
    projection = weights / spread[:, None] * units
    return View(axes, moving, centre, origin, projection, loadings * spread / units[:, None])


def _bulk(values: Floats) -> Floats:
    """The values' range, but no farther than a little beyond their middle 98%."""
    low, high = np.quantile(values, [0.01, 0.99])
    margin = 0.25 * (high - low) or np.inf
    return np.array([max(values.min(), low - margin), min(values.max(), high + margin)])
