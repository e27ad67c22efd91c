"""The sample of a dataset that the plots show, with what the model makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.arrays import Floats, Ints
from learner.inputs.labels import known_labels
from learner.inputs.table import read_rows
from learner.inputs.weights import check_weights
from learner.metrics import measure
from learner.model import Model
from learner.reports import Metrics
from service.errors import Invalid
from service.models.excerpts import excerpt_of
from service.models.stored_rows import StoredRows
from service.storage.blobs import Blobs
from service.storage.tables import DatasetRow

_MOST_POINTS, _POINTS_OF_A_CLASS = 800, 40
_FEWEST_ROWS, _MOST_ROWS = 200, 5000
_MOST_PARTS = 6
_MOST_PRODUCTS, _MOST_CELLS = 600_000_000, 2_000_000


@dataclass(frozen=True)
class PlottedRows:
    """In random order. `labels` are numbers, or places in the model's classes.

    `own` says that the model was fitted to this dataset. `parts` is how many of its stored files
    were read, and how many it has.
    """

    model: Model
    cells: Floats
    labels: Floats
    weights: Floats
    dataset_name: str | None
    dataset_size: int
    parts: tuple[int, int]
    own: bool

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def inputs(self) -> Floats:
        return self.model.encoder.transform(self.cells)

    @cached_property
    def points(self) -> Ints:
        """The rows that are drawn one by one. Rare classes come first, so that they show at all."""
        first = np.zeros(len(self), bool)
        if classes := self.model.classes:
            quota = min(_POINTS_OF_A_CLASS, _MOST_POINTS // len(classes))
            for place in range(len(classes)):
                first[np.flatnonzero(self.labels == place)[:quota]] = True
        return np.argsort(~first, kind="stable")[:_MOST_POINTS]

    @cached_property
    def answers(self) -> Floats:
        return answers(self.model, self.inputs)

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.model, self.inputs, self.labels, self.weights)


def answers(model: Model, inputs: Floats) -> Floats:
    """A regressor's predictions as one column, or a classifier's probabilities by class."""
    scores = model.scores(inputs)
    if model.classes is None:
        return scores
    return model.probabilities(scores, inputs)


def affordable_rows(model: Model) -> int:
    """How many rows one plot may have the model evaluate."""
    width = len(model.encoder.names) + model.polynomial.outputs
    return min(_MOST_PRODUCTS // model.polynomial.coefficients.size, _MOST_CELLS // width)


def read_plotted_rows(
    blobs: Blobs, dataset: DatasetRow, model: Model, spec: Mapping[str, Any], *, own: bool
) -> PlottedRows | None:
    """None if the parts that were read have no row with a label and a weight."""
    excerpt = excerpt_of(dataset, model.features, spec)
    # Parts from end to end, since files are often sorted.
    places = np.unique(np.linspace(0, len(dataset.parts) - 1, _MOST_PARTS).round().astype(int))
    keys = [dataset.parts[place].key for place in places]
    sample = StoredRows(blobs, replace(excerpt, keys=keys)).whole()

    usable = sample.y.is_valid().to_numpy()
    if sample.weights is not None:
        usable = usable & (sample.weights.to_numpy() != 0)
    if not usable.any():
        if own:
            return None
        raise Invalid("missing_label", f"No row has a label in {excerpt.target!r}.", "dataset_id")
    count = int(np.clip(affordable_rows(model), _FEWEST_ROWS, _MOST_ROWS))
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:count]
    table = sample.X.take(chosen)
    labels = known_labels(sample.y.take(chosen), model.classes, model.positive)
    weights = check_weights(
        None if sample.weights is None else sample.weights.take(chosen), len(chosen)
    )
    return PlottedRows(
        model,
        read_rows(table, model.encoder.features)[labels.kept],
        labels.values,
        weights[labels.kept] / weights.max(),
        dataset.name,
        dataset.n_rows,
        (len(keys), len(dataset.parts)),
        own,
    )
