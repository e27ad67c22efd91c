"""Row weights, and the rows that count."""

from typing import Any

import numpy as np

from learner.arrays import Floats
from learner.errors import InvalidData
from learner.inputs.features import Feature
from learner.inputs.labels import Labels
from learner.inputs.table import column_array


def check_weights(weights: Any, n_rows: int, *, some: bool = True) -> Floats:
    """Row weights as numbers; all 1 where there are none. With `some`, not all may be 0."""
    if weights is None:
        return np.ones(n_rows)
    column = column_array(weights)
    if column.shape != (n_rows,):
        detail = f"Expected one weight for each of {n_rows} rows; got shape {column.shape}."
        raise InvalidData("invalid_weights", detail, "weight_column")
    values = Feature("weight").read(column)
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        detail = f"Row {bad[0] + 1} has the weight {values[bad[0]]}; give a number, 0 or more."
        raise InvalidData("invalid_weights", detail, "weight_column")
    if some and not values.any():
        detail = "Every sample weight is zero; at least one must be above zero."
        raise InvalidData("invalid_weights", detail, "weight_column")
    return values


def usable_rows(cells: Floats, labels: Labels, weights: Any) -> tuple[Floats, Labels, Floats]:
    """The rows that have a label and some weight, with those."""
    if len(labels.kept) != len(cells):
        detail = f"Got {len(cells):,} rows and {len(labels.kept):,} labels."
        raise InvalidData("invalid_labels", detail)
    masses = check_weights(weights, len(cells))[labels.kept]
    if len(masses) == len(cells) and masses.all():
        return cells, labels, masses
    used = check_weights(masses, len(masses)) > 0
    return cells[labels.kept][used], labels.with_values(labels.values[used]), masses[used]
