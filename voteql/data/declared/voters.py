"""Columns that hold another system's answers."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql import limits
from voteql.core.votes import Task
from voteql.data.cells.labels import find_label, merge_spellings
from voteql.data.cells.quantities import is_number, read_quantity
from voteql.data.columns.category import UNSEEN, CategoryColumn, level_counts
from voteql.data.columns.column import UNREADABLE, Column
from voteql.data.columns.kinds import kind_of
from voteql.data.columns.number import NumberColumn, measure_column
from voteql.data.columns.readings import has_fractions, readings
from voteql.data.declared.answer_columns import model_of, named_class, probability_columns
from voteql.data.roles import Mention, Roles, offer_task
from voteql.data.schema import Schema
from voteql.data.table import Table
from voteql.errors import Diagnostic, listing, mistake
from voteql.notes import Note

_AFFIRMATIVE = ("1", "yes", "y", "t", "positive", "pos")  # `true` is found as 1
_NEGATIVE = ("0", "-1", "no", "n", "f", "negative", "neg")


def labels_of_voters(table: Table, roles: Roles) -> tuple[Task, Counter[str]]:
    """The task, and the votes for each class, where there is no target to tell them."""
    models = {it: own for it, own in probability_columns(table.names).items() if len(own) > 1}
    names = [each.text for each in roles.voters]
    named = Counter({label: 1 for name in names for label in models.get(model_of(name), ())})
    labelling = [it for it in names if model_of(it) not in models and not _is_continuous(table, it)]
    if roles.task == "regression" or (roles.task is None and not labelling and not named):
        return "regression", Counter()
    if not labelling and not named:
        return "classification", Counter({"0": 1, "1": 1})
    spelt = sum((level_counts(table, name) for name in labelling), named)
    votes: Counter[str] = Counter()
    for spelling, label in merge_spellings(spelt).items():
        votes[label] += spelt[spelling]
    if not 0 < len(votes) <= limits.CLASSES:
        raise mistake(
            f"the voters give {len(votes):,} different labels, "
            f"and there must be from 1 to {limits.CLASSES:,}",
            "check that `column[...]` names columns of predicted labels",
            roles.task_span,
        )
    return "classification", votes


def with_voters(schema: Schema, table: Table, roles: Roles) -> Schema:
    """How a voter is read depends on the classes, so the schema must have those."""
    models = {
        model: own
        for model, own in probability_columns(table.names).items()
        if any(find_label(label, schema.classes) is not None for label in own)
    }
    voters: dict[str, NumberColumn | CategoryColumn] = {}
    for mention in roles.voters:
        if model_of(mention.text) in models:
            names = models[mention.text].values() if mention.text in models else [mention.text]
            voters |= {name: measure_column(table, name, roles) for name in names}
        else:
            voters[mention.text] = _voter(table, mention, schema, roles)
    schema = replace(schema, voters=tuple(voters.values()))
    if schema.positive is None:
        return schema
    voted = schema.positive if roles.positive else _affirmative(schema.classes, schema.positive)
    schema = replace(schema, voted_class=voted)
    numbers = (name for name, voter in voters.items() if voter.kind == "number")
    if not (unsaid := [name for name in numbers if named_class(name, schema.classes) is None]):
        return schema
    text = (
        f"{listing(unsaid)} {'is' if len(unsaid) == 1 else 'are'} read as the probability of "
        f"`{schema.classes[voted]}`; `positive` names the other class"
    )
    return replace(schema, notes=(*schema.notes, Note("probability", "", text)))


def _affirmative(classes: tuple[str, ...], otherwise: int) -> int:
    for yes in (0, 1):
        found = find_label(classes[yes], _AFFIRMATIVE), find_label(classes[1 - yes], _NEGATIVE)
        if None not in found:
            return yes
    return otherwise


def _voter(
    table: Table, mention: Mention, schema: Schema, roles: Roles
) -> NumberColumn | CategoryColumn:
    name = mention.text
    numeric = kind_of(table, name) == "number"
    if schema.task == "regression":
        if not numeric and level_counts(table, name):
            raise mistake(
                f"regression needs numbers, and the voter `{name}` holds text",
                "name a column of predicted values",
                mention.span,
            )
        return measure_column(table, name, roles)
    if not _is_continuous(table, name) or (
        any(map(_is_fraction, schema.classes)) and UNSEEN not in _labels(table, name, schema)
    ):
        return CategoryColumn(name)
    if len(schema.classes) > 2:
        cure = f"name a column of the labels {listing(schema.classes)}, or give `NAME.p_<class>`"
        raise mistake(
            f"the voter `{name}` holds fractions, and one probability cannot cover "
            f"{len(schema.classes)} classes",
            _or_regression(cure, schema),
            mention.span,
        )
    return measure_column(table, name, roles)


def votes_of(table: Table, name: str, voter: Column, schema: Schema) -> NDArray[Any]:
    """Class indexes, probabilities or values, with `UNREADABLE` for any other answer."""
    if voter.kind == "category":
        votes = _labels(table, name, schema)
        return np.where(votes == UNSEEN, UNREADABLE, votes)
    votes = voter.read_all(table, name)
    if schema.classes and (outside := (votes < 0) | (votes > 1)).any():
        return np.where(outside, UNREADABLE, votes)
    return votes


def bad_vote(table: Table, name: str, row: int, voter: Column, schema: Schema) -> Diagnostic:
    if not schema.classes:
        return voter.complaint(table, name, row)
    wanted, cure = "probability", "give probabilities from 0 to 1, or labels"
    if voter.kind == "category":
        wanted = "class"
        cure = f"the classes are {listing(schema.classes)}; a blank cell is an abstention"
    return Diagnostic(
        f"the voter `{name}` answers {table.quote(name, row)}, which is not a {wanted}",
        _or_regression(cure, schema) if is_number(table.cells[name].at(row)) else cure,
    )


def _labels(table: Table, name: str, schema: Schema) -> NDArray[Any]:
    return CategoryColumn(name, levels=schema.classes).read_all(table, name)


def _or_regression(cure: str, schema: Schema) -> str:
    return offer_task("regression", cure) if all(map(is_number, schema.classes)) else cure


def _is_continuous(table: Table, name: str) -> bool:
    if kind_of(table, name) != "number":
        return False
    read = readings(table, name, "number")
    return "%" in read.units or has_fractions(read.either)


def _is_fraction(label: str) -> bool:
    point, comma, unit = read_quantity(label)
    return unit == "%" or point % 1 > 0 or comma % 1 > 0
