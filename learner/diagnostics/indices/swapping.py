"""Sobol indices of any model, by swapping a column's cells between rows.

For column j, `first_order` is Var E[f | x_j] / Var f and `total` is E Var[f | the rest] / Var f,
under the joint law of the inputs. With independent columns those are Sobol's own.
"""

from collections.abc import Callable

import numpy as np

from learner.arrays import Floats, Ints
from learner.control import Control
from learner.diagnostics.bands import HIGH, VALUE, Z, band, mean_band, root_widened, widened
from learner.diagnostics.indices.expansion import Indices, weightiest_pairs
from learner.diagnostics.indices.neighbours import Partners, unexplained_by_neighbours
from learner.diagnostics.measure import Measure
from learner.diagnostics.response import Response
from learner.errors import FitTooLarge

_FEWEST_POINTS, _MOST_POINTS = 100, 12_000
_MAX_SECONDS = 3.0
_MAX_PAIRED_FEATURES = 5


def indices_by_swapping(
    response: Response, measure: Measure, rng: np.random.Generator, control: Control
) -> Indices:
    sources = response.model.encoder.sources
    blocks: list[Ints] = [
        np.flatnonzero(sources == place) for place in range(len(response.model.features))
    ]
    response, convert = response.in_variables()
    if _FEWEST_POINTS * len(blocks) * response.seconds_per_point > _MAX_SECONDS:
        raise FitTooLarge("too_costly", f"They would take too long for {len(blocks):,} columns.")
    seconds = 0.03 + min(1e-7 * response.rows.inputs.size, 0.4)
    count = response.affordable(seconds, least=0) // (len(blocks) + 12)
    count = int(np.clip(count, _FEWEST_POINTS, _MOST_POINTS))
    rows = response.rows
    if measure.known:
        first, second = (convert(measure.draw(rng, count)) for _ in range(2))
        found = _independent(response, blocks, first, second, 1.0, control)
    elif measure.independent:  # each column from rows of its own, or chance correlations count
        chosen = rng.choice(len(rows), (2, count, len(blocks)), p=rows.weights)
        first, second = rows.inputs[chosen[..., sources], np.arange(len(sources))]
        inflation = 1 + count / rows.effective  # the rows are only a sample of the law
        found = _independent(response, blocks, first, second, inflation, control)
    else:
        found = _dependent(response, blocks, count, control)

    # The fit's own error: along the component that is measured, and as noise in its terms.
    share = response.unexplained.clip(0, 0.95)
    noise = (share / (1 - share) + rows.classified / rows.effective * 10) / rows.effective
    distance = np.sqrt(noise * (Z**2 + min(response.n_parameters, len(rows)) / len(blocks)))

    def wider(ends: Floats) -> Floats:
        values = ends[..., VALUE].clip(0, 1)
        ends = ends - np.minimum(ends[..., :1], 0)  # an estimate below 0 keeps its width
        fit_error = root_widened(band(values), distance)[..., HIGH] - values
        return widened(ends, fit_error).clip(0, 1)

    second_order = None if found.second_order is None else wider(found.second_order)
    return Indices(wider(found.first_order), wider(found.total), found.pairs, second_order)


def _ratio(parts: Floats, wholes: Floats, weights: Floats | None, inflation: float) -> Floats:
    """The band of mean(parts) / mean(wholes), with its variance times `inflation`."""
    whole = np.average(wholes, axis=0, weights=weights).clip(1e-300)
    ratio = np.average(parts, axis=0, weights=weights) / whole
    errors = mean_band((parts - ratio * wholes) / whole, weights)
    return band(ratio, (errors[:, HIGH] - errors[:, VALUE]) * np.sqrt(inflation))


def _changes(
    response: Response, inputs: Floats, control: Control
) -> Callable[[Ints, Floats], Floats]:
    """How the values change when a block of inputs gets other cells."""
    inputs, before = inputs.copy(), response.tamed_values(inputs)

    def change(block: Ints, cells: Floats) -> Floats:
        control.check_time()
        own, inputs[:, block] = inputs[:, block], cells
        values = response.tamed_values(inputs)
        inputs[:, block] = own
        return values - before

    return change


def _independent(
    response: Response,
    blocks: list[Ints],
    first: Floats,
    second: Floats,
    inflation: float,
    control: Control,
) -> Indices:
    """From two independent draws of the inputs."""
    own, other = response.tamed_values(first), response.tamed_values(second)
    changed, variances = _changes(response, first, control), (other - own) ** 2 / 2
    changes = [changed(block, second[:, block]) for block in blocks]

    def ratios(parts: list[Floats]) -> Floats:
        bands = [_ratio(part, variances, None, inflation) for part in parts]
        return np.array(bands).reshape(-1, response.rows.outputs, 3)

    # These forms are exact for a column that does nothing, and for one that does everything.
    total = ratios([change**2 / 2 for change in changes])
    first_order = ratios([(other - own - change / 2) * change for change in changes])
    pairs = weightiest_pairs(total[..., VALUE].sum(axis=1), _MAX_PAIRED_FEATURES)
    joint = []
    for i, j in pairs:
        block = np.r_[blocks[i], blocks[j]]
        mixed = changed(block, second[:, block]) - changes[i] - changes[j]
        joint.append((other - other.mean(axis=0)) * mixed)
    return Indices(first_order, total, pairs, ratios(joint))


def _dependent(response: Response, blocks: list[Ints], count: int, control: Control) -> Indices:
    """Only rows that are alike are compared, so the model is never asked far from the data."""
    rows, values = response.checked, response.fitted
    centred = values - rows.weights @ values
    count, squares = min(count, len(rows)), centred**2
    changed = _changes(response, rows.inputs[:count], control)
    partners = Partners(rows.inputs, rows.weights)

    first_order, total = [], []
    for block in blocks:
        if not len(block):
            first_order.append(band(np.zeros(rows.outputs)))
            total.append(first_order[-1])
            continue
        order = np.lexsort(rows.inputs[:, block].T)  # ties keep the rows' random order
        rest = unexplained_by_neighbours(centred[order], rows.weights[order])
        first_order.append(_ratio(squares[order] - rest, squares[order], rows.weights[order], 1.5))

        change = changed(block, rows.inputs[partners.of(block)[:count, None], block])
        halves = partners.overfit * change**2 / 2
        total.append(_ratio(halves, squares[:count], rows.weights[:count], 1.5))
    return Indices(np.array(first_order), np.array(total))
