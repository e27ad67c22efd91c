"""The target column: which task it sets, and the targets and weights that solvers see."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from learner.arrays import Array, Floats, Ints, Mask
from learner.errors import InvalidData, InvalidSpec, invalid_option
from learner.inputs.features import Feature, is_free_text, is_missing, parses
from learner.inputs.spelling import folded
from learner.inputs.table import column_array
from learner.reports import Notice
from learner.spec import FitSpec, Label, Task

MAX_CLASSES = 500
_LARGEST_LABEL = 1e150  # its square must still be finite
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|index|key)$|[a-z](Id|ID)$")
_CLASSIFIER_OPTIONS = ("positive_label", "threshold", "class_weight")


@dataclass(frozen=True)
class Labels:
    """`values` are the `kept` rows' numbers, or their places in `classes`."""

    values: Floats
    kept: Mask
    classes: list[Label] | None = None
    positive: int | None = None
    warnings: tuple[Notice, ...] = ()

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.classes and self.positive is None else 1

    def with_values(self, values: Floats) -> "Labels":
        return Labels(values, np.ones(len(values), bool), self.classes, self.positive)

    def targets(self) -> Floats:
        """(rows, outputs): the numbers, or +1 for a row's class and -1 for the others."""
        if self.classes is None:
            return self.values[:, None]
        coded = np.arange(len(self.classes)) if self.positive is None else [self.positive]
        return np.where(self.values[:, None] == coded, 1.0, -1.0)


def encode_labels(column: Any, spec: FitSpec, name: str = "label") -> Labels:
    cells, kept = present_labels(column)
    warnings = unlabeled_notices(kept, name, drop=spec.drop_unlabeled)
    if cells.dtype.kind == "f":
        _check_finite(cells, kept, name)
    if spec.task == "regression" or (spec.task == "auto" and _looks_real(cells, name)):
        _refuse_classifier_options(spec, name)
        if cells.dtype.kind not in "biuf" and not any(map(_is_numeral, cells[:100])):
            found = f"{name!r} holds labels such as {cells[0]!r:.60}"
            raise invalid_option("task", f"is 'regression', but {found}. Leave `task` out")
        return Labels(_numbers(cells, kept, name), kept, warnings=warnings)

    classes, codes = _classes(cells)
    if len(classes) < 2:
        raise InvalidData(
            "one_class",
            f"The target {name!r} has only one class, {classes[0]!r}. "
            "Add rows of another class, or choose another `target`.",
            "target",
        )
    if is_free_text(len(classes), len(cells)):
        if all(map(_is_numeral, classes[:100])) and isinstance(classes[0], str):
            detail = f"The target {name!r} holds numbers as text, such as {classes[0]!r}."
            advice = "Give them without quotes, or set `task` to 'regression'."
            raise InvalidData("target_is_id", f"{detail} {advice}", "target")
        raise _id_error(name, len(classes), len(cells))
    if len(classes) > MAX_CLASSES:
        raise InvalidData(
            "too_many_classes",
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Merge rare classes, or set `task` to 'regression' if they are amounts.",
            "target",
        )
    positive = 1 if len(classes) == 2 else None
    for field in ("positive_label", "threshold"):
        if positive is None and getattr(spec, field) is not None:
            detail = f"`{field}` needs two classes, and {name!r} has {len(classes)}."
            raise InvalidSpec("invalid_option", detail, field)
    if spec.positive_label is not None:
        positive = _place(spec.positive_label, classes, "positive_label")
    labels = Labels(codes.astype(np.float64), kept, classes, positive, warnings)
    class_weights(labels, np.ones(len(codes)), spec)
    return labels


def known_labels(column: Any, classes: list[Label] | None, positive: int | None) -> Labels:
    """New rows' labels, coded as a fitted model's were. Rows without a label are dropped."""
    cells, kept = present_labels(column)
    warnings = unlabeled_notices(kept, "label", drop=True)
    if classes is None:
        return Labels(_numbers(cells, kept, "label"), kept, warnings=warnings)
    seen, codes = _classes(cells)
    places = np.array([_place(label, classes, "target") for label in seen], np.float64)
    return Labels(places[codes], kept, classes, positive, warnings)


def class_weights(labels: Labels, weights: Floats, spec: FitSpec) -> Floats:
    """What `class_weight` multiplies each row's weight by."""
    if labels.classes is None:
        return np.ones(labels.n_rows)
    codes = labels.values.astype(np.int64)
    totals = np.bincount(codes, weights, len(labels.classes))
    factors = np.ones(len(totals))
    if isinstance(spec.class_weight, Mapping):
        for label, factor in spec.class_weight.items():
            factors[_place(label, labels.classes, "class_weight")] = factor
    elif spec.class_weight == "balanced":
        np.divide(totals.mean(), totals, out=factors, where=totals > 0)
    if np.count_nonzero(totals * factors) < 2:
        detail = "The weights leave only one class. Give two classes a weight above zero."
        raise InvalidData("one_class", detail, "class_weight" if spec.class_weight else None)
    return factors[codes]


