"""Which of a file's columns to read, and as what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from service.datasets.cells.style import Expected
from service.datasets.columns import ColumnIndex, listed
from service.datasets.files.options import ReadOptions
from service.datasets.files.source import Source
from service.errors import Invalid, counted


@dataclass(frozen=True)
class Wanted:
    """The `columns` that a model or a dataset needs of a file, and others to `keep` after them.

    `known` are the other columns of the table that the model was fitted to.
    """

    columns: Sequence[Expected]
    keep: Sequence[str] = ()
    ignores_others: bool = False
    known: Sequence[str] = ()


def match_columns(
    source: Source, options: ReadOptions, wanted: Wanted | None
) -> tuple[list[str], list[Expected]]:
    """The file's name for each column to read, and what is expected of it."""
    names = source.schema.names
    index = ColumnIndex(names, among="the file's columns")
    written = {index.find(name, "categorical") for name in options.categorical}
    if wanted is None:
        return names, [Expected(name, "written" if name in written else None) for name in names]
    found = find_wanted(names, source.read_as.header, wanted, "file")
    columns = [
        replace(column, kind="written")
        if name in written and column.kind in (None, "category")
        else column
        for name, column in zip(found, wanted.columns, strict=True)
    ]
    kept = list(dict.fromkeys(index.find(name, "keep") for name in wanted.keep))
    return [*found, *kept], [*columns, *(Expected(name, "kept") for name in kept)]


def find_wanted(names: Sequence[str], are_given: bool, wanted: Wanted, field: str) -> list[str]:
    """By name. Columns that were given no names go by position, unless x1, x2, ... are wanted."""
    needed = [column.name for column in wanted.columns]
    # One column too many at the front would shift every other into the wrong place.
    accounted = set(needed) <= set(names) and names[-1] in (*needed, *wanted.keep, *wanted.known)
    if are_given or accounted:
        found = ColumnIndex(names, among="the columns sent").find_all(needed, field)
    elif len(names) == len(needed):
        found = list(names)
    else:
        raise Invalid(
            "column_count",
            f"There are {counted(len(names), 'column')} without names, where {len(needed)} are "
            f"needed: {listed(needed)}. Send just those, in that order, or name the columns.",
            field,
        )
    if not wanted.ignores_others and (others := sorted(set(names) - set(found))):
        detail = f"The dataset has no column for {listed(others)}. Leave out what it lacks."
        raise Invalid("unknown_column", detail, field)
    return found
