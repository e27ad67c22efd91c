"""The law of the inputs: a change of variables, and the polynomials orthonormal after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr

from learner.arrays import Floats, Ints, Mask
from learner.basis.recurrence import Recurrence
from learner.errors import InvalidData, InvalidSpec
from learner.inputs.marginals import UNIFORM_END, check_support, declared_law
from learner.spec import MAX_DEGREE, InputLaw, Marginal

BOUNDED_LAWS = ("ranks", "boolean")
# Those whose variables are uncorrelated, with variance 1.
WHITE_LAWS = ("standard_normal", "gaussian", "boolean", "independent")

_RANK_KNOTS = 512
_ATOMS = 2048
_LOWEST_SCORE = 10.0
# Text files keep about six digits, so a direction with less spread than this is rounding.
_SINGULAR_VARIANCE = 1e-10


@dataclass(frozen=True)
class Law:
    """Variables are ((x - shift) / scale) @ mixing, where x is a rank if there are knots.

    `knots[i]` is two rows, values and their ranks, between which input i is interpolated. Variable
    j stands for the input `origins[j]`, and its polynomials are of the kind `families[j]`. For the
    inputs in `logged`, x is the logarithm.
    """

    name: InputLaw
    recurrence: Recurrence
    families: list[str]
    origins: Ints
    shift: Floats | None = None
    scale: Floats | None = None
    mixing: Floats | None = None
    knots: list[Floats] | None = None
    logged: Ints | None = None

    @property
    def is_affine(self) -> bool:
        return self.knots is None and self.logged is None

    def transform(self, inputs: Floats) -> Floats:
        if self.knots is not None:
            columns = zip(np.ascontiguousarray(inputs.T), self.knots, strict=True)
            inputs = np.array([np.interp(column, *knots) for column, knots in columns]).T
        if self.shift is None or self.scale is None:
            return inputs
        if self.logged is not None:
            inputs = np.array(inputs)
            inputs[:, self.logged] = np.log(np.maximum(inputs[:, self.logged], self._floors))
        points = np.subtract(inputs, self.shift, order="C")
        if self.mixing is not None:
            return points @ (self.mixing / self.scale[:, None])
        points /= self.scale
        return points

    def pull_back(self, gradients: Floats, inputs: Floats) -> Floats:
        """Gradients (rows, outputs, variables) as gradients in the inputs."""
        if self.mixing is not None:
            gradients = gradients @ self.mixing.T
        if self.scale is not None:
            gradients = gradients / self.scale
        if self.knots is not None:
            slopes = [
                np.r_[0, np.diff(ranks) / np.diff(values), 0][
                    np.searchsorted(values, column, "right")
                ]
                for column, (values, ranks) in zip(inputs.T, self.knots, strict=True)
            ]
            gradients = gradients * np.array(slopes).T[:, None]
        if self.logged is not None:
            own = inputs[:, None, self.logged]
            gradients[:, :, self.logged] /= np.where(own > self._floors, own, np.inf)
        return gradients

    @property
    def _floors(self) -> Floats:
        """What stands in for a value of 0 or less, which has no logarithm."""
        assert self.shift is not None and self.scale is not None
        floors: Floats = np.exp(self.shift - _LOWEST_SCORE * self.scale)[self.logged]
        return floors


def fit_law(
    name: InputLaw,
    inputs: Floats,
    weights: Floats,
    names: Sequence[str],
    marginals: Sequence[Marginal] = (),
    *,
    in_logs: bool = False,
) -> Law:
    """`names` are the inputs', for `marginals` and messages. `in_logs` is for lognormal ones."""
    count = inputs.shape[1]
    if name == "standard_normal":
        return Law(name, Recurrence.hermite(count), ["hermite"] * count, np.arange(count))
    weights = weights / weights.sum()
    if name == "gaussian":
        return _gaussian(inputs, weights)
    if name == "boolean":
        return _boolean(inputs, names)
    if name == "independent":
        return _independent(inputs, weights, names, marginals, in_logs)
    return _ranks(inputs, weights) if name == "ranks" else _standardized(inputs, weights)


