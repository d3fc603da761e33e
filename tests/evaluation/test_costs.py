"""The setting `costs`, and metrics that do not suit a table."""

import numpy as np
import polars as pl
import pytest

import voteql

# A fifth is `a`, and each fold has the same shares.
TABLE = pl.DataFrame({"x": np.arange(100) % 7, "y": list("abbcc") * 20})


@pytest.mark.parametrize(
    ("costs", "answering_a", "answering_b"),
    [
        ('{"a": 10, "b": 2, "c": 3}', 0.4 * 2 + 0.4 * 3, 0.2 * 10 + 0.4 * 3),
        ("{a: 10}", 0.8, 0.2 * 10 + 0.4),
        ("{a: {b: 5, a: -2}, c: {a: 0}}", -0.2 * 2 + 0.4, 0.2 * 5 + 0.4),
        ("{a: 10, c: {b: 0.5}}", 0.8, 0.2 * 10 + 0.4 * 0.5),
    ],
)
def test_cost_ranks_and_is_per_row(costs, answering_a, answering_b):
    found = voteql.run(f"target y\ncosts {costs}\nconstant[a]\nconstant[b]", TABLE).to_dict()
    assert found["evaluation"]["metrics"][0] == "cost"
    scores = [each["metrics"]["cost"]["mean"] for each in found["results"][:2]]
    assert scores == pytest.approx([answering_a, answering_b])


def test_new_costs_change_a_cached_rule(tmp_path):
    for dear in "ab":
        spec = f"target y\ncosts {{{dear}: 9}}\nmetrics cost\nbest(constant[a], constant[b])"
        weights = voteql.run(spec, TABLE, cache=tmp_path).to_dict()["results"][0]["weights"]
        assert weights[f"constant[{dear}]"] == 1


def test_costs_and_metrics_can_still_name_models():
    assert voteql.check("let f1 = lr\nlet costs = rf\ncosts\nsoft(costs, f1)\nmetrics f1") == ()


@pytest.mark.parametrize(
    ("lines", "message", "cure"),
    [
        ("costs {d: 1}", "`d` is not one of the classes", "the classes are `a`, `b`"),
        ("costs {a: {d: 1}}", "`d` is not one of the classes", "the classes are `a`, `b`"),
        ("costs {a: -1}", "negative cost", "give a number from 0"),
        ("costs {a: high}", "a cost cannot be `high`", "give a number"),
        ("costs {a: {b: {c: 1}}}", "a cost cannot be", "give a number"),
        ("costs {a: 1, a: 2}", "a key twice", "keep one"),
        ("costs {a: 0, b: 0, c: 0}", "no answer is better", "above 0"),
        ("costs 10, 1", "takes one map", "write `costs {"),
        ("costs {10, 1}", "takes one map", "write `costs {"),
        ("metrics cost", "needs the cost of each mistake", "add a line"),
        ("best(lr, rf, metric=cost)", "needs the cost of each mistake", "add a line"),
        ("task regression\ncosts {a: 1}", "`costs` is for classification", "change one"),
        ("metrics rf", "there is no metric `rf`", "choose from"),
        ("soft(lr, f1)", "`f1` is a metric, not a learner", "write `metrics f1`"),
    ],
)
def test_check_catches(lines, message, cure):
    with pytest.raises(voteql.VoteQLError) as caught:
        voteql.check(f"target y\n{lines}\nlr", None if "task" in lines else TABLE)
    (found,) = caught.value.diagnostics
    assert message in found.message
    assert cure in found.help
    assert found.span


@pytest.mark.parametrize("spec", ["metrics rmsle\nlr", "best(lr, rf, metric=poisson_deviance)"])
def test_a_target_with_no_logarithm_is_refused(spec):
    table = TABLE.with_columns(y=np.linspace(-2.5, 30, 100))
    with pytest.raises(voteql.VoteQLError, match=r"needs targets .* down to -2\.5"):
        voteql.check(f"target y\n{spec}", table)


def test_mape_of_zero_targets_gets_a_note():
    table = TABLE.with_columns(y=np.linspace(0, 30, 100))
    (note,) = voteql.check("target y\nmetrics mape\nlr", table)
    assert note.startswith("`mape` divides by the target, which is 0 in 1 of 100 rows")
