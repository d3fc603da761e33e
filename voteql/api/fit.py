"""Fitting one of a plan's ensembles on all the rows."""

from __future__ import annotations

from typing import Any

from voteql.api.guests import vetted
from voteql.core.votes import Array
from voteql.engine.calls import JobResult
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.scheduler import Engine
from voteql.errors import did_you_mean, listing, mistake
from voteql.evaluation.roster import notes_on, roster
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.notes import texts
from voteql.plan.draft import Plan
from voteql.plan.problem import Problem
from voteql.trained import TrainedModel


def choose(plan: Plan, only: str | None, option: str = "only=") -> Node:
    """The spec's one ensemble, or the row of its leaderboard that is named `only`."""
    if only is None and len(plan.ensembles) == 1:
        return plan.ensembles[0]
    listings = roster(plan, with_baseline=False, with_rivals=True)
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
) -> tuple[TrainedModel, tuple[str, ...]]:
    """The model, and the notes on it."""
    vetted(problem, [node], None)
    graph, results = problem.graph(engine), list[JobResult]()

    def run(job: Job) -> Any:
        results.append(engine.run(graph, [job])[job])
        return results[-1].value

    builder = JobBuilder(graph, len(problem.schema.classes), run)
    fitted: Fitted = run(node.fit(builder, problem.rows(graph, engine)))
    trained = TrainedModel(
        name=node.text,
        spec=problem.plan.spec.span.source.text,
        schema=problem.schema,
        fitted=fitted,
        gives=node.gives,
        rejects=node.rejects,
        labels=labels,
        member_names=tuple(fitted.member_names(node)),
        outline=fitted.outline(node),
    )
    return trained.remembering(problem.table), (
        *problem.notes,
        *texts(builder.notes),
        *notes_on([node], results),
        *fitted.remarks(problem.schema),
    )
