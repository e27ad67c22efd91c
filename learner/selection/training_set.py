"""A user's table and labels, read, checked and ready for any candidate."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.arrays import Floats, Ints
from learner.inputs.encoding import Encoder, check_cells
from learner.inputs.labels import Labels, class_weights, encode_labels
from learner.inputs.laws import Law, fit_law
from learner.inputs.suspects import rare_classes, suspect_columns, usual_range, wild_labels
from learner.inputs.table import read_table
from learner.inputs.weights import usable_rows
from learner.reports import Notice
from learner.selection.recipe import Sample
from learner.selection.splits import canonical_rows, first_copies, hold_out
from learner.spec import FitSpec, InputLaw


@dataclass(frozen=True)
class TrainingSet:
    """The encoder and the laws are fitted to all rows; they never see a label."""

    spec: FitSpec
    encoder: Encoder
    inputs: Floats
    labels: Labels
    row_weights: Floats
    warnings: list[Notice]
    n_rows: int  # before copies of a row were merged
    in_logs: bool = False
    _laws: dict[InputLaw, tuple[Law, Floats]] = field(default_factory=dict)

    @classmethod
    def read(
        cls, table: Any, column: Any, weights: Any, spec: FitSpec, target: str
    ) -> "TrainingSet":
        features, cells = read_table(table)
        labels = encode_labels(column, spec, target)
        warnings = list(labels.warnings)
        if not spec.is_pinned and (wild := wild_labels(labels)):
            warnings += wild
            spec = replace(spec, loss="l1") if spec.loss == "auto" else spec
        if texts := [feature.name for feature in features if feature.kind == "text"]:
            warnings.append(Notice("text_ignored", f"Left out as ids or free text: {texts}."))
        features = [feature for feature in features if feature.kind != "text"]

        if not spec.is_pinned or weights is not None or not labels.kept.all():
            check_cells(cells, features)  # while the rows still have the user's numbers
        cells, labels, weights = usable_rows(cells, labels, weights)
        n_rows = len(cells)
        warnings += rare_classes(labels)
        if not spec.is_pinned:
            warnings += suspect_columns(features, cells, labels)
            rows, weights = canonical_rows(cells, labels.values, weights)
            cells, labels = cells[rows], labels.with_values(labels.values[rows])
        encoder = Encoder.fit(features, cells)
        inputs = encoder.transform(cells)
        if spec.inputs == "auto" and not spec.marginals:
            encoder, kept, idle = encoder.without_idle(inputs)
            inputs = inputs if kept.all() else np.ascontiguousarray(inputs[:, kept])
            warnings += idle
        return cls(spec, encoder, inputs, labels, weights, warnings, n_rows)

    @cached_property
    def targets(self) -> Floats:
        return self.labels.targets()

    @cached_property
    def tamed_range(self) -> tuple[float, float]:
        """Wild labels are moved to its ends, wherever their size alone would decide."""
        low, high = usual_range(self.labels.values)
        if (low, high) == (self.labels.values.min(), self.labels.values.max()):
            return -np.inf, np.inf
        return low - (high - low) / 10, high + (high - low) / 10

    @cached_property
    def weights(self) -> Floats:
        """Row weights times class weights."""
        return self.row_weights * class_weights(self.labels, self.row_weights, self.spec)

    @cached_property
    def strata(self) -> Ints:
        classified = self.labels.classes is not None
        return (
            self.labels.values.astype(np.int64) if classified else np.zeros(len(self.inputs), int)
        )

    @cached_property
    def originals(self) -> Ints:
        return first_copies(self.inputs, self.labels.values)

    def hold_out(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        return hold_out(self.strata, self.weights, self.originals, rng)

    def with_logs(self) -> "TrainingSet | None":
        """The same rows, with lognormal columns as their logarithms; if the search may choose."""
        lognormal = any(own.family == "lognormal" for own in self.spec.marginals)
        free = lognormal and self.spec.degree is None
        return replace(self, in_logs=True, _laws={}) if free else None

    def law(self, name: InputLaw) -> Law:
        return self._law_and_points(name)[0]

    def sample(self, law: InputLaw, rows: Ints | slice, tolerance: float | None = None) -> Sample:
        fitted, points = self._law_and_points(law)
        return Sample(
            law, fitted.recurrence, points[rows], self.targets[rows], self.weights[rows],
            self._held_share, tolerance,
        )  # fmt: skip

    @cached_property
    def _held_share(self) -> float | None:
        """A rare class may live in the tails, so only a sliver of its count is moved in."""
        if self.labels.classes is None or self.spec.is_pinned:
            return None
        counts = np.bincount(self.strata)
        return 1 - 0.01 * float(counts[counts > 0].min()) / len(self.strata)

    def _law_and_points(self, name: InputLaw) -> tuple[Law, Floats]:
        if name not in self._laws:
            # A search weighs only the labels: its rows are the sample that it validates on.
            weights = self.row_weights if self.spec.is_pinned else np.ones(len(self.inputs))
            names, marginals = self.encoder.names, self.spec.marginals
            law = fit_law(name, self.inputs, weights, names, marginals, in_logs=self.in_logs)
            self._laws[name] = law, law.transform(self.inputs)
        return self._laws[name]
