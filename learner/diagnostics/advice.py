"""What limits the model, and what to try next, in sentences made from the figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learner.diagnostics.analysis import LEAST_DEGREE
from learner.diagnostics.report import Diagnostics, Figures, Limit
from learner.diagnostics.residuals import Leftover
from learner.diagnostics.response import Response
from learner.inputs.suspects import FEW_OF_A_CLASS
from learner.reports import Estimate, Metrics

_SMALL_ERROR_SHARE = 0.02
_SMALL_VARIANCE_SHARE = 0.002
_OVERFIT = 1.25
_FEW_ROWS_PER_TERM = 20
_WORTHWHILE = 0.02
_IDLE_SHARE = 0.01
_VAGUE = 0.15
_NAMED = 5


@dataclass(frozen=True)
class _Errors:
    """The error rate, or the unexplained share of the variance; and that of a `constant`."""

    own: float
    held_out: Estimate | None
    constant: float
    small: float  # as good as none
    phrase: str

    @classmethod
    def of(cls, response: Response, metrics: Metrics | None) -> "_Errors":
        rows, model = response.checked, response.model
        if not rows.classified:
            r2 = metrics and metrics.r2
            left = Estimate(1 - r2.value, 1 - r2.high, 1 - r2.low) if r2 else None
            phrase = "leaves {} of the variance"
            return cls(float(response.unexplained[0]), left, 1.0, _SMALL_VARIANCE_SHARE, phrase)
        wrong = (response.inside(rows.inputs) != (rows.targets > 0)).any(axis=1)
        commonest = (1 + (rows.means if model.positive is None else np.abs(rows.means)).max()) / 2
        own, held_out = float(rows.weights @ wrong), metrics.error if metrics else None
        constant = 1 - commonest
        return cls(own, held_out, constant, _SMALL_ERROR_SHARE * constant, "gets {} wrong")

    def describe(self) -> str:
        said = f"The model {self.phrase.format(_percent(self.own))} on its own rows"
        return f"{said}, and {_percent(self.held_out.value)} held out" if self.held_out else said


def find_limit(
    response: Response, leftover: Leftover, metrics: Metrics | None
) -> tuple[Limit, list[str]]:
    errors, degree = _Errors.of(response, metrics), response.model.polynomial.basis.degree
    said, held_out, n_rows = errors.describe(), errors.held_out, len(response.rows)
    crowded = n_rows < _FEW_ROWS_PER_TERM * response.n_parameters
    rarest = response.rows.rarest
    if response.rows.classified and rarest < min(FEW_OF_A_CLASS, n_rows / 20):
        found = f"its rarest class has only about {rarest:.0f} of them"
        return "rows", [f"{said}. It is limited by rows: {found}.", "Add rows of that class."]
    if response.exact or (
        held_out.value <= errors.small if held_out else errors.own <= errors.small and not crowded
    ):
        return "nothing", [f"{said}: little is left for more rows or a higher degree to gain."]

    shares = {level: share for level, share in leftover.shares.items() if share >= _WORTHWHILE}
    if shares and errors.own > errors.small:
        higher = [level for level in shares if level > degree]
        level = min(higher or shares)
        step = (
            f"Try `degree` {level}."
            if higher
            else "Try a lower `alpha`, a higher `degree`, `subspace` 0 or `sparse` false."
        )
        found = f"a pattern of degree {level} makes up {_percent(shares[level])} of its residuals"
        return "degree", [f"{said}. It is limited by its terms of degree {degree}: {found}.", step]

    if held_out and held_out.high >= errors.constant and not crowded:
        said += ", which a constant may match"
    # So few errors are no sign of noise: the fit's own imprecision makes as many.
    slight = errors.own < min(response.n_parameters / n_rows, 10 * errors.small)
    overfit = crowded
    if held_out:
        overfit = held_out.value > _OVERFIT * errors.own and (crowded or held_out.low > errors.own)
    if slight or overfit:
        sizes = f"it has {response.n_parameters:,} parameters for {n_rows:,} rows"
        step = "More rows would help more than a higher degree; so may fewer columns."
        return "rows", [f"{said}. It is limited by rows: {sizes}.", step]
    return "noise", [
        f"{said}. It is limited by noise: its residuals show no "
        f"{'sizeable ' if leftover.shares else ''}pattern up to degree {leftover.searched}.",
        "Cleaner labels or new columns would help; more rows only if a finer pattern hides there.",
    ]


def remarks(report: Diagnostics) -> list[str]:
    """On the labels' degrees, and on the columns."""
    said = [_on_degrees(report), _on_idle_columns(report.classes or [report])]
    return [sentence for sentence in said if sentence]


def _on_degrees(report: Diagnostics) -> str | None:
    spectrum = report.spectrum or []
    if len(spectrum) < 2 or not (total := spectrum[0].tail.value):
        return None
    top = max(spectrum[1:], key=lambda own: own.weight.value)
    if top.weight.low <= 0:
        return None
    last = spectrum[: max(top.degree, LEAST_DEGREE) + 1][-1]
    said = (
        f"Degree {top.degree} holds {_share(top.weight, total)} of the labels' variance, and "
        f"{_share(last.tail, total)} lies above degree {last.degree} or is noise."
    )
    if report.volume and report.limited_by == "nothing" and last.tail.low > 0:
        said += " Any sharp boundary has such a tail, even one that the model has found."
    return said


def _on_idle_columns(targets: Sequence[Figures]) -> str | None:
    idle = [
        indices[0].name
        for indices in zip(*(figures.features or () for figures in targets), strict=True)
        if all(own.total.high < _IDLE_SHARE for own in indices)
    ]
    if not idle:
        return None
    more = f" and {len(idle) - _NAMED:,} more" if len(idle) > _NAMED else ""
    return (
        f"Given the other columns, each of these adds under {_IDLE_SHARE:.0%} of the fit's "
        f"variance, and one could be left out: {', '.join(idle[:_NAMED])}{more}."
    )


def _share(part: Estimate, total: float) -> str:
    """With its interval, where one figure would claim too much."""
    value, low, high = (min(own / total, 1) for own in (part.value, part.low, part.high))
    return _percent(value) if high - low <= _VAGUE else f"{value:.0%} ({low:.0%} to {high:.0%})"


def _percent(share: float) -> str:
    if share < 5e-5:
        return "under 0.01%" if share > 0 else "0%"
    return f"{share:.1%}" if share >= 0.01 else f"{share:.2%}"
