import shutil
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import voteql
from tests.engine.clusters import Cluster
from tests.engine.running import (
    MIXED,
    answers,
    finish,
    fits,
    run,
    start,
    summary,
    table,
    untidy_table,
    until,
)
from voteql.api.inputs import read_problem
from voteql.api.run import evaluate
from voteql.engine import cluster as module
from voteql.engine.provenance import versions
from voteql.engine.scheduler import engine_for
from voteql.registry import registry, using

SPEC = "soft(spy[1], spy[2], spy[3])"
# Of its fits. A held fit blocks the tasks queued behind it, so few may be left by then.
ALL_BUT_ONE = 14


@pytest.fixture(scope="module")
def started(site, spy_folder):
    with closing(Cluster(site)) as cluster:
        yield cluster


@pytest.fixture
def cluster(started, spy_folder):
    started.add_workers(2 - len(started.workers))
    yield started
    (spy_folder / "gate").unlink(missing_ok=True)
    until(started.is_idle)


@pytest.fixture
def background():
    pool = ThreadPoolExecutor(1)
    yield pool.submit
    pool.shutdown(wait=False)


def test_a_bags_members_are_shared_out_between_workers(cluster, spies):
    voteql.fit("bag(spy[1], n=12)", table(), client=cluster.client)
    assert Counter(spies.events("fit")) == dict.fromkeys(cluster.workers, 6)


@pytest.mark.parametrize(
    "model", ["rf[n={7, 25}]", "rf[n=1]", "bag(lr, n=5, features=0.5, by=hard)"]
)
def test_a_bag_in_parts_is_the_same_bag(cluster, model):
    spec, data = f"evaluate holdout(0.3)\n{model}", untidy_table()
    assert answers(run(spec, data, client=cluster.client)) == answers(run(spec, data))


def test_a_forest_in_parts_answers_to_the_last_bit(cluster):
    spec, data = "rf[n=25]", table()
    shared_out, local = voteql.fit(spec, data, client=cluster.client), voteql.fit(spec, data)
    assert np.array_equal(shared_out.predict_proba(data), local.predict_proba(data))


def test_results_equal_the_local_ones_with_any_cache(cluster, spies, cache):
    spec, data = f"evaluate kfold(4)\n{MIXED}", untidy_table()
    cold = run(spec, data, client=cluster.client, cache=cache)
    assert len(spies.events("fit")) == 10
    assert set(spies.events("fit")) <= cluster.workers.keys()
    local = run(spec, data)
    assert (answers(cold), fits(cold)) == (answers(local), fits(local))
    assert cold.evaluation.notes == local.evaluation.notes
    assert fits(run(spec, data, cache=cache))["run"] == 0
    lost, damaged, *_ = sorted(cache.iterdir(), key=lambda path: -path.stat().st_size)
    lost.unlink()
    damaged.write_bytes(b"")
    mended = run(spec, data, client=cluster.client, cache=cache)
    assert answers(mended) == answers(local)
    assert 1 <= fits(mended)["run"] <= 2


def test_a_model_fitted_on_the_cluster_equals_a_local_one(cluster):
    spec, data = "greedy(lr, stack(nb, rf[n=5] -> lr), bag(scale | lr, n=3))", untidy_table()
    there, here = voteql.fit(spec, data, client=cluster.client), voteql.fit(spec, data)
    assert np.array_equal(there.predict_proba(data), here.predict_proba(data))


def test_the_table_reaches_each_worker_once(cluster, spies):
    def count_bytes(dask_worker):
        from distributed.comm import tcp

        read, dask_worker.received = tcp.from_frames, 0

        def counting(frames, *more, **options):
            dask_worker.received += sum(memoryview(frame).nbytes for frame in frames)
            return read(frames, *more, **options)

        tcp.from_frames = counting

    data = table(4_000, 250, classes=2)
    cluster.client.run(count_bytes)
    run(SPEC, data, client=cluster.client)
    received = cluster.client.run(lambda dask_worker: dask_worker.received).values()
    assert set(spies.events("fit")) == cluster.workers.keys()
    # The rest is row numbers, tasks and outputs.
    assert all(1 <= each / (4_000 * 250 * 8) < 1.25 for each in received)


def test_progress_is_shown_and_results_are_stored_and_freed_as_they_come(
    cluster, allow, background, cache
):
    def models_held(dask_scheduler):
        tasks = dask_scheduler.tasks.values()
        return sum(task.key.startswith("fit") and task.state == "memory" for task in tasks)

    allow(ALL_BUT_ONE)
    shown = []
    engine = engine_for(None, cache, cluster.client, lambda *counts: shown.append(counts))
    running = background(evaluate, read_problem(SPEC, table()), engine, None, False)
    until(lambda: shown and shown[-1][0] >= 6 and len(list(cache.glob("*.npz"))) >= 3)
    # The model behind each stored output goes, though Dask frees it a moment later.
    until(lambda: cluster.client.run_on_scheduler(models_held) <= shown[-1][0] - 3)
    allow(None)
    running.result(60)
    assert shown == sorted(shown)
    assert shown[-1] == (20, 20)


def test_a_members_failure_reads_as_it_does_locally(cluster):
    messages = []
    for client in (None, cluster.client):
        with pytest.raises(voteql.RunError) as failure:
            run("evaluate holdout(0.2)\nsoft(spy[does=fail], nb)", client=client)
        messages.append(str(failure.value))
    assert messages == ["`spy[does=fail]` failed while fitting in fold 1: no luck"] * 2


