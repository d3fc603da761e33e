"""The clauses that may follow a model. One that would change nothing is a mistake."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from voteql.core.votes import Task
from voteql.errors import Source, mistake
from voteql.kinds import fallback, interval, reject, threshold
from voteql.kinds.common.clause import ClauseCall
from voteql.kinds.common.context import Context
from voteql.kinds.common.node import Node
from voteql.language import syntax
from voteql.language.parser import parse
from voteql.language.values import Bound
from voteql.mistakes import Mistakes
from voteql.plan import ties, weights
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Scope, Variant
from voteql.plan.signature import LEARNING, Signature, check_sweep
from voteql.plugin.definitions import BOTH_TASKS, CLASSIFICATION, REGRESSION, Needs


class ClauseKind(NamedTuple):
    tasks: tuple[Task, ...]
    check: Callable[[syntax.Clause], None]  # all that needs no model
    add: Callable[[Node, ClauseCall], Node]


# They apply in this order, however they are written. `else` comes last, and has a model.
CLAUSES = {
    "weights": ClauseKind(BOTH_TASKS, weights.check_clause, weights.add_clause),
    "ties": ClauseKind(CLASSIFICATION, ties.check_clause, ties.add_clause),
    "threshold": ClauseKind(CLASSIFICATION, threshold.check_clause, threshold.add_clause),
    "interval": ClauseKind(REGRESSION, interval.check_clause, interval.add_clause),
    "reject": ClauseKind(CLASSIFICATION, reject.check_clause, reject.add_clause),
}


def resolve_clauses(scope: Scope, claused: syntax.Claused, upstream: Upstream) -> list[Variant]:
    context, mistakes = scope.context, Mistakes()
    model, taken = weights.split_learning_options(claused)
    sound = _sound_clauses(context, claused.clauses, mistakes)
    with mistakes.noted():
        if "weights" in sound:
            weights.check_count_as_written(scope, model, sound["weights"], upstream)
    bounds = [Bound({}, {}, ())]
    with mistakes.noted():
        if taken:
            bounds = Signature(taken.name, LEARNING).bind(
                taken.options, context.schema, upstream.seed
            )
    variants = []
    with mistakes.noted():
        models = scope.resolve(model, upstream)
        check_sweep(len(models) * len(bounds), claused.span)
        for (node, picks), bound in itertools.product(models, bounds):
            calls = [_call(scope, each, upstream, bound) for each in sound.values()]
            variants.append(Variant(_with_clauses(node, calls), picks + bound.picks))
    with mistakes.noted():
        fallbacks = scope.resolve(claused.fallback, upstream) if claused.fallback else []
    mistakes.raise_any()
    if claused.fallback is None:
        return variants
    check_sweep(len(variants) * len(fallbacks), claused.span)
    return [
        Variant(fallback.add_fallback(node, other), picks + more)
        for (node, picks), (other, more) in itertools.product(variants, fallbacks)
    ]


def _call(scope: Scope, clause: syntax.Clause, upstream: Upstream, options: Bound) -> ClauseCall:
    def model_of(text: str) -> Node:
        numbers = Upstream(upstream.seed, frozenset({"numbers", "no_gaps"}), frozenset())
        return scope.expand(
            parse(Source(clause.keyword, text)), clause.span, numbers, scope.context
        )

    steps = upstream.prepared_for(Needs(), scope.context.seed).steps
    return ClauseCall(clause, scope.context, upstream.seed, options, steps, model_of)


def _sound_clauses(
    context: Context, written: Iterable[syntax.Clause], mistakes: Mistakes
) -> dict[str, syntax.Clause]:
    """By keyword, in the order in which they apply."""
    sound: dict[str, syntax.Clause] = {}
    for clause in written:
        kind = CLAUSES[clause.keyword]
        with mistakes.noted():
            if clause.keyword in sound:
                raise mistake(f"`{clause.keyword}` is given twice", "keep one", clause.span)
            context.check_task(f"`{clause.keyword}`", kind.tasks, clause.span)
            kind.check(clause)
            sound[clause.keyword] = clause
    return {keyword: sound[keyword] for keyword in CLAUSES if keyword in sound}


def _with_clauses(node: Node, calls: Iterable[ClauseCall]) -> Node:
    mistakes = Mistakes()
    for call in calls:
        with mistakes.noted():
            node = CLAUSES[call.written.keyword].add(node, call)
    mistakes.raise_any()
    return node
