from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import voteql
from voteql.plugin import Metric
from voteql.report.reference import describe, overview
from voteql.testing import check_definition, using


def shortfall(truth, values):
    errors = truth.y - values
    return truth.mean(np.maximum(0.95 * errors, -0.05 * errors))


SHORTFALL = Metric(
    name="shortfall", summary="too low", compute=shortfall, reads="values", higher_is_better=False
)
TABLE = pl.DataFrame({"x": np.arange(100) % 7, "w": [1, 2] * 50, "y": np.linspace(0, 10, 100)})
CONSTANTS = "target y\nlet low = constant[5]\nlet high = constant[9]\n"


@pytest.mark.parametrize(
    ("spec", "chosen"),
    [
        ("best(low, high)", "low"),
        ("metrics shortfall\nbest(low, high)", "high"),
        ("best(low, high, metric=shortfall)", "high"),
    ],
)
def test_it_drives_a_learned_rule(spec, chosen):
    with using(SHORTFALL):
        results = voteql.run(CONSTANTS + spec, TABLE)
    assert results.to_dict()["results"][0]["weights"][chosen] == 1


def test_it_ranks_and_is_listed():
    with using(SHORTFALL):
        results = voteql.run(CONSTANTS + "metrics shortfall, rmse\nmean(low, high)", TABLE)
        assert "too low" in overview().partition("Metrics")[2]
        assert "lower is better" in describe("shortfall")
    assert results.to_polars()["name"][0] == "high"
    assert results.to_dict()["results"][0]["verdict"]["best_member"] == "high"


def test_a_rule_sees_the_positive_class():
    def found(truth, labels):
        return np.mean(labels == truth.positive)

    metric = Metric(name="found", summary="", compute=found, reads="labels", higher_is_better=True)
    spec = "target w\npositive 2\nbest(constant[1], constant[2], metric=found)"
    with using(metric):
        assert voteql.run(spec, TABLE).to_dict()["results"][0]["weights"]["constant[2]"] == 1


def test_another_function_under_the_same_name_misses_the_cache(tmp_path):
    spec = CONSTANTS + "metrics shortfall\nbest(low, high)"
    for metric, chosen in (SHORTFALL, "high"), (replace(SHORTFALL, higher_is_better=True), "low"):
        with using(metric):
            results = voteql.run(spec, TABLE, cache=tmp_path)
        assert results.to_dict()["results"][0]["weights"][chosen] == 1


def test_it_must_claim_sample_weights():
    with using(SHORTFALL), pytest.raises(voteql.VoteQLError, match="cannot take sample weights"):
        voteql.check("target y\nsample_weight w\nmetrics shortfall\nlr", TABLE)


def test_its_failure_names_it():
    broken = replace(SHORTFALL, compute=lambda truth, values: 1 / 0)
    with using(broken), pytest.raises(voteql.RunError, match="the metric `shortfall` failed"):
        voteql.run("target y\nmetrics shortfall\nlr", TABLE)


def unweighted(truth, values):
    return np.abs(truth.y - values).mean()


def in_place(truth, values):
    values -= truth.y
    return np.abs(values).mean()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"higher_is_better": True}, "points the right way"),
        ({"compute": unweighted, "takes_weights": True}, "sample weights are honoured"),
        ({"compute": in_place}, "arguments are not written"),
        ({"compute": lambda truth, values: abs(truth.y - values)[0]}, "order of rows"),
        ({"compute": lambda truth, values: values - truth.y}, "gives a number"),
    ],
)
def test_the_conformance_check_finds(change, fault):
    with pytest.raises(AssertionError, match=fault):
        check_definition(replace(SHORTFALL, **change))
