"""The text of `voteql explain`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from voteql.engine.jobs import Job
from voteql.engine.rows import Rows
from voteql.engine.scheduler import Agenda, Engine
from voteql.errors import counted
from voteql.escapes import printable
from voteql.evaluation.evaluator import Evaluator
from voteql.plan import nodes
from voteql.plan.nodes import Inner, Node
from voteql.plan.problem import Problem
from voteql.report.terminal import heading


def explanation(problem: Problem, engine: Engine) -> str:
    evaluator = Evaluator(problem, engine, None)
    tree = _Tree(evaluator)
    folds, schema = evaluator.folds, problem.schema
    lines = ["", "Columns"]
    for kind in ("number", "category", "date"):
        names = [
            f"{each.name} ({len(each.levels):,})" if each.levels else each.name
            for each in schema.features
            if each.kind == kind
        ]
        lines += [f"  {kind:<9} {', '.join(names)}"] * bool(names)
    lines += ["", f"Evaluation: {folds.description}", "A * marks preparation that VoteQL adds."]
    for node in problem.plan.ensembles:
        lines += ["", *tree.lines(node, folds.pairs[0][0])]
    for name, text in problem.plan.recipes.items():
        lines += ["", f"For this table, `{name}` is:", "", *text.rstrip().splitlines()]
    listed = [each.node for each in evaluator.listings if each.role != "baseline"]
    unshared = len(folds.pairs) * sum(node.fits[0] for node in listed)
    to_run = len(evaluator.fits & tree.to_run)
    lines += [
        "",
        f"Fits: {len(evaluator.fits):,}, against {unshared:,} without sharing; "
        f"{len(evaluator.fits) - to_run:,} cached, {to_run:,} to run",
    ]
    top = heading(schema, problem.source, len(problem.table), problem.guessed)
    return "\n".join([top, *map(printable, lines)])


class _Tree:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._planner = evaluator, evaluator.planner
        self.to_run = set(Agenda(evaluator.graph, evaluator.targets, evaluator.engine.cache).fits)
        self._shown: dict[str, str] = {}
        self._by_family: dict[str | None, list[Job]] = defaultdict(list)
        for job in evaluator.fits:
            self._by_family[_family(job.node)].append(job)

    def lines(self, node: Node, train: Rows | None, role: str = "") -> list[str]:
        title = role + node.text
        if node.key in self._shown:
            earlier = self._shown[node.key]
            return [
                f"{title}: shared with " + ("the one above" if earlier == node.text else earlier)
            ]
        self._shown[node.key] = node.text
        facts, inner_rows = list(self._facts(node, train)), train
        if (inner := _inner(node)) and train is not None and any(p.fits[0] for p in node.parts):
            inner_rows = self._planner.held_out(inner, node, train).folds[0][0]
        lines = [f"{title}: {'; '.join(facts)}" if facts else title]
        parts = node.parts
        for at, part in enumerate(parts):
            last = at == len(parts) - 1
            rows = None if isinstance(node, nodes.Generator) else inner_rows
            first, *rest = self.lines(part, rows, _role(node, at))
            lines += [("└─ " if last else "├─ ") + first]
            lines += [("   " if last else "│  ") + line for line in rest]
        return lines

    def _facts(self, node: Node, train: Rows | None) -> Iterator[str]:
        steps = getattr(node, "steps", None) or ()
        if steps:
            names = (step.name + "*" * step.automatic for step in steps)
            yield "after " + " | ".join(names)
        if isinstance(node, nodes.Learner) and node.scales_target:
            yield "target scaled*"
        if isinstance(node, nodes.Generator):
            yield f"{counted(node.count or 1, 'member')} by {node.use.name}"
        if inner := _inner(node):
            yield self._split(inner, node, train)
        if isinstance(node, nodes.Fitting) and train is not None:
            own = self._by_family[_family(node)]
            if not own:
                yield "shares another model's fits"
                return
            cached = sum(job not in self.to_run for job in own)
            yield counted(len(own), "fit") + f", {cached:,} cached" * bool(cached)

    def _split(self, inner: Inner, node: Node, train: Rows | None) -> str:
        problem = self._evaluator.problem
        if not any(part.fits[0] for part in node.parts) and not inner.holdout:
            return "learns from all the training rows"
        words = f"{inner.cv or nodes.DEFAULT_FOLDS} inner folds"
        if inner.holdout:
            words = f"learns from a holdout of {inner.holdout:.0%}"
        elif train is not None:
            held = self._planner.held_out(inner, node, train)
            words = counted(
                len(held.folds), "inner fold"
            ) + " (the other outer ones)" * train.reuses(inner)
        words += f", grouped by {problem.schema.group}" * bool(problem.schema.group)
        words += f", in order of {problem.schema.time}" * bool(problem.schema.time)
        return words + ", members not refitted" * (not inner.refit)


def _family(node: Node | None) -> str | None:
    if not isinstance(node, nodes.Fitting):
        return None
    return node.sized(1).key if node.count else node.key


def _inner(node: Node) -> Inner | None:
    if isinstance(node, nodes.Rule):
        return node.learning.inner if node.learning else None
    return node.inner if isinstance(node, nodes.Stack | nodes.Reject) else None


def _role(node: Node, at: int) -> str:
    last = at == len(node.parts) - 1
    if isinstance(node, nodes.Route):
        return "else " if last else f"when {node.branches[at]} then "
    if isinstance(node, nodes.Else):
        return "else " * last
    return "-> " * (last and isinstance(node, nodes.Stack))
