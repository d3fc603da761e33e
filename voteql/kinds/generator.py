"""A generator, such as `bag` or `boost`: one job, which fits many members of one model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np

from voteql.core.aggregation import weighted_sum
from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.core.winners import Ties
from voteql.data.frame import Frame
from voteql.digests import salted
from voteql.engine.job_builder import JobBuilder, build_and_run
from voteql.engine.jobs import Job, Shards
from voteql.engine.rows import RowSet
from voteql.errors import counted
from voteql.kinds.common.aggregator import Aggregator, Reading, rule_rejects
from voteql.kinds.common.config import Config
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import FitCount, Node
from voteql.kinds.common.pipe import FittedPipe, prepare, training_of
from voteql.kinds.common.single_fit import NestedFit, SingleFitNode
from voteql.kinds.learner import FittedLearner, LearnerNode
from voteql.plugin.definitions import Generator, Learner, Rule, Shape
from voteql.plugin.estimate import Estimate
from voteql.plugin.formats import Format
from voteql.plugin.picked import Picked
from voteql.plugin.training import BatchRefit, Committee, Joined, Predictor, Refit, Training
from voteql.stored import require
from voteql.threads import check_cancelled, parallel_map

_PIECE_ROWS = 16_384
_SHARED_ROWS = 2_048  # below this, a second thread costs more than it saves
_HELD_CELLS = 2**21
# Members of a small table are fitted several at a call, or threads would queue for the interpreter.
_BATCH_MEMBERS = 10
_BATCH_CELLS = 2**21


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneratorNode(SingleFitNode):
    tag = "Generator"

    config: Config[Generator]
    member: Node
    alone: Node | None = field(compare=False)  # the member, fitted once on all the rows
    rule: Config[Rule]
    reads: Reading
    ties: Ties = "random"

    @property
    def compared_with(self) -> tuple[Node, ...]:
        return () if self.opaque or self.alone is None else (self.alone,)

    @cached_property
    def rejects(self) -> bool:
        return rule_rejects(self.rule.definition, self.ties, self.parts)

    @cached_property
    def unweighted_learners(self) -> tuple[Node, ...]:
        return () if self.config.definition.resamples_weights else self.member.unweighted_learners

    @cached_property
    def fits(self) -> FitCount:
        return FitCount(1, (self.count or 1) * max(1, self.member.fits.with_members))

    def estimate(self, shape: Shape) -> Estimate:
        if option := self.config.definition.sampled:
            shape = replace(shape, rows=max(1, round(shape.rows * self.config.options[option])))
        return self.member.estimate(shape).times(self.count or 1)

    def facts(self) -> list[str]:
        return [*super().facts(), f"{counted(self.count or 1, 'member')} by {self.config.name}"]

    def as_fitted(self, salt: int | None) -> Self:
        """One fit serves any way of settling ties but `soft`, which needs the members' scores."""
        return replace(super().as_fitted(salt), ties="soft" if self.ties == "soft" else "first")

    def aggregator(self, n_classes: int, salt: int | None = None) -> Aggregator:
        config = self.config.salted(salt)
        # One fit serves every size and pipe, so those cannot bear on its draws.
        shared = replace(replace(self, config=config).family, steps=())
        return Aggregator(
            config.name,
            config.options,
            self.reads,
            n_classes,
            self.ties,
            salt=salted(config.seed, int(shared.key[:8], 16)),
            member_gives=self.member.gives,
        )

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        decision = super().decision_job(builder, train, test)
        if self.ties not in ("random", "reject") or not builder.n_classes:
            return decision
        aggregator = self.aggregator(builder.n_classes, builder.salt)
        return builder.add("light", self, Aggregator.settle, aggregator, decision, test.job)

    def own_fit(self, builder: JobBuilder, train: RowSet) -> Job:
        aggregator = self.aggregator(builder.n_classes, builder.salt)
        model = super().own_fit(builder, train)
        return builder.add("light", self, FittedGenerator.voting_by, model, aggregator)

    def out_of_bag(self, builder: JobBuilder, train: RowSet, with_scores: bool) -> Job:
        model, asks = self.shared_fit(builder, train)
        arguments = model, prepare(builder, self.steps, train).frame, self.count, with_scores
        function = FittedGenerator.out_of_bag
        return builder.add("predict", self, function, *arguments, stored=True, asks=asks)

    @property
    def shards(self) -> Shards | None:
        return Shards(_fit_shard, _of_shards) if self.config.definition.independent else None

    @property
    def prepared_learner(self) -> Learner | None:
        """Its members' learner, if they share prepared work."""
        member = self.member
        if not isinstance(member, LearnerNode) or member.steps or member.scales_target:
            return None
        learner = member.config.definition
        shares = learner.prepare and learner.sees_all_classes and learner.takes_weights
        return learner if shares else None

    def fit_on(self, frame: Frame) -> FittedGenerator:
        return self.fitted_from(self.grow(_BoundMember(self, frame)), frame)

    def grow(self, member: _BoundMember) -> Committee:
        return self.config.definition.grow(member, **self.config.options)

    def fitted_from(self, committee: Committee, frame: Frame) -> FittedGenerator:
        models = tuple(each.model for each in committee.members)
        weights = np.ones(len(models)) if committee.weights is None else committee.weights
        vote = replace(self.aggregator(len(frame.labels)), weights=tuple(map(float, weights)))
        seen = tuple(each.seen for each in committee.members if each.seen is not None)
        fitted = FittedGenerator(vote, models, None, committee.stopped, seen)
        plain_mean = vote.rule.combine is weighted_sum and committee.weights is None
        learner = self.prepared_learner
        if plain_mean and self.reads == "scores" and learner and learner.join:
            joined = learner.join([model.predictor for model in models])
            return replace(fitted, members=(), joined=joined)
        return fitted


