"""Notes: what a user should hear that is no mistake."""

from __future__ import annotations

import contextvars
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Note:
    """Notes with one topic and subject say the same thing, though their figures may differ."""

    topic: str  # such as "stopped early"
    subject: str  # the column, file or model that it is about; empty for the whole run
    text: str


def once_each(notes: Iterable[Note]) -> tuple[Note, ...]:
    """The first note on each topic and subject."""
    first: dict[tuple[str, str], Note] = {}
    for each in notes:
        first.setdefault((each.topic, each.subject), each)
    return tuple(first.values())


def texts(notes: Iterable[Note]) -> tuple[str, ...]:
    return tuple(each.text for each in once_each(notes))


_listener: contextvars.ContextVar[tuple[str, set[Note]] | None] = contextvars.ContextVar(
    "listener", default=None
)


def note(topic: str, text: str) -> None:
    """Tell the user something about the model being fitted; `text` follows that model's name.

    A topic is reported once for each model, however many folds and members raise it.
    """
    if listener := _listener.get():
        subject, notes = listener
        notes.add(Note(topic, subject, text))


@contextmanager
def collecting(subject: str) -> Iterator[set[Note]]:
    """Gathers what `note` is told inside the block, as notes about `subject`."""
    notes: set[Note] = set()
    previous = _listener.set((subject, notes))
    try:
        yield notes
    finally:
        _listener.reset(previous)


def is_collecting() -> bool:
    return _listener.get() is not None
