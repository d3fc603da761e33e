import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn import metrics as sk

import voteql
from voteql.cli import main
from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.data.dataset import Dataset, Segments
from voteql.evaluation.segment_scores import segment_scores
from voteql.registry import registry


def table(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pl.DataFrame(
        {
            "x": x,
            "region": random.choice(["north", "south", "<b>east</b>", ""], rows),
            "rooms": random.choice([1, 2, 10, -1], rows),
            "income": np.arange(rows) + 0.5,
            "sold": (np.datetime64("2020-01-01") + np.arange(rows)).astype(str),
            "name": [f"n{row % 150}" for row in range(rows)],
            "y": np.where(x + random.normal(size=rows) > 0, "yes", "no"),
        }
    )


SPEC = "target y\nfeatures x\nmissing -1 in rooms\nmetrics accuracy, f1\npositive yes\nlr"


def test_each_segment_is_scored_on_its_own_held_out_rows():
    # Rows with no target are left out, so the others must still find their own regions.
    data = table().with_columns(y=pl.when(pl.int_range(pl.len()) % 7 > 0).then("y"))
    results = voteql.run(SPEC, data, by="region")
    held = results.predictions().join(data.with_row_index("row", 1), on="row")
    found = results.to_dict()["segments"]
    assert [each["segment"] for each in found] == ["<b>east</b>", "north", "south", "(blank)"]
    for each in found:
        rows = held.filter(pl.col("region") == each["segment"].replace("(blank)", ""))
        f1 = sk.f1_score(rows["y"], rows["lr"], pos_label="yes")
        accuracy = sk.accuracy_score(rows["y"], rows["lr"])
        assert each["rows"] == len(rows)
        assert each["metrics"] == pytest.approx({"accuracy": accuracy, "f1": f1})
        assert each["interval"][0] < accuracy < each["interval"][1]


@pytest.mark.parametrize(
    ("column", "count", "first", "last"),
    [
        ("rooms", 4, "1", "(blank)"),
        ("income", 5, "0.5 to 59.5", "240.5 to 299.5"),
        ("sold", 10, "2020-01", "2020-10"),
        ("name", 100, "n0", "(51 rarer values)"),
        ("Y", 2, "no", "yes"),
    ],
)
def test_how_a_column_is_parted(column, count, first, last):
    found = voteql.run(SPEC, table(), by=column).to_dict()["segments"]
    assert (len(found), found[0]["segment"], found[-1]["segment"]) == (count, first, last)
    assert sum(each["rows"] for each in found) == 300


def test_under_a_test_table_the_column_is_that_tables():
    test = table(80, seed=1).with_columns(shop=pl.Series(["a", "b"] * 40))
    found = voteql.run(SPEC, table(), test=test, by="shop").to_dict()["segments"]
    assert [(each["segment"], each["rows"]) for each in found] == [("a", 40), ("b", 40)]


def test_the_command_line_shows_segments_and_refits_nothing(tmp_path):
    table().write_csv(data := tmp_path / "t.csv")

    def run(*more):
        return CliRunner().invoke(main, ["run", "-e", SPEC, str(data), *map(str, more)])

    text = run("--by", "region", "--report", tmp_path / "r.html").stdout
    assert "lr by region" in text
    assert "95% interval" in text
    assert "&lt;b&gt;east" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert json.loads(run("--by", "rooms", "--json").stdout)["fits"]["run"] == 0
    assert "did you mean `region`" in run("--by", "regoin").stderr


def interval_of(name, y, answers, groups=None):
    rows = np.arange(len(y))
    data = Dataset(y, y, groups=groups, segments=Segments("c", ("all",), rows * 0))
    truth = Truth(y, None, 2, 1)
    (found,) = segment_scores(data, rows, truth, Decision.of(answers), "labels", [name])
    return found.interval


@pytest.mark.parametrize(
    ("rows", "copies", "accuracy"), [(30, 1, 0.7), (100, 1, 0.95), (30, 8, 0.7)]
)
def test_intervals_hold_the_true_score(rows, copies, accuracy):
    random, units = np.random.default_rng(0), np.repeat(np.arange(rows), copies)
    y, groups = np.ones(len(units), dtype=int), units if copies > 1 else None
    found = [
        interval_of(registry()["accuracy"], y, (random.random(rows) < accuracy)[units] * 1, groups)
        for _ in range(200)
    ]
    low, high = np.array([each for each in found if each]).T
    assert low.min() >= 0
    assert high.max() <= 1
    assert np.mean((low <= accuracy) & (accuracy <= high)) > 0.92  # two standard errors under 95%


def test_rows_that_all_score_alike_give_no_interval():
    y = np.ones(5, dtype=int)
    assert interval_of(replace(registry()["accuracy"], bounds=(-np.inf, np.inf)), y, y) is None


def test_a_band_is_named_with_few_digits():
    x = np.arange(100) / 7
    table = pl.DataFrame({"x": x, "y": np.sin(x)})
    segments = voteql.run("lr", table, by="x").to_dict()["segments"]
    assert [each["segment"] for each in segments[:2]] == ["0 to 2.71", "2.86 to 5.57"]
