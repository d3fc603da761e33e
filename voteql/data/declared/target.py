"""Which column is the target, what task it sets, and what its classes are."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql import limits
from voteql.core.votes import Task
from voteql.data.cells.labels import (
    BLANKS_AMONG_NUMBERS,
    BLANKS_OR_CLASSES,
    are_two_letter_codes,
    find_label,
    is_blank,
    tidy,
)
from voteql.data.cells.quantities import is_sign
from voteql.data.columns.column import measured, stray_rows
from voteql.data.columns.kinds import FEW_VALUES, kind_of, level_counts, typed_column, unit_of
from voteql.data.columns.notation import has_fractions
from voteql.data.columns.readings import readings
from voteql.data.columns.usefulness import CONSTANT, reason_to_leave_out
from voteql.data.declared.mentions import SINGLE_ROLES, in_spec
from voteql.data.roles import TARGET_NAMES, Mention, Roles
from voteql.data.schema import Column
from voteql.data.table import Table, shown
from voteql.errors import counted, did_you_mean, listing, mistake


@dataclass(frozen=True)
class Target:
    task: Task
    present: NDArray[Any]  # for each row, whether it has a target
    measure: Column | None = None  # how a regression target is read
    real_blanks: frozenset[str] = frozenset()  # spellings such as `NA` that are classes here
    notes: tuple[str, ...] = ()


def choose_target(table: Table, roles: Roles) -> str | None:
    if roles.target:
        return roles.target.text
    taken = {mention.text for mention in (*roles.drop, *roles.features, *roles.voters)}
    taken |= {mention.text for role in SINGLE_ROLES if (mention := getattr(roles, role))}
    free = [name for name in table.names if name not in taken]
    named = [name for name in free if name.casefold() in TARGET_NAMES]
    if len(named) == 1:
        return named[0]
    if not named and roles.only_voters:
        return None
    last = table.names[-1]
    if named:
        why = f"{listing(named)} could each be it"
    elif last in taken:
        why = f"the last column, `{last}`, has another use in the spec"
    elif flaw := _flaw(table, last):
        why = f"the last column, `{last}`, {flaw}"
    else:
        return last
    likely = named or target_candidates(table, free) or free
    raise mistake(
        f"no target is named, and {why}",
        f"add `target COLUMN` to the spec, or pass `--target`; candidates: {listing(likely)}",
    )


def target_candidates(table: Table, names: list[str]) -> list[str]:
    return [name for name in names if _flaw(table, name) is None]


def read_target(table: Table, name: str, roles: Roles) -> Target:
    as_text, as_number = Mention(name) in roles.categorical, Mention(name) in roles.numeric
    kind = "category" if as_text else "number" if as_number else kind_of(table, name)
    if kind == "date":
        raise mistake(
            f"the target `{name}` holds dates",
            f"predict a number or a label, or write `categorical {in_spec(name)}`",
            roles.target.span if roles.target else None,
        )
    if kind == "category":
        return _text_target(table, name, roles, as_text)
    measure = typed_column(table, name, "number", roles)
    values = measured(table, name, measure, [])
    present = ~np.isnan(values)
    distinct = np.unique(values[present])
    few = len(distinct) <= min(FEW_VALUES, max(2, present.sum() // 2))
    fractions = has_fractions(distinct)
    task = roles.task or (
        "classification" if few and not fractions and not as_number else "regression"
    )
    if task == "regression":
        if len(distinct) == 1 and len(table) > 1:
            raise mistake(
                f"the target `{name}` is {distinct[0]:g} in every row",
                "name a target that varies",
                roles.target.span if roles.target else None,
            )
        return Target(task, present, measure)
    if measure.unit and not is_sign(measure.unit):
        return _text_target(table, name, roles, as_text)  # `1 star` is a class beside `2 stars`
    if fractions and not few:
        raise mistake(
            f"classification needs labels, and the target `{name}` is continuous: it has "
            f"{counted(len(distinct), 'value')}, such as {distinct[distinct % 1 > 0][0]:g}",
            "use `task regression` and a combiner such as `mean`, or name another target",
            roles.task_span,
        )
    return Target(task, present)


def check_classes(counts: Counter[str], what: str, roles: Roles) -> None:
    span = roles.task_span or (roles.target.span if roles.target else None)
    if len(counts) == 1:
        raise mistake(
            f"{what} has only one class, {shown(next(iter(counts)))}",
            "classification needs rows of at least two classes",
            span,
        )
    cure = "name a target with fewer labels, or use `task regression` if it holds numbers"
    if len(counts) > limits.CLASSES:
        raise mistake(
            f"{what} has {len(counts):,} classes, and the limit is {limits.CLASSES:,}", cure, span
        )
    if len(counts) > FEW_VALUES and 2 * len(counts) > counts.total():
        raise mistake(
            f"{what} has too many classes to learn: {len(counts):,} in {counts.total():,} rows",
            cure,
            span,
        )


def choose_positive(classes: tuple[str, ...], counts: Counter[str], roles: Roles) -> int | None:
    if roles.positive is None:
        return int(counts[classes[1]] <= counts[classes[0]]) if len(classes) == 2 else None
    written, span = roles.positive.text, roles.positive.span
    if not classes:
        raise mistake("`positive` names a class, and regression has none", "remove it", span)
    if (index := find_label(written, classes)) is None:
        help = did_you_mean(written, classes) or f"the classes are {listing(classes)}"
        raise mistake(f"`{written}` is not one of the classes", help, span)
    return index


def _flaw(table: Table, name: str) -> str | None:
    """Why a column should not be taken for the target unasked."""
    kind = kind_of(table, name)
    if kind == "date":
        return "is a date"
    if kind == "number":
        blanks = np.isnan(readings(table, name, kind).either)
    else:
        spellings, real = table.cells[name].spellings, _real_blanks(table, name, declared=False)
        blanks = spellings.spread([is_blank(each) and each not in real for each in spellings.texts])
    if blanks.any():
        return f"has blanks, starting on {table.place(int(blanks.argmax()))}"
    reason = reason_to_leave_out(table, name, kind, table)
    return f"is {reason}" if reason not in (None, CONSTANT) else None


def _text_target(table: Table, name: str, roles: Roles, declared: bool) -> Target:
    spellings = table.cells[name].spellings
    if roles.task == "regression" and level_counts(table, name):
        read = readings(table, name, "number")
        strays = stray_rows(read, unit_of(read))
        why = f"has {table.quote(name, strays[0])}" if len(strays) else "is declared categorical"
        raise mistake(
            f"regression needs numbers, and the target `{name}` {why}",
            "use `task classification` and a combiner such as `soft`, or name another target",
            roles.task_span,
        )
    real = _real_blanks(table, name, declared)
    present = spellings.spread([each in real or not is_blank(each) for each in spellings.texts])
    notes = [
        f"{shown(tidy(text))} is a class of `{name}`, in {counted(rows, 'row')}; "
        "empty those cells if it means that the target is unknown"
        for text, rows in spellings.counts.items()
        if text in real or (tidy(text).casefold() in BLANKS_AMONG_NUMBERS and not is_blank(text))
    ]
    return Target("classification", present, None, real, tuple(sorted(notes)))


def _real_blanks(table: Table, name: str, declared: bool) -> frozenset[str]:
    """`NA` is a class where it is about as common as the others, or is one code among codes."""
    counts = table.cells[name].spellings.counts
    words = [text for text in counts if tidy(text).casefold() in BLANKS_OR_CLASSES]
    others = level_counts(table, name)
    if not words or not others:
        return frozenset()
    if declared:
        return frozenset(words)
    among_codes = are_two_letter_codes(others)
    return frozenset(
        text
        for text in words
        if 2 * counts[text] * len(others) >= others.total() or (among_codes and tidy(text) == "NA")
    )
