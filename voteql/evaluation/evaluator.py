"""An evaluation as a graph of jobs, and the record made from their values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.core.votes import Array, Gives
from voteql.data.dataset import Dataset
from voteql.engine.agenda import Agenda
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job, needed
from voteql.engine.provenance import versions
from voteql.engine.rows import RowSet
from voteql.engine.scheduler import Engine
from voteql.evaluation.dominance import dominant_class, metric_for_rare_classes
from voteql.evaluation.folds import Folds
from voteql.evaluation.forecast import Forecast, forecast
from voteql.evaluation.importance import shuffled
from voteql.evaluation.record import Evaluation, Fold
from voteql.evaluation.recorder import Recorder, Wanted
from voteql.evaluation.roster import Listing, notes_on, roster
from voteql.kinds.common.node import Node
from voteql.kinds.generator import GeneratorNode
from voteql.kinds.reject import RejectNode
from voteql.kinds.rule import RuleNode
from voteql.notes import texts
from voteql.plan.problem import Problem
from voteql.registry import registry

_KEPT_CELLS = 2**22  # of class scores, over all the members of a run that has many
_FEW_MEMBERS = 8
_MOST_CELLS = 2**26  # even of a few members, unless a verdict needs them
_CURVE_CELLS = 2**20
_CURVE_SIZES = [first * 10**power for power in range(5) for first in (1, 3)]


def _score(
    decision: Decision, truth: Truth | None, metrics: Sequence[str], gives: Gives, keep: str
) -> tuple[list[float | None], Decision | None]:
    figures = (
        [registry()[name].measure(truth, decision, gives) for name in metrics] if truth else []
    )
    if keep == "labels" and decision.scores is not None:
        nowhere = np.broadcast_to(False, decision.rejected.shape)
        masks = [mask if mask.any() else nowhere for mask in (decision.rejected, decision.tied)]
        decision = Decision(decision.prediction.astype(np.int16), None, *masks)
    if keep == "all" and decision.scores is not None and _rows_are_alike(decision.scores):
        alike = np.broadcast_to(decision.scores[:1].copy(), decision.scores.shape)
        decision = replace(decision, scores=alike)
    return figures, None if keep == "nothing" else decision


def _rows_are_alike(scores: Array) -> bool:
    """The baseline's are, so one of them is enough to keep."""
    return bool((scores[-1:] == scores[:1]).all() and (scores == scores[:1]).all())


