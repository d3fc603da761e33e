"""Made-up rows. A model file keeps its answers to them, and must give the same when opened."""

from __future__ import annotations

import logging
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.crowd import Crowd
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.own_columns import OwnColumn
from voteql.data.schema import Schema
from voteql.kinds.common.fitted import Fitted
from voteql.stored import Stored, is_array, require
from voteql.texts import Texts

Ask = Callable[[Frame], list[Decision]]

_ROWS = 24
_CROWD_VOTERS = 8
_TOLERANCE = 1e-6  # some libraries predict in single precision
_YEAR = 365 * 86_400
# Model files hold the answers to these, so they never change.
_TEXTS = (
    "It is not the best one, but I love it!",
    "Very good, and 2 of them for a new home in the city",
    "Très bien, no es para mí, nicht gut. Это не так",
    "这个不是很好，我的です",
)


@dataclass(frozen=True)
class Probes(Stored):
    X: Array
    conditions: dict[str, Array]
    voters: dict[str, Array]
    answers: Array  # (parts, 3, rows), as `_summary` gives them
    guests: dict[str, Probes] = field(default_factory=dict)  # the rows as saved members read them
    typical: bool = False  # the model refused stranger rows, so only it is asked, and as it is

    def check(self) -> None:
        columns = (*self.conditions.values(), *self.voters.values())
        require(
            is_array(self.X, None, None, finite=False)
            and len(self.X) <= _ROWS
            and all(is_array(cells, len(self.X), finite=False) for cells in columns)
            and is_array(self.answers, None, None, None),
            "its made-up rows are unsound",
        )


def record(model: Fitted, schema: Schema) -> Probes:
    for typical in (False, True):
        table = made_up(model, schema, typical)
        rows, answers = _answers(partial(_asked, model, typical), _frame(table, schema))
        if len(rows):
            break
    else:
        text = "the model answers no made-up row, so its file cannot check its answers when opened"
        logging.getLogger("voteql").warning(text)
    return replace(_stored(table[rows], answers), typical=typical)


def _asked(model: Fitted, typical: bool, frame: Frame) -> list[Decision]:
    return [model.decide(frame)] if typical else list(model.probe(frame))


def _answers(ask: Ask, frame: Frame) -> tuple[Array, Array]:
    """A learner may refuse odd values, such as negative counts: keep the rows that it takes."""
    with _quietly():
        with suppress(Exception):
            return _steady_answers(ask, frame)
        with suppress(Exception):
            usable = [row for row in range(_ROWS) if _takes(ask, frame.take(np.array([row])))]
            return _steady_answers(ask, frame.take(np.array(usable)))
    return np.empty(0, dtype=int), np.empty((0, 0, 0))


def _stored(table: Dataset, answers: Array) -> Probes:
    guests = {key: _stored(each, answers[:0]) for key, each in table.guests.items()}
    return Probes(table.X, dict(table.conditions), dict(table.voters), answers, guests)


def _restored(probes: Probes, schema: Schema) -> Dataset:
    columns = (probes.conditions, schema.conditions), (probes.voters, _voters(schema))
    require(
        probes.X.shape[1] == len(schema.features)
        and all(stored.keys() == {it.name for it in known} for stored, known in columns),
        "its columns do not match their description",
    )
    return Dataset(
        probes.X,
        conditions=probes.conditions,
        voters=probes.voters,
        texts=_texts(schema),
        guests={it.key: _restored(probes.guests[it.key], it.schema) for it in schema.guests},
        own=_own(probes.X, schema),
    )


def still_holds(probes: Probes, model: Fitted, schema: Schema) -> bool:
    """Whether the answers are as recorded. Raises anything, if either of them is unsound."""
    table, expected = _restored(probes, schema), probes.answers
    if not len(table):
        return True
    with _quietly():
        found = np.array([*map(_summary, _asked(model, probes.typical, _frame(table, schema)))])
        if found.shape != expected.shape:
            return False
        typical = np.median(np.abs(expected), axis=2, keepdims=True)
        return bool((abs(found - expected) <= _TOLERANCE * (abs(expected) + typical)).all())


