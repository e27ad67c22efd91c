"""What a solver is given, and what it returns."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from learner.arrays import Array, Floats, Ints
from learner.basis.costs import Shape, cholesky_seconds
from learner.basis.design import Design, SplitDesign
from learner.basis.gram import shape_of
from learner.control import Control
from learner.reports import SolverReport

# A problem whose Gram matrix and factor take less than this is solved to rounding error.
SMALL_SECONDS = 2.5e-3


class LastMatrices:
    """Keeps the latest Gram, kernel or Hessian matrices between fits to the same rows."""

    def __init__(self) -> None:
        self.key: Hashable = None
        self._kept: list[tuple[Array, Array]] = []

    def get(self, key: Hashable, build: Callable[[], Iterable[Array]]) -> list[Array]:
        if key != self.key:
            self.clear()  # free them before the next are built
            self._kept, self.key = [(own, own.diagonal().copy()) for own in build()], key
        for matrix, diagonal in self._kept:  # the last factor has taken its place
            np.fill_diagonal(matrix, diagonal)
        return [matrix for matrix, _ in self._kept]

    def clear(self) -> None:
        self.key, self._kept = None, []


@dataclass(frozen=True)
class Problem:
    """Minimise the sum of `weights` times the rows' losses, plus the sum of `penalty` c^2.

    `targets` is (rows, outputs), and `weights` sum to 1. The penalty is `alpha` times `roughness`;
    where it is 0 and many fits are equally good, the least rough one is wanted. Matrices are
    built and factored in `precision`.
    """

    design: Design
    targets: Floats
    weights: Floats
    alpha: float
    roughness: Floats
    last: LastMatrices = field(default_factory=LastMatrices)
    precision: DTypeLike = np.float64

    @cached_property
    def penalty(self) -> Floats:
        return self.alpha * self.roughness[:, None]

    @property
    def gram_key(self) -> Hashable:
        own = self.design.basis.layout if isinstance(self.design, SplitDesign) else self.design
        return own, np.dtype(self.precision)

    @property
    def outputs(self) -> int:
        return int(self.targets.shape[1])

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.design)

    @cached_property
    def factor_seconds(self) -> float:
        return self.shape.gram(self.design.n_rows) + cholesky_seconds(self.design.n_terms)

    @property
    def pass_seconds(self) -> float:
        return self.shape.one_way_pass(self.design.n_rows, self.outputs)

    @property
    def is_small(self) -> bool:
        return self.factor_seconds < SMALL_SECONDS

    def factors_fit(self, memory: int, count: int = 1) -> bool:
        """Whether `count` Cholesky factors fit in `memory`."""
        return 8 * self.design.n_terms**2 * count < 0.6 * memory

    def can_factor(self, control: Control, count: int = 1, rounds: int = 1) -> bool:
        """Whether memory and time allow `rounds` of `count` factors: none can be cut short."""
        seconds = rounds * count * self.factor_seconds
        return self.factors_fit(control.memory, count) and seconds < max(control.seconds_left, 0.05)

    def zeros(self) -> Floats:
        return np.zeros((self.design.n_terms, self.outputs))


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    report: SolverReport


class IllConditioned(Exception):
    """The Gram matrix has lost too many digits: the problem wants other coordinates."""


def roughness_by_degree(degrees: Ints, damping: float) -> Floats:
    """1 / damping^degree, but 0 for the constant, which is free."""
    return np.where(degrees > 0, damping ** -degrees.astype(np.float64), 0.0)
