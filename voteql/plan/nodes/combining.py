"""The nodes that put other models' answers together."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from voteql.core.winners import Ties
from voteql.kinds.common.node import Inner, Node, Reading, Use, fits_times, rule_rejects
from voteql.plan.conditions import Condition


@dataclass(frozen=True)
class Learning:
    """What a rule learns from its members' out-of-fold answers."""

    use: Use
    reads: Reading
    inner: Inner
    metric: str
    positive: int | None
    stand_in: str | None  # a smooth loss that the rule may use in place of `metric`


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule(Node):
    use: Use
    members: tuple[Node, ...]
    weights: tuple[float, ...]
    reads: Reading
    ties: Ties = "random"
    learning: Learning | None = None
    steps: tuple[Use, ...] | None = None  # for a rule that reads the features

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.members

    @property
    def uses(self) -> tuple[Use, ...]:
        return (*(self.steps or ()), self.use, *([self.learning.use] if self.learning else []))

    @property
    def voting(self) -> tuple[Node, ...]:
        return tuple(each for each, w in zip(self.members, self.weights, strict=True) if w)

    @cached_property
    def rejects(self) -> bool:
        return rule_rejects(self.use, self.ties, self.voting)

    @cached_property
    def abstains(self) -> bool:
        silent = [member.abstains or member.rejects for member in self.voting]
        return any(silent) if self.learning else all(silent)

    @cached_property
    def learns(self) -> bool:
        trained = self.learning is not None and self.learning.use.definition.supervised
        return trained or any(member.learns for member in self.members)

    @cached_property
    def fits(self) -> tuple[int, int]:
        return fits_times(self.learning.inner.fits if self.learning else 1, self.members)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack(Node):
    use: Use
    members: tuple[Node, ...]
    meta: Node
    inner: Inner
    steps: tuple[Use, ...] | None  # prepare the columns that pass through; None if none do

    @property
    def parts(self) -> tuple[Node, ...]:
        return (*self.members, self.meta)

    @property
    def listed(self) -> tuple[Node, ...]:
        return () if self.opaque else self.members

    @property
    def uses(self) -> tuple[Use, ...]:
        return (*(self.steps or ()), self.use)

    @cached_property
    def rejects(self) -> bool:
        return self.meta.rejects

    @cached_property
    def abstains(self) -> bool:
        return self.meta.abstains

    @cached_property
    def fits(self) -> tuple[int, int]:
        members, meta = fits_times(self.inner.fits, self.members), self.meta.fits
        return members[0] + meta[0], members[1] + meta[1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Route(Node):
    use: Use
    conditions: tuple[Condition, ...]
    members: tuple[Node, ...]  # one for each condition, and then the `else`
    branches: tuple[str, ...] = field(compare=False)

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.members

    @property
    def uses(self) -> tuple[Use, ...]:
        return (self.use,)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        own = (test.column for each in self.conditions for test in each.walk() if test.column)
        return tuple(dict.fromkeys((*own, *super().columns)))

    @cached_property
    def rejects(self) -> bool:
        return any(member.rejects for member in self.members)


@dataclass(frozen=True, eq=False, kw_only=True)
class Reject(Node):
    model: Node
    level: float  # a confidence; or, with `inner`, the risk to set a threshold for
    inner: Inner | None

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.model,)

    @property
    def listed(self) -> tuple[Node, ...]:
        return () if self.opaque else self.model.listed or (self.model,)

    @cached_property
    def rejects(self) -> bool:
        return True

    @cached_property
    def learns(self) -> bool:
        return self.inner is not None or self.model.learns

    @cached_property
    def fits(self) -> tuple[int, int]:
        return fits_times(self.inner.fits if self.inner else 1, self.parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Else(Node):
    model: Node
    fallback: Node

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.model, self.fallback

    @property
    def listed(self) -> tuple[Node, ...]:
        return () if self.opaque else (*(self.model.listed or (self.model,)), self.fallback)

    @cached_property
    def rejects(self) -> bool:
        return self.model.rejects and self.fallback.rejects

    @cached_property
    def abstains(self) -> bool:
        return self.fallback.abstains or self.fallback.rejects
