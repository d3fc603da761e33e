"""A coarse picture of the training columns, for noticing drift and for making up typical rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from voteql.core.votes import Array
from voteql.stored import Stored, require

Sort = Literal["number", "date", "category", "text"]

_QUANTILES = np.array([0.01, *np.arange(0.05, 0.96, 0.1), 0.99])
_MOST_LEVELS = 30
_MOST_ROWS = 20_000
_NEW_LEVEL = -1


@dataclass(frozen=True)
class ColumnSummary(Stored):
    """How many cells fell below the first mark, on it, between it and the next, and so on.

    A number's marks are rounded quantiles, and a category's the codes of its commonest levels.
    Below those lie new levels, for which the levels that training saw only once stand in.
    """

    name: str
    sort: Sort
    marks: tuple[float, ...]
    counts: tuple[int, ...]  # and last, the blanks

    @staticmethod
    def of(name: str, sort: Sort, cells: Array) -> ColumnSummary:
        if sort == "category":
            cells = _with_rarest_as_new(cells)
        if len(cells) > _MOST_ROWS:
            cells = cells[np.random.default_rng(0).integers(len(cells), size=_MOST_ROWS)]
        known = np.sort(cells[~np.isnan(cells)])
        marks: list[float] = []
        if len(known) and sort != "text":
            marks = _commonest(known) if sort == "category" else _quantiles(known)
        counts = _counts(np.array(marks), known, len(cells))
        return ColumnSummary(name, sort, tuple(marks), tuple(counts.tolist()))

    def count(self, cells: Array) -> Array:
        """`counts`, for other cells."""
        return _counts(self._marks, np.sort(cells[~np.isnan(cells)]), len(cells))

    @cached_property
    def _marks(self) -> Array:
        return np.array(self.marks)

    def at(self, positions: Array) -> Array:
        """A typical cell for each position from 0 to 1, in proportion to the counts.

        Text is blank, and a level without a mark is new.
        """
        marks, counts = self._marks, np.array(self.counts)
        if not len(marks):
            return np.full(len(positions), np.nan)
        cells = np.full(len(counts), float(_NEW_LEVEL))
        if self.sort != "category":
            cells[:-1:2] = marks[0], *(marks[:-1] / 2 + marks[1:] / 2), marks[-1]
        cells[1:-1:2], cells[-1] = marks, np.nan
        typical: Array = cells[np.searchsorted(counts.cumsum(), positions * counts.sum(), "right")]
        return typical

    def check(self) -> None:
        rising = np.isfinite(self._marks).all() and (np.diff(self._marks) > 0).all()
        counted = len(self.counts) == 2 * len(self.marks) + 2 and min(self.counts) >= 0
        require(rising and counted and 0 < sum(self.counts) < 2**53, "a summary is unsound")


@dataclass(frozen=True)
class TrainingSummary(Stored):
    columns: tuple[ColumnSummary, ...]
    answers: ColumnSummary | None = None  # the model's, on some training rows; blank if rejected

    @cached_property
    def usual_ranges(self) -> Array:
        """(2, columns): the least and the greatest cell that is neither extreme nor new."""
        ranges = np.full((2, len(self.columns)), [[-np.inf], [np.inf]])
        for at, column in enumerate(self.columns):
            if column.marks and column.sort == "number":
                ranges[:, at] = column.marks[0], column.marks[-1]
            elif column.marks and column.sort == "category":
                ranges[0, at] = column.marks[0]
        return ranges


def _counts(marks: Array, ordered: Array, rows: int) -> Array:
    ends = np.empty(2 * len(marks) + 3, dtype=np.int64)
    ends[1:-2:2] = ordered.searchsorted(marks, "left")
    ends[2:-2:2] = ordered.searchsorted(marks, "right")
    ends[0], ends[-2], ends[-1] = 0, len(ordered), rows
    counts: Array = ends[1:] - ends[:-1]
    return counts


def _with_rarest_as_new(codes: Array) -> Array:
    """A new row has a new level about as often as a training row has one of its own."""
    places = np.where(codes >= 0, codes + 1, 0).astype(np.intp)
    return np.where((np.bincount(places)[places] == 1) & (places > 0), _NEW_LEVEL, codes)


def _commonest(codes: Array) -> list[float]:
    """With the first level's code, so that only new levels lie below the marks."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=1)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return sorted({0.0, *map(float, commonest[counts[commonest] > 0])})


def _quantiles(ordered: Array) -> list[float]:
    """Rounded to three digits, or a hundredth of their range, so that none is a row's own value."""
    values = ordered[(_QUANTILES * len(ordered)).astype(np.intp)].tolist()
    spread = values[-1] - values[0]
    if not 0 < spread < math.inf:
        return sorted({values[0], values[-1]})
    return sorted(
        {round(it, 2 - math.floor(math.log10(min(abs(it) or 1, spread)))) for it in values}
    )
