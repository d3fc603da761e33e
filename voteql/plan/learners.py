"""Learners, recipes and voters: the models that are written with no members."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

from voteql.core.votes import Task
from voteql.data.declared.answer_columns import named_class, split_probability
from voteql.data.roles import WILDCARD
from voteql.data.schema import Schema, find_names
from voteql.errors import Source, Span, VoteQLError, did_you_mean, listing, mistake
from voteql.kinds.class_columns import class_columns_node
from voteql.kinds.column import ColumnNode
from voteql.kinds.common.config import Config, Defined
from voteql.kinds.common.context import Context
from voteql.kinds.common.node import Node
from voteql.kinds.crowd import CrowdVoterNode
from voteql.kinds.estimator import estimator_node
from voteql.kinds.learner import LearnerNode
from voteql.kinds.saved import saved_node
from voteql.kinds.threshold import ThresholdNode
from voteql.language import syntax
from voteql.language.parser import parse
from voteql.language.values import Bound, Pick
from voteql.mistakes import Mistakes
from voteql.plan import combiners
from voteql.plan.metrics import check_metric, default_metrics, find_metric
from voteql.plan.monotone import with_directions
from voteql.plan.names import ROLES
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Scope, Variant, blaming
from voteql.plan.signature import Signature, spliced
from voteql.plugin import definitions, options
from voteql.plugin.definitions import Needs

PROBABILITY = options.Option(
    "probability", options.FLAG, False, "calibrate its scores on inner folds"
)


def resolve_learner(scope: Scope, written: syntax.Name, upstream: Upstream) -> list[Variant]:
    context, definition = scope.context, scope.find(written.name, "learner")

    def variant(bound: Bound) -> Variant:
        config = config_of(definition, bound, upstream.seed)
        with blaming(bound, written.span):
            if isinstance(definition, definitions.Voter):
                node = _voter(config.options[str(definition.positional)], context, written.span)
            elif isinstance(definition, definitions.ModelFile):
                path = config.options[str(definition.positional)]
                node = saved_node(context.guests.saved.get(path), context, written.span)
            elif isinstance(definition, definitions.Recipe):
                node = _recipe(scope, config, bound, written.span, upstream)
            else:
                node = learner_node(context, config, upstream)
        node = scope.placed(node, written, written.name.text)
        return Variant(_calibrated_if_asked(context, node, bound, config.seed), bound.picks)

    bounds = bind(written, definition, context.task, context.schema, upstream.seed)
    if isinstance(definition, definitions.Voter) and context.schema:
        option = str(definition.positional)
        bounds = [each for bound in bounds for each in _per_voter(bound, option, context.schema)]
    return Mistakes.each(variant, bounds)


def _per_voter(bound: Bound, option: str, schema: Schema) -> list[Bound]:
    """A pattern is a sweep over the voters that it matches."""
    from voteql.data.declared.mentions import in_spec  # it loads Polars, which `check` may not need

    written, span = bound.values[option], bound.spans[option]
    names = find_names(written, schema.voting_models) or find_names(written, schema.voter_names)
    if not names:
        voters = schema.voter_names
        cure = did_you_mean(written, voters) or f"the voters are {listing(voters)}"
        raise mistake(f"there is no voter `{written}`", cure, span)
    if WILDCARD not in written or names == [written]:
        return [replace(bound, values=bound.values | {option: names[0]})]
    # In a sweep of patterns, the voter takes the place of the whole sweep.
    picks = tuple(pick for pick in bound.picks if pick.span != span)
    spelt = (name if name.isdecimal() else in_spec(name) for name in names)
    return [
        Bound(bound.values | {option: name}, bound.spans, (*picks, Pick(span, text, text)))
        for name, text in zip(names, spelt, strict=True)
    ]


def resolve_estimator(scope: Scope, written: syntax.Name, upstream: Upstream) -> list[Variant]:
    """One from `models=`. After a step or `->`, the user's own columns are no longer there."""
    context, name, seed = scope.context, written.name.text, upstream.seed
    steps = None if upstream.untouched else upstream.prepared_for(Needs(), context.seed).steps
    node = scope.placed(estimator_node(name, context, steps, seed, written.span), written, name)
    bounds = Signature(written.name, (PROBABILITY,)).bind(written.options, None)
    return [Variant(_calibrated_if_asked(context, node, it, seed), it.picks) for it in bounds]


