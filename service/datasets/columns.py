"""A dataset's columns: their names, their types, and finding one by name."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import pyarrow as pa

from learner.inputs.spelling import folded
from service.errors import Invalid, TooLarge, counted, quoted
from service.storage.tables import DatasetRow

ColumnType = Literal["number", "category", "boolean", "date", "text"]

_MAX_NAME_LENGTH = 1000
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Column:
    """`n_distinct` is given for categories and text. Where they are many, it is an upper bound."""

    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int | None


def column_type(kind: pa.DataType) -> ColumnType:
    """Any text is a `category` here: its counts say whether it is free text."""
    if pa.types.is_string(kind):
        return "category"
    return "date" if pa.types.is_temporal(kind) else "boolean" if kind == pa.bool_() else "number"


def columns_of(dataset: DatasetRow) -> list[Column]:
    return [Column(**column) for column in dataset.columns]


def check_width(n_columns: int, max_columns: int) -> None:
    if n_columns > max_columns:
        raise too_many_columns(n_columns, max_columns)


def too_many_columns(n_columns: int, max_columns: int) -> TooLarge:
    return TooLarge(
        "too_many_columns",
        f"The table has {n_columns:,} columns, and the limit is {max_columns:,}. "
        "Each row must be one sample; if it is, raise HERMITE_MAX_COLUMNS.",
    )


def check_row_lengths(
    rows: Sequence[Sequence[object]], length: int, source: str, field: str
) -> None:
    if set(map(len, rows)) - {length}:
        index = next(index for index, row in enumerate(rows) if len(row) != length)
        raise Invalid(
            "ragged_rows",
            f"Row {index + 1} has {counted(len(rows[index]), 'cell')}, but {source} {length}. "
            "Every row needs the same number; send null for a missing cell.",
            f"{field}/{index}",
        )


def listed(names: Collection[str]) -> str:
    """The first few, for a message."""
    shown = ", ".join(map(quoted, islice(names, _NAMES_SHOWN))) or "none"
    return f"{shown}, ..." if len(names) > _NAMES_SHOWN else shown


def name_columns(given: Sequence[str], field: str) -> list[str]:
    """Blank names become x1, x2, ... by position; x1_ if another column is named x1."""
    names = [name.strip() for name in given]
    taken = set(names)
    for place, name in enumerate(names):
        if not name:
            names[place] = f"x{place + 1}{'_' * (f'x{place + 1}' in taken)}"
    if len(longest := max(names, key=len)) > _MAX_NAME_LENGTH:
        detail = f"The column name {quoted(longest)} is over the limit of {_MAX_NAME_LENGTH:,}"
        raise TooLarge("name_too_long", f"{detail} characters.", field)
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        detail = f"{count} columns are named {quoted(name)}. Give each a name of its own."
        raise Invalid("duplicate_column", detail, field)
    return names


class ColumnIndex:
    """An exact name wins; otherwise case and outer spaces are ignored, if one column fits."""

    def __init__(self, names: Sequence[str], among: str = "the dataset's columns") -> None:
        self._names = dict.fromkeys(names)
        self._among = among

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in self._names:
            groups[folded(name)].append(name)
        return groups

    def find(self, name: str, field: str) -> str:
        if name in self._names:
            return name
        matches = self._by_folded_name.get(folded(name), [])
        if len(matches) != 1:
            raise self._missing(name, field)
        return matches[0]

    def find_all(self, names: Sequence[str], field: str) -> list[str]:
        """A column for each of `names`, so that `t` never stands in for a missing `T` as well."""
        found = [self.find(name, field) for name in names]
        uses = Counter(found)
        for name, match in zip(names, found, strict=True):
            if match != name and uses[match] > 1:
                raise self._missing(name, field)
        return found

    def _missing(self, name: str, field: str) -> Invalid:
        detail = f"The column {quoted(name)} is not among {self._among}: {listed(self._names)}."
        return Invalid("unknown_column", detail, field)
