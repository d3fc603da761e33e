"""A fitted model: what a model file holds, and what answers new rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from voteql.core.decision import Decision
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.kinds.common.fields import held_by
from voteql.kinds.common.node import Node
from voteql.stored import Stored, require

Answerer = Callable[[Frame], Decision]


class Fitted(Stored, ABC):
    """Where a method takes a node, it is the one that this was fitted from."""

    @abstractmethod
    def decide(self, frame: Frame) -> Decision: ...

    @property
    def parts(self) -> tuple[Fitted, ...]:
        return held_by(self, Fitted)  # type: ignore[type-abstract]

    def walk(self) -> Iterator[Fitted]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def answerers(self) -> list[Answerer]:
        """The members whose answers `predict --votes` lists. A learner is its own member."""
        return [member.decide for member in self.parts or (self,)]

    def member_names(self, node: Node) -> list[str]:
        """A name for each of `answerers`."""
        return [member.text for member in node.parts or (node,)]

    def outline(self, node: Node) -> dict[str, Any]:
        """For a person to read: what the model kept, as a tree."""
        members = [part.outline(its) for part, its in zip(self.parts, node.parts, strict=True)]
        return {"name": node.text, "members": members} if members else {"name": node.text}

    def remarks(self, schema: Schema) -> list[str]:
        """What `fit` should tell of it."""
        return []

    # For the model file

    def combiner_names(self) -> tuple[str, ...]:
        """The definitions that it looks up by name in order to answer."""
        return ()

    def check_against(self, schema: Schema) -> None:
        classes = len(schema.classes)
        agrees = getattr(self, "n_classes", classes) == classes
        require(agrees, "its parts disagree about the classes")

    def boundaries(self) -> list[tuple[str, tuple[float, ...]]]:
        """Columns, each with values at which its answer changes, for made-up rows to lie near."""
        return []

    def probe(self, frame: Frame) -> Iterator[Decision]:
        """Every part answers every row, so a seldom used branch is checked like any other.

        Model files hold these answers, so their order and number never change.
        """
        yield self.decide(frame)
        for part in self.parts:
            yield from part.probe(frame)
