"""Fitting one of a plan's ensembles on all the rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from voteql.core.votes import Array
from voteql.engine.calls import Done
from voteql.engine.job_builder import Planner
from voteql.engine.jobs import Job
from voteql.engine.modelling import ModelPlanner, fit_model
from voteql.engine.scheduler import Engine
from voteql.errors import did_you_mean, listing, mistake
from voteql.evaluation.roster import notes_on, roster
from voteql.kinds.common.fitted import member_names, outline
from voteql.plan.draft import Plan
from voteql.plan.nodes import Node
from voteql.plan.problem import Problem
from voteql.trained import Trained


def choose(plan: Plan, only: str | None, option: str = "only=") -> Node:
    """The spec's one ensemble, or the row of its leaderboard that is named `only`."""
    if only is None and len(plan.ensembles) == 1:
        return plan.ensembles[0]
    listings = roster(plan, with_baseline=False)
    names = [each.name for each in listings if each.role == "ensemble"]
    if only is None:
        raise mistake(
            f"the spec has {len(names):,} ensembles, and a model holds one: {listing(names, 40)}",
            f"name it with `{option}NAME`",
        )
    exact = [each.node for each in listings if each.name == only]
    loose = [each.node for each in listings if each.name.replace(" ", "") == only.replace(" ", "")]
    if not loose:
        cure = did_you_mean(only, names) or "copy one of those names"
        raise mistake(f"the spec has no model `{only}`; it has {listing(names, 40)}", cure)
    return (exact or loose)[0]


def train(
    problem: Problem, node: Node, engine: Engine, labels: Array | None
) -> tuple[Trained, tuple[str, ...]]:
    """The model, and the notes on it."""
    graph, results = problem.graph(engine), list[Done]()
    planner = Planner(graph, len(problem.schema.classes), fit_model)

    def compute(targets: Sequence[Job]) -> list[Any]:
        done = engine.run(graph, targets)
        results.extend(done[target] for target in targets)
        return [done[target].value for target in targets]

    (fitted,) = compute([ModelPlanner(planner, compute).fit(node, problem.rows(graph, engine))])
    trained = Trained(
        name=node.text,
        spec=problem.plan.spec.span.source.text,
        schema=problem.schema,
        fitted=fitted,
        gives=node.gives,
        rejects=node.rejects,
        labels=labels,
        member_names=tuple(member_names(node, fitted)),
        outline=outline(node, fitted),
    )
    return trained, (*problem.notes, *planner.notes, *notes_on([node], results))
