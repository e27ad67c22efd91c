"""Arrays, lists of rows and data frames, read into one matrix of cells.

Numbers stay as they are, Booleans are 0 and 1, dates are days since 1970, a category is its
level's place, and a missing cell is NaN.
"""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any, Literal

import narwhals.stable.v2 as nw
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
        if _all_of(cells, str | None):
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
                advice = "Correct the cell, or leave it empty."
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


def read_table(table: Any) -> tuple[list[Feature], Floats]:
    """Find each column's kind, and read all but the free text. The features list that too."""
    frame = as_frame(table)
    if frame is None:
        matrix = as_matrix(table)
        names = [f"x{place + 1}" for place in range(matrix.shape[1])]
        if matrix.dtype.kind in "iuf":
            return [Feature(name) for name in names], matrix.astype(np.float64, copy=False)
        columns, declared = list(matrix.T), [False] * len(names)
    else:
        names = [str(name) for name in frame.columns]
        columns = [column_array(series) for series in frame.iter_columns()]
        declared = [dtype in (nw.Categorical, nw.Enum) for dtype in frame.schema.values()]
    features = [_infer(*column) for column in zip(names, columns, declared, strict=True)]
    usable = [pair for pair in zip(features, columns, strict=True) if pair[0].kind != "text"]
    if not usable:
        raise InvalidData(
            "no_features",
            "No column can serve as a feature: ids and free text are left out. "
            "Add a column of numbers, categories, Booleans or dates.",
            "features",
        )
    return features, _stack([feature.read(column) for feature, column in usable])


def read_rows(table: Any, features: Sequence[Feature]) -> Floats:
    """Read new rows as the training columns were read: a frame by name, the rest by position."""
    frame = as_frame(table)
    if frame is None:
        matrix = as_matrix(table, features)
        if matrix.dtype.kind in "biuf" and all(f.kind in ("number", "date") for f in features):
            return matrix.astype(np.float64, copy=False)
        columns: Iterable[Array] = matrix.T
    else:
        present = {str(name): place for place, name in enumerate(frame.columns)}
        if absent := [feature.name for feature in features if feature.name not in present]:
            raise InvalidData("missing_column", f"The rows lack the columns {absent}.")
        every = list(frame.iter_columns())
        columns = (column_array(every[present[feature.name]]) for feature in features)
    return _stack([f.read(column) for f, column in zip(features, columns, strict=True)])


def column_array(column: Any) -> Array:
    """One column as numpy, with None for what is missing wherever NaN would change the type."""
    if isinstance(column, list | tuple):
        numeric = _all_of(column, int | float | np.number)
        return np.array(column) if numeric else np.fromiter(column, object, len(column))
    series = nw.from_native(column, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return np.asarray(column)
    dtype = series.dtype
    if dtype == nw.Decimal:
        return np.asarray(series.cast(nw.Float64).to_numpy(), np.float64)
    plain = dtype.is_numeric() or dtype == nw.Boolean
    if dtype.is_float() or (plain and not series.null_count()):
        return np.asarray(series.to_numpy())
    if dtype in (nw.String, nw.Categorical):
        cells = np.array(series.to_numpy(), object)
    else:
        cells = np.fromiter(series.to_list(), object, len(series))
    cells[series.is_null().to_numpy()] = None
    return cells


def as_frame(table: Any) -> nw.DataFrame[Any] | None:
    if isinstance(table, np.ndarray | list):
        return None
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def as_matrix(table: Any, features: Sequence[Feature] | None = None) -> Array:
    width = None if features is None else len(features)
    if isinstance(table, list | tuple) and _all_of(table, list | tuple):
        width = len(table[0]) if width is None and table else width or 0
        if set(map(len, table)) - {width}:
            place, row = next(pair for pair in enumerate(table) if len(pair[1]) != width)
            raise InvalidData("ragged_rows", _width_complaint(place, len(row), width, features))
        cells = list(chain.from_iterable(table))
        # Beside numbers, true would become 1, which is another level.
        levelled = any(feature.kind == "category" for feature in features or ())
        flat = np.fromiter(cells, object, len(cells)) if levelled else column_array(cells)
        return flat.reshape(len(table), width)
    matrix = np.asarray(table)
    if matrix.ndim != 2:
        raise InvalidData("not_a_table", f"Expected rows and columns; got shape {matrix.shape}.")
    if width not in (None, matrix.shape[1]):
        raise InvalidData("ragged_rows", _width_complaint(0, matrix.shape[1], width, features))
    return matrix


def _all_of(items: Iterable[Any], kinds: Any) -> bool:
    return all(issubclass(own, kinds) for own in set(map(type, items)))


def _width_complaint(
    row: int, got: int, width: int | None, features: Sequence[Feature] | None
) -> str:
    names = f": {[feature.name for feature in features]!s:.300}" if features else ""
    return f"Row {row + 1} has {got} cells, where {width} are expected{names}."


def _stack(columns: list[Floats]) -> Floats:
    return np.ascontiguousarray(np.array(columns).T)


def _infer(name: str, column: Array, categorical: bool) -> Feature:
    if not categorical and column.dtype.kind in "biufM":
        kinds: dict[str, Kind] = {"b": "boolean", "M": "date"}
        return Feature(name, kinds.get(column.dtype.kind, "number"))
    cells = [cell for cell in column.tolist() if not is_missing(cell)]
    types = set(map(type, cells))
    if not categorical and not any(issubclass(own, str) for own in types):
        if types and types <= {bool, np.bool_}:
            return Feature(name, "boolean")
        dated = any(issubclass(own, datetime.date | np.datetime64) for own in types)
        return Feature(name, "date" if dated else "number")
    levels = sorted(set(cells) if types == {str} else set(map(_level, cells)))
    words = [level for level in levels if level.strip().lower() not in _MISSING_WORDS]
    if words and not categorical:
        if all(_ISO_DATE.match(word) and _parses(_days, word) for word in words):
            return Feature(name, "date")
        numeric = sum(_parses(float, word) for word in words)
        # Stray words among many numbers are typing errors, which reading will name.
        if numeric == len(words) or numeric > max(0.9 * len(words), _FEW_LEVELS):
            return Feature(name, "number")
    if is_free_text(len(levels), len(cells)):
        return Feature(name, "text")
    return Feature(name, "category", tuple(levels))


def _parses(parse: Any, word: str) -> bool:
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
