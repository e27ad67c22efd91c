"""The Cholesky factor of a symmetric matrix plus a diagonal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from learner.arrays import Array, Floats
from learner.compiled import kernel
from learner.errors import InvalidData
from learner.parallel import dense_algebra


@dataclass(frozen=True)
class Factor:
    """The matrix is `upper`^T `upper`.

    `least_pivot` is the least share of a column's square that the columns before it leave over.
    """

    upper: Array
    norms: Floats
    least_pivot: float

    @property
    def weak(self) -> bool:
        """Whether a column is all but a mix of the others, so that few digits are left."""
        return self.least_pivot < 1e-11

    @classmethod
    def of(
        cls, matrix: Array, diagonal: Floats, threads: Callable[[], int], shift: float = 0.0
    ) -> "Factor":
        """Factor the lower triangle of `matrix` + `diagonal`, in the matrix's own precision.

        The factor takes the place of a Fortran-ordered matrix's diagonal and upper triangle. The
        sum's diagonal is raised by the share `shift`, and by more until the factor exists.
        """
        matrix = np.asfortranarray(matrix)
        entries = matrix.diagonal() + diagonal.ravel()
        if not np.isfinite(entries).all():
            raise overflow_error()
        entries = np.where(entries > 0, entries, max(entries.max(), 1.0))  # an empty column
        single, most = matrix.dtype == np.float32, 1.0
        factorise, least_shift = (lapack.spotrf, 1e-6) if single else (lapack.dpotrf, 1e-13)
        with dense_algebra(len(matrix) ** 3 / 3, threads):
            while True:
                _mirror(matrix.T, entries * (1 + shift))
                upper, failed = factorise(matrix, clean=0, overwrite_a=1)
                if not failed:
                    break
                if shift > len(matrix):  # any finite Gram matrix is diagonally dominant by now
                    raise overflow_error()
                most, shift = 0.0, max(100 * shift, least_shift)
        least_pivot = min(most, float((upper.diagonal() ** 2 / entries).min()))
        return cls(upper, np.sqrt(entries)[:, None], least_pivot)

    def solve(self, right: Floats) -> Floats:
        single = self.upper.dtype == np.float32
        if right.shape[1] > 1:
            solution = (lapack.spotrs if single else lapack.dpotrs)(self.upper, right)[0]
        else:  # LAPACK would repack the whole factor for this one column
            divide = blas.strsv if single else blas.dtrsv
            half = divide(self.upper, right[:, 0], trans=1)
            solution = divide(self.upper, half, overwrite_x=1)[:, None]
        return np.asarray(solution, np.float64)


def solve_each(factors: list[Factor], right: Floats) -> Floats:
    """Each column of `right` by its own factor."""
    return np.hstack([factor.solve(right[:, k : k + 1]) for k, factor in enumerate(factors)])


def overflow_error() -> InvalidData:
    return InvalidData(
        "values_too_large",
        "Powers of these values overflow. Lower `degree`, or let `inputs` be 'auto', "
        "which rescales the columns.",
        "inputs",
    )


@kernel
def _mirror(matrix: Array, diagonal: Floats) -> None:
    """Copy the upper triangle to the lower, in tiles that stay in cache, and set the diagonal."""
    size, tile = len(matrix), 32
    for top in range(0, size, tile):
        for left in range(0, top + 1, tile):
            for i in range(top, min(top + tile, size)):
                for j in range(left, min(left + tile, i)):
                    matrix[i, j] = matrix[j, i]
    for i in range(size):
        matrix[i, i] = diagonal[i]
