import builtins
import io
import os
import sys
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.engine.running import run, table, until
from voteql import RunError, threads
from voteql.plugin import parallel_map, spare_threads
from voteql.registry import registry, using


def spy_that(does):
    """The spy, with `does(its predictor)` called in each fit."""
    spy = registry()["spy"]

    def fit(training, **options):
        does(predictor := spy.fit(training, **options))
        return predictor

    return using(replace(spy, fit=fit))


@pytest.mark.parametrize("jobs", [1, 2, 3])
def test_folds_members_and_their_own_threads_share_one_budget(jobs):
    busy, most = [], []

    def work(_):
        with spare_threads() as count:
            busy.append(count)
            most.append(sum(busy))
            time.sleep(0.001)
            busy.remove(count)

    with spy_that(lambda _: parallel_map(work, range(3))):
        run("stack(spy, bag(spy, n=3) -> lr)", jobs=jobs)
    assert max(most) == jobs


def test_blas_and_openmp_have_one_thread_in_a_fit_and_get_theirs_back():
    import sklearn.ensemble  # noqa: F401  loads OpenMP

    def pools(_=None):
        return {(pool["user_api"], pool["num_threads"]) for pool in threadpool_info()}

    seen = []
    with threadpool_limits(4), spy_that(lambda _: seen.extend(parallel_map(pools, range(2)))):
        run("evaluate holdout(0.2)\nspy", jobs=2)
        assert pools() == {("blas", 4), ("openmp", 4)}
    assert seen == [{("blas", 1), ("openmp", 1)}] * 2


def test_a_run_on_another_thread_holds_blas_too():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen = []
    with threadpool_limits(4), spy_that(lambda _: seen.append(blas_threads())):
        with ThreadPoolExecutor() as executor:
            executor.submit(run, "evaluate holdout(0.2)\nspy").result()
        assert blas_threads() == {4}
    assert seen == [{1}]


class PoolWithLimitPerThread(threading.local):
    user_api, filepath, threading_layer, num_threads = "blas", "libblas.so", "openmp", 4

    def __init__(self, internal_api):
        self.internal_api = internal_api

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.mark.parametrize("library", ["mkl", "openblas"])
def test_a_limit_per_thread_is_set_in_every_working_thread_and_no_other(monkeypatch, library):
    pool, seen, both = PoolWithLimitPerThread(library), [], threading.Barrier(2)
    monkeypatch.setattr(threads, "_native_pools", lambda _: [pool])

    def limit(_):
        both.wait(30)
        return pool.num_threads

    with spy_that(lambda _: seen.extend(parallel_map(limit, range(2)))):
        run("evaluate holdout(0.2)\nspy", jobs=3)
    assert (seen, pool.num_threads) == ([1, 1], 4)


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
def test_the_cores_are_limited_by_a_containers_quota(monkeypatch):
    quota, exists, real_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open

    def fake_open(path, *arguments, **more):
        if path == quota:
            return io.StringIO("300000 100000")
        return real_open(path, *arguments, **more)

    threads.available_cores()  # its imports need the real files
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(builtins, "open", fake_open)
    assert threads.available_cores() == 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' states from /proc")
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stack_of_forests_and_boosters_keeps_no_more_threads_busy_than_jobs(jobs):
    members = "rf[n=20], gbm[n=20], HistGradientBoostingClassifier[max_iter=30]"
    spec = f"evaluate holdout(0.2)\nstack({members} -> lr, cv=2)"
    busy, over = [], threading.Event()

    def sample():
        watchers = {str(threading.get_native_id()), str(threading.main_thread().native_id)}
        while not over.wait(0.005):
            with suppress(OSError):
                tasks = (it for it in Path("/proc/self/task").iterdir() if it.name not in watchers)
                busy.append(sum(") R " in (thread / "stat").read_text() for thread in tasks))

    (sampler := threading.Thread(target=sample)).start()
    try:
        run(spec, table(3_000, 10), jobs=jobs)
    finally:
        over.set()
        sampler.join()
    # A thread that has only been woken to wait again counts as running for a moment.
    assert np.median([count for count in busy if count]) <= jobs


def test_a_fitted_model_is_freed_once_it_has_predicted():
    models, alive = [], []

    def count(predictor):
        alive.append(sum(model() is not None for model in models))
        models.append(weakref.ref(predictor))

    with spy_that(count):
        run("stack(spy[tag={1,2,3,4}] -> lr)", jobs=1)
    assert len(alive) == 60
    assert max(alive) <= 1


@pytest.mark.parametrize("warm", [False, True])
def test_outputs_are_summed_as_they_arrive(cache, warm):
    members, rows, classes = 80, 8_000, 10
    tags = ",".join(map(str, range(members)))
    spec = f"metrics accuracy\nlet many = spy[tag={{{tags}}}]\nsoft(many)\nhard(many)"
    train, test = table(100, 1, classes), table(rows, 1, classes)
    run(spec if warm else "spy", train, test=test, cache=cache)  # imports are not measured
    tracemalloc.start()
    try:
        run(spec, train, test=test, jobs=8 if warm else 2, cache=warm)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < members * rows * classes * 8 / 3  # their labels are kept, for the report


def test_an_interrupt_reaches_the_fits_that_are_running(spies, allow, interrupt_when):
    allow(0)
    with pytest.raises(KeyboardInterrupt), interrupt_when(lambda: spies.events("wait")):
        run("bag(spy, n=50)", jobs=2)
    until(lambda: spies.events("cancelled"))
    assert not spies.events("fit")


def test_a_failure_names_its_member_and_stops_the_run(spies):
    with pytest.raises(
        RunError, match=r"`spy\[does=fail\]` failed while fitting in fold 1: no luck"
    ):
        run("soft(spy[does=fail], spy[1])", jobs=1)
    assert len(spies.events("fit")) <= 2
