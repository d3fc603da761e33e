"""Splitting regular delimited text into columns with Polars, and knowing when it is not regular."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.data.sources.blocks import Block, Layout, empty_rows_note, irregular_table
from voteql.data.table import Cells, Spellings, Table, categorical_type

_SPARE_ROOM = 1.25  # memory that is never written costs nothing, and growing costs a copy


def split_block(block: Block, layout: Layout) -> Table:
    # A word far down a number column means splitting again, with every column as text.
    for number_types in (layout.number_types, {}) if layout.number_types else ({},):
        try:
            columns, numbered = _split(block, replace(layout, number_types=number_types))
        except (pl.exceptions.PolarsError, OSError):
            continue
        if (table := _regular_table(columns, numbered, block, layout)) is not None:
            return table
        break
    return irregular_table(block, layout)


def _scan(block: Block, layout: Layout, number_types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """Columns are named by position, since Polars reads some names as patterns."""
    types = [number_types.get(name, pl.String()) for name in layout.names]
    types += [pl.String()] * layout.padding
    return pl.scan_csv(
        block.text,
        has_header=False,
        skip_lines=block.header_lines,
        separator=layout.separator,
        schema={f"column_{position}": kind for position, kind in enumerate(types)},
        glob=False,
    )


def _split(block: Block, layout: Layout) -> tuple[list[Cells], NDArray[Any]]:
    """The columns, and which rows have a number in them, be it a written `NaN`.

    Numbers and codes go straight from each small batch to their place, which spares memory.
    """
    scan = _scan(block, layout, layout.number_types)
    keys = dict(zip(layout.names, scan.collect_schema(), strict=False))
    coded = {keys[name]: categorical_type() for name in layout.repetitive}
    # The empty series of a coded column keeps alive the texts that its codes stand for.
    kinds = {**scan.collect_schema(), **coded}
    texts = {key: [pl.Series(dtype=kind)] for key, kind in kinds.items()}
    scan = scan.with_columns(
        pl.col(key).fill_null("").cast(coded[key]).to_physical() for key in coded
    )
    room = int(_SPARE_ROOM * block.size / layout.row_bytes)
    arrays: dict[str, NDArray[Any]] = {keys[name]: np.empty(room) for name in layout.number_types}
    arrays |= {key: np.empty(room, dtype=np.uint32) for key in coded}
    rows, numbered = 0, [np.empty(0, dtype=bool)]
    for batch in scan.collect_batches():
        numbered.append(np.zeros(len(batch), dtype=bool))
        end = rows + len(batch)
        if end > room:
            room = 2 * end
            arrays = {key: np.pad(each[:rows], (0, room - rows)) for key, each in arrays.items()}
        for key, column in zip(texts, batch.get_columns(), strict=True):
            if key in arrays:
                arrays[key][rows:end] = column.to_numpy()
            else:
                texts[key].append(column)
            if key in arrays and key not in coded:
                numbered[-1][column.is_not_null() if column.has_nulls() else slice(None)] = True
        rows = end

    def read_text(key: str) -> pl.Series:
        return _scan(block, layout, {}).select(key).collect().to_series()

    def cells(key: str) -> Cells:
        if key in coded:
            return Cells.of_spellings(Spellings.of_codes(arrays[key][:rows], coded[key]))
        if key in arrays:
            return Cells(partial(read_text, key), "number", arrays[key][:rows])
        return Cells.of_text(pl.concat(texts[key]))

    return list(map(cells, texts)), np.concatenate(numbered)


def _regular_table(
    columns: list[Cells], numbered: NDArray[Any], block: Block, layout: Layout
) -> Table | None:
    """The table, unless Polars dropped, padded or misquoted something without a word."""
    named, padding = columns[: len(layout.names)], columns[len(layout.names) :]
    texts = [column for column in columns if column.values is None]
    if not all(_blanks(column).all() for column in padding):
        return None
    if any(_matches(column, r'^\s+"|\r[^\n]').any() for column in texts):
        return None
    # An empty line is a row only in a one-column table.
    rows, filled = len(numbered), numbered | (len(named) == 1)
    for column in texts:
        if not filled.all():
            filled |= ~_blanks(column)
    if (_blanks(named[-1]) & filled).any() and _has_short_rows(block, layout, rows, texts):
        return None
    kept = None if filled.all() else np.flatnonzero(filled)

    def locate(row_number: int) -> str:
        record = row_number - block.first_row
        record = record if kept is None else int(kept[record])
        inside = sum(int(each.text.head(record).str.count_matches("\n").sum()) for each in texts)
        return f"line {block.first_line + record + inside}"

    notes: tuple[str, ...] = ()
    if kept is not None:
        named, rows = [column.take(kept) for column in named], len(kept)
        notes = empty_rows_note(int(kept[-1] - kept[0]) + 1 - rows if rows else 0, layout.source)
    cells = dict(zip(layout.names, named, strict=True))
    numbers = np.arange(block.first_row, block.first_row + rows)
    return Table(layout.source, cells, numbers, locate, notes, separator=layout.separator)


def _matches(column: Cells, pattern: str) -> pl.Series:
    """Which texts match: one for each row, or for each distinct text of a coded column."""
    text = column.text if column.coded is None else pl.Series(column.coded.texts, dtype=pl.String)
    return text.fill_null("").str.contains(pattern)


def _blanks(column: Cells) -> NDArray[Any]:
    if column.values is not None:
        return np.asarray(np.isnan(column.values))
    blanks = _matches(column, r"^\s*$").to_numpy()
    return blanks if column.coded is None else column.coded.spread(blanks)


def _has_short_rows(block: Block, layout: Layout, rows: int, texts: Sequence[Cells]) -> bool:
    start = 0
    for _ in range(block.header_lines):
        start = block.content.find(b"\n", start) + 1
    separators = block.content.count(layout.separator.encode(), start)
    if b'"' in block.content:
        for column in texts:
            separators -= int(column.text.str.count_matches(layout.separator, literal=True).sum())
    return separators != rows * (len(layout.names) + layout.padding - 1)
