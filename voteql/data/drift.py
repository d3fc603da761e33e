"""How far later rows are from the training ones, column by column."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import take_rows
from voteql.data.schema import Schema
from voteql.data.summary import ColumnSummary, Sort

_FALSE_ALARMS = 0.002  # of batches, over all the columns and comparisons
_GROSS = 0.5
_NOTICEABLE = 0.15
_SAMPLED_CELLS = 2**17
_FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS = 500, 5_000


@dataclass(frozen=True)
class Drift:
    distance: float  # from 0 to 1
    drifted: bool
    alarm: str | None  # how it is grossly unlike training, if it is


def column_summaries(table: Dataset, schema: Schema) -> tuple[ColumnSummary, ...]:
    return tuple(ColumnSummary.of(*column) for column in _columns(table, schema))


def _columns(table: Dataset, schema: Schema) -> Iterator[tuple[str, Sort, Array]]:
    """Each once, though it may be a feature twice, a condition and a voter."""
    found = [
        *zip(schema.features, table.X.T, strict=True),
        *((it, table.conditions.get(it.name)) for it in schema.conditions),
        *((it, table.voters.get(it.name)) for it in schema.voters),
        *((it, table.operands.get(it.name)) for it in schema.operands),
    ]
    seen = set()
    for column, cells in found:
        if column.name not in seen and cells is not None and cells.ndim == 1:
            seen.add(column.name)
            sort = column.kind if column.kind in ("date", "category", "text") else "number"
            yield column.name, sort, cells  # type: ignore[misc]


class DriftTally:
    """Counts the cells of batch after batch, for a model and the saved ones in it."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._summaries = {it.name: it for it in schema.summary.columns} if schema.summary else {}
        self._counts: dict[str, Array] = {}
        self._guests = {guest.key: DriftTally(guest.schema) for guest in schema.guests}

    def add_sample(self, table: Dataset) -> None:
        self.add(table, _sample(table))

    def add(self, table: Dataset, rows: Array | None = None, skip: Container[str] = ()) -> None:
        rows = np.arange(len(table)) if rows is None else rows
        if table.unreadable is not None:  # their cells pass for blanks
            rows = rows[~table.unreadable[rows]]
        for name, _, cells in _columns(table, self._schema):
            if name in self._summaries and name not in skip:
                counts = self._summaries[name].count(cells[rows])
                self._counts[name] = self._counts.get(name, 0) + counts
        for key, tally in self._guests.items():
            tally.add(table.guests[key], rows)

    def drift(self) -> dict[str, Drift]:
        found = {name: it for tally in self._guests.values() for name, it in tally.drift().items()}
        for name, counts in self._counts.items():
            moves_on = name == self._schema.time
            found[name] = compare(self._summaries[name], counts, len(self._counts), moves_on)
        return found

    def alarms(self) -> list[str]:
        return [f"`{name}` is unlike training: {alarm}" for name, alarm in self._alarms().items()]

    def _alarms(self) -> dict[str, str]:
        columns, time = len(self._summaries), self._schema.time
        found: dict[str, str] = {}
        for tally in self._guests.values():
            found |= tally._alarms()
        for name, counts in self._counts.items():
            if alarm := _alarm(self._summaries[name], counts.tolist(), columns, name == time):
                found[name] = alarm
        return found


def alarms_of(table: Dataset, schema: Schema) -> list[str]:
    """For rows that are all at hand. One row alone is never evidence enough."""
    if len(table) == 1:
        return []
    rows = _sample(table)
    usual = _plainly_usual(table, rows, schema)
    if schema.summary and len(usual) == len(schema.summary.columns) and not schema.guests:
        return []
    tally = DriftTally(schema)
    tally.add(table, rows, skip=usual)
    return tally.alarms()


def _sample(table: Dataset) -> Array | None:
    """Enough rows to show what is gross; None for all of them."""
    size = _SAMPLED_CELLS // max(1, table.X.shape[1])
    size = min(max(size, _FEWEST_SAMPLED_ROWS), _MOST_SAMPLED_ROWS)
    if len(table) <= size:
        return None
    return np.sort(np.random.default_rng(0).choice(len(table), size, replace=False))


