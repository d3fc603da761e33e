"""Blocks of regular records as the columns of a table, split by Polars."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.data.formulas import unescaped
from voteql.data.sources.blocks import Block, Layout, Record, repaired
from voteql.data.table import Cells, Spellings, Table, categorical_type, shown
from voteql.errors import counted
from voteql.notes import Note

_MOST_THREADS = 4  # cutting blocks and storing them take one thread, which feeds no more


@dataclass(frozen=True)
class Shortcuts:
    """Quicker ways to hold some columns, by position. None changes what a cell means."""

    number_types: Mapping[int, pl.DataType]  # parsed as they are split
    repetitive: frozenset[int]  # held as codes for their distinct texts


class _Parsed(NamedTuple):
    block: Block  # repaired, if Polars refused it
    frame: pl.DataFrame
    worded: set[int]  # the columns that were to be numbers, and are not


def block_table(
    read_blocks: Callable[[], Iterable[Block]],
    layout: Layout,
    shortcuts: Shortcuts,
    first_row: int = 1,
    expected_rows: int = 0,
) -> Table:
    """`read_blocks` is called again for the text of a column that was parsed as numbers."""
    columns = _Columns(layout, shortcuts, expected_rows)
    lines, short_lines, footnotes = [np.empty(0, dtype=np.intp)], [], []
    for block, frame, worded in _in_parallel(columns.split, read_blocks()):
        columns.add(frame, worded)
        lines.append(block.lines)
        short_lines += block.short_lines
        footnotes += block.footnotes
    starts = np.concatenate(lines)
    return Table(
        layout.source,
        dict(zip(layout.names, columns.cells(read_blocks), strict=True)),
        np.arange(first_row, first_row + len(starts)),
        lambda row_number: f"line {starts[row_number - first_row]}",
        tuple(_notes(short_lines, footnotes, layout.source)),
        separator=layout.separator,
    )


def _in_parallel(split: Callable[[Block], _Parsed], blocks: Iterable[Block]) -> Iterator[_Parsed]:
    """Polars gives one block about one thread, so a few are split while the next is cut."""
    threads = min(pl.thread_pool_size(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[_Parsed]] = deque()
        for block in blocks:
            pending.append(pool.submit(split, block))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Columns:
    """Numbers and codes go straight from each block to their place, which spares memory."""

    def __init__(self, layout: Layout, shortcuts: Shortcuts, room: int) -> None:
        self.layout, self.rows, self.room = layout, 0, room
        self.numbers = dict(shortcuts.number_types)
        self.coded = {position: categorical_type() for position in shortcuts.repetitive}
        self.arrays: dict[int, NDArray[Any]] = {at: np.empty(room) for at in self.numbers}
        self.arrays |= {at: np.empty(room, dtype=np.uint32) for at in self.coded}
        # The empty series of a coded column keeps alive the texts that its codes stand for.
        self.texts = {
            position: [pl.Series(dtype=self.coded.get(position, pl.String()))]
            for position in range(len(layout.names))
            if position not in self.numbers
        }

    def split(self, block: Block) -> _Parsed:
        """Any thread may call this."""
        numbers, worded = self.numbers, set[int]()
        if not len(block.lines):
            return _Parsed(block, pl.DataFrame(), worded)
        try:
            frame = _split(block, self.layout, numbers)
        except pl.exceptions.PolarsError:
            block, frame = _split_as_text(block, self.layout)
            columns = frame.get_columns()
            for position, kind in numbers.items():
                try:
                    columns[position] = columns[position].replace("", None).cast(kind)
                except pl.exceptions.PolarsError:
                    worded.add(position)
            frame = pl.DataFrame(columns)
        codes = (pl.nth(at).cast(it).to_physical() for at, it in self.coded.items())
        return _Parsed(block, frame.with_columns(codes), worded)

    def add(self, frame: pl.DataFrame, worded: set[int]) -> None:
        """A number column with a word in it is given up, and read again as text at the end."""
        self.numbers = {at: kind for at, kind in self.numbers.items() if at not in worded}
        self.arrays = {at: array for at, array in self.arrays.items() if at not in worded}
        start, self.rows = self.rows, self.rows + len(frame)
        if self.rows > self.room:
            self.room = max(self.rows, 2 * start)
            for position, old in self.arrays.items():
                self.arrays[position] = np.empty(self.room, old.dtype)
                self.arrays[position][:start] = old[:start]
        for position, column in enumerate(frame.get_columns()):
            if position in self.arrays:
                self.arrays[position][start : self.rows] = column.to_numpy()
            elif position in self.texts:
                self.texts[position].append(column)

    def cells(self, read_blocks: Callable[[], Iterable[Block]]) -> Iterable[Cells]:
        positions = range(len(self.layout.names))
        given_up = tuple(at for at in positions if at not in self.numbers and at not in self.texts)
        reread = cache(partial(_text_columns, read_blocks, self.layout, self.rows))

        def text(position: int, together: tuple[int, ...]) -> pl.Series:
            return reread(together)[position]

        for at in positions:
            if at in self.coded:
                spellings = Spellings.of_codes(self.arrays[at][: self.rows], self.coded[at])
                yield Cells.of_spellings(spellings)
            elif at in self.numbers:
                yield Cells(partial(text, at, (at,)), "number", self.arrays[at][: self.rows])
            else:
                yield Cells.of_text(
                    text(at, given_up) if at in given_up else pl.concat(self.texts[at])
                )


def _split(
    block: Block,
    layout: Layout,
    number_types: Mapping[int, pl.DataType],
    only: Collection[int] = (),
) -> pl.DataFrame:
    """Columns are named by position, since Polars reads some names as patterns."""
    schema = {f"column_{at}": number_types.get(at, pl.String()) for at in range(layout.width)}
    # Polars would take such a start for compressed data, or for a byte-order mark.
    guard = b"\n" if block.content.startswith((b"x", b"(", b"\x1f", b"\xef")) else b""
    scan = pl.scan_csv(
        guard + block.content,
        has_header=False,
        skip_lines=len(guard),
        separator=layout.separator[0],
        schema=schema,
        empty_string_is_null=False,
    )
    # Streaming one block would cost a third more.
    frame = (scan.select(pl.nth(*only)) if only else scan).collect(engine="in-memory")
    if b"'" in block.content:
        frame = pl.DataFrame(map(_unescaped, frame.get_columns()))
    return frame


def _split_as_text(
    block: Block, layout: Layout, only: Collection[int] = ()
) -> tuple[Block, pl.DataFrame]:
    try:
        return block, _split(block, layout, {}, only)
    except pl.exceptions.PolarsError:
        block, _, _ = repaired(block.content, int(block.lines[0]), layout, last=True)
        return block, _split(block, layout, {}, only)


def _text_columns(
    read_blocks: Callable[[], Iterable[Block]],
    layout: Layout,
    rows: int,
    positions: tuple[int, ...],
) -> dict[int, pl.Series]:
    blocks = (block for block in read_blocks() if len(block.lines))
    frame = pl.concat(_split_as_text(block, layout, positions)[1] for block in blocks)
    if len(frame) != rows:
        # Only when it reads every column does Polars refuse a long row that hides an empty line.
        blocks = (block for block in read_blocks() if len(block.lines))
        frame = pl.concat(_split_as_text(block, layout)[1][:, positions] for block in blocks)
    return dict(zip(positions, frame.get_columns(), strict=True))


def _unescaped(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    marked = column.filter(column.str.starts_with("'")).unique().to_list()
    return column.replace({text: unescaped(text) for text in marked}) if marked else column


def _notes(short_lines: list[int], footnotes: list[Record], source: str) -> Iterator[Note]:
    if short_lines:
        text = (
            f"read the last cells as blanks in {counted(len(short_lines), 'row')} with fewer "
            f"fields than the header, starting on line {short_lines[0]} of {source}"
        )
        yield Note("short rows", source, text)
    if footnotes:
        text = (
            f"skipped {counted(len(footnotes), 'line')} of plain text below the data of {source}, "
            f"starting with {shown(footnotes[0].cells[0])} on line {footnotes[0].line}"
        )
        yield Note("footnotes", source, text)
