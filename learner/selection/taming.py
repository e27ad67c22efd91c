"""How far a regressor's high powers can be followed into the inputs' tails.

Between the last few rows of a tail, and just past the last, a polynomial that fits every row may
soar to thousands of times the labels' range. No held-out row lies there to show it.
"""

import numpy as np

from learner.arrays import Floats
from learner.inputs.extent import MARGIN, Reach
from learner.polynomial import Polynomial

_PROBES, _STEPS, _TAIL_ROWS = 12, 24, 16
_MOST_SWELL, _MOST_STEEPNESS = 1.5, 3.0
_NEAR, _MOST_STEEPENING = 0.2, 2.0
_FARTHEST = 10.0  # times the distance from the median to the last row


def tame_reach(polynomial: Polynomial, points: Floats, *, beyond: bool) -> Reach:
    """The rows' own box, less where the polynomial swells; and more, if it may go `beyond`."""
    own, terms = Reach.fit(points), polynomial.basis.terms
    middle, ends = np.median(points, axis=0), np.array([own.low, own.high])
    central = np.argsort(np.einsum("ri,ri->r", points, points))[: len(points) * 3 // 4 + 1]
    probes = points[central[:: -(-len(central) // _PROBES)]]
    if beyond:
        ends = middle + _FARTHEST * (ends - middle)
    for variable in np.unique(terms.variables[terms.powers > 2]).tolist():
        ordered = np.unique(points[:, variable])
        for side, values in enumerate((ordered[::-1], ordered)):
            outward = values[(values - middle[variable]) * (2 * side - 1) > 0]
            if len(outward):
                line = np.r_[middle[variable], outward]
                ends[side, variable] = _last_tame(polynomial, probes, variable, line, beyond)
    return Reach(ends[0], ends[1], own.radius * (_FARTHEST * MARGIN if beyond else 1))


def _last_tame(
    polynomial: Polynomial, probes: Floats, variable: int, line: Floats, beyond: bool
) -> float:
    """`line` is the variable's median, and then its values in order, out to the last."""

    def along(places: Floats) -> Floats:
        moved = np.repeat(probes[None], len(places), axis=0)
        moved[:, :, variable] = places[:, None]
        return polynomial(moved.reshape(-1, probes.shape[1])).reshape(len(places), -1)

    def sizes(changes: Floats) -> Floats:
        norms: Floats = np.linalg.norm(changes, axis=1)
        return norms

    def slopes(places: Floats) -> Floats:
        rates: Floats = sizes(np.diff(along(places), axis=0)) * span / np.diff(places)
        return rates

    tail, start, span = line[-_TAIL_ROWS:], along(line[:1]), line[-1] - line[0]
    inner = line[:: len(line) // _STEPS + 1]
    most = sizes(along(np.r_[inner, tail]) - start).max()
    swollen = sizes(along((tail[1:] + tail[:-1]) / 2) - start) > _MOST_SWELL * most
    if swollen.any():
        return float(tail[swollen.argmax()])
    if not beyond:
        return float(line[-1])
    shares = np.r_[0, np.geomspace(0.01, _FARTHEST - 1, _STEPS)]
    places = line[-1] + span * shares
    # A curve that is steep among the rows may go on so for a little way, where new rows do fall.
    allowed = np.full(_STEPS, _MOST_STEEPNESS * most)
    near = shares[1:] <= _NEAR
    allowed[near] = np.maximum(allowed[near], _MOST_STEEPENING * slopes(inner).max())
    steep = slopes(places) > allowed
    return float(places[steep.argmax() if steep.any() else -1])
