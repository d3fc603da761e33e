"""How one column's cells become numbers: what every kind of column has."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from voteql.errors import Diagnostic, VoteQLError
from voteql.stored import Stored

if TYPE_CHECKING:
    from voteql.data.roles import Roles
    from voteql.data.table import Table

UNREADABLE = inf  # what a cell is read as when it is neither a value nor a blank


@dataclass(frozen=True)
class Column(Stored):
    """Training fixes the fields, and a cell's value depends only on them and on that cell.

    A new kind of column is a subclass with `learn` and `read`, listed in `schema.AnyColumn`.
    """

    name: str
    kind: str

    @classmethod
    def learn(cls, table: Table, name: str, roles: Roles) -> Self:
        raise NotImplementedError

    def read(self, text: str) -> float:
        """One cell's value: NaN for a blank, or `UNREADABLE`."""
        raise NotImplementedError

    def read_cell(self, cell: object) -> float:
        """The same for a value such as JSON has. Any other is `UNREADABLE` here."""
        if type(cell) is str:
            return self.read(cell)
        if cell is None or (type(cell) is float and cell != cell):
            return self.read("")
        return self.read(str(cell)) if type(cell) in (int, float, bool) else UNREADABLE

    def read_all(self, table: Table, name: str) -> NDArray[Any]:
        """The same for each row. A data frame must be read without Polars' threads."""
        spellings = table.cells[name].spellings
        return spellings.spread([float(self.read(text)) for text in spellings.texts])

    def expectation(self, text: str) -> str:
        """What the column holds that an unreadable cell is not, for a message."""
        return f"{self.kind}s"

    def complaint(self, table: Table, name: str, row: int) -> Diagnostic:
        expected = self.expectation(table.cells[name].at(row))
        return Diagnostic(
            f"`{name}` holds {expected}, but has {table.quote(name, row)}",
            "write the column in one unit and notation, name the value in `missing`, or name the "
            "column in `categorical` or `drop`",
        )

    def read_or_refuse(self, table: Table, name: str) -> NDArray[Any]:
        """For rows that are fitted or scored, of which none can be left unanswered."""
        values = self.read_all(table, name)
        if (unreadable := np.isinf(values)).any():
            raise VoteQLError(self.complaint(table, name, int(unreadable.argmax())))
        return values

    @property
    def source(self) -> str:
        """The name of the table's column."""
        return self.name

    @property
    def features(self) -> tuple[Column, ...]:
        """What it gives a model."""
        return (self,)


Faults = dict[Column, NDArray[Any]]  # the rows that each column cannot read


def blank_faults(column: Column, values: NDArray[Any], faults: Faults) -> NDArray[Any]:
    """The values with blanks for the unreadable ones, whose rows are added to `faults`."""
    if not (unreadable := np.isinf(values)).any():
        return values
    faults[column] = np.flatnonzero(unreadable)
    return np.where(unreadable, np.nan, values)


@dataclass(frozen=True)
class IgnoredColumn(Column):
    kind: Literal["ignored"] = "ignored"
    reason: str = ""

    @property
    def features(self) -> tuple[Column, ...]:
        return ()
