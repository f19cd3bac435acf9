"""What spares the user clicks in a node's form."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from flowmill_app.window.forms.field import FieldMessage

LEFT, ENTER = Qt.MouseButton.LeftButton, Qt.Key.Key_Return
CONTRACTS = "name\tcost\tsigned\nCarl\t20\t2024-01-31\n"


@pytest.fixture
def add(user):
    """Adds a node after a small table, and gives its form once it knows the columns."""
    user.session.add("table_input", {"cells": CONTRACTS}, id="table")

    def add_node(words):
        user.click_node("table")
        user.add_from_palette(words)
        form = user.window.properties.form
        user.wait_until(lambda: form.state.columns_at(""))
        return form

    return add_node


def stored(user):
    return user.session.project.node(user.window.workspace.current).settings


def enter(*texts):
    for text in texts:
        QTest.keyClicks(QApplication.focusWidget(), text)
        QTest.keyClick(QApplication.focusWidget(), ENTER)


def pick(line, row, held=Qt.KeyboardModifier.NoModifier):
    popup = line.suggestions.popup
    place = popup.visualRect(popup.model().index(row, 0)).center()
    QTest.mouseClick(popup.viewport(), LEFT, held, place)


def test_a_running_total_is_set_up_by_typing_and_enter_alone(user, add):
    add("running total")

    enter("cos", "Paid", "nam")

    assert stored(user) == {"totals": [{"column": "cost", "name": "Paid"}], "group_by": ["name"]}


def test_one_click_chooses_and_typing_replaces_the_field_that_it_reveals(user, add):
    form = add("generate rows")

    user.click("Count", within=form)
    enter("24")

    assert stored(user) == {"until": "count", "count": "24"}


def test_keys_choose_in_a_row_of_buttons(user, add):
    buttons = add("distinct").editor("keep").input

    QTest.keyClick(buttons, Qt.Key.Key_Right)
    assert stored(user) == {"keep": "last"}
    QTest.keyClicks(buttons, "o")
    assert stored(user) == {"keep": "only_once"}


def test_a_list_closes_after_a_pick_unless_ctrl_is_held(user, add):
    line = add("aggregate").editor("group_by").input
    QTest.mouseClick(line, LEFT)

    pick(line, 0, Qt.KeyboardModifier.ControlModifier)
    user.wait_until(lambda: line.suggestions.is_open)
    pick(line, 1)
    QApplication.processEvents()

    assert stored(user) == {"group_by": ["name", "signed"]}
    assert not line.suggestions.is_open


def test_a_click_beside_the_list_takes_its_only_match_and_reaches_its_target(user, add):
    form = add("sort")
    line, switch = form.editor("by", 0, "column").input, form.editor("by", 0, "descending").input
    QTest.keyClicks(line, "sig")
    popup, target = line.suggestions.popup, switch.rect().center()

    QTest.mouseClick(popup, LEFT, pos=popup.mapFromGlobal(switch.mapToGlobal(target)))

    user.wait_until(lambda: stored(user) == {"by": [{"column": "signed", "descending": True}]})


def test_the_only_fitting_column_is_filled_in_openly_and_undone_with_its_node(user, add):
    form = add("histogram")

    assert stored(user) == {"column": "cost"}
    note = form.editor("column").parent().findChild(FieldMessage)
    user.wait_until(lambda: note.words.text() == "Filled in, as no other column fits.")
    assert note.isVisible()
    user.session.undo()
    assert list(user.session.project.nodes) == ["table"]


def test_nothing_is_guessed_among_several_columns(user, add):
    add("sort")

    assert stored(user) == {}


def test_a_new_export_names_a_file_that_is_not_in_use(user, add, tmp_path):
    (tmp_path / "result.csv").write_text("mine")

    add("csv export")
    assert stored(user) == {"path": "result 2.csv"}
    add("csv export")
    assert stored(user) == {"path": "result 3.csv"}
    enter("paid.csv")
    assert stored(user) == {"path": "paid.csv"}


def test_a_group_formula_completes_and_accepts_the_calculations_above_it(user):
    user.session.add("table_input", {"cells": CONTRACTS}, id="table")
    settings = {
        "aggregations": [{"function": "count"}, {"column": "cost", "name": "Paid"}],
        "formulas": [{"column": "Each", "formula": "1"}],
    }
    user.session.link("table", user.session.add("aggregate", settings, id="totals"))
    user.click_node("totals")
    form = user.window.properties.form
    user.wait_until(lambda: form.state.own_columns)
    box = form.editor("formulas", 0, "formula").input
    box.setFocus()
    box.selectAll()

    enter("[Pa", "/[Cou", "")

    assert stored(user)["formulas"][0]["formula"] == "[Paid]/[Count]"
    user.session.execute_all().wait()
    assert user.session.result("totals").to_polars().rows() == [(1, 20, 20)]
