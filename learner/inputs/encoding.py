"""Cells to numeric inputs: categories become indicators, missing cells are filled and marked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learner.arrays import Floats, Ints, Mask, for_kernel
from learner.compiled import kernel
from learner.errors import InvalidData
from learner.inputs.features import UNSEEN, Feature
from learner.reports import Notice

_MAX_INDICATORS = 100
# What an input takes from its column, where it is not the indicator of a level.
VALUE, MISSING = -2, -3


def category_width(n_distinct: int) -> int:
    """The inputs that a category column becomes, at most."""
    return 1 if n_distinct <= 2 else min(n_distinct, _MAX_INDICATORS)


@dataclass(frozen=True)
class Encoder:
    """Input i reads the column `sources[i]` as `roles[i]` says: VALUE, MISSING, or a level's place.

    `fills` stand in where a cell says nothing: the median of a number, and for an indicator its
    mean, so that an unseen level is taken as an average one.
    """

    features: tuple[Feature, ...]
    sources: Ints
    roles: Ints
    fills: Floats

    @classmethod
    def fit(cls, features: list[Feature], cells: Floats) -> "Encoder":
        complete = check_cells(cells, features)
        # The median is only a stand-in, so an even sample of the rows serves.
        medians = np.sort(cells[:: max(1, len(cells) // 1000)], axis=0)
        inputs: list[tuple[int, int, float]] = []
        for source, feature in enumerate(features):
            column, sample = cells[:, source], medians[:, source]
            absent = 0.0 if complete else float(np.isnan(column).mean())
            if feature.kind == "category":
                inputs += [(source, *level) for level in _levels(column, len(feature.levels))]
            else:
                sample = np.sort(column[~np.isnan(column)]) if absent else sample
                inputs.append((source, VALUE, sample[len(sample) // 2] if len(sample) else 0.0))
            if 0 < absent < 1:
                inputs.append((source, MISSING, absent))
        sources, roles, fills = map(np.array, zip(*inputs, strict=True))
        return cls(tuple(features), sources, roles, fills)

    @cached_property
    def names(self) -> list[str]:
        def name(feature: Feature, role: int) -> str:
            if role == VALUE:
                return feature.name
            return (
                f"{feature.name} is missing"
                if role == MISSING
                else f"{feature.name}={feature.levels[role]}"
            )

        return [name(self.features[s], r) for s, r in zip(self.sources, self.roles, strict=True)]

    @cached_property
    def measured(self) -> Mask:
        """The inputs that are a column's own number or date."""
        amounts = np.array([feature.kind in ("number", "date") for feature in self.features])
        measured: Mask = (self.roles == VALUE) & amounts[self.sources]
        return measured

    @cached_property
    def _is_identity(self) -> bool:
        return len(self.roles) == len(self.features) and bool((self.roles == VALUE).all())

    @cached_property
    def categories(self) -> list[int]:
        return [place for place, own in enumerate(self.features) if own.kind == "category"]

    def transform(self, cells: Floats) -> Floats:
        if check_cells(cells, self.features) and self._is_identity:
            return cells
        own = cells[:, self.sources]
        absent = np.isnan(own)
        inputs = np.where(self.roles == VALUE, own, own == self.roles)
        unknown = absent | ((self.roles >= 0) & (own == UNSEEN))
        return np.where(self.roles == MISSING, absent, np.where(unknown, self.fills, inputs))

    def unfamiliar(self, cells: Floats) -> Mask:
        """The rows with a level that training never saw, or with gaps where it saw none."""
        absent = np.isnan(cells)
        marked = absent[:, self.sources[self.roles == MISSING]].any(axis=1)
        unseen = (cells[:, self.categories] == UNSEEN).any(axis=1)
        rows: Mask = unseen | (absent[:, self.sources].any(axis=1) & ~marked)
        return rows

    def without_idle(self, inputs: Floats) -> tuple["Encoder", Mask, list[Notice]]:
        """Drop the inputs that are constant, or that repeat an earlier one."""
        first_with: dict[int, int] = {}
        keep, notices = np.ones(inputs.shape[1], bool), []
        for place, column in enumerate(np.ascontiguousarray(inputs.T)):
            twin = first_with.setdefault(hash(column.tobytes()), place)
            if column.min() == column.max():
                keep[place], reason = False, ("constant_column", "is constant")
            elif twin != place and np.array_equal(column, inputs[:, twin]):
                keep[place], reason = False, ("duplicate_column", f"repeats {self.names[twin]!r}")
            feature = self.features[self.sources[place]]
            whole = self.roles[place] != MISSING and len(feature.levels) <= 2
            if whole and not keep[place]:
                detail = f"The column {feature.name!r} {reason[1]}, so the model ignores it."
                notices.append(Notice(reason[0], detail))
        keep[0] |= not keep.any()
        kept = Encoder(self.features, self.sources[keep], self.roles[keep], self.fills[keep])
        return kept, keep, notices


def _levels(column: Floats, n_levels: int) -> list[tuple[int, float]]:
    """The commonest levels, with their shares. Of two levels, one says it all."""
    counts = np.bincount(column[column >= 0].astype(np.int64), minlength=n_levels)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MAX_INDICATORS])
    chosen = commonest[-1:] if n_levels <= 2 else commonest
    return [(int(level), counts[level] / max(counts.sum(), 1)) for level in chosen]


def check_cells(cells: Floats, features: list[Feature] | tuple[Feature, ...]) -> bool:
    """False where cells are missing; an error where one is infinite or would overflow a square."""
    flat = for_kernel(cells.ravel(order="K"))
    if _sum_of_squares(flat) < 1e300:
        return True
    if len(huge := np.argwhere(np.abs(cells) > 1e140)):
        row, column = huge[0]
        raise InvalidData(
            "invalid_cell",
            f"Row {row + 1}, column {features[column].name!r}: {cells[row, column]} is infinity, "
            "or too large to compute with. Correct the cell, or leave it empty.",
        )
    return False


@kernel
def _sum_of_squares(values: Floats) -> float:
    total = 0.0
    for place in range(len(values)):
        total += values[place] * values[place]
    return total
