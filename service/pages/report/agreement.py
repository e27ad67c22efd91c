"""The model's answers against the plotted rows' labels: calibration, or predicted and observed."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from learner.arrays import Ints
from learner.intervals import effective_rows, proportion
from learner.reports import Estimate
from service.pages.report.canvas import BLUE, GREY, TALL, chart, padded
from service.pages.report.curves import columns
from service.pages.report.plotted_rows import PlottedRows

_N_BINS, _FEWEST_IN_A_BIN = 10, 20


@dataclass(frozen=True)
class Bin:
    """Rows of about the same probability: its mean, and how often it came true."""

    n_rows: int
    predicted: float
    observed: Estimate


def calibration(rows: PlottedRows) -> list[Bin]:
    """Of the positive label, or with three classes or more of each row's likeliest one."""
    positive = rows.model.positive
    claimed = rows.answers.argmax(axis=1) if positive is None else np.full(len(rows), positive)
    chances, hits = rows.answers[np.arange(len(rows)), claimed], rows.labels == claimed
    places = _merged(np.minimum((chances * _N_BINS).astype(int), _N_BINS - 1))
    bins = []
    for place in np.unique(places):
        inside = places == place
        weights = rows.weights[inside] / rows.weights[inside].sum()
        observed = proportion(float(weights @ hits[inside]), effective_rows(weights))
        bins.append(Bin(len(weights), float(weights @ chances[inside]), observed))
    return bins


def _merged(places: Ints) -> Ints:
    """Neighbouring thin bins are joined until they hold enough rows to say something."""
    counts = np.bincount(places, minlength=_N_BINS)
    joined, held = np.arange(_N_BINS), counts[0]
    for place in range(1, _N_BINS):
        if max(held, counts[place]) < _FEWEST_IN_A_BIN:
            joined[place], held = joined[place - 1], held + counts[place]
        else:
            held = counts[place]
    return joined[places]


def calibration_chart(bins: list[Bin]) -> Markup:
    predicted = [own.predicted for own in bins]
    observed, low, high = columns([own.observed for own in bins])

    def draw(axes: Axes) -> None:
        _diagonal(axes, 0, 1)
        axes.vlines(predicted, low, high, color=BLUE, alpha=0.45, linewidth=1.4)
        axes.plot(predicted, observed, "o", color=BLUE, markersize=5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))

    return chart("agreement", draw, TALL)


def prediction_chart(rows: PlottedRows) -> Markup:
    pairs = np.array([rows.answers[rows.points, 0], rows.labels[rows.points]])

    def draw(axes: Axes) -> None:
        _diagonal(axes, pairs.min(), pairs.max())
        axes.plot(*pairs, "o", color=BLUE, alpha=0.45, markersize=3.5, markeredgewidth=0)

    return chart("agreement", draw, TALL)


def _diagonal(axes: Axes, low: float, high: float) -> None:
    ends = padded(low, high)
    axes.plot(ends, ends, "--", color=GREY, linewidth=1)
    axes.set(xlim=ends, ylim=ends)
