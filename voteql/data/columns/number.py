"""A column of quantities, which are all expressed in one unit."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite, isinf, isnan, nan
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.labels import is_gap, word_key
from voteql.data.cells.quantities import read_quantity
from voteql.data.cells.units import (
    CLOCK,
    SHORT_CLOCK,
    conversion,
    is_convertible,
    is_money,
    measure_of,
    scale_of,
    without_scale,
)
from voteql.data.columns.column import UNREADABLE, Column
from voteql.data.columns.notation import DESCRIPTIONS, habits, learn_notation
from voteql.data.columns.readings import Readings, has_fractions, is_varied, readings

if TYPE_CHECKING:
    from voteql.data.roles import Roles
    from voteql.data.table import Table

ANY_SIZE = (0.0, sys.float_info.max)
_FLAGS = {"false": 0.0, "true": 1.0}  # as a data frame's booleans are read


@dataclass(frozen=True)
class NumberColumn(Column):
    kind: Literal["number"] = "number"
    notation: Literal["point", "comma"] = "point"
    thousands: bool = False  # whether the other mark is known to separate them
    unit: str = ""
    factors: tuple[tuple[str, float], ...] = ()  # units that have a meaning of their own here
    bare_sizes: tuple[float, float] = ANY_SIZE  # beyond them, a number may have lost its `%`
    blanks: tuple[str, ...] = ()  # the words that were blanks in training
    lenient: bool = False  # as in format 1: any word is a blank, and so is another unit
    other_units: tuple[str, ...] = ()  # words that cannot be converted: each makes a feature
    part_of: str | None = None  # in such a feature, the column
    # Training's smallest size, if it had only whole numbers with no mark, and some of four digits.
    least_whole: float | None = None

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        read = readings(table, name, "number")
        notation = learn_notation(table, name, "number", read, roles.decimal)
        thousands = roles.decimal is not None or _has_thousands(table, name, read, notation)
        if notation is None and len(shown := habits(table, "number")) == 1:
            notation, thousands = min(shown), not has_fractions(read.either[:1000])
        unit, *others = [CLOCK] if table.cells[name].stored_as == "duration" else _units(read)
        per_cents = [read.either[rows] for each, rows in read.units.items() if "%" in each]
        largest = max((float(np.abs(each).max()) for each in per_cents), default=None)
        return cls(
            name,
            notation=notation or ("comma" if table.separator == ";" else "point"),
            thousands=thousands,
            unit=unit,
            factors=_factors(read),
            bare_sizes=ANY_SIZE if largest is None else (0.0, max(1.0, largest / 50)),
            blanks=stray_words(table, name, read),
            other_units=tuple(others),
            least_whole=None if roles.decimal else _least_whole(read),
        )

    def read(self, text: str) -> float:
        point, comma, unit = read_quantity(text)
        own, other = (point, comma) if self.notation == "point" else (comma, point)
        if isnan(own) and isnan(other):
            if is_gap(text) or self.lenient or word_key(text) in self._blanks:
                return nan
            return _FLAGS.get(word_key(text), UNREADABLE)
        if unit and word_key(text) in self._blanks:
            return nan
        # With thousands, `2,5` would show that `2,500` is misread. Without, `2,500` is in doubt.
        if (isnan(own) and not self.lenient) if self.thousands else abs(own) > abs(other):
            return UNREADABLE
        value = other if isnan(own) else own
        if not unit:
            if abs(own) < abs(other) and self._may_be_thousands(np.array(own)):
                return UNREADABLE
            low, high = self.bare_sizes
            if value and not low <= abs(value) <= high:
                return UNREADABLE
            return nan if self.part_of else value
        if not isfinite(factor := self._factor(unit)):
            return factor
        # Rounded so that `7%` is the 0.07 that a workbook holds.
        scaled = value if factor == 1 else float(f"{value * factor:.15g}")
        return scaled if isfinite(scaled) else UNREADABLE

    def read_cell(self, cell: Any) -> float:
        if type(cell) not in (int, float, bool):
            return super().read_cell(cell)
        return float(cell if self.takes_any_number else self._sized(np.array([float(cell)]))[0])

    @cached_property
    def takes_any_number(self) -> bool:
        """Whether every finite number stands for itself."""
        return self.bare_sizes == ANY_SIZE and not self.other_units

    def read_all(self, table: Table, name: str) -> NDArray[Any]:
        cells = table.cells[name]
        if cells.values is not None and cells.stored_as == "duration":
            factor = 1.0 if self.lenient else self._factor(CLOCK)
            seconds = cells.values * factor if isfinite(factor) else factor
            return np.where(np.isnan(cells.values), nan, seconds)
        if cells.values is not None and cells.stored_as != "date":
            if not table.separator or not (doubtful := self._may_be_thousands(cells.values)).any():
                return self._sized(cells.values)
            bare, rows = cells.values, np.flatnonzero(doubtful)
        elif (plain := self._bare_cells(table, name)) is not None:
            doubtful = self._may_be_thousands(plain) & (cells.stored_numbers is None)
            bare, rows = plain, np.flatnonzero(np.isnan(plain) | doubtful)
        else:
            return super().read_all(table, name)
        values, rest = np.array(self._sized(bare)), cells.take(rows).spellings
        values[rows] = rest.spread([self.read(text) for text in rest.texts])
        return values

    def _may_be_thousands(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values unlike training's, which are in doubt if they were written as `3.750` is."""
        if self.least_whole is None:
            return np.zeros((), dtype=bool)
        sizes = np.abs(values)
        return np.asarray((sizes < 1000) & ((np.floor(sizes) < sizes) | (sizes < self.least_whole)))

    def _sized(self, values: NDArray[Any]) -> NDArray[Any]:
        """Numbers that a source stored as such. Either infinity stands for `UNREADABLE`."""
        if self.part_of:
            return np.full(len(values), nan)
        if self.bare_sizes == ANY_SIZE:
            return values
        (low, high), sizes = self.bare_sizes, np.abs(values)
        return np.where((sizes > high) | ((sizes < low) & (sizes > 0)), UNREADABLE, values)

    def expectation(self, text: str) -> str:
        point, comma, unit = read_quantity(text)
        if isinf(point):
            return "no infinite values"
        if self.unit in (CLOCK, SHORT_CLOCK):
            return "times like `02:31:38`"
        if isnan(point) and isnan(comma):
            return "numbers"
        if unit and isinf(self._factor(unit)):
            return f"numbers in `{self.unit}`" if self.unit else "numbers with no unit"
        if not unit and self.bare_sizes != ANY_SIZE:
            return "per cents, written like `12%`"
        if not unit and self._may_be_thousands(np.array([point, comma])).any():
            return "whole numbers with no mark for thousands"
        marks = "" if self.thousands else " and no mark for thousands"
        return f"numbers with {DESCRIPTIONS[self.notation]}{marks}"

    @property
    def source(self) -> str:
        return self.part_of or self.name

    @property
    def features(self) -> tuple[Column, ...]:
        units = (self.unit, *self.other_units)
        return self, *(
            replace(self, name=f"{self.name} ({it})", unit=it, other_units=units, part_of=self.name)
            for it in self.other_units
        )

    @cached_property
    def _blanks(self) -> frozenset[str]:
        return frozenset(self.blanks)

    def _factor(self, unit: str) -> float:
        """What one of this unit is worth here; NaN where it makes the cell a blank."""
        if (factor := dict(self.factors).get(unit)) is not None:
            return factor
        if self.lenient and unit != self.unit and not (is_money(unit) and scale_of(unit) == 1):
            return nan
        if (factor := conversion(unit, self.unit)) is not None:
            return factor
        return nan if measure_of(unit) in map(measure_of, self.other_units) else UNREADABLE

    def _bare_cells(self, table: Table, name: str) -> NDArray[Any] | None:
        """The cells that are plain numbers, read all at once, and NaN for the rest."""
        cells = table.cells[name]
        if cells.stored_numbers is not None or not is_varied(table, name):
            return cells.stored_numbers
        text = cells.text
        if self.notation == "comma":
            if table.origin != "file":
                return None
            text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return text.cast(float, strict=False).to_numpy()


