"""Notes about likely leaks, and the starting spec."""

import numpy as np
import pytest

from tests.data.tables import columns_text, noise, saved, train
from voteql.data.leaks import leak_notes
from voteql.data.reading import read_table
from voteql.data.starter import starter_spec
from voteql.errors import Source
from voteql.language.parser import parse

RANDOM = np.random.default_rng(0)
LABELS = np.sort(RANDOM.integers(2, size=300))
VALUES = RANDOM.normal(size=300).round(4)
HONEST = {f"x{seed}": noise(300, seed) for seed in range(3)}


def leaks(text, **settings):
    schema, dataset = train(text, **settings)
    return [note.text for note in leak_notes(dataset, schema)]


@pytest.mark.parametrize(
    ("feature", "y"),
    [
        (np.array(["open", "closed"])[LABELS], LABELS),
        (LABELS * 10 + VALUES, LABELS),
        (np.where(LABELS, VALUES, np.nan), LABELS),
        (np.exp(VALUES), VALUES),
    ],
)
def test_a_feature_that_gives_the_target_away_is_named(feature, y):
    (note,) = leaks(columns_text(**HONEST, late=feature, y=y))
    assert "`drop late`" in note
    assert "group" not in note


@pytest.mark.parametrize("y", [LABELS, np.sort(VALUES), np.arange(300) < 4])
def test_ordinary_features_raise_no_note(y):
    useful = y + RANDOM.normal(size=300)
    assert leaks(columns_text(**HONEST, useful=useful, flag=noise(2) * 150, y=y)) == []


def test_a_person_with_many_rows_suggests_group():
    person = np.repeat(np.arange(30), 10)
    text = columns_text(**HONEST, person=person, y=VALUES[person])
    assert "`group person`" in leaks(text)[0]
    assert leaks(text, group="person") == []


@pytest.mark.parametrize("rows", [300, 30_000])
def test_duplicate_rows_are_noted_unless_a_group_holds_them_together(rows):
    originals = np.arange(rows) % (rows * 3 // 4)
    columns = {f"x{seed}": np.array(noise(rows, seed))[originals] for seed in range(4)}
    text = columns_text(**columns, key=originals, y=originals % 2)
    (note,) = leaks(text, drop=["key"])
    assert 23 <= int(note.split()[1].rstrip("%")) <= 27  # a large table is sampled
    assert leaks(text, group="key") == []


def test_repeats_that_chance_explains_are_not_noted():
    flags = {f"x{seed}": np.array(noise(300, seed)) % 2 for seed in range(3)}
    assert leaks(columns_text(**flags)) == []


def starter(text, target=None):
    spec = starter_spec(read_table(saved(text)), target)
    return spec, [line for line in spec.splitlines() if line and not line.startswith("#")]


def test_the_starting_spec_states_what_was_found():
    text = columns_text(row=range(300), day=["2024-01-01", "2024-03-01"] * 150, x=VALUES, y=LABELS)
    spec, statements = starter(text)
    assert statements == [
        "target y",
        "task classification",
        "id row",
        "evaluate kfold(5)",
        "ensemble model = auto",
    ]
    assert "# time day" in spec
    assert starter(text, "x")[1][1] == "task regression"


def test_log_target_is_suggested_only_for_a_long_upper_tail():
    for y, suggested in ((100 * np.exp(VALUES), True), (VALUES + 9, False), (VALUES**2 - 1, False)):
        assert ("log_target |" in starter(columns_text(**HONEST, y=y.round(2)))[0]) == suggested


def test_a_doubtful_target_is_marked_as_a_guess():
    spec, statements = starter(columns_text(x=VALUES, left=LABELS, y=["", "a", "b"] * 100))
    assert statements[0] == "target left"
    assert "only a guess" in spec


def test_ambiguous_dates_are_left_for_the_user_to_choose():
    spec, statements = starter(columns_text(day=["01/02/2024", "03/04/2024"] * 3))
    assert "# dates day_first\n# dates month_first" in spec
    assert not any(statement.startswith("dates") for statement in statements)


@pytest.mark.parametrize(
    "name", ["net sales (€)", 'say "hi"', "a\\b", "not", "销量", "2nd", "a\x1bb"]
)
def test_any_name_survives_in_the_spec(name):
    text = columns_text(**HONEST, **{name: VALUES})
    target = parse(Source("spec", starter(text, name)[0])).settings[0]
    assert [value.text for value in target.values] == [name]
