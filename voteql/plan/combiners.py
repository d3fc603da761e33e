"""Calls to nodes, with the check that each member gives what its combiner needs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from voteql.core.condition import Condition
from voteql.core.votes import Gives
from voteql.engine.provenance import plugin_entry
from voteql.engine.rows import InnerSplit
from voteql.errors import listing, mistake
from voteql.kinds.common.aggregator import Reading
from voteql.kinds.common.config import Config, combiner_config
from voteql.kinds.common.context import Context
from voteql.kinds.common.node import Node, shared_gives
from voteql.kinds.common.requirements import refuse_rejecting, require_one_interval, require_output
from voteql.kinds.crowd import over_crowd
from voteql.kinds.generator import GeneratorNode
from voteql.kinds.learner import LearnerNode
from voteql.kinds.route import RouteNode
from voteql.kinds.rule import RuleNode, RuleTraining
from voteql.kinds.stack import StackNode
from voteql.language import syntax
from voteql.language.parser import one_line
from voteql.language.values import Bound
from voteql.mistakes import Mistakes
from voteql.plan.conditions import compile_branches
from voteql.plan.members import (
    check_each,
    check_form,
    note_repeats,
    reading,
    refuse_bare_options,
    refuse_unfitted,
)
from voteql.plan.metrics import check_metric, find_metric
from voteql.plan.names import installed
from voteql.plan.preparation import Upstream
from voteql.plan.scope import Scope, Variant, blaming
from voteql.plan.signature import Signature, check_sweep
from voteql.plugin import definitions, options
from voteql.registry import registry

_MEMBERS_PER_RESOLUTION = 10  # checking this many members takes about as long as resolving one


def options_of(definition: definitions.Definition) -> tuple[options.Option, ...]:
    """A combiner's own options, and those that the engine gives to every trained one."""
    own = definition.options
    if not isinstance(definition, definitions.TrainedRule | definitions.Stacker):
        return own
    names = {option.name for option in own}
    added = (options.REFIT,) if "holdout" in names else (options.CV, options.REFIT)
    return own + tuple(option for option in added if option.name not in names)


