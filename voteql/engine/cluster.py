"""Running an agenda on a Dask cluster. Dask is imported only once a cluster is asked for."""

from __future__ import annotations

import logging
import math
import secrets
import time
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from voteql.data.frame import Frame
from voteql.engine.agenda import Agenda, Progress, import_modules
from voteql.engine.calls import JobCall, JobResult
from voteql.engine.jobs import Job
from voteql.engine.provenance import plugin_entry
from voteql.errors import RunError, VoteQLError, mistake

if TYPE_CHECKING:
    from voteql.engine.worker import Software

PATIENCE_SECONDS = 10.0  # for a scheduler to answer, and for its first worker
_MID_RUN = 6  # times as patient, once there is work to lose
_POLL_SECONDS = 0.02


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise mistake("`--dask` needs Dask", "install VoteQL with its `dask` extra") from None
    # Each failure gets one message of ours, in place of Dask's tracebacks.
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL + 1)
    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        cure = "check the address, such as tcp://HOST:8786, and that `dask scheduler` is running"
        raise mistake(f"cannot reach a Dask scheduler at {address}", cure) from None
    try:
        yield client
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=2)


def run_on_cluster(
    agenda: Agenda, client: Any, progress: Progress | None
) -> Mapping[Job, JobResult]:
    if not hasattr(client, "register_plugin"):
        cure = "pass `distributed.Client(ADDRESS)`"
        raise mistake(f"`client` is a {type(client).__name__}, not a Dask client", cure)
    run = _ClusterRun(agenda, client)
    try:
        while not (threads := run.threads()):
            time.sleep(10 * _POLL_SECONDS)
        graph = run.graph(threads)  # reads the cache, so `Damaged` comes before any work
        software = _software(agenda)
        run.check_workers(software)
        with ExitStack() as cleanup:
            run.ship(software, cleanup)
            return run.collect(run.submit(graph, cleanup), progress)
    except (OSError, CancelledError) as failure:
        raise _lost(str(failure) or type(failure).__name__) from failure


def _software(agenda: Agenda) -> Software:
    from voteql.engine.worker import Software

    import_modules(modules := agenda.modules)
    owners = {job.owner for job in agenda.to_run if job.owner}
    names = {definition.name for owner in owners for definition in owner.definitions}
    return Software.here(sorted(filter(plugin_entry, names)), modules)


def _lost(cause: str) -> RunError:
    return RunError(f"lost the connection to the Dask cluster ({cause.splitlines()[0]})")


