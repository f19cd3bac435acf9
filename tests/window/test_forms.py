"""The properties panel, driven by clicks and keys in the real window."""

from typing import Annotated

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMenu, QPushButton, QToolButton

from flowmill import Editor, NodeSettings
from flowmill.planning.fold import fold
from flowmill.project.model import DeclaredVariable
from flowmill.sdk import registry
from flowmill.sdk.settings_schema import schema_of
from flowmill_app.window.forms import SettingsForm
from flowmill_app.window.forms.field import FieldMessage
from flowmill_app.window.forms.scalars import RawEditor

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
COLUMNS = [
    {"name": "customer_id", "kind": "sequence"},
    {"name": "amount"},
    {"name": "name", "kind": "person"},
]


class User:
    def __init__(self, window, qtbot):
        self.qtbot, self.panel, self.workspace = qtbot, window.properties, window.workspace
        self.session = window.workspace.session
        self.session.add("data_generator", {"rows": 5, "columns": COLUMNS}, id="data")

    def open(self, type, **settings):
        self.session.add(type, settings, id="it")
        if registry.find(type).inputs:
            self.session.link("data", "it")
        self.workspace.select(["it"])
        if registry.find(type).inputs:
            self.wait(lambda: self.form.state.columns_at(""))

    @property
    def form(self):
        return self.panel.form

    @property
    def stored(self):
        return self.session.project.node("it").settings

    def field(self, *location):
        return self.form.editor(*location).input

    def type(self, location, text, then=None, replace=False):
        field = self.field(*location)
        field.setFocus()
        if replace:
            self.qtbot.keyClick(field, Key.Key_A, CTRL)
        self.qtbot.keyClicks(field, text)
        if then:
            self.qtbot.keyClick(field, then)
        return field

    def click(self, widget):
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)

    def press(self, name):
        def found():
            buttons = [*self.panel.findChildren(QPushButton), *self.panel.findChildren(QToolButton)]
            named = (b for b in buttons if name in (b.text(), b.accessibleName()))
            return next((b for b in named if b.isVisible() and b.isEnabled()), None)

        self.wait(found)
        self.click(found())

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=15_000)

    def said(self, within):
        return " ".join(n.words.text() for n in within.findChildren(FieldMessage) if n.isVisible())


@pytest.fixture
def user(window, qtbot):
    return User(window, qtbot)


def shown(qtbot, model, values):
    form = SettingsForm(schema_of(model), values)
    qtbot.addWidget(form)
    form.show()
    return form


def test_every_node_has_a_form_that_fits_the_dock_and_changes_nothing(qtbot):
    for kind in registry.all_types():
        parts = schema_of(kind.settings_model).get("properties", {})
        rows = {n: [{}] for n, p in parts.items() if "properties" in p.get("items", {})}
        form = shown(qtbot, kind.settings_model, rows)
        form.more.setChecked(True)

        assert form.minimumSizeHint().width() <= 310, kind.type
        assert not form.findChildren(RawEditor), kind.type
        assert form.values() == rows, kind.type
        form.close()


def test_an_edit_leaves_unknown_invalid_and_default_settings_as_they_are(user):
    odd = {"later": {"a": 1}, "start": "one", "group_by": "name", "order_by": [{"x": 1}]}
    user.open("row_number", **odd)
    assert user.stored == odd

    user.type(["name"], "Line", Key.Key_Return, replace=True)

    assert user.stored == {**odd, "name": "Line"}


def test_typing_is_previewed_then_applied_as_one_undo_step_without_moving_the_cursor(user):
    user.open("row_number", name="ad")
    drafts = []
    user.workspace.preview_requested.connect(lambda view, _: view and drafts.append(view))
    field = user.field("name")
    field.setCursorPosition(1)

    user.type(["name"], "b")
    user.wait(lambda: drafts)
    assert drafts[0].project.node("it").settings == {"name": "abd"}
    user.wait(lambda: user.stored == {"name": "abd"})
    assert user.type(["name"], "c", Key.Key_Return) is field
    assert user.stored == {"name": "abcd"}

    user.session.undo()
    assert user.stored == {"name": "ad"}
    assert field.text() == "ad"