def _calibrated_if_asked(context: Context, node: Node, bound: Bound, seed: int) -> Node:
    if not bound.values[PROBABILITY.name]:
        return node
    context.check_task("`probability`", definitions.CLASSIFICATION, bound.spans[PROBABILITY.name])
    return combiners.calibrated(context, node, seed)


def bind(
    written: syntax.Name, definition: Any, task: Task, schema: Schema | None, seed: int = 0
) -> list[Bound]:
    more = getattr(definition, "more_options", None)
    extra = () if isinstance(definition, ROLES["step"]) else (PROBABILITY,)
    signature = Signature(
        written.name,
        (*definition.options, *extra),
        definition.positional,
        lambda: more(task) if more else (),
    )
    # A voter's option is a column's name, and not one of the classes.
    return signature.bind(
        written.options, None if isinstance(definition, definitions.Voter) else schema, seed
    )


def config_of(definition: Defined, bound: Bound, seed: int) -> Config[Defined]:
    values = dict(bound.values)
    values.pop(PROBABILITY.name, None)
    own = values.pop(options.SEED.name, None)
    return Config(definition, values, seed if own is None else own)


def learner_node(context: Context, config: Config[definitions.Learner], upstream: Upstream) -> Node:
    config = with_directions(context, config, upstream)
    learner = config.definition
    if learner.specialise:
        learner = learner.specialise(context.task, config.options, context.constrained)
    regression = context.task == "regression"
    return LearnerNode(
        config=replace(config, definition=learner),
        steps=upstream.prepared_for(learner.needs, context.seed).steps,
        scales_target=regression and learner.needs.scaled_target and not upstream.raw,
        gives="values" if regression else learner.gives,
    )


_parse_once = lru_cache(maxsize=32)(parse)


def _recipe(
    scope: Scope, config: Config[definitions.Recipe], bound: Bound, span: Span, upstream: Upstream
) -> Node:
    context = _aimed(scope.context, config.definition, bound)
    text = config.definition.spec(context.shape, **config.options)
    try:
        spec = _parse_once(Source(config.name, text))
        node = scope.expand(spec, span, replace(upstream, seed=config.seed), context)
    except VoteQLError as error:
        raise type(error)(*(replace(each, span=span) for each in error.diagnostics)) from None
    if config.definition.shows_members:
        scope.context.recipes[spliced(span, bound.picks)] = text
    if isinstance(node, ThresholdNode):
        node = replace(node, is_default=True)
    return replace(node, opaque=not config.definition.shows_members)


def _aimed(context: Context, recipe: definitions.Recipe, bound: Bound) -> Context:
    """Inside a recipe, its `metric` option counts as the first of the spec's metrics."""
    metrics = context.metrics
    if options.LOSS in recipe.options and (span := bound.spans.get(options.LOSS.name)):
        own = find_metric(syntax.Value("word", span, bound.values[options.LOSS.name]))
        check_metric(context, own, span)
        metrics = own, *metrics
    if not metrics and context.costs is None:
        return context
    first = (metrics or default_metrics(context.task, has_costs=True))[0]
    has_positive = context.schema is None or context.schema.positive is not None
    takes_threshold = first.reads == "labels" and has_positive
    shape = replace(context.shape, metric=first.name, metric_takes_threshold=takes_threshold)
    return replace(context, shape=shape, metrics=metrics)


def _voter(name: str, context: Context, span: Span) -> Node:
    schema = context.schema
    kind = CrowdVoterNode if schema and schema.crowd else ColumnNode
    if context.task == "regression":
        return kind(column=name, positive=None, gives="values")
    if schema is None:
        # Until the table is read, assume the kind that suits every combiner.
        return kind(column=name, positive=None, gives="probabilities")
    voters = (schema.crowd.label,) if schema.crowd else (v for v in schema.voters if v.name == name)
    if (voter := next(iter(voters), None)) is None:
        return class_columns_node(name, schema.class_columns[name], schema.classes, span)
    if voter.kind == "category":
        return kind(column=name, positive=None, gives="labels")
    if (split := split_probability(voter.name)) and named_class(name, schema.classes) is not None:
        return class_columns_node(split[0], {split[1]: name}, schema.classes, span)
    return kind(column=name, positive=schema.voted_class, gives="probabilities")
