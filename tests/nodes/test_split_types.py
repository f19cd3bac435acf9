import datetime as dt
from decimal import Decimal

import polars as pl

TEXTS = pl.DataFrame({"v": ["1|2.5|2024-01-31|14:30|007|2024-02-30|", "-3|4|||8|2024-02-01|"]})


def test_parts_get_the_type_that_all_of_them_have(run_node):
    settings = {"column": "v", "separator": "|", "keep_original": False, "detect_types": True}

    result = run_node("split_to_columns", settings, table=TEXTS)

    assert result.rows() == [
        (1, Decimal("2.5"), dt.date(2024, 1, 31), dt.time(14, 30), "007", "2024-02-30", None),
        (-3, Decimal("4.0"), None, None, "8", "2024-02-01", None),
    ]
    assert result.dtypes[-1] == pl.String


def test_dates_and_decimal_commas_are_read_as_a_source_reads_them(run_node):
    table = pl.DataFrame({"^v$": ["31.01.2024|1.234,5|1/13/2024|1.9", "01.02.2024|7,25||1.10"]})
    settings = {"column": "^v$", "separator": "|", "keep_original": False, "detect_types": True}

    assert run_node("split_to_columns", settings, table=table).rows() == [
        (dt.date(2024, 1, 31), Decimal("1234.50"), dt.date(2024, 1, 13), "1.9"),
        (dt.date(2024, 2, 1), Decimal("7.25"), None, "1.10"),
    ]


def test_the_order_of_day_and_month_is_taken_from_any_row_or_from_the_setting(run_node):
    settings = {"column": "v", "detect_types": True, "date_order": "day_first"}
    texts = ["01/02/2024,a"] * 3000

    for last, first_day in (
        ("03/04/2024", dt.date(2024, 2, 1)),
        ("3/24/2024", dt.date(2024, 1, 2)),
    ):
        result = run_node("split_to_columns", settings, table=pl.DataFrame({"v": [*texts, last]}))
        assert result["v 1"][0] == first_day


def test_a_word_far_down_keeps_its_column_text(run_node):
    table = pl.DataFrame({"v": ["1,2"] * 5000 + ["x,2.25"]})

    result = run_node("split_to_columns", {"column": "v", "detect_types": True}, table=table)

    assert result.row(-1) == ("x,2.25", "x", Decimal("2.25"))


def test_stored_settings_without_the_choice_still_give_text(run_node):
    result = run_node("split_to_columns", {"column": "v", "separator": "|"}, table=TEXTS)

    assert set(result.dtypes) == {pl.String}
