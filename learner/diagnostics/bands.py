"""Estimates in bulk. A band is an array whose last axis is (value, low, high)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from learner.arrays import Floats
from learner.intervals import effective_rows
from learner.reports import Estimate

Z = 1.959964
VALUE, LOW, HIGH = range(3)
_SKEW_MARGIN = 1.1  # Student's interval falls a little short for sums of squares


def band(value: ArrayLike, half_width: ArrayLike = 0.0) -> Floats:
    value, half_width = np.broadcast_arrays(value, half_width)
    return np.stack([value, value - half_width, value + half_width], axis=-1, dtype=np.float64)


def skewed_band(value: Floats, half_width: Floats) -> Floats:
    """For a sum of squares, whose standard error is small just when its estimate is."""
    ends = band(value, half_width)
    ends[..., HIGH] += half_width**2 / (2 * np.maximum(value, half_width).clip(1e-300))
    ends[..., HIGH] -= np.minimum(value, 0)
    return ends.clip(0)


def widened(ends: Floats, half_width: ArrayLike) -> Floats:
    """With another, independent error."""
    value = ends[..., VALUE]
    down, up = (np.hypot(ends[..., end] - value, half_width) for end in (LOW, HIGH))
    return np.stack([value, value - down, value + up], axis=-1)


def root_widened(ends: Floats, distance: ArrayLike) -> Floats:
    """For the squared norm of a function that may be off by `distance`."""
    wider: Floats = (np.sqrt(ends.clip(0)) + band(0.0, distance)).clip(0) ** 2
    wider[..., VALUE] = ends[..., VALUE]
    return wider


def moved(ends: Floats, value: ArrayLike) -> Floats:
    """With another value, and stretched to hold it."""
    return holding(band(np.broadcast_to(value, ends.shape[:-1])), ends)


def holding(ends: Floats, other: Floats) -> Floats:
    """Stretched to hold another band too."""
    low, high = np.minimum(ends, other)[..., LOW], np.maximum(ends, other)[..., HIGH]
    return np.stack([ends[..., VALUE], low, high], axis=-1)


def student(count: float) -> float:
    """The 97.5% quantile for a mean of `count` draws."""
    return float(stdtrit(max(count - 1, 1), 0.975))


def mean_band(values: Floats, weights: Floats | None = None) -> Floats:
    """Of the mean over the first axis, whose entries are independent."""
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean, count = np.tensordot(weights, values, 1), effective_rows(weights)
    variance = np.tensordot(weights**2, (values - mean) ** 2, 1) * count / max(count - 1, 0.1)
    return band(mean, student(count) * np.sqrt(variance))


def jackknife(replicates: Floats) -> tuple[Floats, Floats]:
    """From a statistic on all groups and then without each: its unbiased value and half width."""
    whole, others = replicates[0], replicates[1:]
    count = len(others)
    value = whole + (count - 1) * (whole - others.mean(axis=0))
    return value, _SKEW_MARGIN * student(count) * np.sqrt(count - 1) * others.std(axis=0)


def estimate(ends: Floats) -> Estimate:
    if not np.isfinite(ends).all():
        raise FloatingPointError("a figure overflowed")
    value, low, high = ends.tolist()
    return Estimate(value, min(low, value), max(high, value))


def as_band(found: Estimate) -> Floats:
    return np.array([found.value, found.low, found.high])