class Evaluator:
    def __init__(
        self,
        problem: Problem,
        engine: Engine,
        test: Dataset | None,
        importance: bool = False,
        proba: bool = False,
    ) -> None:
        """`proba` keeps every member's class scores, whatever memory that takes."""
        self.problem, self.engine = problem, engine
        self.graph = problem.graph(engine)
        self.builder = JobBuilder(self.graph, len(problem.schema.classes))
        self.folds = Folds(problem, self.graph, engine, test)
        labelled = problem.table.y is not None
        self.listings = roster(problem.plan, with_baseline=labelled)
        self.dominant_class = None
        if not problem.plan.settings.metrics and problem.plan.costs is None:
            self.dominant_class = dominant_class(problem.table, problem.schema.classes)
        self.metrics = self._choose_metrics() if labelled else ()
        if self.metrics and registry()[self.metrics[0]].reads == "labels":
            self.listings = roster(problem.plan, with_baseline=True, with_rivals=True)
        members = sum(listing.role == "member" for listing in self.listings)
        cells = sum(len(test) for _, test in self.folds.pairs) * len(problem.schema.classes)
        judged = any(registry()[name].reads_scores for name in self.metrics[:1])
        few = members <= _FEW_MEMBERS and (judged or members * cells <= _MOST_CELLS)
        self._keeps_scores = proba or few or members * cells <= _KEPT_CELLS
        self._draws_curves = labelled and cells <= _CURVE_CELLS
        self.targets: list[Job] = []
        self._wanted = {listing: Wanted() for listing in self.listings}
        for number, (train, tested) in enumerate(self.folds.pairs):
            self.graph.place = f"fold {number + 1}"
            truth = self._truth(f"truth {number}", tested)
            for listing in self.listings:
                self._plan(listing, train, tested, truth)
            if importance and truth:
                self._plan_importance(train, tested, truth)
        if self.folds.unscored:
            self._plan_unscored(self.folds.unscored)
        listed = [wanted for it, wanted in self._wanted.items() if it.role != "baseline"]
        counted = [job for it in listed for job in (*it.scores, it.unscored) if job]
        self.fits = {job for job in needed(counted, lambda job: False) if job.kind == "fit"}

    def _choose_metrics(self) -> tuple[str, ...]:
        metrics = tuple(metric.name for metric in self.problem.plan.metrics)
        labels = self.folds.tested.y
        if self.dominant_class is None or labels is None:
            return metrics
        first = metric_for_rare_classes(
            [listing.node.gives for listing in self.listings],
            [labels[test.in_table] for _, test in self.folds.pairs],
        )
        return tuple(dict.fromkeys((first, *metrics)))

    def _truth(self, key: str, rows: RowSet) -> Job | None:
        table, schema = rows.source.table, self.problem.schema
        if table.y is None:
            return None
        costs = self.problem.plan.costs
        truth = Truth(table.y, table.weights, len(schema.classes), schema.positive, costs)
        return self.graph.given(key, truth.take(rows.in_table))

    def _target(self, job: Job) -> Job:
        self.targets.append(job)
        return job

    def _scored(self, node: Node, decision: Job, truth: Job | None, keep: str = "nothing") -> Job:
        metrics = self.metrics[:1] if keep == "nothing" else self.metrics
        arguments = decision, truth, metrics, node.gives, keep
        return self._target(self.graph.add("light", node, _score, *arguments))

    def _kept(self, listing: Listing) -> str:
        return "all" if self._keeps_scores or listing.role != "member" else "labels"

    def _plan_unscored(self, rows: RowSet) -> None:
        self.graph.place = "the unscored rows"
        for listing, wanted in self._wanted.items():
            decision = listing.node.decide(self.builder, self.folds.whole, rows)
            wanted.unscored = self._scored(listing.node, decision, None, self._kept(listing))

    def _plan(self, listing: Listing, train: RowSet, test: RowSet, truth: Job | None) -> None:
        node, builder, wanted = listing.node, self.builder, self._wanted[listing]
        keep = self._kept(listing)
        wanted.scores.append(self._scored(node, node.decide(builder, train, test), truth, keep))
        core = node.layers[-1]
        if isinstance(core, RuleNode) and core.learns_weights:
            wanted.votes.append(self._target(core.trained_aggregator(builder, train)))
        for layer in node.layers:
            for name, job in layer.learned_numbers(builder, train).items():
                wanted.learned.setdefault(name, []).append(self._target(job))
        if isinstance(core, RuleNode) and core.training and listing.role == "ensemble":
            wanted.figures.append(self._target(core.figures(builder, train)))
        risky = next((it for it in node.layers if isinstance(it, RejectNode) and it.split), None)
        if risky and isinstance(found := risky.threshold(builder, train), Job):
            wanted.thresholds.append(self._target(found))
        if isinstance(node, GeneratorNode) and node.count and self._draws_curves:
            for size in [*(size for size in _CURVE_SIZES if size < node.count), node.count]:
                smaller = node.sized(size).decide(builder, train, test)
                wanted.curve.setdefault(size, []).append(self._scored(node, smaller, truth))
        if listing.role != "ensemble" or truth is None:
            return
        if isinstance(node, GeneratorNode) and not wanted.out_of_bag and self._has_oob(node):
            with_scores = registry()[self.metrics[0]].reads_scores
            decision = node.out_of_bag(builder, train, with_scores)
            wanted.out_of_bag = self._scored(node, decision, self._truth("truth of a bag", train))

    def _plan_importance(self, train: RowSet, test: RowSet, truth: Job) -> None:
        schema, seed = self.problem.schema, self.problem.plan.settings.seed
        # Column by column, with the models kept: otherwise every shuffled copy would be held.
        self.builder.predicts_at_once = False
        votes = schema.crowd.names if schema.crowd else ()
        for column in (name for name in schema.used if name not in votes):
            mixed = shuffled(test, schema, column, seed)
            for listing in (each for each in self.listings if each.role == "ensemble"):
                decision = listing.node.decide(self.builder, train, mixed)
                jobs = self._wanted[listing].shuffled.setdefault(column, [])
                jobs.append(self._scored(listing.node, decision, truth))
        self.builder.predicts_at_once = True

    def _has_oob(self, node: GeneratorNode) -> bool:
        table = self.problem.table
        # Samples ignore groups, time and folds, and a step outside the bag has seen every row.
        leaks = any(each is not None for each in (table.groups, table.times, table.folds))
        leaks = leaks or any(step.definition.fits_target for step in node.steps)
        return node.config.definition.out_of_bag and not leaks

    def forecast(self, fits: Iterable[Job]) -> Forecast:
        return forecast(self.problem, map(self.builder.fits.__getitem__, fits), self.engine.jobs)

    def evaluate(self) -> Evaluation:
        problem, folds = self.problem, self.folds
        # Only a long run is worth a second look through the cache.
        if self.engine.client is None and self.forecast(self.fits).is_long:
            self.forecast(Agenda(self.graph, self.targets, self.engine.cache).fits).announce()
        done = self.engine.run(self.graph, self.targets)
        ran = len(self.fits & self.engine.fitted)
        scores = [done[job] for wanted in self._wanted.values() for job in wanted.scores]
        noted = notes_on((listing.node for listing in self.listings), scores)
        recorder = Recorder(self._wanted, done, self.metrics, folds, self.builder)
        evaluation = Evaluation(
            spec=problem.plan.spec.span.text,
            source=problem.source,
            schema=problem.schema,
            rows=problem.n_rows,
            tested=folds.tested,
            scheme=folds.scheme,
            description=folds.description,
            repeats=folds.repeats,
            folds=tuple(Fold(test.in_table, len(train)) for train, test in folds.pairs),
            metrics=self.metrics,
            definitions=registry().metrics,
            outcomes=tuple(map(recorder.outcome, self.listings)),
            seed=problem.plan.settings.seed,
            fits_run=ran,
            fits_cached=len(self.fits) - ran,
            versions=versions(),
            guessed=problem.guessed,
            dominant_class=self.dominant_class,
            overlap=folds.overlap,
            costs=problem.plan.costs,
            notes=(*problem.notes, *folds.notes, *texts(self.builder.notes), *noted),
        )
        return replace(evaluation, unscored=recorder.unscored(evaluation))
