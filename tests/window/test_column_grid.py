"""Select Columns' grid, and the results grid that follows its formats."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

CELLS = "shop\tprice\tnote\nLeeds\t1234.565\tx\n"
LEFT = Qt.MouseButton.LeftButton
# Qt warns when an editor is committed twice.
pytestmark = [pytest.mark.qt_log_level_fail("WARNING"), pytest.mark.qt_log_ignore("This plugin")]


@pytest.fixture
def editor(window, qtbot):
    session = window.workspace.session
    session.add("table_input", {"cells": CELLS}, id="data")
    session.add("select_columns", {}, id="it")
    session.link("data", "it")
    window.workspace.select(["it"])
    qtbot.waitUntil(lambda: window.properties.form.editor("columns").model.rowCount() == 3)
    return window.properties.form.editor("columns")


def click(qtbot, editor, row, column, tick=False):
    box = editor.grid.visualRect(editor.model.index(row, column))
    at = QPoint(box.left() + 10, box.center().y()) if tick else box.center()
    qtbot.mouseClick(editor.grid.viewport(), LEFT, pos=at)


def type_in(qtbot, editor, row, column, text):
    click(qtbot, editor, row, column)
    cell = editor.grid.indexWidget(editor.grid.currentIndex())
    qtbot.keyClicks(cell, text)
    qtbot.keyClick(cell, Qt.Key.Key_Return)
    QApplication.processEvents()


def test_clicks_remove_rename_format_and_move_columns(window, editor, qtbot):
    click(qtbot, editor, 2, 0, tick=True)
    type_in(qtbot, editor, 0, 1, "Town")
    type_in(qtbot, editor, 1, 3, "$#,##0.00")
    qtbot.mouseClick(editor.moves["up"], LEFT)

    assert window.workspace.project.node("it").settings["columns"] == [
        {"column": "price", "format": "$#,##0.00"},
        {"column": "shop", "name": "Town"},
        {"column": "note", "keep": False},
    ]
    grid = window.results.viewer.grid
    qtbot.waitUntil(lambda: bool(grid.rows) and grid.rows.columns == ["price", "Town"])
    qtbot.waitUntil(lambda: grid.cells.page.has_cell(0, 0))
    assert grid.text_at(0, "price") == "$1,234.57"


def test_a_typed_format_is_not_completed_to_a_listed_one(window, editor, qtbot):
    type_in(qtbot, editor, 1, 3, "0.0")

    assert window.workspace.project.node("it").settings["columns"][1]["format"] == "0.0"


def test_enter_takes_the_marked_format(window, editor, qtbot):
    click(qtbot, editor, 1, 3)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        qtbot.keyClick(QApplication.activePopupWidget(), key)
    QApplication.processEvents()

    assert window.workspace.project.node("it").settings["columns"][1]["format"] == "#,##0"


def test_one_tick_removes_all_the_columns_that_a_search_lists(window, editor, qtbot):
    qtbot.keyClicks(editor.search, "o")
    qtbot.mouseClick(editor.keep_all, LEFT, pos=QPoint(6, editor.keep_all.height() // 2))

    entries = window.workspace.project.node("it").settings["columns"]
    assert [entry["column"] for entry in entries if entry.get("keep", True)] == ["price"]


def test_a_join_chooses_among_its_own_columns(window, qtbot):
    session = window.workspace.session
    session.add("table_input", {"cells": CELLS}, id="sales")
    session.add("table_input", {"cells": "shop\tnote\nLeeds\tnorth\nYork\teast\n"}, id="shops")
    session.add("join", {"on": [{"left": "shop", "right": "shop"}]}, id="it")
    session.link("sales", "it.left")
    session.link("shops", "it.right")
    window.workspace.select(["it"])
    editor = window.properties.form.editor("columns")
    qtbot.waitUntil(lambda: editor.model.rowCount() == 4)

    click(qtbot, editor, 2, 0, tick=True)
    type_in(qtbot, editor, 3, 1, "region")
    session.execute_all().wait()

    joined = session.result("it").to_polars()
    assert (joined.columns, joined["region"].to_list()) == (["shop", "price", "region"], ["north"])
    assert session.result("it.right_unmatched").to_polars().rows() == [("York", "east")]

    window.workspace.select(["sales"])
    window.workspace.select(["it"])
    editor = window.properties.form.editor("columns")
    qtbot.waitUntil(lambda: editor.model.types is not None)
    assert list(editor.model.types) == ["shop", "price", "note", "note_right"]


def test_a_column_that_has_gone_can_be_forgotten(window, editor, qtbot):
    window.workspace.session.configure("it", {"columns": [{"column": "gone"}]})
    qtbot.waitUntil(editor.forget.isVisible)

    qtbot.mouseClick(editor.forget, LEFT)

    stored = window.workspace.project.node("it").settings["columns"]
    assert [entry["column"] for entry in stored] == ["shop", "price", "note"]
