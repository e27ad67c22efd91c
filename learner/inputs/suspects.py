"""Columns, classes and labels that would make a fit misleading. They are named, never dropped."""

import numpy as np

from learner.arrays import Floats
from learner.inputs.features import Feature
from learner.inputs.labels import Labels, listed_rows
from learner.inputs.laws import two_valued
from learner.reports import Notice

FEW_OF_A_CLASS = 20
_MOST_WILD_SHARE, _WILD_GAP, _FEWEST_VALUES = 0.05, 20.0, 10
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


def usual_range(values: Floats) -> tuple[float, float]:
    """The labels' range, less a few that lie beyond a gap many times as wide as all the rest."""
    ordered, few = np.sort(values), int(_MOST_WILD_SHARE * len(values))

    def last_usual(outward: Floats, other_end: float) -> float:
        spans, gaps = np.abs(outward[:-1] - other_end), np.abs(np.diff(outward))
        wild = (gaps > _WILD_GAP * spans) & (spans > 0)
        return float(outward[wild.argmax() if wild.any() else -1])

    if len(values) < _FEWEST_ROWS or len(np.unique(ordered[few : -few - 1])) < _FEWEST_VALUES:
        return float(ordered[0]), float(ordered[-1])
    low = last_usual(ordered[few::-1], ordered[-few - 1])
    return low, last_usual(ordered[-few - 1 :], low)


def wild_labels(labels: Labels) -> list[Notice]:
    """Such as the -999 of a failed run. `labels` are still in the user's order."""
    if labels.classes is not None:
        return []
    low, high = usual_range(labels.values)
    wild = (labels.values < low) | (labels.values > high)
    if not wild.any():
        return []
    rows = listed_rows(np.flatnonzero(labels.kept)[wild])
    detail = (
        f"The labels lie from {low:.6g} to {high:.6g}, but for values such as "
        f"{labels.values[wild][0]:.6g} in {rows}. Correct or remove those. Least squares would "
        "follow them, so `loss` 'auto' takes 'l1'; the metrics and diagnostics still count them."
    )
    return [Notice("wild_labels", detail)]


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
