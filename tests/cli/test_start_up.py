"""A command imports no large library that it has no use for."""

import subprocess
import sys
from pathlib import Path

import pytest

import voteql

EXAMPLES = Path(__file__).parents[2] / "examples"
ROW = {"tenure": 3, "contract": "One year"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *map(str, arguments)]
    lines = subprocess.run(command, text=True, capture_output=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "churn.vqm"
    voteql.fit("target churn; features tenure, contract; lr", EXAMPLES / "churn.csv").save(path)
    return path


def test_checking_a_spec_alone_reads_no_table():
    imported = imported_by("-m", "voteql", "check", "-e", "derive a = b + 1; soft(lr, rf)")
    assert "voteql.plan.draft" in imported
    assert not imported & {"polars", "numba", "scipy", "joblib"}


def test_predicting_parses_and_plans_nothing(model_file):
    imported = imported_by("-m", "voteql", "predict", model_file, EXAMPLES / "new_customers.csv")
    assert "voteql.report.predictions" in imported
    assert not imported & {"lark", "voteql.plan", "numba", "scipy"}


def test_one_dict_needs_no_data_frame_library(model_file):
    script = f"import voteql; voteql.load({str(model_file)!r}).predict({ROW}); import colorsys"
    imported = imported_by("-c", script)
    assert "colorsys" in imported  # it got to the end
    assert "polars" not in imported
