"""Generated specs give a result or a proper diagnostic, and every way to an answer gives the same.

VOTEQL_SEEDS=0:5000 tries those seeds in place of the usual few.
"""

import json
import os
import re

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import voteql
from tests.ensembles.generating import PAIRS, case, long_case
from voteql.cli import main
from voteql.errors import Source
from voteql.language.formatter import format_spec

pytestmark = pytest.mark.filterwarnings("ignore::voteql.DriftWarning")

# By default a step through the pairs that makes each combiner both an outer and an inner one.
SEEDS = range(*map(int, os.environ.get("VOTEQL_SEEDS", f"0:{len(PAIRS)}:17").split(":")))
# What an awkward table or an unlucky pairing can rightly cause.
FAIR_REFUSALS = (
    "needs to split its|needs an answer for every row|cannot be split|cannot make|`reject` needs"
    "|has `interval` already|need the same `interval`|reads no features|which is no class"
)
SAVED = 'saved["old.vqm"]'


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def guests_for(spec, train):
    """Writes the saved model, and gives the arguments that hold the estimator."""
    task = re.search(r"task \w+", spec)[0]
    if SAVED in spec:
        older = f"target y; {task}; derive twice = 2 * a; text remark; features twice, size, remark"
        voteql.fit(f"{older}; lr", train.with_columns(pl.col("a") + 0.01234)).save("old.vqm")
    first_column = make_column_transformer(("passthrough", [0]))
    tree = DecisionTreeClassifier if "classification" in task else DecisionTreeRegressor
    return {"models": {"theirs": make_pipeline(first_column, tree(max_depth=2))}, "jobs": 1}


def command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def check_evaluation(spec, train, given):
    voteql.check(spec, train, models=given["models"])
    assert "model" in voteql.explain(spec, train, models=given["models"])
    results = voteql.run(spec, train, cache="cache", by="size", **given)
    document = json.loads(json.dumps(results.to_dict(), allow_nan=False))
    predictions = results.predictions(proba=True)
    answered = predictions.drop_nulls("fold")["model"].is_not_null()
    assert answered.any() == (document["results"][0]["coverage"] > 0)
    assert "model" in str(results) and "model" in results._repr_html_()
    formatted = format_spec(Source("<spec>", spec))
    cached = voteql.run(formatted, train, cache="cache", **given).predictions(proba=True)
    assert cached.select("^model.*$").equals(predictions.select("^model.*$"))
    return results


def check_model(spec, train, test, given):
    results = voteql.run(spec, train, test=test, importance=True, **given)
    expected = results.evaluation
    rows, decision = expected.tested.row_numbers - 1, expected.outcomes[0].decisions[0]
    (fitted := voteql.fit(spec, train, **given)).save("model.vqm")
    loaded, tested = voteql.load("model.vqm"), test[rows]
    for model, some, X in (
        (fitted, slice(None), tested),
        (loaded, slice(None), tested),
        (fitted, slice(1, 2), tested[1:2]),
        (loaded, slice(0, 1), tested.row(0, named=True)),
    ):
        ours, theirs = model.decide(X), decision.take(some)
        answers = theirs.prediction if ours.classes is None else ours.classes[theirs.prediction]
        assert_array_equal(ours.rejected, theirs.rejected)
        assert_array_equal(ours.prediction[~ours.rejected], answers[~ours.rejected])
        for name in ("scores", "lower", "upper"):
            assert_array_equal(getattr(ours, name), getattr(theirs, name))
    return loaded, expected.outcomes[0].metrics


def check_commands(test, metrics, item=None):
    test.write_csv("test.csv")
    card = json.loads(command("score", "model.vqm", "test.csv", "--json", "--by", "colour"))
    for name in card["metrics"].keys() & metrics.keys():
        assert card["metrics"][name] == pytest.approx(metrics[name][0]), name
    printed = command("predict", "model.vqm", "test.csv", "--votes")
    assert len(printed.splitlines()) == 1 + (test[item].n_unique() if item else len(test))


def check_reasons(model, rows):
    why, decision = model.reasons(rows), model.decide(rows)
    assert_allclose(model.reasons(rows[1:]).effects, why.effects[1:], atol=1e-9)
    total = why.base + why.effects.sum(axis=1)
    if decision.classes is None:
        answered = ~decision.rejected
        assert_allclose(total[answered], decision.prediction[answered], rtol=1e-6, atol=1e-6)
    elif decision.scores is not None:
        assert np.isclose(decision.scores, total[:, None], equal_nan=True).any(axis=1).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_spec(seed):
    spec, train, test = case(seed, (SAVED, "theirs"))
    given = guests_for(spec, train)
    try:
        results = check_evaluation(spec, train, given)
        model, metrics = check_model(spec, train, test, given)
    except voteql.VoteQLError as refusal:
        assert re.search(FAIR_REFUSALS, refusal.diagnostics[0].message), spec
        return
    check_commands(test, metrics)
    if "theirs" not in spec:  # it is given the dates as they are, and no typical one is known
        check_reasons(model, test[:2])
    if seed % 31 == 0:  # drawing is slow
        results.save_report("report.html")


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_generated_spec_over_votes(seed):
    spec, train, test = long_case(seed)
    given = guests_for(spec, train)
    try:
        check_evaluation(spec, train, given)
        expected = voteql.run(spec, train, test=test, importance=True, **given)
        voteql.fit(spec, train, **given).save("model.vqm")
    except voteql.VoteQLError as refusal:
        assert re.search(FAIR_REFUSALS, refusal.diagnostics[0].message), spec
        return
    check_commands(test, expected.evaluation.outcomes[0].metrics, "key")
