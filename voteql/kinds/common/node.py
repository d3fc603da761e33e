"""A model as it is planned. Nodes that fit and predict alike have one key, however written."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from voteql.core.votes import Gives
from voteql.digests import digest, spelt_by_fields
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.errors import Span
from voteql.kinds.common.config import Config
from voteql.kinds.common.fields import held_by
from voteql.language import syntax
from voteql.plugin.definitions import Definition, Shape
from voteql.plugin.estimate import Estimate


class FitCount(NamedTuple):
    """The fits that a model needs if nothing is shared."""

    planned: int  # counting a generator as one
    with_members: int

    @staticmethod
    def of(nodes: Sequence[Node], times: int = 1) -> FitCount:
        return FitCount(
            times * sum(node.fits.planned for node in nodes),
            times * sum(node.fits.with_members for node in nodes),
        )

    def plus(self, other: FitCount) -> FitCount:
        return FitCount(self.planned + other.planned, self.with_members + other.with_members)


@dataclass(frozen=True, eq=False, kw_only=True)
class Node(ABC):
    # Its kind, in its key. Keys seed the draws that settle ties, so a tag never changes.
    tag: ClassVar[str]

    gives: Gives
    text: str = field(default="", compare=False)
    piped: str = field(default="", compare=False)  # the pipes round it, to tell namesakes apart
    opaque: bool = field(default=False, compare=False)  # its members are not listed
    span: Span | None = field(default=None, compare=False)
    origin: syntax.Name | None = field(default=None, compare=False)  # a learner as it was written

    # Jobs

    def decide(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        """The job that gives its `Decision` on `test`, after fitting on `train`."""
        key = self.key, train, test
        if key not in builder.decisions:
            builder.decisions[key] = self.decision_job(builder, train, test)
        return builder.decisions[key]

    @abstractmethod
    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        """What `decide` builds, the first time that it is asked."""

    @abstractmethod
    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        """The job that gives its `Fitted` model."""

    @property
    def learns_out_of_fold(self) -> bool:
        """Whether it learns from its members' out-of-fold answers, and so has `cross_fit`."""
        return False

    def cross_fit(
        self, builder: JobBuilder, train: RowSet, split: InnerSplit
    ) -> tuple[Job, RowSet]:
        """Its own out-of-fold decision, with no member fitted again; and the rows that it is on."""
        raise NotImplementedError

    def learned_numbers(self, builder: JobBuilder, train: RowSet) -> dict[str, Job]:
        """By name, the jobs that give numbers which `run` shows for each fold."""
        return {}

    # Structure

    @cached_property
    def key(self) -> str:
        return digest(spelt_by_fields(self))

    @cached_property
    def parts(self) -> tuple[Node, ...]:
        """The models that are fitted to make this one."""
        return held_by(self, Node)  # type: ignore[type-abstract]

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def configs(self) -> tuple[Config[Definition], ...]:
        return held_by(self, Config)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        """The learners, steps and combiners in it, at any depth."""
        found = [config.definition for config in self.configs]
        found += [definition for part in self.parts for definition in part.definitions]
        return tuple({id(definition): definition for definition in found}.values())

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.parts)

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)

    @property
    def compared_with(self) -> tuple[Node, ...]:
        """The models that the leaderboard lists as its members."""
        return () if self.opaque else self.parts

    @property
    def rivals(self) -> tuple[Node, ...]:
        """Its members as they should answer, for a fair verdict by a metric that reads labels."""
        return self.compared_with

    @property
    def layers(self) -> tuple[Node, ...]:
        """Itself, and then each model that a clause was added to."""
        return (self,)

    # What the planner asks

    @property
    @abstractmethod
    def rejects(self) -> bool:
        """Whether the spec asks it to leave some rows unanswered."""

    @cached_property
    def abstains(self) -> bool:
        """Whether blanks in `column[...]` voters can leave a row unanswered."""
        return any(part.abstains for part in self.parts)

    @cached_property
    def learns(self) -> bool:
        """Whether it needs a target."""
        return any(part.learns for part in self.parts)

    @cached_property
    def reads_features(self) -> bool:
        return any(part.reads_features for part in self.parts)

    @property
    def answers_by_one_part(self) -> bool:
        """Whether a row's answer may be a single part's, with no vote."""
        return False

    @property
    def interval_level(self) -> float | None:
        """The share of rows that its bounds hold, if it has bounds."""
        return None

    @cached_property
    def unweighted_learners(self) -> tuple[Node, ...]:
        """The learners in it that would ignore sample weights."""
        return tuple(dict.fromkeys(it for part in self.parts for it in part.unweighted_learners))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that its routes and voters read straight from the table."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def inner_split(self) -> InnerSplit | None:
        """How it gets answers from its parts on rows that they have not seen, if it does."""
        return None

    @cached_property
    def fits(self) -> FitCount:
        return FitCount.of(self.parts, self.inner_split.fits if self.inner_split else 1)

    def estimate(self, shape: Shape) -> Estimate:
        """For one fit of it on a table of that shape, if nothing is shared."""
        shapes = [shape]
        if split := self.inner_split:
            inner = replace(shape, rows=math.ceil(shape.rows * split.training_share))
            shapes = [inner] * (split.fits - split.refit) + [shape] * split.refit
        return Estimate.in_turn(part.estimate(each) for part in self.parts for each in shapes)

    # Its line in `explain`

    def facts(self) -> list[str]:
        return []

    @property
    def units_of_parts(self) -> str:
        """A key, if its parts learn the target in other units and so share no fit with others."""
        return ""

    def role_of(self, position: int) -> str:
        """What is written before that one of its parts."""
        return ""


def shared_gives(nodes: Sequence[Node]) -> Gives:
    """What a model gives if each of its rows is answered by one of `nodes`."""
    kinds = {node.gives for node in nodes}
    return kinds.pop() if kinds in ({"values"}, {"probabilities"}) else "shares"
