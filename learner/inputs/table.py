"""Arrays, lists of rows and data frames, read into one matrix of cells."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from learner.arrays import Array, Floats
from learner.errors import InvalidData
from learner.inputs.features import Feature, all_of, infer_feature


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
    features = [infer_feature(*column) for column in zip(names, columns, declared, strict=True)]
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
        numeric = all_of(column, int | float | np.number)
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
    if isinstance(table, list | tuple) and all_of(table, list | tuple):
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


def _width_complaint(
    row: int, got: int, width: int | None, features: Sequence[Feature] | None
) -> str:
    names = f": {[feature.name for feature in features]!s:.300}" if features else ""
    return f"Row {row + 1} has {got} cells, where {width} are expected{names}."


def _stack(columns: list[Floats]) -> Floats:
    return np.ascontiguousarray(np.array(columns).T)
