"""The answers of a model that knows other classes than the table, or has them in another order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from voteql.core.decision import Decision, highest
from voteql.core.votes import Array, Gives
from voteql.data.cells.labels import find_label
from voteql.errors import Span, listing, mistake
from voteql.kinds.common.context import Context
from voteql.notes import Note

UNKNOWN = -1


def places_of(labels: Iterable[object], classes: Sequence[str]) -> Array:
    """Where each label is among the table's classes, or UNKNOWN."""
    places = (find_label(str(label), tuple(classes)) for label in labels)
    return np.array([UNKNOWN if place is None else place for place in places], dtype=np.int32)


def aligned(decision: Decision, places: Array, n_classes: int, gives: Gives) -> Decision:
    """A class that the model lacks gets no probability, and the lowest margin.

    One that the table lacks passes its share to the others.
    """
    answers, known = places[decision.prediction], places != UNKNOWN
    if decision.scores is None:
        rejected = decision.rejected | (answers == UNKNOWN)
        return replace(decision, prediction=np.maximum(answers, 0), rejected=rejected)
    floor = decision.scores.min(axis=1, keepdims=True) - 1 if gives == "margins" else 0.0
    scores = np.zeros((len(answers), n_classes)) + floor
    scores[:, places[known]] = decision.scores[:, known]
    if not known.all():
        if gives != "margins":
            scores[:, places[known]] += np.finfo(float).tiny
            scores /= scores.sum(axis=1, keepdims=True)
        answers = np.where(answers == UNKNOWN, highest(scores), answers)
    return replace(decision, prediction=answers.astype(np.int32), scores=scores)


def fit_places(name: str, labels: Iterable[object], context: Context, span: Span) -> Array:
    """The places of a fitted model's labels, of which the table must have some."""
    if context.schema is None or not context.schema.classes:
        return np.empty(0, dtype=np.int32)
    labels, classes = list(map(str, labels)), context.schema.classes
    places = places_of(labels, classes)
    if np.count_nonzero(places != UNKNOWN) < min(2, len(labels), len(classes)):
        message = f"`{name}` answers {listing(labels)}, and the classes here are {listing(classes)}"
        raise mistake(message, "use a model that was fitted for this target", span)
    if foreign := [it for it, place in zip(labels, places, strict=True) if place == UNKNOWN]:
        text = f"`{name}` also knows {listing(foreign)}, which it may not answer here"
        context.notes.append(Note("foreign classes", name, text))
    return places
