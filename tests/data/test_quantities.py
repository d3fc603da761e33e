"""Scales, units and clock times; the codes that look like them; and the rarer forms of date."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.data.tables import columns_text, kinds, noise, predict, refusal, train, unanswered


def column(cells, **settings):
    return train(columns_text(x=cells), **settings)[1].X[:, 0]


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "values",
    [
        {"€3.5M": 3_500_000, "€565K": 565_000, "€0": 0},
        {"Rs. 4.5 Lakh": 450_000, "Rs 2 Crore": 20_000_000},
        {"565K": 565_000, "1.2M": 1_200_000, "830": 830},
        {"10,000+": 10_000, "1,000,000+": 1_000_000, "50+": 50},
        {"156.7cm": 156.7, "170cm": 170, "1.8m": 180},
        {"12 kg": 12, "7 kg": 7, "500 g": 0.5},
        {"02:31:38": 9098, "1:02:03": 3723, "2h 30m": 9000},
        {"03:15": 11_700, "22:48": 82_080, "9:05 pm": 75_900},
    ],
)
def test_a_quantity_is_read_in_the_unit_of_its_column(values):
    assert_allclose(column(list(values)), list(values.values()))


def test_a_per_cent_is_a_hundredth_in_any_column():
    fractions, _ = train(columns_text(x=[0.09, 0.24]))
    per_cents, _ = train(columns_text(x=["9%", "24%"]))
    for schema in (fractions, per_cents):
        assert predict("x\n7%\n0.07\n", schema).tolist() == [[0.07], [0.07]]
    assert "per cents" in unanswered("x\n7\n", per_cents)


def test_units_that_cannot_be_converted_are_refused():
    message = refusal(column, ["12 kg", "7 kg", "3 km"])
    assert "`kg`" in message and "`3 km`" in message


def test_an_open_band_is_not_a_negative_number():
    assert kinds(train(columns_text(x=["50", "60", "80-", "75"] * 10))[0]) == {"x": "category"}
    assert not (column([*range(20, 79), "80-"]) < 0).any()
    assert not (column([*range(20, 69), "70-", "80-"]) < 0).any()


@pytest.mark.parametrize(
    "levels",
    [
        ("00501", "02134", "10001"),
        ("038.11", "250.0", "250.00"),
        ("1", "1,4", "2", "2,4", "4"),
        ("AB", "Ab", "aB", "ab"),
    ],
)
def test_codes_are_categories_spelt_as_in_the_file(levels):
    schema, _ = train(columns_text(x=levels * 4, z=[0.5, 1.25, 3, 7] * len(levels)))
    assert sorted(schema.columns[0].levels) == sorted(levels)


@pytest.mark.parametrize(
    "moments",
    [
        {"20200101": (2020, 1, 1), "20211231": (2021, 12, 31)},
        {"01022020": (2020, 2, 1), "13022020": (2020, 2, 13)},
        {"1870-01": (1870, 1, 1), "1870-12": (1870, 12, 1)},
        {"2010 Q1": (2010, 1, 1), "Q4 2010": (2010, 10, 1)},
        {"Jan-85": (1985, 1, 1), "Dec-04": (2004, 12, 1)},
        {"2000M1": (2000, 1, 1), "2000M12": (2000, 12, 1)},
        {
            "20200101T1015": (2020, 1, 1, 10, 15),
            "Wed Oct 10 20:19:00 +0200 2018": (2018, 10, 10, 18, 19),
        },
        {"2024-W02": (2024, 1, 8), "2024-W03": (2024, 1, 15)},
        {"2023/03/01 3:01:00 PM GMT+8": (2023, 3, 1, 7, 1), "2023/03/02": (2023, 3, 2)},
        {"1/31/55": (1955, 1, 31), "2/14/98": (1998, 2, 14), "3/15/04": (2004, 3, 15)},
    ],
)
def test_forms_of_date(moments):
    assert column(list(moments)).tolist() == [seconds(*parts) for parts in moments.values()]


@pytest.mark.parametrize("days", [range(28, 34), range(60)])
def test_a_month_and_day_is_not_taken_for_a_month_and_year(days):
    cells = [(date(2019, 1, 1) + timedelta(day)).strftime("%b-%d") for day in days]
    text = columns_text(day=cells, x=noise(len(cells)))
    assert "must hold dates or numbers" in refusal(train, text, time="day")


@pytest.mark.parametrize("cells", [[43831, 43832], [1_577_836_800, 1_577_923_200]])
def test_a_count_of_days_or_seconds_is_a_date_only_where_the_spec_says(cells):
    assert column(cells).tolist() == cells
    assert column(cells, date=["x"]).tolist() == [seconds(2020, 1, 1), seconds(2020, 1, 2)]


OUT_OF_ORDER = ["%d%m%y", "%m%Y", "%m.%Y", "%d.%m", "%Y.{month}"]


@pytest.mark.parametrize("style", ["%d%m%Y", "%m%d%Y", "%Y%m%d", "%Y%m", "%Y.%m", *OUT_OF_ORDER])
def test_a_time_is_in_true_order_or_refused(style):
    days = [date(2019, 1, 1) + timedelta(11 * row) for row in range(90)]
    cells = [day.strftime(style).format(month=day.month) for day in days]
    text = columns_text(day=cells, x=noise(90))
    if style in OUT_OF_ORDER:
        assert "may not be in order" in refusal(train, text, time="day")
    else:
        assert (np.diff(train(text, time="day")[1].times) >= 0).all()
