"""A column of categories whose order the spec gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import nan
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from voteql.data.cells.labels import is_blank, label_index
from voteql.data.columns.column import UNREADABLE, Column
from voteql.data.roles import Mention, Roles
from voteql.errors import Diagnostic, VoteQLError, did_you_mean, listing
from voteql.stored import require

if TYPE_CHECKING:
    from voteql.data.table import Table


@dataclass(frozen=True)
class OrdinalColumn(Column):
    """A cell is the rank of its level, from 1. A value that has no rank is unreadable."""

    kind: Literal["ordinal"] = "ordinal"
    levels: tuple[str, ...] = ()

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        mention = roles.ordinal[roles.ordinal.index(Mention(name))]
        column = cls(name, levels=mention.levels)
        if (unlisted := np.isinf(column.read_all(table, name))).any():
            complaint = column.complaint(table, name, int(unlisted.argmax()))
            raise VoteQLError(replace(complaint, span=mention.span))
        return column

    def check(self) -> None:
        require(len(set(self.levels)) == len(self.levels), "a level is repeated")

    def read(self, text: str) -> float:
        found = label_index(self.levels).find(text)
        return found + 1 if found is not None else nan if is_blank(text) else UNREADABLE

    def complaint(self, table: Table, name: str, row: int) -> Diagnostic:
        guess = did_you_mean(table.cells[name].at(row), self.levels)
        cure = "list the value in `ordinal`, or name it in `missing`"
        return Diagnostic(
            f"`{name}` has the levels {listing(self.levels)}, but has {table.quote(name, row)}",
            f"{guess} If not, {cure}" if guess else cure,
        )

    @property
    def features(self) -> tuple[Column, ...]:
        return (_Ranks(self.name, "number", self),)


@dataclass(frozen=True)
class _Ranks(Column):
    """To a model, they are numbers like any others."""

    ordinal: OrdinalColumn

    def read(self, text: str) -> float:
        return self.ordinal.read(text)

    def complaint(self, table: Table, name: str, row: int) -> Diagnostic:
        return self.ordinal.complaint(table, name, row)
