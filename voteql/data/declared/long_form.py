"""`votes ITEM, VOTER, LABEL`: a row for each vote, seen as a row for each item."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voteql import limits
from voteql.core.votes import Array, Task
from voteql.data.cells.labels import (
    find_label,
    in_level_order,
    is_blank,
    without_zero_fraction,
    word_key,
)
from voteql.data.columns.column import IgnoredColumn
from voteql.data.crowd import Crowd, CrowdColumns
from voteql.data.dataset import Dataset
from voteql.data.declared.mentions import SINGLE_ROLES
from voteql.data.declared.voters import bad_vote, labels_of_voters, votes_of, with_voters
from voteql.data.roles import Mention, Roles
from voteql.data.schema import Schema
from voteql.data.table import Cells, Table, shown
from voteql.errors import Diagnostic, OverLimit, VoteQLError, counted, listing, mistake
from voteql.notes import Note


@dataclass(frozen=True)
class LongForm:
    table: Table
    item: str
    voter: str
    label: str

    @staticmethod
    def of(table: Table, names: Iterable[str]) -> LongForm:
        """The same one for typing and for encoding, so that they share the work."""
        names = tuple(names)
        return table.remember(("long form", names), lambda: LongForm(table, *names))

    @cached_property
    def items(self) -> Table:
        """In the order in which they first appear, each with its first filled cell of a column."""
        cells = {}
        for name, column in self.table.cells.items():
            if name in self._filled and column.values is None:
                column = replace(column, coded=column.spellings)
            cells[name] = column.take(self._filled.get(name, (self._first_rows,))[0])
        numbers = self.table.row_numbers[self._first_rows]
        return replace(self.table, cells=cells, row_numbers=numbers)

    def refuse_varying(self, mentions: Iterable[Mention]) -> None:
        """A column that a model reads, or that has a role, must describe the item."""
        for each in mentions:
            if each.text in (self.voter, self.label):
                message = f"`{each.text}` is named in `votes`, so it does not describe an item"
                raise mistake(message, "name another column", each.span)
            if (row := self._filled.get(each.text, (None, None))[1]) is not None:
                first = self._filled[each.text][0][self._item_of_row[row]]
                raise mistake(
                    f"`{each.text}` must be the same for all the votes on an item, and item "
                    f"{shown(self.table.cells[self.item].at(row))} has "
                    f"{self.table.quote(each.text, first)} and {self.table.quote(each.text, row)}",
                    "give each item one value there; its other rows may be blank",
                    each.span,
                )

    # Training

    def for_items(self, roles: Roles) -> tuple[Table, Roles]:
        """The columns that describe items, with the item as their id."""
        if len(voters := self._voters[0]) > limits.VOTERS:
            message = (
                f"`{self.voter}` names {len(voters):,} voters, and the limit is {limits.VOTERS:,}"
            )
            cure = "check the order in `votes ITEM, VOTER, LABEL`, or keep the most active voters"
            raise OverLimit(Diagnostic(message, cure, roles.votes[1].span))
        single = [getattr(roles, role) for role in ("target", *SINGLE_ROLES)]
        self.refuse_varying(filter(None, [*single, *roles.features, *roles.conditions]))
        for formula in filter(None, [*roles.derived, roles.where]):
            self.refuse_varying(Mention(term.text, term.span) for term in formula.terms)
        cells = {name: it for name, it in self.items.cells.items() if name not in self._left_out}
        return replace(self.items, cells=cells), replace(roles, id=roles.id or roles.votes[0])

    def labels(self, roles: Roles) -> tuple[Task, Counter[str]]:
        """The task, and the votes for each class, where there is no target to tell them."""
        return labels_of_voters(self.table, replace(roles, voters=roles.votes[2:]))

    def with_voted_classes(self, target: str, known: Counter[str], roles: Roles) -> Counter[str]:
        """A truth for a few items may lack a class that the voters use."""
        task, voted = self.labels(replace(roles, task=None))
        classes = tuple(known)
        new = Counter({label: 0 for label in voted if find_label(label, classes) is None})
        if task == "classification" and len(new) == len(voted):
            raise mistake(
                f"the votes are {listing(voted)}, and the target `{target}` has none of those: "
                f"it has {listing(classes)}",
                "spell the labels alike in both columns, or name another target",
                roles.votes[2].span,
            )
        return Counter({**known, **new})

    def completed(self, schema: Schema, roles: Roles) -> Schema:
        """The schema of the items, with all that it needs to read the long table."""
        read = with_voters(schema, self.table, replace(roles, voters=roles.votes[2:]))
        cast = ~np.isnan(votes_of(self.table, self.label, read.voters[0], read))
        names, of_row = self._voters
        active = np.flatnonzero(np.bincount(of_row[cast & (of_row >= 0)]))
        voters = in_level_order(names[at] for at in active)
        columns = {it.name: it for it in schema.columns}
        columns |= {name: IgnoredColumn(name, reason=why) for name, why in self._left_out.items()}
        order = (*self.table.names, *(each.name for each in schema.derived))
        return replace(
            read,
            columns=tuple(columns[name] for name in order if name in columns),
            voters=(),
            crowd=CrowdColumns(self.item, self.voter, read.voters[0], voters),
        )

    # Encoding

    def with_votes(self, items: Dataset, schema: Schema) -> Dataset:
        """`items` is some or all of them, encoded."""
        assert items.row_numbers is not None and schema.crowd
        crowd, notes = self.table.remember(("crowd", schema.crowd), lambda: self._crowd(schema))
        places = np.searchsorted(self.items.row_numbers, items.row_numbers)
        if len(items) < len(self.items):
            crowd = crowd.take(places)
        if schema.id == schema.crowd.item:
            names, codes = self._items
            # Items are many, and their names tidy, so a quicker hash than other ids' will do.
            hashes = np.fromiter(map(zlib.crc32, map(str.encode, names)), np.uint64, len(names))
            own = codes[self._first_rows[places]]
            items = replace(items, ids=np.array(names, dtype=object)[own], id_hashes=hashes[own])
        return replace(items, crowd=crowd, notes=(*items.notes, *notes))

    def _crowd(self, schema: Schema) -> tuple[Crowd, list[Note]]:
        assert schema.crowd
        table, label, known = self.table, schema.crowd.label, schema.crowd.voters
        answers = votes_of(table, self.label, label, schema)
        if (unreadable := np.isinf(answers)).any():
            raise VoteQLError(bad_vote(table, self.label, int(unreadable.argmax()), label, schema))
        names, voters = self._voters
        cast = np.flatnonzero(~np.isnan(answers))
        self._refuse_blanks(self.voter, "voter", cast[voters[cast] < 0])
        pairs = self._item_of_row[cast] * len(names) + voters[cast]
        order = np.argsort(pairs, kind="stable")
        is_last = np.diff(pairs[order], append=-1) != 0
        kept, repeated = cast[order[is_last]], cast[order[~is_last]]
        place = {name: at for at, name in enumerate(known)}
        places = np.array([place.get(name, -1) for name in names], dtype=np.int32)[voters[kept]]
        notes = []
        if len(repeated):
            text = (
                f"left out {counted(len(repeated), 'vote')} whose voter answers the same item "
                f"again later, from {table.place(repeated.min())}"
            )
            notes.append(Note("repeated votes", table.source, text))
        if len(new := np.unique(voters[kept][places < 0])):
            text = (
                f"`{self.voter}` has {counted(len(new), 'voter')} that training never saw, "
                f"such as {shown(names[new[0]])}"
            )
            notes.append(Note("new voters", self.voter, text))
        starts = np.searchsorted(self._item_of_row[kept], np.arange(len(self.items) + 1))
        return Crowd(known, starts, places, answers[kept]), notes

    # The layout

    @cached_property
    def _voters(self) -> tuple[list[str], Array]:
        return _names_and_codes(self.table.cells[self.voter])

    @cached_property
    def _items(self) -> tuple[list[str], Array]:
        return _names_and_codes(self.table.cells[self.item])

    @cached_property
    def _item_of_row(self) -> Array:
        names, codes = self._items
        self._refuse_blanks(self.item, "item", np.flatnonzero(codes < 0))
        first = _first_of_each(codes, np.arange(len(codes)), np.full(len(names), len(codes)))
        return np.asarray(np.argsort(np.argsort(first))[codes])

    @cached_property
    def _first_rows(self) -> Array:
        return np.flatnonzero(np.diff(np.maximum.accumulate(self._item_of_row), prepend=-1))

    @cached_property
    def _filled(self) -> dict[str, tuple[Array, int | None]]:
        """For each other column: the row with each item's cell, and any row that contradicts it."""
        found = {}
        for name in set(self.table.names) - {self.item, self.voter, self.label}:
            values = _comparable(self.table.cells[name])
            filled = np.flatnonzero(~np.isnan(values))
            items = self._item_of_row[filled]
            rows = _first_of_each(items, filled, np.full(len(self._first_rows), len(values)))
            differing = filled[values[filled] != values[rows[items]]]
            rows = np.where(rows < len(values), rows, self._first_rows)
            found[name] = rows, int(differing[0]) if len(differing) else None
        return found

    @property
    def _left_out(self) -> dict[str, str]:
        varying = (name for name, (_, row) in self._filled.items() if row is not None)
        reasons = dict.fromkeys(varying, "not the same within an item")
        return reasons | {self.voter: "the voter", self.label: "the vote"}

    def _refuse_blanks(self, name: str, role: str, rows: Array) -> None:
        if len(rows):
            raise mistake(
                f"the {role} `{name}` is blank in {counted(len(rows), 'row')}, "
                f"starting on {self.table.place(rows[0])}",
                f"give each vote its {role}, or remove those rows",
            )


def _names_and_codes(cells: Cells) -> tuple[list[str], Array]:
    """The distinct names, and each row's index among them: -1 for an empty cell."""
    names = [*map(str.strip, cells.spellings.texts)]
    if ".0" in "".join(names):  # as a data frame spells whole numbers beside a blank
        names = [*map(without_zero_fraction, names)]
    if len(distinct := dict.fromkeys(names)) == len(names) and "" not in distinct:
        return names, cells.spellings.codes.astype(np.intp)
    index = {name: at for at, name in enumerate(filter(None, distinct))}
    return list(index), cells.spellings.spread([index.get(name, -1) for name in names])


def _first_of_each(groups: Array, rows: Array, otherwise: Array) -> Array:
    np.minimum.at(otherwise, groups, rows)
    return otherwise


def _comparable(cells: Cells) -> Array:
    """Numbers that are equal where the cells are, with NaN for a blank."""
    if cells.values is not None:
        return cells.values
    index: dict[str, float] = {}
    return cells.spellings.spread(
        [
            np.nan if is_blank(text) else index.setdefault(word_key(text), float(len(index)))
            for text in cells.spellings.texts
        ]
    )
