"""The model as a function to be probed, on the scale of the rows' targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learner.arrays import Floats, Mask
from learner.basis.costs import Shape
from learner.diagnostics.rows import Rows
from learner.model import Model

_CHECKED_ROWS = 20_000
_EXACT_SHARE = 1e-10
_BATCH_CELLS = 2**20
_VERY_LONG = 0.25


@dataclass(frozen=True)
class Response:
    model: Model
    rows: Rows

    def values(self, inputs: Floats) -> Floats:
        """The expected targets: (points, outputs)."""
        model, scores = self.model, self.model.scores(inputs)
        if model.link is None:
            return (scores - self.rows.centre) / self.rows.scale
        return 2 * model.link.probabilities(scores)[:, -self.rows.outputs :] - 1

    def tamed_values(self, inputs: Floats) -> Floats:
        """Held near the labels' range: a high degree explodes where it has seen no row."""
        values = self.values(inputs)
        return values if self.exact else values.clip(*self._range)

    def inside(self, inputs: Floats) -> Mask:
        """Where each output's class is predicted."""
        model, scores = self.model, self.model.scores(inputs)
        if model.positive is None:
            chosen: Mask = scores.argmax(axis=1)[:, None] == np.arange(self.rows.outputs)
            return chosen
        return model.margins(scores)[:, None] > 0

    def signs(self, inputs: Floats) -> Floats:
        return np.where(self.inside(inputs), 1.0, -1.0)

    def in_variables(self) -> tuple["Response", Callable[[Floats], Floats]]:
        """The same function of inputs that are scaled or ranked already, and the map to those.

        It is far cheaper to probe one column at a time.
        """
        law = self.model.law
        if law.mixing is not None or law.shift is None:
            return self, lambda inputs: inputs
        bare = replace(
            self.model, law=replace(law, shift=None, scale=None, knots=None, logged=None)
        )
        rows = replace(self.rows, inputs=law.transform(self.rows.inputs))
        return Response(bare, rows), law.transform

    @cached_property
    def checked(self) -> Rows:
        """The rows that the model is compared with."""
        return self.rows.first(min(_CHECKED_ROWS, self.affordable(0.05, least=2000)))

    @cached_property
    def fitted(self) -> Floats:
        return self.values(self.checked.inputs)

    @cached_property
    def unexplained(self) -> Floats:
        """The residuals' share of each output's variance."""
        rows = self.checked
        errors: Floats = rows.weights @ (rows.targets - self.fitted) ** 2
        errors /= rows.variances.clip(1e-12)
        return errors

    @cached_property
    def exact(self) -> bool:
        """Whether real labels are this very polynomial, with rows to spare that show it."""
        spare = len(self.rows) > self.n_parameters + 2
        return not self.rows.classified and spare and bool(self.unexplained[0] < _EXACT_SHARE)

    @property
    def n_parameters(self) -> int:
        """For each output."""
        directions = self.model.directions
        return self.model.polynomial.basis.n_terms + (0 if directions is None else directions.size)

    @cached_property
    def seconds_per_point(self) -> float:
        """From sizes alone, so that the same model is always probed at the same points."""
        model, count, outputs = self.model, self.rows.inputs.shape[1], self.rows.outputs
        seconds = Shape.of(model.polynomial.basis).one_way_pass(10**6, outputs) / 10**6
        per_input = 6e-8 if model.law.knots else 3e-9 if model.law.shift is None else 6e-9
        seconds += 2e-8 * outputs + count * per_input
        return float(seconds + (0 if model.law.mixing is None else 5e-11 * count**2))

    def affordable(self, seconds: float, least: int) -> int:
        """How many points can be evaluated in about this time.

        `least` are taken even so, or a quarter of them where they would take very long.
        """
        least = int(np.clip(_VERY_LONG / self.seconds_per_point, least // 4, least))
        return max(least, int(seconds / self.seconds_per_point))

    def batches(self, count: int, points_each: int = 1) -> list[int]:
        """Sizes that sum to `count`, each small in memory."""
        cells = points_each * (self.rows.inputs.shape[1] + self.rows.outputs)
        size = max(1, _BATCH_CELLS // cells)
        return [min(size, count - start) for start in range(0, count, size)]

    @cached_property
    def _range(self) -> tuple[float, float]:
        low, high = float(self.rows.targets.min()), float(self.rows.targets.max())
        return low - (high - low) / 2, high + (high - low) / 2