def measure_column(table: Table, name: str, roles: Roles) -> NumberColumn:
    """For a role that needs one number a row, so that another unit is refused."""
    return replace(NumberColumn.learn(table, name, roles), other_units=())


def stray_words(table: Table, name: str, read: Readings) -> tuple[str, ...]:
    if not len(read.words):
        return ()
    return tuple(sorted(set(map(word_key, table.cells[name].take(read.words).spellings.texts))))


def _least_whole(read: Readings) -> float | None:
    if read.units or read.torn is not None or has_fractions(read.either[:1000]):
        return None
    sizes = np.abs(read.known)
    return float(sizes.min()) if sizes.max(initial=0) >= 1000 and not has_fractions(sizes) else None


def _has_thousands(table: Table, name: str, read: Readings, notation: str | None) -> bool:
    if notation is None or table.cells[name].values is not None:
        return False
    mark, own = (",", read.first) if notation == "point" else (".", read.second)
    large = np.flatnonzero(np.abs(own) >= 1000)
    return mark in "".join(table.cells[name].text.gather(large).to_list())


def _units(read: Readings) -> list[str]:
    """The column's unit, and any others beside which it can stand."""
    by_rows = sorted(read.units, key=lambda unit: -len(read.units[unit]))
    if by_rows == ["K"]:  # kelvins or thousands: either way the numbers stay as written
        return by_rows
    firsts: dict[str, str] = {}
    for unit in by_rows:
        if measure_of(unit) and unit != "-":
            firsts.setdefault(measure_of(unit), without_scale(unit))
    if not (units := list(firsts.values())):
        return [""]
    if not any(map(is_convertible, units)):
        return units
    marked = np.concatenate(list(read.units.values()))
    if 2 * len(marked) < len(read.known) and not is_money(units[0]):
        # The bare majority may be in another unit than the few, as 12 beside `500 g`.
        bare, few = np.delete(read.either, marked), read.either[marked]
        if not np.nanmin(bare) <= np.median(few) <= np.nanmax(bare):
            return [""]
    return units[:1]


def _factors(read: Readings) -> tuple[tuple[str, float], ...]:
    factors = [("-", -1.0)] if "-" in read.units else []
    if CLOCK in read.units and SHORT_CLOCK in read.units:
        # Beside `1:02:03`, `59:30` is in minutes.
        if 24 * 3600 < read.either[read.units[SHORT_CLOCK]].max() < 60 * 3600:
            factors.append((SHORT_CLOCK, 1 / 60))
    elif {"m", "h"} <= read.units.keys() or {"m", CLOCK} <= read.units.keys():
        factors.append(("m", conversion("min", _units(read)[0]) or 1.0))
    return tuple(factors)
