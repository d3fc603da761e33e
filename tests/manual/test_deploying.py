"""The recipes for deploying a model are run as the page gives them."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import polars as pl
import pytest

import voteql

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "deploying.md").read_text(encoding="utf-8")


def on_the_page(pattern):
    return re.search(pattern, PAGE, re.MULTILINE)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("deployed") / "examples")
    run(on_the_page(r"^(voteql fit .*)"), folder)
    return folder


def run(line, folder):
    command = [sys.executable, "-m", *shlex.split(line)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def post(folder):
    (folder / "service.py").write_text(on_the_page(r"^(# service.py\n[^`]*)```"))
    # The port is ours before the server starts, and a request waits in its queue.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = on_the_page(r"^\$ (gunicorn .*)")
        line = line.replace("127.0.0.1:8000", f"fd://{listener.fileno()}")
        server = subprocess.Popen(
            [sys.executable, "-m", *shlex.split(line)],
            cwd=folder,
            pass_fds=[listener.fileno()],
            env=os.environ | {"XDG_RUNTIME_DIR": str(folder)},  # for gunicorn's control socket
        )
        address = listener.getsockname()

    def post(body):
        connection = HTTPConnection(*address, timeout=120)
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            return response.status, json.load(response)

    yield post
    server.terminate()
    server.wait()


needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="gunicorn forks")


@needs_fork
def test_the_service_gives_the_answer_on_the_page(post):
    expected = json.loads(on_the_page(r"^\$ curl .*\n(.*)"))
    assert post(on_the_page(r"^\$ curl .* --json '(.*)'")) == (200, expected)


@needs_fork
def test_the_service_answers_as_the_model_does(post, folder):
    table = folder / "churn.csv"
    expected = voteql.load(folder / "churn.vqm").predict(table, rejected_label=None).tolist()
    assert set(expected) == {"yes", "no", None}
    assert post(pl.read_csv(table).write_json()) == (200, {"predictions": expected})


@needs_fork
@pytest.mark.parametrize(
    ("body", "cause"),
    [('"churn.csv"', "send a row"), ('{"tenure": 3}', "`monthly`"), ("[]", "row"), ("{}", "lacks")],
)
def test_the_service_says_what_is_wrong_with_a_request(post, body, cause):
    status, answer = post(body)
    assert status == 400
    assert cause in answer["error"]


def test_the_monthly_job_answers_every_row_and_sees_a_change_of_unit(folder):
    path = folder / "new_customers.csv"
    batch = pl.read_csv(path)
    batch.with_columns(pl.col("monthly") * 100).write_csv(path)
    run(on_the_page(r"^(voteql predict .*)"), folder)
    assert len(pl.read_csv(folder / "answers.csv")) == len(batch)
    drift = json.loads(run(on_the_page(r"^(voteql score .*)"), folder))["drift"]
    assert [name for name, column in drift.items() if column["drifted"]] == ["monthly"]
