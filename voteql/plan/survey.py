"""What can be read off a spec before it is resolved: its task, and the columns its models name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from voteql.core.votes import Task
from voteql.data.roles import Mention
from voteql.errors import Span, VoteQLError
from voteql.kinds.common.context import Guests
from voteql.kinds.estimator import task_of
from voteql.kinds.target_step import column_option
from voteql.language import syntax
from voteql.plan.clauses import CLAUSES
from voteql.plan.learners import PROBABILITY, bind
from voteql.plan.names import installed
from voteql.plan.settings import Settings
from voteql.plugin import definitions
from voteql.plugin.metric import Metric


def task_hints(
    spec: syntax.Spec, settings: Settings, guests: Guests
) -> Iterator[tuple[Task, Span | None]]:
    """What the spec says about the task without naming it; the combiners speak first."""
    found = sorted(_definitions(spec), key=lambda pair: isinstance(pair[0], syntax.Name))
    for part, definition in found:
        if len(definition.tasks) == 1:
            yield definition.tasks[0], part.name.span
    for metric, span in settings.metrics:
        yield metric.tasks[0], span
    if settings.costs:
        yield "classification", settings.costs.span
    for part, definition in found:
        # A voter's first option is a column, which may be called `probability`.
        for argument in part.options[1 if isinstance(definition, definitions.Voter) else 0 :]:
            if argument.key is None and argument.value.text == PROBABILITY.name:
                yield "classification", argument.value.span
    for model in spec.walk():
        for clause in model.clauses if isinstance(model, syntax.Claused) else ():
            if len(tasks := CLAUSES[clause.keyword].tasks) == 1:
                yield tasks[0], clause.span
    for saved in guests.saved.values():
        yield saved.guest.schema.task, None
    for task in filter(None, map(task_of, guests.estimators.values())):
        yield task, None


def condition_columns(spec: syntax.Spec) -> tuple[Mention, ...]:
    """Those that are read straight from the table, by routes and by target steps."""
    columns = [part.column for part in spec.walk() if isinstance(part, syntax.Test)]
    mentions = [Mention(column.text, column.span) for column in columns if column]
    for part, definition in _definitions(spec):
        if isinstance(definition, definitions.TargetStep) and (option := column_option(definition)):
            mentions += _named_by(option, part, definition)
    return tuple(mentions)


def _named_by(option: str, part: syntax.Name | syntax.Call, definition: Any) -> list[Mention]:
    with suppress(VoteQLError):  # the resolver reports it
        bounds = bind(part, definition, "regression", None) if isinstance(part, syntax.Name) else []
        return [Mention(it.values[option], it.spans[option]) for it in bounds if option in it.spans]
    return []


def voter_columns(spec: syntax.Spec) -> tuple[Mention, ...]:
    mentions = []
    for part, definition in _definitions(spec):
        if isinstance(definition, definitions.Voter) and isinstance(part, syntax.Name):
            option = str(definition.positional)
            with suppress(VoteQLError):  # the resolver reports it
                for bound in bind(part, definition, "classification", None):
                    mentions.append(Mention(bound.values[option], bound.spans[option]))
    return tuple(mentions)


def saved_files(spec: syntax.Spec) -> Iterator[Mention]:
    for part, definition in _definitions(spec):
        if isinstance(definition, definitions.ModelFile):
            yield from _named_by(str(definition.positional), part, definition)


def unused_names(spec: syntax.Spec) -> list[str]:
    used = {part.name.text for part in spec.walk() if isinstance(part, syntax.Name)}
    given = [each.name.text for each in spec.statements if each.name and not each.reported]
    return [name for name in given if name not in used]


def _definitions(spec: syntax.Spec) -> Iterator[tuple[syntax.Name | syntax.Call, Any]]:
    named: set[str] = set()
    for statement in spec.statements:
        for part in syntax.walk(statement.model):
            if isinstance(part, syntax.Name | syntax.Call):
                shadowed = isinstance(part, syntax.Name) and part.name.text in named
                definition = None if shadowed else installed(part.name.text)
                if definition and not isinstance(definition, Metric):
                    yield part, definition
        if statement.name:
            named.add(statement.name.text)
