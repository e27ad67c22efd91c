"""Describing a dataset's columns from its parts, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from learner.inputs.features import is_free_text
from service.datasets.cells.style import Expected
from service.datasets.columns import Column, ColumnType, column_type, columns_of
from service.storage.blobs import Blobs
from service.storage.parts import read_parts
from service.storage.tables import DatasetRow

_MAX_TRACKED_VALUES = 100_000
_MAX_TRACKED_BYTES = 2**28  # of all columns together
_NO_VALUES = pa.array([], pa.string())


@dataclass(frozen=True)
class Tally:
    """A column so far. `type` is None until it has a cell, and `category` for any text."""

    name: str
    type: ColumnType | None = None
    n_present: int = 0
    n_missing: int = 0
    values: pa.Array = field(default_factory=lambda: _NO_VALUES)
    n_untracked: int = 0

    def plus(self, cells: pa.ChunkedArray, n_columns: int) -> "Tally":
        n_present = len(cells) - cells.null_count
        return replace(
            self.with_values(cells, n_columns),
            type=column_type(cells.type) if n_present else self.type,
            n_present=self.n_present + n_present,
            n_missing=self.n_missing + cells.null_count,
        )

    def with_values(self, cells: pa.ChunkedArray, n_columns: int) -> "Tally":
        if not pa.types.is_string(cells.type):
            return self
        distinct = pc.unique(cells).drop_null()
        has_room = self.values.nbytes <= _MAX_TRACKED_BYTES / max(n_columns, 16)
        if has_room and len(self.values) <= _MAX_TRACKED_VALUES:
            return replace(self, values=pc.unique(pa.chunked_array([self.values, distinct])))
        return replace(self, n_untracked=self.n_untracked + len(distinct))

    def column(self) -> Column:
        if self.type != "category":
            return Column(self.name, self.type or "number", self.n_missing, None)
        n_distinct = len(self.values) + self.n_untracked
        is_text = is_free_text(n_distinct, self.n_present)
        return Column(self.name, "text" if is_text else "category", self.n_missing, n_distinct)

    def expected(self) -> Expected:
        """What further rows must be."""
        kind = self.column().type if self.n_present else None
        if kind == "text":
            return Expected(self.name, "written")
        return Expected(self.name, kind, self.values.to_pylist())


def tallies_of(dataset: DatasetRow, blobs: Blobs) -> list[Tally]:
    """Only the text is read again, to learn its values."""
    tallies = {tally.name: tally for tally in _counted(dataset)}
    texts = [name for name, tally in tallies.items() if tally.type == "category"]
    for part in dataset.parts if texts else ():
        for name, cells in zip(texts, read_parts(blobs, [part.key], texts).columns, strict=True):
            tallies[name] = tallies[name].with_values(cells, len(tallies))
    return list(tallies.values())


def _counted(dataset: DatasetRow) -> Iterator[Tally]:
    for column in columns_of(dataset):
        n_present = dataset.n_rows - column.n_missing
        kind = "category" if column.type == "text" else column.type
        yield Tally(column.name, kind if n_present else None, n_present, column.n_missing)
