"""Doing one job, and keeping what users should hear about it: time, notes and failures."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from voteql.engine.jobs import Job, Placeholder, Shards, Sizes, substitute
from voteql.errors import RunError, VoteQLError
from voteql.notes import Note, collecting, is_collecting, note
from voteql.threads import Cancelled


@dataclass(frozen=True)
class JobResult:
    """A value, with the story of all the work behind it. The cache keeps that too."""

    value: Any
    seconds: Mapping[str, float] = field(default_factory=dict)  # by the key of each fit
    notes: frozenset[Note] = frozenset()  # each about a model, by its key


@dataclass(frozen=True)
class JobCall:
    """A job without its graph, ready to be sent to another process."""

    key: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    needs: tuple[str, ...]
    timed: bool
    subject: str
    failure: str  # how to start the message if it fails

    @staticmethod
    def of(job: Job) -> JobCall:
        verb = "fitting" if job.kind == "fit" else "running"
        what = f"`{job.owner.text}` failed while {verb}" if job.owner else "the run failed"
        return JobCall(
            job.key,
            job.function,
            substitute(job.arguments, Sizes, lambda sizes: tuple(sorted(sizes.wanted))),
            tuple(need.key for need in job.needs),
            job.kind == "fit",
            job.owner.key if job.owner else "",
            f"{what} in {job.place}" if job.place else what,
        )

    def sharded(self, shards: Shards, count: int) -> tuple[list[JobCall], JobCall]:
        """The calls for its parts; and one for the whole, which needs their values last."""
        parts = [
            replace(self, key=f"{self.key}/{at}", function=partial(shards.part, at, count))
            for at in range(count)
        ]
        arguments = [Placeholder(part.key) for part in parts], *self.arguments
        needs = *self.needs, *(part.key for part in parts)
        return parts, replace(self, function=shards.whole, arguments=arguments, needs=needs)

    def __call__(self, *inputs: JobResult) -> JobResult:
        values = {key: done.value for key, done in zip(self.needs, inputs, strict=True)}
        arguments = substitute(self.arguments, Placeholder, lambda place: values[place.key])
        start = time.perf_counter()
        try:
            with collecting(self.subject) as notes:
                value = self.function(*arguments)
        except (Cancelled, VoteQLError):
            raise
        except Exception as failure:
            cause = str(failure).strip() or type(failure).__name__
            raise RunError(f"{self.failure}: {cause}") from failure
        seconds = {self.key: time.perf_counter() - start} if self.timed else {}
        for done in inputs:
            seconds |= done.seconds
        return JobResult(value, seconds, frozenset(notes).union(*(done.notes for done in inputs)))


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        route_warnings()
        yield


def route_warnings() -> None:
    """A library's warning inside a job becomes a note on its model. Others are shown as usual."""
    show = warnings.showwarning

    def route(message: Any, category: type[Warning], file: str, line: int, *more: Any) -> None:
        if not is_collecting():
            show(message, category, file, line, *more)
        elif not issubclass(category, DeprecationWarning | ResourceWarning):
            first_paragraph = " ".join(str(message).strip().split("\n\n")[0].split())
            note(f"warning from {Path(file).name}:{line}", f"warned: {first_paragraph}")

    if getattr(show, "__module__", None) != __name__:
        warnings.showwarning = route  # type: ignore[assignment]
    warnings.simplefilter("always", UserWarning)
    warnings.simplefilter("always", RuntimeWarning)
