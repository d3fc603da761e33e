"""Models from elsewhere: saved files and the user's own estimators, as members."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import voteql


def table(rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    town = random.choice(["Ely", "Rye", "Wells"], rows)
    risk = a + b + (town == "Rye") + random.normal(size=rows)
    y = np.array(["low", "mid", "high"])[np.digitize(risk, [-0.5, 1])]
    return pd.DataFrame({"a": a, "town": town, "b": b, "y": y})


OLD, NOW, NEW = table(600, 0), table(300, 1), table(50, 2)
X, Y = NOW.drop(columns="y"), NOW["y"]


def pipeline(last=None):
    columns = make_column_transformer((StandardScaler(), ["b", "a"]), (OneHotEncoder(), ["town"]))
    return make_pipeline(columns, LogisticRegression() if last is None else last)


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = voteql.fit("target y\nsoft(lr, knn)", OLD[["y", "b", "town", "a"]])
    model.save("old.vqm")
    return model


def test_a_saved_member_reads_its_own_columns_and_is_copied_in(old):
    spec = 'target y\ndrop town\nsoft(saved["old.vqm"], nb)'
    voteql.fit(spec, NOW).save("new.vqm")
    Path("old.vqm").unlink()
    other = voteql.fit("target y\ndrop town\nnb", NOW)
    expected = (old.predict_proba(NEW) + other.predict_proba(NEW)) / 2
    np.testing.assert_allclose(voteql.load("new.vqm").predict_proba(NEW), expected)


def test_both_specs_may_derive_a_column_of_one_name(old):
    inner = voteql.fit("target y\nderive c = a * b\nlr", OLD)
    inner.save("inner.vqm")
    outer = voteql.fit('target y\nderive c = a + b\nsaved["inner.vqm"]', NOW)
    np.testing.assert_allclose(outer.predict_proba(NEW), inner.predict_proba(NEW))


def test_guests_read_cells_as_given_whatever_is_missing_here(old):
    outer = voteql.fit('target y\nmissing Rye in town\nsaved["old.vqm"]', NOW)
    np.testing.assert_allclose(outer.predict_proba(NEW), old.predict_proba(NEW))
    NEW.to_csv("new.csv", index=False)
    own = voteql.fit("target y\nmissing Rye in town\ntheirs", NOW, models={"theirs": pipeline()})
    np.testing.assert_allclose(own.predict_proba("new.csv"), own.predict_proba(NEW))


def test_an_estimator_gets_derived_columns_and_can_be_explained():
    spec, models = "target y\nderive c = a * b\nfeatures a, c\ntheirs", {"theirs": LinearSVC()}
    expected = LinearSVC().fit(NOW[["a"]].assign(c=NOW["a"] * NOW["b"]), Y)
    answers = voteql.fit(spec, NOW, models=models).predict(NEW)
    assert (answers == expected.predict(NEW[["a"]].assign(c=NEW["a"] * NEW["b"]))).all()
    assert "Fits: 5," in voteql.explain(spec, NOW, models=models)


def test_its_path_is_relative_to_the_spec(old):
    Path("specs").mkdir()
    Path("specs/it.vq").write_text('it = saved["../old.vqm"]\ntarget y')
    answers = voteql.run(Path("specs/it.vq"), NOW).predictions().sort("row")["it"]
    assert answers.to_list() == list(old.predict(NOW))


def test_classes_are_aligned_by_name(old):
    voteql.fit("target y\nlr", OLD[OLD["y"] != "low"]).save("two.vqm")
    fewer = voteql.fit('target y\nsaved["two.vqm"]', NOW).predict_proba(NEW)
    np.testing.assert_allclose(fewer, np.insert(voteql.load("two.vqm").predict_proba(NEW), 1, 0, 1))
    more = voteql.fit('target y\nsaved["old.vqm"]', NOW[Y != "low"])
    known = old.predict_proba(NEW)[:, [0, 2]]
    np.testing.assert_allclose(more.predict_proba(NEW), known / known.sum(axis=1, keepdims=True))
    assert any("also knows `low`" in note for note in more.notes)


def test_the_cache_follows_its_content(old):
    def answers():
        spec = 'target y\nit = saved["old.vqm"]'
        return voteql.run(spec, NOW, cache="cache").predictions()["it"].to_list()

    before = answers()
    voteql.fit("target y\nconstant[low]", OLD).save("old.vqm")
    assert set(answers()) == {"low"} != set(before)


@pytest.mark.parametrize("rows", [OLD, OLD.sample(400, random_state=0), pd.concat([OLD, NEW])])
def test_it_is_neither_scored_nor_learned_from_on_its_own_rows(old, rows):
    rows.to_csv("rows.csv", index=False)
    with pytest.raises(voteql.VoteQLError, match="was trained on these rows"):
        voteql.run('target y\nsoft(saved["old.vqm"], lr)', "rows.csv")
    with pytest.raises(voteql.VoteQLError, match="was trained on these rows"):
        voteql.fit('target y\nweighted(saved["old.vqm"], lr)', rows)
    assert "Caution" not in str(voteql.run('target y\nsoft(saved["old.vqm"], lr)', rows, test=NOW))


def test_nor_is_one_inside_another(old):
    voteql.fit('target y\nsoft(saved["old.vqm"], lr)', NOW).save("outer.vqm")
    with pytest.raises(voteql.VoteQLError, match="was trained on these rows"):
        voteql.run('target y\nsaved["outer.vqm"]', OLD)


def test_the_heading_tells_a_partial_overlap(old):
    assert "was trained on about" in str(
        voteql.run('target y\nsaved["old.vqm"]', pd.concat([OLD[:130], NOW]))
    )


def test_rows_that_repeat_by_chance_are_no_mistake(old):
    voteql.fit("target y\nlr", OLD[["town", "y"]]).save("towns.vqm")
    assert "cannot be known" in str(voteql.run('target y\nsaved["towns.vqm"]', NOW))


def test_drift_is_named_in_a_column_that_only_a_nested_one_reads(old):
    voteql.fit('target y\ndrop a\nsaved["old.vqm"]', NOW).save("middle.vqm")
    outer = voteql.fit('target y\ndrop a\nsaved["middle.vqm"]', NOW)
    with pytest.warns(voteql.DriftWarning, match="`a` is unlike training"):
        outer.predict(NEW.assign(a=NEW["a"] + 100))


def test_saved_models_nest_only_so_deep(old):
    with pytest.raises(voteql.VoteQLError, match="limit of 4 deep"):
        for _ in range(5):
            voteql.fit('target y\nsaved["old.vqm"]', NOW).save("next.vqm")
            shutil.move("next.vqm", "old.vqm")


def test_a_cell_that_only_it_cannot_read_leaves_the_row_unanswered(old):
    model = voteql.fit('target y\ndrop a\nsoft(saved["old.vqm"], lr)', NOW)
    assert list(model.decide(NEW[:2].assign(a=["1.5", "many"])).rejected) == [False, True]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ('target y\nsaved["absent.vqm"]', "absent.vqm"),
        ('target a\nmean(saved["old.vqm"], lr)', "is for classification"),
        ('target town\nsaved["old.vqm"]', "reads `town`, which is the target"),
    ],
)
def test_mistakes_with_saved_models(old, spec, message):
    with pytest.raises(voteql.VoteQLError, match=message):
        voteql.check(spec, NOW)


def test_importance_reaches_both_kinds(old):
    spec = 'target y\nfeatures b\nours = saved["old.vqm"]\nit = theirs'
    models = {"theirs": FrozenEstimator(pipeline().fit(OLD.drop(columns="y"), OLD["y"]))}
    outcomes = voteql.run(spec, NOW, models=models, importance=True).evaluation.outcomes
    assert all(np.mean(outcome.importance["a"]) > 0.05 for outcome in outcomes[:2])


@pytest.mark.parametrize("source", ["pandas", "polars", "file"])
@pytest.mark.parametrize("last", [LogisticRegression(), LinearSVC()])
def test_an_estimator_is_fitted_in_each_fold_on_the_users_columns(source, last, tmp_path):
    NOW.to_csv(tmp_path / "now.csv", index=False)
    data = {
        "pandas": NOW,
        "polars": pl.DataFrame(NOW.to_dict("list")),
        "file": tmp_path / "now.csv",
    }
    results = voteql.run("target y\ntheirs", data[source], models={"theirs": pipeline(last)})
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    expected = cross_val_predict(pipeline(last), X, Y, cv=folds)
    assert results.predictions().sort("row")["theirs"].to_list() == list(expected)


def test_a_frozen_one_may_lack_a_class_and_order_its_columns_otherwise():
    some = OLD[OLD["y"] != "low"]
    theirs = LogisticRegression().fit(some[["b", "a"]], some["y"])
    models = {"theirs": FrozenEstimator(theirs)}
    found = voteql.fit("target y\ntheirs", NOW, models=models).predict_proba(NEW)
    np.testing.assert_allclose(found, np.insert(theirs.predict_proba(NEW[["b", "a"]]), 1, 0, 1))
    assert "cannot be known whether theirs" in str(
        voteql.run("target y\ntheirs", NOW, models=models)
    )


def test_the_estimators_take_models_with_weights_and_whole_labels():
    numbers, y, weights = X[["a", "b"]].to_numpy(), (Y == "low") * 7, np.arange(len(Y)) % 3 + 1
    theirs = make_pipeline(StandardScaler(), LogisticRegression(class_weight={7: 3}))
    ours = clone(voteql.VoteQLClassifier("theirs", models={"theirs": theirs}))
    ours.fit(numbers, y, sample_weight=weights)
    theirs.fit(numbers, y, logisticregression__sample_weight=weights)
    np.testing.assert_allclose(ours.predict_proba(numbers), theirs.predict_proba(numbers))


def test_after_a_step_or_an_arrow_it_gets_their_output():
    def answers(spec):
        models = {"theirs": LinearRegression()}
        return voteql.fit(f"target a\n{spec}", NOW, models=models).predict(NEW)

    for spec in ("cols[b] | %s", "stack(knn, lr -> %s)", "offset[b] | cols[b] | %s"):
        np.testing.assert_allclose(answers(spec % "theirs"), answers(spec % "lr"), atol=1e-6)


def test_an_unseeded_estimator_repeats_and_is_never_cached(tmp_path):
    def run(trees):
        models = {"theirs": pipeline(RandomForestClassifier(trees))}
        return voteql.run("target y\ntheirs", NOW, models=models, cache=tmp_path).predictions()

    assert run(3).equals(run(3))
    assert not run(3).equals(run(4))


@pytest.mark.parametrize("options", [{"drop": "first"}, {"max_categories": 2, "drop": "if_binary"}])
def test_an_encoder_that_would_overrun_its_matrix_is_refused(options, tmp_path):
    columns = make_column_transformer((OneHotEncoder(**options), ["town"]), remainder="passthrough")
    theirs = make_pipeline(columns, LogisticRegression()).fit(X, Y)
    model = voteql.fit("target y\ntheirs", NOW, models={"theirs": FrozenEstimator(theirs)})
    model = voteql.Model(model.trained.settled())
    model.save(tmp_path / "model.vqm")
    theirs[0].transformers_[0][1]._n_features_outs = [0]
    with pytest.raises(voteql.VoteQLError, match="widths do not match"):
        model.save(tmp_path / "model.vqm")


def test_a_pipeline_is_saved_or_refused_by_name(tmp_path):
    model = voteql.fit("target y\nsoft(theirs, nb)", NOW, models={"theirs": pipeline()})
    model.save(tmp_path / "model.vqm")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    found = voteql.load(tmp_path / "model.vqm").predict_proba(tmp_path / "new.csv")
    np.testing.assert_allclose(found, model.predict_proba(NEW))
    coded = make_pipeline(FunctionTransformer(lambda X: X[["a"]]), LogisticRegression())
    with pytest.raises(voteql.VoteQLError, match="cannot save"):
        voteql.fit("target y\ntheirs", NOW, models={"theirs": coded}).save(tmp_path / "no.vqm")
    assert not (tmp_path / "no.vqm").exists()


def test_a_fitted_model_among_the_estimators_is_told_where_it_belongs():
    table = pl.DataFrame({"a": np.arange(20.0), "y": [0, 1] * 10})
    with pytest.raises(voteql.VoteQLError, match="saved"):
        voteql.check("old", table, models={"old": voteql.fit("lr", table)})
