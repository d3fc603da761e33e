"""What all nodes have in common."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from voteql.core.votes import Gives
from voteql.core.winners import Ties
from voteql.digests import digest, spelt_by_fields
from voteql.errors import Span
from voteql.language import syntax

DEFAULT_FOLDS = 5
# `ballots` are labels, as a probability of 1 each.
Reading = Literal["labels", "ballots", "scores"]


@dataclass(frozen=True, eq=False)
class Use:
    """A definition, with a value for each of its options."""

    definition: Any
    options: dict[str, Any]
    seed: int
    automatic: bool = False  # a step that the planner added

    @property
    def name(self) -> str:
        return str(self.definition.name)

    @cached_property
    def key(self) -> str:
        return digest(self.name, self.options, self.seed)


@dataclass(frozen=True)
class Inner:
    """How to split the training rows, to get answers on rows that a fit has not seen."""

    seed: int
    cv: int | None = None
    holdout: float | None = None
    refit: bool = True

    @property
    def fits(self) -> int:
        return (1 if self.holdout else self.cv or DEFAULT_FOLDS) + self.refit


@dataclass(frozen=True, eq=False, kw_only=True)
class Node:
    gives: Gives
    text: str = field(default="", compare=False)
    piped: str = field(default="", compare=False)  # the pipes round it, to tell namesakes apart
    opaque: bool = field(default=False, compare=False)  # its members are not listed
    span: Span | None = field(default=None, compare=False)
    origin: syntax.Use | None = field(default=None, compare=False)  # a learner as it was written

    @cached_property
    def key(self) -> str:
        return digest(spelt_by_fields(self))

    @property
    def parts(self) -> tuple[Node, ...]:
        """The models that are fitted to make this one."""
        return ()

    @property
    def listed(self) -> tuple[Node, ...]:
        """The models that it should be compared with."""
        return () if self.opaque else self.parts

    @property
    def uses(self) -> tuple[Use, ...]:
        return ()

    @cached_property
    def rejects(self) -> bool:
        """Whether the spec asks it to leave some rows unanswered."""
        return False

    @cached_property
    def abstains(self) -> bool:
        """Whether blanks in `column[...]` voters can leave a row unanswered."""
        return any(part.abstains for part in self.parts)

    @cached_property
    def learns(self) -> bool:
        """Whether it needs a target."""
        return any(part.learns for part in self.parts)

    @cached_property
    def weightless(self) -> tuple[Node, ...]:
        """The learners in it that would ignore sample weights."""
        return tuple(dict.fromkeys(leaf for part in self.parts for leaf in part.weightless))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that its routes and voters read straight from the table."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.parts)

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)

    @cached_property
    def fits(self) -> tuple[int, int]:
        """With nothing shared: the fits, counting a generator as one; and counting its members."""
        return fits_times(1, self.parts)

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.walk()


def fits_times(count: int, nodes: tuple[Node, ...]) -> tuple[int, int]:
    return count * sum(node.fits[0] for node in nodes), count * sum(node.fits[1] for node in nodes)


def rule_rejects(rule: Use, ties: Ties, members: tuple[Node, ...]) -> bool:
    own = rule.definition.quorum is not None or ties == "reject"
    return own or all(member.rejects for member in members)


def shared_gives(nodes: tuple[Node, ...]) -> Gives:
    """What a model gives if each of its rows is answered by one of `nodes`."""
    kinds = {node.gives for node in nodes}
    return kinds.pop() if kinds in ({"values"}, {"probabilities"}) else "shares"
