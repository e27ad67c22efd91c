"""What every concept offers: membership, and what is known about it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from learner.arrays import Floats, Mask
from learner.errors import InvalidData, invalid_option
from learner.spec import MAX_DEGREE
from learner.theory.bounds import Space, sensitivity_per_area

MAX_DIMENSION = 10_000
MAX_PARAMETERS = 20_000_000
_BLOCK_CELLS = 2**21
_LARGEST = 1e6


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Of the function that is +1 inside and -1 outside. None where no exact value is known.

    `spectrum[m]` is the weight at degree m. `area` is never above `area_bound`.
    """

    area_bound: float
    area: float | None = None
    volume: float | None = None
    spectrum: list[float] | None = None
    total_influence: float | None = None


@dataclass(frozen=True, kw_only=True)
class Concept(ABC):
    """A set in standard Gaussian space, or in the cube {-1, +1}^dimension."""

    space: ClassVar[Space] = "gaussian"
    dimension: int

    def __post_init__(self) -> None:
        check_count("dimension", self.dimension, MAX_DIMENSION)
        self._check()

    def contains(self, points: ArrayLike) -> Mask:
        return self.margins(points) >= 0

    def margins(self, points: ArrayLike) -> Floats:
        """From 0 up inside, below 0 outside, and about the distance to the boundary in size."""
        rows = np.asarray(points, np.float64)
        if rows.ndim != 2 or rows.shape[1] != self.dimension:
            detail = f"Expected rows of {self.dimension} numbers; got shape {rows.shape}."
            raise InvalidData("invalid_rows", detail)
        n_blocks = len(rows) * self.n_faces // _BLOCK_CELLS + 1
        return np.concatenate([self._margins(block) for block in np.array_split(rows, n_blocks)])

    def facts(self, degree: int = 7) -> Facts:
        """The spectrum runs up to `degree`."""
        check_count("degree", degree, 10 * MAX_DEGREE, least=0)
        return self._facts(degree)

    def sensitivity_bound(self, delta: float) -> float:
        """NS(delta) is at most this."""
        check_delta(delta)
        facts = self.facts(0)
        area = facts.area_bound if facts.area is None else facts.area
        return min(area * sensitivity_per_area(self.space, delta), 0.5)

    @property
    def n_faces(self) -> int:
        """The passes over a point's coordinates that membership takes."""
        return 1

    @abstractmethod
    def _check(self) -> None: ...

    @abstractmethod
    def _margins(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _facts(self, degree: int) -> Facts: ...


def require(holds: object, field: str, complaint: str) -> None:
    if not holds:
        raise invalid_option(field, complaint)


def check_count(field: str, value: int, most: float, least: int = 1) -> None:
    whole = isinstance(value, int | np.integer) and least <= value <= most
    require(whole, field, f"must be a whole number from {least} to {most:,.0f}; got {value!r}")


def check_delta(delta: float) -> None:
    require(0 <= delta <= 1, "delta", f"must be from 0 to 1; got {delta!r}")


def numbers(
    field: str, values: ArrayLike, *shape: int, positive: bool = False, largest: float = _LARGEST
) -> Floats:
    """`values` as a checked array of this shape."""
    wanted = " x ".join(map(str, shape)) + " numbers" if shape else "a number"
    array = np.asarray(values, object)
    require(array.shape == shape, field, f"must be {wanted}")
    array = array.astype(np.float64)
    require((np.abs(array) <= largest).all(), field, f"must be finite, and within {largest:g}")
    least = 1 / _LARGEST
    require(not positive or (array >= least).all(), field, f"must be at least {least:g}")
    return array


def unit_rows(field: str, rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    require(lengths.all(), field, "can't be a vector of zeros")
    units: Floats = rows / lengths
    return units


def signed_spectrum(indicator_weights: Floats, volume: float) -> list[float]:
    """From the weights of a set's 0/1 indicator to those of its -1/+1 indicator."""
    return [(2 * volume - 1) ** 2, *(4 * indicator_weights[1:]).tolist()]
