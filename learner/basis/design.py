"""The design matrix of a basis at some points, as an operator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from learner.arrays import Array, Floats, Ints, for_kernel
from learner.basis import passes
from learner.basis.basis import Basis
from learner.parallel import configured_threads, run_shards

_NO_ROWS = np.empty((0, 1))
_NO_SUMS = np.empty(0)
_CACHE_BYTES = 2**19  # a block's features should stay in a core's own cache
_SHARD_WORK = 4_000_000  # multiplications that repay a hand-over to another thread
_MAX_SHARDS = 32
_SUMS_BYTES = 2**27
_SLAB_BYTES = 2**25


class Design(ABC):
    """A (rows, terms) matrix whose first column is 1.

    Coefficients are (terms, outputs). Row values are (rows, outputs), and weights may also be
    (rows, 1). A `precision` of float32 is about twice as fast and good to six digits.
    """

    n_rows: int
    n_terms: int
    threads: Callable[[], int]

    @abstractmethod
    def apply(self, coefficients: Floats, precision: DTypeLike = np.float64) -> Floats:
        """The matrix times `coefficients`: each row's scores."""

    @abstractmethod
    def transpose(self, values: Floats, precision: DTypeLike = np.float64) -> Floats:
        """The transposed matrix times `values`."""

    def normal(
        self, coefficients: Floats, weights: Floats, precision: DTypeLike = np.float64
    ) -> Floats:
        """The weighted Gram matrix times `coefficients`."""
        return self.transpose(weights * self.apply(coefficients, precision), precision)

    @abstractmethod
    def rows(self, rows: Ints | slice, scales: Floats, precision: DTypeLike = np.float64) -> Array:
        """Some rows of the matrix, each times its entry of `scales`, in Fortran order."""

    def slabs(
        self, weights: Floats, precision: DTypeLike = np.float64
    ) -> Iterator[tuple[Ints, Array]]:
        """The rows of positive weight, times their weights' roots, in pieces of bounded size."""
        kept = np.flatnonzero(weights)
        height = int(np.clip(_SLAB_BYTES // (8 * self.n_terms), 256, 2000))
        for start in range(0, len(kept), height):
            rows = kept[start : start + height]
            yield rows, self.rows(rows, np.sqrt(weights[rows]), precision)

    def column_sizes(self, weights: Floats, precision: DTypeLike = np.float64) -> Floats:
        """Roughly the Gram matrix's diagonal, as a column, from one pass with random signs."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (self.n_rows, 12))
        sums = self.transpose(np.sqrt(weights)[:, None] * signs, precision)
        sizes: Floats = (sums**2).mean(axis=1, keepdims=True)
        return np.where(sizes > 0, sizes, 1.0)


class DenseDesign(Design):
    """A matrix that is already in memory."""

    def __init__(self, matrix: Floats, threads: Callable[[], int] = configured_threads) -> None:
        self.matrix, self.threads = matrix, threads
        self.n_rows, self.n_terms = matrix.shape

    def apply(self, coefficients: Floats, precision: DTypeLike = np.float64) -> Floats:
        return self.matrix @ coefficients

    def transpose(self, values: Floats, precision: DTypeLike = np.float64) -> Floats:
        return self.matrix.T @ values

    def rows(self, rows: Ints | slice, scales: Floats, precision: DTypeLike = np.float64) -> Array:
        return np.asfortranarray(self.matrix[rows] * scales[:, None], precision)


class SplitDesign(Design):
    """The split operator. Its shards depend on the sizes alone, so threads change no result."""

    def __init__(
        self, basis: Basis, points: Floats, threads: Callable[[], int] = configured_threads
    ) -> None:
        self.basis, self.threads = basis, threads
        self.points = for_kernel(points)
        self.n_rows, self.n_terms = len(points), basis.n_terms

    def apply(self, coefficients: Floats, precision: DTypeLike = np.float64) -> Floats:
        scores = np.empty((self.n_rows, coefficients.shape[1]))
        if self.n_rows == 1 and precision is np.float64:
            # Planning blocks and shards would take several times as long as one row does.
            passes.sweep(
                self.points, self.basis.steps, self.basis.layout.program, 1, scores.shape[1],
                for_kernel(coefficients).ravel(), _NO_ROWS, scores, _NO_SUMS,
            )  # fmt: skip
        else:
            self._sweep(coefficients.shape[1], precision, coefficients, scores=scores)
        return scores

    def transpose(self, values: Floats, precision: DTypeLike = np.float64) -> Floats:
        return self._sweep(values.shape[1], precision, weights=values)

    def normal(
        self, coefficients: Floats, weights: Floats, precision: DTypeLike = np.float64
    ) -> Floats:
        return self._sweep(coefficients.shape[1], precision, coefficients, weights)

    def rows(self, rows: Ints | slice, scales: Floats, precision: DTypeLike = np.float64) -> Array:
        points = self.points[rows]
        matrix = np.empty((self.n_terms, len(points)), precision)
        steps, size = self.basis.steps.astype(precision), self._block_size(precision)
        passes.expand(points, steps, self.basis.layout.program, size, scales, matrix)
        return matrix.T

    def _block_size(self, precision: DTypeLike) -> int:
        row_bytes = len(self.basis.layout.features) * np.dtype(precision).itemsize
        # Where terms far outnumber features, adding up each block's sums is what must be rare.
        least = 2 if self.n_terms > 4 * len(self.basis.layout.features) else 1
        in_cache = min(max(_CACHE_BYTES // row_bytes // 64, least) * 64, 256)
        return max(1, min(in_cache, self.n_rows, _SUMS_BYTES // row_bytes))

    def _sweep(
        self,
        outputs: int,
        precision: DTypeLike,
        coefficients: Floats = _NO_SUMS,
        weights: Floats = _NO_ROWS,
        scores: Floats = _NO_ROWS,
    ) -> Floats:
        size, program = self._block_size(precision), self.basis.layout.program
        steps, flat = (
            self.basis.steps.astype(precision),
            np.array(coefficients, precision, order="C"),
        )
        weights = for_kernel(weights)
        length = self.n_terms * outputs if len(weights) else 0
        work = self.n_rows * (self.n_terms * outputs + 4 * len(self.basis.layout.features))
        n_blocks = -(-self.n_rows // size)
        most = min(
            work // _SHARD_WORK, n_blocks, _MAX_SHARDS, max(2, _SUMS_BYTES // (8 * length + 1))
        )
        n_shards = 1 << max(most.bit_length() - 1, 0)
        sums = np.zeros((n_shards, length))

        def run(shard: int) -> None:
            part = slice(*(n_blocks * edge // n_shards * size for edge in (shard, shard + 1)))
            passes.sweep(
                self.points[part], steps, program, size, outputs,
                flat.ravel(), weights[part], scores[part], sums[shard],
            )  # fmt: skip

        if n_shards == 1:
            run(0)
        else:
            run_shards(run, n_shards, self.threads())
        total: Floats = sums.sum(axis=0).reshape(-1, outputs)
        return total