def present_labels(column: Any) -> tuple[Array, Mask]:
    cells = column_array(column)
    if cells.ndim != 1:
        raise InvalidData("invalid_labels", f"Expected one label a row; got shape {cells.shape}.")
    if cells.dtype.kind == "f":
        kept = ~np.isnan(cells)
        return cells[kept], kept
    if cells.dtype.kind in "biu":
        return cells, np.ones(len(cells), bool)
    kept = np.array([type(cell) is str or not is_missing(cell) for cell in cells.tolist()], bool)
    return column_array(cells[kept].tolist()), kept


def unlabeled_notices(kept: Mask, name: str, *, drop: bool) -> tuple[Notice, ...]:
    if not kept.any():
        raise InvalidData("missing_label", f"No row has a label in {name!r}.", "target")
    if kept.all():
        return ()
    listed = listed_rows(np.flatnonzero(~kept))
    if not drop:
        advice = "Fill it in, set `drop_unlabeled`, or choose another `target`."
        detail = f"The target {name!r} is missing (NaN) in {listed}. {advice}"
        raise InvalidData("missing_label", detail, "target")
    return (Notice("unlabeled_dropped", f"Dropped for lack of a label: {listed}."),)


def listed_rows(places: Ints) -> str:
    more = f" and {len(places) - 10:,} more" if len(places) > 10 else ""
    return ", ".join(f"row {place + 1}" for place in places[:10]) + more


def _check_finite(values: Floats, kept: Mask, name: str) -> None:
    if max(values.max(), -values.min()) > _LARGEST_LABEL:
        row = np.flatnonzero(kept)[np.argmax(np.abs(values))] + 1
        detail = (
            f"Row {row}, column {name!r}: a label can't be infinity, or above {_LARGEST_LABEL}."
        )
        raise InvalidData("invalid_cell", detail, "target")


def _numbers(cells: Array, kept: Mask, name: str) -> Floats:
    if cells.dtype.kind in "biuf":
        values = cells.astype(np.float64, copy=False)
    else:
        whole = np.full(len(kept), None, object)  # so that an error names the user's own row
        whole[kept] = cells
        read = Feature(name).read(whole)
        unlabeled_notices(~(kept & np.isnan(read)), name, drop=False)
        values = read[kept]
    _check_finite(values, kept, name)
    return values


def _is_numeral(cell: Any) -> bool:
    return parses(float, str(cell)) or isinstance(cell, bool | np.bool_)


def _looks_real(cells: Array, name: str) -> bool:
    if cells.dtype.kind not in "iuf":
        return False
    distinct = np.unique(cells)
    whole = bool((distinct % 1 == 0).all())
    if whole and len(distinct) == len(cells) > 2 and _ID_NAME.search(name):
        raise _id_error(name, len(distinct), len(cells))
    few = whole and len(distinct) <= 20 and len(cells) >= 10 * len(distinct)
    return not (few or len(distinct) == 2)


def _id_error(name: str, n_distinct: int, n_rows: int) -> InvalidData:
    return InvalidData(
        "target_is_id",
        f"The target {name!r} has {n_distinct:,} different values in {n_rows:,} rows, so it looks "
        "like an id. Choose another `target`, or set `task` to 'regression' if they are amounts.",
        "target",
    )


def _classes(cells: Array) -> tuple[list[Label], Ints]:
    if cells.dtype.kind in "biuf":
        distinct, codes = np.unique(cells, return_inverse=True)
        return distinct.tolist(), codes
    labels = [cell if isinstance(cell, Label) else str(cell) for cell in cells.tolist()]
    classes = sorted(set(labels), key=lambda label: (isinstance(label, str), label))
    places = {label: place for place, label in enumerate(classes)}
    return classes, np.array([places[label] for label in labels])


def _place(label: Label, classes: list[Label], field: str) -> int:
    """JSON keys are always text, so "1" and "true" also name the labels 1 and true."""
    if label in classes:
        return classes.index(label)
    for place, known in enumerate(classes):
        if str(label) in (str(known), str(known).removesuffix(".0")):
            return place
    alike = [
        place for place, known in enumerate(classes) if folded(str(known)) == folded(str(label))
    ]
    if len(alike) == 1:
        return alike[0]
    detail = f"`{field}` has the label {label!r}, which is not among the classes {classes!s:.300}."
    raise InvalidData("unknown_label", detail, field)


def _refuse_classifier_options(spec: FitSpec, name: str) -> None:
    given = [field for field in _CLASSIFIER_OPTIONS if getattr(spec, field) is not None]
    for field in [*given, *["loss"] * (spec.loss == "logistic")]:
        raise InvalidSpec(
            "invalid_option",
            f"`{field}` {getattr(spec, field)!r} is for classifiers, and {name!r} is fitted by "
            "regression. Leave it out, or set `task` to 'classification'.",
            field,
        )
