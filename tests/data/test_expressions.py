"""`derive`, `where` and `ordinal`, against the same work done in pandas."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import voteql
from tests.data.tables import refusal, saved
from voteql import limits
from voteql.api.inputs import read_problem
from voteql.cli import main
from voteql.data.schema import Schema

GRADES = ["Po", "Fa", "TA", "Gd", "Ex"]
ORDINAL = "ordinal quality (Po, Fa, TA, Gd, Ex)"


def houses(rows, seed):
    random = np.random.default_rng(seed)
    built = pd.Timestamp("2000-01-01") + pd.to_timedelta(random.integers(4000, size=rows), "D")
    frame = pd.DataFrame(
        {
            "ground": random.integers(40, 120, rows).astype(float),
            "upper": np.where(random.random(rows) < 0.1, np.nan, random.integers(-1, 4, rows) * 20),
            "quality": random.choice(GRADES, rows),
            "town": random.choice(["Ayr", "Bath", "Cork"], rows),
            "pool": random.random(rows) < 0.3,
            "built": built,
            "sold": built + pd.to_timedelta(random.integers(4000, size=rows), "D"),
        }
    )
    price = 3 * frame.ground + 40 * frame.quality.map(GRADES.index) + random.normal(0, 9, rows)
    return frame.assign(price=price.round(2).where(random.random(rows) > 0.1, 0))


HOUSES, NEW = houses(120, 0), houses(20, 1)
GROUND, UPPER = HOUSES.ground, HOUSES.upper
DAYS = (HOUSES.sold - HOUSES.built).dt.days
RANK = HOUSES.quality.map(GRADES.index) + 1


def problem(settings, data=HOUSES, model="lr"):
    return read_problem(f"target price\n{settings}\n{model}", data)


def derived(expression, data=HOUSES):
    return problem(f"{ORDINAL}\nderive new = {expression}\nfeatures new", data).table.X[:, 0]


@pytest.mark.parametrize("source", [HOUSES, saved(HOUSES.to_csv(index=False))])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("ground + upper * 2 - 1", GROUND + UPPER * 2 - 1),
        ("ground+1-2*upper/4 -3", GROUND + 1 - 2 * UPPER / 4 - 3),
        ('-(ground - upper - 1) / -2 / "GROUND"', -(GROUND - UPPER - 1) / -2 / GROUND),
        ("ground / upper", GROUND / UPPER.replace(0, np.nan)),
        ("1 / (ground / upper)", 1 / (GROUND / UPPER.replace(0, np.nan))),
        ("log(upper) + log1p(ground)", np.log(UPPER.where(UPPER > 0)) + np.log1p(GROUND)),
        ("sqrt(abs(upper))", UPPER.abs() ** 0.5),
        (
            "min(ground, upper, 50) + max(0, upper)",
            np.minimum(GROUND, UPPER).clip(upper=50) + UPPER.clip(0),
        ),
        ("sold - built", DAYS),
        (
            '"2020-01-01" - max(built + 30, sold)',
            (pd.Timestamp("2020") - HOUSES.built).dt.days - DAYS.clip(30),
        ),
        ('sold >= "2010-01-01"', HOUSES.sold >= "2010-01-01"),
        ("ground > 2 * upper", (GROUND > 2 * UPPER).astype(float).where(UPPER.notna())),
        ("ground != upper", (GROUND != UPPER).astype(float).where(UPPER.notna())),
        ("upper is missing or upper < 0", UPPER.isna() | (UPPER < 0)),
        ("(town = ayr) * ground", (HOUSES.town == "Ayr") * GROUND),
        ("town not in (Ayr, Cork) and not pool", (HOUSES.town == "Bath") & ~HOUSES.pool),
        ("quality * ground + pool", RANK * GROUND + HOUSES.pool),
        ("quality >= Gd", RANK >= 4),
    ],
)
def test_values(expression, expected, source):
    assert_allclose(derived(expression, source), expected.astype(float))


def test_a_saved_model_answers_a_raw_table_as_a_model_of_the_prepared_one_does(tmp_path):
    def prepared(frame):
        area = frame.ground + frame.upper
        return frame.assign(quality=frame.quality.map(GRADES.index) + 1, area=area, size=area**0.5)

    spec = f"target price\n{ORDINAL}\nderive area = ground + upper\nderive size = sqrt(area)\n"
    spec += "where price > 0 and area is not missing\ndrop ground\nlr"
    kept = prepared(HOUSES).query("price > 0 and area == area")
    expected = voteql.fit("target price\ndrop ground\nlr", kept).predict(prepared(NEW))
    voteql.fit(spec, HOUSES).save(tmp_path / "model.vqm")
    raw = NEW.drop(columns="price")
    for rows in (raw, saved(raw.to_csv(index=False)), raw.to_numpy(), raw.assign(area=0)):
        assert_allclose(voteql.load(tmp_path / "model.vqm").predict(rows), expected)
    estimator = voteql.VoteQLRegressor(spec).fit(HOUSES.drop(columns="price"), HOUSES.price)
    assert_allclose(estimator.predict(raw), expected)


def test_a_derived_column_serves_wherever_a_column_can():
    made = problem(
        "derive band = (ground > 60) + (ground > 90)\nderive due = sold + 1\n"
        "derive key = ground * 1000\nderive share = 1 / ground\nderive guess = 3 * ground\n"
        "group band\ntime due\nid key\nsample_weight share\nevaluate holdout",
        model="route(when band = 1 then column[guess], else relative[guess] | cols[guess] | lr)",
    ).table
    assert_array_equal(made.groups, (GROUND > 60).astype(int) + (GROUND > 90))
    assert_array_equal(made.times, (HOUSES.sold - pd.Timestamp("1969-12-31")).dt.total_seconds())
    assert made.ids[0] == f"{GROUND[0] * 1000:.0f}"
    assert_allclose(made.weights, GROUND.min() / GROUND)
    assert_array_equal(made.voters["guess"], 3 * GROUND)
    banded = problem("derive band = ground > 60\ncategorical band\nfeatures band").schema
    assert banded.features[0].levels == ("0", "1")


def test_a_derived_target_is_not_given_away_by_its_sources():
    spec = "derive dear = price > 300\ntarget dear\nlr"
    model = voteql.fit(spec, HOUSES)
    assert model.trained.schema.left_out == {"price": "a source of the target"}
    assert set(model.predict(NEW.drop(columns="price"))) == {"0", "1"}
    estimator = voteql.VoteQLClassifier(spec).fit(HOUSES, HOUSES.price > 300)
    assert "price" not in estimator.model_.trained.schema.inputs
    also = f"derive rate = price / ground\nderive scaled = log(rate)\n{spec}"
    assert "price" not in voteql.fit(also, HOUSES).columns
    assert "price" in voteql.fit(f"{also}\nfeatures scaled", HOUSES).columns


def test_in_a_long_table_they_are_about_the_items():
    rows = (f"{item},ann,yes,60,{item}\n{item},bo,no,1,\n" for item in range(1, 6))
    table = saved("item,worker,label,seconds,size\n" + "".join(rows))
    spec = "votes item, worker, label\nhard(column[*])\nderive big = size > 2\nwhere "
    made = read_problem(spec + "big", table)
    assert (made.table.ids.tolist(), made.schema.voter_names) == (["3", "4", "5"], ("ann", "bo"))
    assert "same for all the votes" in refusal(read_problem, spec + "seconds > 2", table)


def test_segments_follow_an_order_or_a_derived_column():
    spec = f"target price\n{ORDINAL}\nderive big = ground > 80\nwhere price > 0\nlr"
    kept = HOUSES.price > 0
    for by, names, codes in (("quality", GRADES, RANK - 1), ("BIG", ["0", "1"], GROUND > 80)):
        segments = read_problem(spec, HOUSES, by=by).table.segments
        assert list(segments.names[:-1]) == names
        assert_array_equal(segments.codes, codes[kept])


def test_importance_covers_derived_columns():
    spec = "target price\nwhere price > 0\nderive twice = 2 * ground\nfeatures twice, upper\nlr"
    assert "twice" in str(voteql.run(spec, HOUSES, importance=True)).partition("mportance")[2]


def test_where_is_counted_in_the_heading_and_holds_in_a_test_table():
    results = voteql.run("target price\nwhere price > 0\nlr", HOUSES, test=NEW)
    assert f"price > 0, which leaves out {(HOUSES.price == 0).sum()} rows" in str(results)
    assert len(results.predictions()) == (NEW.price > 0).sum()


def test_rows_that_where_leaves_out_may_be_untidy():
    rows = "".join(f"USD,${row},{row}\nEUR,€{row},{row}\n" for row in range(1, 9))
    made = problem("where unit = USD\nderive half = cost / 2", saved(f"unit,cost,price\n{rows}"))
    assert made.table.X[:, -1].tolist() == [row / 2 for row in range(1, 9)]


def test_a_derived_fraction_settles_no_notation():
    table = saved("a;b;price\n1,5;1.234;1\n2,5;950;2\n3;7;4\n")
    assert problem("derive c = a / 7", table).table.X[0, 1] == 1234


def test_an_unreadable_source_or_an_unlisted_level_leaves_its_row_unanswered():
    model = voteql.fit(
        f"target price\n{ORDINAL}\nderive d = -ground\nfeatures d, quality\nlr", HOUSES
    )
    rows = saved("ground,quality\n50,gd\nbig,Gd\n50,Superb\n,\n")
    assert model.decide(rows).rejected.tolist() == [False, True, True, False]


def test_an_order_serves_routes_targets_and_times():
    route = "route(when quality >= Gd then dummy, else lr)"
    answers = voteql.fit(f"target price\n{ORDINAL}\n{route}", HOUSES).predict(HOUSES)
    assert_allclose(answers[RANK >= 4], HOUSES.price[RANK >= 4].mean())
    assert read_problem(f"target quality\n{ORDINAL}\nlr", HOUSES).schema.classes == tuple(GRADES)
    assert_array_equal(problem(f"{ORDINAL}\ntime quality").table.times, RANK)


def test_an_estimator_selects_by_the_order_of_its_target():
    estimator = voteql.VoteQLClassifier(f"target quality\n{ORDINAL}\nwhere quality > TA\ncart")
    X = HOUSES[["ground", "price"]]
    assert set(estimator.fit(X, HOUSES.quality).predict(X)) == {"Gd", "Ex"}


def test_a_level_may_be_spelt_as_a_blank_is():
    table = saved("a,b,price\nNA,low,1\nlow,,2\nhigh,NA,4\n")
    X = problem("ordinal a, b (NA, low, high)", table).table.X
    assert_array_equal(X, [[1, 2], [2, np.nan], [3, 1]])


def test_a_model_file_holds_only_the_labels_that_an_expression_names(tmp_path):
    spec = "target price\nderive a = town = Ayr\nderive b = town is missing\nfeatures a, b\nlr"
    voteql.fit(spec, HOUSES).save(tmp_path / "model.vqm")
    manifest = zipfile.ZipFile(tmp_path / "model.vqm").read("manifest.json")
    assert b"Ayr" in manifest and b"Cork" not in manifest


@pytest.mark.parametrize(
    ("settings", "blamed", "message"),
    [
        ("derive a = grond * 2", "grond", "did you mean `ground`"),
        ("derive a = ground > uper", "uper", "did you mean `upper`"),
        ("derive a = sold-built", "sold-built", "`sold - built`"),
        ("derive a = b + 1\nderive b = ground", "b", "on an earlier line"),
        ("derive ground = upper", "ground", "already has a column"),
        ("derive a = 1\nderive a = 2", "a", "derived twice"),
        ("derive a = price / ground", "price", "is the target"),
        ("derive a = ground > PRICE", "PRICE", "is the target"),
        ("derive a = lgo(ground)", "lgo", "`log`"),
        ("derive a = max(ground)", "max(ground)", "two or more values"),
        ("derive a = town + 1", "town", "holds categories"),
        ("derive a = town = Ayre", "Ayre", "did you mean `Ayr`"),
        ("derive a = town = quality", "quality", "cannot be compared with a column"),
        ("derive a = sold + built", "sold + built", "`sold` is a date"),
        ("derive a = sold > ground", "sold > ground", "a date with a number"),
        ("derive a = ground ^ 2", "^", "no powers"),
        ("derive a = ground +", "+", "ends too soon"),
        ("derive a ground", "ground", "`derive NAME = EXPRESSION`"),
        ("where (ground + 1)", "(ground + 1)", "a condition is needed"),
        ("where 0 < ground < 9", "<", "with `and`"),
        ("where sold > 2005-01-31", "2005-01-31", "needs quotes"),
        ("where upper = null", "null", "`is missing`"),
        ("where ground < 0", "ground < 0", "holds for no row"),
        ("ordinal quality (Po, Fa, TA, Gd)", "quality", "but has `Ex`"),
        ("ordinal quality Po, Fa", "Po", "`ordinal COLUMN (low, medium, high)`"),
    ],
)
def test_a_mistake_is_pointed_at(settings, blamed, message):
    with pytest.raises(voteql.VoteQLError) as caught:
        problem(settings)
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.span.text == blamed
    assert message in f"{diagnostic.message} {diagnostic.help}"


def test_the_target_is_refused_without_the_table_and_when_it_is_guessed():
    checked = CliRunner().invoke(main, ["check", "-e", "target y; derive a = log(y); lr"])
    assert checked.exit_code == 2 and "is the target" in checked.stderr
    assert "is the target" in refusal(read_problem, "derive a = price + 1\nlr", HOUSES)


def test_limits():
    depth, terms = limits.NESTING_DEPTH, limits.EXPRESSION_TERMS
    assert_array_equal(derived("abs(" * depth + "ground" + ")" * depth), GROUND)
    assert_array_equal(derived(" + ".join(["ground"] * (terms // 2))), GROUND * (terms // 2))
    assert f"limit of {depth}" in refusal(derived, "(" * 20_000 + "ground" + ")" * 20_000)
    for endless in ("- " * 20_000 + "ground", "1" + "+1" * 20_000):
        assert f"limit of {terms:,}" in refusal(derived, endless)


@pytest.mark.parametrize("name", ["derive", "where", "ordinal"])
def test_the_new_words_still_name_models_and_columns(name):
    data = HOUSES.rename(columns={"ground": name, "upper": "weights"})
    spec = f"target price\nlet {name} = lr\n{name}\nderive threshold = {name} -1\n"
    spec += f"where weights > 0 and threshold > 0\nmean({name}, dummy)"
    assert len(read_problem(spec, data).plan.ensembles) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda steps: steps[:-1],
        lambda steps: steps[1:],
        lambda steps: [*steps[:-1], {"operator": "exec"}],
        lambda steps: [{"operator": "constant"}],
        lambda steps: [{"operator": "column", "column": {"name": "a", "kind": "number"}}],
    ],
)
def test_a_damaged_expression_is_refused(damage):
    stored = json.loads(json.dumps(problem("derive a = ground + 1").schema.to_json()))
    assert Schema.restored(stored).derived
    stored["derived"][0]["instructions"] = damage(stored["derived"][0]["instructions"])
    with pytest.raises(ValueError, match="derive"):
        Schema.restored(stored)
