"""Numbers, dates, blanks and labels as people write them."""

import unicodedata
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.data.tables import columns_text, kinds, noise, notes, predict, refusal, train, unanswered


def column(cells, separator=",", **settings):
    return train(columns_text(separator, x=cells), **settings)[1].X[:, 0]


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,25", "-3"], [1.5, 2.25, -3]),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["1\u202f234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1e3", "2.5E-2", "+4", ".5"], [1000, 0.025, 4, 0.5]),
        (["12.0", "12", "13"], [12, 12, 13]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["$1,200.50", "-$3", "($4.00)"], [1200.5, -3, -4]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12 kg", "3.5 kg"], [12, 3.5]),
        (["１２", "−3"], [12, -3]),
    ],
)
def test_numbers(cells, values):
    assert column(cells).tolist() == values


@pytest.mark.parametrize("style", ["{:,.2f}", "{:.2f}", "${:,.2f}", "{:.8e}"])
@pytest.mark.parametrize("comma", [False, True])
def test_long_columns_follow_the_same_rules(style, comma):
    values = np.random.default_rng(0).lognormal(6, 2, 700).round(2)
    marks = str.maketrans(".,", ",." if comma else ".,")
    cells = [style.format(value).translate(marks) for value in values]
    assert_array_equal(column([*cells, "NA"]), [*values, np.nan])


@pytest.mark.parametrize("blank", ["", " ", "NA", "n/a", "?", "null", "#N/A", "NaN"])
def test_blanks(blank):
    text = columns_text(x=[4, blank, 9, 2], c=["u", "v", blank, "u"])
    assert_array_equal(train(text)[1].X, [[4, 0], [np.nan, 1], [9, np.nan], [2, 0]])


def test_ambiguous_numbers_stop_until_settled():
    cells = ["1,234", "5,678", "900"]
    message = refusal(column, cells)
    assert "`1,234` on line 2" in message
    assert "`decimal point` or `decimal comma`" in message
    assert column(cells, decimal="point").tolist() == [1234, 5678, 900]
    assert column(cells, decimal="comma").tolist() == [1.234, 5.678, 900]
    assert "ambiguous" in refusal(column, ["1.234", "950"], ";")


def test_another_column_can_settle_a_notation():
    assert train(columns_text(x=["1,234", "7"], z=["0.5", "2"]))[1].X[0, 0] == 1234
    assert train(columns_text(";", x=["1.234", "7"], z=["0,5", "2"]))[1].X[0, 0] == 1234
    schema, _ = train(columns_text(x=[1234, 7], z=[0.5, 2]))
    assert predict('x,z\n"3,082",0.25\n', schema).tolist() == [[3082, 0.25]]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1.5", "2,5"], "mixes two notations"),
        (["13/01/2024", "01/13/2024"], "mixes two notations"),
        (["$5", "$6", "€7"], "one unit"),
        (["12%", "15%", "20"], "per cent"),
    ],
)
def test_a_column_in_two_notations_or_units_is_refused(cells, cause):
    assert cause in refusal(column, cells)


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%d %b %Y",
        "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%Y年%m月%d日", "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p",
    ],
)  # fmt: skip
@pytest.mark.parametrize("rows", [20, 300])
def test_dates(style, rows):
    step = 86_400 + 60 * 67 * (":" in style)
    values = [seconds(2023, 1, 1) + step * row for row in range(rows)]
    cells = [datetime.fromtimestamp(value, UTC).strftime(style) for value in values]
    assert_array_equal(column([*cells, ""]), [*values, np.nan])


def test_time_zones_are_converted():
    cells = ["2024-01-31T14:00:00+02:00", "2024-01-31 14:00 -0500"]
    assert column(cells).tolist() == [seconds(2024, 1, 31, 12), seconds(2024, 1, 31, 19)]


def test_day_and_month_are_never_swapped_silently():
    cells = ["01/02/2024", "03/04/2024"]
    assert "2024-02-01 or 2024-01-02" in refusal(column, cells)
    assert column(cells, dates="day_first")[0] == seconds(2024, 2, 1)
    assert column(cells, dates="month_first")[0] == seconds(2024, 1, 2)
    assert "`13/04/2024`" in refusal(column, [*cells, "13/04/2024"], dates="month_first")
    assert "is read as 2024-02-01" in notes(train(columns_text(x=[*cells, "13/04/2024"]))[1])


