"""The nodes that are one fit, or none."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from voteql.core.winners import Ties
from voteql.kinds.common.node import Node, Reading, Use, rule_rejects


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitting(Node):
    """A node that is one fit, on columns that `steps` prepare."""

    use: Use
    steps: tuple[Use, ...]

    @property
    def uses(self) -> tuple[Use, ...]:
        return (*self.steps, self.use)

    @cached_property
    def learns(self) -> bool:
        return True

    @property
    def count(self) -> int | None:
        """The value of the option for which a fit holds the fits of all smaller values."""
        option = self.use.definition.nested
        return None if option is None else int(self.use.options[option])

    def sized(self, count: int) -> Self:
        options = self.use.options | {self.use.definition.nested: count}
        return replace(self, use=replace(self.use, options=options))


@dataclass(frozen=True, eq=False, kw_only=True)
class Step(Fitting):
    """Stands for a step where a job must name what it is done for."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner(Fitting):
    scales_target: bool

    @cached_property
    def weightless(self) -> tuple[Node, ...]:
        return () if self.use.definition.takes_weights else (self,)

    @cached_property
    def fits(self) -> tuple[int, int]:
        return 1, 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Generator(Fitting):
    member: Node
    alone: Node | None = field(compare=False)  # the member, fitted once on all the rows
    rule: Use
    reads: Reading
    ties: Ties = "random"

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.member,)

    @property
    def listed(self) -> tuple[Node, ...]:
        return () if self.opaque or self.alone is None else (self.alone,)

    @property
    def uses(self) -> tuple[Use, ...]:
        return (*self.steps, self.use, self.rule)

    @cached_property
    def rejects(self) -> bool:
        return rule_rejects(self.rule, self.ties, self.parts)

    @cached_property
    def weightless(self) -> tuple[Node, ...]:
        return () if self.use.definition.resamples_weights else self.member.weightless

    @cached_property
    def fits(self) -> tuple[int, int]:
        return 1, (self.count or 1) * max(1, self.member.fits[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class Voter(Node):
    column: str
    positive: int | None  # the class whose probability the column holds

    @cached_property
    def abstains(self) -> bool:
        return True

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)
