import polars as pl
import pytest

from tests.engine.running import MIXED, answers, fits, run, table, untidy_table
from voteql.neighbours.index import NeighbourIndex


def test_each_fit_prediction_and_preparation_runs_once(spies):
    results = run(
        "let a = watch | spy[1]\nlet b = watch | spy[2]\n"
        "hard(a, b)\nsoft(a, b)\nsoft(b, a) weights 2,1\nmajority(a, b) else a\nhard(soft(a, b), b)"
    )
    assert [len(spies.events(kind)) for kind in ("step", "fit", "predict")] == [5, 10, 10]
    assert fits(results) == {"run": 10, "cached": 0}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        # Five outer fits, and one for each of the ten pairs of folds left out.
        ("stack(spy -> lr)", 5 + 10),
        ("stack(spy -> lr)\ngreedy(spy, nb)\nspy[probability]\nspy reject risk 0.3", 5 + 10),
        ("stack(spy -> lr, cv=4)", 5 + 5 * 4),
        ("evaluate kfold(3)\nstack(spy -> lr)", 3 + 3 * 5),
        ("hard(sized[n={1,2,3,4}])", 5),
        ("hard(bag(spy, n={2,3,6}))", 5 * 6 + 5),
        ("hard(bag(spy, n=4), (bag(spy, n=4) ties first))", 5 * 4 + 5),
        ("hard(spy[tag=0], spy, spy[0, does=fit])", 5),
    ],
)
def test_the_number_of_fits(spies, spec, expected):
    run(spec)
    assert len(spies.events("fit")) == expected


def test_an_svm_shares_its_fit_with_its_calibrated_self():
    assert fits(run("svm\nsvm[probability]")) == fits(run("svm[probability]"))


def test_a_sweep_over_k_makes_one_search_a_fold(monkeypatch):
    searches, nearest = [], NeighbourIndex.nearest
    monkeypatch.setattr(
        NeighbourIndex, "nearest", lambda *given: searches.append(1) or nearest(*given)
    )
    run("hard(knn[k={1,3,5,7,9}])")
    assert len(searches) == 5


@pytest.mark.parametrize(
    "model", ["knn[k={}]", "rf[n={}]", "bag(cart, n={})", "boost(stump, n={})"]
)
def test_a_sweep_is_one_fit_and_answers_as_each_size_does_alone(model):
    data = table().select(pl.col("x0", "x1").round(), "target")  # many distances are equal
    swept = run(model.format("{2,4,7}"), data)
    assert fits(swept) == fits(run(model.format(7), data))
    for size in (2, 4):
        name = model.format(size)
        assert answers(swept)[name] == answers(run(name, data))[name]


def test_results_do_not_depend_on_jobs_or_the_cache(cache):
    data = untidy_table()
    expected = answers(run(MIXED, data, jobs=1))
    assert answers(run(MIXED, data, jobs=4, cache=cache)) == expected
    assert answers(warm := run(MIXED, data, cache=cache)) == expected
    assert fits(warm)["run"] == 0
    for entry in sorted(cache.iterdir())[::2]:
        entry.unlink()
    assert answers(run(MIXED, data, cache=cache)) == expected


def test_results_do_not_depend_on_other_statements():
    data, (definition, *statements) = untidy_table(), MIXED.strip().splitlines()
    together = answers(run("\n".join([definition, "rf[n=20]", *reversed(statements)]), data))
    for statement in statements:
        name = statement.split()[0]
        assert answers(run(f"{definition}\n{statement}", data))[name] == together[name]


@pytest.mark.parametrize(
    ("model", "other"),
    [
        ("hard(constant[0], constant[1])", "column[side]"),
        ("bag(cart, n=2, by=hard) ties soft", "bag(cart, n=4, by=hard) ties soft"),
    ],
)
def test_another_statement_changes_no_draw(model, other):
    data = table().with_columns(side=pl.int_range(pl.len()) % 3)
    alone = run(f"drop side\na = {model}", data)
    assert alone.evaluation.outcomes[0].decisions[0].tied.any()
    assert answers(alone)["a"] == answers(run(f"drop side\na = {model}\n{other}", data))["a"]
