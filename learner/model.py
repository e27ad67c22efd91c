"""A fitted model: everything between a user's row and its prediction."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner import plain
from learner.arrays import Array, Floats, Ints, Mask
from learner.errors import InvalidData, invalid_option
from learner.inputs.encoding import VALUE, Encoder
from learner.inputs.extent import Extent, Reach, held
from learner.inputs.labels import Labels, known_labels
from learner.inputs.laws import Law
from learner.inputs.table import column_array, read_rows
from learner.inputs.weights import usable_rows
from learner.link import Link
from learner.polynomial import Polynomial
from learner.spec import Label, Task


@dataclass(frozen=True)
class Prediction:
    predictions: Array
    extrapolated: Mask
    probabilities: Floats | None = None
    scores: Floats | None = None
    gradients: Floats | None = None


@dataclass(frozen=True)
class Model:
    """cells -> `encoder` -> inputs -> `law` -> `directions` -> `reach` -> `polynomial` -> `link`.

    With two classes the polynomial codes `classes[positive]` as +1; with more it has an output
    for each class. A row beyond `extent` is extrapolated; beyond `trust`, its probabilities fade.
    A regressor's predictions keep within `bounds`, if it has them.
    """

    encoder: Encoder
    law: Law
    directions: Floats | None
    reach: Reach | None
    polynomial: Polynomial
    extent: Extent
    classes: list[Label] | None = None
    positive: int | None = None
    link: Link | None = None
    threshold: float | None = None
    trust: Extent | None = None
    bounds: Floats | None = None

    @cached_property
    def features(self) -> list[str]:
        return [feature.name for feature in self.encoder.features]

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def positive_label(self) -> Label | None:
        return self.classes[self.positive] if self.classes and self.positive is not None else None

    @property
    def positive_from(self) -> float | None:
        """The probability from which the positive label is predicted."""
        return None if self.positive is None else self.threshold or 0.5

    def facts(self) -> dict[str, Any]:
        """What a fit's summary says of its model, and clients build their requests from."""
        return {
            "task": self.task,
            "features": self.features,
            "classes": self.classes,
            "positive_label": self.positive_label,
            "threshold": self.positive_from,
        }

    def to_plain(self) -> dict[str, Any]:
        """Dicts, lists, arrays, strings and numbers alone, so that no rename strands a model."""
        return dict(plain.flatten(self))

    @classmethod
    def from_plain(cls, data: dict[str, Any]) -> "Model":
        return cls(**plain.restore(data))

    def smoothed(self, rho: float) -> "Model":
        """With the noise operator of its law applied to the polynomial; 1 changes nothing."""
        if not 0 <= rho <= 1:
            raise invalid_option("rho", f"must be from 0 to 1; got {rho!r}")
        resampling = self.law.name in ("independent", "ranks") and self.directions is None
        return replace(self, polynomial=self.polynomial.smoothed(rho, resampling=resampling))

    def read(self, table: Any) -> Floats:
        """A user's rows as numeric inputs."""
        return self.encoder.transform(read_rows(table, self.encoder.features))

    def read_labelled(self, table: Any, labels: Any, weights: Any) -> tuple[Floats, Labels, Floats]:
        """The inputs, labels and weights of those rows that have a label and some weight."""
        inputs = self.read(table)
        return usable_rows(inputs, known_labels(labels, self.classes, self.positive), weights)

    def points(self, inputs: Floats) -> Floats:
        """The polynomial's variables, before `reach` holds them."""
        points = self.law.transform(inputs)
        return points if self.directions is None else points @ self.directions

    def held_points(self, inputs: Floats) -> Floats:
        return held(self.points(inputs), self.reach)

    def scores(self, inputs: Floats) -> Floats:
        """(rows, outputs)."""
        scores = self.polynomial(self.held_points(inputs))
        if np.count_nonzero(np.isfinite(scores)) < scores.size:
            row = np.flatnonzero(~np.isfinite(scores).all(axis=1))[0] + 1
            detail = f"Row {row} is so far outside the training data that its prediction overflows."
            raise InvalidData("values_too_large", detail)
        return scores if self.bounds is None else scores.clip(*self.bounds)

    def probabilities(self, scores: Floats, inputs: Floats) -> Floats:
        """In the order of `classes`. Far outside the data they fade, but change no label."""
        if self.link is None or self.trust is None:
            detail = "A regression model has no probabilities; leave them out of `include`."
            raise InvalidData("not_a_classifier", detail, "include")
        chances, excess = self.link.probabilities(scores), self.trust.excess(inputs)
        far, threshold = excess > 1, self.threshold
        even = 1 / chances.shape[1] if threshold is None else np.array([1 - threshold, threshold])
        chances[far] = even + (chances[far] - even) / np.minimum(excess[far, None], 1e3) ** 2
        return chances[:, ::-1] if self.positive == 0 else chances

    def margins(self, scores: Floats) -> Floats:
        """Two classes: above 0 where the positive one is predicted. More: the largest wins."""
        if self.link is None or self.positive is None:
            return scores
        if self.threshold is None:
            return scores[:, 0] - self.link.cut
        return self.link.probabilities(scores)[:, 1] - math.nextafter(self.threshold, 0)

    def class_places(self, scores: Floats) -> Ints:
        margins = self.margins(scores)
        if self.positive is None:
            places: Ints = margins.argmax(axis=1)
            return places
        return np.where(margins > 0, self.positive, 1 - self.positive)

    def gradients(self, inputs: Floats) -> Floats:
        """Of the scores, in the columns' units: (rows, outputs, features). NaN for a category."""
        points = self.points(inputs)
        if self.reach is None:
            slopes = self.polynomial.gradients(points)
        else:
            slopes = self.reach.pull_back(
                self.polynomial.gradients(self.reach.hold(points)), points
            )
        if self.directions is not None:
            slopes = slopes @ self.directions.T
        slopes, own = self.law.pull_back(slopes, inputs), self.encoder.roles == VALUE
        if self.bounds is not None:
            slopes[_at_either(self.bounds, self.scores(inputs))] = 0
        gradients = np.zeros((*slopes.shape[:2], len(self.features)))
        gradients[:, :, self.encoder.categories] = np.nan
        gradients[:, :, self.encoder.sources[own]] = slopes[:, :, own]
        return gradients

    def predict(self, table: Any, include: Collection[str] = ()) -> Prediction:
        """`include` may hold "probabilities", "scores" and "gradients"."""
        cells = read_rows(table, self.encoder.features)
        inputs = self.encoder.transform(cells)
        scores, far = self.scores(inputs), self.extent.excess(inputs) > 1
        if self.bounds is not None:
            far |= _at_either(self.bounds, scores)
        if inputs is not cells:  # complete numbers pass through as they are
            far |= self.encoder.unfamiliar(cells)
        outputs = 0 if scores.shape[1] == 1 else slice(None)
        return Prediction(
            scores[:, 0] if self.classes is None else self._labels[self.class_places(scores)],
            far,
            self.probabilities(scores, inputs) if "probabilities" in include else None,
            scores[:, outputs] if "scores" in include else None,
            self.gradients(inputs)[:, outputs] if "gradients" in include else None,
        )

    @cached_property
    def _labels(self) -> Array:
        return column_array(self.classes)


def _at_either(bounds: Floats, scores: Floats) -> Mask:
    reached: Mask = (scores[:, 0] <= bounds[0]) | (scores[:, 0] >= bounds[1])
    return reached
