"""What the resolver offers to the code for each form of model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from voteql.errors import Span, mistake
from voteql.kinds.common.context import Context
from voteql.kinds.common.node import Node
from voteql.language import syntax
from voteql.language.values import Bound, Pick
from voteql.plan.preparation import Upstream
from voteql.plugin.options import OptionError


class Variant(NamedTuple):
    node: Node
    picks: tuple[Pick, ...]


class Scope(Protocol):
    context: Context

    def resolve(self, model: syntax.Model, upstream: Upstream) -> list[Variant]: ...

    def find(self, name: syntax.Value, role: str) -> Any: ...

    def placed(self, node: Node, model: syntax.Model, text: str) -> Node:
        """`node`, knowing where it was written and what to call itself."""

    def expand(self, recipe: syntax.Spec, span: Span, upstream: Upstream, context: Context) -> Node:
        """The last model of a recipe's text, for its use at `span`."""

    def breadth(self, model: syntax.Model, upstream: Upstream) -> int | None:
        """How many members `model` stands for; None if a mistake in it hides that."""


@contextmanager
def blaming(bound: Bound, whole: Span) -> Iterator[None]:
    """Turn a definition's complaint into a mistake that points at the option."""
    try:
        yield
    except OptionError as error:
        span = bound.spans.get(error.option or "", whole)
        raise mistake(error.message, error.help or "change it, or leave it out", span) from None
