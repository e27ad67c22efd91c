"""From a request's cells to a table in the order of a model's features."""

import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from learner.arrays import Floats
from learner.model import Model
from service.datasets.columns import ColumnIndex, check_row_lengths
from service.errors import Invalid
from service.predictions.schemas import PredictRequest

Rows = list[list[Any]]


def table_of(request: PredictRequest, model: Model) -> Rows | Floats:
    rows = _rows_in_order(request, model.features)
    if is_numeric(model):
        with suppress(struct.error):
            return _packed(rows, len(model.features))
        with suppress(struct.error):
            filled = ([np.nan if cell is None else cell for cell in row] for row in rows)
            return _packed(filled, len(model.features))
    # The learner reads any other cell, or names what is wrong with it.
    return rows


def is_numeric(model: Model) -> bool:
    return {feature.kind for feature in model.encoder.features} == {"number"}


def _packed(rows: Iterable[list[Any]], width: int) -> Floats:
    """Faster than numpy's conversion, and it refuses all but numbers in rows of this width."""
    pack = struct.Struct(f"{width}d").pack
    return np.frombuffer(bytearray().join([pack(*row) for row in rows])).reshape(-1, width)


def _rows_in_order(request: PredictRequest, features: Sequence[str]) -> Rows:
    if request.records is not None:
        return [_from_record(record, row, features) for row, record in enumerate(request.records)]
    rows = request.rows or []
    if request.columns is None:
        return rows
    position = {name: index for index, name in enumerate(request.columns)}
    if len(position) < len(request.columns):
        raise Invalid("duplicate_column", "`columns` names a column twice.", "columns")
    check_row_lengths(rows, len(position), "`columns` names", "rows")
    names = ColumnIndex(request.columns, among="`columns`").find_all(features, "columns")
    if names == request.columns:
        return rows
    order = [position[name] for name in names]
    return [[row[index] for index in order] for row in rows]


def _from_record(record: dict[str, Any], row: int, features: Sequence[str]) -> list[Any]:
    try:
        return [record[name] for name in features]
    except KeyError:
        index = ColumnIndex(list(record), among=f"the keys of record {row + 1}")
        return [record[name] for name in index.find_all(features, f"records/{row}")]
