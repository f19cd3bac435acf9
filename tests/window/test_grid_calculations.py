import datetime as dt
from decimal import Decimal

import polars as pl
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from support.harness import add_given

AMOUNT = "^a]{0}$"
PAYMENTS = pl.DataFrame(
    {
        "who": ["Al", "Al", None, "Al", None],
        AMOUNT: [30, 10, 5, None, 5],
        "day": [dt.date(2024, 3, 1), dt.date(2024, 1, 31), None, *[dt.date(2024, 2, 1)] * 2],
        "paid": [True, True, False, None, True],
    }
)


@pytest.fixture
def payments(analyst):
    analyst.look_at(add_given(analyst.session, PAYMENTS, "payments"))


def result(analyst):
    return analyst.session.result(analyst.workspace.current).to_polars()


def added(analyst):
    """Return the last column's name and values, and take its step back."""
    column = result(analyst).get_columns()[-1]
    analyst.session.undo()
    analyst.look_at("payments", execute=False)
    return column.name, column.to_list()


def test_other_selected_columns_are_the_groups_and_a_date_is_the_order(analyst, payments):
    expected = {
        "Running total": (f"Running total of {AMOUNT}", [40, 10, 10, 10, 5]),
        "Difference from the previous row": (f"Change in {AMOUNT}", [None, None, 0, None, None]),
        "Value of the previous row": (f"Previous {AMOUNT}", [None, None, 5, 10, None]),
        "Value of the next row": (f"Next {AMOUNT}", [None, None, None, 30, 5]),
        "Row number": ("Row number", [3, 1, 2, 2, 1]),
    }
    for title, column in expected.items():
        analyst.select_columns("day", AMOUNT, "who")
        entry = f"{title} within each who in order of day"
        analyst.choose(analyst.menu(AMOUNT), "Add column", entry)
        assert added(analyst) == column


def test_one_column_is_calculated_over_all_rows_or_within_a_chosen_group(analyst, payments):
    analyst.choose(analyst.menu(AMOUNT), "Add column", "Share of total", "Within each who")
    assert added(analyst) == (f"% of {AMOUNT}", [75, 25, 50, None, 50])
    analyst.choose(analyst.menu(AMOUNT), "Add column", "Rank, largest first", "Over all rows")
    assert added(analyst) == (f"Rank of {AMOUNT}", [1, 2, 3, None, 3])
    analyst.sort_by("day")
    title = "Difference from the previous row in order of day"
    analyst.choose(analyst.menu("day"), "Add column", title, "Over all rows")
    analyst.bot.waitUntil(lambda: analyst.viewer.view_state.sort == (("day", False),))
    assert analyst.column("Days since previous day") == [None, "1", "0", "29", None]
    assert added(analyst) == ("Days since previous day", [29, None, None, 1, 0])


def test_the_latest_row_of_a_group_is_not_one_without_a_date(analyst, payments):
    analyst.choose(
        analyst.menu("who"), "Sort, keep or add rows", "Keep the highest or latest", "day"
    )

    assert result(analyst)["day"].to_list() == [dt.date(2024, 3, 1), dt.date(2024, 2, 1)]


def test_rows_are_repeated_by_a_count_or_made_for_each_period(analyst):
    rows = {"from": [dt.date(2024, 1, 31)], "to": [dt.date(2024, 2, 2)], "times": [2]}
    analyst.look_at(add_given(analyst.session, pl.DataFrame(rows), "payments"))

    analyst.choose(analyst.menu("times"), "Sort, keep or add rows", "Repeat each row by this count")
    assert added(analyst) == ("Copy", [1, 2])
    analyst.choose(
        analyst.menu("from"), "Sort, keep or add rows", "A row for each month", "As many as times"
    )
    assert added(analyst) == ("Month", [dt.date(2024, 1, 31), dt.date(2024, 2, 29)])
    analyst.choose(analyst.menu("from"), "Sort, keep or add rows", "A row for each day", "Up to to")
    analyst.rename("Day", "Due")
    assert analyst.column("Due") == ["2024-01-31", "2024-02-01", "2024-02-02"]
    assert analyst.workspace.current == "generate_rows"


def test_groups_get_several_calculations_and_true_values_are_counted(analyst, payments, user):
    analyst.choose(analyst.menu("who"), "Group by", "Several calculations…")
    assert analyst.dialog().windowTitle() == "Calculate for each who"
    lines = analyst.dialog().lines
    for row, column in ((0, 2), (1, 3), (1, 5), (2, 6)):
        box = lines.visualRect(lines.model().index(row, column))
        at = QPoint(box.left() + 10, box.center().y())
        QTest.mouseClick(lines.viewport(), Qt.MouseButton.LeftButton, pos=at)
    user.click("OK")
    analyst.settle()

    assert result(analyst).to_dict(as_series=False) == {
        "who": ["Al", None],
        "Count": [3, 2],
        f"Mean of {AMOUNT}": [20, 5],
        "Minimum of day": [dt.date(2024, 1, 31), dt.date(2024, 2, 1)],
        "Distinct count of day": [3, 1],
        "True count of paid": [2, 1],
    }


def test_columns_are_combined_and_rounded(analyst):
    rows = {"price": [Decimal("1.25"), None], "units": [2, 3]}
    analyst.look_at(add_given(analyst.session, pl.DataFrame(rows), "lines"))

    for entry in ("Product", "Join with hyphens"):
        analyst.select_columns("units", "price")
        analyst.choose(analyst.menu("price"), "Combine columns", entry)
    analyst.choose(analyst.menu("Product"), "Clean values", "Round to whole numbers")

    assert result(analyst).drop("price", "units").to_dict(as_series=False) == {
        "Product": [3, None],
        "units and price": ["2-1.25", "3"],
    }


def test_the_menu_of_a_wide_table_is_short_and_reaches_every_column(analyst):
    rows = {"text": ["a", "a"]} | {f"n{n}": [n, 1] for n in range(40)}
    analyst.look_at(add_given(analyst.session, pl.DataFrame(rows), "wide"))
    menu = analyst.menu("text")
    assert len(menu.actions()) <= 18

    analyst.choose(menu, "Group by", "Sum of", "Another column…")
    analyst.answer("39")
    assert analyst.column("Sum of n39") == ["40"]


def test_a_text_column_widens_into_spare_room_for_longer_values(analyst):
    longest = "Newcastle upon Tyne"
    towns = pl.DataFrame({"town": ["York"] * 500 + [longest]})
    analyst.look_at(add_given(analyst.session, towns, "towns"))

    analyst.sort_by("town")

    assert analyst.grid.columnWidth(0) > analyst.grid.fontMetrics().horizontalAdvance(longest)
