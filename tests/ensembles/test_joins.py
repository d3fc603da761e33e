"""Other files' columns, joined by id, and the predictions of one run as the voters of the next."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import voteql
from tests.data.tables import refusal
from tests.model.tables import customers
from voteql.cli import main
from voteql.data.sources import text as text_source

TABLE = customers(120, seed=0).select("customer", "age", "spend", "plan", "level", "left", "value")
SETTINGS = "id customer\nfeatures age, spend, plan\n"
LEFT = f"target left\n{SETTINGS}"


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=1)


def answers(name="m", seed=0):
    return TABLE.select("customer", pl.Series(name, np.random.default_rng(seed).random(120)))


def scores(results):
    return {row["name"]: row for row in results.to_polars().drop("fit_seconds").to_dicts()}


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("target", ["left", "level", "value"])
def test_predictions_go_straight_back_in(target, ending, tmp_path):
    head, path = f"target {target}\n{SETTINGS}", tmp_path / f"oof.{ending}"
    table = TABLE.with_columns(pl.when(pl.int_range(120) != 7).then(target))
    rule = "mean" if target == "value" else "soft"
    first = voteql.run(f"{head}both = {rule}(lr, knn)", table)
    first.save_predictions(path, proba=target != "value")
    again = voteql.run(f"{head}both = {rule}(column[lr], column[knn])", table, join=path)
    metric = "rmse" if target == "value" else "log_loss"
    for old, new in (("both", "both"), ("lr", "column[lr]")):
        assert scores(again)[new][metric] == pytest.approx(scores(first)[old][metric])
    everyone = voteql.run(f"{head}greedy(column[*])", table, join=path)
    members = {name for name in scores(everyone) if name.startswith("column")}
    assert members == {"column[both]", "column[lr]", "column[knn]"}


def test_two_runs_share_what_they_agree_on_and_no_baseline_votes(tmp_path):
    paths = tmp_path / "a.csv", tmp_path / "b.xlsx", tmp_path / "c.csv"
    for path, model in zip(paths, ("lr", "soft(lr, nb)", "knn"), strict=True):
        voteql.run(f"{LEFT}m = {model}", TABLE).save_predictions(path, proba=True)
    pl.read_csv(paths[2]).with_columns(pl.col("dummy.p_no") / 2).write_csv(paths[2])
    names = scores(voteql.run(f"{LEFT}greedy(column[*])", TABLE, join=paths))
    voters = {name[7:-1] for name in names if name.startswith("column")}
    assert voters == {"a.m", "b.m", "c.m", "lr", "nb"}


@pytest.mark.parametrize("name", ["y_true", "target", "Label"])
def test_a_joined_copy_of_the_target_is_no_voter(name):
    joined = answers().with_columns(TABLE["left"].alias(name))
    names = scores(voteql.run(f"{LEFT}hard(column[*], lr)", TABLE, join=joined))
    assert [each for each in names if each.startswith("column")] == ["column[m]"]


def test_joined_columns_are_features_only_when_named():
    leak = shuffled(TABLE.select("customer", actual="left", hint=pl.col("value") * 2))
    table = TABLE.select("customer", "age", "left")
    assert voteql.fit("id customer\nlr", table, join=leak).columns == ("age",)
    assert voteql.fit("id customer\nnumeric hint\nlr", table, join=leak).columns == ("age", "hint")


def test_a_table_may_hold_only_the_id_and_the_target():
    model = voteql.fit(
        "id customer\ntarget left\ngreedy(column[m])", TABLE["customer", "left"], join=answers()
    )
    new = model.predict_proba(TABLE.select("customer")[5:9], join=[shuffled(answers())])
    assert_allclose(new[:, 1], answers()["m"][5:9])


def test_ids_match_across_types():
    table = pl.DataFrame({"k": [3, 1, 2], "a": ["x", "y", "x"]})
    other = pl.DataFrame({"k": [1.0, 2.0, 3.0, 4.0], "b": ["y", "y", "x", "x"]})
    results = voteql.run("id k\nvote = majority(column[*])", table, join=other)
    assert results.predictions()["vote"].to_list() == ["x", "y", None]


def test_the_commands_join_in_batches_and_name_a_disputed_column_by_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(text_source, "CHUNK_BYTES", 500)
    monkeypatch.setattr(text_source, "CHUNK_LINES", 20)
    TABLE.write_csv("table.csv")
    shuffled(answers(seed=1)).write_csv("a.csv")
    answers(seed=2).write_parquet("b.parquet")

    def command(*words):
        return CliRunner().invoke(main, [*words, "--join", "a.csv", "--join", "b.parquet"])

    spec = f"{LEFT}soft(column[a.m], column[b.m])"
    assert command("fit", "-e", spec, "table.csv", "-o", "m.vqm", "--no-cache").exit_code == 0
    assert command("predict", "m.vqm", "table.csv", "--proba", "-o", "out.csv").exit_code == 0
    assert_allclose(
        pl.read_csv("out.csv")["p_yes"], (answers(seed=1)["m"] + answers(seed=2)["m"]) / 2
    )
    assert "is also an input" in command("predict", "m.vqm", "table.csv", "-o", "a.csv").output


FOLDS = np.arange(120) % 4


@pytest.mark.parametrize(
    ("join", "part"),
    [
        (answers()[1:], "join1 is missing 1 id, starting with `C0-0000` on row 1"),
        (answers().with_columns(pl.col("customer") + "x"), "missing 120 ids"),
        (pl.concat([answers(), answers()[3]]), "`C0-0003` on row 121 of join1 is repeated"),
        (answers().rename({"customer": "key"}), "join1 has no column `customer`"),
        (answers().with_columns(customer=None), "blank on row 1 of join1"),
        (answers().with_columns(age=1), "`age` is in both the data frame and join1"),
        (answers().with_columns(m=pl.int_range(120, 0, -1) / 119.5).reverse(), "row 120 of join1"),
        (answers().with_columns(fold=FOLDS), "disagrees with the evaluation's folds"),
        (
            [answers().with_columns(fold=FOLDS), answers("n").with_columns(fold=np.sort(FOLDS))],
            "of join1 and join2 disagree",
        ),
        (["absent.csv"] * 1_001, "limit of 1,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_join_is_refused(join, part):
    assert part in refusal(voteql.run, f"{LEFT}soft(column[m], lr)", TABLE, join=join)


def test_the_table_needs_an_id_for_each_row():
    assert "add `id COLUMN`" in refusal(voteql.run, "target left\nlr", TABLE, join=answers())
    twice = pl.concat([TABLE, TABLE[0]])
    assert "is repeated" in refusal(voteql.run, f"{LEFT}lr", twice, join=answers())
    model = voteql.fit(f"{LEFT}column[m]", TABLE, join=answers())
    assert "`--join`" in refusal(model.predict, TABLE)
    assert "missing 1 id" in refusal(model.predict, TABLE, join=answers()[:-1])


def test_folds_may_be_numbered_in_any_way_and_can_be_adopted():
    join = [answers().with_columns(fold=FOLDS), shuffled(answers("n").with_columns(fold=9 - FOLDS))]
    results = voteql.run(f"{LEFT}evaluate folds(fold)\ngreedy(column[*])", TABLE, join=join)
    assert_array_equal(results.predictions()["fold"], FOLDS + 1)


SHARES = pl.DataFrame({"m.p_c": [6.0, 0, None], "m.p_a": [1, 0, 1], "m.p_b": [1, 0, 1]}) / 10


def test_class_columns_need_no_target_and_are_scaled():
    decision = voteql.fit("soft(column[m])", SHARES).decide(SHARES)
    assert decision.classes.tolist() == ["a", "b", "c"]
    assert_allclose(decision.scores[0], [1 / 8, 1 / 8, 6 / 8])
    assert decision.rejected.tolist() == [False, True, True]


def test_class_columns_must_match_the_classes():
    spec, table = "target y\nsoft(column[m])", SHARES.with_columns(y=pl.Series(list("abc")))
    assert "lacks `m.p_b`" in refusal(voteql.fit, spec, table.drop("m.p_b"))
    extra = table.with_columns(pl.col("m.p_a").alias("m.p_d"))
    assert "`d`, which is no class" in refusal(voteql.fit, spec, extra)
    assert "not a probability" in refusal(
        voteql.fit, spec, table.with_columns(pl.col("m.p_a") * 20)
    )


@pytest.mark.parametrize(
    ("name", "written"), [("m.p_no", "m"), ("m.p_no", "m.p_no"), ("p_no",) * 2]
)
def test_a_column_that_names_its_class_is_that_of_the_class(name, written):
    model = voteql.fit(f"{LEFT}soft(column[{written}])", TABLE, join=answers(name))
    assert_allclose(model.predict_proba(TABLE, join=answers(name))[:, 0], answers(name)[name])
