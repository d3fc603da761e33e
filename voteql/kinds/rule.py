"""A rule over members' answers: a fixed one such as `soft`, or a trained one such as `greedy`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from voteql.core.decision import Decision, highest
from voteql.core.tally import join_votes, stack_votes
from voteql.core.truth import Costs, Truth
from voteql.core.votes import Array, Gives, Votes
from voteql.core.winners import Ties
from voteql.data.frame import Frame
from voteql.digests import later_field, salted
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.kinds.column import ColumnNode
from voteql.kinds.common.aggregator import Aggregator, Reading, as_votes, rule_rejects
from voteql.kinds.common.config import Config
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.kinds.common.out_of_fold import cross_fitted, member_decision, member_fit, out_of_fold
from voteql.kinds.common.pipe import (
    Steps,
    prepare,
    step_facts,
    through,
    training_output,
    transformed,
    transformers_of,
)
from voteql.plugin.definitions import Definition, Rule, TrainedRule
from voteql.plugin.formats import Format
from voteql.plugin.metric import Metric
from voteql.plugin.training import AnyTransformer, FittedStep, HeldOut
from voteql.registry import registry
from voteql.stored import require

# The cache keeps one map of arrays, so the weights and figures travel among the rule's own.
_WEIGHTS = "weights"
_OWN = "own."
_FIGURE = "figure."
_LEAST_WEIGHT = 1e-7


@dataclass(frozen=True)
class RuleTraining:
    """How a rule learns from its members' out-of-fold answers."""

    tag: ClassVar[str] = "Learning"

    config: Config[TrainedRule]
    reads: Reading
    split: InnerSplit
    metric: str
    positive: int | None
    stand_in: str | None = later_field()  # a smooth loss that it may use in place of `metric`
    costs: Costs | None = later_field()

    @property
    def reads_truth(self) -> bool:
        rule = self.config.definition
        return rule.supervised or bool(self.config.options.get(rule.semi_supervised or ""))


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleNode(Node):
    tag = "Rule"

    config: Config[Rule | TrainedRule]
    members: tuple[Node, ...]
    weights: tuple[float, ...]
    reads: Reading
    ties: Ties = "random"
    training: RuleTraining | None = None
    steps: Steps | None = None  # for a rule that reads the features
    of_votes_cast: bool | None = later_field()  # under `votes`, an abstention has no share

    @property
    def configs(self) -> tuple[Config[Definition], ...]:
        if not self.training:
            return super().configs
        metric = Config(registry()[self.training.metric], {}, 0)
        return *super().configs, self.training.config, metric

    @property
    def voting(self) -> tuple[Node, ...]:
        """The members that have weight."""
        return tuple(each for each, w in zip(self.members, self.weights, strict=True) if w)

    @property
    def learns_weights(self) -> bool:
        return self.training is not None and self.training.config.definition.chooses

    @cached_property
    def rejects(self) -> bool:
        return rule_rejects(self.config.definition, self.ties, self.voting)

    @cached_property
    def abstains(self) -> bool:
        silent = [member.abstains or member.rejects for member in self.voting]
        return any(silent) if self.training else all(silent)

    @cached_property
    def learns(self) -> bool:
        return bool(self.training and self.training.reads_truth) or super().learns

    @cached_property
    def reads_features(self) -> bool:
        return self.steps is not None or super().reads_features

    @property
    def answers_by_one_part(self) -> bool:
        return self.reads == "ballots" and self.learns_weights

    @property
    def inner_split(self) -> InnerSplit | None:
        return self.training.split if self.training else None

    def facts(self) -> list[str]:
        return step_facts(self.steps)

    def aggregator(self, builder: JobBuilder) -> Aggregator:
        """As it is before any training."""
        config = self.config.salted(builder.salt)
        salt = salted(config.seed, int(self.key[:8], 16))
        arguments = self.reads, builder.n_classes, self.ties, salt, self.weights
        return Aggregator(config.name, config.options, *arguments, of_votes_cast=self.of_votes_cast)

    def taught_by(self, builder: JobBuilder, train: RowSet) -> RowSet:
        """A rule that needs no target learns from every row's votes, and only `train`'s truths."""
        assert self.training
        voted, supervised = train.all_voted, self.training.config.definition.supervised
        if not voted or supervised or self.steps is not None or any(it.learns for it in self.parts):
            return train
        if not self.training.reads_truth:
            return voted
        return voted.remade(builder.add("lazy", None, _with_truths_of, voted.job, train.job))

    def learned(self, builder: JobBuilder, train: RowSet) -> Job:
        taught = self.taught_by(builder, train)
        voters = tuple(each.voter for each in self.members if isinstance(each, ColumnNode))
        held_out = self.inner_split and self.inner_split.holdout
        if len(voters) == len(self.members) and self.steps is None and not held_out:
            # Hundreds of columns are read in the one job, so that no member's answers are kept.
            arguments = self.training, tuple(each.gives for each in self.members), voters
            return builder.add(
                "lazy", self, _learn_from_columns, *arguments, taught.job, stored=True
            )
        decisions, rows = out_of_fold(builder, self, self.members, taught)
        return self._learned_from(builder, decisions, transformed(builder, self.steps, train, rows))

    def _learned_from(self, builder: JobBuilder, decisions: list[Job], frame: Job) -> Job:
        arguments = self.training, tuple(member.gives for member in self.members), decisions, frame
        return builder.add("lazy", self, _learn, *arguments, stored=True)

    def figures(self, builder: JobBuilder, train: RowSet) -> Job:
        """The job that gives its `Learned.figures`."""
        return builder.add("light", self, _named, _FIGURE, self.learned(builder, train))

    def trained_aggregator(self, builder: JobBuilder, train: RowSet) -> Job:
        return self._aggregator_from(builder, self.learned(builder, train))

    def _aggregator_from(self, builder: JobBuilder, learned: Job) -> Job:
        return builder.add("light", self, _with_learned, self.aggregator(builder), learned)

    @property
    def learns_out_of_fold(self) -> bool:
        return self.training is not None

    def cross_fit(
        self, builder: JobBuilder, train: RowSet, split: InnerSplit
    ) -> tuple[Job, RowSet]:
        decisions, rows = out_of_fold(builder, self, self.members, train)
        inputs = rows.remade(training_output(builder, self.steps, train, rows))

        def on(some: RowSet) -> list[Job]:
            return [
                builder.add("lazy", None, Decision.take, it, some.positions) for it in decisions
            ]

        def decide(builder: JobBuilder, learning: RowSet, held: RowSet) -> Job:
            learned = self._learned_from(builder, on(learning), learning.job)
            aggregator = self._aggregator_from(builder, learned)
            return builder.add("lazy", self, Aggregator.decide, aggregator, on(held), held.job)

        decision, answered = cross_fitted(builder, self, split, inputs, decide)
        return decision, rows.take(answered.positions)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        if not self.training:
            return self._fixed_decision(builder, train, test)
        decisions = [member_decision(builder, self, it, train, test) for it in self.members]
        frame = transformed(builder, self.steps, train, test)
        arguments = self.trained_aggregator(builder, train), decisions, frame
        slow = self.steps is not None
        return builder.add("light", self, Aggregator.decide, *arguments, stored=slow)

    def _fixed_decision(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        weights = tuple(weight for weight in self.weights if weight)
        decisions = [member.decide(builder, train, test) for member in self.voting]
        if len(decisions) == 1 or not self.config.definition.additive:
            aggregator = replace(self.aggregator(builder), weights=weights)
            return builder.add("light", self, Aggregator.decide, aggregator, decisions, test.job)
        # A chain, so that each member's output is added as it arrives and then freed.
        aggregator = replace(self.aggregator(builder), weights=())
        tally = builder.add("lazy", self, Aggregator.start, aggregator)
        for decision, weight in zip(decisions, weights, strict=True):
            tally = builder.add("light", self, Aggregator.add, aggregator, tally, decision, weight)
        return builder.add("light", self, Aggregator.finish, aggregator, tally, test.job)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        aggregator: Aggregator | Job = self.aggregator(builder)
        weights = self.weights
        if self.training:
            aggregator = self.trained_aggregator(builder, train)
            # Only the chosen are refitted. With `refit=false` all are fitted by then anyway.
            if self.learns_weights and self.training.split.refit:
                trained: Aggregator = builder.wait_for(aggregator)
                aggregator, weights = trained, trained.weights
        members = [
            member_fit(builder, self, member, train) if weight else None
            for member, weight in zip(self.members, weights, strict=True)
        ]
        names = tuple(member.text for member in self.members)
        steps = prepare(builder, self.steps, train).steps
        return builder.add("light", self, FittedRule.of, aggregator, members, names, steps)


def _with_truths_of(voted: Frame, known: Frame) -> Frame:
    """`voted`, whose target is -1, or NaN in regression, but on the rows that `known` has."""
    numbers, its_numbers = (np.asarray(each.table.row_numbers) for each in (voted, known))
    y = np.full(len(numbers), -1 if voted.labels else np.nan, dtype=known.y.dtype)
    y[np.searchsorted(numbers, its_numbers[known.rows])] = known.y
    return replace(voted, table=replace(voted.table, y=y))


def _learn(
    training: RuleTraining, gives: tuple[Gives, ...], decisions: Sequence[Decision], frame: Frame
) -> dict[str, Array]:
    n_classes, features = len(frame.labels), training.config.definition.features
    votes = join_votes(tuple(as_votes(each, training.reads, n_classes) for each in decisions))
    return learn(training, replace(votes, features=frame.X if features else None), gives, frame)


def _learn_from_columns(
    training: RuleTraining, gives: tuple[Gives, ...], voters: Sequence[Fitted], frame: Frame
) -> dict[str, Array]:
    parts = (as_votes(each.decide(frame), training.reads, len(frame.labels)) for each in voters)
    return learn(training, stack_votes(parts, len(voters)), gives, frame)


def learn(
    training: RuleTraining, votes: Votes, gives: tuple[Gives, ...], frame: Frame
) -> dict[str, Array]:
    rule = training.config.definition
    learned = rule.fit(_held_out(training, votes, gives, frame), **training.config.options)
    arrays = {_OWN + name: np.asarray(array) for name, array in learned.arrays.items()}
    for name, figure in learned.figures.items():
        if np.shape(figure) not in ((), (len(gives),)):
            raise ValueError(f"the figure `{name}` must be one number, or one for each member")
        arrays[_FIGURE + name] = np.asarray(figure, dtype=float)
    if learned.weights is None:
        return arrays
    weights = np.asarray(learned.weights, dtype=float)
    one_each = weights.shape == (len(gives),)
    if not (one_each and weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError(f"`{rule.name}` must give each member a weight from 0, and not all 0")
    return arrays | {_WEIGHTS: weights / weights.sum()}


def _held_out(
    training: RuleTraining, votes: Votes, gives: tuple[Gives, ...], frame: Frame
) -> HeldOut:
    own = frame.in_own_units(frame.y)
    truth = Truth(own, frame.weights, len(frame.labels), training.positive, training.costs)

    def under(metric: str) -> HeldOut:
        loss = partial(_loss, registry()[metric], truth, frame)
        held = HeldOut(votes, gives, frame.y, frame.weights, metric, loss, times=frame.times)
        return replace(held, rescaled=bool(frame.table.target_steps))

    def take(rows: Array) -> HeldOut:
        return _held_out(training, votes.take(rows), gives, frame.take(rows))

    stand_in = under(training.stand_in) if training.stand_in else None
    return replace(under(training.metric), stand_in=stand_in, take=take)


def _loss(metric: Metric, truth: Truth, frame: Frame, outputs: Array) -> float:
    outputs = frame.in_own_units(outputs)
    return metric.loss(truth, highest(outputs) if metric.reads == "labels" else outputs)


def _with_learned(aggregator: Aggregator, learned: dict[str, Array]) -> Aggregator:
    weights = tuple(map(float, learned.get(_WEIGHTS, aggregator.weights)))
    if aggregator.of_votes_cast:
        # A voter who was given no weight must still answer the items that nobody else did.
        weights = tuple(max(weight, _LEAST_WEIGHT) for weight in weights)
    return replace(aggregator, weights=weights, arrays=_named(_OWN, learned))


def _named(prefix: str, learned: dict[str, Array]) -> dict[str, Array]:
    return {
        name.removeprefix(prefix): it for name, it in learned.items() if name.startswith(prefix)
    }


@dataclass(frozen=True)
class FittedRule(Fitted):
    vote: Aggregator
    members: tuple[Fitted, ...]
    names: tuple[str, ...]  # of the members, since those with no weight are left out
    transformers: tuple[AnyTransformer, ...] = ()  # for a rule that reads the features

    @staticmethod
    def of(
        vote: Aggregator, members: Sequence[Any], names: Sequence[str], steps: Sequence[FittedStep]
    ) -> FittedRule:
        kept = [at for at, weight in enumerate(vote.weights) if weight]
        return FittedRule(
            replace(vote, weights=tuple(vote.weights[at] for at in kept)),
            tuple(members[at] for at in kept),
            tuple(names[at] for at in kept),
            transformers_of(steps),
        )

    @property
    def n_classes(self) -> int:
        return self.vote.n_classes

    def decide(self, frame: Frame) -> Decision:
        decisions = (member.decide(frame) for member in self.members)
        return self.vote.decide(decisions, through(frame, self.transformers))

    def member_names(self, node: Node) -> list[str]:
        return list(self.names)

    def outline(self, node: Node) -> dict[str, Any]:
        by_name = {part.text: part for part in node.parts}
        members = [
            {**member.outline(by_name[name]), "weight": float(weight)}
            for name, member, weight in zip(
                self.names, self.members, self.vote.weights, strict=True
            )
        ]
        return {"name": node.text, "members": members}

    def combiner_names(self) -> tuple[str, ...]:
        return (self.vote.name,)

    def check(self) -> None:
        counts = {len(self.members), len(self.names), len(self.vote.weights)}
        require(len(counts) == 1, "its members, names and weights differ in number")


FORMATS = (Format.of("voted", FittedRule),)
