import datetime as dt
from decimal import Decimal

import polars as pl
import pytest
from openpyxl import load_workbook
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit

from flowmill.planning.fold import fold
from flowmill_app.window.results.profile_painter import facts, fitted
from flowmill_app.window.results.value_list import ValueList
from support.harness import add_given

LEFT, CONTROL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
SALES = pl.DataFrame(
    {
        "shop": [" north", "south", "south", None, "east"],
        "item": ["tea-1", "tea-2", "jam-1", "jam-2", "tea-1"],
        "price": [Decimal(text) for text in ("0.10", "0.20", "0.20", "9.00", "4.00")],
        "day": [dt.date(2023 + n % 2, 1 + n, 5) for n in range(5)],
    }
)


@pytest.fixture
def sales(analyst):
    analyst.look_at(add_given(analyst.session, SALES, "sales"))
    return "sales"


def node_types(analyst):
    return [spec.type for spec in analyst.session.project.nodes.values()][1:]


def links(analyst):
    return {(link.source, link.target) for link in analyst.session.project.links}


def tick(analyst, values, *texts):
    analyst.bot.waitUntil(lambda: values.is_settled and set(texts) <= set(values.listed))
    for text in texts:
        line = values.lines.visualItemRect(values.lines.item(values.listed.index(text)))
        QTest.mouseClick(values.lines.viewport(), LEFT, pos=line.center())


def test_a_step_is_inserted_into_the_flow_merges_and_is_one_undo_step(analyst, sales):
    analyst.then(sales, "distinct", {}, "unique")
    analyst.choose(analyst.menu("shop", 1), "Exclude this value")
    first = analyst.session.project
    analyst.choose(analyst.menu("shop", 1), "Exclude this value")

    assert analyst.column("shop") == [" north", "east"]
    assert not analyst.content.is_preview
    assert links(analyst) == {("sales", "filter_rows"), ("filter_rows", "unique")}
    analyst.session.undo()
    assert analyst.session.project == first
    analyst.session.undo()
    assert links(analyst) == {("sales", "unique")}


def test_a_step_changes_nothing_that_leaves_by_another_link(analyst, sales):
    analyst.then(sales, "filter_rows", {"condition": "[price] < 5"}, "cheap")
    analyst.then("cheap.rejected", "distinct", {}, "dear")
    analyst.look_at("cheap")
    analyst.choose(analyst.menu("item", 0), "Keep this value")
    assert analyst.session.project.node("cheap").settings == {"condition": "[price] < 5"}

    analyst.look_at(analyst.then(sales, "distinct", {}, "other"))
    analyst.open_tab(0)
    analyst.choose(analyst.menu("day"), "Remove column")
    assert {("sales", "cheap"), ("filter_columns", "other")} <= links(analyst)


def test_text_is_cleaned_split_and_replaced_from_its_menu(analyst, sales):
    analyst.choose(analyst.menu("shop"), "Clean values", "Trim")
    analyst.choose(analyst.menu("shop"), "Clean values", "Title Case")
    analyst.choose(analyst.menu("shop"), "Clean values", "Fill down")
    for name in ("East", "West"):
        analyst.choose(analyst.menu("shop", 0), "Replace this value…")
        analyst.answer(name)
    analyst.choose(analyst.menu("item"), "Split", "At hyphens")

    assert analyst.column("shop") == ["West", "South", "South", "South", "West"]
    assert analyst.grid.rows.types["item 2"] == "integer"
    assert node_types(analyst)[:2] == ["clean_text", "missing_values"]


def test_the_parts_of_a_split_take_the_columns_place_and_keep_all_of_its_text(analyst):
    rows = pl.DataFrame({"id": [1, 2], "code": ["007-1-x-y", "12-2"], "end": [3, 4]})
    analyst.look_at(add_given(analyst.session, rows, "codes"))

    analyst.choose(analyst.menu("code"), "Split", "At hyphens")

    split = analyst.session.result(analyst.workspace.current).to_polars()
    assert split.columns == ["id", "code 1", "code 2", "code 3", "code 4", "end"]
    assert split.rows() == [(1, "007", 1, "x", "y", 3), (2, "12", 2, None, None, 4)]


