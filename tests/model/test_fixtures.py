"""Model files from earlier releases. If one fails, change the code: never the file."""

import json
import zipfile
from collections import Counter

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from tests.model.fuzzing import FIXTURES, outcome
from voteql import kinds
from voteql.cli import main
from voteql.registry import BUILT_IN, registry

FILES = sorted(FIXTURES.parent.glob("format*/*.vqm"))


@pytest.mark.parametrize("model", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_gives_its_old_predictions(model):
    expected = pl.read_csv(model.with_suffix(".csv"))
    proba = ["--proba"] * any(name.startswith("p_") for name in expected.columns)
    arguments = ["predict", str(model), str(model.with_name("rows.csv")), "--votes", *proba]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    # Machines differ in the last digits.
    assert_frame_equal(pl.read_csv(result.stdout_bytes), expected, rel_tol=1e-9, abs_tol=1e-12)


def test_every_built_in_format_is_in_some_file():
    stored = set()
    for model in FILES:
        with zipfile.ZipFile(model) as archive:
            parts = json.loads(archive.read("payload.json"))["parts"]
        stored |= {part[1] for part in parts if part[0] == "object"}
    built_in = [format for format, plugin in registry().formats if plugin.name == BUILT_IN]
    assert {format.name for format in (*kinds.formats(), *built_in)} <= stored


def test_a_damaged_file_predicts_or_is_refused(tmp_path):
    rows, tally = pl.read_csv(FIXTURES / "rows.csv"), Counter()
    for model in FILES:
        for seed in range(20):
            tally[outcome(model.read_bytes(), seed, tmp_path / "mutant.vqm", rows)] += 1
    assert tally["refused"] > tally["predicted"] > 0
