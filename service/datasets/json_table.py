"""A table from JSON rows. JSON states each cell's type, so none is guessed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learner.inputs.spelling import folded
from learner.reports import Notice
from service.datasets.cells import dates
from service.datasets.cells.numbers import are_numbers, is_number
from service.datasets.cells.profile import numbers_as_text
from service.datasets.cells.style import Expected
from service.datasets.columns import check_row_lengths, check_width, name_columns
from service.datasets.files.matching import Wanted, find_wanted
from service.datasets.schemas import DatasetRequest
from service.errors import Invalid, counted, quoted

LABEL_COLUMN = "label"
_KINDS = {int: "numbers", float: "numbers", bool: "Booleans", str: "text"}


def json_table(request: DatasetRequest, max_columns: int) -> pa.Table:
    given = [""] * len(request.rows[0]) if request.columns is None else request.columns
    _check_shape(request, len(given), "row 1 has")
    all_given = given if request.labels is None else [*given, LABEL_COLUMN]
    check_width(len(all_given), max_columns)
    names = name_columns(all_given, "columns")
    arrays = [
        _typed(cells, name, pointer)
        for name, (cells, pointer) in zip(names, _columns(request), strict=True)
    ]
    return pa.table([*map(_with_dates, arrays[: len(given)]), *arrays[len(given) :]], names)


def more_rows(request: DatasetRequest, columns: Sequence[Expected]) -> pa.Table:
    """Rows for a dataset of these columns. `labels` fills the last that `columns` leaves out."""
    in_rows, labelled = list(columns), []
    if request.labels is not None:
        sent = set(map(folded, request.columns or ()))
        unsent = [column for column in columns if folded(column.name) not in sent]
        labelled = (unsent or in_rows)[-1:]
        in_rows.remove(labelled[0])
    given = [column.name for column in in_rows] if request.columns is None else request.columns
    _check_shape(request, len(given), f"the dataset{' less its labels' * len(labelled)} has")
    names = name_columns(given, "columns")
    by_name = dict(zip(find_wanted(names, True, Wanted(in_rows), "columns"), in_rows, strict=True))
    in_order = [*(by_name[name] for name in names), *labelled]
    arrays = {
        column.name: _conformed(cells, column, pointer)
        for column, (cells, pointer) in zip(in_order, _columns(request), strict=True)
    }
    return pa.table({column.name: arrays[column.name] for column in columns})


def quoted_number_warnings(table: pa.Table) -> list[Notice]:
    return [
        numbers_as_text(name)
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_string(cells.type) and pc.all(are_numbers(cells)).as_py()
    ]


def numbers_array(cells: list[Any], types: set[type]) -> pa.Array:
    """Integers if all are, and fit 64 bits. `types` are those of the cells that are not None."""
    if types == {int}:
        with suppress(OverflowError):
            return pa.array(cells, pa.int64())
    return pa.array(np.array(cells, np.float64), from_pandas=True)


def _check_shape(request: DatasetRequest, width: int, by_default: str) -> None:
    rows, labels = request.rows, request.labels
    source = by_default if request.columns is None else "`columns` names"
    check_row_lengths(rows, width, source, "rows")
    if not width:
        raise Invalid("empty_table", "The rows have no cells.", "rows")
    if labels is not None and len(labels) != len(rows):
        detail = f"There are {counted(len(rows), 'row')} but {counted(len(labels), 'label')}."
        raise Invalid("length_mismatch", f"{detail} Send one label for each row.", "labels")


def _columns(request: DatasetRequest) -> Iterator[tuple[list[Any], str]]:
    """Each column's cells, and the pattern of a pointer to one of them."""
    for index in range(len(request.rows[0])):
        yield list(map(itemgetter(index), request.rows)), f"rows/{{}}/{index}"
    if request.labels is not None:
        yield request.labels, "labels/{}"


def _typed(cells: list[Any], name: str, pointer: str, kind: str | None = None) -> pa.Array:
    """With no `kind`, the column takes that of most of its cells."""
    types = set(map(type, cells)) - {NoneType}
    kinds = {_KINDS.get(own) for own in types} | ({kind} if kind else set())
    if len(kinds) > 1 or None in kinds:
        counts = Counter(_KINDS[type(cell)] for cell in cells if type(cell) in _KINDS)
        kind = kind or max(counts, key=counts.__getitem__, default="numbers, text or Booleans")
        fits = (cell is None or _KINDS.get(type(cell)) == kind for cell in cells)
        raise _stray(cells, list(fits).index(False), name, kind, pointer)
    return numbers_array(cells, types) if types <= {int, float} else pa.array(cells)


def _conformed(cells: list[Any], column: Expected, pointer: str) -> pa.Array:
    if column.kind is None:
        return _with_dates(_typed(cells, column.name, pointer))
    kind = {"number": "numbers", "boolean": "Booleans"}.get(column.kind, "text")
    typed = _typed(cells, column.name, pointer, kind)
    if column.kind != "date":
        return typed
    parsed = dates.parse_dates(typed.cast(pa.string()), dates.ISO)
    if parsed.null_count > typed.null_count:
        index = pc.index(pc.and_(parsed.is_null(), typed.is_valid()), True).as_py()
        raise _stray(cells, index, column.name, "ISO 8601 dates", pointer)
    return parsed


def _with_dates(cells: pa.Array) -> pa.Array:
    """JSON has no type for dates, so ISO 8601 text stands for one."""
    if pa.types.is_string(cells.type):
        first = cells.drop_null()[0].as_py()
        if dates.ISO in dates.formats_that_read([first]):
            parsed = dates.parse_dates(cells, dates.ISO)
            if parsed.null_count == cells.null_count:
                return parsed
    return cells


def _stray(cells: list[Any], index: int, name: str, kind: str, pointer: str) -> Invalid:
    cell, advice = cells[index], "Correct the cell, or send null if it is missing."
    if kind == "numbers" and isinstance(cell, str) and is_number(cell):
        advice = "Send numbers without quotes."
    return Invalid(
        "mixed_types",
        f"Row {index + 1}, column {quoted(name)} holds {quoted(cell)}, but the column "
        f"takes {kind}. {advice}",
        pointer.format(index),
    )
