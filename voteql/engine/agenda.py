"""What a run has to do: the jobs that the cache lacks, and the modules that they need."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Sequence

from voteql.engine.cache import Cache
from voteql.engine.calls import JobResult
from voteql.engine.jobs import Graph, Job, in_order, needed
from voteql.errors import mistake

Progress = Callable[[int, int], None]  # fits done, and fits to do


class Agenda:
    """The jobs that must be run or loaded for `targets`."""

    def __init__(self, graph: Graph, targets: Sequence[Job], cache: Cache | None) -> None:
        self.inputs, self.targets, self.cache = graph.inputs, targets, cache
        self.cached: set[Job] = set()

        def known(job: Job) -> bool:
            if job.stored and cache and job.key in cache:
                self.cached.add(job)
            return job in self.cached

        self.consumers = needed(targets, known)
        self.order = in_order(targets, self.consumers, self.cached.__contains__)
        self.to_run = [job for job in self.order if job not in self.cached]
        self.fits = [job for job in self.to_run if job.kind == "fit"]
        for job in self.to_run:
            for sizes, size in job.asks:
                sizes.wanted.add(size)

    @property
    def modules(self) -> list[str]:
        owners = {job.owner for job in self.fits if job.owner}
        definitions = (definition for owner in owners for definition in owner.definitions)
        return sorted({module for definition in definitions for module in definition.modules})

    def ready_made(self, job: Job) -> JobResult | None:
        if job.key in self.inputs:
            return JobResult(self.inputs[job.key])
        return self.cache.load(job.key) if self.cache and job in self.cached else None

    def keep(self, job: Job, done: JobResult) -> None:
        if self.cache and job.stored and job not in self.cached:
            self.cache.store(job.key, done)


def import_modules(modules: Iterable[str]) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as failure:
            cure = "install it, or use another learner"
            raise mistake(f"cannot import `{module}`: {failure}", cure) from None
