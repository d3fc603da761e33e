"""A training column read as numbers or dates, in both of the notations that it might be in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.dates import is_date, may_lack_years, read_date
from voteql.data.cells.labels import is_gap, without_zero_fraction
from voteql.data.cells.quantities import is_number, read_quantity
from voteql.data.cells.units import is_convertible, measure_of
from voteql.data.forks import has_polars_threads

if TYPE_CHECKING:  # a model that is given arrays never loads Polars
    from voteql.data.table import Cells, Spellings, Table

FEW_VALUES = 20
_NO_ROWS = np.empty(0, dtype=np.intp)
_PROBE_CELLS = 64
_FEW_CELLS = 100
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


@dataclass(frozen=True)
class Readings:
    """`first` has a decimal point or the day first; `second` a decimal comma or the month first.

    Numbers are as written, before any scale. NaN marks a blank, or a cell not readable that way.
    """

    first: NDArray[Any]
    second: NDArray[Any]
    words: NDArray[Any] = field(default_factory=_NO_ROWS.copy)  # rows that neither way reads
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

    @cached_property
    def known(self) -> NDArray[Any]:
        return np.compress(~np.isnan(self.either), self.either)


def readings(table: Table, name: str, kind: str) -> Readings:
    """`kind` is `number`, `date`, or `serial` for dates that may be counts of days or seconds."""

    def read() -> Readings:
        cells = table.cells[name]
        if cells.values is not None and (cells.stored_as == "date") == (kind != "number"):
            return Readings(cells.values, cells.values)
        if kind == "number":
            return _without_remarks(_numbers(cells, is_varied(table, name)))
        if is_varied(table, name) and (seconds := iso_dates(cells)) is not None:
            return Readings(seconds, seconds)
        return _read_spellings(cells.spellings, kind)

    return table.remember((name, kind), read)


def is_varied(table: Table, name: str) -> bool:
    """Whether reading a column's cells all at once beats reading each distinct text."""
    coded = table.cells[name].coded
    texts = len(coded.texts) if coded else len(table)
    return texts > max(_FEW_CELLS, len(table) // 100) and has_polars_threads()


def likely_kind(table: Table, name: str) -> str | None:
    """`number` or `date` if a sample of the column suggests it, so text is not parsed in vain."""
    if table.origin == "numeric array":
        return "number"
    return table.remember((name, "likely"), lambda: _likely_kind(table.cells[name]))


def has_fractions(values: NDArray[Any]) -> bool:
    return bool((np.floor(values) < values).any())


def iso_dates(cells: Cells) -> NDArray[Any] | None:
    text = cells.text.replace("", None)
    lengths = text.str.len_bytes().drop_nulls().unique().to_list()
    if len(lengths) != 1 or lengths[0] not in _ISO_FORMATS:
        return None
    spaced = text.str.replace("T", " ", literal=True)
    moments = spaced.str.to_datetime(_ISO_FORMATS[lengths[0]], time_unit="ms", strict=False)
    if moments.null_count() > text.null_count():
        return None
    seconds: NDArray[Any] = moments.dt.epoch("ms").to_numpy() / 1000
    return seconds


def _likely_kind(cells: Cells) -> str | None:
    if cells.values is not None and cells.stored_as == "number":
        some = cells.values[:: len(cells.values) // _PROBE_CELLS | 1]
        if not np.fmax.reduce(some) > 1e6:
            return "number"
        known = [str(value) for value in some[~np.isnan(some)].tolist()]
    elif cells.stored_as != "text":
        return {"date": "date", "duration": "number"}.get(cells.stored_as)
    else:
        sample = cells.sample(_PROBE_CELLS)
        gaps = set(filter(is_gap, set(sample)))
        known = [cell for cell in sample if cell not in gaps]
        if len(known) < min(len(sample), _PROBE_CELLS // 4):
            counts = cells.spellings.counts
            commonest = sorted(counts, key=lambda text: (-counts[text], text))[:_PROBE_CELLS]
            known = [text for text in commonest if not is_gap(text)]
    dates = {cell for cell in set(known) if is_date(cell)}
    # Any number may look like 20200101 by chance, so nearly all of them must.
    enough = 0.95 if all(without_zero_fraction(cell.strip()).isdigit() for cell in dates) else 0.25
    if sum(cell in dates for cell in known) > enough * len(known) and not may_lack_years(dates):
        return "date"
    numbers = {cell for cell in set(known) if is_number(cell)}
    return "number" if 4 * sum(cell in numbers for cell in known) > len(known) else None


def _first_true(mask: NDArray[Any]) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _read(text: str, kind: str) -> tuple[float, float, str]:
    if kind == "number":
        return read_quantity(text)
    return *read_date(text, serial=kind == "serial"), ""


def _read_spellings(cells: Spellings, kind: str) -> Readings:
    """Each distinct text is read once, by the complete rules."""
    parsed = [_read(text, kind) for text in cells.texts]
    both = np.array([each[:2] for each in parsed], dtype=np.float64).reshape(-1, 2).T
    first = cells.spread(both[0])
    second = first if np.array_equal(both[0], both[1], equal_nan=True) else cells.spread(both[1])
    unread = np.isnan(both[0]) & np.isnan(both[1])
    # None stands for a word, so that one pass finds the rows of the words and of each unit.
    marks = [
        ("" if is_gap(text) else None) if failed else unit
        for text, failed, (_, _, unit) in zip(cells.texts, unread, parsed, strict=True)
    ]
    numbered = {mark: number for number, mark in enumerate(dict.fromkeys(marks))}
    if not numbered.keys() - {""}:
        return Readings(first, second)
    row_marks = cells.spread([numbered[mark] for mark in marks])
    ends = np.cumsum(np.bincount(row_marks))[:-1]
    rows = dict(zip(numbered, np.split(np.argsort(row_marks, kind="stable"), ends), strict=True))
    units = {unit: rows[unit] for unit in sorted(filter(None, rows))}
    return Readings(first, second, rows.get(None, _NO_ROWS), units)


def _numbers(cells: Cells, varied: bool) -> Readings:
    if cells.stored_numbers is not None:
        point, comma = cells.stored_numbers.copy(), cells.stored_numbers.copy()
    elif varied:
        point, comma = _bare_numbers(cells)
    else:
        return _read_spellings(cells.spellings, "number")
    rows = np.flatnonzero(np.isnan(point) & np.isnan(comma))
    rest = _read_spellings(cells.take(rows).spellings, "number")
    point[rows], comma[rows] = rest.first, rest.second
    units = {unit: rows[at] for unit, at in rest.units.items()}
    return Readings(point, comma, rows[rest.words], units)


def _bare_numbers(cells: Cells) -> NDArray[Any]:
    """Both readings of the cells that are only digits and at most one mark, all at once."""
    import polars as pl

    cell = pl.col("cell")
    point = cell.cast(pl.Float64, strict=False)
    comma = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # Only what could also be thousands is left for the slower, complete rules.
    plain = ~cell.str.contains(r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:[eE]|$)")
    both = cells.text.to_frame("cell").select(
        point=pl.when(plain).then(point),
        comma=pl.when(plain & ~cell.str.contains(".", literal=True)).then(comma),
    )
    return both.to_numpy(order="fortran", writable=True).T


def _without_remarks(read: Readings) -> Readings:
    """Among bare numbers, `1 maybe` is a word. So is `80-`, unless the column is a ledger's."""
    remarks = [unit for unit in read.units if measure_of(unit) and not is_convertible(unit)]
    worded = sum(len(rows) for unit, rows in read.units.items() if measure_of(unit) and unit != "-")
    if not remarks or 2 * worded >= len(read.known):
        remarks = [unit for unit in remarks if unit == "-"]
    if "-" in remarks:
        negatives = np.unique(read.either[read.units["-"]])
        # Open bands, as in `70-` and `80-`, lie beyond the bare numbers; debits lie among them.
        among = negatives[0] < np.nanmax(np.delete(read.either, read.units["-"]), initial=0)
        if among and len(negatives) > 1 and len(np.unique(read.known)) > FEW_VALUES:
            remarks.remove("-")
    if not remarks:
        return read
    rows = np.concatenate([read.units[unit] for unit in remarks])
    first, second = read.first.copy(), read.second.copy()
    first[rows] = second[rows] = np.nan
    units = {unit: at for unit, at in read.units.items() if unit not in remarks}
    return Readings(first, second, np.union1d(read.words, rows), units)
