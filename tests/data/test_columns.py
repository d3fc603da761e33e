"""Which columns become features, and what a spec can say about them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voteql
from tests.data.tables import columns_text, kinds, noise, notes, refusal, saved, train

ROWS = 60
SHUFFLED = np.random.default_rng(0).permutation(ROWS).tolist()


@pytest.mark.parametrize(
    ("name", "cells", "verdict"),
    [
        ("n", range(1, ROWS + 1), "a row number"),
        ("", range(ROWS), "a row number"),
        ("", [3 * row for row in SHUFFLED], "an identifier"),
        ("CustomerID", [7 * row + 1000 for row in SHUFFLED], "an identifier"),
        ("学号", [7 * row + 1000 for row in SHUFFLED], "an identifier"),
        ("code", [f"C-{row}" for row in SHUFFLED], "an identifier"),
        ("remark", [f"called us about order {row}" for row in SHUFFLED], "text"),
        ("country", ["NO"] * ROWS, "constant"),
        ("version", [2] * ROWS, "constant"),
        ("spare", [""] * ROWS, "empty"),
        ("price", [7 * row + 1000 for row in SHUFFLED], "number"),
        ("paid", [7 * row for row in range(ROWS)], "number"),
        ("year", range(1950, 1950 + ROWS), "number"),
        ("depth", [row / 4 for row in range(ROWS)], "number"),
        ("store_id", [row % 4 for row in SHUFFLED], "number"),
        ("day", range(ROWS), "number"),
        ("reynolds_number", [7 * row + 1000 for row in SHUFFLED], "number"),
        ("order_no", [7 * row + 1000 for row in SHUFFLED], "an identifier"),
        ("checked", ["ok"] * (ROWS - 2) + ["", ""], "category"),
        ("ticked", ["x", "", ""] * 20, "category"),
    ],
)
def test_what_is_kept_and_what_is_left_out(name, cells, verdict):
    sorted_by_class = ["a"] * 30 + ["b"] * 30
    schema, dataset = train(columns_text(**{name: cells}, x=noise(ROWS), y=sorted_by_class))
    assert list(kinds(schema).values()) == [verdict, "number"]
    assert dataset.X.shape == (ROWS, 1 + (verdict in ("number", "category", "text")))


def test_python_hears_once_of_the_columns_left_out():
    data = saved(columns_text(id=range(ROWS), version=[2] * ROWS, x=noise(ROWS)))
    with pytest.warns(UserWarning, match="`id` .a row number.; `version` .constant.") as warned:
        model = voteql.fit("lr", data)
    assert len(warned) == 1 and str(warned[0].message) in model.notes


def test_a_row_number_is_seen_through_rows_with_no_target():
    text = columns_text(n=range(ROWS), x=noise(ROWS), y=["a", "", "b"] * 20)
    assert kinds(train(text)[0])["n"] == "a row number"


def test_thousands_of_levels_stay_one_column():
    codes = np.random.default_rng(0).integers(5_000, size=25_000)
    text = columns_text(zip=[f"z{code:04}" for code in codes], key=[f"k{i}" for i in range(25_000)])
    schema, dataset = train(text)
    assert kinds(schema) == {"zip": "category", "key": "an identifier"}
    assert_array_equal(dataset.X, np.unique(codes, return_inverse=True)[1][:, None])


def test_the_spec_overrides_every_judgement():
    text = columns_text(n=range(ROWS), Zip=["007", "10", "9"] * 20, x=noise(ROWS))
    schema, dataset = train(text, categorical=[" zip "], numeric=["n"], drop=["x"])
    assert kinds(schema) == {"n": "number", "Zip": "category", "x": "dropped"}
    assert schema.columns[1].levels == ("007", "9", "10")
    assert dataset.X[:3].tolist() == [[0, 0], [1, 2], [2, 1]]
    assert [column.name for column in train(text, features=["n"])[0].features] == ["n"]


def test_mistakes_about_columns_come_together():
    text = columns_text(income=noise(ROWS), x=noise(ROWS, 1))
    message = refusal(train, text, drop=["incme", "y", "x"], features=["x"])
    assert "did you mean `income`" in message
    assert "`y` is the target" in message
    assert "both `drop` and `features`" in message


def test_nothing_to_learn_from():
    assert "only one column" in refusal(train, "y\na\nb\n")
    assert "`key` is an identifier" in refusal(train, columns_text(key=[f"k{i}" for i in SHUFFLED]))
    assert "has no numbers" in refusal(train, columns_text(x=["u", "v"]), numeric=["x"])
    assert "kept `x`" in notes(train(columns_text(x=[1] * ROWS))[1])


def test_roles_reach_the_dataset():
    text = columns_text(
        key=["007", "8.0", "x", "z"],
        who=["bo", "Al", "al", "bo"],
        day=["1970-01-03", "1970-01-01", "1970-01-02", "1970-01-02"],
        w=[2, 0.5, 1, 0],
        fold=[10, 2, 2, 10],
        x=[5, 3, 9, 4],
    )
    schema, dataset = train(
        text, id="key", group="who", time="day", sample_weight="w", folds="fold"
    )
    assert [column.name for column in schema.features] == ["day", "x"]
    assert dataset.ids.tolist() == ["007", "8.0", "x"]
    assert dataset.groups.tolist() == [1, 0, 0]
    assert dataset.times.tolist() == [172_800, 0, 86_400]
    assert dataset.weights.tolist() == [1, 0.25, 0.5]  # as shares of the largest
    assert dataset.folds.tolist() == [1, 0, 0]
    assert "1 row of zero weight" in notes(dataset)


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("group", ["u", "v", "", "u"]),
        ("time", ["2024-01-01", "2024-01-02", "", "2024-01-03"]),
        ("sample_weight", [1, 2, -1, 1]),
        ("sample_weight", [1, 2, "", 1]),
    ],
)
def test_a_role_needs_a_value_in_every_row(role, cells):
    assert "line 4" in refusal(train, columns_text(r=cells, x=noise(4)), **{role: "r"})


def test_voters_answer_in_the_classes_or_in_probabilities():
    text = columns_text(one=["a ", "b", "", "a"], two=["10%", "90%", "50%", "0%"], y=["a", "b"] * 2)
    _, dataset = train(text, voters=["one", "two"])
    assert_array_equal(dataset.voters["one"], [0, 1, np.nan, 0])
    assert dataset.voters["two"].tolist() == [0.1, 0.9, 0.5, 0]
    assert "not a class" in refusal(train, text.replace("a ,", "c,"), voters=["one"])


@pytest.mark.parametrize("labels", [("0", "1"), ("no", "yes"), ("False", "True")])
def test_one_probability_is_that_of_yes_unless_positive_says_otherwise(labels):
    no, yes = labels
    data = saved(columns_text(p=[0.9, 0.8, 0.7, 0.2] * 3, y=[yes, yes, yes, no] * 3))
    for setting, answer in (("", yes), (f'positive "{no}"', no)):
        assert (
            voteql.fit(f"target y\n{setting}\ncolumn[p]", data).predict(saved("p\n0.9\n"))[0]
            == answer
        )


def test_voters_need_no_target():
    text = "one,two\ncat,dog\nDog,dog\ncat,cat\n"
    schema, dataset = train(text, target=None, voters=["one", "two"], only_voters=True)
    assert (schema.target, schema.classes, dataset.y) == (None, ("cat", "dog"), None)
    assert dataset.voters["one"].tolist() == [0, 1, 0]


def test_a_condition_can_read_a_column_that_is_no_feature():
    text = columns_text(region=["north", "south"] * 3, x=noise(6))
    schema, dataset = train(text, drop=["region"], conditions=["region"])
    assert schema.inputs == ("region", "x")
    assert dataset.conditions["region"].tolist() == [0, 1] * 3
