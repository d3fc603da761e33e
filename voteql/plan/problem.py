"""A plan with its table: what is evaluated or fitted."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, replace

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.schema import Schema, find_name
from voteql.digests import digest
from voteql.engine.jobs import Graph
from voteql.engine.provenance import Provenance
from voteql.engine.rows import RowSet, rows_of
from voteql.engine.scheduler import Engine
from voteql.kinds.estimator import UNCACHED
from voteql.notes import texts
from voteql.plan.draft import Plan
from voteql.plugin.training import Feature


@dataclass(frozen=True)
class Problem:
    plan: Plan
    schema: Schema
    table: Dataset
    source: str
    joined_folds: tuple[str, Array] | None = None  # a joined file, and the fold it gives each row
    # Where voters answered rows that have no target: those rows and the others, without `y`.
    all_rows: Dataset | None = None

    @property
    def n_rows(self) -> int:
        return len(self.all_rows or self.table)

    @property
    def notes(self) -> tuple[str, ...]:
        return texts((*self.table.notes, *self.plan.notes))

    @property
    def guessed(self) -> tuple[str, ...]:
        """Which of the target and the task the user left open."""
        roles, target = self.plan.settings.roles, self.schema.target
        if target is None:
            return ()
        guessed = [] if roles.target else ["target"]
        typed = find_name(target, (each.text for each in (*roles.categorical, *roles.numeric)))
        if not roles.task and not typed and self._has_whole_targets():
            guessed.append("task")
        return tuple(guessed)

    def _has_whole_targets(self) -> bool:
        """Whole numbers may be classes or amounts; words and fractions leave no choice."""
        if self.schema.classes:
            return all(label.lstrip("+-").isdecimal() for label in self.schema.classes)
        return self.table.y is not None and not (self.table.y % 1).any()

    def graph(self, engine: Engine) -> Graph:
        return Graph(Provenance()) if engine.cache else Graph()

    def rows(self, graph: Graph, engine: Engine, table: Dataset | None = None) -> RowSet:
        """All the rows of the training table, or of another that has its schema."""
        if table is not None:
            return self._rows(graph, engine, table, "other table")
        rows = self._rows(graph, engine, self.table, "table")
        if not self.schema.voter_names or self.table.times is not None:
            return rows  # under `time`, later votes are as unknown as later truths
        return replace(rows, all_voted=self.every_row(graph, engine) or rows)

    def every_row(self, graph: Graph, engine: Engine) -> RowSet | None:
        return self._rows(graph, engine, self.all_rows, "all rows") if self.all_rows else None

    def _rows(self, graph: Graph, engine: Engine, table: Dataset, key: str) -> RowSet:
        table = replace(table, ids=None, group_names=(), segments=None, notes=())
        if engine.cache:
            # These key only the models that read them, so a new route or voter spoils no entry.
            for name, cells in (*table.conditions.items(), *table.voters.items()):
                graph.columns[name] = digest(graph.columns.get(name), cells)
            for name, guest in table.guests.items():
                graph.columns[name] = digest(graph.columns.get(name), _read_by(guest))
            graph.columns[UNCACHED] = secrets.token_hex()
            schema, keyed = self.schema, replace(table, row_numbers=None, conditions={}, voters={})
            key = digest(keyed, schema.task, schema.classes, schema.features)
        features = tuple(Feature(each.name, each.kind) for each in self.schema.features)  # type: ignore[arg-type]
        return rows_of(graph, key, Frame.of(table, self.schema.classes, features))


def _read_by(guest: Dataset) -> tuple[object, ...]:
    nested = [_read_by(each) for each in guest.guests.values()]
    if guest.own:
        return (secrets.token_hex(),)
    return guest.X, guest.conditions, guest.voters, guest.id_hashes, nested
