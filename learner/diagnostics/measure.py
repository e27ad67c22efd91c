"""The law that the figures hold under: its orthonormal polynomials, and draws from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from learner.arrays import Floats, Ints
from learner.basis.recurrence import Recurrence
from learner.diagnostics.report import MeasureName
from learner.diagnostics.rows import Rows
from learner.inputs.laws import Law, fit_law
from learner.inputs.marginals import UNIFORM_END
from learner.model import Model

N_GROUPS = 10
_PRIOR_SHARE = 1e-3  # keeps a rare value's polynomial defined when its one row is left out


@dataclass(frozen=True)
class Replicate:
    """The rows without one group, in variables that `recurrence` is orthonormal for."""

    recurrence: Recurrence
    points: Floats
    weights: Floats


@dataclass(frozen=True)
class Measure:
    """`known` if nothing in `law` was estimated; `independent` if the inputs are.

    The `empirical` measure is the rows themselves, and its `law` is only a change of variables.
    The model depends on the first `n_leading` variables alone, if that is not 0.
    """

    name: MeasureName
    law: Law
    rows: Rows
    known: bool = False
    independent: bool = False
    n_leading: int = 0

    @cached_property
    def points(self) -> Floats:
        return np.ascontiguousarray(self.law.transform(self.rows.inputs))

    def by_columns(self) -> "Measure":
        """For independent inputs: the same law, with a variable for each input."""
        if self.law.mixing is None:
            return self
        return replace(self, law=fit_law("standardized", self.rows.inputs, self.rows.weights, ()))

    def turned_to(self, model: Model) -> "Measure":
        """The same Gaussian, with the model's learned directions as its first variables."""
        law, count = self.law, self.dimension
        if self.name != "gaussian" or model.directions is None or not model.law.is_affine:
            return self
        corners = model.points(self.inputs_at(np.eye(count + 1, count, -1)))
        turn = np.linalg.qr(corners[1:] - corners[0], mode="complete")[0]
        if law.mixing is None:
            law = replace(law, shift=np.zeros(count), scale=np.ones(count), mixing=turn)
        else:
            law = replace(law, mixing=law.mixing @ turn)
        return replace(self, law=law, n_leading=model.directions.shape[1])

    def replicates(self, degree: int, n_points: int | None = None) -> Iterator[Replicate]:
        """All rows, then all but each group in turn. What was estimated is estimated again.

        `n_points` limits the points to the first rows; the law still rests on all of them.
        """
        law, by_columns = self.law, "empirical" in self.law.families
        sums = np.zeros(N_GROUPS)
        if not self.known:
            sums = self._polynomial_sums(degree) if by_columns else self._moment_sums()
        for left_out in range(-1, N_GROUPS):
            weights = self.rows.weights.copy()
            if left_out >= 0:
                weights[left_out::N_GROUPS] = 0
            mass = weights.sum()
            means = sums[np.arange(N_GROUPS) != left_out].sum(axis=0) / mass
            recurrence, points = law.recurrence, self.points[:n_points]
            if by_columns:
                recurrence = _reorthonormalised(recurrence, self._estimated, means)
            elif not self.known:
                points = _whitened(points, means, jointly=law.mixing is not None)
            yield Replicate(recurrence, points, weights / mass)

    def refitted(self, weights: Floats) -> "Measure":
        """As estimated from the rows with other weights."""
        rows = replace(self.rows, weights=weights / weights.sum())
        if self.law.mixing is None:
            return replace(self, rows=rows)
        local = fit_law("gaussian", self.points, weights, ())
        if len(local.origins) < len(self.law.origins):
            return self
        assert local.mixing is not None and local.scale is not None and local.shift is not None
        mixing = self.law.mixing @ (local.mixing / local.scale[:, None])
        law = replace(self.law, shift=self.inputs_at(local.shift[None])[0], mixing=mixing)
        return replace(self, law=law, rows=rows)

    @property
    def dimension(self) -> int:
        return len(self.law.origins)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.inputs_at(rng.standard_normal((count, self.dimension)))

    def inputs_at(self, normals: Floats) -> Floats:
        """The map that carries the standard normal to this law."""
        law = self.law
        if law.shift is None or law.scale is None:
            return normals
        if law.mixing is not None:
            return normals @ self._unmixing + law.shift
        if self.name == "boolean":
            return law.shift + np.copysign(law.scale * law.recurrence.caps, normals)
        inputs = np.empty_like(normals)
        for j, (family, own) in enumerate(zip(law.families, normals.T, strict=True)):
            if family == "empirical":
                values, chances = self._marginals[j]
                inputs[:, j] = values[np.searchsorted(chances[:-1], ndtr(own))]
            elif family == "stieltjes_wigert":
                sd = log_sd(law, j)
                inputs[:, j] = law.shift[j] * np.exp(sd * own - sd**2 / 2)
            else:
                standard = own if family == "hermite" else UNIFORM_END * (2 * ndtr(own) - 1)
                inputs[:, j] = law.shift[j] + law.scale[j] * standard
        if law.logged is not None:
            inputs[:, law.logged] = np.exp(inputs[:, law.logged])
        return inputs

    @cached_property
    def _unmixing(self) -> Floats:
        assert self.law.mixing is not None and self.law.scale is not None
        unmixing: Floats = np.linalg.pinv(self.law.mixing) * self.law.scale
        return unmixing

    @cached_property
    def _estimated(self) -> Ints:
        return np.flatnonzero(np.array(self.law.families) == "empirical")

    @cached_property
    def _marginals(self) -> dict[int, tuple[Floats, Floats]]:
        orders = {j: np.argsort(self.rows.inputs[:, j]) for j in self._estimated.tolist()}
        return {
            j: (self.rows.inputs[order, j], np.cumsum(self.rows.weights[order]))
            for j, order in orders.items()
        }

    def _moment_sums(self) -> Floats:
        """Weighted sums of x, and below them of x x': (groups, variables + 1, variables)."""
        sums = []
        for group in range(N_GROUPS):
            points, weights = self.points[group::N_GROUPS], self.rows.weights[group::N_GROUPS]
            sums.append(np.vstack([weights @ points, (points.T * weights) @ points]))
        return np.array(sums)

    def _polynomial_sums(self, degree: int) -> Floats:
        """Weighted sums of h(a) h(b) and of x h(a) h(b): (groups, 2, inputs, a, b)."""
        sums = []
        for group in range(N_GROUPS):
            points, weights = self.points[group::N_GROUPS], self.rows.weights[group::N_GROUPS]
            table = self.law.recurrence.values(points, degree).transpose(2, 0, 1)[self._estimated]
            weighted = (table * weights).transpose(0, 2, 1)
            sums.append([table @ weighted, (table * points.T[self._estimated, None]) @ weighted])
        return np.array(sums)


