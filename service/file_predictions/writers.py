"""The formats in which predictions leave, and choosing one by `Accept`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from mimeparse import MimeTypeParseException, best_match
from pyarrow import csv

from service.errors import NotAcceptable

# A spreadsheet takes such a cell for a formula, unless it is a lone sign or a plain number.
_FORMULA = r"^(?:[\t\r]|\s*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"
_HARMLESS = r"^[-+](?:[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?)?$"


@dataclass(frozen=True)
class Output:
    media_type: str
    extension: str
    open: Callable[[BinaryIO, pa.Schema], Any]
    prepare: Callable[[pa.Table], pa.Table] = lambda table: table

    def write(self, tables: Iterator[pa.Table], file: BinaryIO) -> None:
        prepared = map(self.prepare, tables)
        first = next(prepared)
        with self.open(file, first.schema) as writer:
            for table in chain([first], prepared):
                writer.write_table(table)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = [_as_text(cells) if cells.type == pa.string() else cells for cells in table.columns]
    return pa.table(columns, _as_text(pa.array(table.column_names)).to_pylist())


def _as_text(cells: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(is_formula).as_py():
        return cells
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)


# The first that a client accepts is its default.
OUTPUTS = (
    Output("text/csv", "csv", csv.CSVWriter, _for_spreadsheets),
    Output("application/vnd.apache.parquet", "parquet", pq.ParquetWriter),
    Output("application/vnd.apache.arrow.stream", "arrows", pa.ipc.new_stream),
    Output("application/vnd.apache.arrow.file", "arrow", pa.ipc.new_file),
)


def choose_output(accept: str | None) -> Output:
    offered = {output.media_type: output for output in OUTPUTS}
    with suppress(KeyError, MimeTypeParseException):
        # In a tie the last one wins.
        return offered[best_match(reversed(offered), (accept or "*/*").lower())]
    raise NotAcceptable("not_acceptable", f"`Accept` must allow one of {', '.join(offered)}.")
