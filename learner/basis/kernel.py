"""Inner products of rows of a complete basis, without its terms.

K_m(x, y), the sum of H_S(x) H_S(y) over |S| = m, is the coefficient of t^m in the product over
the inputs of (the sum over k of t^k h_k(x) h_k(y)). Multiplying those series out costs n d^2 / 2,
for any family and any caps.
"""

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg.blas import dsyrk

from learner.arrays import Array, Floats, Ints
from learner.basis.recurrence import Recurrence
from learner.compiled import kernel
from learner.control import Control
from learner.parallel import dense_algebra, run_shards

_TILE = 256
_SHARD_ROWS = 128


def kernel_matrix(
    recurrence: Recurrence,
    degree: int,
    points: Floats,
    damping: float,
    control: Control,
    precision: DTypeLike = np.float64,
) -> Array:
    """The sum of damping^m K_m over m = 1..degree: a lower triangle in Fortran order."""
    table, caps = _table(recurrence, degree, points), np.minimum(recurrence.caps, degree)
    if degree == 1:  # all that a very wide table affords, and a plain matrix product
        with dense_algebra(table.size * len(points), control.threads):
            linear: Floats = dsyrk(damping, table[caps > 0, 1].T, lower=1)
        return linear.astype(precision, copy=False)
    table, matrix = table.astype(precision), np.zeros((len(points), len(points)), precision)
    weights = (damping ** np.arange(degree + 1.0)).astype(precision)

    def fill(shard: int) -> None:
        control.check_time()
        start = shard * _SHARD_ROWS
        _fill_rows(table, caps, weights, start, min(start + _SHARD_ROWS, len(points)), matrix)

    run_shards(fill, -(-len(points) // _SHARD_ROWS), control.threads())
    return matrix.T


def kernel_diagonal(recurrence: Recurrence, degree: int, points: Floats) -> Floats:
    """K_m(x, x) for m = 0..degree, as (rows, degree + 1)."""
    diagonal, caps = np.empty((len(points), degree + 1)), np.minimum(recurrence.caps, degree)
    for start in range(0, len(points), 4 * _TILE):
        part = slice(start, start + 4 * _TILE)
        squares = _table(recurrence, degree, points[part]) ** 2
        series = np.empty((degree + 1, squares.shape[2]))
        _multiply_series(squares, np.ones(squares.shape[:2]), caps, 0, squares.shape[2], series)
        diagonal[part] = series.T
    return diagonal


def _table(recurrence: Recurrence, degree: int, points: Floats) -> Floats:
    return np.ascontiguousarray(recurrence.values(points, degree).transpose(2, 0, 1))


@kernel
def _multiply_series(
    table: Array, factors: Array, caps: Ints, start: int, count: int, series: Array
) -> None:
    """Input j's series has the coefficients factors[j, k] table[j, k, start + r]."""
    series.fill(0)
    series[0].fill(1)
    for j in range(len(caps)):
        for m in range(len(series) - 1, 0, -1):
            for k in range(1, min(m, caps[j]) + 1):
                # Through these views the loop is vectorised; with 2-D indices it is not.
                factor, own = factors[j, k], table[j, k, start : start + count]
                total, lower = series[m], series[m - k]
                for r in range(count):
                    total[r] += factor * own[r] * lower[r]


@kernel
def _fill_rows(
    table: Array, caps: Ints, weights: Array, first: int, last: int, matrix: Array
) -> None:
    series = np.empty((len(weights), _TILE), table.dtype)
    factors = np.empty(table.shape[:2], table.dtype)
    for start in range(first, len(matrix), _TILE):
        count = min(_TILE, len(matrix) - start)
        for row in range(first, last):
            for j in range(table.shape[0]):
                for k in range(table.shape[1]):
                    factors[j, k] = table[j, k, row]
            _multiply_series(table, factors, caps, start, count, series)
            entries = matrix[row, start : start + count]
            for m in range(1, len(weights)):
                for r in range(count):
                    entries[r] += weights[m] * series[m, r]
