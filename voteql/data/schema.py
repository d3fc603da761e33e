"""What training learnt about a table's columns, and so how to read any later table."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, get_args

from voteql.core.votes import Task
from voteql.data.cells.labels import tidy, word_key
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column, IgnoredColumn
from voteql.data.columns.date import DateColumn
from voteql.data.columns.number import NumberColumn
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.data.columns.text import TextColumn
from voteql.data.crowd import CrowdColumns
from voteql.data.declared.answer_columns import probability_columns
from voteql.data.expressions.expression import Expression
from voteql.data.own_columns import Container
from voteql.data.roles import WILDCARD
from voteql.data.row_sketch import RowSketch
from voteql.data.summary import TrainingSummary
from voteql.notes import Note
from voteql.stored import Stored, require

AnyColumn = NumberColumn | DateColumn | CategoryColumn | OrdinalColumn | TextColumn
KINDS: dict[str, type[AnyColumn]] = {each.kind: each for each in get_args(AnyColumn)}


@dataclass(frozen=True)
class Guest(Stored):
    """A saved model that is a member, and reads the same table in its own way."""

    key: str
    name: str
    schema: Schema


@dataclass(frozen=True)
class Schema(Stored):
    target: str | None
    task: Task
    classes: tuple[str, ...] = ()
    positive: int | None = None
    columns: tuple[AnyColumn | IgnoredColumn, ...] = ()  # all but the target, in file order
    id: str | None = None
    group: str | None = None
    time: str | None = None
    sample_weight: str | None = None
    folds: str | None = None
    conditions: tuple[AnyColumn, ...] = ()
    voters: tuple[NumberColumn | CategoryColumn, ...] = ()
    # The time, the weight and a numeric target.
    measures: tuple[NumberColumn | DateColumn | OrdinalColumn, ...] = ()
    missing: tuple[tuple[str, tuple[str, ...]], ...] = ()  # columns, with values that are blanks
    crowd: CrowdColumns | None = None  # under `votes`, in place of `voters`
    derived: tuple[Expression, ...] = ()  # each may read those before it; they end `columns`
    where: Expression | None = None
    guests: tuple[Guest, ...] = ()
    own: tuple[tuple[str, bool], ...] = ()  # columns that estimators get raw; True for numbers
    summary: TrainingSummary | None = None
    trained_on: RowSketch | None = None
    # These serve only to plan and report a fit.
    unselected_rows: int = field(default=0, compare=False)  # how many `where` left out
    container: Container = field(default="numpy", compare=False)  # what `own` came in
    caveats: tuple[str, ...] = field(default=(), compare=False)  # on the guests, for the heading
    voted_class: int = field(default=1, compare=False)  # what a voter, or `monotone`, is about
    notes: tuple[Note, ...] = field(default=(), compare=False)

    def check(self) -> None:
        require(self.task == "classification" or not self.classes, "regression has no classes")
        require(self.positive in (None, *range(len(self.classes))), "`positive` is no class")
        require(len(set(self.classes)) == len(self.classes), "a class is repeated")
        for columns in (self.columns, self.conditions, self.voters, self.measures):
            require(len({it.name for it in columns}) == len(columns), "a column is repeated")
        known = {column.name for column in self.columns}
        require({it.source for it in self._used} <= known, "it reads an unknown column")
        readable = {column.name for column in self.given}
        for each in self.derived:
            require(each.name not in readable, "a derived column is repeated")
            require({it.name for it in each.columns} <= readable, "it derives from an unknown one")
            readable.add(each.name)
        selecting = {it.name for it in self.where.columns} if self.where else set()
        require(selecting <= {*readable, self.target}, "`where` reads an unknown column")

    @cached_property
    def given(self) -> tuple[AnyColumn | IgnoredColumn, ...]:
        """The columns that come with a table, as against derived ones."""
        derived = {each.name for each in self.derived}
        return tuple(column for column in self.columns if column.name not in derived)

    def lineage(self, names: Iterable[str]) -> set[str]:
        """These columns, and all that they are derived from."""
        lineage = set(names)
        for each in reversed(self.derived):
            if each.name in lineage:
                lineage.update(column.name for column in each.columns)
        return lineage

    @cached_property
    def features(self) -> tuple[Column, ...]:
        """The columns of `Dataset.X`."""
        return tuple(feature for column in self.columns for feature in column.features)

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The columns that are no features, each with its reason."""
        return {it.name: it.reason for it in self.columns if isinstance(it, IgnoredColumn)}

    @property
    def voter_names(self) -> tuple[str, ...]:
        return self.crowd.voters if self.crowd else tuple(voter.name for voter in self.voters)

    @cached_property
    def used(self) -> tuple[str, ...]:
        """The names of the columns, given or derived, that the models read."""
        needed = {column.source for column in self._used} | {name for name, _ in self.own}
        names = [column.name for column in self.columns]
        for guest in self.guests:
            needed.update(filter(None, (find_name(it, names) for it in guest.schema.inputs)))
        needed |= set(self.crowd.names if self.crowd else ())
        return tuple(column.name for column in self.columns if column.name in needed)

    @cached_property
    def operands(self) -> tuple[Column, ...]:
        """The given columns that the models' derived ones are computed from."""
        needed, derived = self.lineage(self.used), {each.name for each in self.derived}
        columns = (it for each in self.derived if each.name in needed for it in each.columns)
        return tuple({it.name: it for it in columns if it.name not in derived}.values())

    @property
    def read_columns(self) -> tuple[Column, ...]:
        """Each way in which a column is read: as a feature, a condition, a voter or an operand."""
        return (*self._used, *self.operands)

    @cached_property
    def class_columns(self) -> dict[str, dict[str, str]]:
        """The voters that are read from columns `NAME.p_<class>`, with the column of each class."""
        numbers = (voter.name for voter in self.voters if voter.kind == "number")
        return probability_columns(numbers) if self.classes else {}

    @cached_property
    def voting_models(self) -> tuple[str, ...]:
        """The voters' names, with one for all the columns of a model's probabilities."""
        owners = {it: model for model, own in self.class_columns.items() for it in own.values()}
        return tuple(dict.fromkeys(owners.get(name, name) for name in self.voter_names))

    @cached_property
    def wanted(self) -> frozenset[str]:
        """`inputs`, and the columns that scoring a later table reads as well."""
        roles = self.target, self.group, self.time, self.sample_weight
        selecting = (column.name for column in self.where.columns) if self.where else ()
        return frozenset(self.lineage([*self.used, *filter(None, roles), *selecting]))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names of the columns that a prediction cannot do without."""
        needed = self.lineage(self.used)
        return tuple(column.name for column in self.given if column.name in needed)

    @cached_property
    def takes_any_number(self) -> bool:
        """Whether every finite number stands for itself, so that an array needs no reading."""
        return self.reads_cells_alone and all(
            isinstance(it, NumberColumn) and it.takes_any_number for it in self._used
        )

    @cached_property
    def reads_cells_alone(self) -> bool:
        """Whether all that the models read is each column's `read` of its own cell."""
        if self.missing or self.derived or self.guests or self.own or self.voter_names:
            return False
        return all(it.kind != "text" for it in self._used)

    def to_json(self) -> dict[str, Any]:
        """What `restored` reads back."""
        fields = asdict(replace(self, guests=()))
        fields["guests"] = [it.state() | {"schema": it.schema.to_json()} for it in self.guests]
        return {name: value for name, value in fields.items() if name in self.state()}

    @property
    def _used(self) -> tuple[Column, ...]:
        return (*self.features, *self.conditions, *self.voters)


def find_name(written: str, names: Iterable[str]) -> str | None:
    """The name that matches exactly, or else the only one that does but for case and spaces."""
    names = list(names)
    if written in names:
        return written
    for key in (tidy, word_key):
        wanted = key(written)
        if matches := [name for name in names if key(name) == wanted]:
            return matches[0] if len(matches) == 1 else None
    return None


def find_names(written: str, names: Iterable[str]) -> list[str]:
    """The name that `find_name` finds, or else all that match it as a pattern."""
    names = list(names)
    if WILDCARD not in written:
        return [name] if (name := find_name(written, names)) else []
    if written in names:
        return [written]
    pattern = WILDCARD.join(map(glob.escape, written.split(WILDCARD)))
    return [name for name in names if fnmatchcase(name, pattern)]