def test_several_columns_are_grouped_and_pivoted(analyst, sales):
    analyst.choose(analyst.menu("day"), "Extract date part", "Year")
    analyst.click_header("item")
    analyst.click_header("Year", CONTROL)
    analyst.choose(analyst.menu("item"), "Group by", "Sum of price")
    assert analyst.grid.rows.columns == ["item", "Year", "Sum of price"]

    analyst.choose(analyst.menu("Year"), "Pivot", "Sum of Sum of price")
    assert analyst.column("2023") == ["4.10", None, "0.20", None]
    analyst.choose(analyst.menu("item"), "Unpivot", "The other columns")
    assert analyst.column("Name") == ["2023", "2024"] * 4


def test_a_pivot_spreads_text_without_calculating(analyst):
    rows = {"id": [1, 1, 2], "fact": ["town", "plan", "town"], "value": ["Ely", "Gold", "Rye"]}
    analyst.look_at(add_given(analyst.session, pl.DataFrame(rows), "facts"))

    analyst.choose(analyst.menu("fact"), "Pivot", "First of", "value")

    assert analyst.column("town") == ["Ely", "Rye"]
    assert analyst.column("plan") == ["Gold", None]


def test_typing_names_a_new_formula_and_leaves_the_one_above(analyst, sales):
    analyst.choose(analyst.menu("day"), "Extract date part", "Year")
    analyst.choose(analyst.menu("price"), "Add column", "New formula")

    QTest.keyClicks(analyst.window.focusWidget(), "cost")
    QTest.keyClick(analyst.window.focusWidget(), Qt.Key.Key_Return)

    node = analyst.session.project.node(analyst.workspace.current)
    assert [entry["column"] for entry in node.settings["formulas"]] == ["Year", "cost"]


def test_dragging_headers_reorders_the_columns_in_one_node(analyst, sales):
    header = analyst.grid.header.viewport()
    for name, target in (("price", analyst.header_point("shop")), ("shop", QPoint(600, 10))):
        QTest.mousePress(header, LEFT, pos=analyst.header_point(name))
        QTest.mouseMove(header, target)
        QTest.mouseRelease(header, LEFT, pos=target)
        analyst.settle()

    assert analyst.grid.rows.columns == ["price", "item", "day", "shop"]
    assert node_types(analyst) == ["filter_columns"]
    assert not analyst.viewer.view_state
    analyst.session.undo()
    analyst.settle()
    assert analyst.grid.rows.columns == ["price", "shop", "item", "day"]


def test_values_are_searched_and_ticked_in_the_header(analyst, sales, user):
    analyst.choose(analyst.menu("shop"), "Sort, keep or add rows", "Keep or exclude values…")
    values = analyst.dialog().values
    tick(analyst, values, None)
    assert values.listed == [None, " north", "east", "south"]
    assert values.lines.item(3).data(Qt.ItemDataRole.UserRole) == "2"
    QTest.keyClicks(values.search, "OUT")
    analyst.bot.waitUntil(lambda: values.listed == ["south"])
    tick(analyst, values, "south")
    user.click("Exclude")
    analyst.settle()

    assert analyst.column("shop") == [" north", "east"]
    assert node_types(analyst) == ["filter_rows"]


def test_values_are_ticked_or_typed_in_the_form_of_filter_rows(analyst, sales):
    condition = {"column": "item", "operator": "is_one_of", "values": ["tea-2"]}
    analyst.look_at(analyst.then(sales, "filter_rows", {"conditions": [condition]}, "some"))
    analyst.bot.waitUntil(lambda: bool(analyst.window.findChildren(ValueList)))
    [values] = analyst.window.findChildren(ValueList)
    tick(analyst, values, "tea-1", "jam-2", "tea-2")
    QTest.keyClicks(values.search, "pie\r")
    analyst.workspace.commit_requested.emit()
    analyst.look_at("some")

    [condition] = analyst.session.project.node("some").settings["conditions"]
    assert condition["values"] == ["tea-1", "jam-2", "pie"]
    assert analyst.column("item") == ["tea-1", "jam-2", "tea-1"]


