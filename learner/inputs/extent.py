"""Where the training rows lie, and what to do with a row that lies elsewhere."""

from dataclasses import dataclass

import numpy as np

from learner.arrays import Floats, for_kernel
from learner.compiled import kernel

MARGIN = 1.5
_SAMPLE_ROWS = 4000
MAX_JOINT_INPUTS = 100


@dataclass(frozen=True)
class Extent:
    """A box and an ellipsoid around the training inputs, each half as wide again as they are."""

    middle: Floats
    half_widths: Floats
    centre: Floats
    shape: Floats

    @classmethod
    def fit(cls, inputs: Floats, leeway: Floats | float = 1.0) -> "Extent":
        """An input with `leeway` above 1 gets a box that much wider, and is in no ellipsoid."""
        low, high = _ranges(np.ascontiguousarray(inputs))
        half = np.where(high > low, (high - low) / 2, np.inf)
        sample = inputs[:: -(-len(inputs) // _SAMPLE_ROWS)]
        centre, shape = (low + high) / 2, np.zeros((len(low), 0))
        if 1 < len(low) <= min(MAX_JOINT_INPUTS, len(sample) / 10):
            centre, rates = sample.mean(axis=0), (leeway == 1) / half
            scaled = (sample - centre) * rates
            covariance = scaled.T @ scaled / len(sample) + 1e-4 * np.eye(len(low))
            shape = np.linalg.inv(np.linalg.cholesky(covariance)).T * rates[:, None]
            radius = np.linalg.norm((sample - centre) @ shape, axis=1).max()
            shape /= MARGIN * radius or 1.0
        return cls((low + high) / 2, MARGIN * leeway * half, centre, for_kernel(shape))

    def corners(self) -> Floats:
        """The lowest and the highest training value of each input."""
        half = np.nan_to_num(self.half_widths, posinf=0) / MARGIN
        return np.array([self.middle - half, self.middle + half])

    def excess(self, inputs: Floats) -> Floats:
        """How far out each row is: above 1 is far outside the training data."""
        excess = np.empty(len(inputs))
        rows, shape = for_kernel(inputs), for_kernel(self.shape)
        _excess(rows, self.middle, self.half_widths, self.centre, shape, excess)
        return excess


@dataclass(frozen=True)
class Reach:
    """The box and the ball, in a polynomial's own variables, within which it is trusted.

    A point beyond them is moved back to their edge, so that no high power takes over.
    """

    low: Floats
    high: Floats
    radius: float

    @classmethod
    def fit(cls, points: Floats, *, share: float = 1.0, margin: float = 1.0) -> "Reach":
        """Hold `share` of the points, and widen that by the factor `margin`."""
        low, high = _ranges(np.ascontiguousarray(points))
        middle, half = (low + high) / 2, margin * (high - low) / 2
        squares = np.einsum("ri,ri->r", points, points)
        radius = np.sqrt(
            squares.max() if share == 1 else np.quantile(squares, share, method="higher")
        )
        return cls(middle - half, middle + half, margin * float(radius))

    def hold(self, points: Floats) -> Floats:
        moved = np.array(points, np.float64, order="C")
        _hold(moved, self.low, self.high, self.radius)
        return moved

    def pull_back(self, gradients: Floats, points: Floats) -> Floats:
        """Gradients (rows, outputs, variables) at the held points, as gradients at `points`."""
        boxed = points.clip(self.low, self.high)[:, None]
        lengths = np.linalg.norm(boxed, axis=2, keepdims=True).clip(1e-300)
        along = (gradients * boxed).sum(axis=2, keepdims=True) * boxed / lengths / lengths
        outside = (gradients - along) * self.radius / lengths
        moved = np.where(lengths > self.radius, outside, gradients)
        return np.where(boxed == points[:, None], moved, 0.0)


def held(points: Floats, reach: Reach | None) -> Floats:
    return points if reach is None else reach.hold(points)


@kernel
def _ranges(rows: Floats) -> tuple[Floats, Floats]:
    low, high = rows[0].copy(), rows[0].copy()
    for r in range(len(rows)):
        for i in range(len(low)):
            value = rows[r, i]
            low[i] = value if value < low[i] else low[i]
            high[i] = value if value > high[i] else high[i]
    return low, high


@kernel
def _excess(
    rows: Floats, middle: Floats, halves: Floats, centre: Floats, shape: Floats, excess: Floats
) -> None:
    rates = 1 / halves
    for start in range(0, len(rows), 256):
        block = rows[start : start + 256]
        whitened = (block - centre) @ shape
        for r in range(len(block)):
            worst = 0.0
            for i in range(whitened.shape[1]):
                worst += whitened[r, i] ** 2
            worst = np.sqrt(worst)
            for i in range(len(middle)):
                worst = max(worst, abs(block[r, i] - middle[i]) * rates[i])
            excess[start + r] = worst


@kernel
def _hold(points: Floats, low: Floats, high: Floats, radius: float) -> None:
    for r in range(len(points)):
        square = 0.0
        for i in range(len(low)):
            points[r, i] = min(max(points[r, i], low[i]), high[i])
            square += points[r, i] ** 2
        if square > radius * radius:
            for i in range(len(low)):
                points[r, i] *= radius / np.sqrt(square)
