"""From nodes to the jobs that give a model's answers on test rows.

An ensemble's answers are made from its members' answers, never from a fitted ensemble. So every
ensemble shares its members' work, and the cache need hold only outputs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voteql.data.frame import Frame
from voteql.digests import digest, salted
from voteql.engine import assembling, generating
from voteql.engine.jobs import Graph, Job, Kind, Sizes
from voteql.engine.rows import HeldOutRows, Rows
from voteql.kinds import rule as learning
from voteql.kinds import stack as ensembles
from voteql.kinds.common import pipe as fitting
from voteql.kinds.common import single_fit as families
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.learner import ColumnVoter
from voteql.plan import nodes
from voteql.plan.nodes import Inner, Node, Use


class Planner:
    def __init__(
        self, graph: Graph, n_classes: int, fit_model: generating.FitModel, salt: int | None = None
    ) -> None:
        """`fit_model` fits a generator's members; `salt` sets one member's seeds apart."""
        self._fit_model = fit_model
        self.graph, self.n_classes, self.salt = graph, n_classes, salt
        self.notes: dict[str, None] = {}
        self._decisions: dict[tuple[str, Rows, Rows], Job] = {}
        self.predicts_at_once = True  # so that a fitted model can be freed early
        self._sizes: dict[str, Sizes] = {}

    def decide(self, node: Node, train: Rows, test: Rows) -> Job:
        key = node.key, train, test
        if key not in self._decisions:
            self._decisions[key] = self._decide(node, train, test)
        return self._decisions[key]

    def _decide(self, node: Node, train: Rows, test: Rows) -> Job:
        add, n_classes = self.graph.add, self.n_classes
        match node:
            case nodes.Voter():
                return add("lazy", node, ColumnVoter.decide, voter_of(node), test.job)
            case nodes.Fitting():
                return self._decide_fitted(node, train, test)
            case nodes.Rule():
                return self._decide_by_rule(node, train, test)
            case nodes.Stack():
                decisions = [self._answers(it, node, train, test) for it in node.members]
                inputs = self._stacked(node, decisions, self._transformed(node, train, test), test)
                return self.decide(node.meta, self.meta_rows(node, train), inputs)
            case nodes.Route():
                taken = branch_of(node, test)
                parts = [
                    (rows, self.decide(member, own, test.take(rows)), member.gives)
                    for at, (member, own) in enumerate(self.branch_rows(node, train))
                    if len(rows := np.flatnonzero(taken == at))
                ]
                return add("light", node, ensembles.merged, parts, len(test), n_classes)
            case nodes.Reject():
                decision = self.decide(node.model, train, test)
                return add(
                    "light", node, assembling.rejecting, decision, self.threshold(node, train)
                )
            case nodes.Else():
                both = [self.decide(part, train, test) for part in node.parts]
                gives = node.model.gives, node.fallback.gives
                return add("light", node, assembling.falling_back, *both, gives, n_classes)
        raise TypeError(node)

    # Learners and generators

    def prepare(self, node: Any, train: Rows) -> tuple[list[Job], Job]:
        """The fitted steps of `node`, and its training rows after them."""
        steps, frame = [], train.job
        for step in node.steps or ():
            blame = nodes.Step(use=step, steps=(), gives=node.gives, text=step.name)
            both = self.graph.add("lazy", blame, fitting.fit_step, step, frame)
            steps.append(self.graph.add("light", None, assembling.item, both, 0))
            frame = self.graph.add("light", None, assembling.item, both, 1)
        return steps, frame

    def _transformed(self, node: Any, train: Rows, test: Rows) -> Job:
        frame = test.job
        for step in self.prepare(node, train)[0]:
            frame = self.graph.add("lazy", None, fitting.transform, step, frame)
        return frame

    def _seeded(self, use: Use) -> Use:
        return use if self.salt is None else replace(use, seed=salted(use.seed, self.salt))

    def family(self, node: nodes.Fitting, train: Rows) -> tuple[Job, tuple[tuple[Sizes, int], ...]]:
        """The one fit that serves `node` at every size and with any way of settling ties."""
        frame = self.prepare(node, train)[1]
        base = replace(node, use=self._seeded(node.use), steps=())
        if isinstance(base, nodes.Generator) and base.ties != "soft":
            base = replace(base, ties="first")
        if node.count is None:
            return self.graph.add("fit", node, families.fit, base, (), frame, self._fit_model), ()
        sizes = self._sizes_for(base := base.sized(1), frame)
        job = self.graph.add("fit", node, families.fit, base, sizes, frame, self._fit_model)
        return job, ((sizes, node.count),)

    def _sizes_for(self, *identity: Any) -> Sizes:
        key = digest(identity)
        return self._sizes.setdefault(key, Sizes(key))

    def _decide_fitted(self, node: nodes.Fitting, train: Rows, test: Rows) -> Job:
        add = self.graph.add
        (model, asks), frame = self.family(node, train), self._transformed(node, train, test)
        kind: Kind = "predict" if self.predicts_at_once else "lazy"
        if node.count is None:
            job = add(kind, node, families.decide, model, frame, stored=True)
        else:
            sizes = self._sizes_for(model, frame)
            each = add(kind, node, families.decide_each, model, frame, sizes)
            asks += ((sizes, node.count),)
            job = add("light", node, families.pick, each, node.count, stored=True, asks=asks)
        if (
            isinstance(node, nodes.Generator)
            and node.ties in ("random", "reject")
            and self.n_classes
        ):
            return add("light", node, Vote.settle, self.generator_vote(node), job, test.job)
        return job

    def generator_vote(self, node: nodes.Generator) -> Vote:
        return generating.vote_of(replace(node, use=self._seeded(node.use)), self.n_classes)

    def out_of_bag(self, node: nodes.Generator, train: Rows) -> Job:
        (model, asks), frame = self.family(node, train), self.prepare(node, train)[1]
        function = families.out_of_bag
        return self.graph.add(
            "predict", node, function, model, frame, node.count, stored=True, asks=asks
        )

    # Combiners

    def vote(self, node: nodes.Rule) -> Vote:
        use = node.use
        salt = salted(salted(use.seed, self.salt), int(node.key[:8], 16))
        return Vote(
            use.name, use.options, node.reads, self.n_classes, node.ties, salt, node.weights
        )

    def _decide_by_rule(self, node: nodes.Rule, train: Rows, test: Rows) -> Job:
        add, vote = self.graph.add, self.vote(node)
        if node.learning:
            decisions = [self._answers(member, node, train, test) for member in node.members]
            arguments = self.taught(node, train), decisions, self._transformed(node, train, test)
            return add("light", node, Vote.decide, *arguments, stored=node.steps is not None)
        weights = tuple(weight for weight in node.weights if weight)
        decisions = [self.decide(member, train, test) for member in node.voting]
        if len(decisions) == 1 or not node.use.definition.additive:
            return add(
                "light", node, Vote.decide, replace(vote, weights=weights), decisions, test.job
            )
        # A chain, so that each member's output is added as it arrives and then freed.
        vote = replace(vote, weights=())
        tally = add("lazy", node, Vote.start, vote)
        for decision, weight in zip(decisions, weights, strict=True):
            tally = add("light", node, Vote.add, vote, tally, decision, weight)
        return add("light", node, Vote.finish, vote, tally, test.job)

    def held_out(self, inner: Inner, node: Node, train: Rows) -> HeldOutRows:
        return train.held_out(replace(inner, seed=salted(inner.seed, self.salt)), node)

    def _out_of_fold(
        self, members: Sequence[Node], inner: Inner, node: Node, train: Rows
    ) -> tuple[list[Job], Rows]:
        if not inner.holdout and not any(member.fits[0] or member.learns for member in members):
            return [self.decide(member, train, train) for member in members], train
        held, decisions = self.held_out(inner, node, train), []
        for member in members:
            parts = [self.decide(member, *fold) for fold in held.folds]
            decisions.append(self.graph.add("lazy", member, learning.gathered, parts, held.order))
        return decisions, held.rows

    def trained_on(self, member: Node, node: nodes.Rule | nodes.Stack, train: Rows) -> list[Rows]:
        """The rows of each fit of a trained combiner's member that answers new rows."""
        inner = (
            node.inner if isinstance(node, nodes.Stack) else node.learning and node.learning.inner
        )
        if not inner or inner.refit or not member.learns:
            return [train]
        return [rows for rows, _ in self.held_out(inner, node, train).folds]

    def _answers(
        self, member: Node, node: nodes.Rule | nodes.Stack, train: Rows, test: Rows
    ) -> Job:
        parts = [self.decide(member, rows, test) for rows in self.trained_on(member, node, train)]
        if len(parts) == 1:
            return parts[0]
        return self.graph.add("light", member, ensembles.averaged, parts, self.n_classes)

    def taught(self, node: nodes.Rule, train: Rows) -> Job:
        assert node.learning
        add, gives = self.graph.add, tuple(member.gives for member in node.members)
        decisions, rows = self._out_of_fold(node.members, node.learning.inner, node, train)
        arguments = node.learning, gives, decisions, self._transformed(node, train, rows)
        learned = add("lazy", node, learning.learn, *arguments, stored=True)
        return add("light", node, learning.taught, self.vote(node), learned)

    def meta_rows(self, node: nodes.Stack, train: Rows) -> Rows:
        decisions, rows = self._out_of_fold(node.members, node.inner, node, train)
        frame = rows.job
        if node.steps:
            # A step's own output for its training rows, which it cross-fits where it must.
            kept = np.flatnonzero(np.isin(train.positions, rows.positions))
            frame = self.graph.add("lazy", None, Frame.take, self.prepare(node, train)[1], kept)
        return self._stacked(node, decisions, frame, rows)

    def _stacked(self, node: nodes.Stack, decisions: list[Job], frame: Job, rows: Rows) -> Rows:
        arguments = node.use.name, node.use.options, self.n_classes, decisions, frame
        passes = node.steps is not None
        return rows.remade(self.graph.add("lazy", node, ensembles.stacked, *arguments, passes))

    def branch_rows(self, node: nodes.Route, train: Rows) -> list[tuple[Node, Rows]]:
        taken, branches = branch_of(node, train), []
        for at, member in enumerate(node.members):
            if not len(rows := np.flatnonzero(taken == at)):
                self.notes.setdefault(
                    f"no training row reaches `{node.branches[at]}` of `{node.text}` in some fit, "
                    "so there its model is fitted on all the rows"
                )
            branches.append((member, train.take(rows) if len(rows) else train))
        return branches

    def threshold(self, node: nodes.Reject, train: Rows) -> Job | dict[str, Any]:
        if node.inner is None:
            return {"threshold": node.level}
        (decision,), rows = self._out_of_fold([node.model], node.inner, node, train)
        return self.graph.add("lazy", node, learning.find_threshold, node.level, decision, rows.job)


def voter_of(node: nodes.Voter) -> ColumnVoter:
    return ColumnVoter(node.column, node.gives, node.positive)


def branch_of(node: nodes.Route, rows: Rows) -> Any:
    at = rows.in_table
    columns = {name: cells[at] for name, cells in rows.source.table.conditions.items()}
    return ensembles.branches(node.use.name, node.conditions, columns)