def test_typing_survives_selecting_another_node(user):
    user.open("row_number")
    user.type(["name"], "Line", replace=True)
    user.type(["group_by"], "not there yet")
    user.panel.title.selectAll()
    user.qtbot.keyClicks(user.panel.title, "Numbering")

    user.workspace.select(["data"])

    assert user.stored == {"name": "Line", "group_by": ["not there yet"]}
    assert user.session.project.node("it").title == "Numbering"


def test_the_undo_key_works_from_inside_a_field(user):
    user.open("filter_columns")
    field = user.type(["keep"], "nam", Key.Key_Return)
    assert user.stored == {"keep": ["name"]}

    user.qtbot.keyClick(field, Key.Key_Z, CTRL)

    assert user.stored == {}


def test_the_wheel_changes_no_value(user):
    user.open("sample")
    choices = user.field("method")
    choices.setFocus()
    down = QPoint(0, -120)
    held = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase

    QApplication.sendEvent(choices, QWheelEvent(QPointF(), QPointF(), down, down, *held, False))

    assert user.stored == {}
    user.qtbot.keyClick(choices, Key.Key_Down)
    assert list(user.stored) == ["method"]


def test_a_condition_is_built_by_searching_and_then_executed(user):
    user.open("filter_rows")

    user.type(["conditions", 0, "column"], "cust", Key.Key_Return)
    user.type(["conditions", 0, "operator"], "Betw")
    user.type(["conditions", 0, "value"], "2")
    user.type(["conditions", 0, "upper"], "4")
    user.click(user.panel.execute_button)

    user.wait(lambda: user.session.status("it").has_result)
    assert user.session.result("it").to_polars()["customer_id"].to_list() == [2, 3, 4]


def test_a_missing_column_is_flagged_in_its_row_and_kept(user):
    by = [{"column": "name"}, {"column": "amont"}]
    user.open("sort", by=by)
    first, second = user.form.editor("by").rows

    user.wait(lambda: 'The closest name is "amount"' in user.said(second))
    assert not user.said(first)
    assert user.stored == {"by": by}


def test_rows_are_added_reordered_and_removed(user):
    user.open("sort", by=[{"column": "name"}])

    user.press("Add")
    user.type(["by", 1, "column"], "amount", Key.Key_Return)
    user.press("More for row 2")
    menu = user.form.findChild(QMenu)
    user.qtbot.keyClick(menu, Key.Key_Down)
    user.qtbot.keyClick(menu, Key.Key_Return)
    assert user.stored == {"by": [{"column": "amount"}, {"column": "name"}]}

    user.press("Remove row 1")
    assert user.stored == {"by": [{"column": "name"}]}
    assert user.field("by", 0, "column").text() == "name"


def test_a_long_list_is_edited_page_by_page(user):
    user.open("sort", by=[{"column": f"c{n}"} for n in range(2000)])

    user.press("Later rows")
    user.type(["by", 15, "column"], "name", Key.Key_Return, replace=True)

    assert [key["column"] for key in user.stored["by"][14:17]] == ["c14", "name", "c16"]
    assert len(user.stored["by"]) == 2000


def test_several_columns_are_picked_reordered_and_dropped(user):
    user.open("filter_columns")
    for typed in ("nam", "amo", "cus"):
        user.type(["keep"], typed, Key.Key_Return)
    taken = user.form.editor("keep").taken

    taken.setCurrentRow(1)
    user.qtbot.keyClick(taken, Key.Key_Up, Qt.KeyboardModifier.AltModifier)
    assert user.stored == {"keep": ["amount", "name", "customer_id"]}
    user.qtbot.keyClick(taken, Key.Key_Delete)
    assert user.stored == {"keep": ["name", "customer_id"]}


def test_join_keys_are_suggested_by_name_and_type(user):
    columns = [{"name": "ID"}, {"name": "amount", "kind": "person"}]
    user.session.add("data_generator", {"columns": columns}, id="customers")
    user.open("join")
    user.session.link("customers", "it.right")

    user.press("Use customer_id = ID")

    assert user.stored == {"on": [{"left": "customer_id", "right": "ID"}]}
    assert not any(b.isVisible() for b in user.form.editor("on").pair_buttons)


