"""A model's columns of a stored dataset, read whole or one Parquet part at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from learner.arrays import Mask
from learner.cost import rows_in_memory
from learner.inputs.labels import MAX_CLASSES
from learner.streaming.fitting import Rows, draw_sample
from service.storage.blobs import Blobs
from service.storage.parts import join_parts, read_parts


@dataclass(frozen=True)
class Excerpt:
    """What to read. `features` maps the model's names to the dataset's, which become `n_inputs`."""

    keys: Sequence[str]
    features: Mapping[str, str]
    target: str
    weight_column: str | None
    n_rows: int
    n_inputs: int


@dataclass(frozen=True)
class StoredRows:
    blobs: Blobs
    excerpt: Excerpt

    def __iter__(self) -> Iterator[Rows]:
        return (self._rows(self._read([key])) for key in self.excerpt.keys)

    def labels(self) -> Iterator[pa.ChunkedArray]:
        target = self.excerpt.target
        return (read_parts(self.blobs, [key], [target])[target] for key in self.excerpt.keys)

    def select(self, masks: Sequence[Mask]) -> Rows:
        pairs = zip(self.excerpt.keys, masks, strict=True)
        return self._rows(join_parts([self._read([key]).filter(mask) for key, mask in pairs]))

    def whole(self) -> Rows:
        return self._rows(self._read(self.excerpt.keys))

    def sample_size(self, memory: int) -> int | None:
        """How many rows to hold at once; None if all. The first part's labels stand for all."""
        n_rows, n_labels = self.excerpt.n_rows, pc.count_distinct(next(self.labels())).as_py()
        n_outputs = n_labels if 2 < n_labels <= MAX_CLASSES else 1
        held = rows_in_memory(n_rows, self.excerpt.n_inputs, n_outputs, memory)
        return held if held < n_rows else None

    def bounded(self, memory: int, seed: int) -> Rows:
        """All the rows, or a weighted sample of a table that a fit would read in parts."""
        size = self.sample_size(memory)
        return self.whole() if size is None else draw_sample(self, size, seed)[0]

    def _read(self, keys: Sequence[str]) -> pa.Table:
        own = self.excerpt
        weights = [] if own.weight_column is None else [own.weight_column]
        return read_parts(self.blobs, keys, [*own.features.values(), own.target, *weights])

    def _rows(self, table: pa.Table) -> Rows:
        own = self.excerpt
        weights = None if own.weight_column is None else table[own.weight_column]
        # Marked as categories, so that the learner doesn't retype text that looks like numbers.
        inputs = [
            cells.dictionary_encode() if pa.types.is_string(cells.type) else cells
            for cells in table.select(list(own.features.values())).columns
        ]
        return Rows(pa.table(inputs, list(own.features)), table[own.target], weights)
