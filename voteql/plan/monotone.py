"""The option `monotone`: which columns may only raise, or only lower, a learner's answer."""

from __future__ import annotations

from dataclasses import replace

from voteql.data.schema import Schema
from voteql.kinds.common.config import Config
from voteql.kinds.common.context import Context
from voteql.notes import Note
from voteql.plan.preparation import Upstream
from voteql.plugin.definitions import Learner
from voteql.plugin.options import MONOTONE, OptionError

_CURES = {
    "category": "give its levels an order with `ordinal`, or declare it `numeric`",
    "date": "`derive` a number from it, such as the days since another date",
}


def with_directions(
    context: Context, config: Config[Learner], upstream: Upstream
) -> Config[Learner]:
    """Checked, and turned to be about the second of two classes, as a learner reads them."""
    directions = config.options.get(MONOTONE.name)
    if MONOTONE not in config.definition.options or not directions:
        return config
    for column in directions:
        if not upstream.reaches(column):
            message = f"the column `{column}` does not reach `{config.name}`"
            cure = "constrain a model that sees it before it is left out or mixed"
            raise OptionError(MONOTONE.name, message, cure)
    if (schema := context.schema) is None:
        return config
    _check_against(schema, directions)
    if not schema.classes:
        return config
    meaning = f"the probability of `{schema.classes[schema.voted_class]}`"
    text = f"`monotone` is about {meaning}; `positive` names the other class"
    context.notes.append(Note("monotone", "", text))
    if schema.voted_class == 0:
        directions = {column: -direction for column, direction in directions.items()}
    return replace(config, options=config.options | {MONOTONE.name: directions})


def _check_against(schema: Schema, directions: dict[str, int]) -> None:
    if len(schema.classes) > 2:
        message = f"`monotone` needs a value or two classes, and there are {len(schema.classes)}"
        cure = "leave it out; or, if the classes are ordered numbers, write `task regression`"
        raise OptionError(MONOTONE.name, message, cure)
    for column in schema.columns:
        if column.name in directions and [it.kind for it in column.features] != ["number"]:
            message = f"`monotone` needs a number, and `{column.name}` is a {column.kind} column"
            raise OptionError(MONOTONE.name, message, _CURES.get(column.kind, "leave it out"))
