"""Pipes: each step changes what reaches the model after it."""

from __future__ import annotations

from dataclasses import replace

from voteql import limits
from voteql.errors import mistake
from voteql.language import syntax
from voteql.language.parser import too_deep
from voteql.mistakes import Mistakes
from voteql.plan.learners import bind, use_of
from voteql.plan.names import RAW
from voteql.plan.nodes import Node, Stack
from voteql.plan.preparation import Supply
from voteql.plan.scope import Scope, Variant
from voteql.plan.signature import Pick, Signature, check_sweep, spliced


def resolve_pipe(scope: Scope, pipe: syntax.Pipe, supply: Supply) -> list[Variant]:
    if len(supply.steps) + len(pipe.steps) > limits.NESTING_DEPTH:
        raise too_deep(pipe.span)
    supplies: list[tuple[Supply, tuple[Pick, ...]]] = [(supply, ())]
    mistakes = Mistakes()
    for step in pipe.steps:
        with mistakes.noted():
            longer = []
            for each, picks in supplies:
                longer += [(after, picks + more) for after, more in _step(scope, step, each)]
                check_sweep(len(longer), step.span)
            scope.context.spend(len(longer), step.span)
            supplies = longer
    variants: list[Variant] = []
    with mistakes.noted():
        for each, picks in supplies:
            variants += [Variant(n, picks + more) for n, more in scope.resolve(pipe.model, each)]
            check_sweep(len(variants), pipe.span)
        if not _reads_features(variants[0].node):
            message = f"`{variants[0].node.text}` reads no features for a step to prepare"
            raise mistake(message, "leave out the pipe", pipe.steps[0].span.to(pipe.steps[-1].span))
    mistakes.raise_any()
    return variants


def _reads_features(node: Node) -> bool:
    members = node.members if isinstance(node, Stack) else node.parts
    return getattr(node, "steps", None) is not None or any(map(_reads_features, members))


def _step(
    scope: Scope, step: syntax.Model, supply: Supply
) -> list[tuple[Supply, tuple[Pick, ...]]]:
    if not isinstance(step, syntax.Use):
        if isinstance(step, syntax.Call):
            scope.find(step.name, "combiner")
        cure = "only the last part of a pipe is a model; to chain models, use `stack`"
        raise mistake("this is a model, not a step", cure, step.span)
    if step.name.text == RAW:
        Signature(step.name, ()).bind(step.options, None)
        return [(replace(supply, raw=True, piped=f"{supply.piped}{RAW} | "), ())]
    context, definition = scope.context, scope.find(step.name, "step")
    supplies = []
    for bound in bind(step, definition, context.task, context.schema):
        longer = supply.through(use_of(definition, bound, supply.seed), context.seed, step.span)
        piped = f"{supply.piped}{spliced(step.span, bound.picks)} | "
        supplies.append((replace(longer, piped=piped), bound.picks))
    return supplies
