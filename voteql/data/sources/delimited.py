"""Reading CSV and its kin: the separator, the header, then blocks of rows."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import polars as pl

from voteql.data.cells.quantities import is_number
from voteql.data.formulas import unescaped
from voteql.data.roles import TARGET_NAMES
from voteql.data.schema import Schema, find_name
from voteql.data.sources.blocks import WHITESPACE, Block, Layout, Record, blocks, records
from voteql.data.sources.fields import Shortcuts, block_table
from voteql.data.sources.header import Header, Row, column_names, find_header, numbered_header
from voteql.data.table import Table

_SEPARATORS = "\t;|,"  # on a tie the first wins: commas are the likeliest to be inside values
_HEAD_RECORDS = 100
_HEAD_LINES = 1_000
_SPARE_ROOM = 1.25  # memory that is never written costs nothing, and growing costs a copy
_SEPARATOR_LINE = re.compile(r'"?sep=([\t -~])"?[,;\t ]*\n', re.IGNORECASE)
_DIGITS = r"(?:0|[1-9][0-9]{0,14})"  # a leading zero marks a code
_WHOLE = re.compile(rf"(?:-?{_DIGITS})?")
_PLAIN = re.compile(rf"(?:-?(?:{_DIGITS}?\.[0-9]+|{_DIGITS})(?:[eE][+-]?[0-9]+)?)?")
_SURE_POINT = re.compile(r"-?(?:0?|[0-9]{4,})\.[0-9]+|-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_COMMA_NUMBER = re.compile(r"[0-9],[0-9]")


class DelimitedText:
    """What the first chunk shows of a file, and the file read accordingly."""

    def __init__(self, start: bytes, source: str, has_header: bool, schema: Schema | None) -> None:
        expected = schema.inputs if schema else ()
        separator, head = _head(start, source, expected)
        rows = [record.cells for record in head]
        if has_header:
            named = [list(map(unescaped, row)) for row in rows]
            header = find_header(named, source, lambda index: f"line {head[index].line}", expected)
        else:
            header = numbered_header(rows, source, schema)
        above, body = head[: header.body], [row for row in rows[header.body :] if any(row)]
        self.index_names: tuple[str, ...] = ()
        if has_header and _has_row_names(above[-1], body, separator):
            header = replace(header, names=column_names(["", *header.names], source))
            self.index_names = header.names[:1]
        first_line = (
            above[-1].line + above[-1].text.rstrip().count("\n") + 1 if above else head[0].line
        )
        width = max(len(header.names), len(body[0]) if body else 0)
        most_words = max([1, *(len(row[0].split()) for row in body if len(row) > 1)])
        self.layout = Layout(source, separator, header.names, width, first_line, most_words)
        self.notes = header.notes
        self.shortcuts = _shortcuts(header, body, separator, schema)
        self.row_bytes = (1 + sum(len(record.text) for record in head[header.body :])) / (
            1 + len(body)
        )

    def whole(self, read_chunks: Callable[[], Iterable[bytes]], size: int) -> Table:
        """`size` is the file's, in bytes, as far as it is known."""
        rows = int(_SPARE_ROOM * size / self.row_bytes)
        return self._table(lambda: self._blocks(read_chunks()), 1, rows)

    def batches(self, chunks: Iterable[bytes]) -> Iterator[Table]:
        first_row = 1
        for block in self._blocks(chunks):
            table = self._table(partial(list, [block]), first_row, len(block.lines))
            first_row += len(table)
            yield table

    def _blocks(self, chunks: Iterable[bytes]) -> Iterator[Block]:
        rest = iter(chunks)
        above = self.layout.first_line - 1
        start = b"".join(next(rest).split(b"\n", above)[above:])
        return blocks(chain([start], rest), self.layout)

    def _table(self, read: Callable[[], Iterable[Block]], first_row: int, rows: int) -> Table:
        table = block_table(read, self.layout, self.shortcuts, first_row, rows)
        return replace(table, notes=self.notes + table.notes, index_names=self.index_names)


