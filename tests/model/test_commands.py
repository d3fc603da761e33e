import csv
import io
import os

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import voteql
from tests.model.tables import SETTINGS, customers
from voteql.cli import main
from voteql.report import predictions as output

TRAINING, NEW = customers(60, seed=0), customers(40, seed=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAINING.write_csv("train.csv")
    NEW.write_csv("new.csv")
    return tmp_path


def command(*arguments, status=0, **more):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **more)
    assert result.exit_code == status, result.output
    return result


def fit(model, *flags, target="left", status=0):
    spec = f"{SETTINGS}{model}"
    arguments = "fit", "-e", spec, "train.csv", "--target", target, "-o", "model.vqm"
    return command(*arguments, *flags, status=status)


def predict(*flags, data="new.csv"):
    return pl.read_csv(io.StringIO(command("predict", "model.vqm", data, *flags).stdout))


def alone(model, target="left"):
    return voteql.fit(f"target {target}\n{SETTINGS}{model}", TRAINING).predict(NEW).tolist()


def test_classification_columns():
    assert fit("soft(lr, nb) reject below 0.8").stdout.startswith("Target:     left")
    table, model = predict("--proba"), voteql.load("model.vqm")
    chances = model.predict_proba(NEW)
    assert table.columns == ["customer", "prediction", "confidence", "rejected", "p_no", "p_yes"]
    assert table["customer"].equals(NEW["customer"])
    assert table["prediction"].to_list() == model.predict(NEW, rejected_label=None).tolist()
    assert table["rejected"].to_list() == (chances.max(axis=1) < 0.8).tolist()
    np.testing.assert_array_equal(table["confidence"], chances.max(axis=1))
    np.testing.assert_array_equal(table.select("p_no", "p_yes"), chances)


def test_regression_columns():
    fit("mean(lr, stump)", target="value")
    table = predict("--votes")
    assert table.columns == ["customer", "prediction", "lr", "stump"]
    np.testing.assert_allclose(table["prediction"], (table["lr"] + table["stump"]) / 2)
    assert (
        "no probabilities" in command("predict", "model.vqm", "new.csv", "--proba", status=2).stderr
    )


@pytest.mark.parametrize(
    "model",
    [
        "hard(lr, nb, stump)",
        "soft(lr, knn, nb, stump) weights 1,0,1,1 reject below 0.7",
        "majority(lr, nb) else stump",
        "stack(lr, nb, stump -> knn)",
    ],
)
def test_votes_are_the_members_own_answers(model):
    fit(model)
    votes = predict("--votes")[:, 4:].to_dict(as_series=False)
    assert votes == {name: alone(name) for name in ("lr", "nb", "stump")}


def test_votes_of_a_route_and_of_a_bag():
    fit("route(when plan = pro then constant[yes], else constant[no])")
    assert predict("--votes")[:, 4:].unique().rows() == [("yes", "no")]
    for member in ("stump", "lr"):
        fit(f"bag({member}, n=3)", target="value")
        table = predict("--votes")
        assert table.columns[2:] == [f"{member} #{number}" for number in (1, 2, 3)]
        np.testing.assert_allclose(table["prediction"], table[:, 2:].mean_horizontal())


def test_labels_are_spelt_as_in_training_and_names_stay_distinct(folder):
    rows = [f"=1+{at},{at % 3}.5,{['007', '-1', '=A1'][at % 3]}" for at in range(12)]
    (folder / "odd.csv").write_text("\n".join(["prediction,x,y", *rows]))
    spec = "id prediction\nlet confidence = cart\nhard(confidence, confidence)"
    command("fit", "-e", spec, "odd.csv", "-o", "model.vqm")
    command("predict", "model.vqm", "odd.csv", "--votes", "-o", "out.csv")
    header, *lines = csv.reader((folder / "out.csv").read_text().splitlines())
    assert header[:3] == ["prediction_2", "prediction", "confidence"] and len(set(header)) == 6
    assert [line[:2] for line in lines[:3]] == [
        ["'=1+0", "007"],
        ["'=1+1", "-1"],
        ["'=1+2", "'=A1"],
    ]
    assert set(voteql.load("model.vqm").classes_) == {"007", "-1", "=A1"}


def test_only_picks_one_of_several():
    several = "a = nb\nb = soft(lr, stump)"
    assert "`a`, `b`" in fit(several, status=2).stderr
    assert "`a`, `b`" in fit(several, "--only", "c", status=2).stderr
    fit(several, "--only", "a")
    assert predict()["prediction"].to_list() == alone("nb")


def test_a_model_can_be_thrown_away():
    assert "Saved" in command("fit", "-e", "target left; lr", "train.csv", "-o", os.devnull).stdout


def test_fit_passes_on_notes():
    noted = fit("route(when spend < 0 then nb, else boost(cart))").stderr
    assert "no training row reaches" in noted and "stopped after 1 round" in noted


def test_batches_give_one_header_and_each_note_once(folder, monkeypatch):
    fit("hard(lr, nb)")
    towns = pl.Series([f"New {at % 7 * (at // 1_000)}" for at in range(3_000)])
    customers(3_000, seed=2).with_columns(town=towns).write_csv("many.csv")
    whole = command("predict", "model.vqm", "many.csv")
    monkeypatch.setattr(output, "_CELLS_AT_ONCE", 1)
    pieces = command("predict", "model.vqm", "-", input=(folder / "many.csv").read_bytes())
    assert pieces.stdout == whole.stdout and pieces.stdout.count("\n") == 3_001
    assert pieces.stderr.count("never saw") == 1


@pytest.mark.parametrize("path", ["train.csv", "absent/model.vqm", ".", "-"])
def test_a_bad_output_is_refused_before_the_table_is_read(path, folder):
    result = command("fit", "-e", "lr", "train.csv", "-o", path, status=2)
    assert not result.stdout and pl.read_csv(folder / "train.csv").shape == TRAINING.shape


def test_a_failed_prediction_leaves_the_old_output(folder):
    fit("lr")
    NEW.drop("spend").write_csv("new.csv")
    (folder / "out.csv").write_text("old")
    assert "`spend`" in command("predict", "model.vqm", "new.csv", "-o", "out.csv", status=2).stderr
    assert (folder / "out.csv").read_text() == "old"
    assert (
        "an input" in command("predict", "model.vqm", "new.csv", "-o", "model.vqm", status=2).stderr
    )
