"""`voteql score`, drift, and a loaded model among scikit-learn's tools."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.inspection import partial_dependence, permutation_importance

import voteql
from voteql.cli import main
from voteql.data.drift import DriftTally, alarms_of
from voteql.data.encoding import encode
from voteql.data.reading import read_table
from voteql.engine.scheduler import engine_for
from voteql.evaluation.scorecard import scorecard
from voteql.modelfile.probes import record
from voteql.plugin import Learner, Stored
from voteql.testing import using

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1"


def table(rows, seed):
    random = np.random.default_rng(seed)
    spend, age = random.lognormal(4, 1, rows).round(2), random.normal(40, 10, rows).round()
    return pd.DataFrame(
        {
            "spend": spend,
            "age": np.where(random.random(rows) < 0.2, np.nan, age),
            "gain": np.where(random.random(rows) < 0.85, 0, random.uniform(50, 90, rows)),
            "town": [f"t{it}" for it in random.zipf(1.7, rows)],
            "plan": random.choice(["basic", "plus", "pro"], rows),
            "y": np.where(np.log(spend) + random.normal(size=rows) > 4.8, "yes", "no"),
        }
    )


OLD, NEW = table(1000, 0), table(600, 1)


@pytest.fixture(scope="module")
def model():
    return voteql.fit("target y\nmetrics roc_auc, f1\nlr", OLD)


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result


def score(model, rows, folder, *options):
    model.save(folder / "model.vqm")
    rows.to_csv(folder / "rows.csv", index=False)
    paths = folder / "model.vqm", folder / "rows.csv"
    return json.loads(command("score", *paths, "--json", *options).stdout)


def test_the_specs_metrics_over_the_rows_with_a_target(model, tmp_path):
    known = NEW[100:]
    found = score(model, NEW.assign(y=known["y"]), tmp_path, "--by", "plan")
    assert (found["rows"], found["scored"]) == (600, 500)
    assert found["metrics"] == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(known["y"], model.predict_proba(known)[:, 1]),
            "f1": metrics.f1_score(known["y"], model.predict(known), pos_label="yes"),
        }
    )
    pro = known[known["plan"] == "pro"]
    expected = metrics.f1_score(pro["y"], model.predict(pro), pos_label="yes")
    assert found["segments"][2]["metrics"]["f1"] == pytest.approx(expected)
    assert not any(each["drifted"] for each in (*found["drift"].values(), found["answers"]))


def test_batches_score_as_the_whole_does():
    model = voteql.fit("target spend\nwhere age > 30\nlr interval 0.8", OLD)
    whole = read_table(NEW.assign(spend=NEW["spend"][200:]))
    batches = [whole.take(rows) for rows in np.array_split(np.arange(600), 3)]
    cards = [scorecard(model.trained, it, engine_for(), by="age") for it in ([whole], batches)]
    assert cards[0].scored == (NEW["age"][200:] > 30).sum()
    for field in ("metrics", "bounds", "segments", "drift"):
        assert getattr(cards[0], field) == getattr(cards[1], field)


def test_an_estimators_file_is_scored_on_a_named_target(tmp_path):
    fitted = voteql.VoteQLRegressor("lr").fit(OLD[["age", "gain"]], OLD["spend"])
    found = score(fitted, NEW, tmp_path, "--target", "spend")
    assert found["metrics"]["r2"] == pytest.approx(fitted.score(NEW, NEW["spend"]))


def test_a_derived_target_and_weight_are_scored_as_in_a_run(tmp_path):
    spec = "derive size = log(spend)\ntarget size\nderive w = 1 + gain\nsample_weight w\nlr"
    (expected,) = voteql.run(spec, OLD, test=NEW).evaluation.outcomes[0].metrics["rmse"]
    model = voteql.fit(spec, OLD)
    assert score(model, NEW, tmp_path)["metrics"]["rmse"] == pytest.approx(expected)
    given = NEW.assign(truth=np.log(NEW["spend"])).drop(columns="spend")
    assert "metrics" not in score(model, given, tmp_path)
    found = score(model, given, tmp_path, "--target", "truth")
    assert found["metrics"]["rmse"] == pytest.approx(expected)


def test_where_and_missing_hold_for_a_truth_under_another_name(tmp_path):
    model = voteql.fit("target spend\nwhere spend < 200\nmissing -1\nlr", OLD)
    rows = NEW.assign(spend=NEW["spend"].mask(NEW["plan"] == "pro", -1))
    found = score(model, rows.rename(columns={"spend": "truth"}), tmp_path, "--target", "truth")
    assert found["scored"] == rows["spend"].between(0, 200).sum()
    assert found["metrics"] == score(model, rows, tmp_path)["metrics"]


def test_the_truth_and_the_segments_may_come_from_a_joined_file(tmp_path):
    model = voteql.fit("target y\nid key\nfeatures spend, age\nlr", OLD.reset_index(names="key"))
    rows, joined = NEW.reset_index(names="key"), tmp_path / "later.csv"
    rows[["key", "age", "plan", "y"]][::-1].to_csv(joined, header=["key", "AGE", "plan", "truth"])
    options = "--join", joined, "--target", "truth", "--by", "plan"
    found = score(model, rows[["key", "spend"]], tmp_path, *options)
    assert found == score(model, rows, tmp_path, "--by", "plan")


def test_drift_needs_no_target(model, tmp_path):
    later = NEW.drop(columns="y").assign(spend=NEW["spend"] * 2.5, plan="pro")
    found = score(model, later, tmp_path)
    assert "metrics" not in found
    assert {name for name, it in found["drift"].items() if it["drifted"]} == {"spend", "plan"}
    distance = ks_2samp(OLD["spend"], later["spend"]).statistic  # the marks are a tenth apart
    assert found["drift"]["spend"]["distance"] == pytest.approx(distance, abs=0.03)
    assert found["drift"]["plan"]["distance"] == pytest.approx((OLD["plan"] != "pro").mean())


@pytest.mark.parametrize(
    ("column", "cells", "words"),
    [
        ("spend", NEW["spend"] * 100, "another unit"),
        ("spend", NEW["spend"] / 100, "another unit"),
        ("gain", NEW["gain"] * 100, "another unit"),
        ("age", np.nan, "100% of its cells are blank"),
        ("plan", "tier " + NEW["plan"], "new categories"),
    ],
)
def test_predict_names_a_column_that_is_grossly_unlike(model, column, cells, words, tmp_path):
    later = NEW.assign(**{column: cells})[:60]
    with pytest.warns(voteql.DriftWarning, match=f"`{column}` is unlike training.*{words}") as said:
        model.predict(later)
    assert len(said) == 1
    assert score(model, later, tmp_path)["drift"][column]["drifted"]
    assert words in command("predict", tmp_path / "model.vqm", tmp_path / "rows.csv").stderr


@pytest.mark.parametrize("trained_on", [25, 1000])
def test_false_alarms_are_rare_at_any_size(trained_on):
    alarms, population = [], table(6000, 99)
    for seed in range(10):
        model = voteql.fit("target y\ncategorical town\nnb", table(trained_on, seed))
        for size in (1, 2, 3, 5, 10, 30, 100, 1000) * 3:
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always", voteql.DriftWarning)
                model.predict(population.sample(size, random_state=len(alarms)))
            alarms.append(bool(said))
    assert np.mean(alarms) < 0.01


def test_the_summary_holds_no_extreme_or_exact_value():
    rows = OLD.assign(spend=OLD["spend"] + np.pi / 1000)
    marks = voteql.fit("target y\nlr", rows).trained.schema.summary.columns[0].marks
    assert not set(marks) & set(rows["spend"])
    assert rows["spend"].min() < min(marks) < max(marks) < rows["spend"].max()


def test_a_format_1_file_is_scored_and_says_that_it_has_no_summary():
    printed = command("score", FORMAT_1 / "values.vqm", FORMAT_1 / "rows.csv").stdout
    assert "rmse" in printed
    assert "has no summary" in printed


def test_dicts_are_rows(model):
    rows = [{name: it for name, it in row.items() if it == it} for row in NEW.to_dict("records")]
    np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(NEW))
    assert list(model.predict(NEW.iloc[3].to_dict())) == list(model.predict(NEW[3:4]))
    with pytest.raises(voteql.VoteQLError, match="no column `spend`"):
        model.predict({"spent": 3, "age": 30, "gain": 0, "town": "t1", "plan": "pro"})
    with pytest.raises(voteql.VoteQLError, match="holds a list"):
        model.predict(NEW.to_dict("list"))


def test_scikit_learn_inspects_a_loaded_model(model, tmp_path):
    model.save(tmp_path / "model.vqm")
    loaded, X, y = voteql.load(tmp_path / "model.vqm"), NEW.drop(columns="y"), NEW["y"]
    assert loaded.score(X, y) == metrics.accuracy_score(y, loaded.predict(X))
    for scoring in (None, "roc_auc"):
        found = permutation_importance(loaded, X, y, scoring=scoring, n_repeats=1, random_state=0)
        assert found.importances_mean.argmax() == 0
    curve = partial_dependence(loaded, X, ["spend"], grid_resolution=3)
    expected = loaded.predict_proba(X.assign(spend=curve["grid_values"][0][1]))[:, 1].mean()
    assert curve["average"][0][1] == pytest.approx(expected)


@dataclass(frozen=True)
class Fussy(Stored):
    def predict(self, X):
        if not (np.abs(X - 5e6) < 1e6).all():
            raise ValueError("out of range")
        return X[:, 0]


def test_a_model_that_takes_only_typical_rows_is_still_checked():
    rows = pd.DataFrame({"x": 5e6 + OLD["spend"], "y": OLD["spend"]})
    with using(Learner(name="fussy", summary="", fit=lambda training: Fussy())):
        trained = voteql.fit("target y\nfussy", rows).trained
    assert len(record(trained.fitted, trained.schema).X) > 0


def test_the_quick_look_misses_no_alarm_that_counting_raises(model):
    schema, random, raised = model.trained.schema, np.random.default_rng(0), 0
    clean = encode(read_table(NEW[:200]), schema, "predict")
    for column in range(clean.X.shape[1]):
        for share in np.linspace(0.05, 1, 12):
            for factor in (100, -1, 0, np.nan):
                rows = clean[np.arange(len(clean))]
                rows.X[random.random(len(rows)) < share, column] *= factor
                tally = DriftTally(schema)
                tally.add(rows)
                assert alarms_of(rows, schema) == tally.alarms()
                raised += bool(tally.alarms())
    assert raised > 40


def test_one_column_in_another_unit_is_found_among_hundreds():
    X = np.random.default_rng(0).lognormal(size=(3000, 400))
    wide = voteql.VoteQLRegressor("ridge").fit(X[:500], X[:500, 0])
    X[:, 321] *= 100
    with pytest.warns(voteql.DriftWarning) as caught:
        wide.predict(X[500:])
    assert [str(each.message).split()[0] for each in caught] == ["`x321`"]
