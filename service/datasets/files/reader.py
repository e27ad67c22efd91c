"""From an uploaded file to typed tables."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import BinaryIO, Generic, TypeVar

import pyarrow as pa

from learner.control import all_cores
from learner.reports import Notice
from service.datasets.batches import prefetched
from service.datasets.cells.converters import Mistyped
from service.datasets.cells.decimal_mark import find_decimal
from service.datasets.cells.numbers import Decimal
from service.datasets.cells.style import Style
from service.datasets.cells.typist import Typist
from service.datasets.columns import listed
from service.datasets.files.formats import open_source
from service.datasets.files.matching import Wanted, match_columns
from service.datasets.files.options import ReadAs, ReadOptions
from service.datasets.files.source import Job, Source, no_rows
from service.settings import Settings

Result = TypeVar("Result")
Consume = Callable[[Iterator[pa.Table]], Result]


@dataclass(frozen=True)
class Reading(Generic[Result]):
    result: Result
    read_as: ReadAs
    warnings: list[Notice]


def read_file(
    file: BinaryIO,
    options: ReadOptions,
    settings: Settings,
    consume: Consume[Result],
    wanted: Wanted | None = None,
) -> Reading[Result]:
    """Feed the file to `consume` as tables of one schema.

    The types are guessed from the first rows. Where later rows prove a guess wrong, the iterator
    raises and `consume` is called afresh, so it must undo its work on any exception.
    """
    with ExitStack() as cleanup, ThreadPoolExecutor(all_cores()) as threads:
        job = Job(options, settings, wanted.columns if wanted else (), cleanup)
        return _Reader(open_source(file, job), options, wanted, threads).read(consume)


class _Reader:
    def __init__(
        self, source: Source, options: ReadOptions, wanted: Wanted | None, threads: Executor
    ) -> None:
        self._source = source
        self._options = options
        self._threads = threads
        self._names, self._columns = match_columns(source, options, wanted)
        self._schema = pa.schema(map(source.schema.field, self._names))
        # Programs that write decimal commas separate cells with semicolons.
        self._doubts_points = source.read_as.delimiter == ";"

    def read(self, consume: Consume[Result]) -> Reading[Result]:
        with self._batches() as batches:
            first = next(batches, None)
            if first is None:
                raise no_rows()
            second = next(batches, None)
            if second is None:
                return self._convert(
                    self._profiled(self._decimal([first]), [first]), [first], consume
                )
            with suppress(Mistyped):
                decimal = self._decimal([first])
                # With no mark seen yet, a later 1.234 would be read without the doubt it deserves.
                if decimal or not self._doubts_points:
                    typist = self._profiled(decimal, [first])
                    return self._convert(
                        typist, chain([first, second], batches), consume, is_guess=True
                    )
        with self._batches() as batches:
            decimal = self._decimal(batches)
        with self._batches() as batches:
            typist = self._profiled(decimal, batches)
        with self._batches() as batches:
            return self._convert(typist, batches, consume)

    @contextmanager
    def _batches(self) -> Iterator[Iterator[pa.Table]]:
        self._source.floats.clear()
        with closing(prefetched(self._source.batches())) as batches:
            yield (batch.select(self._names) for batch in batches)

    def _decimal(self, batches: Iterable[pa.Table]) -> Decimal | None:
        # A workbook's own numbers are written out with a point, which says nothing of its text.
        if self._options.decimal or self._source.read_as.format == "workbook":
            return self._options.decimal
        places = [
            place
            for place, (column, field) in enumerate(zip(self._columns, self._schema, strict=True))
            if column.kind in (None, "number", "date") and field.type == pa.string()
        ]
        return find_decimal((batch.select(places) for batch in batches), self._doubts_points)

    def _profiled(self, decimal: Decimal | None, batches: Iterable[pa.Table]) -> Typist:
        options = self._options
        style = Style(decimal, options.date_order, options.serial_dates, options.missing_cells)
        typist = Typist(self._columns, self._schema, style, self._source.stated_text, self._threads)
        for batch in batches:
            typist.profile(batch)
        return typist

    def _convert(
        self,
        typist: Typist,
        batches: Iterable[pa.Table],
        consume: Consume[Result],
        is_guess: bool = False,
    ) -> Reading[Result]:
        # A column may be both a feature and kept, as text.
        as_text = {
            n
            for n, is_float in zip(self._names, typist.reads_floats(), strict=True)
            if not is_float
        }
        self._source.floats.update(set(self._names) - as_text)
        with closing(prefetched(typist.convert(batches, is_guess))) as tables:
            result = consume(tables)
        read_as = self._source.read_as
        if read_as.format == "delimited":
            read_as = replace(read_as, decimal=typist.style.decimal or ".")
        warnings = [*self._source.warnings, *typist.warnings]
        unread = sorted(set(self._source.schema.names) - set(self._names))
        if unread and not read_as.header:
            detail = f"The columns have no names, so they go by position: {listed(unread)} unread."
            warnings.append(Notice("columns_by_position", detail))
        return Reading(result, read_as, warnings)
