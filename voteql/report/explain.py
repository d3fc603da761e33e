"""The text of `voteql explain`."""

from __future__ import annotations

from collections import defaultdict

from voteql.data.columns.category import CategoryColumn
from voteql.engine.agenda import Agenda
from voteql.engine.jobs import Job
from voteql.engine.rows import DEFAULT_FOLDS, InnerSplit, RowSet
from voteql.engine.scheduler import Engine
from voteql.errors import counted
from voteql.escapes import printable
from voteql.evaluation.evaluator import Evaluator
from voteql.kinds.common.node import Node
from voteql.kinds.common.out_of_fold import inner_folds
from voteql.kinds.common.single_fit import SingleFitNode
from voteql.plan.problem import Problem
from voteql.report.terminal import heading


def explanation(problem: Problem, engine: Engine) -> str:
    evaluator = Evaluator(problem, engine, None)
    tree = _Tree(evaluator)
    folds, schema = evaluator.folds, problem.schema
    lines = ["", "Columns"]
    for kind in ("number", "category", "date", "text"):
        names = [
            f"{each.name} ({len(each.levels):,})" if isinstance(each, CategoryColumn) else each.name
            for each in schema.features
            if each.kind == kind
        ]
        if names:
            lines.append(f"  {kind:<9} {', '.join(names)}")
    lines += ["", f"Evaluation: {folds.description}", "A * marks preparation that VoteQL adds."]
    for node in problem.plan.ensembles:
        lines += ["", *tree.lines(node, folds.pairs[0][0])]
    for name, text in problem.plan.recipes.items():
        lines += ["", f"For this table, `{name}` is:", "", *text.rstrip().splitlines()]
    listed = [each.node for each in evaluator.listings if each.role != "baseline"]
    unshared = len(folds.pairs) * sum(node.fits.planned for node in listed)
    to_run = len(evaluator.fits & tree.to_run)
    lines += [
        "",
        f"Fits: {len(evaluator.fits):,}, against {unshared:,} without sharing; "
        f"{len(evaluator.fits) - to_run:,} cached, {to_run:,} to run",
        f"Rough estimate: {evaluator.forecast(tree.to_run)}",
    ]
    top = heading(schema, problem.source, problem.n_rows, problem.guessed)
    return "\n".join([top, *map(printable, lines)])


class _Tree:
    def __init__(self, evaluator: Evaluator) -> None:
        self._schema, self._builder = evaluator.problem.schema, evaluator.builder
        self.to_run = set(Agenda(evaluator.graph, evaluator.targets, evaluator.engine.cache).fits)
        self._shown: dict[str, str] = {}
        self._by_family: dict[str, list[Job]] = defaultdict(list)
        for job in evaluator.fits:
            if isinstance(job.owner, SingleFitNode):
                self._by_family[job.owner.family.key].append(job)

    def lines(self, node: Node, train: RowSet | None, role: str = "", units: str = "") -> list[str]:
        """`train` is None inside a single fit, whose rows are not known beforehand."""
        title = role + node.text
        if earlier := self._shown.get(units + node.key):
            return [f"{title}: shared with {'the one above' if earlier == node.text else earlier}"]
        self._shown[units + node.key] = node.text
        facts = node.facts()
        if node.inner_split:
            facts.append(self._split(node, node.inner_split, train))
            if train is not None and _fits_parts(node):
                train = inner_folds(self._builder, node, train).folds[0][0]
        if isinstance(node, SingleFitNode) and train is not None:
            facts.append(self._fits(node))
            train = None
        lines = [f"{title}: {'; '.join(facts)}" if facts else title]
        for at, part in enumerate(node.parts):
            last = at == len(node.parts) - 1
            first, *rest = self.lines(part, train, node.role_of(at), units + node.units_of_parts)
            lines += [("└─ " if last else "├─ ") + first]
            lines += [("   " if last else "│  ") + line for line in rest]
        return lines

    def _fits(self, node: SingleFitNode) -> str:
        own = self._by_family[node.family.key]
        if not own:
            return "shares another model's fits"
        cached = sum(job not in self.to_run for job in own)
        return counted(len(own), "fit") + (f", {cached:,} cached" if cached else "")

    def _split(self, node: Node, split: InnerSplit, train: RowSet | None) -> str:
        if split.holdout:
            words = [f"learns from a holdout of {split.holdout:.0%}"]
        elif not _fits_parts(node):
            return "learns from all the training rows"
        elif train is None:
            words = [f"{split.cv or DEFAULT_FOLDS} inner folds"]
        else:
            folds = counted(len(inner_folds(self._builder, node, train).folds), "inner fold")
            words = [f"{folds} (the other outer ones)" if train.reuses(split) else folds]
        if self._schema.group:
            words.append(f"grouped by {self._schema.group}")
        if self._schema.time:
            words.append(f"in order of {self._schema.time}")
        if not split.refit:
            words.append("members not refitted")
        return ", ".join(words)


def _fits_parts(node: Node) -> bool:
    return any(part.fits.planned for part in node.parts)
