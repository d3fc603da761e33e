"""Made-up rows. A model file keeps its answers to them, and must give the same when opened."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.schema import Column, Schema
from voteql.fitted.formats import checked_fields, dict_of, floats
from voteql.kinds.common.fitted import parts_of, walk
from voteql.kinds.generator import Generated
from voteql.kinds.learner import Fitted, Piped, through
from voteql.kinds.stack import Routed, Stacked, stacked
from voteql.stored import require

_ROWS = 24
_TOLERANCE = 1e-6  # some libraries predict in single precision
_YEAR = 365 * 86_400
_FIELDS = {
    "X": floats(2),
    "conditions": dict_of(floats(1)),
    "voters": dict_of(floats(1)),
    "answers": floats(3),
}


def record(model: Fitted, schema: Schema) -> dict[str, Any]:
    """Made-up rows with the model's answers, as plain data."""
    table = _made_up(model, schema)
    frame = Frame.of(table)
    with _quietly():
        try:
            rows, answers = _steady_answers(model, frame)
        except Exception:
            # A learner may refuse odd values, such as negative counts: keep the rows it takes.
            rows, answers = np.empty(0, dtype=int), np.empty((0, 0, 0))
            with suppress(Exception):
                usable = [row for row in range(_ROWS) if _takes(model, frame.take(np.array([row])))]
                rows, answers = _steady_answers(model, frame.take(np.array(usable)))
    return {
        "X": table.X[rows],
        "conditions": {name: cells[rows] for name, cells in table.conditions.items()},
        "voters": {name: cells[rows] for name, cells in table.voters.items()},
        "answers": answers,
    }


def still_holds(recorded: Any, model: Fitted, schema: Schema) -> bool:
    """Whether the answers are as recorded. Raises anything, if either of them is unsound."""
    fields = checked_fields(recorded, _FIELDS)
    expected = fields.pop("answers")
    table = Dataset(**fields)
    columns = (table.conditions, schema.conditions), (table.voters, schema.voters)
    require(
        len(table) <= _ROWS
        and table.X.shape[1] == len(schema.features)
        and all(stored.keys() == {it.name for it in known} for stored, known in columns),
        "its columns do not match their description",
    )
    if not len(table):
        return True
    with _quietly():
        found = np.array([_summary(each) for each in _decisions(model, Frame.of(table))])
        if found.shape != expected.shape:
            return False
        typical = np.median(np.abs(expected), axis=2, keepdims=True)
        return bool((abs(found - expected) <= _TOLERANCE * (abs(expected) + typical)).all())


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def _takes(model: Fitted, frame: Frame) -> bool:
    try:
        list(_decisions(model, frame))
    except Exception:
        return False
    return True


def _steady_answers(model: Fitted, frame: Frame) -> tuple[Array, Array]:
    """Without the rows on which a last digit could change some part's winner."""
    decisions = list(_decisions(model, frame))
    answers = np.array([_summary(decision) for decision in decisions])
    steady = np.isfinite(answers).all(axis=(0, 1))
    for decision in decisions:
        if decision.scores is not None:
            gaps = decision.scores.max(axis=1, keepdims=True) - decision.scores
            steady &= ~((gaps > 0) & (gaps < _TOLERANCE)).any(axis=1)
    if steady.any() and not steady.all():
        # Asked again as a reader will ask, in case a learner's answers depend on their batch.
        return _steady_answers(model, frame.take(np.flatnonzero(steady)))
    return frame.rows[steady], answers[:, :, steady]


def _decisions(model: Fitted, frame: Frame) -> Iterator[Decision]:
    """Every part answers every row, so a seldom used branch is checked like any other.

    Saved answers are in this order and of this form, so neither can change.
    """
    if not isinstance(model, Piped):
        yield model.decide(frame)
    match model:
        case Piped():
            frame = through(frame, model.transformers)
            yield model.model.decide(frame)
            # Far from its training rows a scaled model is certain, which would hide a change.
            yield from _decisions(model.model, frame.through(_Clipped()))
        case Stacked():
            for member in model.members:
                yield from _decisions(member, frame)
            answers = [member.decide(frame) for member in model.members]
            passed, passes = (
                through(frame, model.transformers or ()),
                model.transformers is not None,
            )
            inputs = stacked(model.name, model.options, model.n_classes, answers, passed, passes)
            yield from _decisions(model.meta, inputs)
        case _:
            for part in parts_of(model)[: 1 if isinstance(model, Generated) else None]:
                yield from _decisions(part, frame)


class _Clipped:
    def transform(self, X: Array) -> Array:
        return np.clip(X, -1, 1)


def _summary(decision: Decision) -> Array:
    """(3, rows): the prediction, whether it is rejected, and one number for all the scores."""
    scores = np.zeros((len(decision.rejected), 1)) if decision.scores is None else decision.scores
    mixed = (scores * np.linspace(1, 2, scores.shape[1])).sum(axis=1)
    prediction, mixed = np.where(decision.rejected, 0, [decision.prediction, mixed])
    return np.array([prediction, decision.rejected, mixed], dtype=float)


def _made_up(model: Fitted, schema: Schema) -> Dataset:
    random = np.random.default_rng(0)
    # The schema holds no ranges, so the rows spread over the magnitudes that tables have.
    magnitudes = np.linspace(-1, 4, _ROWS)

    def cells(column: Column, likely: Sequence[float] = ()) -> Array:
        if column.kind == "category":
            values = random.integers(-1, len(column.levels), _ROWS).astype(float)
        elif column.kind == "date":
            values = np.floor(random.uniform(20, 60, _ROWS) * _YEAR)
        else:
            values = 10 ** (magnitudes + random.uniform(-1, 1, _ROWS))
            values[1::4] *= random.choice([-1, 1], _ROWS)[1::4]
            values[2::4] = random.integers(2, size=_ROWS)[2::4]
        if len(likely):
            values[::2] = (random.choice(likely, _ROWS) + random.integers(-1, 2, _ROWS))[::2]
        values[random.choice(range(3, _ROWS, 4), 2)] = np.nan
        return values

    def votes(column: Column) -> Array:
        if not schema.classes:
            return cells(column)
        labels = column.kind == "category"
        values = (
            random.integers(len(schema.classes), size=_ROWS) if labels else random.random(_ROWS)
        )
        return np.where(random.random(_ROWS) < 0.2, np.nan, values)

    routes = (part for part in walk(model) if isinstance(part, Routed))
    tests = {test: None for route in routes for it in route.conditions for test in it.walk()}
    conditions = {
        column.name: cells(
            column, [v for it in tests if it.column == column.name for v in it.values]
        )
        for column in schema.conditions
    }
    X = np.array([cells(column) for column in schema.features]).reshape(-1, _ROWS).T
    table = Dataset(X, conditions=conditions)
    return replace(table, voters={column.name: votes(column) for column in schema.voters})