def test_a_suggestion_completes_the_half_filled_row_and_the_others_then_leave(user):
    columns = [{"name": "ID"}, {"name": "name", "kind": "person"}]
    user.session.add("data_generator", {"columns": columns}, id="customers")
    user.open("join", on=[{"left": "customer_id"}])
    user.session.link("customers", "it.right")

    user.press("Use customer_id = ID")

    assert user.stored == {"on": [{"left": "customer_id", "right": "ID"}]}
    assert not any(b.isVisible() for b in user.form.editor("on").pair_buttons)
    user.press("Add to Match on")
    user.press("Use name = name")
    assert user.stored["on"][1:] == [{"left": "name", "right": "name"}]


def test_the_switches_of_a_list_line_up(user):
    user.open("rank", by=[{"column": "customer_id"}, {"column": "name"}])
    QApplication.processEvents()

    switches = [user.field("by", row, "descending") for row in (0, 1)]
    assert len({switch.mapTo(user.panel, QPoint()).x() for switch in switches}) == 1


def test_the_formula_editor_completes_explains_and_points_at_faults(user):
    user.open("formula", formulas=[{"column": "tax", "formula": "1"}, {"column": "gross"}])
    at = ["formulas", 1, "formula"]
    editor = user.form.editor(*at)

    user.type(at, "rou", Key.Key_Tab)
    assert editor.help.text().startswith("ROUND(")
    user.type(at, "[am", Key.Key_Return)
    user.type(at, " + [ta", Key.Key_Return)
    user.type(at, " + [nope])", Key.Key_Return)

    assert user.stored["formulas"][1]["formula"] == "ROUND([amount] + [tax] + [nope])"
    marked = lambda: [m.cursor.selectedText() for m in editor.text.extraSelections()]  # noqa: E731
    user.wait(lambda: marked() == ["[nope]"])
    assert "no column [nope]" in user.said(user.form)


def test_an_empty_column_is_not_underlined_where_a_number_is_needed(user, tmp_path):
    (tmp_path / "month.csv").write_text("name,discount\nAda,\n")
    user.session.add("csv_source", {"path": str(tmp_path / "month.csv")}, id="month")
    user.open("formula", formulas=[{"column": "net", "formula": "[discount] * 2 + [name]"}])
    user.session.unlink("data", "it")
    user.session.link("month", "it")

    text = user.form.editor("formulas", 0, "formula").text
    user.wait(lambda: [m.cursor.selectedText() for m in text.extraSelections()] == ["[name]"])


def test_a_setting_can_take_a_variable_and_the_tab_lists_it(user):
    declared = {"first": DeclaredVariable(type="integer", value=7)}
    user.session.apply("Declare", user.session.project.changed(variables=declared))
    user.open("row_number", start=3)

    user.press("Take Start from a variable")
    assert user.stored == {"start": {"variable": "first"}}
    listed = user.panel.variables.table.topLevelItem(0)
    assert [listed.text(column) for column in range(3)] == ["first", "7", "project"]

    user.press("Take Start from a variable")
    assert user.stored == {"start": 3}


def test_a_source_shows_what_it_found_and_offers_fixes(user, tmp_path):
    (tmp_path / "towns.csv").write_bytes("town;size\nKöln;1\nGraz;2\n".encode("cp1252"))
    user.open("csv_source")
    user.press("Browse…")
    dialog = user.form.findChild(QFileDialog)
    dialog.selectFile(str(tmp_path / "towns.csv"))
    dialog.accept()

    user.press("Read as Windows-1252")
    user.wait(lambda: user.field("separator").placeholderText() == "Automatic: Semicolon")
    user.click(user.panel.execute_button)
    user.wait(lambda: user.session.status("it").has_result)
    assert user.session.result("it").to_polars()["town"].to_list() == ["Köln", "Graz"]

    user.press("Lock types")
    assert [row["column"] for row in user.stored["types"]] == ["town", "size"]
    assert "encoding" in user.stored
    assert "separator" not in user.stored