def _head(start: bytes, source: str, expected: Collection[str]) -> tuple[str, list[Record]]:
    """The separator, and the first records as it splits them."""
    # A bad byte is reported later, when its block is split.
    text = b"".join(islice(io.BytesIO(start), _HEAD_LINES)).decode(errors="replace")

    def split(separator: str) -> list[Record]:
        return list(islice(records(text, separator, source), _HEAD_RECORDS))

    if declared := _SEPARATOR_LINE.match(text):
        return declared[1], split(declared[1])[1:]
    heads = {each: split(each) for each in _SEPARATORS if each in text or each == ","}
    best = max(heads, key=lambda each: _fit([record.cells for record in heads[each]], each))
    rows = [record.cells for record in heads[best] if record.cells]
    if not rows or (len(rows[0]) > 1 and _is_even(rows)) or find_name(rows[0][0], expected):
        return best, heads[best]
    spaces = [record.cells for record in split(" ") if record.cells]
    # Where single spaces line up, two in a row have a blank between them.
    single = _is_even(spaces) and "\t" not in text and all(map(any, zip(*spaces, strict=False)))
    spaced = split(" " if single else WHITESPACE)
    words = [record.cells for record in spaced if record.cells]
    if _is_even(words) and (len(words[0]) == len(words[-1]) or len(rows[-1]) == 1):
        return " " if single else WHITESPACE, spaced
    return best, heads[best]


def _fit(rows: Sequence[Row], separator: str) -> tuple[int, bool]:
    """How well a separator splits: the rows that it gives one width, and those it splits at all."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    lines = sum(map(bool, rows))
    if 2 * widths.total() < min(lines, 4):
        return 0, separator == ","
    return max(widths.values(), default=0) + 2 * widths.total(), False


def _is_even(rows: Sequence[Row]) -> bool:
    """Whether nine rows in ten are as wide as the first, or all have a row name as well."""
    if not rows or (first := len(rows[0])) < 2:
        return False
    widths = Counter(map(len, rows[1:]))
    return 10 * widths[first] >= 9 * widths.total() or widths[first + 1] == widths.total()


def _has_row_names(header: Record, body: Sequence[Row], separator: str) -> bool:
    """R's `write.table` starts each row with a name, and gives that column none."""
    names = [row[0] for row in body]
    if {len(row) for row in body} != {len(header.cells) + 1} or len(set(names)) < len(names):
        return False
    counts_up = len(names) > 2 and names == [str(row) for row in range(1, len(names) + 1)]
    # Otherwise the extra field may be a separator at the end, or inside a value.
    as_r_writes = header.text.startswith('"') or counts_up or separator not in ",;"
    return as_r_writes and any(row[-1] for row in body)


def _shortcuts(
    header: Header, body: Sequence[Row], separator: str, schema: Schema | None
) -> Shortcuts:
    full_rows = (row for row in body if len(row) >= len(header.names))
    columns = list(islice(zip(*full_rows, strict=False), len(header.names)))
    cells = [cell for column in columns for cell in column]
    # `1.234` is sure to have a decimal point only where the file shows no other habit.
    points = any(map(_SURE_POINT.fullmatch, cells)) and not any(
        is_number(cell) for cell in filter(_COMMA_NUMBER.search, cells)
    )
    pattern, kind = (_PLAIN, pl.Float64()) if points else (_WHOLE, pl.Int64())
    # Only training can say that a later table's `1.234` has a decimal point.
    numbers = {
        each.name
        for each in (schema.columns if schema else ())
        if each.kind == "number" and (each.notation == "point" or not points)
    }
    types: dict[int, pl.DataType] = {}
    for position, (name, column) in enumerate(zip(header.names, columns, strict=False)):
        if schema is not None:
            wanted = name in numbers
        else:
            # Labels and codes keep their spelling, so they would only be read again as text.
            likely_target = name == header.names[-1] or name.casefold() in TARGET_NAMES
            likely_labels = likely_target and 2 * len(set(column)) <= len(column)
            wanted = not likely_labels and not _may_be_padded(column)
        if wanted and points and separator != ",":
            # Here a column of `1.234` and `950` may be thousands, whatever the others are.
            wanted = any(map(_SURE_POINT.fullmatch, column)) or "." not in "".join(column)
        if wanted and any(column) and all(map(pattern.fullmatch, column)):
            types[position] = kind
    repetitive = (at for at, column in enumerate(columns) if at not in types and _repeats(column))
    return Shortcuts(types, frozenset(repetitive))


def _may_be_padded(cells: Sequence[str]) -> bool:
    """Digits of one length, like postcodes, may have a leading zero further down."""
    lengths = {len(cell) for cell in cells if cell}
    return len(lengths) == 1 and lengths != {1} and "".join(cells).isdigit()


def _repeats(cells: Sequence[str]) -> bool:
    """One text that recurs among many others is only the marker for a blank."""
    counts = Counter(cells)
    return len(counts) == 1 or sum(count > 1 for count in counts.values()) > 1