def mean_and_spread(inputs: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Weighted means and standard deviations (exactly 0 for a constant), and centred inputs."""
    centred = inputs - inputs[0]
    offset = weights @ centred
    centred -= offset
    return inputs[0] + offset, np.sqrt(np.einsum("r,ri,ri->i", weights, centred, centred)), centred


def two_valued(inputs: Floats) -> Mask:
    ends: Mask = ((inputs == inputs.min(axis=0)) | (inputs == inputs.max(axis=0))).all(axis=0)
    return ends


def _gaussian(inputs: Floats, weights: Floats) -> Law:
    """Symmetric whitening, which keeps each variable as near its own column as can be."""
    mean, spread, centred = mean_and_spread(inputs, weights)
    scale = np.where(spread > 0, spread, 1.0)
    centred *= np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(centred.T @ centred / np.outer(scale, scale))
    rank = max(1, int(np.sum(values > _SINGULAR_VARIANCE * values[-1])))
    values, vectors = values[-rank:], vectors[:, -rank:]
    origins = np.arange(len(mean))
    if rank < len(mean):  # as many columns as there are dimensions, and the least alike
        origins = np.sort(qr(vectors.T, mode="r", pivoting=True)[1][:rank])
    left, _, right = np.linalg.svd(vectors[origins].T)
    mixing = vectors / np.sqrt(np.where(values > 0, values, 1.0)) @ left @ right
    recurrence = Recurrence.hermite(rank, MAX_DEGREE if spread.any() else 0)
    return Law("gaussian", recurrence, ["hermite"] * rank, origins, mean, scale, mixing)


def _boolean(inputs: Floats, names: Sequence[str]) -> Law:
    if len(others := np.flatnonzero(~two_valued(inputs))):
        raise InvalidData(
            "not_boolean",
            f"`inputs` is 'boolean', but the column {names[others[0]]!r} has more than two values.",
            "inputs",
        )
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    recurrence = Recurrence.hermite(len(low)).capped((high > low).astype(np.int64))
    scale = np.where(high > low, (high - low) / 2, 1.0)
    return Law(
        "boolean", recurrence, ["walsh"] * len(low), np.arange(len(low)), (low + high) / 2, scale
    )


def _standardized(inputs: Floats, weights: Floats) -> Law:
    """Hermite polynomials of standard scores.

    A two-valued input is scaled by its step: by its spread, a rare level would escape the penalty.
    """
    mean, spread, _ = mean_and_spread(inputs, weights)
    caps = _caps(inputs)
    scale = np.where(caps == 0, 1.0, spread)
    scale[caps == 1] = np.ptp(inputs[:, caps == 1], axis=0) / 2
    recurrence = Recurrence.hermite(len(mean)).capped(caps)
    return Law(
        "standardized", recurrence, ["hermite"] * len(mean), np.arange(len(mean)), mean, scale
    )


def _caps(inputs: Floats) -> Ints:
    """A column with k values has only k independent polynomials."""

    def steps(rows: Floats) -> Ints:
        counts: Ints = np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)
        return counts

    caps = steps(inputs[: 2 * MAX_DEGREE])
    caps[caps < MAX_DEGREE] = steps(inputs[:, caps < MAX_DEGREE])
    return np.minimum(caps, MAX_DEGREE)


def _atoms(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    values, places = np.unique(column, return_inverse=True)
    return values, np.bincount(places, weights).astype(np.float64)


def _ranks(inputs: Floats, weights: Floats) -> Law:
    """Mid-ranks, scaled so that a column without ties is uniform with variance 1."""
    knots, parts, families = [], [], []
    for column in inputs.T:
        values, masses = _atoms(column, weights)
        ranks = np.cumsum(masses) - masses / 2
        if len(values) > _RANK_KNOTS:
            near = np.searchsorted(ranks, np.linspace(0, 1, _RANK_KNOTS)).clip(0, len(ranks) - 1)
            heavy = np.flatnonzero(masses > 1 / _RANK_KNOTS)  # a tie keeps both of its neighbours
            kept = np.unique(np.r_[near, heavy - 1, heavy, heavy + 1].clip(0, len(ranks) - 1))
        else:
            kept = np.arange(len(values))
        knots.append(np.array([values[kept], ranks[kept]]))
        parts.append(Recurrence.legendre(1).capped(np.array([len(values) - 1])))
        families.append("legendre")
    count = len(knots)
    shift, scale = np.full(count, 0.5), np.full(count, 0.5 / UNIFORM_END)
    return Law(
        "ranks", Recurrence.stack(parts), families, np.arange(count), shift, scale, knots=knots
    )


def _independent(
    inputs: Floats,
    weights: Floats,
    names: Sequence[str],
    marginals: Sequence[Marginal],
    in_logs: bool,
) -> Law:
    mean, spread, _ = mean_and_spread(inputs, weights)
    scale = np.where(spread > 0, spread, 1.0)
    declared = {marginal.column: marginal for marginal in marginals}
    if unknown := sorted(declared.keys() - set(names)):
        detail = f"`marginals` names {unknown}, and the numeric features are {list(names)!s:.300}."
        raise InvalidSpec("unknown_column", detail, "marginals")
    parts, families, logged = [], [], []
    for place, name in enumerate(names):
        if name in declared:
            own = declared[name]
            check_support(own, inputs[:, place])
            if in_logs and own.family == "lognormal":
                own = replace(own, family="normal")
                logged.append(place)
            mean[place], scale[place], family, part = declared_law(own)
        else:
            values, masses = _pooled(
                *_atoms((inputs[:, place] - mean[place]) / scale[place], weights)
            )
            family, part = "empirical", Recurrence.empirical(values, masses, MAX_DEGREE)
        parts.append(part)
        families.append(family)
    # A power above a grid's levels would fit them alike, and be anything between them.
    recurrence = Recurrence.stack(parts).capped(_caps(inputs))
    law = Law("independent", recurrence, families, np.arange(len(mean)), mean, scale)
    return replace(law, logged=np.array(logged)) if logged else law


def _pooled(values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Pool close neighbours. Bins are narrow in mass and in length, so tails keep their shape."""
    if len(values) <= _ATOMS:
        return values, masses
    position = np.cumsum(masses) + (values - values[0]) / (values[-1] - values[0])
    bins = np.unique((position * _ATOMS).astype(np.int64), return_inverse=True)[1]
    pooled = np.bincount(bins, masses).astype(np.float64)
    return np.bincount(bins, masses * values) / pooled, pooled
