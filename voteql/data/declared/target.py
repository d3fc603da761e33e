"""Which column is the target, what task it sets, and what its classes are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql import limits
from voteql.core.votes import Task
from voteql.data.cells.labels import (
    BLANKS_OR_CLASSES,
    are_fellows_of_na,
    find_label,
    is_blank,
    is_gap,
    tidy,
    word_key,
)
from voteql.data.cells.units import CLOCK, SHORT_CLOCK, is_money, measure_of, scale_of
from voteql.data.columns.category import level_counts
from voteql.data.columns.kinds import are_codes, kind_of
from voteql.data.columns.number import NumberColumn, measure_column
from voteql.data.columns.readings import FEW_VALUES, has_fractions, readings
from voteql.data.columns.usefulness import reason_to_leave_out
from voteql.data.declared.mentions import SINGLE_ROLES, in_spec
from voteql.data.roles import TARGET_NAMES, Mention, Roles
from voteql.data.table import Table, shown
from voteql.errors import counted, did_you_mean, listing, mistake
from voteql.notes import Note

_CLASS_NAME = re.compile(
    r"(?:^|[ _.])(?:label|class|classe|category)s?(?:[ _.]?id)?$", re.IGNORECASE
)


@dataclass(frozen=True)
class Target:
    task: Task
    present: NDArray[Any]  # for each row, whether it has a target
    measure: NumberColumn | None = None  # how a target of numbers is read
    real_blanks: frozenset[str] = frozenset()  # spellings such as `NA` that are classes here
    notes: tuple[Note, ...] = ()


def choose_target(table: Table, roles: Roles) -> str | None:
    if roles.target:
        return roles.target.text
    taken = {mention.text for mention in (*roles.drop, *roles.features, *roles.voters)}
    taken |= {mention.text for role in SINGLE_ROLES if (mention := getattr(roles, role))}
    added = {*table.joined_names, *table.derived_names}
    own = [name for name in table.names if name not in added]
    free = [name for name in own if name not in taken]
    named = [name for name in free if name.casefold() in TARGET_NAMES]
    if len(named) == 1:
        return named[0]
    if not named and roles.only_voters:
        return None
    last = own[-1]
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
    if Mention(name) in roles.ordinal:
        levels = roles.ordinal[roles.ordinal.index(Mention(name))].levels
        return _text_target(
            table, name, roles, bool(BLANKS_OR_CLASSES & set(map(word_key, levels)))
        )
    kind = "category" if as_text else "number" if as_number else kind_of(table, name)
    if kind == "date":
        raise mistake(
            f"the target `{name}` holds dates",
            f"predict a number or a label, or write `categorical {in_spec(name)}`",
            roles.target.span if roles.target else None,
        )
    amounts = as_number or roles.task == "regression"
    if kind == "category" or (not amounts and are_codes(table, name) and _repeats(table, name)):
        return _text_target(table, name, roles, as_text)
    units = readings(table, name, "number").units
    worded = any(measure_of(unit) and not is_money(unit) for unit in units)
    if worded and roles.task == "classification":
        return _text_target(table, name, roles, as_text)
    measure = measure_column(table, name, roles)
    values = measure.read_or_refuse(table, name)
    present = ~np.isnan(values)
    distinct = np.unique(values[present])
    few = len(distinct) <= min(FEW_VALUES, max(2, present.sum() // 2))
    fractions = has_fractions(distinct)
    measured = fractions or as_number or (len(distinct) > 2 and _are_amounts(measure, units))
    labels = not measured and (few or _are_numbered_classes(name, distinct, int(present.sum())))
    task = roles.task or ("classification" if labels else "regression")
    if task == "regression":
        if len(distinct) == 1 and len(table) > 1:
            raise mistake(
                f"the target `{name}` is {distinct[0]:g} in every row",
                "name a target that varies",
                roles.target.span if roles.target else None,
            )
        if len(distinct) == 2 and _cause_of_task(roles).startswith("interval"):
            raise mistake(
                f"`interval` is for regression, and the target `{name}` has two classes",
                "leave it out, or write `task regression`",
                roles.task_span,
            )
        return Target(task, present, measure)
    if worded:
        return _text_target(table, name, roles, as_text)  # `1 star` is a class beside `2 stars`
    if fractions and not few:
        raise mistake(
            f"classification needs labels, and the target `{name}` is continuous: it has "
            f"{counted(len(distinct), 'value')}, such as {distinct[distinct % 1 > 0][0]:g}",
            "use `task regression` and a combiner such as `mean`, or name another target",
            roles.task_span,
        )
    return Target(task, present, measure)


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
    return f"is {reason}" if reason and len(table) > 1 else None


def _text_target(table: Table, name: str, roles: Roles, declared: bool) -> Target:
    spellings = table.cells[name].spellings
    if roles.task == "regression" and level_counts(table, name):
        strays = readings(table, name, "number").words
        why = f"has {table.quote(name, strays[0])}" if len(strays) else "is declared categorical"
        raise mistake(
            f"regression needs numbers, and the target `{name}` {why}",
            f"`{cause}` is for regression: remove or replace it, or name another target"
            if (cause := _cause_of_task(roles))
            else "use `task classification` and a combiner such as `soft`, or name another target",
            roles.task_span,
        )
    named = roles.positive is not None and word_key(roles.positive.text) in BLANKS_OR_CLASSES
    real = _real_blanks(table, name, declared or named)
    present = spellings.spread([each in real or not is_blank(each) for each in spellings.texts])
    notes = [
        Note(
            "blank class",
            tidy(text),
            f"{shown(tidy(text))} is a class of `{name}`, in {counted(rows, 'row')}; "
            "name it in `missing` if it means that the target is unknown",
        )
        for text, rows in spellings.counts.items()
        if text in real or (is_gap(text) and not is_blank(text))
    ]
    return Target("classification", present, None, real, tuple(sorted(notes)))


def _cause_of_task(roles: Roles) -> str:
    """The words of the spec that imply the task, unless `task` names it."""
    words = roles.task_span.text if roles.task_span else ""
    return "" if words.startswith("task") else words


def _real_blanks(table: Table, name: str, declared: bool) -> frozenset[str]:
    """`NA` is a class only where the spec says so, or where it is one code among codes."""
    words = [it for it in table.cells[name].spellings.texts if word_key(it) in BLANKS_OR_CLASSES]
    if not words or not (others := level_counts(table, name)):
        return frozenset()
    among_codes = are_fellows_of_na(others) and set(others) - {"OK", "NG", "NO", "KO"}
    return frozenset(text for text in words if declared or (among_codes and tidy(text) == "NA"))


def _repeats(table: Table, name: str) -> bool:
    return 2 * len(table.cells[name].spellings.texts) <= max(len(table), FEW_VALUES)


def _are_amounts(measure: NumberColumn, units: Iterable[str]) -> bool:
    """`€3.5M` and `02:31:38` are no labels, however few values they have."""
    return measure.unit in (CLOCK, SHORT_CLOCK) or any(scale_of(unit) != 1 for unit in units)


def _are_numbered_classes(name: str, distinct: NDArray[Any], rows: int) -> bool:
    """Under a name like `label`, whole numbers that count from 0 or 1 with few gaps."""
    if not _CLASS_NAME.search(name) or not 0 < len(distinct) <= min(limits.CLASSES, rows // 2):
        return False
    return bool(distinct[0] in (0, 1) and distinct[-1] <= 1.25 * len(distinct))
