"""The part of a run that lives on Dask workers. Only `cluster` imports it, and only when used."""

from __future__ import annotations

import copyreg
import importlib
import pickle
import sys
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame, take_rows
from voteql.engine.calls import JobResult, route_warnings
from voteql.engine.provenance import own_digest, plugin_entry, source_digest, versions
from voteql.errors import mistake
from voteql.registry import registry
from voteql.threads import Budget, Cancelled, limit_native_threads, single_threaded_blas, working

_ABSENT, _UNKNOWN = "absent", "unknown"
_shipments: dict[str, Shipment] = {}


@dataclass(frozen=True)
class Software:
    """What a plan runs on: a version or a digest, by the words that a message calls it."""

    names: tuple[str, ...]  # the learners, steps and combiners that plugins add
    modules: tuple[str, ...]
    parts: Mapping[str, str]

    @staticmethod
    def here(names: Iterable[str], modules: Iterable[str]) -> Software:
        names, modules = tuple(names), tuple(modules)
        parts = {"Python": "{}.{}".format(*sys.version_info), **versions()}
        parts["VoteQL's code"] = own_digest() or _UNKNOWN
        for name in names:
            if registry().find(name) and (entry := plugin_entry(name)):
                home = entry.plugin.home
                parts[f"the plugin `{entry.plugin.name}`"] = (
                    home and source_digest(home)
                ) or _UNKNOWN
        for module in modules:
            parts[f"`{module.partition('.')[0]}`"] = _imported_version(module)
        return Software(names, modules, parts)

    def require(self, worker: str) -> None:
        """Raise unless this process has the same, since it could otherwise give other answers."""
        found = Software.here(self.names, self.modules).parts
        for what, wanted in self.parts.items():
            has, who = found.get(what, _ABSENT), f"the Dask worker at {worker}"
            if has == _ABSENT:
                raise mistake(f"{who} lacks {what}", "install it there, and restart the worker")
            if _UNKNOWN in (wanted, has):
                where = "on this machine" if wanted == _UNKNOWN else f"on {who}"
                message = f"{what} is not installed {where}, or has changed since Python started"
                raise mistake(message, "install it, and start that process again")
            if has != wanted:
                message = f"{who} has another version of {what}: {has[:12]}, not {wanted[:12]}"
                raise mistake(message, "install the same version there, and restart the worker")


def _imported_version(module: str) -> str:
    try:
        importlib.import_module(module)
    except ImportError:
        return _ABSENT
    return str(getattr(sys.modules[module.partition(".")[0]], "__version__", ""))


def check_worker(software: Software, dask_worker: Any) -> None:
    software.require(dask_worker.address)


class Shipment(WorkerPlugin):
    """One run's tables. The scheduler hands it once to each worker, late ones included.

    Scattered data would not do: it is lost with its worker, and Dask drops its spare copies.
    """

    def __init__(self, name: str, frames: Mapping[str, Frame], software: Software) -> None:
        self.name, self.software = name, software
        self.tables = {key: frame.table for key, frame in frames.items()}
        self.frames = {key: _description(frame, frame.table) for key, frame in frames.items()}

    def setup(self, worker: Any) -> None:
        self.budgets: set[Budget] = set()
        self._lock, self._checked = threading.Lock(), False
        _shipments[self.name] = self

    def teardown(self, worker: Any) -> None:
        _shipments.pop(self.name, None)
        for budget in self.budgets.copy():
            budget.cancelled = True

    def check(self) -> None:
        """For a worker that joined after the run began."""
        with self._lock:
            if not self._checked:
                self.software.require(get_worker().address)
                self._checked = True


class Janitor(SchedulerPlugin):
    """Takes a shipment off the cluster if its client dies."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
            scheduler.loop.add_callback(scheduler.remove_plugin, self.name)


def given(run: str, key: str) -> JobResult:
    return JobResult(_arrived(run, key, *_shipments[run].frames[key]))


def perform(run: str, call: bytes, *inputs: JobResult) -> JobResult:
    """Each of a worker's threads is a budget of one."""
    if (shipment := _shipments.get(run)) is None:
        raise Cancelled
    shipment.budgets.add(budget := Budget(1))
    try:
        shipment.check()
        route_warnings()
        limit_native_threads()
        with single_threaded_blas, working(budget):
            return pickle.loads(call)(*inputs)  # type: ignore[no-any-return]
    finally:
        shipment.budgets.discard(budget)


def _departing(frame: Frame) -> Any:
    """A frame travels between workers without anything that the shipment already holds."""
    for run, shipment in _shipments.copy().items():
        for key, table in shipment.tables.items():
            if table is frame.table:
                return _arrived, (run, key, *_description(frame, table))
    return frame.__reduce__()


def _description(frame: Frame, table: Dataset) -> tuple[Any, ...]:
    X = frame.X
    plain = X is table.X or (
        (X.shape[1], X.dtype, X.flags.fnc) == (table.X.shape[1], table.X.dtype, table.X.flags.fnc)
        and np.array_equal(X.view(np.uint64), take_rows(table.X, frame.rows).view(np.uint64))
    )
    return None if plain else X, frame.rows, frame.weights, frame.labels, frame.features


def _arrived(run: str, key: str, X: Array | None, rows: Array, *rest: Any) -> Frame:
    table = _shipments[run].tables[key]
    if X is None:
        X = table.X if np.array_equal(rows, np.arange(len(table))) else take_rows(table.X, rows)
    return Frame(X, table, rows, *rest)


def _bytes_in(done: JobResult) -> int:
    """Dask weighs a result to decide where its consumers run, and when to spill it to disk."""
    total, seen, pending = 0, set(), [done.value]
    while pending:
        if id(value := pending.pop()) in seen or isinstance(value, Dataset) or callable(value):
            continue
        seen.add(id(value))
        total += value.nbytes if isinstance(value, np.ndarray) else sys.getsizeof(value)
        if isinstance(value, tuple | list):
            pending += value
        elif slots := getattr(value, "__slots__", ()):
            pending += (getattr(value, name, None) for name in slots)
        else:
            pending += (
                value if isinstance(value, dict) else getattr(value, "__dict__", {})
            ).values()
    return total


copyreg.pickle(Frame, _departing)
sizeof.register(JobResult, _bytes_in)
