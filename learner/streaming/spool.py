"""A table's rows in a model's variables, on disk, to be read once for each pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from learner.arrays import Floats, Mask
from learner.inputs.labels import Labels, class_weights
from learner.model import Model
from learner.selection.recipe import Sample
from learner.spec import FitSpec

_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Block:
    """`share` is its part of the whole table's weight."""

    sample: Sample
    share: float


class Spool:
    def __init__(self, file: IO[bytes], model: Model, spec: FitSpec) -> None:
        self._file, self._model, self._spec = file, model, spec
        self._n_blocks = self.n_rows = 0
        # The weight of each class, among the rows that build (0) and those that judge (1).
        self._totals = np.zeros((2, len(model.classes or [None])))

    def write(self, inputs: Floats, values: Floats, weights: Floats, tested: Mask) -> None:
        model = self._model
        points = model.points(inputs) if self._spec.is_pinned else model.held_points(inputs)
        np.add.at(self._totals, (tested.astype(int), self._classes(values)), weights)
        rows = np.column_stack([points, values, weights, tested])[weights > 0]
        height = max(_BLOCK_CELLS // (rows.shape[1] + 4 * model.polynomial.outputs), 1)
        for start in range(0, len(rows), height):
            np.save(self._file, rows[start : start + height])
            self._n_blocks += 1
        self.n_rows += len(rows)

    def blocks(self, *, with_tested: bool) -> Iterator[Block]:
        model, totals = self._model, self._totals.sum(axis=0)
        every_class = self._labels(np.arange(len(totals), dtype=np.float64))
        factors = class_weights(every_class, totals, self._spec)
        whole = factors @ (totals if with_tested else self._totals[0])
        self._file.seek(0)
        for _ in range(self._n_blocks):
            rows = np.load(self._file)
            rows = rows if with_tested else rows[rows[:, -1] == 0]
            if len(rows):
                points, values = np.ascontiguousarray(rows[:, :-3]), rows[:, -3]
                weights = rows[:, -2] * factors[self._classes(values)]
                targets, recurrence = (
                    self._labels(values).targets(),
                    model.polynomial.basis.recurrence,
                )
                sample = Sample(model.law.name, recurrence, points, targets, weights)
                if total := float(weights.sum()):
                    yield Block(replace(sample, weights=weights / total), total / whole)

    def _classes(self, values: Floats) -> np.ndarray:
        return values.astype(int) if self._model.classes else np.zeros(len(values), int)

    def _labels(self, values: Floats) -> Labels:
        return Labels(values, np.ones(len(values), bool), self._model.classes, self._model.positive)
