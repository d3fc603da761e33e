from dataclasses import replace

import numpy as np
import pytest

from tests.evaluation.made_up import Run
from voteql.evaluation.findings import Findings
from voteql.report.results import Results


def run_of(models, seed=0, rows=2000):
    """Each model is (role, the spread of its errors, seconds to fit)."""
    random = np.random.default_rng(seed)
    y = 5 * random.normal(size=rows)
    run = Run(y, (), ("rmse",)).add("dummy", 0 * y, "baseline")
    for name, (role, spread, seconds) in models.items():
        run.add(name, y + spread * random.normal(size=rows), role)
        run.outcomes[-1] = replace(run.outcomes[-1], fit_seconds=seconds)
    return run.evaluation()


def test_a_clear_winner_is_shipped_whatever_it_costs():
    results = Results(run_of({"slow": ("ensemble", 1, 60), "quick": ("ensemble", 2, 1)}))
    found = results.to_dict()["choice"]
    assert (found["first"], found["clearly_ahead"], found["cheapest"]) == ("slow", True, "slow")
    assert "`slow` is first, and clearly ahead of every other ensemble" in str(results)


def test_the_cheapest_of_those_too_close_may_be_a_member():
    models = {
        "big": ("ensemble", 0.97, 60),
        "small": ("ensemble", 1, 9),
        "alone": ("member", 1, 2),
        "poor": ("member", 2, 0.1),
    }
    results = Results(run_of(models, rows=500, seed=3))
    found = results.to_dict()["choice"]
    assert not found["clearly_ahead"]
    assert {found["first"], *found["too_close"]} == {"big", "small", "alone"}
    assert found["cheapest"] == "alone"
    assert found["interval"][0] < 0 < found["difference"] < found["interval"][1]
    assert "too close to tell from it is `alone`" in str(results)


@pytest.mark.parametrize("count", [2, 4])
def test_among_equals_one_is_seldom_clearly_ahead(count):
    models = {f"e{at}": ("ensemble", 1, 1) for at in range(count)}
    choices = [Findings(run_of(models, seed, rows=200)).choice for seed in range(200)]
    assert np.mean([each.clearly_ahead for each in choices]) <= 0.05


@pytest.mark.parametrize(
    "models",
    [
        {"one": ("ensemble", 1, 1), "member": ("member", 1, 1)},
        {"one": ("ensemble", 9, 1), "two": ("ensemble", 9, 1)},
    ],
    ids=["one ensemble", "nothing beats the dummy"],
)
def test_there_is_nothing_to_choose(models):
    assert Findings(run_of(models)).choice is None
