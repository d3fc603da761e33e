"""An exported graph answers rows that its own check never saw as the model does.

VOTEQL_SEEDS=0:2000 tries those generated specs in place of the usual few.
"""

import datetime
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
import voteql_onnx
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from voteql_onnx import models, steps

import voteql
from tests.data.test_public_tables import FOLDER, TABLES
from tests.ensembles.generating import PAIRS, case
from tests.model.tables import MODELS, SETTINGS, customers
from voteql.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::voteql.DriftWarning")

ROOT = Path(__file__).parents[2]
SEEDS = range(*map(int, os.environ.get("VOTEQL_SEEDS", f"0:{len(PAIRS)}:9").split(":")))
TRAINING, LATER = customers(120, seed=0), customers(200, seed=1)


def fit(target, model, table=TRAINING):
    return voteql.fit(f"target {target}\n{SETTINGS}{model}", table, jobs=1)


def exported(model, folder):
    voteql_onnx.export(model, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    return onnxruntime.InferenceSession(folder / "model.onnx")


def run(session, table):
    feed = {}
    for each in session.get_inputs():
        cells = table[each.name]
        if each.type == "tensor(string)":
            cells = cells.cast(str).fill_null("")
        else:
            cells = (cells.dt.epoch("s") if cells.dtype.is_temporal() else cells).cast(float)
        feed[each.name] = cells.to_numpy()[:, None]
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_agree(model, table, folder):
    session, expected = exported(model, folder), model.decide(table)
    found, nowhere = run(session, table), np.zeros(len(table), bool)
    tied = found.get("tied", nowhere)
    assert tied[expected.tied].all()
    assert_array_equal(found.get("rejected", nowhere)[~tied], expected.rejected[~tied])
    rows = ~tied & ~expected.rejected
    if expected.classes is not None:
        assert_array_equal(found["prediction"][rows], expected.prediction[rows])
    numbers = {"lower": expected.lower, "upper": expected.upper}
    numbers["prediction"] = expected.prediction if expected.classes is None else None
    numbers["probabilities"] = expected.scores if model.trained.has_probabilities else None
    for name, values in numbers.items():
        if values is not None:
            assert_allclose(found[name][rows], values[rows], rtol=1e-9, atol=1e-7)
    assert all(len(values) == 1 for values in run(session, table[:1]).values())
    return found, expected


TREES = "rf[n=3, depth=3]"
CASES = {
    **{name: MODELS[name] for name in ("steps", "generators", "routes", "ranks", "expressions")},
    **{name: MODELS[name] for name in ("thresholds", "bounded")},
    "auto for classes": ("level", "auto"),
    "auto for values": ("value", "auto"),
    "auto over time": ("value", "time joined\nauto"),
    "kernels": (
        "level",
        "stack(svm, svm[kernel=poly], svm[kernel=sigmoid], svm[kernel=linear], linear_svm -> lr)",
    ),
    "networks": (
        "value",
        "median(mlp[layers=(4, 3), max_iter=9, activation={relu, tanh, logistic}], svm, dummy)",
    ),
    "wide leaves": ("town", "rf[n=60, min_samples_leaf=5]"),
    "lone leaves": ("level", "soft(rf[n=20, frac=0.02], gbm[n=2, min_samples_leaf=100])"),
    "ramps": ("level", "ramps | tabular_mlp[layers=4, epochs=2]"),
    "counts": ("value", "rank(gbm[n=5, loss=poisson], lr, cv=2)"),
    "fallback": (
        "level",
        f"majority(lr, nb, {TREES}, column[guess]) else "
        "(median(lda, gbm[n=3], lightgbm[n=3]) weights 2,1,1 reject below 0.5)",
    ),
    "costs": ("level", 'soft(lr, nb) threshold costs\ncosts {"mid": 4}'),
    "one class of three": ("level", "lr threshold 0.2\npositive mid"),
    "bounds": ("value", "log_target | mean(relative[spend] | lr, offset[age] | svm) interval 0.8"),
    "a derived category": ("left", "lr\nderive old = age > 50\ncategorical old\nfeatures old"),
    "a derived date": ("left", "lr\nderive due = joined + age\nfeatures due"),
}


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_part(name, tmp_path):
    target, text = CASES[name]
    spec = f"target {target}\n{SETTINGS.replace(f', {target}', '')}{text}"
    found, _ = assert_agree(voteql.fit(spec, TRAINING, jobs=1), LATER, tmp_path)
    assert found.get("tied", np.zeros(1)).mean() < 0.5


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_spec(seed, tmp_path):
    spec, train, test = case(seed)
    spec = spec.replace("text remark", "categorical remark")
    spec = re.sub(r"knn\[k=(\d)]", r"cart[min_samples_leaf=\1]", spec)
    spec = re.sub(r", by=(knora_.|ola|desp), k=\d+", "", spec).replace("dynamic(", "best(")
    try:
        model = voteql.fit(spec, train, jobs=1)
    except voteql.VoteQLError as refusal:
        pytest.skip(refusal.diagnostics[0].message)
    stamps = pl.col("stamp").cast(str).str.to_date("%Y%m%d")  # the graph takes dates as seconds
    assert_agree(model, pl.concat([train, test]).with_columns(stamps), tmp_path)


@pytest.mark.skipif(not FOLDER, reason="VOTEQL_PUBLIC_TABLES is not set")
@pytest.mark.parametrize("name", TABLES)
def test_auto_on_a_public_table(name, tmp_path):
    path = Path(FOLDER) / f"{name}.csv"
    separator = ";" if ";" in path.read_text().partition("\n")[0] else ","
    table = pl.read_csv(
        path,
        separator=separator,
        null_values=["NA", "?", " "],
        infer_schema_length=None,
        try_parse_dates=True,
    ).sample(fraction=1, shuffle=True, seed=0)
    table = table.drop("Name", "Comments", strict=False)  # free text
    model = voteql.fit("auto", table[: min(1_000, len(table) * 2 // 3)], target=TABLES[name][0])
    assert_agree(model, table, tmp_path)


def test_a_saved_member_reads_the_columns_in_its_own_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    older = customers(90, seed=5).with_columns(half=pl.col("spend") / 2).rename({"town": "Town"})
    spec = "target level\nfeatures half, chance, Town, plan\nordinal plan (basic, plus, pro)\nlr"
    voteql.fit(spec, older).save("old.vqm")
    text = 'derive half = spend / 2\nmissing Ely in town\nsoft(nb, saved["old.vqm"])'
    assert_agree(fit("level", text, TRAINING.filter(pl.col("level") != "mid")), LATER, tmp_path)


def test_units(tmp_path, caplog):
    units = pl.when(pl.col("plan") == "pro").then(pl.lit("km/kg")).otherwise(pl.lit("kmpl"))
    table = TRAINING.with_columns(
        age=pl.format("{}%", "age"), spend=pl.format("{} {}", "spend", units)
    )
    found, _ = assert_agree(
        fit("value", "lr", table), LATER[:2].with_columns(age=pl.Series([0.45, 45])), tmp_path
    )
    assert found["rejected"].tolist() == [False, True]
    assert "takes `spend` in `kmpl`, and none in `km/kg`" in caplog.text


def test_a_model_that_overflows_on_odd_rows(tmp_path):
    model = fit("left", "cols[chance] | svm[kernel=poly, degree=100, gamma=0.3]\nfeatures chance")
    assert voteql_onnx.export(model, tmp_path / "model.onnx") == 500


@pytest.mark.parametrize(
    "model",
    ["quantile | lr", "pca | quantile | lr", "quantile | rf", "mean(rf[n=5], et[n=5], gbm)"],
)
def test_a_last_digit_changes_no_rank(model, tmp_path):
    def with_counts(table):
        return table.with_columns(count=pl.col("spend") // 100, tenths=pl.col("age") // 9 / 10)

    derived = "derive a = log(count)\nderive b = log1p(count / 7)\nderive c = count / 10 + tenths"
    training = with_counts(customers(300, seed=2))
    fitted = voteql.fit(f"target value\n{derived}\nfeatures a, b, c\n{model}", training)
    assert_agree(fitted, with_counts(LATER), tmp_path)


@pytest.mark.parametrize(("function", "less"), [("log", 0), ("log1p", 1)])
def test_a_count_on_a_cut_between_logarithms_keeps_its_side(function, less, tmp_path):
    """Between 4 and 25 the cut is at 10."""
    counts = np.arange(1.0, 61) - less
    spec = f"target y\ntask regression\nderive x = {function}(count)\nfeatures x\nstump"
    for low, high in ((4, 25), (36, 64), (49, 64)):
        table = pl.DataFrame({"count": [low - less, high - less] * 9, "y": [0.5, 1.5] * 9})
        assert_agree(voteql.fit(spec, table, jobs=1), pl.DataFrame({"count": counts}), tmp_path)


def test_the_inputs_and_outputs_are_as_documented(tmp_path):
    def described(values):
        return {each.name: (each.type[7:-1], each.shape) for each in values}

    session = exported(fit("left", "soft(lr, nb) reject below 0.8"), tmp_path)
    number, category = ("double", ["rows", 1]), ("string", ["rows", 1])
    assert described(session.get_inputs()) == {
        "age": number, "spend": number, "plan": category, "town": category, "joined": number,
    }  # fmt: skip
    assert described(session.get_outputs()) == {
        "prediction": ("string", ["rows"]),
        "probabilities": ("double", ["rows", 2]),
        "rejected": ("bool", ["rows"]),
        "tied": ("bool", ["rows"]),
    }
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["no", "yes"]
    found = run(session, LATER)
    assert_array_equal(found["prediction"] == "", found["rejected"])
    assert list(run(exported(fit("value", "lr"), tmp_path), LATER)) == ["prediction"]
    assert list(run(exported(fit("left", "svm"), tmp_path), LATER)) == ["prediction"]


def test_labels_keep_their_type(tmp_path):
    for labels in (pl.col("left") == "yes", pl.col("left").str.len_chars().cast(int)):
        found, expected = assert_agree(
            fit("left", "lr", TRAINING.with_columns(labels)), LATER, tmp_path
        )
        assert found["prediction"].dtype == expected.prediction.dtype


def test_a_drawn_tie_is_flagged_and_keeps_its_shares(tmp_path):
    found, expected = assert_agree(fit("left", "hard(stump, nb)"), LATER, tmp_path)
    assert 0 < expected.tied.sum() < len(LATER)
    assert_array_equal(found["tied"], expected.tied)
    assert_allclose(found["probabilities"], expected.scores)


def test_a_members_draw_is_flagged_in_the_vote_that_counts_it(tmp_path):
    model = fit("left", "hard(hard(stump, nb), constant[yes], constant[no])")
    found, expected = assert_agree(model, LATER, tmp_path)
    assert not expected.tied.any()
    assert_array_equal(found["tied"], fit("left", "hard(stump, nb)").decide(LATER).tied)


def test_blanks_new_levels_and_other_spellings(tmp_path):
    towns = ["Ayr", "AYR", " bath", "Cork ", "", "NA", "?", "York", "gone", None]
    table = LATER[:10].with_columns(town=pl.Series(towns), age=pl.Series([-1.0, np.nan] * 5))
    training = TRAINING.with_columns(pl.col("town").replace("Ely", "gone"))
    assert_agree(fit("value", "missing gone, -1 in town, age\nlr", training), table, tmp_path)


def test_a_row_that_cannot_be_read_has_no_answer(tmp_path):
    plans, spends = ["pro", "gold", "pro"], [1.0, 1.0, np.inf]
    table = LATER[:3].with_columns(plan=pl.Series(plans), spend=pl.Series(spends))
    found, _ = assert_agree(fit("left", "ordinal plan (basic, plus, pro)\nlr"), table, tmp_path)
    assert found["rejected"].tolist() == [False, True, True]
    assert found["prediction"][1:].tolist() == ["", ""]
    assert np.isnan(found["probabilities"][1:]).all()


def test_a_category_can_also_be_read_as_a_number(tmp_path):
    def with_rooms(table):
        return table.with_columns(rooms=pl.col("spend").cast(int) // 500)

    text = "categorical rooms\nderive each = spend / rooms\nfeatures rooms, each\nlr"
    assert_agree(fit("value", text, with_rooms(TRAINING)), with_rooms(LATER), tmp_path)


def test_the_calendar_holds_over_the_centuries(tmp_path):
    start, hours = datetime.datetime(1599, 12, 1), np.arange(0, 900 * 8_766, 997).tolist()
    dates = pl.Series([start + datetime.timedelta(hours=each) for each in hours])
    table = pl.DataFrame({"joined": dates, "y": np.random.default_rng(0).random(len(dates))})
    assert_agree(voteql.fit("target y\nfeatures joined\nlr", table[::50]), table, tmp_path)


def test_a_column_may_have_the_name_of_an_output(tmp_path, caplog):
    names = {"age": "upper", "spend": "v3.0"}
    spec = 'target value\nfeatures upper, "v3.0"\nlr interval 0.9'
    model, table = voteql.fit(spec, TRAINING.rename(names)), LATER.rename(names)
    assert_allclose(run(exported(model, tmp_path), table)["upper_"], model.decide(table).upper)
    assert "that output is `upper_`" in caplog.text


@pytest.mark.parametrize(
    ("model", "named"),
    [
        ("soft(lr, knn)", "`knn`"),
        ("dynamic(lr, nb, cv=2)", "`dynamic`"),
        ("soft(lr, BernoulliNB)", "`BernoulliNB`"),
        ("features remark\nlr", "free text in `remark`"),
        ("votes customer, left, guess\nhard(column[*])", "`votes`"),
    ],
)
def test_another_part_is_refused_by_name(model, named, tmp_path):
    with pytest.raises(voteql.VoteQLError, match=f"{named}.* cannot be exported"):
        voteql_onnx.export(fit("level", model), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("table", "format", "wrong", "model"),
    [
        (steps._STEPS, "filled", lambda step, rows: rows.X.is_blank().choose(0, rows.X), "lr"),
        (steps._STEPS, "rescaled", lambda it, rows: (rows.X - it.shift) / it.scale * 1.0001, "lr"),
        (
            models._KINDS,
            "rejecting",
            lambda it, rows: models.answered(it.model, rows),
            "lr reject below 0.9",
        ),
    ],
)
def test_a_wrong_graph_is_not_written(table, format, wrong, model, tmp_path, monkeypatch):
    monkeypatch.setitem(table, format, wrong)
    (path := tmp_path / "model.onnx").write_text("older")
    with pytest.raises(voteql.RunError, match="differs from the model's"):
        voteql_onnx.export(fit("left", model), path)
    assert path.read_text() == "older"


def test_the_command(tmp_path, monkeypatch):
    def voteql_export(*arguments):
        return CliRunner().invoke(main, ["export", *arguments])

    monkeypatch.chdir(tmp_path)
    fit("left", "soft(lr, nb)").save("model.vqm")
    result = voteql_export("model.vqm", "-o", "model.onnx")
    assert (result.exit_code, result.output.count("\n")) == (0, 1)
    assert len(run(onnxruntime.InferenceSession("model.onnx"), LATER)["prediction"]) == len(LATER)
    assert "is also an input" in voteql_export("model.vqm", "-o", "model.vqm").stderr
    assert voteql_export("absent.vqm", "-o", "other.onnx").exit_code == 2


def test_a_file_of_format_1(tmp_path):
    fixtures = ROOT / "tests" / "fixtures" / "format1"
    assert_agree(voteql.load(fixtures / "routes.vqm"), LATER, tmp_path)


def test_the_manuals_recipe_needs_no_voteql(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "deploying.md").read_text(encoding="utf-8").partition("## ONNX")[2]
    writing, running = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:2]
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    exec(writing, names := {})
    without = "import sys; sys.modules.update(voteql=None, voteql_onnx=None, onnx=None)\n"
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{without}{running}print(chances[0, 1])"]
    )
    row = {"tenure": 3, "monthly": 80.5, "contract": "One year"}
    assert float(printed) == pytest.approx(names["model"].predict_proba(row)[0, 1])