def log_sd(law: Law, place: int) -> float:
    """Of a lognormal input, from its mean and standard deviation."""
    assert law.scale is not None and law.shift is not None
    return float(np.sqrt(np.log1p((law.scale[place] / law.shift[place]) ** 2)))


def _whitened(points: Floats, moments: Floats, *, jointly: bool) -> Floats:
    """For points that are nearly white already, so that each variable stays near itself.

    The map is triangular, which keeps the span of the leading variables.
    """
    mean = moments[0]
    covariance = moments[1:] - np.outer(mean, mean)
    covariance = covariance if jointly else np.diag(covariance.diagonal())
    mixing = np.linalg.inv(np.linalg.cholesky(covariance + 1e-11 * np.eye(len(mean)))).T
    white: Floats = points @ mixing
    white -= mean @ mixing
    return white


def _reorthonormalised(base: Recurrence, places: Ints, sums: Floats) -> Recurrence:
    """If L L' is the Gram matrix of the old polynomials, L^-1 h are the new ones."""
    degree = sums.shape[-1] - 1
    eye, steps = np.eye(degree + 1), np.arange(degree)
    jacobi = base.centres[places, : degree + 1, None] * eye
    jacobi[:, steps, steps + 1] = jacobi[:, steps + 1, steps] = base.spreads[places, :degree]
    usable = np.arange(degree + 1) <= base.caps[places, None]
    shares = np.where(usable[:, :, None] & usable[:, None, :], 1 - _PRIOR_SHARE, 0.0)
    gram, products = (
        np.where(shares > 0, shares * own, 0.0) + (1 - shares) * prior
        for own, prior in zip(sums, (eye, jacobi), strict=True)
    )
    inverse = np.linalg.inv(np.linalg.cholesky(gram))
    jacobi = inverse @ products @ inverse.transpose(0, 2, 1)
    centres, spreads = base.centres.copy(), base.spreads.copy()
    centres[places, :degree] = jacobi[:, steps, steps]
    spreads[places, :degree] = jacobi[:, steps + 1, steps]
    return Recurrence(centres, spreads, base.caps)
