"""Models from elsewhere: opening those that a spec names, and keeping them off their own rows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voteql import limits
from voteql.core.votes import Task
from voteql.data.dataset import Dataset
from voteql.data.roles import Mention
from voteql.data.schema import Guest, Schema
from voteql.errors import VoteQLError, mistake
from voteql.kinds.common.context import Guests, SavedModel
from voteql.kinds.common.node import Node
from voteql.kinds.estimator import is_frozen, known_columns
from voteql.kinds.saved import SavedNode
from voteql.language import syntax
from voteql.mistakes import Mistakes
from voteql.plan.draft import Draft, draft
from voteql.plan.problem import Problem
from voteql.plan.survey import saved_files

if TYPE_CHECKING:
    from voteql.data.table import Table

_MOSTLY = 0.5


def drafted_with(
    spec: syntax.Spec,
    models: Mapping[str, Any] | None = None,
    task: Task | None = None,
    seed: int | None = None,
) -> Draft:
    return draft(spec, task, seed, _guests_of(spec, models))


def _guests_of(spec: syntax.Spec, models: Mapping[str, Any] | None) -> Guests:
    files = list(dict.fromkeys(saved_files(spec)))
    if len(files) > limits.SAVED_MODELS:
        message = f"the spec names more than the limit of {limits.SAVED_MODELS} saved models"
        raise mistake(message, "use fewer, or join their predictions", files[-1].span)
    folder = Path(spec.span.source.name).parent
    saved = Mistakes.each(lambda file: _opened(folder, file), files)
    written = {part.name.text for part in spec.walk() if isinstance(part, syntax.Name)}
    for name, estimator in (models or {}).items():
        if isinstance(estimator, type) or not hasattr(estimator, "predict"):
            cure = "give an instance of a scikit-learn classifier, regressor or pipeline"
            raise mistake(f"`{name}` in `models` is not an estimator", cure)
        if not hasattr(estimator, "get_params"):
            cure = 'name a VoteQL model by `saved["FILE.vqm"]`; wrap any other in `FrozenEstimator`'
            raise mistake(f"`{name}` in `models` cannot be cloned for each fold", cure)
    return Guests(
        {file.text: model for file, model in zip(files, saved, strict=True)},
        {name: estimator for name, estimator in (models or {}).items() if name in written},
    )


def _opened(folder: Path, file: Mention) -> SavedModel:
    from voteql.modelfile.contents import read_model

    path = folder / Path(file.text).expanduser()
    try:
        trained = read_model(path)
    except VoteQLError as error:
        cure = "name a file from `voteql fit`, by its path from the spec's folder"
        placed = (replace(it, span=file.span, help=it.help or cure) for it in error.diagnostics)
        raise VoteQLError(*placed) from None
    if trained.schema.crowd:
        message = f"{file.text} reads votes in long form, so it cannot be a member"
        raise mistake(message, "join its predictions with `--join`", file.span)
    if _depth(trained.schema) >= limits.SAVED_DEPTH:
        message = f"saved models would lie more than the limit of {limits.SAVED_DEPTH} deep"
        raise mistake(message, "name its own saved members here instead", file.span)
    with path.open("rb") as opened:
        key = hashlib.file_digest(opened, "sha256").hexdigest()[:32]
    guest = Guest(key, file.text, trained.schema)
    return SavedModel(guest, trained.fitted, trained.gives, trained.rejects)


def _depth(schema: Schema) -> int:
    return max((1 + _depth(guest.schema) for guest in schema.guests), default=0)


def hosting(guests: Guests, schema: Schema, table: Table) -> Schema:
    """The schema, with what the guests read."""
    if not guests:
        return schema
    from voteql.data.guests import with_guests

    saved = {it.guest.key: it.guest for it in guests.saved.values()}
    known = {name: known_columns(it) for name, it in guests.estimators.items()}
    return with_guests(schema, table, list(saved.values()), known)


def vetted(problem: Problem, nodes: Sequence[Node], scored: Dataset | None) -> Problem:
    """Refuse to score a saved model, or learn from its answers, on rows that it was trained on.

    The problem comes back with a caveat wherever that is partly so, or cannot be known.
    """
    teachers = {
        part.content
        for node in nodes
        for learner in node.walk()
        if learner.inner_split
        for part in learner.walk()
        if isinstance(part, SavedNode)
    }
    caveats = []
    for guest in problem.schema.guests:
        tables = [scored] if scored is not None else []
        if guest.key in teachers and scored is not problem.table:
            tables.append(problem.table)
        shares = [
            it for table in tables for it in _shares_seen(guest.schema, table.guests[guest.key])
        ]
        seen = max(filter(None, shares), default=0.0)
        if seen > _MOSTLY:
            message = (
                f"`{guest.name}` was trained on these rows, so its answers to them are too good"
            )
            raise mistake(
                message, "use rows that it has not seen, or fit its spec here as a member"
            )
        if seen:
            caveats.append(f"{guest.name} was trained on about {seen:.0%} of these rows")
        elif None in shares:
            caveats.append(_unknown(guest.name))
    frozen = [name for name, it in problem.plan.guests.estimators.items() if is_frozen(it)]
    caveats += map(_unknown, frozen)
    return replace(problem, schema=replace(problem.schema, caveats=tuple(caveats)))


def _unknown(name: str) -> str:
    return f"it cannot be known whether {name} was trained on these rows"


def _shares_seen(schema: Schema, table: Dataset) -> Iterator[float | None]:
    yield schema.trained_on.share_seen(table) if schema.trained_on else None
    for guest in schema.guests:
        yield from _shares_seen(guest.schema, table.guests[guest.key])