def test_prediction_reads_dates_as_training_did():
    day_first, _ = train(columns_text(x=["13/01/2024", "01/02/2024"]))
    assert predict("x\n03/04/2024\n", day_first)[0, 0] == seconds(2024, 4, 3)
    iso, _ = train(columns_text(x=["2024-01-13", "2024-02-01"]))
    assert "ambiguous" in unanswered("x\n03/04/2024\n", iso)


@pytest.mark.parametrize("rows", [6, 40, 1_000])
@pytest.mark.parametrize("values", [noise, lambda rows: [row % 3 for row in range(rows)]])
def test_one_stray_word_is_a_named_blank(rows, values):
    cells = values(rows)
    cells[3] = "oops"
    schema, dataset = train(columns_text(x=cells))
    assert kinds(schema) == {"x": "number"}
    assert np.flatnonzero(np.isnan(dataset.X)).tolist() == [3]
    assert "`oops` on line 5" in notes(dataset)


def test_codes_with_many_words_are_a_category_unless_declared():
    text = columns_text(x=["0", "1", "2", "3+"] * 10)
    schema, _ = train(text)
    assert schema.columns[0].levels == ("0", "1", "2", "3+")
    assert_array_equal(train(text, numeric=["x"])[1].X[:4, 0], [0, 1, 2, 3])
    assert "`numeric`" in notes(train(text.replace("3+", "many"))[1])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Yes", "yes", "YES ", "Yes", "No"], ("No", "Yes")),
        (["café", unicodedata.normalize("NFD", "café"), "tea"], ("café", "tea")),
        (["New York", "New\u00a0York", "Oslo"], ("New York", "Oslo")),
        (["VIP", "ＶＩＰ", "Basic"], ("Basic", "VIP")),
        (["A", "a"], ("A", "a")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
    ],
)
def test_spellings_of_one_value(cells, levels):
    schema, dataset = train(columns_text(x=cells * 3, y=cells * 3))
    assert schema.columns[0].levels == schema.classes == levels
    assert_array_equal(dataset.X[:, 0], dataset.y)
    assert set(dataset.y) == set(range(len(levels)))


def test_a_short_year_that_may_come_first_is_not_taken_for_a_day():
    days = [f"24-{month:02}-{day:02}" for month in (1, 2) for day in range(1, 29)]
    assert "could be first or last" in refusal(column, days)
    assert column(days, dates="day_first")[0] == seconds(2001, 1, 24)
    year_last = ["-".join(reversed(day.split("-"))) for day in days]
    assert column(year_last)[-1] == seconds(2024, 2, 28)


def test_one_later_date_cannot_swap_the_day_and_month_of_others():
    day_first, _ = train(columns_text(x=["13/01/2024", "01/02/2024"]))
    later = "x\n01/02/2024\n02/13/2024\n"
    assert_array_equal(predict(later, day_first)[:, 0], [seconds(2024, 2, 1), np.nan])
    assert "the day first, but has `02/13/2024`" in unanswered(later, day_first)


def test_the_spec_outranks_another_column_on_the_decimal_mark():
    text = columns_text(";", version=["1.2", "1.3"], price=["1.234", "950"])
    assert train(text, decimal="comma")[1].X.tolist() == [[1.2, 1234], [1.3, 950]]
    assert train(text)[1].X[0, 1] == 1.234


def test_a_final_full_stop_makes_no_new_label():
    schema, _ = train(columns_text(x=["<=50K", ">50K", ">50K.", ">50K"]))
    assert schema.features[0].levels == ("<=50K", ">50K")
    assert predict("x\n<=50K.\n", schema).tolist() == [[0]]


def test_dashes_under_the_numbers_are_a_units_row():
    assert "line 2" in refusal(train, "name,x,z,y\n,-,-,\nu,1,5,a\nv,4,2,b\nu,7,7,a\n", None)