def test_locked_decimals_keep_the_places_of_a_later_file(user, tmp_path):
    (tmp_path / "prices.csv").write_text("item,price\ntea,1.10\n")
    user.open("csv_source", path="prices.csv")
    user.press("Lock types")
    assert user.field("types", 1, "decimal_places").text() == ""

    (tmp_path / "prices.csv").write_text("item,price\ntea,1.255\n")
    user.click(user.panel.execute_button)
    user.wait(lambda: user.session.status("it").has_result)

    assert str(user.session.result("it").to_polars()["price"][0]) == "1.255"


def test_renaming_a_column_offers_to_update_later_nodes_in_one_step(user):
    user.open("rename")
    user.session.add("filter_rows", {"condition": "[amount] > 1"}, id="keep")
    user.session.add("sort", {"by": [{"column": "amount"}]}, id="order")
    user.session.link("it", "keep")
    user.session.link("keep", "order")

    user.type(["columns", 0, "column"], "amount", Key.Key_Return)
    user.type(["columns", 0, "name"], "net")
    user.workspace.select(["order"])
    user.press("Update 2 nodes")

    window = user.panel.window()
    assert window.canvas.isAncestorOf(window.focusWidget())
    assert user.session.project.node("keep").settings == {"condition": "[net] > 1"}
    assert user.field("by", 0, "column").text() == "net"
    user.session.undo()
    assert user.session.project.node("keep").settings == {"condition": "[amount] > 1"}
    assert user.field("by", 0, "column").text() == "amount"


def test_a_past_iteration_cannot_be_edited(user):
    user.open("row_number", name="then")
    user.session.execute_all().wait()
    user.session.configure("it", {"name": "now"})
    user.workspace.show_iteration(user.session.iterations.list()[0])

    assert user.type(["name"], "x", Key.Key_Return).text() == "then"
    assert not user.panel.execute_button.isEnabled()
    assert user.stored == {"name": "now"}


def test_tab_walks_through_the_form_in_reading_order(user):
    user.open("filter_rows", match="any")
    user.press("Add to Conditions")
    user.type(["conditions", 0, "operator"], "Betw")
    user.panel.tabs.tabBar().setFocus()

    names = []
    for _ in range(7):
        user.qtbot.keyClick(QApplication.focusWidget(), Key.Key_Tab)
        names.append(QApplication.focusWidget().accessibleName())

    row = ["Column", "Operator", "Value", "And"]
    assert names == [*row, "Add to Conditions", "Match", "Formula"]


def test_a_workbooks_sheets_are_offered(user, tmp_path):
    export = {"path": "book.xlsx", "sheets": ["Spring"]}
    user.session.link("data", user.session.add("excel_export", export))
    user.session.execute_all().wait()
    user.open("excel_source", path="book.xlsx")
    field = user.type(["sheet"], "", Key.Key_Down)

    user.wait(lambda: field.suggestions.is_open)
    user.qtbot.keyClick(field.suggestions.popup, Key.Key_Down)
    user.qtbot.keyClick(field.suggestions.popup, Key.Key_Return)

    assert user.stored == {"path": "book.xlsx", "stack_sheets": False, "sheet": "Spring"}


def test_a_components_parameters_are_its_form(user):
    user.open("row_number")
    project, box, _ = fold(user.session.project, ["it"])
    declared = {"first line": DeclaredVariable(type="integer", value=1)}
    user.session.apply("Fold", project.with_changes(box, parameters=declared))
    user.workspace.select([box])

    user.type(["first line"], "5", Key.Key_Return, replace=True)

    assert user.session.project.node(box).settings == {"first line": 5}


class Pasted(NodeSettings):
    cells: Annotated[str, Editor("cells")] = ""
    script: Annotated[str, Editor("python")] = ""


def test_the_cell_grid_takes_a_paste_from_a_spreadsheet(qtbot):
    form = shown(qtbot, Pasted, {})
    grid = form.editor("cells").grid
    QApplication.clipboard().setText('code\tnote\r\n007\t"two\nlines"\r\n"A"\t"Big" Ltd\r\n')

    qtbot.keyClick(grid, Key.Key_V, CTRL)

    assert grid.model().index(1, 1).data() == "two\nlines"
    stored = 'code\tnote\n007\t"two\nlines"\n"""A"""\t"""Big"" Ltd"\n'
    assert form.values() == {"cells": stored}


