"""A rule with all that it needs to turn members' decisions into one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from voteql.core.aggregation import one_hot
from voteql.core.decision import Decision
from voteql.core.draws import draws
from voteql.core.tally import Arithmetic, Tally
from voteql.core.votes import Array, Gives, Votes
from voteql.core.winners import Draw, Ties, pick_winners
from voteql.data.frame import Frame
from voteql.digests import later_field
from voteql.kinds.common.config import check_installed, combiner_config
from voteql.kinds.common.node import Node
from voteql.plugin.definitions import Generator, Rule, TrainedRule
from voteql.plugin.formats import Format
from voteql.plugin.training import Learned
from voteql.registry import registry
from voteql.stored import Stored, require

# What a rule takes from each member. `ballots` are labels, as a probability of 1 each.
Reading = Literal["labels", "ballots", "scores"]


@dataclass(frozen=True)
class Aggregator(Stored):
    name: str  # of a rule, or of the generator that supplies one
    options: dict[str, Any]
    reads: Reading
    n_classes: int
    ties: Ties
    salt: int
    weights: tuple[float, ...] = ()  # one for each member
    arrays: dict[str, Array] = field(default_factory=dict)  # what a trained rule learned
    member_gives: Gives | None = None  # for a generator
    of_votes_cast: bool | None = later_field()  # see `Tally`

    @cached_property
    def rule(self) -> Rule | TrainedRule:
        rule = registry()[self.name]
        if self.member_gives:
            rule = rule.rule(self.member_gives, self._options)
        found: Rule | TrainedRule = registry()[rule] if isinstance(rule, str) else rule
        return found

    @property
    def _options(self) -> dict[str, Any]:
        """A model file lacks those that its combiner has gained since."""
        return combiner_config(registry()[self.name], self.options, 0).options

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        rule = self.rule
        options = rule.defaults if self.member_gives else self._options
        learned = (Learned(self.arrays),) if isinstance(rule, TrainedRule) else ()
        return Arithmetic(
            combine=partial(_called, rule.combine, learned, options),
            gives=rule.gives,
            additive=rule.additive,
            finish=rule.finish,
            quorum=rule.quorum,
            standing=rule.standing and partial(_called, rule.standing, learned, options),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("rule", "_arithmetic")}

    def start(self) -> Tally:
        return Tally(self._arithmetic, self.n_classes, bool(self.of_votes_cast))

    def add(
        self, tally: Tally, decision: Decision, weight: float, features: Array | None = None
    ) -> Tally:
        if not weight:
            return tally
        votes = as_votes(decision, self.reads, self.n_classes, weight, features)
        leaning = self.ties == "soft" and decision.scores is not None
        return tally.add(votes, weight, np.asarray(decision.scores)[None] if leaning else None)

    def finish(self, tally: Tally, frame: Frame) -> Decision:
        decision = tally.decide(self.ties, self._draw(frame))
        expected = (len(frame), self.n_classes) if self.n_classes else (len(frame),)
        numbers = decision.prediction if decision.scores is None else decision.scores
        if numbers.shape != expected:
            raise ValueError(f"`{self.name}` gave shape {numbers.shape}, not {expected}")
        if not np.isfinite(numbers).all() and not np.isfinite(numbers[~decision.rejected]).all():
            raise ValueError(f"`{self.name}` gave scores that are not finite numbers")
        return decision

    def decide(self, decisions: Iterable[Decision], frame: Frame) -> Decision:
        """`frame` has the features that the rule reads, if it reads any."""
        tally, voter = self.start(), None
        features = frame.X if isinstance(self.rule, TrainedRule) and self.rule.features else None
        for decision, weight in zip(decisions, self.weights, strict=True):
            tally = self.add(tally, decision, weight, features)
            voter = decision if weight else voter
        result = self.finish(tally, frame)
        if voter and self.weights.count(0) == len(self.weights) - 1 and self.ties == "random":
            # With nobody to disagree with, a member keeps its own way of settling a tie.
            own = np.where(result.tied, voter.prediction, result.prediction)
            return replace(result, prediction=own, tied=result.tied & voter.tied)
        return result

    def without_each(self, decisions: Sequence[Decision], frame: Frame) -> list[Decision]:
        """The decision with each member left out in turn, from about n log n additions."""

        def halves(tally: Tally, missing: range) -> list[Decision]:
            if len(missing) == 1:
                return [self.finish(tally, frame)]
            middle, results = len(missing) // 2, []
            first, second = missing[:middle], missing[middle:]
            for absent, present in ((first, second), (second, first)):
                fuller = tally
                for at in present:
                    fuller = self.add(fuller, decisions[at], self.weights[at])
                results += halves(fuller, absent)
            return results

        return halves(self.start(), range(len(decisions)))

    def settle(self, decision: Decision, frame: Frame) -> Decision:
        """Apply `ties` to a decision in which the first class took every tie."""
        if self.ties == "reject":
            return replace(decision, rejected=decision.rejected | decision.tied)
        if self.ties != "random" or decision.scores is None or not decision.tied.any():
            return decision
        rows, prediction = np.flatnonzero(decision.tied), decision.prediction.copy()
        draw = self._draw(frame)
        prediction[rows] = pick_winners(decision.scores[rows], lambda at: draw(rows[at]))[0]
        return replace(decision, prediction=prediction)

    def _draw(self, frame: Frame) -> Draw:
        return lambda positions: draws(frame.keys(positions), self.salt)

    def check(self) -> None:
        kinds = (Generator,) if self.member_gives else (Rule, TrainedRule)
        check_installed(self.name, self.options, *kinds)
        require(isinstance(self.rule, Rule | TrainedRule), "it votes by something that is no rule")
        sound = all(0 <= weight < np.inf for weight in self.weights)
        require(sound and any(self.weights), "its weights are negative, or all zero")


def rule_rejects(rule: Rule | TrainedRule, ties: Ties, members: Sequence[Node]) -> bool:
    own = rule.quorum is not None or ties == "reject"
    return own or all(member.rejects for member in members)


def _called(function: Any, learned: tuple[Learned, ...], options: Any, given: Any) -> Array:
    return np.asarray(function(given, *learned, **options))


def as_votes(
    decision: Decision,
    reads: Reading,
    n_classes: int,
    weight: float = 1.0,
    features: Array | None = None,
) -> Votes:
    values = decision.prediction
    if reads == "ballots":
        values = one_hot(values, n_classes)
    elif reads == "scores" and n_classes:
        assert decision.scores is not None
        values = decision.scores
    weights = np.array([[weight]], dtype=float)
    if decision.rejected.any():
        weights = weights * ~decision.rejected
        values = values if n_classes else np.where(decision.rejected, 0, values)
    return Votes(values[None], weights, n_classes, features)


FORMATS = (Format.of("vote", Aggregator),)
