"""From the values of an evaluation's jobs to the record of each listed model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from voteql.core.decision import Decision
from voteql.data.frame import Frame
from voteql.engine.calls import JobResult
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.evaluation.folds import Folds
from voteql.evaluation.record import Evaluation, Fold, Outcome
from voteql.evaluation.roster import Listing
from voteql.kinds.column import ColumnNode
from voteql.kinds.common.aggregator import Aggregator
from voteql.kinds.common.node import Node
from voteql.kinds.interval import IntervalNode
from voteql.kinds.route import RouteNode
from voteql.kinds.rule import RuleNode
from voteql.kinds.threshold import has_threshold
from voteql.registry import registry


@dataclass
class Wanted:
    """The jobs behind one row of the leaderboard; each list has one for each fold."""

    scores: list[Job] = field(default_factory=list)
    votes: list[Job] = field(default_factory=list)
    thresholds: list[Job] = field(default_factory=list)
    learned: dict[str, list[Job]] = field(default_factory=dict)
    curve: dict[int, list[Job]] = field(default_factory=dict)
    shuffled: dict[str, list[Job]] = field(default_factory=dict)
    figures: list[Job] = field(default_factory=list)
    out_of_bag: Job | None = None
    unscored: Job | None = None


@dataclass(frozen=True)
class Recorder:
    wanted: Mapping[Listing, Wanted]
    done: Mapping[Job, JobResult]
    metrics: tuple[str, ...]
    folds: Folds
    builder: JobBuilder

    @cached_property
    def _listing_of(self) -> dict[str, Listing]:
        return {listing.node.key: listing for listing in reversed(list(self.wanted))}

    def outcome(self, listing: Listing) -> Outcome:
        node, wanted, done = listing.node, self.wanted[listing], self.done
        figures, decisions = zip(*(done[job].value for job in wanted.scores), strict=True)
        seconds = {key: it for job in wanted.scores for key, it in done[job].seconds.items()}
        thresholds = (done[job].value for job in wanted.thresholds)
        outcome = Outcome(
            name=listing.name,
            role=listing.role,
            gives=node.gives,
            can_reject=node.rejects or any(each.rejected.any() for each in decisions),
            decisions=decisions,
            metrics=dict(zip(self.metrics, zip(*figures, strict=True), strict=True)),
            fit_seconds=sum(seconds.values()),
            fits=len(seconds),
            members=tuple(self._listing_of[member.key].name for member in node.compared_with),
            rivals=self._rivals(node),
            has_threshold=has_threshold(node),
            interval_level=node.interval_level,
            out_of_bag=self._first_metric([wanted.out_of_bag])[0] if wanted.out_of_bag else None,
            curve=self._curve(wanted),
            thresholds=tuple(each if each <= 1 else None for each in thresholds),
            learned={
                name: tuple(done[job].value for job in jobs)
                for name, jobs in wanted.learned.items()
            },
            importance={
                column: tuple(map(self._loss, *map(self._first_metric, (wanted.scores, jobs))))
                for column, jobs in wanted.shuffled.items()
            },
        )
        core = node.layers[-1]
        if isinstance(core, RuleNode) and listing.role == "ensemble":
            outcome = self._with_voters(outcome, core, wanted)
        if isinstance(core, RouteNode) and node.compared_with:
            taken = core.branch_of(self.folds.all_tested)
            return replace(outcome, branches=core.branches, branch_taken=taken)
        if isinstance(core, RuleNode) and core.compared_with and node.compared_with:
            outcome = self._with_weights(outcome, core, wanted)
            same_answers = all(isinstance(layer, IntervalNode) for layer in node.layers[:-1])
            if same_answers and not core.training:
                return self._with_revote(outcome, core)
        return outcome

    def unscored(self, evaluation: Evaluation) -> Evaluation | None:
        if (rows := self.folds.unscored) is None:
            return None
        jobs = [wanted.unscored for wanted in self.wanted.values() if wanted.unscored]
        return replace(
            evaluation,
            tested=self.folds.all_rows,
            repeats=1,
            folds=(Fold(rows.in_table, len(self.folds.whole)),),
            metrics=(),
            outcomes=tuple(
                replace(outcome, decisions=(self.done[job].value[1],), metrics={})
                for outcome, job in zip(evaluation.outcomes, jobs, strict=True)
            ),
        )

    def _with_voters(self, outcome: Outcome, rule: RuleNode, wanted: Wanted) -> Outcome:
        by_fold = [self.done[job].value for job in wanted.figures]
        figures = {
            name: np.mean([each[name] for each in by_fold if name in each], axis=0)
            for name in dict.fromkeys(name for each in by_fold for name in each)
        }
        if wanted.votes and rule.opaque and rule.of_votes_cast:  # its voters are not listed
            figures["weight"] = np.mean([self.done[job].value.weights for job in wanted.votes], 0)
        names = tuple(it.column if isinstance(it, ColumnNode) else it.text for it in rule.members)
        kinds = ("labels", "values") if self.folds.tested.crowd else ("labels",)
        votes = all(isinstance(it, ColumnNode) and it.gives in kinds for it in rule.members)
        distinct = len(set(names)) == len(names) > 1
        return replace(outcome, voters=names, reads_votes=votes and distinct, figures=figures)

    def _rivals(self, node: Node) -> tuple[str, ...]:
        listed = [self._listing_of.get(rival.key) for rival in node.rivals]
        return tuple(each.name for each in listed if each) if all(listed) else ()

    def _first_metric(self, jobs: Sequence[Job]) -> list[float | None]:
        return [self.done[job].value[0][0] for job in jobs]

    def _curve(self, wanted: Wanted) -> dict[int, float]:
        known = {
            size: [figure for figure in self._first_metric(jobs) if figure is not None]
            for size, jobs in wanted.curve.items()
        }
        return {size: sum(figures) / len(figures) for size, figures in known.items() if figures}

    def _loss(self, plain: float | None, shuffled: float | None) -> float | None:
        if plain is None or shuffled is None:
            return None
        return (
            plain - shuffled if registry()[self.metrics[0]].higher_is_better else shuffled - plain
        )

    def _with_weights(self, outcome: Outcome, rule: RuleNode, wanted: Wanted) -> Outcome:
        learned = [self.done[job].value.weights for job in wanted.votes]
        if rule.training and not learned:
            return outcome
        weights = np.mean(learned or [rule.weights], axis=0)
        # A fallback is listed after the members, and has no weight.
        weights = np.pad(weights / weights.sum(), (0, len(outcome.members) - len(weights)))
        return replace(outcome, member_weights=(*weights.tolist(),), learned_weights=bool(learned))

    def _with_revote(self, outcome: Outcome, rule: RuleNode) -> Outcome:
        scored = [self.wanted[self._listing_of[member.key]].scores for member in rule.members]
        by_fold = [[self.done[job].value[1] for job in jobs] for jobs in zip(*scored, strict=True)]
        needs_scores = self.builder.n_classes and (rule.reads == "scores" or rule.ties == "soft")
        possible = not needs_scores or all(each.scores is not None for each in by_fold[0])
        revote = partial(self._without_each, rule.aggregator(self.builder), by_fold)
        return replace(
            outcome,
            averages=rule.config.name == "mean",
            leave_one_out=revote if possible and len(rule.voting) > 1 else None,
        )

    def _without_each(
        self, aggregator: Aggregator, by_fold: Sequence[Sequence[Decision]], fold: int
    ) -> list[Decision]:
        rows = self.folds.pairs[fold][1].in_table
        frame = Frame(np.empty((len(rows), 0)), self.folds.tested, rows)
        return aggregator.without_each(by_fold[fold], frame)
