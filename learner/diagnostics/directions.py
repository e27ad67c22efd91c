"""The directions along which the model's score changes most."""

import numpy as np

from learner.arrays import Floats
from learner.diagnostics.report import SteepDirection
from learner.diagnostics.response import Response

_MAX_ROWS, _MAX_CELLS = 500, 30_000
_MAX_DERIVATIVE = 2_000_000
_STEP, _STEP_OVER_RANKS = 1e-4, 0.5
_MOST, _LEAST_SHARE = 5, 0.02


def steep_directions(response: Response) -> list[SteepDirection]:
    """The leading eigenvectors of E[gradient gradient'], with each column in standard units."""
    model, inputs = response.model, response.checked.inputs
    encoder, cells = model.encoder, inputs.shape[1] * response.rows.outputs
    rows = response.rows.first(int(np.clip(_MAX_CELLS // cells, 20, _MAX_ROWS)))
    every_spread = inputs.std(axis=0)
    columns, spreads = encoder.sources[encoder.measured], every_spread[encoder.measured]
    listed = model.polynomial.coefficients.size * model.polynomial.basis.degree <= _MAX_DERIVATIVE
    if listed and model.law.knots is None:
        slopes = model.gradients(rows.inputs)[:, :, columns] * (spreads / rows.scale)
    else:
        rows = rows.first(response.affordable(0.05, least=0) // (len(columns) + 1) + 20)
        slopes = _differences(response, rows.inputs, every_spread) / rows.scale
    if not slopes.any():
        return []
    slopes = (slopes * np.sqrt(rows.weights)[:, None, None]).reshape(-1, len(columns))
    _, sizes, vectors = np.linalg.svd(slopes / np.abs(slopes).max(), full_matrices=False)
    names = [model.features[column] for column in columns]
    found: list[SteepDirection] = []
    for share, vector in zip((sizes**2 / (sizes**2).sum())[:_MOST].tolist(), vectors, strict=False):
        weights = vector * np.sign(vector[np.abs(vector).argmax()]) / np.where(spreads, spreads, 1)
        if share >= _LEAST_SHARE or not found:
            found.append(SteepDirection(share, dict(zip(names, weights.tolist(), strict=True))))
    return found


def _differences(response: Response, inputs: Floats, spreads: Floats) -> Floats:
    """The slopes per standard deviation, over a step.

    For derivatives with too many terms to list; and for ranks, which leap where values crowd.
    """
    step = _STEP if response.model.law.knots is None else _STEP_OVER_RANKS
    bare, convert = response.in_variables()
    points, moved = np.array(convert(inputs)), convert(inputs + step * spreads)
    scores, places = bare.model.scores(points), np.flatnonzero(bare.model.encoder.measured)
    slopes = np.empty((*scores.shape, len(places)))
    for column, place in enumerate(places):
        own, points[:, place] = points[:, place].copy(), moved[:, place]
        slopes[:, :, column] = (bare.model.scores(points) - scores) / step
        points[:, place] = own
    return slopes