def test_an_interrupt_stops_the_fits_on_the_workers(cluster, spies, allow, interrupt_when):
    allow(0)
    with pytest.raises(KeyboardInterrupt), interrupt_when(lambda: spies.events("wait")):
        run(SPEC, client=cluster.client)
    until(lambda: spies.events("cancelled") and cluster.is_idle())
    assert not spies.events("fit")


def test_a_killed_client_leaves_nothing_behind_and_its_run_resumes(
    cluster, site, spies, allow, cache
):
    command = "run", "-e", SPEC, "table.csv", "--json", "--dask", cluster.address
    allow(ALL_BUT_ONE)
    with start(site, *command) as killed:
        try:
            until(lambda: len(list(cache.glob("*.npz"))) >= 8)  # at most five are the baseline's
        finally:
            killed.kill()
    until(cluster.is_idle)
    allow(None)
    counts, scores = finish(start(site, *command))
    assert counts["cached"] >= 3
    assert scores == summary(run(SPEC, site / "table.csv").to_dict())[1]


def test_a_worker_needs_only_the_plugins_that_the_plan_uses(cluster):
    with using(replace(registry()["soft"], name="lent")):
        assert fits(run("soft(lr, nb)", client=cluster.client))["run"] == 10
        with pytest.raises(
            voteql.VoteQLError, match=r"worker at tcp://\S+ lacks the plugin `lent`"
        ):
            run("lent(lr, nb)", client=cluster.client)


def test_a_worker_needs_the_same_libraries(cluster, monkeypatch):
    monkeypatch.setitem(versions(), "scikit-learn", "0.1")
    with pytest.raises(voteql.VoteQLError, match=r"another version of scikit-learn: 1.*, not 0\.1"):
        run("nb", client=cluster.client)


def test_a_late_worker_with_other_code_is_refused(
    cluster, site, spies, allow, background, tmp_path
):
    other = shutil.copytree(site, tmp_path / "site")
    (other / "spies.py").write_text((site / "spies.py").read_text() + "SHARPNESS = 2")
    allow(0)
    running = background(run, SPEC, client=cluster.client)
    until(lambda: spies.events("wait"))
    late = cluster.add_workers(1, other)
    try:
        with pytest.raises(voteql.VoteQLError, match="another version of the plugin `spies`"):
            running.result(60)
    finally:
        cluster.kill_workers(late)


def test_a_worker_is_killed_mid_run(cluster, spies, allow, background):
    allow(6)
    running = background(run, SPEC, client=cluster.client)
    until(lambda: spies.events("wait"))
    cluster.kill_workers(spies.events("wait")[:1])
    allow(None)
    assert answers(running.result(60)) == answers(run(SPEC))


def test_every_worker_is_killed_mid_run(cluster, spies, allow, background):
    allow(6)
    running = background(run, SPEC, client=cluster.client)
    until(lambda: spies.events("wait"))
    cluster.kill_workers(cluster.workers)
    allow(None)
    (newcomer,) = cluster.add_workers(1)
    results = running.result(60)
    assert spies.events("fit").count(newcomer) >= 8
    assert answers(results) == answers(run(SPEC))


def test_a_member_that_kills_its_worker_is_named(cluster):
    def allow_deaths(deaths, dask_scheduler):
        dask_scheduler.allowed_failures = deaths

    cluster.client.run_on_scheduler(allow_deaths, 0)
    with pytest.raises(voteql.RunError, match=r"failed while .* worker that tried it died"):
        run("evaluate holdout(0.2)\nspy[does=die]", client=cluster.client)
    cluster.client.run_on_scheduler(allow_deaths, 3)
    cluster.kill_workers(cluster.workers)


def test_no_workers_and_then_no_scheduler(site, spies, monkeypatch, allow):
    with closing(Cluster(site)) as cluster:
        monkeypatch.setattr(module, "PATIENCE_SECONDS", 0.5)
        with pytest.raises(voteql.VoteQLError, match="has no workers"):
            run(SPEC, client=cluster.client)
        allow(0)
        running = start(site, "run", "-e", SPEC, "table.csv", "--dask", cluster.address)
        cluster.add_workers(1)
        until(lambda: spies.events("wait"))
        cluster.scheduler.kill()
        _, errors = running.communicate(timeout=60)
    assert running.returncode == 1
    assert errors.startswith("error: lost the connection to the Dask cluster")
    assert len(errors.splitlines()) == 1


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}", "127.0.0.1:x"]
)
def test_an_unreachable_scheduler_is_a_mistake(monkeypatch, address):
    monkeypatch.setattr(module, "PATIENCE_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(voteql.VoteQLError, match="cannot reach a Dask scheduler"):
            module.connected(address.format(deaf.getsockname()[1])).__enter__()


def test_a_client_must_be_one():
    with pytest.raises(voteql.VoteQLError, match="not a Dask client"):
        run("nb", client="the cluster")


def test_a_local_run_does_not_import_dask(site):
    script = (
        "import sys; from voteql.cli import main;"
        "main(['run', '-e', 'nb', 'table.csv'], standalone_mode=False);"
        "sys.exit('dask' in sys.modules or 'distributed' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=site, capture_output=True).returncode
        == 0
    )