def _voters(schema: Schema) -> tuple[Column, ...]:
    """Of a long table's, only the first few vote."""
    if (crowd := schema.crowd) is None:
        return schema.voters
    return tuple(replace(crowd.label, name=name) for name in crowd.voters[:_CROWD_VOTERS])


def _frame(table: Dataset, schema: Schema) -> Frame:
    if schema.crowd is None:
        return Frame.of(table)
    cells = np.column_stack([table.voters[voter.name] for voter in _voters(schema)])
    return Frame.of(replace(table, crowd=Crowd.of_columns(schema.crowd.voters, cells)))


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def _takes(ask: Ask, frame: Frame) -> bool:
    try:
        ask(frame)
    except Exception:
        return False
    return True


def _steady_answers(ask: Ask, frame: Frame) -> tuple[Array, Array]:
    """Without the rows on which a last digit could change some part's winner."""
    decisions = ask(frame)
    answers = np.array([_summary(decision) for decision in decisions])
    steady = np.isfinite(answers).all(axis=(0, 1))
    for decision in decisions:
        if decision.scores is not None:
            gaps = decision.scores.max(axis=1, keepdims=True) - decision.scores
            steady &= ~((gaps > 0) & (gaps < _TOLERANCE)).any(axis=1)
    if steady.any() and not steady.all():
        # Asked again as a reader will ask, in case a learner's answers depend on their batch.
        return _steady_answers(ask, frame.take(np.flatnonzero(steady)))
    return frame.rows[steady], answers[:, :, steady]


def _summary(decision: Decision) -> Array:
    """(3, rows): the prediction, whether it is rejected, and one number for all the scores."""
    scores = np.zeros((len(decision.rejected), 1)) if decision.scores is None else decision.scores
    mixed = (scores * np.linspace(1, 2, scores.shape[1])).sum(axis=1)
    prediction, mixed = np.where(decision.rejected, 0, [decision.prediction, mixed])
    return np.array([prediction, decision.rejected, mixed], dtype=float)


def _texts(schema: Schema) -> dict[str, Texts]:
    return {
        column.name: Texts.of(_TEXTS, made_up=True)
        for column in schema.features
        if column.kind == "text"
    }


def _own(X: Array, schema: Schema) -> dict[str, OwnColumn]:
    """Raw cells that stand for those of `X`."""
    features = {it.name: (it, cells) for it, cells in zip(schema.features, X.T, strict=True)}
    own = {}
    for name, numbers in schema.own:
        column, cells = features.get(name, (None, np.zeros(len(X))))
        if not numbers:
            words = column.levels if isinstance(column, CategoryColumn) else _TEXTS
            cells = np.array(words, dtype=object)[(np.nan_to_num(cells) % len(words)).astype(int)]
        own[name] = OwnColumn.of(cells)
    return own


def made_up(model: Fitted, schema: Schema, typical: bool) -> Dataset:
    """Unless `typical`, the rows spread over all the magnitudes that tables have."""
    random = np.random.default_rng(0)
    summaries = {it.name: it for it in schema.summary.columns} if typical and schema.summary else {}
    magnitudes = np.linspace(-1, 4, _ROWS)

    def cells(column: Column, likely: Sequence[float] = ()) -> Array:
        if (summary := summaries.get(column.name)) and summary.marks and column.kind != "text":
            return random.choice(summary.marks, _ROWS)
        if isinstance(column, CategoryColumn):
            values = random.integers(-1, len(column.levels), _ROWS).astype(float)
        elif column.kind == "text":
            values = random.choice(Texts.of(_TEXTS).cells, _ROWS)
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

    likely: dict[str, list[float]] = defaultdict(list)
    for part in model.walk():
        for name, values in part.boundaries():
            likely[name] += values
    conditions = {column.name: cells(column, likely[column.name]) for column in schema.conditions}
    X = np.array([cells(column) for column in schema.features]).reshape(-1, _ROWS).T
    guests = {guest.key: made_up(model, guest.schema, typical) for guest in schema.guests}
    own = _own(X, schema)
    table = Dataset(X, conditions=conditions, texts=_texts(schema), guests=guests, own=own)
    return replace(table, voters={column.name: votes(column) for column in _voters(schema)})
