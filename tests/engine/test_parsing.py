from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from flowmill.values.parsing import parse


def parsed(text, type, **options):
    frame = pl.DataFrame({"text": [text, None]})
    values = frame.select(parse(pl.col("text"), type, **options)).to_series().to_list()
    assert values[1] is None
    return values[0]


@pytest.mark.parametrize(
    ("text", "type", "options", "value"),
    [
        (" -$1,200.50 ", "number", {}, -1200.5),
        ("(3.5)", "number", {}, -3.5),
        ("35%", "number", {}, 0.35),
        ("1.234,5 €", "number", {"decimal_mark": ","}, 1234.5),
        ("9,007,199,254,740,993", "integer", {}, 9007199254740993),
        ("1.250", "decimal", {}, Decimal("1.25")),
        ("Yes", "boolean", {}, True),
        ("Feb-2019", "date", {}, date(2019, 2, 1)),
        ("FEB-2019", "date", {"format": "%b-%Y"}, date(2019, 2, 1)),
        ("3. März 2020", "date", {}, date(2020, 3, 3)),
        ("1/2/68", "date", {"date_order": "month_first"}, date(1968, 1, 2)),
        ("24/01/05", "date", {"date_order": "year_first"}, date(2024, 1, 5)),
        ("2024-01-05T00:30:00+02:00", "datetime", {}, datetime(2024, 1, 4, 22, 30)),
        ("12:05 am", "time", {}, time(0, 5)),
        ("36:15:00", "duration", {}, timedelta(hours=36, minutes=15)),
        ("1h 30m", "duration", {}, timedelta(minutes=90)),
    ],
)
def test_usual_spellings_are_read(text, type, options, value):
    assert parsed(text, type, **options) == value


@pytest.mark.parametrize(
    ("text", "type"),
    [
        ("1,2", "number"),
        ("nan", "number"),
        ("1e999", "number"),
        ("1.5", "integer"),
        ("99999999999999999999", "integer"),
        ("1.255", "decimal"),
        ("31/02/2024", "date"),
        ("2024-01-05 10:00", "date"),
        ("25:00", "time"),
        ("", "duration"),
    ],
)
def test_text_that_does_not_fit_is_missing_and_never_rounded(text, type):
    assert parsed(text, type) is None


@pytest.mark.parametrize("order", ["day_first", "month_first"])
@pytest.mark.parametrize(
    "day", ["1/2/2024", "31.01.2024", "2-30-2024", "29-FEB-2024", "5 Mai 2024", "1/2/0024"]
)
def test_a_datetime_is_read_the_same_among_its_like_as_among_others(order, day):
    for clock in ("9:05", "24:00", "12:00 AM", "12:30:01 PM", "0:30 PM", "13:00 PM", "1:02:60"):
        texts = [f"{day} {clock}", "January 5th, 2024"]
        mixed = pl.select(parse(pl.lit(pl.Series(texts)), "datetime", date_order=order))

        assert parsed(texts[0], "datetime", date_order=order) == mixed.item(0, 0)
