"""Carrying on past a mistake, so that all of them are reported at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from voteql.errors import Diagnostic, OverLimit, VoteQLError

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST = 50


class Mistakes:
    def __init__(self) -> None:
        self.found: dict[Diagnostic, None] = {}

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except OverLimit:
            raise
        except VoteQLError as error:
            self.found |= dict.fromkeys(error.diagnostics)

    @property
    def are_many(self) -> bool:
        """Whether to stop looking, since no more would be shown."""
        return len(self.found) >= _MOST

    @property
    def in_order(self) -> tuple[Diagnostic, ...]:
        # The checks without and with the table can find one mistake twice, with different cures.
        distinct = {(each.message, each.span): each for each in self.found}.values()
        return tuple(sorted(distinct, key=lambda it: it.span.start if it.span else -1))[:_MOST]

    def raise_any(self) -> None:
        if self.found:
            raise VoteQLError(*self.in_order)

    @staticmethod
    def each(check: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`check` of each item, or else the mistakes of them all."""
        mistakes, results = Mistakes(), []
        for item in items:
            with mistakes.noted():
                results.append(check(item))
            if mistakes.are_many:
                break
        mistakes.raise_any()
        return results