def test_renaming_a_column_offers_to_update_the_later_nodes(analyst, sales, user):
    analyst.then(sales, "filter_rows", {"condition": "[price] > 1"}, "dear")
    for old, new in (("day", "when"), ("price", "cost")):
        analyst.rename(old, new)
    analyst.bot.waitUntil(analyst.window.properties.rename_offer.isVisible)
    user.click("Update 1 node")

    assert node_types(analyst) == ["filter_rows", "rename"]
    assert analyst.session.project.node("dear").settings == {"condition": "[cost] > 1"}


def test_a_double_click_renames_and_leaves_the_order_on_show(analyst, sales):
    analyst.sort_by("price")
    analyst.rename("item", "thing", Qt.Key.Key_Escape)
    assert (node_types(analyst), analyst.viewer.view_state.sort) == ([], (("price", False),))

    analyst.choose(analyst.menu("day"), "Extract date part", "Year")
    analyst.type_name("unwanted", Qt.Key.Key_Escape)
    analyst.press(Qt.Key.Key_F2)
    analyst.type_name("Sold in")
    assert analyst.grid.rows.columns[-1] == "Sold in"
    assert node_types(analyst) == ["formula"]
    analyst.session.undo()
    analyst.settle()
    assert analyst.grid.rows.columns[-1] == "Year"


def name_fields(analyst):
    return [field for field in analyst.grid.findChildren(QLineEdit) if field.isVisible()]


@pytest.mark.parametrize("execute", [True, False])
def test_typing_names_the_column_that_a_step_has_added(analyst, execute):
    analyst.look_at(add_given(analyst.session, SALES, "sales"), execute)
    analyst.sort_by("day")
    total = "Running total in order of day"
    analyst.choose(analyst.menu("price"), "Add column", total, "Over all rows")
    analyst.settle()

    QTest.keyClicks(analyst.window.focusWidget(), "So far")
    QTest.keyClick(analyst.window.focusWidget(), Qt.Key.Key_Return)
    analyst.settle()

    assert analyst.grid.rows.columns == [*SALES.columns, "So far"]
    assert (node_types(analyst), name_fields(analyst)) == (["window_totals"], [])


def test_an_offered_name_can_be_ignored_and_does_not_hold_up_undo(analyst, sales):
    analyst.window.activateWindow()
    analyst.bot.waitUntil(analyst.window.isActiveWindow)
    analyst.choose(analyst.menu("day"), "Extract date part", "Year")
    analyst.choose(analyst.menu("day"), "Extract date part", "Month")
    [field] = name_fields(analyst)
    assert field.selectedText() == "Month"

    QTest.keyClick(field, Qt.Key.Key_Z, CONTROL)
    analyst.settle()

    assert (analyst.grid.rows.columns[4:], name_fields(analyst)) == (["Year"], [])
    analyst.choose(analyst.menu("item"), "Split", "At hyphens")
    assert name_fields(analyst) == []


def test_a_click_reaches_the_header_under_an_offered_name(analyst, sales):
    analyst.choose(analyst.menu("day"), "Extract date part", "Year")
    [field] = name_fields(analyst)

    at = field.mapTo(analyst.window, field.rect().center())
    QTest.mouseClick(analyst.window.windowHandle(), LEFT, pos=at)

    assert (list(analyst.grid.header.picked), name_fields(analyst)) == ([4], [])


def test_an_export_has_the_name_that_was_still_being_typed(analyst, sales, user, tmp_path):
    analyst.window.activateWindow()
    analyst.bot.waitUntil(analyst.window.isActiveWindow)
    analyst.choose(analyst.menu("day"), "Extract date part", "Year")
    QTest.keyClicks(analyst.window.focusWidget(), "Sold in")

    analyst.viewer.commands["export"].trigger()
    analyst.settle()
    user.give_file_name(tmp_path / "out.csv")
    analyst.settle()

    assert pl.read_csv(tmp_path / "out.csv").columns[-1] == "Sold in"


@pytest.mark.parametrize(
    ("key", "left"), [(CONTROL, ["item", "day"]), (SHIFT, ["day"])], ids=["Ctrl", "Shift"]
)
def test_a_right_click_with_the_key_still_held_adds_to_the_selection(analyst, sales, key, left):
    analyst.click_header("shop")

    analyst.choose(analyst.menu("price", modifier=key), "Remove columns")

    assert analyst.grid.rows.columns == left


