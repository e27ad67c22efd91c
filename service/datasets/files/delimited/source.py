"""Delimited text as a table of text cells."""

import re
from itertools import islice
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from learner.inputs.spelling import folded
from learner.reports import Notice
from service.datasets.batches import Batches
from service.datasets.cells.style import PADDING
from service.datasets.files.delimited.layout import find_layout
from service.datasets.files.delimited.splitting import split_rows
from service.datasets.files.options import ReadAs
from service.datasets.files.source import ROW_NUMBERS_DROPPED, Job, Source
from service.datasets.files.text import decoded, encoding_of, lines_of, not_text
from service.errors import quoted

_SAMPLE_LINES = 1000
_SAMPLE_LENGTH = 2**18
_FEWEST_SAMPLE_LINES = 8
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def open_delimited(file: BinaryIO, job: Job) -> Source:
    encoding = encoding_of(file, job.options.encoding)
    lines = _first_lines(file, encoding)
    layout = find_layout(lines, job.options, job.expected, job.settings.max_columns)
    warnings = [ROW_NUMBERS_DROPPED] if layout.has_row_numbers else []
    may_have_total = folded(layout.names[0]) not in map(folded, job.options.categorical)
    levels = {level for column in job.expected for level in column.levels}
    floats: set[str] = set()

    def batches() -> Batches:
        with decoded(file, encoding) as text:
            last = None
            for batch in split_rows(text, layout, floats):
                if last is not None:
                    yield last
                last = batch
        if last is None:
            return
        # A spreadsheet's last row of sums would be one huge outlier.
        if may_have_total and (label := _total_label(last[0])) and label not in levels:
            last = last.slice(0, len(last) - 1)
            if (notice := _total_dropped(label)) not in warnings:
                warnings.append(notice)
        yield last

    read_as = ReadAs(
        "delimited",
        layout.header,
        encoding=encoding,
        delimiter=layout.delimiter,
        skipped_lines=layout.skipped_lines,
    )
    schema = pa.schema(dict.fromkeys(layout.names, pa.string()))
    return Source(schema, batches, read_as, warnings, floats=floats)


def _first_lines(file: BinaryIO, encoding: str) -> list[str]:
    lines: list[str] = []
    length = 0
    with decoded(file, encoding) as text:
        for line in islice(lines_of(text), _SAMPLE_LINES):
            lines.append(line)
            length += len(line)
            if length > _SAMPLE_LENGTH and len(lines) >= _FEWEST_SAMPLE_LINES:
                break
    # Binary files and unmarked UTF-16 have NULs from the start, and would decode as UTF-8.
    if lines and "\0" in lines[0]:
        raise not_text(encoding)
    return lines


def _total_label(cells: pa.ChunkedArray) -> str | None:
    label = str(cells[-1].as_py()).strip(PADDING)
    is_total = _TOTAL.fullmatch(label) and pc.sum(pc.equal(cells, cells[-1])).as_py() == 1
    return label if is_total and len(cells) > 1 else None


def _total_dropped(label: str) -> Notice:
    return Notice(
        "total_row_dropped",
        f"The last row, {quoted(label)}, is left out as a row of totals. "
        "If it is a sample, name the first column in `categorical`.",
    )
