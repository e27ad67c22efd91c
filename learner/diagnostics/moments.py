"""The labels' mean, variance and quantiles, and their spectrum in their own units."""

import numpy as np
from scipy.special import betaincinv

from learner.arrays import Floats
from learner.diagnostics.bands import (
    HIGH,
    LOW,
    VALUE,
    as_band,
    band,
    estimate,
    holding,
    mean_band,
    moved,
)
from learner.diagnostics.measure import Measure
from learner.diagnostics.report import DegreeWeight, Quantile
from learner.diagnostics.response import Response
from learner.diagnostics.rows import Rows
from learner.diagnostics.spectra.spectrum import Spectrum
from learner.intervals import effective_rows, positive_mean, proportion

LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_CLOSE_SHARE = 1e-3


def moments(rows: Rows, spectrum: Spectrum | None) -> tuple[Floats, Floats]:
    """Bands of the targets' means and variances: the spectrum's, or else the sample's."""
    if spectrum is not None and spectrum.mean is not None and spectrum.sharper:
        means = spectrum.mean.clip(-1, 1) if rows.classified else spectrum.mean
        variances = spectrum.tails[0]
    elif rows.classified:
        shares = [as_band(proportion((mean + 1) / 2, rows.effective)) for mean in rows.means]
        means = 2 * np.array(shares) - 1
    else:
        means = moved(mean_band(rows.targets, rows.weights), rows.means)
        squares, variance = (rows.targets[:, 0] - rows.means) ** 2, float(rows.variances[0])
        found = positive_mean(variance, squares - variance, rows.weights)
        variances = band([variance]) if found is None else as_band(found)[None]
        variances[:, HIGH] *= 1 + unseen_share(rows)
        if spectrum is not None and spectrum.mean is not None:
            means, variances = holding(means, spectrum.mean), holding(variances, spectrum.tails[0])
    if rows.classified:
        variances = 1 - squared(means)[:, [VALUE, HIGH, LOW]]
    return means, variances


def unseen_share(rows: Rows) -> float:
    """The largest share of one row in the variance. Upper ends allow for one more such row."""
    if rows.classified:
        return 0.0
    parts = rows.weights * (rows.targets[:, 0] - rows.means) ** 2
    return float(parts.max() / max(parts.sum(), 1e-300))


def squared(ends: Floats) -> Floats:
    nearest = np.clip(0, ends[..., LOW], ends[..., HIGH])
    return np.stack([ends[..., VALUE], nearest, np.abs(ends).max(axis=-1)], axis=-1) ** 2


def degree_weights(
    spectrum: Spectrum, output: int, mean: Floats, unit: float
) -> list[DegreeWeight]:
    """`mean` is in the labels' units, and `unit` is the square of the targets' scale."""
    weights = [squared(mean), *(unit * spectrum.weights[:, output])]
    return [
        DegreeWeight(degree, estimate(weight), estimate(unit * tail))
        for degree, (weight, tail) in enumerate(
            zip(weights, spectrum.tails[:, output], strict=True)
        )
    ]


def quantiles(response: Response, measure: Measure, rng: np.random.Generator) -> list[Quantile]:
    """Of a close fit under a known law, or else of the labels, at the levels that they bound."""
    rows, share = response.rows, float(response.unexplained[0])
    values, weights, doubt = rows.targets[:, 0], rows.weights, 0.0
    spare = 1 - response.n_parameters / len(rows)
    if measure.known and spare > 0.25 and share < _CLOSE_SHARE:
        sizes = response.batches(min(20_000, response.affordable(0.002, least=4000)))
        drawn = np.concatenate([response.tamed_values(measure.draw(rng, n))[:, 0] for n in sizes])
        if len(drawn) > len(rows):
            values, weights = drawn, np.full(len(drawn), 1 / len(drawn))
            doubt = 2 * float(np.sqrt(share * rows.variances[0])) / spare

    order, count, levels = np.argsort(values), effective_rows(weights), np.array(LEVELS)
    levels = levels[np.maximum(levels, 1 - levels) ** count < 0.025]
    below, above = levels * count, (1 - levels) * count
    chances = [levels, betaincinv(below, above + 1, 0.025), betaincinv(below + 1, above, 0.975)]
    places = np.searchsorted(np.cumsum(weights[order])[:-1], np.transpose(chances))
    ends = rows.centre + rows.scale * (values[order[places]] + band(0.0, doubt))
    return [
        Quantile(level, estimate(own)) for level, own in zip(levels.tolist(), ends, strict=True)
    ]
