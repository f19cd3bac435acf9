from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTreeWidgetItemIterator

from flowmill._util.preferences import Preferences
from flowmill.planning.fold import fold as fold_nodes
from flowmill.project import components
from flowmill.sdk import registry
from flowmill_app.window import theme
from flowmill_app.window.preferences import window_preferences


def palette_entries(user):
    items = (found.value() for found in QTreeWidgetItemIterator(user.window.palette_panel.list))
    return {item.text(0): item for item in items if not item.childCount()}


def fold_a_wait(user):
    user.session.add("wait", {"seconds": 0}, id="inner")
    project, component, *_ = fold_nodes(user.session.project, ["inner"], "component")
    user.session.apply("Fold", project)
    return component


def test_the_palette_finds_nodes_by_other_tools_words_and_adds_them_on_a_double_click(user):
    palette = user.window.palette_panel
    user.type(palette.search, "vlookup")
    assert "Sort" not in palette_entries(user)
    user.click_row(palette.list, palette_entries(user)["Lookup"], double=True)
    assert set(user.states()) == {"lookup"}


def test_the_canvas_takes_what_is_dragged_from_the_palette(user):
    dragged = user.window.palette_panel.list.mimeData([palette_entries(user)["Sort"]])
    user.drop(dragged, user.window.canvas.viewport)
    assert set(user.states()) == {"sort"}


def test_the_palette_can_show_streamable_nodes_only(user):
    menu = user.window.palette_panel.menu
    assert set(palette_entries(user)) == {node.title for node in registry.all_types()}
    menu.popup(user.window.pos())
    user.choose(menu, "Show Streamable Nodes Only")
    assert set(palette_entries(user)) == {
        t.title for t in registry.all_types() if t.hints.streamable
    }


def test_a_saved_component_is_offered_in_the_palette(user):
    path = components.library_folder() / f"Pause a while{components.SUFFIX}"
    component = fold_a_wait(user)
    saved = components.save_component(user.session.project, component, path, user.session.folder)
    user.session.apply("Save component", saved)
    added = user.add_from_palette("pause a while")
    assert added != component
    assert user.session.project.has_node(f"{added}/inner")


def test_the_tree_reaches_into_components_and_has_the_canvas_menu(user):
    component = fold_a_wait(user)
    menu = user.tree_menu(f"{component}/inner")
    in_tree = [action.text() for action in menu.actions()]
    menu.close()
    assert user.window.workspace.level == component

    menu = user.node_menu(f"{component}/inner")
    assert [action.text() for action in menu.actions()] == in_tree
    user.choose(menu, "Execute")
    user.wait_for_run()
    item = user.window.tree.items_by_id[f"{component}/inner"]
    assert item.data(0, Qt.ItemDataRole.AccessibleTextRole) == "inner: done"


def test_closed_panels_are_remembered_and_reset_layout_brings_them_back(user, open_window, qtbot):
    user.window.editor.toggle(user.window.tree)
    user.window.close()
    user.window = open_window()
    assert not user.window.tree.isVisible()
    user.choose("View", "Reset layout")
    user.wait_until(user.window.tree.isVisible)
    assert user.window.canvas.width() > 700
    assert user.window.canvas.height() > 350
    assert user.window.palette_panel.width() > 180


def test_no_two_actions_share_a_shortcut(window):
    keys = [key.toString() for a in window.findChildren(QAction) for key in a.shortcuts()]
    everywhere = [key.toString() for action in window.actions() for key in action.shortcuts()]
    assert [key for key in everywhere if key and keys.count(key) > 1] == []


def test_preferences_change_the_theme_at_once_and_are_kept(user, tmp_path):
    user.choose("File", "Preferences…")
    user.dialog.theme.setCurrentText("Dark")
    user.click("Double-click executes a node")
    user.type(user.dialog.results_folder, str(tmp_path / "results"))
    user.type(user.dialog.memory_budget, "2048")
    user.click("OK")
    assert user.window.tree.palette().base().color() == theme.colours().surface
    assert theme.colours().surface.lightness() < 100
    assert window_preferences().double_click_executes
    assert Preferences.load().results_folder == str(tmp_path / "results")
    assert Preferences.load().memory_budget_mb == 2048


def test_project_settings_take_typed_variables_and_refuse_a_wrong_value(user):
    user.choose("File", "Project settings…")
    dialog = user.dialog
    user.click("Abort on first error")
    dialog.tabs.setCurrentWidget(dialog.variables)
    user.click("Add variable")
    [line] = dialog.variables.rows
    user.type(line.name, "limit")
    line.type.setCurrentText("integer")
    user.type(line.value, "many")
    user.click("OK")
    assert "whole number" in dialog.problem.text()
    user.type(line.value, "12")
    user.click("OK")

    assert user.session.project.variables["limit"].value == 12
    assert user.session.project.settings.abort_on_first_error


def test_f1_shows_the_selected_nodes_help_and_finds_formula_functions(user):
    user.add_from_palette("sort")
    user.window.canvas.setFocus()
    user.press("F1")
    assert "Ties keep" in user.dialog.page.toPlainText()
    user.type(user.dialog.search, "eomonth")
    assert "EOMONTH(" in user.dialog.page.toPlainText()


def test_the_manual_opens_from_the_menu_and_its_links_lead_on(user):
    def click_link(text):
        page = user.dialog.page
        assert page.find(text)
        cursor = page.textCursor()
        cursor.setPosition(cursor.selectionStart() + 2)
        point = page.cursorRect(cursor).center()
        QTest.mouseClick(page.viewport(), Qt.MouseButton.LeftButton, pos=point)
        return page.toPlainText()

    user.choose("Help", "Manual")

    assert "the job of VLOOKUP" in click_link("Look up values in another table")
    assert "Put the matching rows of two tables side by side." in click_link("Join")
