"""Pipes: each step changes what reaches the model after it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from voteql import limits
from voteql.errors import Span, mistake
from voteql.kinds.common.config import Config
from voteql.kinds.target_step import add_target_step
from voteql.language import syntax
from voteql.language.parser import too_deep
from voteql.language.values import Pick
from voteql.mistakes import Mistakes
from voteql.plan.learners import bind, config_of
from voteql.plan.names import RAW
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Scope, Variant
from voteql.plan.signature import Signature, check_sweep, spliced
from voteql.plugin.definitions import TargetStep


class _Way(NamedTuple):
    """The steps so far, with one value picked from each sweep in them."""

    upstream: Upstream
    picks: tuple[Pick, ...] = ()
    target_steps: tuple[tuple[Config[TargetStep], str, Span], ...] = ()


def resolve_pipe(scope: Scope, pipe: syntax.Pipe, upstream: Upstream) -> list[Variant]:
    if len(upstream.steps) + len(pipe.steps) > limits.NESTING_DEPTH:
        raise too_deep(pipe.span)
    ways, mistakes = [_Way(upstream)], Mistakes()
    for step in pipe.steps:
        with mistakes.noted():
            longer = []
            for way in ways:
                longer += _step(scope, step, way)
                check_sweep(len(longer), step.span)
            scope.context.spend(len(longer), step.span)
            ways = longer
    variants: list[Variant] = []
    with mistakes.noted():
        for way in ways:
            for node, picks in scope.resolve(pipe.model, way.upstream):
                for target_step in reversed(way.target_steps):
                    node = add_target_step(node, *target_step)
                variants.append(Variant(node, way.picks + picks))
            check_sweep(len(variants), pipe.span)
        if not variants[0].node.reads_features and len(ways[0].target_steps) < len(pipe.steps):
            message = f"`{variants[0].node.text}` reads no features for a step to prepare"
            raise mistake(message, "leave out the pipe", pipe.steps[0].span.to(pipe.steps[-1].span))
    mistakes.raise_any()
    return variants


def _step(scope: Scope, step: syntax.Model, way: _Way) -> list[_Way]:
    if not isinstance(step, syntax.Name):
        if isinstance(step, syntax.Call):
            scope.find(step.name, "combiner")
        cure = "only the last part of a pipe is a model; to chain models, use `stack`"
        raise mistake("this is a model, not a step", cure, step.span)
    upstream = way.upstream
    if step.name.text == RAW:
        Signature(step.name, ()).bind(step.options, None)
        raw = replace(upstream, raw=True, piped=f"{upstream.piped}{RAW} | ")
        return [way._replace(upstream=raw)]
    context, definition = scope.context, scope.find(step.name, "step")
    ways = []
    for bound in bind(step, definition, context.task, context.schema, upstream.seed):
        config = config_of(definition, bound, upstream.seed)
        written = spliced(step.span, bound.picks)
        if isinstance(definition, TargetStep):
            longer = way._replace(target_steps=(*way.target_steps, (config, written, step.span)))
        else:
            after = upstream.through(config, context.seed, step.span)
            longer = way._replace(upstream=replace(after, piped=f"{upstream.piped}{written} | "))
        ways.append(longer._replace(picks=way.picks + bound.picks))
    return ways
