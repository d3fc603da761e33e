"""The command as a real process: full disks, closed pipes, signals and terminals."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

import voteql

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a pty")

RED = "\x1b[31mred"
TABLE = pl.DataFrame({f"x{RED}": [at % 7 for at in range(40)], "y": [RED, "plain"] * 20})
PREDICT = "predict", "model.vqm", "table.csv"
RUN = "run", "-e", "nb", "table.csv", "--no-cache"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    TABLE.write_csv("table.csv")
    voteql.fit("nb", TABLE).save("model.vqm")


def start(*arguments, launcher=(), **streams):
    command = [*launcher, sys.executable, "-m", "voteql", *arguments]
    return subprocess.Popen(command, **({"stderr": subprocess.PIPE, "text": True} | streams))


def finish(process):
    errors = process.communicate(timeout=60)[1]
    return process.returncode, errors


@pytest.mark.parametrize("arguments", [PREDICT, RUN, ("init", "table.csv"), ("list",), ("--help",)])
def test_a_full_disk_is_one_line_of_error(arguments):
    with Path("/dev/full").open("wb") as full:
        status, errors = finish(start(*arguments, stdout=full))
    cause = "[Errno 28]" if "--help" in arguments else "cannot write to standard output:"
    assert (status, errors) == (1, f"error: {cause} No space left on device\n")


def test_a_full_standard_error_keeps_the_status():
    with Path("/dev/full").open("wb") as full:
        assert finish(start("check", "-e", "soft(", stderr=full))[0] == 2


@pytest.mark.parametrize("arguments", [PREDICT, (*RUN, "--json", "--predictions", "out.csv")])
def test_a_closed_pipe_is_quiet_and_loses_no_file(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    status, errors = finish(start(*arguments, stdout=writer))
    os.close(writer)
    assert status == 1
    assert "rror" not in errors
    assert Path("out.csv").exists() == ("out.csv" in arguments)


def test_closed_streams_are_not_needed():
    launcher = "sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"
    assert finish(start(*RUN, "--predictions", "out.csv", launcher=launcher))[0] == 0
    assert Path("out.csv").exists()


def waiting_to_write(**more):
    """A `predict` that has begun its output, and waits for its table."""
    Path("out.csv").write_text("old")
    os.mkfifo("pipe")
    process = start("predict", "model.vqm", "pipe", "-o", "out.csv", **more)
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(OSError):  # until it has a reader
            table = os.open("pipe", os.O_WRONLY | os.O_NONBLOCK)
            assert list(Path().glob(".*.part"))
            return process, table
        time.sleep(0.01)
    process.kill()
    raise AssertionError(finish(process))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_the_old_output_and_no_draft(name):
    process, table = waiting_to_write(launcher=("env", "--default-signal"))
    process.send_signal(signal.Signals[name])
    assert finish(process) == (-signal.Signals[name], "")
    os.close(table)
    assert not list(Path().glob(".*.part"))
    assert Path("out.csv").read_text() == "old"


def test_nohup_is_honoured():
    process, table = waiting_to_write(launcher=("nohup",), stdout=subprocess.DEVNULL)
    process.send_signal(signal.SIGHUP)
    os.write(table, TABLE.write_csv().encode())
    os.close(table)
    assert finish(process)[0] == 0
    assert len(pl.read_csv("out.csv")) == len(TABLE)


def test_a_signal_leaves_no_draft_in_the_cache(monkeypatch):
    monkeypatch.setenv("VOTEQL_CACHE_DIR", "cache")
    script = (
        "import os, signal, time, numpy; from voteql.__main__ import start;"
        "numpy.savez = lambda *_, **__: (os.kill(os.getpid(), signal.SIGTERM), time.sleep(60));"
        "start()"
    )
    command = [sys.executable, "-c", script, "run", "-e", "nb", "table.csv", "--jobs", "1"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGTERM
    assert list(Path("cache").iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        (*PREDICT, "--proba"),
        (*RUN, "--importance", "--predictions", "/dev/stdout"),
        ("explain", "-e", "nb", "table.csv"),
        ("init", "table.csv"),
    ],
)
def test_a_tables_escape_codes_never_reach_a_terminal(arguments):
    screen, terminal = os.openpty()
    process = start(*arguments, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while more := os.read(screen, 65_536):
            shown += more
    os.close(screen)
    assert finish(process)[0] == 0
    assert b"[31mred" in shown
    assert RED.encode() not in shown


def test_predictions_in_a_pipe_keep_their_labels():
    written = start(*PREDICT, stdout=subprocess.PIPE).communicate()[0]
    assert set(pl.read_csv(written.encode())["prediction"]) == {RED, "plain"}


def test_a_table_before_the_spec_is_one_error():
    Path("spec.vq").write_text("nb")
    status, errors = finish(start("run", "table.csv", "spec.vq"))
    assert status == 2 and "put `spec.vq` first" in errors
