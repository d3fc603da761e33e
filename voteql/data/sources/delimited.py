"""Reading CSV and its kin: the separator, the header, then blocks of rows."""

from __future__ import annotations

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from voteql.data.cells.numerals import is_number
from voteql.data.roles import TARGET_NAMES
from voteql.data.schema import Schema
from voteql.data.sources.blocks import Block, Layout, cannot_decode, records
from voteql.data.sources.fields import split_block
from voteql.data.sources.header import find_header, no_rows
from voteql.data.table import OPENING_ROWS, Table
from voteql.errors import mistake

BLOCK_BYTES = 2**23
_SEPARATORS = "\t;|,"  # on a tie the first wins: commas are the likeliest to be inside values
_HEAD_RECORDS = 100
_HEAD_BYTES = 2**20
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t ]*\r?\n', re.IGNORECASE)
_WHOLE = re.compile(r"(?:-?[0-9]{1,15})?")
_PLAIN = re.compile(r"(?:-?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?)?")
_SURE_POINT = re.compile(r"-?(?:0?|[0-9]{4,})\.[0-9]+|-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_COMMA_NUMBER = re.compile(r"[0-9],[0-9]")


def read_delimited(
    stream: IO[bytes], source: str, encoding: str | None, schema: Schema | None, path: Path | None
) -> Iterator[Table]:
    """One table without a schema; with one, batches of bounded size.

    `path` is where the stream's bytes are on disk, if they are.
    """
    layout = None
    if schema is None and path and encoding is None and path.stat().st_size > BLOCK_BYTES:
        head = (stream.read(_HEAD_BYTES) + stream.readline()).removeprefix(codecs.BOM_UTF8)
        stream.seek(0)
        layout, block, notes = _layout(head, source, schema)
    contents: Iterator[bytes] = iter(())
    if path and layout and len(layout.names) > 1 and not _LONE_RETURN.search(head):
        block = replace(block, text=path)  # Polars reads a large file best by itself
    else:
        contents = _contents(stream, source, encoding, whole=schema is None)
        layout, block, notes = _layout(next(contents, b""), source, schema)
    while True:
        table = split_block(block, layout)
        if len(table):
            yield replace(table, notes=notes + table.notes)
            notes = ()
        rows = block.first_row + len(table)
        if (following := next(contents, None)) is None:
            break
        line = block.first_line - block.header_lines + block.content.count(b"\n")
        block = Block(following, line, rows)
    if rows == 1:
        raise no_rows(source)


def _contents(stream: IO[bytes], source: str, encoding: str | None, whole: bool) -> Iterator[bytes]:
    """The text as UTF-8, cut between records, without a byte-order mark or empty last lines."""
    try:
        # A byte that is not UTF-8 is passed on, to be reported with its line.
        errors = "strict" if encoding else "surrogateescape"
        text = io.TextIOWrapper(stream, encoding or "utf-8", errors)
        held = b""
        for number, piece in enumerate([text.read()] if whole else _pieces(text)):
            piece = piece if number else piece.removeprefix("\ufeff")
            content = held + piece.encode(errors=errors)
            # Empty lines are rows of a one-column table, unless nothing comes after them.
            end = len(content.rstrip(b"\n")) + 1
            content, held = content[:end], content[end:]
            yield content
    except UnicodeError:
        raise cannot_decode(source, encoding or "UTF-8") from None
    except LookupError:
        raise mistake(
            f"`{encoding}` is not a text encoding",
            "give `--encoding` a name such as `cp1252`, `gbk`, `shift_jis` or `utf-16`",
        ) from None


def _pieces(text: IO[str]) -> Iterator[str]:
    while lines := list(islice(text, OPENING_ROWS + _HEAD_RECORDS)):
        piece = "".join(lines) + text.read(BLOCK_BYTES) + text.readline()
        quotes, rest, room = piece.count('"'), [], BLOCK_BYTES + 2**20
        while quotes % 2 and room > 0 and (line := text.readline()):
            rest.append(line)
            quotes += line.count('"')
            room -= len(line)
        yield piece + "".join(rest)


def _layout(
    content: bytes, source: str, schema: Schema | None
) -> tuple[Layout, Block, tuple[str, ...]]:
    """The layout, `content` as the first block, and notes."""
    if b"\0" in content[:2]:
        raise cannot_decode(f"line 1 of {source}", "UTF-8")
    declared = _SEPARATOR_LINE.match(content)
    heads = {
        separator: list(islice(records(content, separator, source, strict=False), _HEAD_RECORDS))
        for separator in ([declared[1].decode()] if declared else _candidates(content))
    }
    separator = max(heads, key=lambda each: _fit([row for _, row in heads[each]], each))
    head = heads[separator][1 if declared else 0 :]
    rows = [row for _, row in head]
    expected = schema.inputs if schema else ()
    header = find_header(rows, source, lambda index: f"line {head[index][0]}", expected)
    line, written = head[header.index]
    body = rows[header.index + 1 :]
    width = len(body[0]) if body else len(written)
    full_rows = (row for row in body if len(row) >= len(header.names))
    columns = dict(zip(header.names, zip(*full_rows, strict=False), strict=False))
    repetitive = {name for name, cells in columns.items() if _repeats(cells)}
    number_types = _number_types(columns, separator, schema)
    layout = Layout(
        source,
        separator,
        header.names,
        padding=max(0, width - len(header.names)),
        number_types=number_types,
        repetitive=frozenset(repetitive - set(number_types)),
        row_bytes=(1 + sum(len(separator.join(row)) + 1 for row in body)) / max(1, len(body)),
    )
    header_lines = line + "".join(written).count("\n")
    return layout, Block(content, header_lines + 1, header_lines=header_lines), header.notes


def _candidates(content: bytes) -> list[str]:
    start = content[: 2**16]
    return [separator for separator in _SEPARATORS[:-1] if separator.encode() in start] + [","]


def _fit(rows: Sequence[list[str]], separator: str) -> tuple[int, bool]:
    """How well a separator splits: the rows that it gives one width, and those it splits at all."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    lines = sum(map(bool, rows))
    if 2 * widths.total() < min(lines, 4):
        return 0, separator == ","
    return max(widths.values(), default=0) + 2 * widths.total(), False


def _repeats(cells: Sequence[str]) -> bool:
    """One text that recurs among many others is only the marker for a blank."""
    counts = Counter(cells)
    return len(counts) == 1 or sum(count > 1 for count in counts.values()) > 1


def _number_types(
    columns: Mapping[str, Sequence[str]], separator: str, schema: Schema | None
) -> dict[str, pl.DataType]:
    """The columns that can be parsed as they are split, which is much quicker than afterwards."""
    cells = [cell for column in columns.values() for cell in column]
    # `1.234` is sure to have a decimal point only where the file shows no other habit.
    points = any(map(_SURE_POINT.fullmatch, cells)) and not any(
        is_number(cell) for cell in filter(_COMMA_NUMBER.search, cells)
    )
    pattern, kind = (_PLAIN, pl.Float64()) if points else (_WHOLE, pl.Int64())
    types: dict[str, pl.DataType] = {}
    numbers = {each.name for each in schema.features if each.kind == "number"} if schema else ()
    last = next(reversed(list(columns)), None)
    for name, column in columns.items():
        if schema is not None:
            wanted = name in numbers
        else:
            # Labels keep their spelling, so a likely target would only be read again as text.
            likely_target = name == last or name.casefold() in TARGET_NAMES
            wanted = not likely_target or 2 * len(set(column)) > len(column)
        if wanted and points and separator != ",":
            # Here a column of `1.234` and `950` may be thousands, whatever the others are.
            wanted = any(map(_SURE_POINT.fullmatch, column)) or "." not in "".join(column)
        if wanted and any(column) and all(map(pattern.fullmatch, column)):
            types[name] = kind
    return types
