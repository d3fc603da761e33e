"""The commented spec that `voteql init` prints."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from voteql.core.votes import Array
from voteql.data.columns.usefulness import IDENTIFIER, ROW_LABEL, ROW_NUMBER
from voteql.data.declared.mentions import in_spec
from voteql.data.declared.target import choose_target, target_candidates
from voteql.data.encoding import encode
from voteql.data.inference import infer_schema
from voteql.data.leaks import leak_notes
from voteql.data.roles import Mention, Roles
from voteql.data.schema import Schema
from voteql.data.table import Table
from voteql.errors import VoteQLError, counted

_MOST_NAMES = 30
_WIDTH = 88
_MODEL_LINES = (
    "# `voteql explain` prints the members of `auto` as a spec, to copy and change.",
    "ensemble model = auto",
)


def starter_spec(table: Table, target: str | None) -> str:
    size = f"{counted(len(table), 'row')}, {counted(len(table.names), 'column')}"
    lines = _comment(f"{table.source}: {size}")
    if target is None:
        target, doubt = _guess_target(table)
        lines += _comment(doubt)
    if target is None:
        return "\n".join([*lines, "# target COLUMN", "", *_MODEL_LINES, ""])
    schema, choices = _schema(table, target)
    lines += [f"target {in_spec(schema.target or target)}", f"task {schema.task}"]
    if schema.classes:
        lines += _comment(f"Classes: {_names(schema.classes)}")
    lines += ["", *_column_lines(schema), *choices]
    skewed = False
    if not choices:
        dataset = encode(table, schema, "train")
        skewed = schema.task == "regression" and _wants_logarithm(np.asarray(dataset.y))
        for note in (*dataset.notes, *leak_notes(dataset, schema)):
            lines += _comment(f"Note: {note.text}")
    lines += ["", *_splitting_lines(schema), "", *_MODEL_LINES]
    if skewed:
        lines += _comment("The target is skewed. Models often do better on its logarithm:")
        lines += ["# ensemble logged = log_target | auto"]
    return "\n".join([*lines, ""])


def _wants_logarithm(y: Array) -> bool:
    """Whether it has a long upper tail, which `log_target` would shorten by half or more."""
    if not 0 <= y.min() < y.max():
        return False
    return _skewness(y) > max(1, 2 * abs(_skewness(np.log1p(y))))


def _skewness(values: Array) -> float:
    centred = values / values.max() - np.mean(values / values.max())
    return float(np.mean(centred**3) / np.mean(centred**2) ** 1.5)


def _guess_target(table: Table) -> tuple[str | None, str]:
    candidates = target_candidates(table, list(table.names))
    listed = f"Candidates: {_names(candidates)}" if candidates else ""
    with suppress(VoteQLError):
        return choose_target(table, Roles()), f"Check the target. {listed}"
    # Labels are the likeliest target, and have the fewest values.
    variety = {name: len(table.cells[name].spellings.texts) for name in candidates[:_MOST_NAMES]}
    for guess in sorted(variety, key=variety.__getitem__):
        with suppress(VoteQLError):
            _schema(table, guess)
            return guess, f"The target is only a guess. {listed}"
    return None, f"Name the column to predict. Columns: {_names(table.names)}"


def _schema(table: Table, target: str) -> tuple[Schema, list[str]]:
    """The schema, and comments that leave each ambiguous notation for the user to choose."""
    plain = Roles(target=Mention(target))
    dated = replace(plain, dates="day_first")
    errors = []
    for roles in (plain, dated, replace(plain, decimal="point"), replace(dated, decimal="point")):
        try:
            schema = infer_schema(table, roles)
        except VoteQLError as error:
            errors.append(error)
            continue
        choices = []
        if roles.dates:
            choices += ["# The dates are ambiguous. Choose one:"]
            choices += ["# dates day_first", "# dates month_first"]
        if roles.decimal:
            choices += ["# Numbers like 1,234 or 1.234 are ambiguous. Choose one:"]
            choices += ["# decimal point", "# decimal comma"]
        return schema, choices
    raise errors[0]


def _column_lines(schema: Schema) -> list[str]:
    lines = []
    titles = {"number": "Numbers", "category": "Categories", "date": "Dates", "text": "Text"}
    for kind, title in titles.items():
        if names := [column.name for column in schema.columns if column.kind == kind]:
            lines += _comment(f"{title}: {_names(names)}")
    left_out = schema.left_out
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        lines += _comment(f"Left out, as {reason}: {_names(names)}")
    lines += _comment(
        "To change this: `drop`, `features`, `categorical`, `numeric`, `date`, `text`."
    )
    ids = [name for name in left_out if left_out[name] in (IDENTIFIER, ROW_NUMBER, ROW_LABEL)]
    return lines + [f"id {in_spec(name)}" for name in ids[:1]]


def _splitting_lines(schema: Schema) -> list[str]:
    dates = [column.name for column in schema.features if column.kind == "date"]
    return [
        "# If several rows describe one person or thing, keep them in one fold:",
        "# group COLUMN",
        "# If the model will predict the future, train only on the past:",
        f"# time {in_spec(dates[0]) if dates else 'COLUMN'}",
        "evaluate kfold(5)",
    ]


def _names(names: Iterable[str]) -> str:
    written = [in_spec(name) for name in names]
    rest = f" and {len(written) - _MOST_NAMES:,} more" if len(written) > _MOST_NAMES else ""
    return ", ".join(written[:_MOST_NAMES]) + rest


def _comment(text: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    lines = textwrap.wrap(printable, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return [f"# {line}" for line in lines]
