"""One sheet of an Excel or OpenDocument workbook as a table."""

from __future__ import annotations

import io
from dataclasses import replace
from typing import Any

import numpy as np
import python_calamine as calamine

from voteql.data.file_options import FileOptions
from voteql.data.schema import Schema, find_name
from voteql.data.sources.header import find_header, no_rows, numbered_header, too_many_fields
from voteql.data.sources.typed_cells import number_text, object_cells
from voteql.data.table import Table, admitting
from voteql.errors import listing, mistake
from voteql.notes import Note

_HEAD_ROWS = 100


def read_workbook(
    content: bytes, source: str, options: FileOptions, schema: Schema | None
) -> Table:
    try:
        book = calamine.load_workbook(io.BytesIO(content))
        sheet = _choose_sheet(book, source, options.sheet)
    except calamine.CalamineError:
        raise mistake(
            f"{source} is not a workbook that can be opened",
            "save it again as .xlsx or CSV, without a password; unpack it if it is a zip file",
        ) from None
    others = [name for name in book.sheet_names if name != sheet.name]
    if not others:
        return _table(sheet, source, options.header, schema)
    choice = f"read the sheet `{sheet.name}` of {source}; `--sheet` picks among {listing(others)}"
    doubt = f"or try another sheet: VoteQL {choice}"
    with admitting(doubt):
        table = _table(sheet, source, options.header, schema)
    notes = [Note("sheet", source, choice)] if options.sheet is None else []
    return replace(table, notes=(*notes, *table.notes), doubt=doubt)


def _load(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # in OpenDocument files
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _choose_sheet(
    book: calamine.CalamineWorkbook, source: str, sheet: str | int | None
) -> calamine.CalamineSheet:
    names = book.sheet_names
    if sheet is None:
        for each in book.sheets_metadata if len(names) > 1 else ():
            if (
                each.visible == calamine.SheetVisibleEnum.Visible
                and each.typ == calamine.SheetTypeEnum.WorkSheet
                and (found := _load(book, each.name)).width > 1
            ):
                return found
        return _load(book, names[0])
    if name := find_name(str(sheet), names):
        return _load(book, name)
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return _load(book, names[int(sheet) - 1])
    raise mistake(f"{source} has no sheet `{sheet}`", f"its sheets are {listing(names)}")


def _table(
    sheet: calamine.CalamineSheet, source: str, has_header: bool, schema: Schema | None
) -> Table:
    # Errors such as #N/A come as None.
    grid = np.array(sheet.to_python(empty_as_none=True), dtype=object, ndmin=2)
    grid[grid == ""] = None
    top, left = sheet.start or (0, 0)
    merged = [
        grid[first[0] - top : last[0] - top + 1, first[1] - left : last[1] - left + 1]
        for first, last in _merged_ranges(sheet)
        if first[0] >= top and first[1] >= left
    ]
    for area in merged:
        area[:, :1] = area[:1, :1]
    head = [[_text(cell) or "" for cell in row] for row in grid[:_HEAD_ROWS]]
    if has_header:
        expected = schema.inputs if schema else ()
        header = find_header(head, source, lambda index: f"row {top + index + 1}", expected)
    else:
        header = numbered_header(head, source, schema)
    for area in merged:
        # A remark across the whole table is no value of its columns.
        if area.shape[1] < len(header.names):
            area[:] = area[:, :1]
    body, above, width = grid[header.body :], top + header.body, len(header.names)
    if not len(body):
        raise no_rows(source)
    for (row, _), cell in np.ndenumerate(body[:, width:]):
        if extra := (_text(cell) or "").strip():
            raise too_many_fields(f"row {above + row + 1} of {source}", body.shape[1], width, extra)
    columns = (object_cells(column.tolist(), _text) for column in body.T)
    return Table(
        source,
        dict(zip(header.names, columns, strict=False)),
        np.arange(1, len(body) + 1),
        lambda row_number: f"row {above + row_number}",
        header.notes,
    )


def _merged_ranges(sheet: calamine.CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges or []
    except calamine.CalamineError:  # in OpenDocument files
        return []


def _text(cell: Any) -> str | None:
    """As the sheet's own CSV would spell it."""
    return str(cell).upper() if isinstance(cell, bool) else number_text(cell)
