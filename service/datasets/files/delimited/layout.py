"""Where the table lies in a file: under which titles, in which columns, with which names."""

from collections.abc import Sequence
from dataclasses import dataclass

from learner.inputs.spelling import folded
from service.datasets.cells.numbers import is_number
from service.datasets.cells.style import Expected
from service.datasets.columns import check_width, name_columns
from service.datasets.files.delimited.dialect import find_delimiter, usual_width
from service.datasets.files.delimited.header import first_word, judge_first_row
from service.datasets.files.delimited.records import Record, records, sample_records
from service.datasets.files.options import ReadOptions
from service.datasets.files.source import no_rows
from service.errors import Invalid, quoted

_MAX_TITLES = 30


@dataclass(frozen=True)
class Layout:
    """The table is the cells in `span` of each row after `lines_before_rows` lines.

    A row typically has `n_cells`. Those outside the span are blank, or the row's number.
    """

    delimiter: str
    header: bool
    skipped_lines: int
    lines_before_rows: int
    n_cells: int
    span: range
    has_row_numbers: bool
    names: list[str]

    def margins(self, n_cells: int) -> list[int]:
        """The positions that must be blank in a row of `n_cells`."""
        return [*range(self.span.start - self.has_row_numbers), *range(self.span.stop, n_cells)]


def find_layout(
    lines: Sequence[str], options: ReadOptions, expected: Sequence[Expected], max_columns: int
) -> Layout:
    delimiter = options.delimiter or find_delimiter(lines)
    # The second reading raises the fault that left the sample empty, if there was one.
    sample = sample_records(lines, delimiter) or list(records(lines, delimiter))
    if not sample:
        raise no_rows()
    check_width(usual_width(sample), max_columns)
    table = sample[_count_titles(sample, options) :]
    first = table[0]
    check_width(len(first.cells), max_columns)
    header = _has_header(table, options, expected)
    rows = table[1:] if header else table

    span = _filled_span(table)
    # pandas and R write their row labels so. As an input, they would leak the rows' order.
    numbered = header and len(span) > 2 and not first.cells[span[0]] and _is_index(rows, span[0])
    if numbered:
        span = span[1:]
    given = first.cells[span.start : span.stop] if header else [""] * len(span)
    # numpy writes its header as a comment.
    names = name_columns([given[0].removeprefix("# "), *given[1:]], "file")
    return Layout(
        delimiter=delimiter,
        header=header,
        skipped_lines=first.line - 1,
        lines_before_rows=first.last_line if header else first.line - 1,
        n_cells=max(usual_width(rows), span.stop),
        span=span,
        has_row_numbers=numbered,
        names=names,
    )


def _count_titles(sample: Sequence[Record], options: ReadOptions) -> int:
    """Lines above the first full row. Taking a row of data for one would lose it in silence."""
    width = max(_n_filled(record) for record in sample[len(sample) // 2 :])
    missing = options.missing_cells
    # Whatever stands above a full row of sure names is a title, even a year or a list.
    start = next(at for at, record in enumerate(sample) if _n_filled(record) >= width)
    if 0 < start <= _MAX_TITLES and options.header is not False:
        row = (sample[start], sample[start + 1 :], missing)
        if (
            first_word(*row)
            and judge_first_row(*row) == "names"
            and _are_titles(sample[:start], width)
        ):
            return start
    for start, record in enumerate(sample[: _MAX_TITLES + 1]):
        opening = next(filter(None, record.cells))
        is_comment = opening.startswith("#") and len(record.cells) != usual_width(sample)
        is_short = 2 * _n_filled(record) <= width and not is_number(opening)
        if start == len(sample) - 1 or not (is_comment or is_short):
            break
    else:
        return 0
    titles = sample[:start]
    if not titles:
        return 0
    below = sample[start + 1 :]
    if options.header is not False and judge_first_row(record, below, missing) != "values":
        return start
    # No header follows, so the last of these lines may be a short header, or a sparse row.
    last = titles[-1]
    is_set_apart = last.cells[0].startswith("#") or last.last_line + 1 < record.line
    is_lone = _n_filled(last) == 1 and bool(last.cells[0])
    is_prose = is_lone and (" " in last.cells[0] or width > 2)
    is_named = judge_first_row(last, sample[start:], missing) == "names"
    if is_set_apart or (is_prose and is_named):
        return start
    return start - 1 if is_named else 0


def _are_titles(above: Sequence[Record], width: int) -> bool:
    """A header that lacks only its first name, as pandas writes it, is none."""
    return all(record.cells[0] or _n_filled(record) < width - 1 for record in above)


def _has_header(
    table: Sequence[Record], options: ReadOptions, expected: Sequence[Expected]
) -> bool:
    if options.header is not None:
        return options.header
    cells = set(map(folded, table[0].cells))
    are_named = [folded(column.name) in cells for column in expected]
    if expected and all(are_named):
        return True
    if not any(are_named) and any(cells.intersection(map(folded, own.levels)) for own in expected):
        return False
    verdict = judge_first_row(table[0], table[1:], options.missing_cells)
    if verdict == "unclear":
        word = first_word(table[0], table[1:], options.missing_cells)
        raise Invalid(
            "ambiguous_header",
            f"Line {table[0].line} has both values and words such as {quoted(word)} above "
            "columns of numbers. If it is the header, pass header=true; if it is row 1, "
            "correct the cell.",
            "header",
        )
    return verdict == "names"


def _n_filled(record: Record) -> int:
    return len(record.cells) - record.cells.count("")


def _filled_span(table: Sequence[Record]) -> range:
    """The first row's columns, less those at either edge that no row fills."""

    def is_blank(index: int) -> bool:
        return not any(index < len(record.cells) and record.cells[index] for record in table)

    start, stop = 0, len(table[0].cells)
    while is_blank(start):
        start += 1
    while is_blank(stop - 1):
        stop -= 1
    return range(start, stop)


def _is_index(rows: Sequence[Record], index: int) -> bool:
    cells = [row.cells[index] for row in rows if index < len(row.cells)]
    return len(cells) > 1 and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
