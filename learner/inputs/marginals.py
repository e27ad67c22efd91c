"""The laws that a user may declare for a column."""

import numpy as np

from learner.arrays import Floats
from learner.basis.recurrence import Recurrence
from learner.errors import InvalidData, InvalidSpec
from learner.spec import Marginal

UNIFORM_END = np.sqrt(3.0)  # of the uniform law with mean 0 and variance 1


def declared_law(marginal: Marginal) -> tuple[float, float, str, Recurrence]:
    """Its mean and standard deviation, and the name and recurrence of its polynomials."""
    first, second = marginal.parameters
    if marginal.family == "normal":
        return first, second, "hermite", Recurrence.hermite(1)
    if marginal.family == "uniform":
        return (
            (first + second) / 2,
            (second - first) / 2 / UNIFORM_END,
            "legendre",
            Recurrence.legendre(1),
        )
    if second > 5 or abs(first) > 200:
        detail = f"The lognormal law of {marginal.column!r} is too wide: fit its logarithm instead."
        raise InvalidSpec("invalid_option", detail, "marginals")
    mean = np.exp(first + second**2 / 2)
    return (
        mean,
        mean * np.sqrt(np.expm1(second**2)),
        "stieltjes_wigert",
        Recurrence.lognormal(second),
    )


def check_support(marginal: Marginal, column: Floats) -> None:
    low, high = marginal.parameters
    outside = np.zeros(len(column), bool)
    if marginal.family == "uniform":
        margin = 1e-3 * (high - low)  # bounds such as 3.14 are typed short
        outside = (column < low - margin) | (column > high + margin)
    elif marginal.family == "lognormal":
        outside = column <= 0
    if outside.any():
        raise InvalidData(
            "outside_marginal",
            f"The column {marginal.column!r} holds {column[outside][0]:g}, which its declared "
            f"{marginal.family} law can't give. Correct the law or the cell.",
            "marginals",
        )