def _fit_shard(
    at: int, count: int, node: GeneratorNode, sizes: Sequence[int], frame: Frame
) -> Sequence[_MemberFit]:
    node = node.largest_of(sizes)
    return node.grow(_BoundMember(node, frame, (at, count))).members


def _of_shards(
    shards: list[Sequence[_MemberFit]], node: GeneratorNode, sizes: Sequence[int], frame: Frame
) -> FittedGenerator:
    members = [member for shard in shards for member in shard]
    return node.largest_of(sizes).fitted_from(Committee(members), frame)


@dataclass(frozen=True)
class _MemberFit:
    model: Fitted
    seen: Array | None  # its rows, as packed bits


class _BoundMember:
    """The `Member` that a generator's `grow` is handed."""

    def __init__(self, node: GeneratorNode, frame: Frame, shard: tuple[int, int] = (0, 1)) -> None:
        """`fit_samples` fits only the members of `shard`: which part, of how many."""
        self._node, self._frame, self._shard = node, frame, shard
        self._refit: Refit | None = None
        if (learner := node.prepared_learner) and learner.prepare:
            config = cast(LearnerNode, node.member).config
            self._seed = config.seed
            self._refit = learner.prepare(self.training, **config.options)

    @cached_property
    def training(self) -> Training:
        return training_of(self._frame, self._node.config.seed)

    @property
    def takes_weights(self) -> bool:
        return not self._node.member.unweighted_learners

    def random(self, index: int) -> np.random.Generator:
        return np.random.default_rng([self._node.config.seed, index])

    def fit(
        self,
        index: int,
        *,
        counts: Array | None = None,
        weights: Array | None = None,
        columns: Array | None = None,
    ) -> _MemberFit:
        node, frame = self._node, self._frame
        weights = frame.weights if weights is None else weights
        seen = None if counts is None else self._seen(counts)
        if self.takes_weights and counts is not None:
            weights, counts = counts.astype(float) if weights is None else counts * weights, None
        if self._refit:
            weights = np.ones(len(frame)) if weights is None else weights
            predictor = self._refit(weights, self._refit_seed(index), columns)
            return _MemberFit(self._as_model(predictor), seen)
        if columns is not None:
            features = tuple(frame.features[at] for at in columns)
            frame = replace(frame, X=frame.X[:, columns], features=features)
        if counts is not None:
            frame = frame.take(np.repeat(np.arange(len(frame)), counts))
        elif weights is not None and not weights.all():
            frame, weights = frame.take(np.flatnonzero(weights)), weights[weights != 0]
        frame = replace(frame, weights=weights if self.takes_weights else None)
        model = build_and_run(node.member.fit, frame, salted(node.config.seed, index))
        if columns is not None:
            model = FittedPipe((Picked(columns),), model)
        return _MemberFit(model, seen)

    def fit_samples(
        self, n: int, draw: Callable[[int], tuple[Array, Array | None]]
    ) -> list[_MemberFit]:
        frame, refit, (part, parts) = self._frame, self._refit, self._shard
        own = range(n * part // parts, n * (part + 1) // parts)

        def fit_one(index: int) -> _MemberFit:
            counts, columns = draw(index)
            return self.fit(index, counts=counts, columns=columns)

        if not isinstance(refit, BatchRefit):
            return parallel_map(fit_one, own)

        def fit_batch(indexes: range) -> list[_MemberFit]:
            counts, columns = zip(*map(draw, indexes), strict=True)
            weights = np.array(counts, float)
            if frame.weights is not None:
                weights *= frame.weights
            predictors = refit.batch(weights, list(map(self._refit_seed, indexes)), columns)
            return list(map(_MemberFit, map(self._as_model, predictors), map(self._seen, counts)))

        size = min(max(_BATCH_CELLS // max(frame.X.size, 1), 1), _BATCH_MEMBERS, -(-n // 4))
        batches = parallel_map(fit_batch, [own[at : at + size] for at in range(0, len(own), size)])
        return [member for batch in batches for member in batch]

    def _refit_seed(self, index: int) -> int:
        return salted(self._seed, salted(self._node.config.seed, index))

    def _as_model(self, predictor: Predictor) -> Fitted:
        return FittedLearner(predictor, self._node.member.gives, len(self._frame.labels))

    def _seen(self, counts: Array) -> Array | None:
        return np.packbits(counts > 0) if self._node.config.definition.out_of_bag else None

    def predict(self, fitted: _MemberFit) -> Decision:
        return fitted.model.decide(self._frame)


@dataclass(frozen=True)
class FittedGenerator(NestedFit):
    vote: Aggregator
    members: tuple[Fitted, ...]
    joined: Joined | None = None  # in place of `members`, where the rule is their plain mean
    stopped: str | None = None
    seen: tuple[Array, ...] = field(default=(), repr=False, compare=False)  # see `_MemberFit`

    def __len__(self) -> int:
        return len(self.vote.weights)

    @property
    def n_classes(self) -> int:
        return self.vote.n_classes

    def first(self, size: int) -> Self:
        size = min(size, len(self))
        vote = replace(self.vote, weights=self.vote.weights[:size])
        joined = None if self.joined is None else self.joined.first(size)
        return type(self)(vote, self.members[:size], joined)

    def shortfall(self, size: int | None) -> str | None:
        return self.stopped if size is None or size > len(self) else None

    def voting_by(self, aggregator: Aggregator) -> Self:
        return replace(self, vote=replace(aggregator, weights=self.vote.weights), seen=())

    def decide(self, frame: Frame) -> Decision:
        return self.decide_each(frame, [len(self)])[0]

    def decide_each(self, frame: Frame, sizes: Sequence[int]) -> list[Decision]:
        rows = len(frame)
        step = min(_PIECE_ROWS, max(_SHARED_ROWS, rows + 1) // 2)
        held = 1 if self.vote.rule.additive else len(self)
        step = min(step, max(64, _HELD_CELLS // held // max(1, self.n_classes)))
        if rows <= step:
            return self._decide_piece(frame, sizes)
        pieces = parallel_map(
            lambda start: self._decide_piece(frame.take(slice(start, start + step)), sizes),
            range(0, rows, step),
        )
        return [Decision.join(parts) for parts in zip(*pieces, strict=True)]

    def _decide_piece(self, frame: Frame, sizes: Sequence[int]) -> list[Decision]:
        vote, done, decisions = self.vote, 0, []
        tally, sums = vote.start(), np.zeros((len(frame), max(1, self.n_classes)))
        for size in (min(size, len(self)) for size in sizes):
            if self.joined is None:
                for at in range(done, size):
                    check_cancelled()
                    tally = vote.add(tally, self.members[at].decide(frame), vote.weights[at])
            else:
                self.joined.add(frame.X, sums, done, size)
                summed = sums if self.n_classes else sums[:, 0]
                tally = replace(tally, total=size, cast=size, summed=summed)
            decisions.append(vote.finish(tally, frame))
            done = size
        return decisions

    def _member_decision(self, at: int, frame: Frame) -> Decision:
        if self.joined is None:
            return self.members[at].decide(frame)
        out = np.zeros((len(frame), max(1, self.n_classes)))
        self.joined.add(frame.X, out, at, at + 1)
        return Decision.of(out.argmax(axis=1), out) if self.n_classes else Decision.of(out[:, 0])

    def out_of_bag(self, frame: Frame, size: int | None, with_scores: bool) -> Decision:
        """Each training row, answered by the members that never saw it; rejected if all did."""
        vote, count = self.vote, min(size or len(self), len(self))
        unseen = [np.unpackbits(bits, count=len(frame)) == 0 for bits in self.seen[:count]]
        held = 1 if vote.rule.additive else count
        step = min(_PIECE_ROWS, max(64, _HELD_CELLS // held // max(16, self.n_classes)))

        def piece(start: int) -> Decision:
            rows = slice(start, start + step)
            part, tally = frame.take(rows), vote.start()
            for at in range(count):
                check_cancelled()
                decision = self._member_decision(at, part)
                decision = replace(decision, rejected=decision.rejected | ~unseen[at][rows])
                tally = vote.add(tally, decision, vote.weights[at])
            decision = vote.finish(tally, part)
            return decision if with_scores else replace(decision, scores=None)

        return Decision.join(parallel_map(piece, range(0, len(frame), step)))

    def answerers(self) -> list[Answerer]:
        return [partial(self._member_decision, at) for at in range(len(self))]

    def member_names(self, node: Node) -> list[str]:
        name = node.text if node.opaque else node.parts[0].text
        return [f"{name} #{at + 1}" for at in range(len(self))]

    def outline(self, node: Node) -> dict[str, Any]:
        return {"name": node.text, "size": len(self)}

    def combiner_names(self) -> tuple[str, ...]:
        return self.vote.name, self.vote.rule.name

    def probe(self, frame: Frame) -> Iterator[Decision]:
        yield self.decide(frame)
        if self.members:
            yield from self.members[0].probe(frame)

    def check(self) -> None:
        expected = len(self) if self.joined is None else 0
        require(len(self.members) == expected, "its members and weights differ in number")


FORMATS = (Format.of("generated", FittedGenerator),)