class _ClusterRun:
    def __init__(self, agenda: Agenda, client: Any) -> None:
        self.agenda, self.client = agenda, client
        # Keys of its own, so that two runs on one cluster cannot cancel each other's tasks.
        token = secrets.token_hex(8)
        self.name = f"voteql-{token}"
        self.keys = {job: f"{job.kind}-{token}{at:024x}" for at, job in enumerate(agenda.order)}
        self.jobs = {key: job for job, key in self.keys.items()}
        self.frames = {key: it for key, it in agenda.inputs.items() if isinstance(it, Frame)}
        self._preferred: dict[str, list[str]] = {}  # a worker, for some tasks
        self._targets = set(agenda.targets)
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    def graph(self, threads: list[str]) -> dict[str, Any]:
        from dask.task_spec import DataNode, Task, TaskRef
        from distributed.protocol.pickle import dumps

        from voteql.engine.worker import given, perform

        def fetching(job: Job) -> Any:
            # Every worker has the tables, so a job that reads only those may run anywhere.
            shipped = job.key in self.frames
            return Task(None, given, self.name, job.key) if shipped else TaskRef(self.keys[job])

        graph: dict[str, Any] = {}

        def add(key: str, call: JobCall, inputs: list[Any]) -> None:
            # Pickled here, so that the scheduler needs no plugin.
            graph[key] = Task(key, perform, self.name, dumps(call), *inputs)

        # Only where whole fits would leave threads idle, since each part prepares the rows again.
        shardable = sum(job.shards is not None for job in self.agenda.fits)
        count = math.ceil(len(threads) / shardable) if shardable else 1
        for job, key in self.keys.items():
            if job.key in self.frames:
                continue
            if ready := self.agenda.ready_made(job):
                graph[key] = DataNode(key, ready)
                continue
            call, inputs = JobCall.of(job), list(map(fetching, job.needs))
            if job.shards and count > 1:
                parts, call = call.sharded(job.shards, count)
                keys = [f"{key}{at:04x}" for at in range(count)]
                for part_key, part in zip(keys, parts, strict=True):
                    add(part_key, part, inputs)
                    self.jobs[part_key] = job
                    # Dask would queue them all on the worker that has prepared the rows.
                    self._preferred[part_key] = [threads[len(self._preferred) % len(threads)]]
                inputs = [*inputs, *map(TaskRef, keys)]
            add(key, call, inputs)
        return graph

    def threads(self) -> list[str]:
        """Each one's worker. Raises if the scheduler has gone, or has had none for too long."""
        patience = PATIENCE_SECONDS * _MID_RUN
        if self.client.status != "running":
            raise _lost("its scheduler has gone")
        if workers := self.client.nthreads(callback_timeout=patience):
            self._deadline = time.monotonic() + patience
        elif time.monotonic() > self._deadline:
            address = self.client.scheduler.address
            cure = f"start one with `dask worker {address}`"
            raise mistake(f"the Dask scheduler at {address} has no workers", cure)
        return [worker for worker, count in workers.items() for _ in range(count)]

    def check_workers(self, software: Software) -> None:
        from voteql.engine.worker import check_worker

        for address, failure in self.client.run(check_worker, software, on_error="return").items():
            if isinstance(failure, VoteQLError):
                raise failure
            if failure and not isinstance(failure, OSError):  # one that has died is Dask's to drop
                cure = "install the same version of VoteQL there, and restart the worker"
                raise mistake(f"the Dask worker at {address} cannot run VoteQL: {failure}", cure)

    def ship(self, software: Software, cleanup: ExitStack) -> None:
        from voteql.engine.worker import Janitor, Shipment

        try:
            self.client.register_plugin(Janitor(self.name, self.client.id))
        except ImportError as failure:
            cure = "install the same version of VoteQL there, and restart it"
            raise mistake(f"the Dask scheduler cannot run VoteQL: {failure}", cure) from None
        cleanup.callback(self._remove, self.client.scheduler.unregister_scheduler_plugin)
        cleanup.callback(self._remove, self.client.scheduler.unregister_worker_plugin)
        self.client.register_plugin(Shipment(self.name, self.frames, software))

    def _remove(self, unregister: Any) -> None:
        with suppress(Exception):  # it must not hide the failure that ended the run
            if self.client.status == "running":
                self.client.sync(unregister, name=self.name, callback_timeout=1)

    def submit(self, graph: dict[str, Any], cleanup: ExitStack) -> dict[Job, Any]:
        """Futures only for what is awaited: Dask frees the rest after its last use."""
        from dask.base import annotate

        awaited = [job for job in self.keys if job.kind == "fit" or self._is_fetched(job)]
        # The agenda's order frees each output soon after it is made, and Dask's own does not.
        rank = {job: rank for rank, job in enumerate(self.keys)}
        priority = {key: -rank[job] for key, job in self.jobs.items()}
        workers = {key: self._preferred.get(key, []) for key in self.jobs}
        hints = annotate(priority=priority.get, workers=workers.get, allow_other_workers=True)
        with hints, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            found = self.client.get(graph, [self.keys[job] for job in awaited], sync=False)
        graph.clear()
        for future in found:
            cleanup.callback(future.release)
        return dict(zip(awaited, found, strict=True))

    def _is_fetched(self, job: Job) -> bool:
        kept = job.stored and self.agenda.cache is not None and job not in self.agenda.cached
        return kept or job in self._targets

    def collect(
        self, futures: Mapping[Job, Any], progress: Progress | None
    ) -> dict[Job, JobResult]:
        from distributed import as_completed

        # A model stays on its worker; only the news that it is fitted comes back.
        pending = {job for job in futures if self._is_fetched(job)}
        fits = {job for job in futures if job not in pending}
        wanted, loop = [futures[job] for job in pending], self.client.loop
        results = as_completed(wanted, loop, with_results=True, raise_errors=False)
        news = as_completed([futures[job] for job in fits], loop)
        done: dict[Job, JobResult] = {}
        fitted, next_check = 0, 0.0
        while pending:
            time.sleep(_POLL_SECONDS)
            arrived = [(future, None) for future in news.next_batch(block=False)]
            for future, result in arrived + results.next_batch(block=False):
                job = self.jobs[future.key]
                if future.status in ("error", "cancelled"):
                    raise self._failure(future)
                if job in pending:
                    pending.remove(job)
                    self.agenda.keep(job, result)
                    if job in self._targets:
                        done[job] = result
                fitted += job.kind == "fit"
                future.release()
            if progress:
                progress(fitted if pending else len(self.agenda.fits), len(self.agenda.fits))
            if time.monotonic() > next_check:
                self.threads()
                next_check = time.monotonic() + PATIENCE_SECONDS / 10
        return done

    def _failure(self, future: Any) -> Exception:
        from distributed import KilledWorker

        if future.status == "cancelled":
            return _lost("its scheduler has gone, or has cancelled the run")
        failure = future.exception()
        if isinstance(failure, RunError | VoteQLError):
            return failure
        if isinstance(failure, KilledWorker):
            start = JobCall.of(self.jobs[str(failure.task)]).failure
            return RunError(f"{start}: each Dask worker that tried it died, perhaps out of memory")
        return RunError(f"the run failed on the Dask cluster: {type(failure).__name__}: {failure}")
