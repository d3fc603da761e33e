"""What a name means; and, if nothing, what was probably meant."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from voteql.core.votes import Task
from voteql.errors import VoteQLError, did_you_mean, mistake
from voteql.kinds.common.context import Context
from voteql.language import syntax
from voteql.plugin import definitions
from voteql.plugin.metric import Metric
from voteql.registry import BUILT_IN, Entry, registry

RAW = "raw"
ROLES: dict[str, Any] = {
    "learner": definitions.Learner | definitions.Recipe | definitions.Voter | definitions.ModelFile,
    "step": definitions.Step | definitions.TargetStep,
    "combiner": definitions.Combiner,
    "metric": Metric,
}
_SHORTEST_PHRASE = 4


def look_up(name: str) -> Entry | None:
    # scikit-learn's catalogue takes a second to load, and all its names have capitals.
    known = registry()
    others = [each.module for each in known.plugins if each.name != BUILT_IN]
    catalogued = not name.islower() or any(hasattr(each, "voteql_catalogue") for each in others)
    return known.find(name) if name != RAW and (catalogued or known.knows(name)) else None


def installed(name: str) -> Any:
    """The definition that `name` surely has, or None."""
    entry = None if name in registry().clashes else look_up(name)
    return entry.definition if entry else None


def find(name: syntax.Value, role: str, context: Context, named: Collection[str]) -> Any:
    """The definition called `name`, which must be fit for `role` and for the task."""
    try:
        entry = look_up(name.text)
    except VoteQLError as error:
        raise VoteQLError(replace(error.diagnostics[0], span=name.span)) from None
    if entry is None and name.text != RAW:
        cure = suggestion(
            name.text, ROLES[role], context.task, {"learner": named, "step": [RAW]}.get(role, ())
        )
        raise mistake(f"there is no {role} `{name.text}`", cure, name.span)
    if entry is None or not isinstance(entry.definition, ROLES[role]):
        what, usage = _usage(name.text, entry.definition if entry else None, role)
        raise mistake(f"`{name.text}` is a {what}, not a {role}", usage, name.span)
    context.check_task(f"`{name.text}`", entry.definition.tasks, name.span)
    return entry.definition


def suggestion(name: str, kinds: Any, task: Task | None, others: Iterable[str] = ()) -> str:
    def fitting(entries: Iterable[Entry]) -> list[Any]:
        found = [each.definition for each in entries if isinstance(each.definition, kinds)]
        return [each for each in found if task in (None, *each.tasks)]

    known = fitting(registry().entries)
    guess = _guess(name, known, others) if name.islower() else None
    if guess is None and issubclass(definitions.Learner, kinds):
        known += fitting(claims[0] for claims in registry().catalogue.values())
    return guess or _guess(name, known, others) or "`voteql list` shows every name"


def _guess(name: str, known: Sequence[Any], others: Iterable[str] = ()) -> str | None:
    """By spelling; or by meaning, as `random_forest` leads to `rf` through its summary."""
    names = [*others, *(each for found in known for each in (found.name, *found.aliases))]
    phrase = name.replace("_", " ")
    if len(phrase) >= _SHORTEST_PHRASE and not did_you_mean(name, names, closeness=0.8):
        for found in known:
            if f" {phrase} " in f" {found.summary.replace(',', '')} ":
                return f"did you mean `{found.name}`?"
    return did_you_mean(name, names)


def _usage(name: str, definition: Any, role: str) -> tuple[str, str]:
    if definition is None or isinstance(definition, ROLES["step"]):
        return "step", f"write `{name} | MODEL`, with any options in square brackets"
    if isinstance(definition, definitions.Combiner):
        return "combiner", f"write its members in parentheses: `{name}(…)`"
    if isinstance(definition, Metric):
        return "metric", f"write `metrics {name}` on a line of its own"
    if role == "step":
        return "learner", "write it last in the pipe; to chain models, use `stack`"
    return "learner", f"write its options in square brackets: `{name}[…]`"
