"""What the models that a clause makes have in common: each changes one model's answers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from voteql.errors import VoteQLError, mistake
from voteql.kinds.common.context import Context
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import Node
from voteql.language import syntax
from voteql.language.values import Bound


class ClauseCall(NamedTuple):
    """A clause as it was written, with all that its builder may need."""

    written: syntax.Clause
    context: Context
    seed: int
    options: Bound  # those of the rule that `weights learned` takes over


def already_has(node: Node, clause: syntax.Clause) -> VoteQLError:
    cure = "name the model without that clause, and add it where it is wanted"
    return mistake(f"`{node.text}` has `{clause.keyword}` already", cure, clause.span)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClauseNode(Node):
    model: Node

    @property
    def compared_with(self) -> tuple[Node, ...]:
        return () if self.opaque else (*(self.model.compared_with or [self.model]), *self.parts[1:])

    @property
    def layers(self) -> tuple[Node, ...]:
        return (self, *self.model.layers)

    @cached_property
    def learns(self) -> bool:
        return self.inner_split is not None or super().learns


@dataclass(frozen=True)
class FittedClause(Fitted):
    """Its members are its model's, and then any other model that it has."""

    model: Fitted

    def answerers(self) -> list[Answerer]:
        return [*self.model.answerers(), *(other.decide for other in self.parts[1:])]

    def member_names(self, node: Node) -> list[str]:
        model, *others = node.parts
        return [*self.model.member_names(model), *(other.text for other in others)]
