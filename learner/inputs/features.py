"""One column: which kind it is, and its cells as numbers.

Numbers stay as they are, Booleans are 0 and 1, dates are days since 1970, a category is its
level's place, and a missing cell is NaN.
"""

import datetime
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from learner.arrays import Array, Floats
from learner.errors import InvalidCell, InvalidData
from learner.inputs.spelling import folded

Kind = Literal["number", "boolean", "date", "category", "text"]

UNSEEN = -1.0  # a level that training never saw
_MISSING_WORDS = frozenset({"", "?", "na", "n/a", "nan", "null", "none"})
_BOOLEAN_WORDS = {"true": 1.0, "false": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_FEW_LEVELS = 20


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str, float]:
        """By a spelling without case or outer spaces, where only one level has it."""
        counts = Counter(map(folded, self.levels))
        return {folded(own): code for own, code in self._codes.items() if counts[folded(own)] == 1}

    def read(self, column: Array) -> Floats:
        if self.kind != "category" and column.dtype.kind in "biuf":
            numbers = column.astype(np.float64)
            if self.kind != "boolean" or np.isin(numbers[numbers == numbers], (0, 1)).all():
                return numbers
        if self.kind == "date" and column.dtype.kind == "M":
            days: Floats = (column - np.datetime64(0, "s")) / np.timedelta64(1, "D")
            return days
        cells = column.tolist()
        if self.kind == "number" and all_of(cells, int | float | None):
            with suppress(OverflowError):
                return np.array(cells, np.float64)
        if all_of(cells, str | bool | None):
            with suppress(ValueError, OverflowError):  # the loop below names the row
                known = {cell: self._read_cell(cell) for cell in set(cells)}
                return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = self._read_cell(cell)
            except (ValueError, OverflowError, TypeError) as error:
                place = f"Row {row + 1}, column {self.name!r}: {cell!r:.60} is not a {self.kind}"
                if isinstance(error, TypeError):
                    raise InvalidCell("invalid_cell", f"{place} ({error}).") from None
                form = " as in 2024-01-31" if self.kind == "date" else ""
                advice = f"Correct the cell{form}, or leave it empty."
                raise InvalidData("invalid_cell", f"{place}. {advice}") from None
        return values

    def _read_cell(self, cell: Any) -> float:
        if is_missing(cell):
            return np.nan
        if self.kind == "category":
            level = _level(cell)
            return self._codes.get(level, self._loose_codes.get(folded(level), UNSEEN))
        if isinstance(cell, str):
            word = cell.strip().lower()
            if word in _MISSING_WORDS:
                return np.nan
            if self.kind == "boolean" and word in _BOOLEAN_WORDS:
                return _BOOLEAN_WORDS[word]
        if self.kind == "date":
            return _days(cell)
        if self.kind == "boolean" and float(cell) not in (0, 1):
            raise ValueError(cell)
        return float(cell)


def is_free_text(n_distinct: int, n_present: int) -> bool:
    """Text that hardly repeats, such as ids and remarks, has nothing to teach a model."""
    return n_distinct > _FEW_LEVELS and n_distinct > n_present / 2


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float | datetime.date) and cell != cell)


def all_of(items: Iterable[Any], kinds: Any) -> bool:
    return all(issubclass(own, kinds) for own in set(map(type, items)))


def infer_feature(name: str, column: Array, categorical: bool) -> Feature:
    if not categorical and column.dtype.kind in "biufM":
        kinds: dict[str, Kind] = {"b": "boolean", "M": "date"}
        return Feature(name, kinds.get(column.dtype.kind, "number"))
    cells = [cell for cell in column.tolist() if type(cell) is str or not is_missing(cell)]
    types = set(map(type, cells))
    if not categorical and not any(issubclass(own, str) for own in types):
        if types and types <= {bool, np.bool_}:
            return Feature(name, "boolean")
        dated = any(issubclass(own, datetime.date | np.datetime64) for own in types)
        return Feature(name, "date" if dated else "number")
    levels = sorted(set(cells) if types == {str} else set(map(_level, cells)))
    words = [level for level in levels if level.strip().lower() not in _MISSING_WORDS]
    if words and not categorical:
        if all(_ISO_DATE.match(word) and parses(_days, word) for word in words):
            return Feature(name, "date")
        numeric = sum(parses(float, word) for word in words)
        # Stray words among many numbers are typing errors, which reading will name.
        if numeric == len(words) or numeric > max(0.9 * len(words), _FEW_LEVELS):
            return Feature(name, "number")
    if is_free_text(len(levels), len(cells)):
        return Feature(name, "text")
    return Feature(name, "category", tuple(levels))


def parses(parse: Any, word: str) -> bool:
    try:
        return bool(np.isfinite(parse(word))) and "_" not in word
    except ValueError:
        return False


def _level(cell: Any) -> str:
    """One spelling for a level, whether it came as text, a number or a Boolean."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, Real) and cell % 1 == 0:
        return str(int(cell))  # type: ignore[call-overload]
    if isinstance(cell, list | dict):
        raise TypeError("a cell holds one value")
    return str(cell)


def _days(cell: Any) -> float:
    """A time without a zone counts as UTC."""
    moment = datetime.datetime.fromisoformat(str(cell).strip())
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH) / datetime.timedelta(1)