def resolve_call(scope: Scope, call: syntax.Call, upstream: Upstream) -> list[Variant]:
    context, mistakes = scope.context, Mistakes()
    definition, bounds = None, []
    with mistakes.noted():
        definition = scope.find(call.name, "combiner")
    if not isinstance(installed(call.name.text), definitions.Combiner | None):
        mistakes.raise_any()  # its "members" are options in the wrong brackets
    if definition:
        refuse_bare_options(call, options_of(definition))
        with mistakes.noted():
            check_form(call, definition)
        with mistakes.noted():
            signature = Signature(call.name, options_of(definition), brackets="()")
            bounds = signature.bind(call.options, context.schema, upstream.seed)
    members: list[list[Variant]] = []
    for member in (*call.members, *(branch.model for branch in call.branches)):
        with mistakes.noted():
            members.append(scope.resolve(member, upstream))
        if mistakes.are_many:
            break
    with mistakes.noted():
        check_each(context, definition, [node for variants in members for node, _ in variants])
    with mistakes.noted():
        conditions = compile_branches(call.branches, context)
    if call.meta and mistakes.found:
        with mistakes.noted():
            scope.resolve(call.meta, _meta_upstream(upstream, passthrough=True))
    mistakes.raise_any()

    # A sweep adds members where there can be any number, and otherwise repeats the whole call.
    one_each = isinstance(definition, definitions.Generator | definitions.Router)
    if not (one_each or getattr(definition, "single", False)):
        members = [[Variant(node, ())] for variants in members for node, _ in variants]
    check_sweep(len(bounds) * math.prod(map(len, members)), call.span)
    variants = []
    for bound, chosen in itertools.product(bounds, itertools.product(*members)):
        with blaming(bound, call.span):
            variants += _CombinerCall(
                scope, call, definition, bound, upstream, chosen, conditions
            ).build()
        context.spend(len(chosen) // _MEMBERS_PER_RESOLUTION, call.span)
        check_sweep(len(variants), call.span)
    return variants


def _meta_upstream(upstream: Upstream, passthrough: bool) -> Upstream:
    upstream, plain = replace(upstream, untouched=False), frozenset({"no_text", "numbers"})
    if passthrough:
        return replace(upstream, steps=(), facts=upstream.facts & plain)
    return replace(upstream, steps=(), facts=plain, columns=frozenset())


@dataclass(frozen=True)
class _CombinerCall:
    scope: Scope
    call: syntax.Call
    definition: Any
    bound: Bound
    upstream: Upstream
    chosen: Sequence[Variant]
    conditions: tuple[Condition, ...]

    def build(self) -> list[Variant]:
        picks = self.bound.picks + tuple(pick for each in self.chosen for pick in each.picks)
        if isinstance(self.definition, definitions.Stacker):
            return [Variant(self._for_table(node), picks + more) for node, more in self._stacks()]
        if isinstance(self.definition, definitions.Generator):
            return [Variant(self._generator(), picks)]
        if isinstance(self.definition, definitions.Router):
            return [Variant(self._route(), picks)]
        return [Variant(self._for_table(self._rule()), picks)]

    def _for_table(self, node: Node) -> Node:
        return over_crowd(node, self.members, self.scope.context.schema)

    @property
    def members(self) -> tuple[Node, ...]:
        return tuple(variant.node for variant in self.chosen)

    @property
    def config(self) -> Config[Any]:
        return combiner_config(self.definition, self.bound.values, self.upstream.seed)

    def _rule(self) -> Node:
        context = self.scope.context
        weighted = getattr(self.definition, "weighted", False)
        note_repeats(
            context, self.members, "keep one, and use `weights`" if weighted else "keep one"
        )
        if check := getattr(self.definition, "check", None):
            check(context.task, self.config.options)
        node = _rule(context, self.config, self.members, self.bound)
        if needs := getattr(self.definition, "features", None):
            return replace(node, steps=self.upstream.prepared_for(needs, context.seed).steps)
        return node

    def _stacks(self) -> list[Variant]:
        assert self.call.meta
        note_repeats(self.scope.context, self.members)
        passthrough = self.bound.values.get("passthrough", False)
        metas = self.scope.resolve(self.call.meta, _meta_upstream(self.upstream, passthrough))
        refuse_unfitted(self.definition.name, [meta for meta, _ in metas])
        config = self.config
        split = _inner_split(self.bound.values, config.seed)
        steps = self.upstream.steps if passthrough else None
        return [
            Variant(
                StackNode(
                    config=config,
                    members=self.members,
                    meta=m,
                    split=split,
                    steps=steps,
                    logits=self._logits(m) or None,
                    gives=m.gives,
                ),
                picks,
            )
            for m, picks in metas
        ]

    def _logits(self, meta: Node) -> tuple[int, ...]:
        """The positions of the members whose probabilities reach `meta` as log-odds."""
        if options.LOGITS not in self.definition.options:
            return ()
        context, wanted = self.scope.context, self.bound.values["logits"]
        able = tuple(at for at, it in enumerate(self.members) if it.gives == "probabilities")
        if wanted:
            span = self.bound.spans["logits"]
            context.check_task("`logits`", definitions.CLASSIFICATION, span)
            if not able:
                raise mistake("`logits` needs a member with probabilities", "leave it out", span)
        if wanted is None and isinstance(meta, LearnerNode):
            # With more classes they cost accuracy on the public tables.
            wanted = meta.config.definition.prefers_logits and context.shape.n_classes == 2
        return able if wanted else ()

    def _route(self) -> Node:
        require_one_interval(self.definition.name, self.members)
        tests = [branch.test for branch in self.call.branches if branch.test]
        return RouteNode(
            config=self.config,
            conditions=self.conditions,
            members=self.members,
            branches=(*(one_line(test.span.text) for test in tests), "else"),
            gives=shared_gives(self.members),
        )

    def _generator(self) -> Node:
        context, generator, config = self.scope.context, self.definition, self.config
        alone, picks = self.chosen[0]
        if not generator.takes_rejecting_member:
            refuse_rejecting(generator.name, [alone])
        if generator.check:
            generator.check(context.task, alone.gives, config.options)
        # The pipe round a generator, and its member's routine preparation, are fitted only once.
        variants = self.scope.resolve(self.call.members[0], replace(self.upstream, steps=()))
        member = next(node for node, its_picks in variants if its_picks == picks)
        steps = self.upstream.steps
        if isinstance(member, LearnerNode):
            routine = tuple(itertools.takewhile(_is_routine, member.steps))
            steps, member = steps + routine, replace(member, steps=member.steps[len(routine) :])
        rule = generator.rule(member.gives, config.options)
        chosen = isinstance(rule, str)
        rule = self._named_rule(rule) if chosen else rule
        reads = reading(context, rule, [alone], chosen)
        return GeneratorNode(
            config=config,
            steps=steps,
            member=member,
            alone=None if context.shape.weighted and alone.unweighted_learners else alone,
            rule=Config(rule, rule.defaults, config.seed),
            reads=reads,
            gives=_rule_gives(context, rule, reads),
        )

    def _named_rule(self, name: str) -> definitions.Rule:
        option = next((o.name for o in self.definition.options if o.kind is options.RULE), "")
        span = self.bound.spans.get(option, self.call.span)
        found = self.scope.find(syntax.Value("word", span, name), "combiner")
        if not isinstance(found, definitions.Rule):
            entries = registry().entries
            fixed = [e.definition.name for e in entries if type(e.definition) is definitions.Rule]
            raise mistake(f"`{name}` is not a fixed rule", f"choose from {listing(fixed)}", span)
        return found


def _is_routine(step: Config[definitions.Step]) -> bool:
    return step.definition.keeps_names and not step.definition.fits_target


def _inner_split(values: dict[str, Any], seed: int) -> InnerSplit:
    return InnerSplit(seed, values.get("cv"), values.get("holdout"), values.get("refit", True))


def _rule(
    context: Context, config: Config[Any], members: tuple[Node, ...], bound: Bound
) -> RuleNode:
    trained = isinstance(config.definition, definitions.TrainedRule)
    reads = reading(context, config.definition, members)
    return RuleNode(
        config=config,
        members=members,
        weights=(1.0,) * len(members),
        reads=reads,
        training=rule_training(context, config, members, bound) if trained else None,
        gives=_rule_gives(context, config.definition, reads),
    )


def calibrated(context: Context, member: Node, seed: int) -> Node:
    definition = registry()["calibrate"]
    refuse_rejecting(definition.name, [member])
    config = combiner_config(definition, {}, seed)
    return replace(_rule(context, config, (member,), Bound({}, {}, ())), opaque=True)


def rule_training(
    context: Context,
    config: Config[definitions.TrainedRule],
    members: tuple[Node, ...],
    bound: Bound,
) -> RuleTraining:
    reads = reading(context, config.definition, members)
    stand_in = None
    if span := bound.spans.get("metric"):
        metric = find_metric(syntax.Value("word", span, bound.values["metric"]))
        check_metric(context, metric, span)
        if metric.name == "log_loss":
            require_output("`log_loss`", "probabilities", members)
    else:
        name, stand_in = _default_metric(context, config, reads)
        metric = registry()[bound.values.get("metric") or name]  # a rule may have its own default
    # A rule keeps its key when a setting changes that its metric surely does not read.
    unsure = plugin_entry(metric.name) is not None
    positive = (
        context.schema.positive if context.schema and (metric.uses_positive or unsure) else None
    )
    costs = context.costs if metric.uses_costs or unsure else None
    split = _inner_split(bound.values, config.seed)
    return RuleTraining(config, reads, split, metric.name, positive, stand_in, costs)


def _default_metric(
    context: Context, config: Config[definitions.TrainedRule], reads: Reading
) -> tuple[str, str | None]:
    """The spec's first metric if the rule can serve it, and any smooth stand-in for that."""
    smooth = "log_loss" if reads == "scores" else "brier"
    if context.task == "regression":
        smooth = "rmse"
    takes_metric = any(option.name == "metric" for option in config.definition.options)
    if not (context.metrics and takes_metric):
        return smooth, None
    first = context.metrics[0]
    if context.task not in first.tasks or (first.reads == "probabilities" and reads != "scores"):
        return smooth, None
    return first.name, smooth if first.reads in ("labels", "scores") else None


def _rule_gives(
    context: Context, rule: definitions.Rule | definitions.TrainedRule, reads: Reading
) -> Gives:
    if context.task == "regression":
        return "values"
    return "shares" if reads == "ballots" or rule.gives == "shares" else "probabilities"
