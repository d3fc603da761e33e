"""The two checks of a spec: alone, before any table is read; then against the table's schema."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass, replace

from voteql import limits
from voteql.core.truth import Costs
from voteql.core.votes import Task
from voteql.data.cells.quantities import is_number
from voteql.data.roles import Roles, offer_task
from voteql.data.schema import Schema
from voteql.data.splits import Scheme
from voteql.errors import Diagnostic, OverLimit, Span, VoteQLError, mistake
from voteql.kinds.common.context import Context, Guests, too_large
from voteql.kinds.common.node import Node
from voteql.kinds.crowd import check_over_crowd
from voteql.language import syntax
from voteql.mistakes import Mistakes
from voteql.notes import Note, once_each
from voteql.plan.learners import learner_node
from voteql.plan.members import note_repeats
from voteql.plan.metrics import check_metric, default_metrics
from voteql.plan.preparation import Upstream, by_default, facts_of
from voteql.plan.resolver import Resolver
from voteql.plan.settings import Settings, read_settings
from voteql.plan.survey import condition_columns, task_hints, unused_names, voter_columns
from voteql.plugin.definitions import BOTH_TASKS, CLASSIFICATION, Shape
from voteql.plugin.metric import Metric

_MOST_NOTES = 20


@dataclass(frozen=True)
class Plan:
    spec: syntax.Spec
    settings: Settings
    metrics: tuple[Metric, ...]
    metric_spans: dict[str, Span | None]  # each one that the spec or a rule uses, and where
    costs: Costs | None
    ensembles: tuple[Node, ...]
    baseline: Node
    recipes: dict[str, str]  # the text of each recipe that is worth showing
    notes: tuple[Note, ...]
    guests: Guests


@dataclass(frozen=True)
class Draft:
    """A spec that has been checked as far as it can be without its table."""

    spec: syntax.Spec
    settings: Settings
    mistakes: tuple[Diagnostic, ...]
    notes: tuple[Note, ...]
    guests: Guests

    def with_roles(self, roles: Roles) -> Draft:
        return replace(self, settings=replace(self.settings, roles=roles))

    def plan(self, schema: Schema, rows: int, weighted: bool) -> Plan:
        shape = Shape(schema.task, rows, len(schema.features), len(schema.classes), weighted)
        try:
            return _plan(self.spec, self.settings, self.guests, shape, schema)
        except OverLimit:
            raise
        except VoteQLError as error:
            other = _other_task(schema, self.settings.roles)
            if other is None or not self._suits(other, shape, schema):
                raise
            raise VoteQLError(*(_offering(other, each) for each in error.diagnostics)) from None

    def _suits(self, task: Task, shape: Shape, schema: Schema) -> bool:
        shape = replace(shape, task=task, n_classes=0 if task == "regression" else 2)
        schema = replace(schema, task=task, classes=(), positive=None)
        try:
            _plan(self.spec, self.settings, self.guests, shape, schema)
        except VoteQLError:
            return False
        return True


def _other_task(schema: Schema, roles: Roles) -> Task | None:
    """The task that was passed over, if it was guessed from numbers that could serve either."""
    if roles.task or any(each.text == schema.target for each in roles.categorical):
        return None
    if schema.task == "regression":
        return "classification"
    return "regression" if all(map(is_number, schema.classes)) else None


def _offering(task: Task, diagnostic: Diagnostic) -> Diagnostic:
    if f"`task {task}`" in (diagnostic.help or ""):
        return diagnostic
    return replace(diagnostic, help=offer_task(task, diagnostic.help))


def draft(
    spec: syntax.Spec,
    task: Task | None = None,
    seed: int | None = None,
    guests: Guests | None = None,
) -> Draft:
    """`task` is one that the caller insists on, and `seed` replaces the spec's.

    Past a limit it raises its mistakes, so that no table is read.
    """
    written = (part for part in spec.walk() if isinstance(part, syntax.Name | syntax.Call))
    if excess := next(itertools.islice(written, limits.PLAN_MODELS, None), None):
        raise too_large(excess.span)
    mistakes, guests = Mistakes(), guests or Guests()
    settings = read_settings(spec.settings, mistakes)
    voters = () if settings.roles.votes else voter_columns(spec)  # a long table's are no columns
    roles = replace(settings.roles, conditions=condition_columns(spec), voters=voters)
    if task and roles.task not in (None, task):
        message = f"the spec is for {roles.task}, and this estimator is for {task}"
        mistakes.found[Diagnostic(message, "leave out the `task` line", roles.task_span)] = None
    elif task:
        roles = replace(roles, task=task)
    elif not roles.task:
        task, span = next(task_hints(spec, settings, guests), (None, None))
        roles = replace(roles, task=task, task_span=span)
    settings = replace(settings, roles=roles, seed=settings.seed if seed is None else seed)
    failures: list[tuple[Diagnostic, ...]] = []
    notes: tuple[Note, ...] = ()
    for each in (roles.task,) if roles.task else BOTH_TASKS:
        try:
            shape = Shape(
                each, 1000, 10, 0 if each == "regression" else 2, bool(roles.sample_weight)
            )
            plan = _plan(spec, settings, guests, shape, None)
        except OverLimit as error:
            mistakes.found |= dict.fromkeys(error.diagnostics)
            mistakes.raise_any()
        except VoteQLError as error:
            failures.append(error.diagnostics)
        else:
            learns = bool(guests) or any(node.learns for node in plan.ensembles)
            roles = replace(roles, only_voters=not learns)
            roles = replace(roles, reads_features=any(it.reads_features for it in plan.ensembles))
            notes = plan.notes
            break
    else:
        either_way = [each for each in failures[0] if each in failures[-1]]
        mistakes.found |= dict.fromkeys(either_way or failures[0])
    return Draft(spec, replace(settings, roles=roles), mistakes.in_order, notes, guests)


def _plan(
    spec: syntax.Spec, settings: Settings, guests: Guests, shape: Shape, schema: Schema | None
) -> Plan:
    roles = settings.roles
    constrained = bool(roles.group or roles.time)
    shape = replace(shape, timed=bool(roles.time))
    mistakes = Mistakes()
    named, costs = tuple(metric for metric, _ in settings.metrics), None
    if settings.costs:
        costs = settings.costs.matrix(None)  # stands in if they have a mistake
        with mistakes.noted():
            costs = settings.costs.matrix(schema)
    context = Context(
        shape, schema, settings.seed, constrained, roles.task_span, named, costs, guests
    )
    for metric, span in settings.metrics:
        with mistakes.noted():
            check_metric(context, metric, span)
    context.ordinals = tuple(each.text for each in roles.ordinal)
    upstream = Upstream(settings.seed, facts_of(schema), None)
    try:
        ensembles = _ensembles(spec, context, upstream, settings.scheme, mistakes)
    except OverLimit as error:
        raise OverLimit(*mistakes.in_order, *error.diagnostics) from None
    if not any(statement.reported for statement in spec.statements):
        last = spec.statements[-1].model.span if spec.statements else replace(spec.span, end=0)
        cure = "add a line such as `soft(lr, rf)`"
        if spec.statements:
            cure += "; `let` only names a model"
        mistakes.found[Diagnostic("the spec has no model to evaluate", cure, last)] = None
    with mistakes.noted():
        if shape.weighted:
            Mistakes.each(
                _refuse_unweighted, (it for node in ensembles for it in node.unweighted_learners)
            )
    with mistakes.noted():
        if schema and schema.crowd:
            Mistakes.each(lambda node: check_over_crowd(node, schema, shape.rows), ensembles)
    with mistakes.noted():
        if settings.stratify:
            context.check_task("`stratify`", CLASSIFICATION, settings.stratify)
    with mistakes.noted():
        if settings.costs:
            context.check_task("`costs`", CLASSIFICATION, settings.costs.span)
    mistakes.raise_any()
    metrics = named or default_metrics(shape.task, costs is not None)
    baseline = replace(
        learner_node(context, by_default("dummy", settings.seed), upstream), text="dummy"
    )
    note_repeats(context, ensembles)
    context.notes += [
        Note("unused name", name, f"`{name}` is never used") for name in unused_names(spec)
    ]
    notes = once_each(context.notes)[:_MOST_NOTES]
    return Plan(
        spec,
        settings,
        metrics,
        context.metric_spans,
        costs,
        tuple(ensembles),
        baseline,
        context.recipes,
        notes,
        guests,
    )


def _ensembles(
    spec: syntax.Spec, context: Context, upstream: Upstream, scheme: Scheme, mistakes: Mistakes
) -> list[Node]:
    resolver, ensembles = Resolver(spec, context), []
    folds = scheme.folds * scheme.repeats if scheme.kind == "kfold" else 1
    room = {
        "models": limits.PLAN_MODELS,
        "fits": limits.PLANNED_FITS,
        "member fits": limits.GENERATED_FITS,
    }
    used = Counter[str]()
    for position, statement in enumerate(spec.statements):
        with mistakes.noted():
            variants = resolver.statement(position, upstream)
            for node, _ in variants if statement.reported else ():
                ensembles.append(node)
                used["models"] += node.size
                used["fits"] += folds * node.fits.planned
                used["member fits"] += folds * node.fits.with_members
        for what, limit in room.items():
            if used[what] > limit:
                message = f"the spec expands to more than the limit of {limit:,} {what}"
                cure = "use fewer members, folds or levels"
                raise OverLimit(Diagnostic(message, cure, statement.model.span))
        if mistakes.are_many:
            break
    return ensembles


def _refuse_unweighted(learner: Node) -> None:
    name, span = f"`{learner.text}`", learner.span
    if learner.origin:
        name, span = f"`{learner.origin.name.text}`", learner.origin.span
    elif span:
        name += f", which `{span.text}` uses,"
    cure = "use another learner, or leave out `sample_weight`"
    raise mistake(f"{name} cannot take sample weights", cure, span)
