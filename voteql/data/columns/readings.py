"""A column read as numbers or dates, in both of the notations that it might be in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.data.cells.dates import is_date, read_date
from voteql.data.cells.labels import BLANKS_AMONG_NUMBERS, tidy
from voteql.data.cells.quantities import is_number, read_number
from voteql.data.table import Cells, Spellings, Table

NO_ROWS = np.empty(0, dtype=np.intp)
_PROBE_CELLS = 64
_FEW_CELLS = 100
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


@dataclass(frozen=True)
class Readings:
    """`first` has a decimal point or the day first; `second` a decimal comma or the month first.

    NaN marks a cell that is blank, or that cannot be read that way.
    """

    first: NDArray[Any]
    second: NDArray[Any]
    words: NDArray[Any] = field(default_factory=NO_ROWS.copy)  # rows that neither way reads
    units: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # rows, by unit

    @cached_property
    def proofs(self) -> tuple[int | None, int | None]:
        """For each notation, a row that only it can read."""
        if self.first is self.second:
            return None, None
        first, second = np.isnan(self.first), np.isnan(self.second)
        return _first_true(second & ~first), _first_true(first & ~second)

    @cached_property
    def torn(self) -> int | None:
        """A row that the two notations read as different values."""
        if self.first is self.second:
            return None
        return _first_true((self.first < self.second) | (self.first > self.second))

    @cached_property
    def either(self) -> NDArray[Any]:
        if self.first is self.second:
            return self.first
        return np.where(np.isnan(self.first), self.second, self.first)


def readings(table: Table, name: str, kind: str) -> Readings:
    def read() -> Readings:
        cells = table.cells[name]
        if cells.values is not None and (cells.stored_as == "date") == (kind == "date"):
            return Readings(cells.values, cells.values)
        distinct = len(cells.coded.texts) if cells.coded else len(table)
        if distinct > max(_FEW_CELLS, len(table) // 100):
            if kind == "number":
                return _mostly_bare_numbers(cells.text)
            if (seconds := _iso_dates(cells.text)) is not None:
                return Readings(seconds, seconds)
        return _read_spellings(cells.spellings, kind)

    return table.remember((name, kind), read)


def likely_kind(table: Table, name: str) -> str | None:
    """`number` or `date` if a sample of the column suggests it, so text is not parsed in vain."""
    return table.remember((name, "likely"), lambda: _likely_kind(table.cells[name]))


def _likely_kind(cells: Cells) -> str | None:
    if cells.stored_as != "text":
        return None if cells.stored_as == "category" else cells.stored_as
    sample = cells.sample(_PROBE_CELLS)
    known = [cell for cell in sample if not _is_gap(cell)]
    if len(known) < min(len(sample), _PROBE_CELLS // 4):
        counts = cells.spellings.counts
        commonest = sorted(counts, key=lambda text: (-counts[text], text))[:_PROBE_CELLS]
        known = [text for text in commonest if not _is_gap(text)]
    for kind, test in (("date", is_date), ("number", is_number)):
        passed = {cell for cell in set(known) if test(cell)}
        if 4 * sum(cell in passed for cell in known) > len(known):
            return kind
    return None


def _first_true(mask: NDArray[Any]) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _is_gap(text: str) -> bool:
    return tidy(text).casefold() in BLANKS_AMONG_NUMBERS


def _read_spellings(cells: Spellings, kind: str) -> Readings:
    """Each distinct text is read once, by the complete rules."""
    parsed = [
        read_number(text) if kind == "number" else (*read_date(text), "") for text in cells.texts
    ]
    both = np.array([each[:2] for each in parsed], dtype=np.float64).reshape(-1, 2).T
    first = cells.spread(both[0])
    second = first if np.array_equal(both[0], both[1], equal_nan=True) else cells.spread(both[1])
    unread = np.isnan(both[0]) & np.isnan(both[1])
    # None stands for a word, so that one pass finds the rows of the words and of each unit.
    marks = [
        ("" if _is_gap(text) else None) if failed else unit
        for text, failed, (_, _, unit) in zip(cells.texts, unread, parsed, strict=True)
    ]
    numbered = {mark: number for number, mark in enumerate(dict.fromkeys(marks))}
    if not numbered.keys() - {""}:
        return Readings(first, second)
    row_marks = cells.spread([numbered[mark] for mark in marks])
    ends = np.cumsum(np.bincount(row_marks))[:-1]
    rows = dict(zip(numbered, np.split(np.argsort(row_marks, kind="stable"), ends), strict=True))
    units = {unit: rows[unit] for unit in sorted(filter(None, rows))}
    return Readings(first, second, rows.get(None, NO_ROWS), units)


def _mostly_bare_numbers(text: pl.Series) -> Readings:
    point, comma = _bare_numbers(text)
    rows = np.flatnonzero(np.isnan(point) & np.isnan(comma))
    rest = _read_spellings(Spellings.of(text.gather(rows)), "number")
    point[rows], comma[rows] = rest.first, rest.second
    units = {unit: rows[at] for unit, at in rest.units.items()}
    return Readings(point, comma, rows[rest.words], units)


def _bare_numbers(text: pl.Series) -> NDArray[Any]:
    """Both readings of the cells that are only digits and at most one mark, all at once."""
    cell = pl.col("cell")
    point = cell.cast(pl.Float64, strict=False)
    comma = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # Only what could also be thousands is left for the slower, complete rules.
    plain = ~cell.str.contains(r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:[eE]|$)")
    both = text.to_frame("cell").select(
        point=pl.when(plain).then(point),
        comma=pl.when(plain & ~cell.str.contains(".", literal=True)).then(comma),
    )
    return both.to_numpy(order="fortran", writable=True).T


def _iso_dates(text: pl.Series) -> NDArray[Any] | None:
    text = text.replace("", None)
    lengths = text.str.len_bytes().drop_nulls().unique().to_list()
    if len(lengths) != 1 or lengths[0] not in _ISO_FORMATS:
        return None
    spaced = text.str.replace("T", " ", literal=True)
    moments = spaced.str.to_datetime(_ISO_FORMATS[lengths[0]], time_unit="ms", strict=False)
    if moments.null_count() > text.null_count():
        return None
    seconds: NDArray[Any] = moments.dt.epoch("ms").to_numpy() / 1000
    return seconds
