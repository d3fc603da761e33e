"""Target steps, against scikit-learn fitted on the transformed target by hand."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import voteql
from tests.ensembles.running import example
from voteql.plugin import Format, Stored, TargetStep, hookimpl
from voteql.testing import check_plugin, using

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 2))
BASE = RANDOM.uniform(1, 9, 200)
Y = BASE * np.exp(X @ [0.6, -0.3] + RANDOM.normal(0, 0.2, 200))
TABLE = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "base": BASE, "y": Y})
SETTINGS = "target y\ndrop base\n"


def line(y):
    return LinearRegression().fit(X, y).predict(X)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("log_target | lr", np.expm1(line(np.log1p(Y)))),
        ("relative[base] | lr", line(Y / BASE) * BASE),
        ("offset[base] | lr", line(Y - BASE) + BASE),
        ("relative[base] | log_target | lr", np.expm1(line(np.log1p(Y / BASE))) * BASE),
        ("mean(lr, log_target | lr)", (line(Y) + np.expm1(line(np.log1p(Y)))) / 2),
    ],
)
def test_a_saved_model_answers_in_the_targets_own_units(model, expected, tmp_path):
    voteql.fit(SETTINGS + model, TABLE).save(tmp_path / "model.vqm")
    found = voteql.load(tmp_path / "model.vqm").predict(TABLE.drop("y"))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        "log_target | greedy(lr, knn)",
        "stack(relative[base] | lr, knn -> log_target | lr)",
        "bag(offset[base] | cart[depth=3], n=4)",
    ],
)
def test_run_and_fit_agree(model):
    train, test = TABLE[:150], TABLE[150:]
    spec = f"{SETTINGS}ensemble it = {model}"
    ran = voteql.run(spec, train, test=test).predictions()["it"]
    np.testing.assert_allclose(ran, voteql.fit(spec, train).predict(test))


def test_members_are_scored_in_the_targets_own_units():
    def answers(model):
        return voteql.run(SETTINGS + model, TABLE).predictions()["log_target | knn"]

    assert answers("log_target | mean(lr, knn)").equals(answers("log_target | knn"))


def test_explain_shares_no_fit_across_units():
    assert "shared with" not in voteql.explain(SETTINGS + "mean(knn, log_target | knn)", TABLE)


def test_a_learned_rule_serves_the_metric_in_the_targets_own_units():
    # The lower constant is the better in logs, and the higher one in the table's units.
    low, high = np.log1p(Y).mean(), np.log1p(Y.mean())
    spec = f"{SETTINGS}metrics rmse\nlog_target | best(constant[{low}], constant[{high}])"
    assert voteql.fit(spec, TABLE).predict(TABLE[:1]) == pytest.approx(Y.mean())


def test_a_blank_or_zero_divisor_is_taken_as_the_training_median():
    model = voteql.fit(SETTINGS + "relative[base] | lr", TABLE[:199])
    rows = pl.DataFrame({"a": 0.0, "b": 0.0, "base": [None, 0.0, np.median(BASE[:199])]})
    blank, zero, median = model.predict(rows)
    assert blank == zero == median


def test_a_target_that_has_no_logarithm_is_named_by_its_row():
    table = TABLE.with_columns(y=pl.Series([None, *Y[1:40], -3.0, *Y[41:]], dtype=float))
    with pytest.raises(voteql.VoteQLError, match="cannot take the target -3 in row 41"):
        voteql.run(SETTINGS + "log_target | lr", table)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("log_target | mean(lr, column[base])", "cannot change its units"),
        ("relative[y] | lr", "`y` is the target"),
        ("relative[bsae] | lr", "did you mean `base`"),
        ("relative | lr", "needs its `column`"),
        ("log_target | soft(lr, rf)", "is for regression"),
        ("log_target", "is a step, not a learner"),
    ],
)
def test_mistakes(model, message):
    with pytest.raises(voteql.VoteQLError, match=message):
        voteql.check(SETTINGS + model, TABLE)


@dataclass(frozen=True)
class Centred(Stored):
    mean: float

    def forward(self, y, column):
        return y - self.mean

    def backward(self, values, column):
        return values + self.mean


class Plugin:
    @hookimpl
    def voteql_steps(self):
        def fit(y, column):
            return Centred(float(y.mean()))

        return [TargetStep(name="centred", summary="less its mean", fit=fit)]

    @hookimpl
    def voteql_formats(self):
        return [Format.of("centred", Centred)]


def test_a_plugins_target_step_learns_inside_the_fold():
    check_plugin(Plugin())
    with using(Plugin()):
        found = voteql.run(f"{SETTINGS}mean(centred | constant[0], dummy)", TABLE).predictions()
    np.testing.assert_allclose(found["centred | constant[0]"], found["dummy"])


def test_explain_shows_the_step_of_a_named_model():
    plan = voteql.explain(SETTINGS + "logged = log_target | mean(lr, knn)", TABLE)
    assert "logged: after log_target" in plan


@pytest.mark.parametrize("weights", ["3,1", "learned"])
def test_weights_reach_the_rule_after_a_target_step(weights):
    rows, rule = example("diabetes"), "mean(lr, dummy)"
    bare, bracketed, unweighted = (
        voteql.fit(f"target progression\nlog_target | {model}", rows).predict(rows).tolist()
        for model in (f"{rule} weights {weights}", f"({rule} weights {weights})", rule)
    )
    assert bare == bracketed != unweighted
