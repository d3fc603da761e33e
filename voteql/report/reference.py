"""The text of `voteql list`."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Sequence
from typing import Any

from voteql.errors import mistake
from voteql.escapes import printable
from voteql.plan.combiners import options_of
from voteql.plan.learners import PROBABILITY
from voteql.plan.names import RAW, ROLES, look_up, suggestion
from voteql.plugin.definitions import Definition
from voteql.plugin.metric import Metric
from voteql.plugin.options import REQUIRED, Option
from voteql.registry import Entry, registry

_LONGEST_HELP = 100
RAW_SUMMARY = "turns automatic scaling off for the model after it"


def overview() -> str:
    known = registry()
    for name in known.clashes:
        known.find(name)
    lines = []
    for role, kinds in ROLES.items():
        entries = [entry for entry in known.entries if isinstance(entry.definition, kinds)]
        rows = [(_names(e), f"{e.definition.summary} [{e.plugin.name}]") for e in entries]
        rows += [(RAW, RAW_SUMMARY)] * (role == "step")
        lines += [f"{role.title()}s", *_table(rows), ""]
    if known.commands:
        rows = [
            (str(command.name), f"{command.get_short_help_str(_LONGEST_HELP)} [{plugin.name}]")
            for command, plugin in known.commands
        ]
        lines += ["Commands from plugins", *_table(rows), ""]
    lines += ["scikit-learn's classifiers and regressors work under their class names."]
    return "\n".join([*lines, "`voteql list NAME` shows a name's options."])


def describe(name: str) -> str:
    if name == RAW:
        return f"{RAW}: {RAW_SUMMARY}"
    entry = look_up(name)
    if entry is None:
        cure = suggestion(name, Definition, None, [RAW])
        raise mistake(f"there is no learner, step, combiner or metric `{name}`", cure)
    definition = entry.definition
    rows = [
        (", ".join([option.name, *option.aliases]), describe_option(option))
        for option in options_offered(definition)
    ]
    lines = [
        printable(f"{_names(entry)}: {definition.summary}"),
        printable(f"For {' and '.join(definition.tasks)}; from {entry.plugin.name}."),
        *([_scoring(definition)] if isinstance(definition, Metric) else []),
        *(["", "Options", *_table(rows)] if rows else []),
    ]
    if more := getattr(definition, "more_options", None):
        for task in definition.tasks:
            if names := list(more(task)):
                lines += ["", *textwrap.wrap(f"Also, in {task}: {', '.join(names)}", _width())]
    return "\n".join(lines)


def _scoring(metric: Metric) -> str:
    return f"It reads {metric.reads}; {'higher' if metric.higher_is_better else 'lower'} is better."


def options_offered(definition: Definition) -> tuple[Option, ...]:
    is_classifier = (
        isinstance(definition, ROLES["learner"]) and "classification" in definition.tasks
    )
    return (*options_of(definition), PROBABILITY) if is_classifier else options_of(definition)


def describe_option(option: Option) -> str:
    return f"{option.help} ({option.kind.description}; {_default(option.default)})"


def _names(entry: Entry) -> str:
    return ", ".join([entry.definition.name, *entry.definition.aliases])


def _default(value: Any) -> str:
    spelt = str(value).lower() if value is None or isinstance(value, bool) else value
    return "required" if value is REQUIRED else f"default {spelt}"


def _width() -> int:
    return max(60, shutil.get_terminal_size().columns)


def _table(rows: Sequence[tuple[str, str]]) -> list[str]:
    indent = max(len(name) for name, _ in rows) + 4
    return [
        textwrap.fill(
            printable(text),
            max(_width(), indent + 30),
            initial_indent=f"  {printable(name)}".ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        for name, text in rows
    ]