def test_code_can_be_written_in_a_large_editor(qtbot):
    form = shown(qtbot, Pasted, {})
    qtbot.mouseClick(form.editor("script").findChild(QToolButton), Qt.MouseButton.LeftButton)
    dialog = form.findChild(QDialog)

    qtbot.keyClicks(dialog.focusWidget(), "x = 1")
    dialog.reject()

    assert form.values() == {"script": "x = 1"}
    assert form.editor("script").text.text() == "x = 1"


def test_a_name_completed_from_the_list_leaves_no_error_about_its_first_letters(user):
    user.open("sort")
    field = user.type(("by", 0, "column"), "amo")
    user.wait(lambda: any("amo" in message.text for message in user.form.state.messages))
    user.qtbot.keyClick(field, Key.Key_Return)
    assert user.stored == {"by": [{"column": "amount"}]}
    user.wait(lambda: not user.form.state.messages)


def suggested(user, *location):
    field = user.field(*location)
    field.setFocus()
    user.qtbot.keyClick(field, Key.Key_Down)
    user.wait(lambda: field.suggestions.items)
    return [item.text for item in field.suggestions.items]


@pytest.mark.parametrize("is_executed", [False, True])
def test_a_condition_suggests_the_values_of_its_column(user, is_executed):
    if is_executed:
        user.session.execute_all().wait()
    user.open("filter_rows", conditions=[{"column": "customer_id"}])
    assert suggested(user, "conditions", 0, "value") == ["1", "2", "3", "4", "5"]


def test_a_formula_suggests_columns_to_replace_and_takes_a_new_name(user):
    user.open("formula")
    assert suggested(user, "formulas", 0, "column") == ["customer_id", "amount", "name"]
    user.type(("formulas", 0, "column"), "am", Key.Key_Return)
    assert user.stored == {"formulas": [{"column": "am"}]}


def test_a_sources_types_suggest_the_columns_of_its_file(user, tmp_path):
    (tmp_path / "towns.csv").write_text("town,zip\nUlm,89073\n")
    user.open("csv_source", path=str(tmp_path / "towns.csv"))
    user.wait(lambda: user.form.state.own_columns)
    user.press("Add to Types")
    assert suggested(user, "types", 0, "column") == ["town", "zip"]


def test_a_long_column_name_is_shown_whole_in_a_row(user):
    user.open("window_totals", totals=[{"column": "Contract length in months"}])
    field = user.field("totals", 0, "column")
    user.wait(lambda: field.width() > field.fontMetrics().horizontalAdvance(field.text()) + 30)


def test_an_untouched_node_asks_for_settings_without_reporting_an_error(user):
    user.open("sort")
    assert {message.level for message in user.form.state.messages} == {"info"}
    user.type(("by", 0, "column"), "zzz", Key.Key_Return)
    user.wait(lambda: any(message.level == "error" for message in user.form.state.messages))


def test_a_column_is_offered_as_a_key_for_its_id_in_the_other_table(user):
    user.session.add("table_input", {"cells": "name id\nAda"}, id="names")
    user.open("join")
    user.session.link("names", "it.right")
    user.press("Use name = name id")
    assert user.stored == {"on": [{"left": "name", "right": "name id"}]}


def test_the_form_of_an_executed_node_follows_its_rows(user):
    user.session.execute_all().wait()
    user.workspace.select(["data"])
    user.wait(lambda: user.panel.title.isVisible())
    assert user.panel.title.text() == "data"


def test_going_back_to_the_default_mode_is_written_down(user):
    user.open("sample", measure="percent", percent=40)

    user.qtbot.keyClick(user.field("measure"), Key.Key_Up)

    assert user.stored == {"measure": "rows", "percent": 40}
    assert user.session.status("it").state == "ready"


def test_a_mistyped_setting_is_mended_with_one_click(user):
    user.open("aggregate", groupby=["name"])

    user.press('Rename it to "group_by"')

    assert user.stored == {"group_by": ["name"]}
