"""What a run says of thresholds and bounds."""

import numpy as np
import polars as pl
import pytest

import voteql

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(1500, 2)), RANDOM.normal(size=1500)
RARE = pl.DataFrame(
    {"a": X[:, 0], "b": X[:, 1], "y": np.where(X[:, 0] / 2 + NOISE > 1.4, "x", "o")}
)
VALUES = RARE.with_columns(y=X[:, 0] + NOISE).head(400)


@pytest.mark.parametrize("clause", ["threshold 0.15", "threshold learned"])
def test_a_thresholds_gain_is_not_put_down_to_the_ensemble(clause):
    found = voteql.run(f"target y\nmetrics f1\nsoft(lr, lda) {clause}", RARE).to_dict()["results"][
        0
    ]
    assert found["members"] == ["lr", "lda"]
    assert found["verdict"]["best_member"] in (f"lr {clause}", f"lda {clause}")
    assert found["verdict"]["result"] == "too_close"


@pytest.mark.parametrize("rule", ["greedy(lr, nb)", "greedy(lr, nb, cv=3)", "best(lr, nb, cv=2)"])
def test_the_members_thresholds_cost_no_fit(rule):
    plain, learned = (
        voteql.run(f"target y\nmetrics f1\n{rule} {clause}", RARE).to_dict()["fits"]
        for clause in ("", "threshold learned")
    )
    assert plain == learned


@pytest.mark.parametrize(
    ("lines", "advised"),
    [
        ("metrics f1\nlr", "threshold learned"),
        ("costs {x: 10}\nlr", "threshold costs"),
        ("costs {x: 10}\nlr threshold costs", None),
        ("metrics recall\nlr", None),
        ("metrics roc_auc, f1\nlr", None),
    ],
)
def test_a_threshold_is_advised_where_it_would_help(lines, advised):
    advice = voteql.run(f"target y\n{lines}", RARE).to_dict()["advice"]
    assert [line.split("`")[1] for line in advice] == ([advised] if advised else [])


@pytest.mark.parametrize("scheme", ["kfold(5)", "holdout(0.5)"])
def test_the_dummy_to_beat_is_the_cheapest_constant(scheme):
    results = voteql.run(f"target y\nevaluate {scheme}\ncosts {{x: 50}}\nlr threshold 0.15", RARE)
    assert results.to_polars()["name"][0] == "lr threshold 0.15"
    assert results.to_dict()["beats_baseline"] is False
    assert "Nothing clearly beats a constant answer of `x` by cost" in str(results)


def test_bounds_hide_no_finding_about_members():
    plain, bounded = (
        voteql.run(f"target y\nmean(ridge, knn) {clause}", VALUES).to_dict()["results"][0]
        for clause in ("", "interval 0.9")
    )
    assert plain["leave_one_out"] == bounded["leave_one_out"]


def test_coverage_and_width_are_those_of_the_written_bounds(tmp_path):
    results = voteql.run("target y\nm = ridge interval 0.8", VALUES)
    rows = results.predictions().sort("m")
    held = rows["actual"].is_between(rows["m.lower"], rows["m.upper"])
    expected = {
        "level": 0.8,
        "coverage": held.mean(),
        "width": (rows["m.upper"] - rows["m.lower"]).mean(),
        "lowest_fifth": held.head(80).mean(),
        "highest_fifth": held.tail(80).mean(),
    }
    assert results.to_dict()["results"][0]["interval"] == pytest.approx(expected)
    assert f"{held.mean():.1%}  {expected['width']:.3f}" in str(results)
    results.save_report(path := tmp_path / "report.html")
    assert "Bounds against actual values" in path.read_text(encoding="utf-8")