def test_the_pivot_menu_names_the_selected_column_that_it_spreads(analyst, sales):
    analyst.select_columns("item", "shop")
    menu = analyst.menu("item")

    assert "A column for each item, holding:" in [each.text() for each in menu.findChildren(QLabel)]
    analyst.choose(menu, "Pivot", "Sum of price")
    assert analyst.grid.rows.columns == ["shop", "jam-1", "jam-2", "tea-1", "tea-2"]


def formulas(*pairs):
    return {"formulas": [{"column": name, "formula": text} for name, text in pairs]}


TWO_SUMS = [{"column": "price"}, {"column": "price"}]


@pytest.mark.parametrize(
    ("node_type", "settings", "column", "nodes"),
    [
        ("formula", formulas(("a", "1"), ("b", "[a] + 1")), "a", 2),
        ("formula", formulas(("price", "1")), "price", 2),
        ("multi_row_formula", {"column": "a", "formula": "PREVIOUS([a], 1, 0) + 1"}, "a", 2),
        ("split_to_columns", {"column": "item", "separator": "-"}, "item 1", 2),
        ("window_totals", {"totals": TWO_SUMS}, "Running sum of price", 1),
        ("aggregate", {"group_by": ["shop"], "aggregations": TWO_SUMS[:1]}, "Sum of price", 1),
        ("unpivot", {"columns": ["shop", "item"]}, "Value", 1),
    ],
)
def test_a_rename_edits_the_node_that_made_the_column_if_the_rows_stay(
    analyst, sales, node_type, settings, column, nodes
):
    analyst.look_at(analyst.then(sales, node_type, settings, "maker"))
    before = analyst.session.result("maker").to_polars()

    analyst.rename(column, "[new]")

    after = analyst.session.result(analyst.workspace.current).to_polars()
    assert after.equals(before.rename({column: "[new]"}))
    assert len(node_types(analyst)) == nodes


def test_later_nodes_can_follow_a_rename_in_the_node_that_made_the_column(analyst, sales, user):
    analyst.then(sales, "formula", formulas(("tax", "[price] / 5")), "taxed")
    analyst.then("taxed", "filter_rows", {"condition": "[tax] > 1"}, "dear")
    analyst.look_at("taxed")
    analyst.rename("tax", "VAT")
    analyst.bot.waitUntil(analyst.window.properties.rename_offer.isVisible)
    user.click("Update 1 node")

    assert analyst.session.project.node("dear").settings == {"condition": "[VAT] > 1"}


def test_typing_after_a_tick_begins_the_next_search(analyst, sales):
    analyst.choose(analyst.menu("shop"), "Filter by values…")
    values = analyst.dialog().findChild(ValueList)
    tick(analyst, values, "south")

    QTest.keyClick(values.lines, "e")

    analyst.bot.waitUntil(lambda: values.listed == ["east"])
    assert (values.search.text(), values.ticked) == ("e", ["south"])
    analyst.dialog().reject()


def test_a_row_becomes_the_column_names(analyst, sales):
    analyst.choose(analyst.menu("item", 2), "Use this row as column names")

    assert analyst.column("jam-1") == ["jam-2", "tea-1"]


def test_changes_of_columns_merge_into_select_columns(analyst, sales):
    listed = [{"column": "price", "name": "cost"}, {"column": "shop"}]
    analyst.look_at(analyst.then(sales, "select_columns", {"columns": listed}, "chosen"))
    analyst.rename("cost", "paid")
    analyst.choose(analyst.menu("day"), "Change type", "Text")
    analyst.select_columns("shop")
    analyst.press(Qt.Key.Key_Delete)
    analyst.grid.header.column_moved.emit(2, 0)
    analyst.settle()

    assert node_types(analyst) == ["select_columns"]
    result = analyst.session.result("chosen").to_polars()
    assert result.row(0, named=True) == {
        "day": "2023-01-05",
        "paid": Decimal("0.1"),
        "item": "tea-1",
    }
    assert result.columns == ["day", "paid", "item"]
    # Select Columns would fail on these texts.
    analyst.choose(analyst.menu("item"), "Change type", "Integer")
    assert node_types(analyst) == ["select_columns", "change_type"]


