"""One budget of busy threads, shared by folds, members, trees, BLAS and OpenMP.

A thread works only while it holds one of the budget's tokens. Native libraries are held to the
thread that calls them, and code that can use more borrows whatever tokens are idle.
"""

from __future__ import annotations

import contextvars
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cancelled(Exception):
    """The run was interrupted, or has failed elsewhere."""


class Budget:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.tokens = threading.Semaphore(jobs)
        self.cancelled = False


_budget: contextvars.ContextVar[Budget | None] = contextvars.ContextVar("budget", default=None)


def available_cores() -> int:
    """Those that the process may run on, or fewer under a container's CPU quota."""
    import joblib

    return int(joblib.cpu_count())


@contextmanager
def working(budget: Budget) -> Iterator[None]:
    """Hold a token of `budget`, and let the code inside borrow its idle ones."""
    with budget.tokens:
        previous = _budget.set(budget)
        try:
            yield
        finally:
            _budget.reset(previous)


def check_cancelled() -> None:
    """Call between rounds of long work, so that an interrupt stops it promptly."""
    budget = _budget.get()
    if budget and budget.cancelled:
        raise Cancelled


@contextmanager
def spare_threads() -> Iterator[int]:
    """Borrow the idle threads; yields how many the caller may keep busy, its own included."""
    budget = _budget.get()
    borrowed = 0
    while budget and budget.tokens.acquire(blocking=False):
        borrowed += 1
    try:
        yield 1 + borrowed
    finally:
        if budget and borrowed:
            budget.tokens.release(borrowed)


@contextmanager
def waiting_for(lock: threading.Lock) -> Iterator[None]:
    """Hold `lock`. While another thread has it, that one may borrow this thread's token."""
    if not lock.acquire(blocking=False):
        budget = _budget.get()
        if budget:
            budget.tokens.release()
        lock.acquire()
        if budget:
            budget.tokens.acquire()
    try:
        yield
    finally:
        lock.release()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order, on this thread and any that fall idle meanwhile."""
    todo = list(items)
    budget = _budget.get()
    if budget is None or len(todo) < 2:
        return [function(item) for item in todo]
    results: list[Any] = [None] * len(todo)
    pending = iter(range(len(todo)))
    failures: list[BaseException] = []
    helpers: list[threading.Thread] = []

    def work(recruiting: bool) -> None:
        try:
            for index in pending:
                if failures:
                    break
                check_cancelled()
                while (
                    recruiting
                    and len(helpers) < min(budget.jobs, len(todo) - index) - 1
                    and budget.tokens.acquire(blocking=False)
                ):
                    helpers.append(start_thread(assist))
                results[index] = function(todo[index])
        except BaseException as failure:
            failures.append(failure)

    def assist() -> None:
        try:
            limit_native_threads()
            work(recruiting=False)
        finally:
            budget.tokens.release()

    work(recruiting=True)
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
    return results


def start_thread(target: Callable[[], None]) -> threading.Thread:
    # A daemon, so that a native call that cannot be interrupted does not hold up the exit.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(target,), daemon=True)
    thread.start()
    return thread


def limit_native_threads() -> None:
    """Hold the libraries whose limit is per thread to this one. Each new thread must call this."""
    for pool in _native_pools(len(sys.modules)):
        if _has_limit_per_thread(pool):
            pool.set_num_threads(1)


def _has_limit_per_thread(pool: Any) -> bool:
    if pool.internal_api == "openblas":
        return bool(pool.threading_layer == "openmp")
    return pool.internal_api in ("openmp", "mkl")


def _set_process_limit(pool: Any, threads: int) -> None:
    if pool.internal_api != "openblas":
        pool.set_num_threads(threads)
        return
    # threadpoolctl ignores every thread but the first to set this limit, and runs start on any.
    pool.clear_controlling_thread(force=True)
    pool.set_num_threads(threads)
    pool.clear_controlling_thread()


class _SingleThreadedBlas:
    """Where BLAS has one limit for the whole process, overlapping runs share one hold on it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._original: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            for pool in _native_pools(len(sys.modules)):
                if not _has_limit_per_thread(pool) and pool.filepath not in self._original:
                    self._original[pool.filepath] = pool, pool.num_threads
                    _set_process_limit(pool, 1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            while self._original and not self._holders:
                pool, threads = self._original.popitem()[1]
                _set_process_limit(pool, threads)


single_threaded_blas = _SingleThreadedBlas()


@lru_cache(maxsize=1)
def _native_pools(modules_loaded: int) -> list[Any]:
    # Looking for the pools takes milliseconds, and only an import can add one.
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)
