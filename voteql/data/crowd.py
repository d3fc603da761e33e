"""The votes of a table in long form, held sparsely; and how a later such table is read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voteql.core.votes import Array
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.number import NumberColumn
from voteql.stored import Stored, require


@dataclass(frozen=True)
class CrowdColumns(Stored):
    """What `votes ITEM, VOTER, LABEL` names, and the voters that training saw."""

    item: str
    voter: str
    label: NumberColumn | CategoryColumn
    voters: tuple[str, ...]

    def check(self) -> None:
        require(len(set(self.voters)) == len(self.voters), "a voter is repeated")

    @property
    def names(self) -> tuple[str, str, str]:
        return self.item, self.voter, self.label.name

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.voters)


@dataclass(frozen=True)
class Crowd:
    """Row `r` of a dataset has the votes from `starts[r]` to `starts[r + 1]`."""

    names: tuple[str, ...]
    starts: Array
    voters: Array  # for each vote, an index into `names`; -1 for a voter that training never saw
    answers: Array  # coded as in `Dataset.voters`, with no blanks

    @staticmethod
    def of_columns(names: tuple[str, ...], cells: Array) -> Crowd:
        """From (rows, voters) with NaN for an abstention."""
        rows, voters = np.nonzero(~np.isnan(cells))
        starts = np.searchsorted(rows, np.arange(len(cells) + 1))
        return Crowd(names, starts, voters, cells[rows, voters])

    @cached_property
    def rows(self) -> Array:
        """For each vote."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def take(self, rows: Array) -> Crowd:
        counts = np.diff(self.starts)[rows]
        starts = np.concatenate([[0], np.cumsum(counts)])
        votes = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return Crowd(self.names, starts, self.voters[votes], self.answers[votes])

    def among(self, names: tuple[str, ...], with_new: bool = False) -> Crowd:
        """The votes of these voters, who are numbered in this order."""
        place = {name: at for at, name in enumerate(names)}
        voters = np.array([*(place.get(name, -1) for name in self.names), -1])[self.voters]
        kept = np.flatnonzero((voters >= 0) | (with_new & (self.voters < 0)))
        return Crowd(names, np.searchsorted(kept, self.starts), voters[kept], self.answers[kept])

    def answers_of(self, name: str) -> Array:
        """For each row, with NaN where this voter gave none."""
        own = np.flatnonzero(self.voters == self.names.index(name))
        cells = np.full(len(self.starts) - 1, np.nan)
        cells[self.rows[own]] = self.answers[own]
        return cells
