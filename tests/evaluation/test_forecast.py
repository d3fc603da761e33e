"""A run's time and memory are estimated before it starts."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.naive_bayes import GaussianNB

import voteql
from voteql.cli import main
from voteql.plugin import Estimate, Learner
from voteql.registry import registry
from voteql.testing import using


def table(rows):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    return pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.where(X[:, 2] > 0, "yes", "no")})


SMALL = table(100)


def stating(estimate):
    return using(replace(registry()["nb"], name="slow", estimate=estimate))


def an_hour_a_row(shape, **options):
    return Estimate(seconds=3600 * shape.rows, model_bytes=2e9)


def estimate_of(spec, data=SMALL, **options):
    return voteql.explain(f"target y; {spec}", data, **options).rpartition("Rough estimate: ")[2]


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setattr("voteql.engine.scheduler.available_cores", lambda: 1)


@pytest.mark.parametrize(
    ("spec", "hours"),
    [
        ("slow", 5 * 80),
        ("ensemble a = soft(slow, lr); ensemble b = hard(slow, lr)", 5 * 80),
        ("stack(slow, nb -> lr)", 5 * 80 + 10 * 60),
        ("bag(slow, n=10, frac=0.1)", 5 * 10 * 8 + 5 * 80),
        ("bag(slow, n={2, 9})", 5 * 9 * 80 + 5 * 80),
    ],
)
def test_each_distinct_fit_counts_once_at_its_own_size(spec, hours):
    with stating(an_hour_a_row):
        found = re.match(r"about ([\d,]+) hours on 1 thread", estimate_of(spec))
    assert int(found[1].replace(",", "")) == hours


def test_a_long_run_is_announced(caplog):
    with stating(an_hour_a_row):
        voteql.run("target y; soft(slow, lr)", SMALL, jobs=2)
    said = "this may take about 200 hours on 2 threads, and 4.3 GB; most of the time goes to `slow`"
    assert caplog.messages == [said]


def test_what_is_cached_is_not_announced(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("voteql.evaluation.forecast._SECONDS_PER_FIT", 60)
    for _ in range(2):
        voteql.run("target y; nb", SMALL, cache=tmp_path)
    assert caplog.messages == ["this may take about 10 minutes on 1 thread, and 0.3 GB"]
    assert estimate_of("nb", cache=tmp_path).startswith("under 5 seconds")


def test_fit_announces_it_before_it_starts(tmp_path):
    def fit(training, **options):
        raise ValueError("started")

    SMALL.write_csv(path := tmp_path / "table.csv")
    arguments = ["fit", "-e", "target y; slow", str(path), "-o", str(tmp_path / "model.vqm")]
    with using(Learner(name="slow", summary="", fit=fit, estimate=an_hour_a_row)):
        first, second = CliRunner().invoke(main, arguments).stderr.splitlines()
    assert first == "note: this may take about 100 hours on 1 thread, and 2.3 GB"
    assert second.endswith("started")


def test_an_svm_on_100_000_rows_takes_minutes():
    large = table(100_000)
    assert "minutes" in estimate_of("svm", large)
    assert "seconds" in estimate_of("lr", large)


@pytest.mark.parametrize("estimate", [None, lambda shape: 1 / 0, lambda *_, **__: (np.nan,)])
def test_a_learner_without_a_sound_estimate_is_named(estimate):
    with stating(estimate):
        found = estimate_of("soft(slow, own, lr)", models={"own": GaussianNB()})
    assert found.endswith("; not counting `own`, `slow`")


def test_every_built_in_learner_has_an_estimate():
    spec = "hard(lr, svm, linear_svm, knn, nb, lda, mlp, gbm, lightgbm, rf, et, stump, dummy, auto)"
    assert "not counting" not in estimate_of(spec)
    assert "not counting" not in estimate_of("mean(ridge, rf, auto)", target="a")
