"""Choosing the target and the task, and keeping the user's labels."""

import numpy as np
import pytest

from tests.data.tables import columns_text, noise, notes, refusal, rows_text, saved, train
from voteql import limits
from voteql.data.encoding import encode
from voteql.data.reading import read_table

X = noise(60)


def with_target(cells, **settings):
    return train(columns_text(x=noise(len(cells)), y=cells), **settings)


def unnamed(**columns):
    text = rows_text([list(columns), *zip(*columns.values(), strict=True)])
    return train(text, target=None)[0].target


def test_the_default_target_is_the_one_so_named_or_else_the_last():
    assert unnamed(Label=["a", "b"] * 30, x=X) == "Label"
    assert unnamed(kind=["a", "b"] * 30, x=X) == "x"
    assert "could each be it" in refusal(unnamed, label=["a", "b"] * 30, target=X)


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["a", "b", ""] * 20, "has blanks"),
        (["2024-01-01", "2024-01-02"] * 30, "is a date"),
        ([f"C{row}" for row in range(60)], "is an identifier"),
    ],
)
def test_an_unlikely_last_column_stops_with_candidates(cells, why):
    message = refusal(unnamed, kind=["a", "b"] * 30, x=X, last=cells)
    assert why in message
    assert "candidates: `kind`, `x`" in message


def test_a_row_number_is_not_taken_for_the_target():
    assert "is a row number" in refusal(unnamed, kind=["a", "b"] * 30, x=X, row=range(60))


@pytest.mark.parametrize(
    ("cells", "declared", "task"),
    [
        (["a", "b"] * 30, None, "classification"),
        ([1, 2, 3] * 20, None, "classification"),
        ([1.0, 2.0] * 30, None, "classification"),
        ([0.5, 1.5] * 30, None, "regression"),
        (X, None, "regression"),
        ([1, 2, 3] * 20, "regression", "regression"),
        (list(range(30)) * 2, "classification", "classification"),
    ],
)
def test_task(cells, declared, task):
    assert with_target(cells, task=declared)[0].task == task


def test_a_target_that_does_not_suit_the_task():
    assert "regression needs numbers" in refusal(with_target, ["a", "b"] * 3, task="regression")
    fractions = [value / 7 for value in X]
    assert "continuous" in refusal(with_target, fractions, task="classification")
    assert "holds dates" in refusal(with_target, ["2024-01-01", "2024-01-02"])
    assert "blank in every row" in refusal(with_target, ["", ""])
    labels = [f"c{row}" for row in range(limits.CLASSES + 1)] * 3
    assert f"the limit is {limits.CLASSES:,}" in refusal(with_target, labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b"],
        ["1", "2", "3", "5", "6", "10"],
        ["F", "N", "T"],
        ["007", "012"],
        ["false", "true"],
        ["accepted", "rejected"],
        ["Mild", "None", "Severe"],
        ["EU", "NA", "SA"],
        ["APAC", "EMEA", "NA"],
    ],
)
@pytest.mark.parametrize("first", [False, True])
def test_labels_stay_as_they_were_spelt(labels, first):
    cells = labels[::-1] * 50
    columns = {"y": cells, "x": noise(len(cells))}
    schema, dataset = train(columns_text(**dict(sorted(columns.items(), reverse=first))))
    assert schema.classes == tuple(labels)
    assert [schema.classes[label] for label in dataset.y] == cells


def test_twelve_point_zero_is_twelve():
    schema, dataset = with_target(["12", "12.0", "12", "3"] * 3)
    assert (schema.classes, dataset.y[:4].tolist()) == (("3", "12"), [1, 1, 1, 0])


def test_rows_with_no_target_are_left_out_and_counted():
    cells = ["yes", "no"] * 10 + ["", "NA", "?"]
    schema, dataset = with_target(cells)
    assert schema.classes == ("no", "yes")
    assert dataset.row_numbers.tolist() == list(range(1, 21))
    assert "left out 3 rows with no target, from line 22" in notes(dataset)
    assert "`categorical y`" in notes(dataset)
    assert with_target(cells, categorical=["y"])[0].classes == ("NA", "no", "yes")


def test_na_is_a_blank_however_common():
    schema, dataset = with_target(["NA", "high", "low"] * 20)
    assert (schema.classes, len(dataset)) == (("high", "low"), 40)


def test_many_whole_numbers_are_classes_under_a_name_that_says_so():
    for name, task in (("label", "classification"), ("rings", "regression")):
        text = columns_text(x=noise(104), **{name: list(range(26)) * 4})
        assert train(text, target=name)[0].task == task


def test_amounts_with_a_scale_are_no_classes():
    schema, dataset = with_target(["€3.5M", "€200K", "€1M"] * 10)
    assert (schema.task, dataset.y[:3].tolist()) == ("regression", [3.5e6, 2e5, 1e6])


def test_a_level_of_left_out_rows_is_not_learnt():
    schema, _ = train(columns_text(x=["u", "v", "u", "v", "w"], y=["a", "b", "b", "a", ""]))
    assert schema.columns[0].levels == ("u", "v")


def test_the_positive_class_is_the_rarer_unless_named():
    cells = ["no", "yes", "yes"] * 4
    assert with_target(cells)[0].positive == 0
    assert with_target(cells, positive="YES")[0].positive == 1
    assert "did you mean `yes`" in refusal(with_target, cells, positive="yess")


def test_a_test_file_names_labels_that_training_never_saw():
    schema, _ = with_target(["no", "yes"] * 5)
    dataset = encode(read_table(saved("y,x\nYES,1\nmaybe,2\n,3\nno,4\n")), schema, "test")
    np.testing.assert_array_equal(dataset.y, [1, 2, 0])
    assert dataset.unseen_labels == ("maybe",)
    assert "`maybe`" in notes(dataset)


def test_a_stray_with_a_word_is_no_class_unless_the_labels_have_words():
    _, dataset = train(columns_text(x=noise(60), y=[*[0, 1] * 29, 1, "1 maybe"]))
    assert dataset.y.tolist() == [*[0, 1] * 29, 1]
    assert "taking `1 maybe` for a blank" in notes(dataset)
    schema, _ = train(columns_text(x=noise(61), y=[*["2 stars", "3 stars"] * 30, "1 star"]))
    assert schema.classes == ("1 star", "2 stars", "3 stars")
