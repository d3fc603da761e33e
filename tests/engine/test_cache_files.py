import errno
import os
import signal
import stat

import numpy as np
import pytest

import voteql
from tests.engine.running import answers, finish, fits, run, start, summary, table, until
from voteql.core.decision import Decision
from voteql.engine.cache import Cache, Damaged
from voteql.engine.calls import JobResult

SPEC = "soft(spy[1], spy[2], spy[3])"
COMMAND = "run", "-e", SPEC, "table.csv", "--json"
KEY = "0" * 32


def size(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_entries_are_private_plain_arrays(cache):
    mask = os.umask(0)
    try:
        run("greedy(spy, nb)", cache=cache)
    finally:
        os.umask(mask)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in cache.iterdir()} == {0o600}
    kinds = set()
    for path in cache.iterdir():
        with np.load(path, allow_pickle=False) as entry:
            kinds |= {array.dtype.kind for array in entry.values()}
    assert kinds == set("biuf")


def test_another_users_entries_are_not_read(cache, monkeypatch):
    run(SPEC, cache=cache)
    monkeypatch.setattr(os, "getuid", lambda: cache.stat().st_uid + 1)
    assert fits(run(SPEC, cache=cache))["cached"] == 0


def test_python_uses_no_cache_unless_asked(cache):
    run(SPEC)
    assert not cache.exists()
    run(SPEC, cache=True)
    assert size(cache)


def with_objects(path, other):
    with path.open("wb") as file:
        np.savez(file, story=np.array([{}]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, other: path.write_bytes(b""),
        lambda path, other: path.write_bytes(path.read_bytes()[:-200]),
        lambda path, other: path.write_bytes(other),
        with_objects,
    ],
    ids=["empty", "cut short", "another job's", "objects"],
)
def test_damaged_entries_are_recomputed_and_mended(cache, damage):
    expected = answers(run(SPEC, cache=cache))
    first, *entries = sorted(cache.iterdir())
    for path in entries[:12]:
        damage(path, first.read_bytes())
    mended = run(SPEC, cache=cache)
    assert answers(mended) == expected
    assert 7 <= fits(mended)["run"] <= 12  # five entries are the baseline's
    assert fits(run(SPEC, cache=cache))["run"] == 0


def test_no_flipped_bit_gives_another_value(cache):
    scores = np.random.default_rng(0).random((900, 3))
    Cache(cache).store(KEY, JobResult(Decision.of(scores.argmax(axis=1), scores), {"fit": 1.5}))
    (path,) = cache.iterdir()
    sound, refused = path.read_bytes(), 0
    shape = sound.index(b"(900, 3)")
    for at in [*range(shape, shape + 8), *range(0, len(sound), 211), *range(-260, 0)]:
        for bit in (1, 64):
            changed = bytearray(sound)
            changed[at] ^= bit
            path.write_bytes(changed)
            try:
                done = Cache(cache).load(KEY)
            except Damaged:
                refused += 1
            else:
                assert np.array_equal(done.value.scores, scores)
                assert done.seconds == {"fit": 1.5}
    assert refused > 300


def test_a_cache_that_can_never_be_read_does_not_stop_a_run(cache, monkeypatch):
    expected = answers(run(SPEC, cache=cache))
    monkeypatch.setattr(np, "load", None)
    assert answers(run(SPEC, cache=cache)) == expected


def test_a_folder_that_not_even_root_can_make_does_not_stop_a_run(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert answers(run(SPEC, cache=tmp_path / "file" / "cache", jobs=1)) == answers(run(SPEC))
    assert caplog.text.count("cannot be written") == 1


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES, errno.EROFS])
def test_a_cache_that_refuses_writes_is_still_read(cache, monkeypatch, caplog, code):
    run("spy[1]", cache=cache)
    before = sorted(cache.iterdir())

    def refuse(*arguments, **arrays):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(np, "savez", refuse)
    assert fits(run(SPEC, cache=cache)) == {"run": 10, "cached": 5}
    assert os.strerror(code) in caplog.text
    assert sorted(cache.iterdir()) == before


def test_the_cap_evicts_what_was_used_longest_ago(cache, monkeypatch):
    monkeypatch.setenv("VOTEQL_CACHE_MB", "1")
    cache.mkdir()
    (own := cache / "notes.npz").touch()
    data = table(9_000)  # 0.28 MB for each model, and as much for the baseline
    for tag in (1, 2, 1, 3):
        run(f"spy[{tag}]", data, cache=cache)
        assert size(cache) <= 10**6
    assert [fits(run(f"spy[{tag}]", data, cache=cache))["run"] > 0 for tag in (1, 2)] == [0, 1]
    Cache(cache).clear()
    assert list(cache.iterdir()) == [own]


def test_a_run_larger_than_the_cap_keeps_what_it_counts_on(spies, cache, monkeypatch):
    monkeypatch.setenv("VOTEQL_CACHE_MB", "1")
    data, spec = table(9_000), "soft(spy[tag={1,2,3,4,5,6}])"
    expected = answers(run(spec, data, cache=cache))
    kept = len(list(cache.iterdir()))
    assert answers(run(spec, data, cache=cache)) == expected
    assert 30 - kept <= len(spies.events("fit")) - 30 <= 35 - kept
    assert size(cache) <= 10**6


def test_a_bad_cap_is_a_mistake(monkeypatch):
    monkeypatch.setenv("VOTEQL_CACHE_MB", "lots")
    with pytest.raises(voteql.VoteQLError, match="VOTEQL_CACHE_MB is `lots`"):
        run(SPEC, cache=True)


def test_two_runs_at_once(site, spies, allow):
    allow(0)
    both = [start(site, *COMMAND) for _ in range(2)]
    until(lambda: len(set(spies.events("wait"))) == 2)
    allow(None)
    expected = summary(run(SPEC, site / "table.csv").to_dict())[1]
    assert [finish(each)[1] for each in both] == [expected, expected]
    assert finish(start(site, *COMMAND)) == ({"run": 0, "cached": 15}, expected)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes(site, spies, allow, sent, status):
    # Its eighth fit never ends and never looks up, as one in native code would not.
    command = "run", "-e", (spec := "soft(spy[tag={1,2,3}, does=hang])"), "table.csv", "--json"
    allow(7)
    stopped = start(site, *command, "--jobs", 1)
    until(lambda: spies.events("wait"))
    stopped.send_signal(sent)
    _, errors = stopped.communicate(timeout=30)
    assert stopped.returncode == status
    assert "Traceback" not in errors
    allow(None)
    expected = summary(run(spec, site / "table.csv").to_dict())[1]
    assert finish(start(site, *command)) == ({"run": 8, "cached": 7}, expected)
