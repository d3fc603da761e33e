"""From nodes to the jobs that give a whole fitted model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from voteql.data.frame import Frame
from voteql.engine import assembling
from voteql.engine.job_builder import Planner
from voteql.engine.jobs import Graph, Job
from voteql.engine.rows import Rows, rows_of
from voteql.engine.scheduler import run_inline
from voteql.kinds import stack as ensembles
from voteql.kinds.common import pipe as fitting
from voteql.kinds.common import single_fit as families
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.learner import ColumnVoter, Fitted
from voteql.plan import nodes
from voteql.plan.nodes import Node


class ModelPlanner:
    """Plans whole fitted models. `compute` runs jobs now: what is chosen decides what is fitted."""

    def __init__(self, planner: Planner, compute: Callable[[Sequence[Job]], list[Any]]) -> None:
        self._planner, self._compute = planner, compute

    def fit(self, node: Node, train: Rows) -> Job:
        planner = self._planner
        add, n_classes = planner.graph.add, planner.n_classes
        match node:
            case nodes.Voter():
                return add("lazy", node, ColumnVoter, node.column, node.gives, node.positive)
            case nodes.Fitting():
                model, asks = planner.family(node, train)
                vote = planner.generator_vote(node) if isinstance(node, nodes.Generator) else None
                model = add("light", node, families.finished, model, node.count, vote, asks=asks)
                return add("light", node, fitting.piped, planner.prepare(node, train)[0], model)
            case nodes.Rule():
                return self._fit_rule(node, train)
            case nodes.Stack():
                members = [self._member(member, node, train) for member in node.members]
                meta = self.fit(node.meta, planner.meta_rows(node, train))
                steps = None if node.steps is None else planner.prepare(node, train)[0]
                return add(
                    "light", node, assembling.stack, node.use, n_classes, members, meta, steps
                )
            case nodes.Route():
                models = tuple(self.fit(*branch) for branch in planner.branch_rows(node, train))
                gives = tuple(member.gives for member in node.members)
                arguments = node.use.name, node.conditions, models, gives, n_classes
                return add("light", node, ensembles.Routed, *arguments)
            case nodes.Reject():
                model = self.fit(node.model, train)
                return add(
                    "light", node, assembling.rejecter, model, planner.threshold(node, train)
                )
            case nodes.Else():
                both = [self.fit(part, train) for part in node.parts]
                gives = node.model.gives, node.fallback.gives
                return add("light", node, ensembles.WithFallback, *both, gives, n_classes)
        raise TypeError(node)

    def _fit_rule(self, node: nodes.Rule, train: Rows) -> Job:
        planner = self._planner
        vote: Any = planner.taught(node, train) if node.learning else planner.vote(node)
        # With `refit=false` the members are fitted by then in any case.
        if node.learning and node.learning.use.definition.chooses and node.learning.inner.refit:
            (vote,) = self._compute([vote])
        weights = vote.weights if isinstance(vote, Vote) else node.weights
        members = [
            self._member(member, node, train) if weight else None
            for member, weight in zip(node.members, weights, strict=True)
        ]
        names, steps = tuple(it.text for it in node.members), planner.prepare(node, train)[0]
        return planner.graph.add("light", node, assembling.voted, vote, members, names, steps)

    def _member(self, member: Node, node: nodes.Rule | nodes.Stack, train: Rows) -> Job:
        planner = self._planner
        models = tuple(self.fit(member, rows) for rows in planner.trained_on(member, node, train))
        if len(models) == 1:
            return models[0]
        return planner.graph.add("light", member, ensembles.Averaged, models, planner.n_classes)


def fit_model(node: Node, frame: Frame, salt: int) -> Fitted:
    """Fit a generator's member, on the calling thread."""
    graph = Graph()
    planner = Planner(graph, len(frame.labels), fit_model, salt)
    models = ModelPlanner(planner, lambda targets: run_inline(graph, targets))
    (model,) = run_inline(graph, [models.fit(node, rows_of(graph, "rows", frame))])
    return model  # type: ignore[no-any-return]
