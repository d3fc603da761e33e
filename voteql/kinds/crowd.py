"""A rule over the voters of a long table, in time that follows the votes and not items × voters.

It answers as a `RuleNode` over the same `column[...]` members would.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import cast

import numpy as np

from voteql import limits
from voteql.core.decision import Decision
from voteql.core.votes import Array, SparseVotes, Votes
from voteql.data.crowd import Crowd
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.errors import Diagnostic, OverLimit, mistake
from voteql.kinds.column import ColumnNode, FittedColumn
from voteql.kinds.common.aggregator import Aggregator, Reading, as_votes
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.kinds.rule import RuleNode, RuleTraining, learn
from voteql.plugin.definitions import TrainedRule
from voteql.plugin.formats import Format
from voteql.stored import Stored, require

_MOST_LISTED = 20  # voters that get a line of the leaderboard each


@dataclass(frozen=True, eq=False, kw_only=True)
class CrowdVoterNode(ColumnNode):
    """There are thousands, so what any node works out from its fields is given here."""

    tag = "CrowdVoter"
    parts, size, depth = (), 1, 1

    @cached_property
    def key(self) -> str:
        return f"voter {self.column}"


@dataclass(frozen=True, eq=False, kw_only=True)
class CrowdNode(RuleNode):
    tag = "Crowd"

    takes_new_voters: bool  # it is over all the voters, so later ones count too

    @cached_property
    def parts(self) -> tuple[Node, ...]:
        return () if self.opaque else self.members

    @property
    def learns_out_of_fold(self) -> bool:
        return False  # its members' answers cost nothing, so it is simply refitted in each fold

    def facts(self) -> list[str]:
        return [f"{len(self.members):,} voters"]

    def with_dense_members(self) -> RuleNode:
        return RuleNode(**{each.name: getattr(self, each.name) for each in fields(RuleNode)})

    @cached_property
    def _panel(self) -> Panel:
        first = cast(ColumnNode, self.members[0])
        reader = FittedColumn(first.column, first.gives, first.positive)
        names = tuple(member.columns[0] for member in self.members)
        return Panel(names, reader, self.takes_new_voters and len(set(self.weights)) == 1)

    def learned(self, builder: JobBuilder, train: RowSet) -> Job:
        arguments = self.training, self._panel, self.taught_by(builder, train).job
        return builder.add("lazy", self, _learn, *arguments, stored=True)

    def _vote(self, builder: JobBuilder, train: RowSet) -> Aggregator | Job:
        if self.training:
            return self.trained_aggregator(builder, train)
        return self.aggregator(builder)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        arguments = self._panel, self._vote(builder, train), test.job
        return builder.add("light", self, _decide, *arguments)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        listed = tuple(member.fit(builder, train) for member in self.parts)
        arguments = self._panel, self._vote(builder, train), listed
        return builder.add("light", self, FittedCrowd, *arguments)


def over_crowd(node: Node, members: Sequence[Node], schema: Schema | None) -> Node:
    """A combiner's node, as it must be where the table is in long form."""
    if schema is None or schema.crowd is None:
        return node
    voters = {member.columns for member in members if isinstance(member, CrowdVoterNode)}
    node = replace(node, opaque=len(voters) > _MOST_LISTED)
    if not isinstance(node, RuleNode):
        return node
    node, rule = replace(node, of_votes_cast=True), node.config.definition
    if len(voters) < len(members) or (isinstance(rule, TrainedRule) and not _is_sparse(rule)):
        return node
    own = {each.name: getattr(node, each.name) for each in fields(node)}
    return CrowdNode(**own, takes_new_voters=len(voters) == len(schema.crowd.voters))


def _is_sparse(rule: TrainedRule) -> bool:
    return rule.sparse and not rule.chooses and rule.features is None


