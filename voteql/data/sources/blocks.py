"""Splitting delimited text record by record, for a file's head and for irregular files.

Python's `csv` reads stray quotes as a spreadsheet does, and knows each record's line and length.
"""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from voteql.data.sources.header import too_many_fields
from voteql.data.table import Cells, Table, shown
from voteql.errors import VoteQLError, counted, mistake

_ROWS_AT_ONCE = 20_000
_LONGEST_FIELD = 2**24


@dataclass(frozen=True)
class Layout:
    """What the head of a file says about the rest."""

    source: str
    separator: str
    names: tuple[str, ...]
    padding: int  # empty fields after the last name
    number_types: Mapping[str, pl.DataType]  # columns that can be parsed as they are split
    repetitive: frozenset[str]  # columns that are best held as codes for their distinct texts
    row_bytes: float


@dataclass(frozen=True)
class Block:
    """Whole records in UTF-8, or a file of them that need not be held in memory."""

    text: bytes | Path
    first_line: int
    first_row: int = 1
    header_lines: int = 0  # lines of `text` before `first_line`

    @cached_property
    def content(self) -> bytes:
        if isinstance(self.text, bytes):
            return self.text
        return self.text.read_bytes().removeprefix(codecs.BOM_UTF8)

    @property
    def size(self) -> int:
        return len(self.text) if isinstance(self.text, bytes) else self.text.stat().st_size


def records(
    content: bytes, separator: str, source: str, first_line: int = 1, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line that it starts on. If `strict`, a runaway quote is a mistake."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for text in io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=None):
            consumed.append(text)
            yield text

    line = first_line
    try:
        for record in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if strict and len(consumed) > 1:
                # A quote left open would swallow the rows after it without a word.
                unpadded = (re.sub(r'" +', '"', text) for text in consumed)
                next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
            yield line, record
            line += len(consumed)
            consumed.clear()
    except UnicodeDecodeError:
        raise _undecodable(content, source, first_line) from None
    except csv.Error:
        raise _open_quote(f"line {line} of {source}") from None


def cannot_decode(place: str, encoding: str) -> VoteQLError:
    return mistake(
        f"{place} is not {encoding} text",
        "name the file's encoding, as in `--encoding cp1252`, `--encoding gbk` or "
        "`--encoding utf-16`, or save it as UTF-8",
    )


def _undecodable(content: bytes, source: str, first_line: int) -> VoteQLError:
    try:
        content.decode()
    except UnicodeDecodeError as error:
        first_line += content.count(b"\n", 0, error.start)
    return cannot_decode(f"line {first_line} of {source}", "UTF-8")


def _open_quote(place: str) -> VoteQLError:
    return mistake(
        f"a quote that opens on {place} is not closed at the end of its value",
        'close it, and write a quote inside a quoted value twice: "5"" nail"',
    )


def empty_rows_note(count: int, source: str) -> tuple[str, ...]:
    """Only rows amid the data count: after them, answers no longer line up with the file."""
    return (f"skipped {counted(count, 'empty row')} amid the data of {source}",) if count else ()


def irregular_table(block: Block, layout: Layout) -> Table:
    lines: list[int] = []
    notes: list[str] = []
    rows = _fitted_records(block, layout, lines, notes)
    schema = dict.fromkeys(layout.names, pl.String)
    parts = [pl.DataFrame(schema=schema)]
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        parts.append(pl.DataFrame(part, schema=schema, orient="row"))
    return Table(
        layout.source,
        {column.name: Cells.of_text(column) for column in pl.concat(parts).get_columns()},
        np.arange(block.first_row, block.first_row + len(lines)),
        lambda row_number: f"line {lines[row_number - block.first_row]}",
        tuple(notes),
        separator=layout.separator,
    )


def _fitted_records(
    block: Block, layout: Layout, lines: list[int], notes: list[str]
) -> Iterator[list[str]]:
    """Data records as wide as the header. Fills in their `lines`, and `notes` on the odd ones."""
    width, source = len(layout.names), layout.source
    remarks, short, empty = [], [], []
    top = block.first_line - block.header_lines
    for line, record in records(block.content, layout.separator, source, top):
        joined = "".join(record)
        if line < block.first_line:
            continue
        if width > 1 and not joined.strip():
            empty.append(line)
            continue
        if len(record) > width and (extra := "".join(record[width:]).strip()):
            raise too_many_fields(f"line {line} of {source}", len(record), width, extra)
        if len(record) == 1 and width > 2:
            remarks.append((line, joined))
            continue
        if 0 < len(record) < width:
            short.append(line)
        lines.append(line)
        yield record[:width] + [""] * (width - len(record))
    notes += empty_rows_note(sum(lines[0] < line < lines[-1] for line in empty if lines), source)
    if remarks:
        line, text = remarks[0]
        notes.append(
            f"skipped {counted(len(remarks), 'line')} of plain text in {source}, "
            f"starting with {shown(text)} on line {line}"
        )
    if short:
        notes.append(
            f"read the last cells as blanks in {counted(len(short), 'row')} with fewer fields "
            f"than the header, starting on line {short[0]} of {source}"
        )