def test_delete_removes_only_columns_that_are_selected_and_never_the_node(analyst, sales):
    analyst.click_cell(0, "item")
    analyst.press(Qt.Key.Key_Delete)
    assert list(analyst.session.project.nodes) == [sales]

    analyst.select_columns("day", "item")
    analyst.press(Qt.Key.Key_Delete)
    assert analyst.grid.rows.columns == ["shop", "price"]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_the_rows_on_show_are_exported_by_a_branch(analyst, sales, user, tmp_path, name):
    analyst.then(sales, "distinct", {}, "unique")
    before = analyst.session.project
    analyst.choose(analyst.menu("shop", 1), "Show only this value")
    analyst.choose(analyst.menu("shop", 0), "Export these rows…")
    user.give_file_name(tmp_path / name)
    analyst.settle()

    if name.endswith("csv"):
        assert pl.read_csv(tmp_path / name)["item"].to_list() == ["tea-2", "jam-1"]
    else:
        assert load_workbook(tmp_path / name).active["B3"].value == "jam-1"
    assert ("sales", "unique") in links(analyst)
    analyst.session.undo()
    assert analyst.session.project == before


def test_a_step_on_a_components_input_goes_inside_it(analyst, sales):
    analyst.then(sales, "distinct", {}, "unique")
    project, component, _ = fold(analyst.session.project, ["unique"])
    analyst.session.apply("Fold", project)
    analyst.look_at(f"{component}/unique")
    analyst.open_tab(0)
    analyst.choose(analyst.menu("shop", 1), "Keep this value")

    assert analyst.workspace.current == f"{component}/filter_rows"
    assert analyst.column("item") == ["tea-2", "jam-1"]


def test_selected_cells_are_counted_and_added_up_exactly(analyst, sales):
    analyst.click_cell(0, "item")
    analyst.click_cell(1, "price", SHIFT)
    analyst.settle()
    assert analyst.viewer.selection_line.text() == "Count 4  ·  Sum 0.30  ·  Mean 0.15"
    analyst.click_header("shop", CONTROL)
    assert analyst.viewer.selection_line.text() == "Count 4"
    analyst.click_cell(0, "item")
    assert not analyst.viewer.selection_line.isVisible()


def test_a_profile_has_figures_and_a_click_on_a_bar_or_value_filters(analyst, sales):
    header = analyst.grid.header

    def click_chart(name):
        analyst.bot.waitUntil(lambda: name in header.profiles)
        QTest.mouseClick(header.viewport(), LEFT, pos=analyst.header_point(name) + QPoint(-4, 34))
        analyst.settle()

    analyst.choose(analyst.menu("shop"), "More", "Column profiles")
    analyst.bot.waitUntil(lambda: "price" in header.profiles)
    figures = facts(header.profiles["price"])
    assert (figures["sum"], figures["mean"], figures["median"]) == ("13.50", "2.7", "0.200")
    click_chart("price")
    assert analyst.column("price") == ["0.10", "0.20", "0.20"]
    click_chart("shop")
    assert analyst.column("shop") == ["south", "south"]
    room = header.fontMetrics().horizontalAdvance("2024-01-31 1")
    assert fitted("2024-01-31 10:30:00", "datetime", header.fontMetrics(), room) == "2024-01-31"


def test_a_rename_before_a_merge_reaches_the_other_tables_too(analyst, sales, user):
    analyst.then(sales, "merge", {}, "all")
    analyst.session.link(add_given(analyst.session, SALES, "more"), "all")
    analyst.then("all", "filter_rows", {"condition": "[price] > 5"}, "dear")
    analyst.look_at(sales)

    analyst.rename("price", "cost")
    analyst.bot.waitUntil(analyst.window.properties.rename_offer.isVisible)
    user.click("Update 2 nodes")
    analyst.look_at("dear")

    assert analyst.grid.rows.columns == ["shop", "item", "cost", "day"]
    assert analyst.column("cost") == ["9.00", "9.00"]


def test_a_date_part_names_its_column_where_there_are_two_dates(analyst):
    analyst.look_at(add_given(analyst.session, SALES.select("day", paid="day"), "days"))
    analyst.choose(analyst.menu("paid"), "Extract date part", "Year")
    assert analyst.grid.rows.columns == ["day", "paid", "Year of paid"]
