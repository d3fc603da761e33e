"""Running a graph: what the cache lacks, in an order that keeps little in memory."""

from __future__ import annotations

import heapq
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voteql.engine.agenda import Agenda, Progress, import_modules
from voteql.engine.cache import Cache, Damaged
from voteql.engine.calls import JobCall, JobResult, warnings_as_notes
from voteql.engine.jobs import Graph, Job
from voteql.errors import mistake
from voteql.notes import note
from voteql.threads import (
    Budget,
    available_cores,
    check_cancelled,
    limit_native_threads,
    single_threaded_blas,
    start_thread,
    working,
)

_LOADING_LEAD = 24  # places in the order


class _Run:
    """Hands out jobs as they become ready, and frees each value after its last use."""

    def __init__(self, agenda: Agenda) -> None:
        self.agenda = agenda
        self.done: dict[Job, JobResult] = {}
        self.left = len(agenda.order)
        self.fits: list[Job] = []
        self._quick: set[Job] = set()
        self._rank = {job: rank for rank, job in enumerate(agenda.order)}
        self._waiting = {job: len(self._needs(job)) for job in agenda.order}
        self._uses = {job: len(consumers) for job, consumers in agenda.consumers.items()}
        for target in agenda.targets:
            self._uses[target] += 1
        self.ready = [rank for job, rank in self._rank.items() if not self._waiting[job]]

    def _needs(self, job: Job) -> tuple[Job, ...]:
        return () if job in self.agenda.cached else job.needs

    def can_take(self) -> bool:
        """Loading outruns adding, so threads may not load far ahead of a quick job in hand."""
        if not self.ready or self.agenda.order[self.ready[0]] not in self.agenda.cached:
            return bool(self.ready)
        return all(self.ready[0] - self._rank[job] < _LOADING_LEAD for job in self._quick)

    def take(self) -> Job:
        job = self.agenda.order[heapq.heappop(self.ready)]
        if job.kind == "light" or job in self.agenda.cached:
            self._quick.add(job)
        return job

    def perform(self, job: Job) -> JobResult:
        done = self.agenda.ready_made(job) or JobCall.of(job)(*(self.done[it] for it in job.needs))
        self.agenda.keep(job, done)
        return done

    def finish(self, job: Job, done: JobResult) -> None:
        self.done[job] = done
        self.left -= 1
        self._quick.discard(job)
        if job.kind == "fit" and job not in self.agenda.cached:
            self.fits.append(job)
        for need in self._needs(job):
            self._uses[need] -= 1
            if not self._uses[need]:
                del self.done[need]
        for consumer in self.agenda.consumers[job]:
            self._waiting[consumer] -= 1
            if not self._waiting[consumer]:
                heapq.heappush(self.ready, self._rank[consumer])


def run_inline(graph: Graph, target: Job) -> Any:
    """The value of a small graph, worked out on this thread, inside another job."""
    run = _Run(Agenda(graph, [target], None))
    while run.left:
        check_cancelled()
        job = run.take()
        run.finish(job, run.perform(job))
    for each in run.done[target].notes:
        note(each.topic, each.text)
    return run.done[target].value


@dataclass
class Engine:
    jobs: int
    cache: Cache | None = None
    client: Any = None  # of dask.distributed
    progress: Progress | None = None
    fitted: set[Job] = field(default_factory=set)

    def run(self, graph: Graph, targets: Sequence[Job]) -> Mapping[Job, JobResult]:
        try:
            return self._run(graph, targets)
        finally:
            if self.cache:
                self.cache.trim()

    def _run(self, graph: Graph, targets: Sequence[Job]) -> Mapping[Job, JobResult]:
        while True:
            agenda = Agenda(graph, targets, self.cache)
            try:
                if self.client is None or not agenda.fits:
                    return self._on_threads(agenda)
                from voteql.engine.cluster import run_on_cluster

                done = run_on_cluster(agenda, self.client, self.progress)
                self.fitted.update(agenda.fits)
                return done
            except Damaged:
                continue  # the cache has forgotten that entry, so the next agenda recomputes it

    def _on_threads(self, agenda: Agenda) -> Mapping[Job, JobResult]:
        # Before any thread starts: an import can load a native thread pool that must be limited.
        import_modules(agenda.modules)
        run, budget, changed = _Run(agenda), Budget(self.jobs), threading.Condition()
        failures: list[BaseException] = []

        def over() -> bool:
            return not run.left or budget.cancelled

        def step() -> None:
            with changed:
                changed.wait_for(lambda: run.can_take() or over())
                if over():
                    return
                job = run.take()
            with working(budget):
                done = run.perform(job)
            with changed:
                run.finish(job, done)
                changed.notify_all()

        def work() -> None:
            try:
                limit_native_threads()
                while not over():
                    step()
            except BaseException as failure:
                with changed:
                    failures.append(failure)
                    budget.cancelled = True
                    changed.notify_all()
            finally:
                finished.set()

        finished = threading.Event()
        with single_threaded_blas, warnings_as_notes():
            try:
                workers = [start_thread(work) for _ in range(min(self.jobs, run.left))]
                while not finished.wait(0.1):
                    if self.progress:
                        self.progress(len(run.fits), len(agenda.fits))
                for worker in workers:
                    worker.join(1)
            finally:
                with changed:
                    budget.cancelled = True
                    changed.notify_all()
                self.fitted.update(run.fits)
        if failures:
            raise failures[0]
        return run.done


def engine_for(
    jobs: int | None = None,
    cache: bool | str | os.PathLike[str] = False,
    client: Any = None,
    progress: Progress | None = None,
) -> Engine:
    """`jobs` counts as in scikit-learn, but None means every available core."""
    if jobs == 0:
        raise mistake("the number of jobs cannot be 0", "give 1 or more, or leave it out")
    if jobs is None or jobs < 0:
        jobs = max(1, available_cores() + 1 + (jobs or -1))
    store = None if cache is False else Cache(None if cache is True else Path(cache))
    return Engine(jobs, store, client, progress)
