"""The model's mean answer by the levels of its two leading categories or Booleans."""

from dataclasses import dataclass

import numpy as np

from learner.arrays import Floats, Mask
from learner.inputs.features import UNSEEN, Feature
from service.pages.report.formats import day, label, number, percent
from service.pages.report.material import Material
from service.pages.report.plotted_rows import PlottedRows

_MOST_DOWN, _MOST_ACROSS = 8, 4
_N_SHADES = 5


@dataclass(frozen=True)
class Cell:
    """`shade` is darker for a larger answer."""

    answer: str
    shade: int
    n_rows: int


@dataclass(frozen=True)
class LevelTable:
    """`across` is None with a single such column. `cut` says that rare levels are left out."""

    down: str
    across: str | None
    headings: list[str]
    rows: list[tuple[str, list[Cell | None]]]
    cut: bool


def level_table(material: Material, *, needed: bool) -> LevelTable | None:
    """Unless it is `needed`, only where such a column is among the two most important."""
    rows, features = material.rows, material.model.encoder.features
    if rows is None:
        return None
    ranked = material.ranked_features
    discrete = [place for place in ranked if _has_levels(features[place], rows.cells[:, place])]
    if not discrete or not (needed or discrete[0] in ranked[:2]):
        return None
    leading = [(features[place], _levels(features[place], rows.cells[:, place]))
               for place in discrete[:2]]  # fmt: skip
    (down, down_levels), *rest = sorted(leading, key=lambda pair: -len(pair[1]))
    across_levels = rest[0][1] if rest else [("", np.ones(len(rows), bool))]
    shown = _commonest(across_levels, _MOST_ACROSS)
    return LevelTable(
        down.name,
        rest[0][0].name if rest else None,
        [name for name, _ in shown],
        [
            (name, [_cell(rows, own & other) for _, other in shown])
            for name, own in _commonest(down_levels, _MOST_DOWN)
        ],
        len(down_levels) > _MOST_DOWN or len(across_levels) > _MOST_ACROSS,
    )


def _has_levels(feature: Feature, cells: Floats) -> bool:
    return feature.kind == "category" or len(np.unique(cells[~np.isnan(cells)])) == 2


def _levels(feature: Feature, cells: Floats) -> list[tuple[str, Mask]]:
    return [
        (_name(feature, value), np.isnan(cells) if np.isnan(value) else cells == value)
        for value in np.unique(cells).tolist()
    ]


def _commonest(levels: list[tuple[str, Mask]], count: int) -> list[tuple[str, Mask]]:
    order = np.argsort([-rows.sum() for _, rows in levels], kind="stable")
    return [levels[place] for place in sorted(order[:count])]


def _name(feature: Feature, value: float) -> str:
    if np.isnan(value):
        return "(missing)"
    if feature.kind == "category":
        return "(new level)" if value == UNSEEN else feature.levels[int(value)]
    if feature.kind == "date":
        return day(value)
    return label(bool(value) if feature.kind == "boolean" else value)


def _cell(rows: PlottedRows, inside: Mask) -> Cell | None:
    if not inside.any():
        return None
    model = rows.model
    mean = np.average(rows.answers[inside], axis=0, weights=rows.weights[inside])
    if model.classes is None:
        low, high = np.quantile(rows.answers, [0.02, 0.98])
        answer, strength = number(mean[0], 4), (mean[0] - low) / (high - low or 1.0)
    elif model.positive is None:
        answer, strength = (
            f"{label(model.classes[mean.argmax()])}, {percent(mean.max())}",
            mean.max(),
        )
    else:
        answer, strength = percent(mean[model.positive]), mean[model.positive]
    return Cell(answer, int(np.clip(strength * _N_SHADES, 0, _N_SHADES - 1)), int(inside.sum()))
