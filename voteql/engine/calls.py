"""Doing one job, and keeping what users should hear about it: time, notes and failures."""

from __future__ import annotations

import contextvars
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from voteql.engine.jobs import Job, Result, Sizes, substitute
from voteql.errors import RunError, VoteQLError
from voteql.threads import Cancelled

_notes: contextvars.ContextVar[set[str] | None] = contextvars.ContextVar("notes", default=None)


@dataclass(frozen=True)
class Done:
    """A value, with the story of all the work behind it. The cache keeps that too."""

    value: Any
    seconds: Mapping[str, float] = field(default_factory=dict)  # by the key of each fit
    notes: frozenset[tuple[str, str]] = frozenset()  # (the key of a node, text)


@dataclass(frozen=True)
class Call:
    """A job without its graph, ready to be sent to another process."""

    key: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    needs: tuple[str, ...]
    timed: bool
    subject: str
    failure: str  # how to start the message if it fails

    @staticmethod
    def of(job: Job) -> Call:
        verb = "fitting" if job.kind == "fit" else "running"
        what = f"`{job.node.text}` failed while {verb}" if job.node else "the run failed"
        return Call(
            job.key,
            job.function,
            substitute(job.arguments, Sizes, lambda sizes: tuple(sorted(sizes.wanted))),
            tuple(need.key for need in job.needs),
            job.kind == "fit",
            job.node.key if job.node else "",
            f"{what} in {job.place}" if job.place else what,
        )

    def __call__(self, *inputs: Done) -> Done:
        values = {key: done.value for key, done in zip(self.needs, inputs, strict=True)}
        arguments = substitute(self.arguments, Result, lambda result: values[result.key])
        noted: set[str] = set()
        previous, start = _notes.set(noted), time.perf_counter()
        try:
            value = self.function(*arguments)
        except (Cancelled, VoteQLError):
            raise
        except Exception as failure:
            cause = str(failure).strip() or type(failure).__name__
            raise RunError(f"{self.failure}: {cause}") from failure
        finally:
            _notes.reset(previous)
        seconds = {self.key: time.perf_counter() - start} if self.timed else {}
        for done in inputs:
            seconds |= done.seconds
        notes = frozenset((self.subject, text) for text in noted)
        return Done(value, seconds, notes.union(*(done.notes for done in inputs)))


def note(text: str) -> None:
    """Tell the user something about the model whose job is running."""
    if (notes := _notes.get()) is not None:
        notes.add(text)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        route_warnings()
        yield


def route_warnings() -> None:
    """A warning inside a job becomes a note on its model; any other is shown as before."""
    show = warnings.showwarning

    def route(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if _notes.get() is None:
            show(message, category, *place, **more)
        elif not issubclass(category, DeprecationWarning | ResourceWarning):
            note("warned: " + " ".join(str(message).strip().split("\n\n")[0].split()))

    if getattr(show, "__module__", None) != __name__:
        warnings.showwarning = route
    warnings.simplefilter("always", UserWarning)
    warnings.simplefilter("always", RuntimeWarning)
