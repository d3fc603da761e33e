"""A column of dates, as seconds since 1970."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from math import isnan, nan
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.dates import LAST_YEAR, is_date, read_date, year_may_be_first
from voteql.data.cells.labels import is_gap, word_key
from voteql.data.columns.column import UNREADABLE, Column
from voteql.data.columns.notation import DESCRIPTIONS, learn_notation
from voteql.data.columns.number import stray_words
from voteql.data.columns.readings import Readings, is_varied, iso_dates, readings
from voteql.data.roles import Mention, Roles
from voteql.errors import mistake

if TYPE_CHECKING:
    from voteql.data.table import Table

_SAMPLE_CELLS = 1_000
_YEARS_AHEAD = 10
_BIRTH = re.compile(r"birth|born|\bdob|_dob", re.IGNORECASE)


@dataclass(frozen=True)
class DateColumn(Column):
    kind: Literal["date"] = "date"
    notation: Literal["day_first", "month_first"] | None = None
    last_year: int = LAST_YEAR  # of the hundred that two digits stand for
    serial: bool = False  # whether a number counts days or seconds, as under `date COL`
    blanks: tuple[str, ...] = ()  # the words that were blanks in training
    lenient: bool = False  # as in format 1: any word is a blank, and the other notation will do
    clock_day: float | None = None  # the midnight of a time of day that has no date

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        serial = Mention(name) in roles.date
        read = readings(table, name, "serial" if serial else "date")
        cells = table.cells[name]
        sample = cells.sample(_SAMPLE_CELLS) if cells.values is None else []
        if not roles.dates and (example := year_may_be_first(sample)):
            raise mistake(
                f"`{name}` is ambiguous: the year of `{example[0].strip()}` could be first or last",
                "write its dates like 2024-01-31; if the year is last, add `dates day_first` or "
                "`dates month_first` to the spec",
            )
        return cls(
            name,
            notation=learn_notation(table, name, "date", read, roles.dates),
            last_year=_last_year(name, read if any(map(has_short_year, sample[:50])) else None),
            serial=serial,
            blanks=stray_words(table, name, read),
        )

    def read(self, text: str) -> float:
        day_first, month_first = read_date(text, self.last_year, self.serial)
        if isnan(day_first) and isnan(month_first):
            blank = is_gap(text) or self.lenient or word_key(text) in self.blanks
            return nan if blank else UNREADABLE
        if self.notation is None and (day_first < month_first or day_first > month_first):
            return UNREADABLE
        own, other = day_first, month_first
        if self.notation == "month_first":
            own, other = other, own
        if not isnan(own):
            return own
        return other if self.notation is None or self.lenient else UNREADABLE

    def read_all(self, table: Table, name: str) -> NDArray[Any]:
        cells = table.cells[name]
        if cells.values is not None and cells.stored_as == "date":
            return cells.values
        if cells.values is not None and cells.stored_as == "duration" and self.clock_day:
            return np.asarray(cells.values + self.clock_day)
        at_once = table.origin == "file" and is_varied(table, name)
        seconds = iso_dates(cells) if at_once else None
        return super().read_all(table, name) if seconds is None else seconds

    def expectation(self, text: str) -> str:
        if not is_date(text):
            return "dates"
        if self.notation is None:
            return "dates that are not ambiguous, like 2024-01-31"
        return f"dates with {DESCRIPTIONS[self.notation]}"


def has_short_year(text: str) -> bool:
    return bool(np.greater(read_date(text), read_date(text, LAST_YEAR - 100)).any())


def _last_year(name: str, read: Readings | None) -> int:
    """Two digits mean the past or the coming years, unless the dates run on from the present."""
    now = datetime.now(UTC).year
    soon = now if _BIRTH.search(name) else now + _YEARS_AHEAD
    if read is None or soon == now:
        return soon
    years = read.known.astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
    if now - 35 <= years.min() <= now + 5 and np.diff(np.unique(years)).max(initial=0) <= 30:
        return max(soon, int(years.max()) + _YEARS_AHEAD)
    return now if years.max() > soon else soon
