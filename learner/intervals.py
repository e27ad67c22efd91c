"""95% intervals for shares and means of weighted rows."""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, stdtrit

from learner.arrays import Floats
from learner.reports import Estimate


def effective_rows(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def proportion(value: float, n_rows: float) -> Estimate:
    """Clopper and Pearson's interval, which holds for a handful of rows too."""
    value = min(max(value, 0.0), 1.0)
    hits, misses = value * n_rows, (1 - value) * n_rows
    low = betaincinv(hits, misses + 1, 0.025) if hits > 1e-9 else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if misses > 1e-9 else 1.0
    return Estimate(value, min(float(low), value), max(float(high), value))


def positive_mean(
    value: float, influence: Floats, weights: Floats, then: Callable[[float], float] = float
) -> Estimate | None:
    """An interval for a skewed positive mean, by Hall's cubic correction of the t statistic."""
    n_rows = effective_rows(weights)
    if n_rows < 1.5:
        return None
    size = float(np.abs(influence).max())
    if size == 0 or value == 0:
        return Estimate(*[then(value)] * 3)
    parts = weights * influence / size
    spread = np.sqrt((parts**2).sum())
    skew = max(float((parts**3).sum() / spread**3), 1e-6)
    error, quantile = size * spread * np.sqrt(n_rows / (n_rows - 1)), stdtrit(n_rows - 1, 0.975)
    error *= 1 + 8 / n_rows  # few rows understate the spread of a skewed loss
    above = -3 / skew * (np.cbrt(1 + skew * (-quantile - skew / 6)) - 1)
    # The plain logarithmic interval is wider where the sample has missed the tail.
    low = value * np.exp(-quantile * error / value)
    high = max(value + above * error, value * np.exp(min(quantile * error / value, 5)))
    ends = sorted([then(float(low)), then(float(high))])
    return Estimate(then(value), *ends)
