"""A graph of function calls. A job's key comes from its function and arguments, so equal work
is one job within a run, and one cache entry across runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from voteql.digests import digest
from voteql.plugin.definitions import Definition

# A `fit` is counted. A `predict` follows its fit closely, so that the model can be freed. A
# `light` job runs as soon as it can, for the same reason. The rest wait until they are needed.
JobKind = Literal["fit", "predict", "light", "lazy"]


class Owner(Protocol):
    """The model or step that a job is done for."""

    @property
    def key(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def definitions(self) -> tuple[Definition, ...]:
        """Those whose code it runs."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads straight from the table."""


@dataclass(eq=False)
class Sizes:
    """The sizes that a family of nested fits must cover: known once the cache has been asked."""

    key: str
    wanted: set[int] = field(default_factory=set)


SizeRequests = tuple[tuple[Sizes, int], ...]


@dataclass(frozen=True)
class Placeholder:
    """In a job's arguments, the place of another job's value."""

    key: str


class Shards(NamedTuple):
    """Another way to a job's value, in parts that can run in different processes."""

    part: Callable[..., Any]  # (which part, of how many, *the job's arguments)
    whole: Callable[..., Any]  # (the parts' values, *the job's arguments)


@dataclass(eq=False)
class Job:
    key: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    needs: tuple[Job, ...]
    kind: JobKind
    owner: Owner | None
    place: str  # such as "fold 2"
    stored: bool
    asks: SizeRequests
    shards: Shards | None = None


class Graph:
    def __init__(self, provenance: Callable[[Owner | None], str] = lambda owner: "") -> None:
        """`provenance` names the code that an owner's results depend on."""
        self.jobs: dict[str, Job] = {}
        self.inputs: dict[str, Any] = {}
        self.columns: dict[str, str] = {}  # a digest of each that a route or a voter reads
        self.place = ""
        self._provenance = provenance

    def given(self, key: str, value: Any) -> Job:
        self.inputs[key] = value
        return self.jobs.setdefault(key, Job(key, tuple, (), (), "lazy", None, "", False, ()))

    def add(
        self,
        kind: JobKind,
        owner: Owner | None,
        function: Callable[..., Any],
        *arguments: Any,
        stored: bool = False,
        asks: SizeRequests = (),
        shards: Shards | None = None,
    ) -> Job:
        read = [self.columns.get(name) for name in owner.columns] if owner else []
        name = f"{function.__module__}.{function.__qualname__}"
        key = digest(name, arguments, self._provenance(owner), *read)
        if key not in self.jobs:
            needs = tuple(dict.fromkeys(_jobs_in(arguments)))
            placed = substitute(arguments, Job, lambda job: Placeholder(job.key))
            self.jobs[key] = Job(
                key, function, placed, needs, kind, owner, self.place, stored, asks, shards
            )
        return self.jobs[key]


def _jobs_in(value: Any) -> Iterator[Job]:
    if isinstance(value, Job):
        yield value
    elif type(value) in (list, tuple):
        for item in value:
            yield from _jobs_in(item)


def substitute(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, kind):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(substitute(item, kind, change) for item in value)
    return value


def needed(targets: Iterable[Job], known: Callable[[Job], bool]) -> dict[Job, list[Job]]:
    """The jobs behind `targets`, as far as those that are `known`, each with its consumers."""
    consumers: dict[Job, list[Job]] = {target: [] for target in targets}
    pending = list(consumers)
    while pending:
        if not known(job := pending.pop()):
            for need in job.needs:
                if need not in consumers:
                    pending.append(need)
                consumers.setdefault(need, []).append(job)
    return consumers


def in_order(
    targets: Iterable[Job], consumers: Mapping[Job, list[Job]], known: Callable[[Job], bool]
) -> list[Job]:
    """An order that frees models and outputs early: depth first, with consumers pulled forward."""
    order: dict[Job, None] = {}
    waiting = {job: 0 if known(job) else len(job.needs) for job in consumers}
    # Inputs and empty tallies come first, or every output would be held while it waited for them.
    pending = list(targets)[::-1] + [job for job in consumers if not job.needs]
    while pending:
        job = pending[-1]
        if job in order:
            pending.pop()
        elif waiting[job]:
            pending += [need for need in reversed(job.needs) if need not in order]
        else:
            order[pending.pop()] = None
            for consumer in consumers[job]:
                waiting[consumer] -= 1
                follows = consumer.kind == "predict" and job.kind == "fit"
                if follows or (consumer.kind == "light" and not waiting[consumer]):
                    pending.append(consumer)
    return list(order)
