"""Pipes: each step changes what reaches the model after it."""

from __future__ import annotations

from dataclasses import replace

from voteql import limits
from voteql.errors import mistake
from voteql.language import syntax
from voteql.language.parser import too_deep
from voteql.language.values import Pick
from voteql.mistakes import Mistakes
from voteql.plan.learners import bind, config_of
from voteql.plan.names import RAW
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Scope, Variant
from voteql.plan.signature import Signature, check_sweep, spliced


def resolve_pipe(scope: Scope, pipe: syntax.Pipe, upstream: Upstream) -> list[Variant]:
    if len(upstream.steps) + len(pipe.steps) > limits.NESTING_DEPTH:
        raise too_deep(pipe.span)
    upstreams: list[tuple[Upstream, tuple[Pick, ...]]] = [(upstream, ())]
    mistakes = Mistakes()
    for step in pipe.steps:
        with mistakes.noted():
            longer = []
            for each, picks in upstreams:
                longer += [(after, picks + more) for after, more in _step(scope, step, each)]
                check_sweep(len(longer), step.span)
            scope.context.spend(len(longer), step.span)
            upstreams = longer
    variants: list[Variant] = []
    with mistakes.noted():
        for each, picks in upstreams:
            variants += [Variant(n, picks + more) for n, more in scope.resolve(pipe.model, each)]
            check_sweep(len(variants), pipe.span)
        if not variants[0].node.reads_features:
            message = f"`{variants[0].node.text}` reads no features for a step to prepare"
            raise mistake(message, "leave out the pipe", pipe.steps[0].span.to(pipe.steps[-1].span))
    mistakes.raise_any()
    return variants


def _step(
    scope: Scope, step: syntax.Model, upstream: Upstream
) -> list[tuple[Upstream, tuple[Pick, ...]]]:
    if not isinstance(step, syntax.Name):
        if isinstance(step, syntax.Call):
            scope.find(step.name, "combiner")
        cure = "only the last part of a pipe is a model; to chain models, use `stack`"
        raise mistake("this is a model, not a step", cure, step.span)
    if step.name.text == RAW:
        Signature(step.name, ()).bind(step.options, None)
        return [(replace(upstream, raw=True, piped=f"{upstream.piped}{RAW} | "), ())]
    context, definition = scope.context, scope.find(step.name, "step")
    upstreams = []
    for bound in bind(step, definition, context.task, context.schema):
        longer = upstream.through(
            config_of(definition, bound, upstream.seed), context.seed, step.span
        )
        piped = f"{upstream.piped}{spliced(step.span, bound.picks)} | "
        upstreams.append((replace(longer, piped=piped), bound.picks))
    return upstreams
