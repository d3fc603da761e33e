import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import voteql

VOTES = "votes item, worker, label\n"
BOTH = pytest.mark.parametrize("rule", ["consensus", "dawid_skene"])


def tables(kind, workers, classes, random):
    """(workers, truth, answer)."""
    skill = random.beta(4, 2, workers)[:, None, None]
    if kind == "alike":
        skill[:] = 0.55
    found = skill * np.eye(classes) + (1 - skill) / classes
    if kind == "guessers":
        found[::3] = 1 / classes
    if kind == "one answer":
        found[::3] = np.eye(classes)[0]
    if kind == "liars":
        found[::5] = np.roll(found[::5], 1, axis=2)
    return found


def crowd(kind="varied", items=1_500, workers=30, votes=5, classes=3):
    """The long table, each item's truth, and each worker's chance of being right."""
    random = np.random.default_rng(0)
    truth, table = random.integers(classes, size=items), tables(kind, workers, classes, random)
    item = np.repeat(np.arange(items), votes)
    worker = random.random((items, workers)).argsort(axis=1)[:, :votes].ravel()
    label = (random.random((len(item), 1)) > table[worker, truth[item]].cumsum(axis=1)).sum(axis=1)
    long = pl.DataFrame({"item": item, "worker": worker, "label": label})
    return long, truth, np.einsum("wcc->w", table) / classes


@pytest.mark.parametrize(
    ("settings", "gain"),
    [
        ({"kind": "guessers"}, 0.04),
        ({"kind": "one answer"}, 0.08),
        ({"kind": "liars"}, 0.06),
        ({"votes": 3, "classes": 40}, 0.02),
        # Nothing can be learnt here, and so nothing may be lost.
        ({"kind": "alike", "workers": 900, "votes": 3, "classes": 2}, -0.01),
    ],
)
def test_it_gains_on_plurality(settings, gain):
    long, truth, _ = crowd(**settings)
    table = voteql.run(
        VOTES + "it = consensus(column[*])\nplain = hard(column[*])", long
    ).predictions()
    it, plain = (np.mean(table[name].cast(int).to_numpy() == truth) for name in ("it", "plain"))
    assert it > plain + gain


@BOTH
def test_reliability_is_the_chance_of_being_right(rule):
    long, _, skills = crowd("guessers", items=4_000)
    voters = voteql.run(f"{VOTES}{rule}(column[*])", long).to_dict()["results"][0]["voters"]
    assert_allclose([voters[str(at)]["reliability"] for at in range(30)], skills, atol=0.07)


@BOTH
def test_long_wide_and_combine_give_the_same_probabilities(rule):
    long, *_ = crowd(items=200)
    wide = long.pivot("worker", index="item", values="label")
    expected = voteql.fit(f"id item\n{rule}(column[*])", wide).predict_proba(wide)
    assert_allclose(voteql.fit(f"{VOTES}{rule}(column[*])", long).predict_proba(long), expected)
    assert_allclose(voteql.combine(rule, wide.drop("item")).scores, expected)


@BOTH
def test_a_truth_changes_no_answer(rule):
    long, truth, _ = crowd(items=200)
    told = long.with_columns(truth=pl.Series(truth[long["item"]]).set(long["item"] > 40, None))
    spec = f"{VOTES}it = {rule}(column[*])"
    scored = voteql.run(f"target truth\n{spec}", told).predictions()
    assert scored["it"].to_list() == voteql.run(spec, long).predictions()["it"].to_list()


@BOTH
def test_a_saved_model_takes_a_new_voter_for_an_average_one(rule, tmp_path):
    long, _, skills = crowd("guessers")
    voteql.fit(f"{VOTES}{rule}(column[*])", long).save(tmp_path / "crowd.vqm")
    new = pl.DataFrame(
        {"item": [1, 1, 2, 2], "worker": [0, 99, skills.argmax(), 99], "label": [0, 1, 0, 1]}
    )
    assert voteql.load(tmp_path / "crowd.vqm").predict(new).tolist() == ["1", "0"]


@BOTH
@pytest.mark.parametrize("votes", [[["a"]], [["a", "a"], ["a", "a"]], [["a", None], [None, "b"]]])
def test_where_nobody_disagrees_the_votes_stand(rule, votes):
    expected = [next(filter(None, row)) for row in zip(*votes, strict=True)]
    assert voteql.combine(rule, votes).prediction.tolist() == expected


@pytest.mark.parametrize("form", ["long", "wide"])
def test_gold_unmasks_a_majority_that_lies(form):
    long, truth, _ = crowd(items=1_000, workers=5, classes=2)
    lies = pl.when(pl.col("worker") < 4).then(1 - pl.col("label")).otherwise("label")
    table = long.with_columns(label=lies, truth=pl.Series(truth[long["item"]]))
    table = table.with_columns(truth=pl.when(pl.col("item") < 200).then("truth"))
    settings = f"{VOTES}target truth\n"
    if form == "wide":
        table = table.pivot("worker", index=["item", "truth"], values="label")
        settings = "id item\ntarget truth\n"
    spec = settings + "told = consensus(column[*], gold=true)\nuntold = consensus(column[*])"
    found = voteql.run(spec, table).predictions()[200:]
    told, untold = (
        np.mean(found[it].cast(int).to_numpy() == truth[200:]) for it in ("told", "untold")
    )
    assert told > 0.85 > 0.3 > untold
