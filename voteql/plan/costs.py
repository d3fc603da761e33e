"""The setting `costs`: what each answer costs, for each actual class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voteql.core.truth import Costs
from voteql.data.schema import Schema
from voteql.errors import Span, mistake
from voteql.language.syntax import Setting, Value
from voteql.language.values import check_distinct, literal
from voteql.mistakes import Mistakes
from voteql.plan.signature import class_label

_FORMS = 'write `costs {"bad": 10, "good": 1}`, or `costs {ACTUAL: {ANSWER: COST}}`'


@dataclass(frozen=True)
class WrittenCosts:
    """A mistake that it leaves out costs 1, and a right answer 0."""

    by_class: Value
    span: Span

    def matrix(self, schema: Schema | None) -> Costs:
        """With no table, for two classes of which nothing is known."""
        if schema is None or not schema.classes:
            return (0.0, 1.0), (1.0, 0.0)
        costs = 1 - np.eye(len(schema.classes))
        for actual, given in _by_class(self.by_class, schema):
            if given.kind != "map":
                costs[actual] *= literal(given)
                continue
            for answer, cost in _by_class(given, schema):
                costs[actual, answer] = literal(cost)
        if not np.ptp(costs, axis=1).any():
            message = "under these costs, no answer is better than another"
            raise mistake(message, "give some mistake a cost above 0", self.by_class.span)
        return tuple(map(tuple, costs.tolist()))


def read_costs(setting: Setting) -> WrittenCosts:
    by_class, *extra = setting.values
    if extra or by_class.kind != "map":
        span = by_class.span.to(setting.values[-1].span)
        raise mistake("`costs` takes one map of classes to costs", _FORMS, span)
    Mistakes.each(lambda found: _check_cost(*found), _costs_in(by_class))
    literal(by_class)  # refuses a key that is given twice
    return WrittenCosts(by_class, setting.span)


def _pairs(written: Value) -> Iterator[tuple[Value, Value]]:
    return zip(written.items[::2], written.items[1::2], strict=True)


def _costs_in(by_class: Value) -> Iterator[tuple[Value, bool]]:
    """Each cost, and whether it is that of a right answer."""
    for actual, given in _pairs(by_class):
        if given.kind == "map":
            yield from ((cost, answer.text == actual.text) for answer, cost in _pairs(given))
        else:
            yield given, False


def _check_cost(cost: Value, of_right_answer: bool) -> None:
    if cost.kind != "number":
        raise mistake(f"a cost cannot be `{cost.span.text}`", "give a number", cost.span)
    if literal(cost) < 0 and not of_right_answer:
        cure = 'give a number from 0; a gain goes to a right answer, as in `{"good": {"good": -5}}`'
        raise mistake("a mistake cannot have a negative cost", cure, cost.span)


def _by_class(written: Value, schema: Schema) -> Iterator[tuple[int, Value]]:
    labels = Mistakes.each(lambda key: class_label(key, schema), written.items[::2])
    check_distinct(labels, written.span)
    return zip(map(schema.classes.index, labels), written.items[1::2], strict=True)