def _plainly_usual(table: Dataset, rows: Array | None, schema: Schema) -> set[str]:
    """A look at all the columns at once, since counting them takes as long as a quick model does.

    Any alarm needs half of a column's cells, zeros apart, to be blank or out of its usual range.
    """
    summary, names = schema.summary, [it.name for it in schema.features]
    if not summary or table.unreadable is not None or names != [it.name for it in summary.columns]:
        return set()
    X = table.X if rows is None else take_rows(table.X, rows)
    least, greatest = summary.usual_ranges
    odd = len(X) - ((least <= X) & (greatest >= X)).sum(axis=0, dtype=np.int32)
    usual = (odd == 0) | (odd < _GROSS * (X != 0).sum(axis=0, dtype=np.int32))
    return set(compress(names, usual.tolist()))


def compare(summary: ColumnSummary, counts: Array, columns: int, moves_on: bool = False) -> Drift:
    """The distance is the largest gap between the two shares of any one set of cells.

    The sets are those below each mark, or any levels together; and the blanks.
    """
    trained, rows = np.array(summary.counts), int(counts.sum())
    if not rows:
        return Drift(0.0, False, None)
    then, now, sets = trained.cumsum(), counts.cumsum(), len(counts)
    if summary.sort == "category":
        then, now = _grown_levels(trained, counts)
    gaps = np.abs(now / rows - then / trained.sum())
    # Of all the sets of levels, the one that differs most was picked: that is so many more tests.
    tests = columns * (2.0 ** np.count_nonzero(trained) if summary.sort == "category" else sets)
    drifted = any(
        _is_beyond_chance(int(then[at]), int(trained.sum()), int(now[at]), rows, tests)
        for at in np.flatnonzero(gaps >= _NOTICEABLE)
    )
    alarm = _alarm(summary, counts.tolist(), columns, moves_on)
    return Drift(float(gaps.max()), drifted or alarm is not None, alarm)


def _grown_levels(trained: Array, counts: Array) -> tuple[Array, Array]:
    grown = counts / counts.sum() > trained / trained.sum()
    return np.array([trained[grown].sum()]), np.array([counts[grown].sum()])


def _alarm(summary: ColumnSummary, now: list[int], columns: int, moves_on: bool) -> str | None:
    then = summary.counts

    def is_gross(part: int, whole: int, part_now: int, whole_now: int) -> bool:
        if not (whole and whole_now):
            return False
        gross = part_now / whole_now - part / whole >= _GROSS or part_now == whole_now
        return gross and _is_beyond_chance(part, whole, part_now, whole_now, 3 * columns)

    if is_gross(then[-1], sum(then), now[-1], sum(now)):
        return (
            f"{now[-1] / sum(now):.0%} of its cells are blank, against {then[-1] / sum(then):.0%}"
        )
    if summary.sort == "category" and summary.marks:
        if is_gross(then[0], sum(then[:-1]), now[0], sum(now[:-1])):
            return f"{now[0] / sum(now[:-1]):.0%} of its cells are new categories"
    elif summary.sort == "number" and summary.marks and not moves_on:
        # A value that fills most cells, as zero often does, is the same in any unit.
        usual = max(range(1, len(then) - 1, 2), key=then.__getitem__)
        if 2 * then[usual] < sum(then[:-1]) or summary.marks[usual // 2]:
            usual = len(then)
        known, known_now = (sum(it[:-1]) - sum(it[usual : usual + 1]) for it in (then, now))
        for side, at, mark in (("above", -2, summary.marks[-1]), ("below", 0, summary.marks[0])):
            if is_gross(then[at], known, now[at], known_now):
                return (
                    f"its values are mostly {side} {mark:,g}, as few were; is it in another unit?"
                )
    return None


def _is_beyond_chance(part: int, whole: int, other_part: int, other: int, tests: float) -> bool:
    """Whether two shares differ, by a likelihood ratio that allows for so many `tests`."""
    pooled = (part + other_part) / (whole + other)
    cells = (
        (part, whole * pooled),
        (whole - part, whole * (1 - pooled)),
        (other_part, other * pooled),
        (other - other_part, other * (1 - pooled)),
    )
    evidence = sum(found * math.log(found / expected) for found, expected in cells if found)
    return evidence > math.log(tests / _FALSE_ALARMS)
