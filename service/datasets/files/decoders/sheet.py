"""Writes one sheet of a workbook as CSV, for the delimited reader to find the table in it."""

import csv
import io
from datetime import timedelta
from typing import BinaryIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from learner.inputs.spelling import folded
from service.datasets.files.decoders.protocol import Fault, Findings, Order, check_shape, serve

_LARGEST_EXACT = 2**53


def decode(file: BinaryIO, output: BinaryIO, order: Order) -> Findings:
    book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if order["sheet"] is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [_find(order["sheet"], [sheet.name for sheet in sheets])]
    sheet = _first_table(book, names)
    check_shape(order, sheet.height, sheet.width)
    _write(sheet, output, order["decimal"])
    return {"sheet": sheet.name, "unread": [name for name in names if name != sheet.name]}


def _first_table(book: CalamineWorkbook, names: list[str]) -> CalamineSheet:
    """A sheet of one column is a cover or notes, unless there is no other."""
    narrow = None
    for name in names:
        sheet = _load(book, name)
        if sheet.width > 1:
            return sheet
        if narrow is None and sheet.start is not None:
            narrow = sheet
    if narrow is None:
        raise Fault("empty")
    return narrow


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        # calamine allocates the whole rectangle around the cells, if it is under its own limit.
        if "Cell limit exceeded" in str(error):
            raise MemoryError from None
        raise


def _find(given: str, names: list[str]) -> str:
    if given in names:
        return given
    for place, name in enumerate(names, 1):
        if folded(given) in (folded(name), str(place)):
            return name
    raise Fault("sheet", names=names)


def _write(sheet: CalamineSheet, output: BinaryIO, decimal: str) -> None:
    def spelt(cell: object) -> object:
        if isinstance(cell, timedelta):
            cell = cell.total_seconds()
        if isinstance(cell, float):
            is_whole = cell.is_integer() and abs(cell) <= _LARGEST_EXACT
            return int(cell) if is_whole else repr(cell).replace(".", decimal)
        return cell.value if isinstance(cell, CellError) else cell

    with io.TextIOWrapper(output, "utf-8", newline="") as text:
        rows = sheet.iter_rows(preserve_errors=True)
        csv.writer(text).writerows(map(spelt, row) for row in rows)


if __name__ == "__main__":
    serve(decode)
