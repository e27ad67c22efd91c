"""Typing all the columns of a table that comes in batches."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from learner.reports import Notice
from service.datasets.batches import Batches, numbered
from service.datasets.cells.converters import Mistyped, Numbers, Text
from service.datasets.cells.profile import StatedProfile, TextProfile
from service.datasets.cells.style import Expected, Style
from service.datasets.columns import column_type

# With fewer rows than this, handing a column to a thread costs more than typing it.
_ROWS_FOR_THREADS = 4000


def _is_read_as_text(column: Expected, kind: pa.DataType) -> bool:
    """A column of another type than it should have is spelt out, and read as text would be."""
    return pa.types.is_string(kind) or column.kind not in (None, "kept", column_type(kind))


class Typist:
    """Profiles batches, and then converts them. Arrow's kernels release the GIL."""

    def __init__(
        self,
        columns: Sequence[Expected],
        schema: pa.Schema,
        style: Style,
        stated_text: Collection[str],
        threads: Executor,
    ) -> None:
        self.style = style
        self._names = [column.name for column in columns]
        self._threads = threads
        self._profiles = [
            TextProfile(column, style, field.name in stated_text)
            if _is_read_as_text(column, field.type)
            else StatedProfile(column, style, field.type)
            for column, field in zip(columns, schema, strict=True)
        ]
        self.warnings: list[Notice] = []

    def profile(self, batch: pa.Table) -> None:
        def add(place: int, cells: pa.Array) -> None:
            profile = self._profiles[place]
            profile.add(cells.cast(pa.string()) if isinstance(profile, TextProfile) else cells)

        self._each_column(add, batch)

    def reads_floats(self) -> list[bool]:
        """For each column, whether its cells may as well come as floats that Arrow has parsed."""
        converters = (profile.choose().converter for profile in self._profiles)
        has_points = self.style.decimal != ","
        return [
            has_points and isinstance(own, Numbers) and own.type == pa.float64()
            for own in converters
        ]

    def convert(self, batches: Iterable[pa.Table], is_guess: bool) -> Batches:
        """`is_guess` if only the first batch was profiled. `Mistyped` then says it was wrong."""
        choices = [profile.choose() for profile in self._profiles]
        # Any cell converts to text, so only their profiles can show such a choice to be wrong.
        watched = {
            place
            for place, choice in enumerate(choices)
            if is_guess and isinstance(choice.converter, Text)
        }

        def convert(rows_before: int, place: int, cells: pa.Array) -> pa.Array:
            profile, converter = self._profiles[place], choices[place].converter
            is_parsed = isinstance(converter, Numbers) and cells.type == pa.float64()
            if isinstance(profile, TextProfile) and not is_parsed:
                cells = cells.cast(pa.string())
            if rows_before and place in watched:
                profile.add(cells)
            return converter.convert(cells, rows_before)

        for rows_before, batch in numbered(batches):
            yield pa.table(self._each_column(partial(convert, rows_before), batch), self._names)
        for place in watched:
            guess, choices[place] = choices[place], self._profiles[place].choose()
            if guess.converter != choices[place].converter:
                raise Mistyped("mixed_types", "The first rows are unlike the rest.")
        self.warnings = [notice for choice in choices for notice in choice.warnings]

    def _each_column(
        self, work: Callable[[int, pa.Array], pa.Array], batch: pa.Table
    ) -> list[pa.Array]:
        def on_column(place: int) -> pa.Array:
            cells = batch.column(place).combine_chunks()
            if pa.types.is_floating(cells.type) and (is_nan := pc.is_nan(cells)).true_count:
                cells = pc.if_else(is_nan, None, cells)
            return work(place, cells)

        run = self._threads.map if len(batch) >= _ROWS_FOR_THREADS else map
        return list(run(on_column, range(batch.num_columns)))