def check_over_crowd(node: Node, schema: Schema, items: int) -> None:
    if node.reads_features and not schema.features:
        message = f"`{node.text}` learns from features, and no column describes the items"
        cure = "to learn from the votes, write `stack(column[*] -> lr)`"
        raise mistake(message, cure, node.span)
    # Anywhere but in a `CrowdNode`, a voter is a column with a cell for every item.
    voters = len({part.key for part in node.walk() if isinstance(part, CrowdVoterNode)})
    if voters > _MOST_LISTED and voters * items > limits.VOTER_CELLS:
        message = (
            f"`{node.text}` needs a cell for each of {voters:,} voters and {items:,} items, "
            f"and the limit is {limits.VOTER_CELLS:,} cells"
        )
        cure = "use a fixed rule such as `hard`, or `consensus`, over the voters alone"
        raise OverLimit(Diagnostic(message, cure, node.span))


@dataclass(frozen=True)
class Panel(Stored):
    """The voters whom a rule hears."""

    names: tuple[str, ...]
    reader: FittedColumn  # all of a long table's answers are of one kind
    takes_new_voters: bool

    def crowd(self, frame: Frame) -> Crowd:
        assert frame.table.crowd
        return frame.table.crowd.take(frame.rows).among(self.names, self.takes_new_voters)

    def votes(self, frame: Frame, reads: Reading, n_classes: int) -> Votes:
        """For a rule that is `sparse`, and so asks nothing of them but `sparse()`."""
        crowd = self.crowd(frame)
        values = as_votes(self.reader.read(crowd.answers), reads, n_classes).values[0]
        sizes = len(frame), len(self.names), n_classes
        return cast(Votes, SparseVotes(crowd.rows, crowd.voters, values, *sizes))


def _learn(training: RuleTraining, panel: Panel, frame: Frame) -> dict[str, Array]:
    votes = panel.votes(frame, training.reads, len(frame.labels))
    return learn(training, votes, (panel.reader.gives,) * len(panel.names), frame)


def _decide(panel: Panel, vote: Aggregator, frame: Frame) -> Decision:
    if isinstance(vote.rule, TrainedRule):
        votes = panel.votes(frame, vote.reads, vote.n_classes)
        counts = np.bincount(votes.sparse().rows, minlength=len(frame))
        return vote.finish(replace(vote.start(), cast=counts, held=(votes,)), frame)
    # A fixed rule cares for no voter's name, so rows with as many votes make one dense block.
    crowd = panel.crowd(frame)
    counts = np.diff(crowd.starts)
    order = np.argsort(counts, kind="stable")
    blocks = np.split(order, np.flatnonzero(np.diff(counts[order])) + 1)
    decided = [_block(panel.reader, vote, crowd.take(rows), frame.take(rows)) for rows in blocks]
    return Decision.join(decided).take(np.argsort(order))


def _block(reader: FittedColumn, vote: Aggregator, crowd: Crowd, frame: Frame) -> Decision:
    if not len(crowd.answers):
        return vote.finish(
            vote.add(vote.start(), reader.read(np.full(len(frame), np.nan)), 1), frame
        )

    def by_place(by_vote: Array) -> Array:
        return by_vote.reshape(len(frame), -1, *by_vote.shape[1:]).swapaxes(0, 1)

    answers = reader.read(crowd.answers)
    values = by_place(as_votes(answers, vote.reads, vote.n_classes).values[0])
    votes = Votes(values, by_place(np.array(vote.weights)[crowd.voters]), vote.n_classes)
    leaning = (
        by_place(answers.scores) if vote.ties == "soft" and answers.scores is not None else None
    )
    return vote.finish(vote.start().add(votes, sum(vote.weights), leaning), frame)


@dataclass(frozen=True)
class FittedCrowd(Fitted):
    panel: Panel
    vote: Aggregator
    listed: tuple[Fitted, ...]  # the voters, where they are few

    @property
    def n_classes(self) -> int:
        return self.vote.n_classes

    def decide(self, frame: Frame) -> Decision:
        return _decide(self.panel, self.vote, frame)

    def combiner_names(self) -> tuple[str, ...]:
        return (self.vote.name,)

    def check(self) -> None:
        require(len(self.panel.names) == len(self.vote.weights), "its voters lack weights")

    def check_against(self, schema: Schema) -> None:
        super().check_against(schema)
        known = schema.crowd and schema.crowd.known.issuperset(self.panel.names)
        require(known, "a voter is unknown")


FORMATS = (Format.of("crowd", FittedCrowd), Format.of("panel", Panel))
