"""The labelled rows that the diagnostics read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.arrays import Floats
from learner.intervals import effective_rows
from learner.model import Model
from learner.selection.splits import canonical_rows

_FEWEST_SAMPLED, _MOST_SAMPLED, _MAX_CELLS = 5000, 200_000, 4_000_000


@dataclass(frozen=True)
class Rows:
    """In random order, with `weights` that sum to 1.

    `targets` (rows, outputs) is +1 or -1 for classes. For real labels it is (label - `centre`) /
    `scale`, so that no power of a label overflows or vanishes.
    """

    inputs: Floats
    targets: Floats
    weights: Floats
    classified: bool
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def read(
        cls, model: Model, table: Any, labels: Any, weights: Any, rng: np.random.Generator
    ) -> "Rows":
        inputs, known, masses = model.read_labelled(table, labels, weights)
        order, masses = canonical_rows(inputs, known.values, masses / masses.max())
        shuffle = rng.permutation(len(order))
        order, masses = order[shuffle], masses[shuffle] / masses.sum()
        inputs, targets = inputs.take(order, axis=0), known.targets()[order]
        if model.classes is not None:
            return cls(inputs, targets, masses, classified=True)
        centre = float(np.median(targets[:1001]))  # the mean of wild labels would round the rest
        scale = float(masses @ np.abs(targets[:, 0] - centre)) or 1.0
        return cls(inputs, (targets - centre) / scale, masses, False, centre, scale)

    def __len__(self) -> int:
        return len(self.inputs)

    def sampled(self) -> "Rows":
        """More rows would narrow the intervals by less than they cost."""
        count = _MAX_CELLS // self.inputs.shape[1]
        return self.first(int(np.clip(count, _FEWEST_SAMPLED, _MOST_SAMPLED)))

    def first(self, count: int) -> "Rows":
        if count >= len(self):
            return self
        weights = self.weights[:count] / self.weights[:count].sum()
        inputs, targets = self.inputs[:count], self.targets[:count]
        return replace(self, inputs=inputs, targets=targets, weights=weights)

    @property
    def outputs(self) -> int:
        return int(self.targets.shape[1])

    @cached_property
    def effective(self) -> float:
        return effective_rows(self.weights)

    @cached_property
    def means(self) -> Floats:
        means: Floats = self.targets[0] + self.weights @ (self.targets - self.targets[0])
        return means

    @cached_property
    def rarest(self) -> float:
        """About how many rows the rarest class has."""
        return float((1 - np.abs(self.means).max()) / 2 * self.effective)

    @cached_property
    def variances(self) -> Floats:
        return self.weights @ (self.targets - self.means) ** 2
