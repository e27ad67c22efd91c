"""An event in the label: a class, or one side of a threshold."""

import math
from dataclasses import dataclass

import numpy as np

from learner.arrays import Floats, Mask
from learner.diagnostics.response import Response
from learner.diagnostics.rows import Rows
from learner.errors import InvalidData, InvalidSpec, invalid_option
from learner.inputs.labels import known_labels
from learner.model import Model
from learner.spec import Label


@dataclass(frozen=True, kw_only=True)
class Event:
    """Give `below` or `above` for a regressor, and `label` for a classifier."""

    below: float | None = None
    above: float | None = None
    label: Label | None = None

    def check(self, model: Model) -> None:
        given = [name for name, value in vars(self).items() if value is not None]
        allowed = ("below", "above") if model.classes is None else ("label",)
        if len(given) != 1 or given[0] not in allowed:
            wanted = " or ".join(f"`{name}`" for name in allowed)
            detail = f"A {model.task} model needs {wanted}, and nothing else; got {given}."
            raise InvalidSpec("invalid_option", detail, given[-1] if given else allowed[0])
        if self.label is None and not math.isfinite(getattr(self, given[0])):
            raise invalid_option(given[0], "must be finite")
        if self.label is not None:
            self._place(model)

    @property
    def sign(self) -> float:
        """A real label's event is `sign` times (target - level) below 0."""
        return 1.0 if self.above is None else -1.0

    def level(self, rows: Rows) -> float:
        """The threshold, on the targets' scale."""
        threshold = self.below if self.above is None else self.above
        return float(np.clip(((threshold or 0.0) - rows.centre) / rows.scale, -1e100, 1e100))

    def happened(self, model: Model, rows: Rows) -> Mask:
        if self.label is None:
            return self.sign * (rows.targets[:, 0] - self.level(rows)) < 0
        place = self._place(model)
        if model.positive is None:
            return rows.targets[:, place] > 0
        return rows.targets[:, 0] > 0 if place == model.positive else rows.targets[:, 0] < 0

    def shortfall(self, response: Response, inputs: Floats) -> Floats:
        """Below 0 where the model predicts the event, and the higher the farther from that."""
        model = response.model
        if self.label is None:
            return self.sign * (response.values(inputs)[:, 0] - self.level(response.rows))
        margins, place = model.margins(model.scores(inputs)), self._place(model)
        if model.positive is None:
            behind: Floats = np.delete(margins, place, axis=1).max(axis=1) - margins[:, place]
            return behind
        return -margins if place == model.positive else margins

    def _place(self, model: Model) -> int:
        """Of the label among the classes."""
        try:
            return int(known_labels([self.label], model.classes, model.positive).values[0])
        except InvalidData:
            detail = f"The label {self.label!r} is not among the classes {model.classes!s:.300}."
            raise InvalidData("unknown_label", detail, "label") from None
