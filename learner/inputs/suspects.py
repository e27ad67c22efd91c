"""Columns and classes that would make a good score misleading. They are named, never dropped."""

import numpy as np

from learner.arrays import Floats
from learner.inputs.features import Feature
from learner.inputs.labels import Labels
from learner.inputs.laws import two_valued
from learner.reports import Notice

FEW_OF_A_CLASS = 20
_FEWEST_ROWS, _JUDGED_ROWS, _MOST_NOTICES = 30, 2000, 10


def suspect_columns(features: list[Feature], cells: Floats, labels: Labels) -> list[Notice]:
    """With a single column, or on the cube, either finding would be the point of the table."""
    step = -(-len(cells) // _JUDGED_ROWS)
    sample, values = cells[::step], labels.values[::step]
    if len(sample) < _FEWEST_ROWS or len(features) < 2 or two_valued(sample).all():
        return []
    notices = []
    for place, feature in enumerate(features):
        if _gives_away(sample[:, place], values, labels):
            detail = (
                f"The column {feature.name!r} alone gives the label in every row checked. "
                "If it is not known before the label is, leave it out with `ignore`."
            )
            notices.append(Notice("possible_leak", detail))
        elif feature.kind == "number" and _counts_rows(cells[:, place]):
            detail = (
                f"The column {feature.name!r} numbers the rows. If it is an id, leave it out with "
                "`ignore`: the model could learn the rows' order, which new rows won't follow."
            )
            notices.append(Notice("row_counter", detail))
    return notices[:_MOST_NOTICES]


def rare_classes(labels: Labels) -> list[Notice]:
    if labels.classes is None:
        return []
    counts = np.bincount(labels.values.astype(np.int64), minlength=len(labels.classes))
    return [
        Notice(
            "rare_class",
            f"The class {label!r} has only {count} of the {labels.n_rows:,} rows. The overall "
            "error says next to nothing about it, and more such rows are needed.",
        )
        for label, count in zip(labels.classes, counts.tolist(), strict=True)
        if count < min(FEW_OF_A_CLASS, counts.max() / 10)
    ][:_MOST_NOTICES]


def _gives_away(column: Floats, values: Floats, labels: Labels) -> bool:
    """A copy of a real label, or classes under other names."""
    if labels.classes is None:
        return bool(np.array_equal(column, values) and np.ptp(values))
    levels, places = np.unique(column, return_inverse=True)
    if not 1 < len(levels) <= len(labels.classes):
        return False
    return len(np.unique(places * len(labels.classes) + values)) == len(levels)


def _counts_rows(column: Floats) -> bool:
    """Whole numbers, all different and with few gaps."""
    if (column[:100] % 1).any() or not np.ptp(column) < 2 * len(column):
        return False
    return not (column % 1).any() and len(np.unique(column)) == len(column)
