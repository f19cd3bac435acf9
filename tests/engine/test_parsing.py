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
