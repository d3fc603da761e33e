"""Cutting delimited text into blocks of regular records, for whole files and batches alike.

Python's `csv` decides what a record is, and reads stray quotes as a spreadsheet does. Text that
is already regular, which a few array operations can prove, is passed on without its help.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voteql.data.sources.header import too_many_fields
from voteql.data.sources.text import decoded
from voteql.errors import VoteQLError, counted, mistake

WHITESPACE = " \t"  # as a separator: any run of these
_LONGEST_RECORD = 2**24
_CACHED_BYTES = 2**18
_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True)
class Layout:
    """What the head of a file says about the rest."""

    source: str
    separator: str
    names: tuple[str, ...]
    width: int  # more than the names, where rows end in empty fields
    first_line: int  # of the data
    most_words: int  # in the first cell of a row, as far as the head shows


@dataclass(frozen=True)
class Block:
    """Records of the layout's width, quoted by the book."""

    content: bytes
    lines: NDArray[Any]  # on which each record starts
    short_lines: list[int] = field(default_factory=list)
    footnotes: list[Record] = field(default_factory=list)


class Record(NamedTuple):
    line: int
    cells: list[str]
    text: str


def blocks(chunks: Iterable[bytes], layout: Layout) -> Iterator[Block]:
    """`chunks` start at the first data line. An unfinished record waits for the next chunk."""
    held, line = b"", layout.first_line
    for chunk, following in pairwise(chain(chunks, [None])):
        assert chunk is not None
        content = held + chunk + (b"" if chunk.endswith(b"\n") else b"\n")
        last = following is None
        cut = _regular(content, line, layout, last) or repaired(content, line, layout, last)
        block, held, line = cut
        if len(held) > _LONGEST_RECORD:
            raise _open_quote(line, layout.source)
        yield block


def records(text: str, separator: str, source: str, line: int = 1) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_RECORD))
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for each in io.StringIO(text):
            consumed.append(each)
            yield each.replace("\t", " ").strip() + "\n" if separator == WHITESPACE else each

    try:
        for cells in csv.reader(lines(), delimiter=separator[0], skipinitialspace=separator != " "):
            yield Record(line, cells, "".join(consumed))
            line += len(consumed)
            consumed.clear()
    except csv.Error:
        raise _open_quote(line, source) from None


def _regular(
    content: bytes, line: int, layout: Layout, last: bool
) -> tuple[Block, bytes, int] | None:
    """What `repaired` would give, if there is nothing to repair.

    Only the total of fields is checked. If a long row hides a short one, Polars refuses the block.
    """
    if layout.separator == WHITESPACE:
        return None
    separator = ord(layout.separator)
    if b'"' not in content and layout.width == len(layout.names) > 1:
        rows = _count(content, _NEWLINE)
        regular = _count(content, separator) == rows * (layout.width - 1)
        return (Block(content, line + np.arange(rows)), b"", line + rows) if regular else None
    codes = np.frombuffer(b"\n" + content, np.uint8)
    separators, newlines = codes == separator, np.flatnonzero(codes == _NEWLINE)
    ends = np.arange(len(newlines))  # which newlines end a record; the first is the added one
    if b'"' in content:
        is_quote = codes == _QUOTE
        quotes = np.flatnonzero(is_quote)
        outer = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
        if not ((outer == separator) | (outer == _NEWLINE) | (outer == _QUOTE)).all():
            return None
        quoted = np.logical_xor.accumulate(is_quote)
        separators &= ~quoted
        ends = ends[~quoted[newlines]]
    stops = newlines[ends]
    size = int(stops[-1])
    if (
        (last and size < len(content))
        or np.count_nonzero(separators[:size]) != (len(ends) - 1) * (layout.width - 1)
        or (np.diff(stops) <= layout.width - len(layout.names) + 1).any()
        or not all(
            separators[stops[1:] - 1 - padding].all()
            for padding in range(layout.width - len(layout.names))
        )
    ):
        return None
    return Block(content[:size], line + ends[:-1]), content[size:], line + int(ends[-1])


def _count(content: bytes, code: int) -> int:
    pieces = np.array_split(np.frombuffer(content, np.uint8), 1 + len(content) // _CACHED_BYTES)
    return sum(int(np.count_nonzero(piece == code)) for piece in pieces)


def repaired(content: bytes, line: int, layout: Layout, last: bool) -> tuple[Block, bytes, int]:
    """The records written again as a block, the text to hold back, and the line it starts on."""
    source, named = layout.source, len(layout.names)
    found = list(records(decoded(content, source, line), layout.separator, source, line))
    filled = [index for index, record in enumerate(found) if not _is_empty(record)]
    held: list[Record] = []
    footnotes: list[Record] = []
    if not last:
        # The last record may be unfinished, and empty lines may be the end of the file.
        held = found[filled.pop() if filled else 0 :]
    while last and named > 2 and filled and _is_footnote(found[filled[-1]], layout):
        footnotes.append(found[filled.pop()])
    if named > 1:
        rows = [found[index] for index in filled]
    else:
        # This is how many programs write a blank in a table of one column.
        rows = found[: max(filled, default=-1) + 1 if last else len(found) - len(held)]
    for record in (*rows, *footnotes):
        _check(record, layout)
    text = io.StringIO()
    csv.writer(text, delimiter=layout.separator[0], lineterminator="\n").writerows(
        (cells[:named] + [""] * layout.width)[: layout.width] for _, cells, _ in rows
    )
    block = Block(
        text.getvalue().encode(),
        np.array([record.line for record in rows], dtype=np.intp),
        [record.line for record in rows if 0 < len(record.cells) < named],
        footnotes[::-1],
    )
    return block, "".join(record.text for record in held).encode(), held[0].line if held else line


def _is_empty(record: Record) -> bool:
    return len(record.cells) <= 1 and not record.text.strip()


def _is_footnote(record: Record, layout: Layout) -> bool:
    """A lone cell that could start a row is a row."""
    cell, *others = record.cells
    return not others and (len(cell.split()) > layout.most_words or not re.search(r"\w", cell))


def _check(record: Record, layout: Layout) -> None:
    line, cells, text = record
    named, separator = len(layout.names), layout.separator
    if '"' in text and "\n" in "".join(cells):
        # A quote left open would swallow the rows after it without a word.
        lines = io.StringIO(text if " " in separator else re.sub('" +', '"', text))
        try:
            next(csv.reader(lines, delimiter=separator[0], skipinitialspace=True, strict=True))
        except csv.Error:
            raise _open_quote(line, layout.source) from None
    if len(cells) > named and (extra := "".join(cells[named:]).strip()):
        raise too_many_fields(f"line {line} of {layout.source}", len(cells), named, extra)
    if separator == WHITESPACE and 1 < len(cells) < named:
        raise mistake(
            f"line {line} of {layout.source} has {counted(len(cells), 'field')} of {named}, "
            "and spaces cannot show which are blank",
            "write `NA` for each blank",
        )


def _open_quote(line: int, source: str) -> VoteQLError:
    return mistake(
        f"a quote that opens on line {line} of {source} is not closed at the end of its value",
        'close it, and write a quote inside a quoted value twice: "5"" nail"',
    )
