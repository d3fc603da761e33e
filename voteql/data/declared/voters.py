"""Columns that hold another system's answers."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql import limits
from voteql.core.votes import Task
from voteql.data.cells.labels import merge_spellings
from voteql.data.cells.quantities import is_number
from voteql.data.columns.column import UNSEEN, coded, level_codes, measured
from voteql.data.columns.kinds import kind_of, level_counts, typed_column
from voteql.data.columns.notation import has_fractions
from voteql.data.columns.readings import readings
from voteql.data.roles import Mention, Roles, offer_task
from voteql.data.schema import Column, Schema
from voteql.data.table import Table
from voteql.errors import listing, mistake


def labels_of_voters(table: Table, roles: Roles) -> tuple[Task, Counter[str]]:
    """The task, and the votes for each class, where there is no target to tell them."""
    labelling = [each.text for each in roles.voters if not _is_continuous(table, each.text)]
    if roles.task == "regression" or (roles.task is None and not labelling):
        return "regression", Counter()
    if not labelling:
        return "classification", Counter({"0": 1, "1": 1})
    spelt = sum((level_counts(table, name) for name in labelling), Counter[str]())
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


def voter_column(
    table: Table, mention: Mention, schema: Schema, roles: Roles, notes: list[str]
) -> Column:
    name = mention.text
    numeric = kind_of(table, name) == "number"
    if schema.task == "regression":
        if not numeric and level_counts(table, name):
            raise mistake(
                f"regression needs numbers, and the voter `{name}` holds text",
                "name a column of predicted values",
                mention.span,
            )
        return typed_column(table, name, "number", roles)
    if not _is_continuous(table, name) or (
        schema.classes and UNSEEN not in level_codes(table, name, schema.classes)
    ):
        return Column(name, "category")
    if len(schema.classes) > 2:
        raise mistake(
            f"the voter `{name}` holds fractions, and one probability cannot cover "
            f"{len(schema.classes)} classes",
            _or_regression(f"name a column of the labels {listing(schema.classes)}", schema),
            mention.span,
        )
    if schema.positive is not None:
        notes.append(
            f"`{name}` is read as the probability of `{schema.classes[schema.positive]}`; "
            "`positive` names the other class"
        )
    return typed_column(table, name, "number", roles)


def votes_of(
    table: Table, name: str, voter: Column, schema: Schema, notes: list[str]
) -> NDArray[Any]:
    if voter.kind == "category":
        votes = coded(table, name, schema.classes)
        if (unknown := votes == UNSEEN).any():
            cure = f"the classes are {listing(schema.classes)}; a blank cell is an abstention"
            raise mistake(
                f"the voter `{name}` answers {table.quote(name, int(unknown.argmax()))}, "
                "which is not a class",
                _or_regression(cure, schema) if kind_of(table, name) == "number" else cure,
            )
        return votes
    votes = measured(table, name, voter, notes)
    if schema.task == "regression":
        return votes
    if percentages := readings(table, name, "number").units.get("%", np.empty(0)).tolist():
        votes = votes.copy()
        votes[percentages] /= 100
    if (outside := (votes < 0) | (votes > 1)).any():
        raise mistake(
            f"the voter `{name}` answers {table.quote(name, int(outside.argmax()))}, "
            "which is not a probability",
            _or_regression("give probabilities from 0 to 1, or labels", schema),
        )
    return votes


def _or_regression(cure: str, schema: Schema) -> str:
    return offer_task("regression", cure) if all(map(is_number, schema.classes)) else cure


def _is_continuous(table: Table, name: str) -> bool:
    if kind_of(table, name) != "number":
        return False
    read = readings(table, name, "number")
    return "%" in read.units or has_fractions(read.either)
