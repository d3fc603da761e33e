"""The quick ways to try every member pick what the plain loop picks."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import voteql
from voteql.builtin.combiners import greedy_trials

MEMBERS, ROWS = 70, 4_500  # more than one round of the kernels


def table(metric, scale=1.0, offset=0.0):
    random = np.random.default_rng(0)
    signal = random.normal(size=ROWS)
    outputs = signal + random.normal(size=(MEMBERS, ROWS)) * random.uniform(1, 2, (MEMBERS, 1))
    y = signal + random.normal(size=ROWS)
    if metric in ("log_loss", "brier"):
        # Rounding makes some members sure of a wrong class.
        y, outputs = (y > 0).astype(int), (1 / (1 + np.exp(-2 * outputs))).round(2)
    else:
        y, outputs = offset + scale * np.exp(y / 2), offset + scale * np.exp(outputs / 2)
    columns = {f"m{at}": output for at, output in enumerate(outputs)}
    return pl.DataFrame({"y": y, "w": random.exponential(size=ROWS) ** 3, **columns})


def check(spec, data, monkeypatch):
    def answers():
        return voteql.fit(f"target y\n{spec}", data).decide(data[:50])

    monkeypatch.setattr(greedy_trials, "_WORTH_COMPILED", 0)
    monkeypatch.setattr(greedy_trials, "_CELLS_AT_ONCE", 10_000)
    quick = answers()
    monkeypatch.setattr(greedy_trials, "_FEW_MEMBERS", MEMBERS)
    plain = answers()
    assert_array_equal(quick.prediction, plain.prediction)
    assert_array_equal(quick.scores, plain.scores)


@pytest.mark.parametrize("setting", ["", "sample_weight w"])
@pytest.mark.parametrize("metric", ["log_loss", "brier", "rmse", "r2", "mae"])
def test_each_loss(metric, setting, monkeypatch):
    check(f"{setting}\ngreedy(column[m*], n=20, metric={metric})", table(metric), monkeypatch)


@pytest.mark.parametrize(("scale", "offset"), [(1e60, 0), (1e-60, 0), (1, 1e9)])
@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_targets_of_any_size(metric, scale, offset, monkeypatch):
    spec = f"task regression\ngreedy(column[m*], n=20, metric={metric})"
    check(spec, table(metric, scale, offset), monkeypatch)


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_near_copies_beside_a_member_that_is_far_off(metric, monkeypatch):
    data = table(metric).with_columns(pl.exclude("y", "w") * 1e-3 + pl.col("m1"))
    data = data.with_columns(m0=pl.col("m0") * 1e45)
    check(f"greedy(column[m*], n=20, metric={metric})", data, monkeypatch)


def test_a_target_step_changes_the_loss(monkeypatch):
    members = ", ".join(f"cols[m{at}] | lr" for at in range(20))
    check(f"log_target | greedy({members}, n=20, cv=2)", table("rmse"), monkeypatch)
