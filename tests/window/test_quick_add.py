"""Adding a node by typing: what is offered first, and where the keyboard goes next."""

import pytest
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton

from flowmill.project.model import Note
from flowmill.sdk import registry
from flowmill_app.window.canvas.project_edits import put_note
from flowmill_app.window.canvas.scene import Diagram
from flowmill_app.window.node_search import search
from flowmill_resources import copy_examples


def quick_add(user, after, words):
    user.click_node(after)
    QTest.keyClicks(user.window.focusWidget(), words[0])
    field = QApplication.activePopupWidget().search
    QTest.keyClicks(field, words[1:])
    QTest.keyClick(field, Qt.Key.Key_Return)
    return user.window.workspace.current


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("text to columns", "Split to Columns"),
        ("text to col", "Split to Columns"),
        ("Split Column", "Split to Columns"),
        ("Remove Columns", "Filter Columns"),
        ("Append Queries", "Merge"),
        ("Merge Queries", "Join"),
        ("Index Column", "Row Number"),
        ("Use First Row as Headers", "Rename"),
        ("Sorter", "Sort"),
        ("Summarize", "Aggregate"),
        ("vlookup", "Lookup"),
        ("sum", "Aggregate"),
        ("Reference Row Filter", "Join"),
        ("DATEDIF", "Formula"),
        ("round", "Formula"),
        ("Split Column by Delimiter", "Split to Columns"),
        ("Sort Descending", "Sort"),
        ("Filtered Rows", "Filter Rows"),
        ("agregate", "Aggregate"),
    ],
)
def test_another_products_name_finds_the_node(typed, title):
    assert search(registry.all_types(), typed)[0].title.startswith(title)


def test_a_node_that_can_be_linked_is_offered_first(user):
    user.session.add("report", id="report")

    added = quick_add(user, "report", "pdf")

    assert user.session.project.node(added).type == "report_export"
    assert [(link.source, link.target) for link in user.session.project.links] == [
        ("report", added)
    ]


def test_typing_goes_on_in_the_new_nodes_first_field(user):
    user.session.add("table_input", {"cells": "a\n1\n"}, id="data")

    added = quick_add(user, "data", "csv export")
    user.wait_until(lambda: user.window.properties.isAncestorOf(user.window.focusWidget()))
    QTest.keyClicks(user.window.focusWidget(), "out.csv")

    user.wait_until(lambda: user.session.project.node(added).settings == {"path": "out.csv"})
    QTest.keyClick(user.window.focusWidget(), Qt.Key.Key_Escape)
    assert user.window.canvas.isAncestorOf(user.window.focusWidget())


def test_typing_replaces_the_default_formula_of_a_new_node(user):
    user.session.add("table_input", {"cells": "a\n1\n"}, id="data")

    added = quick_add(user, "data", "generate rows")
    user.wait_until(lambda: user.window.properties.isAncestorOf(user.window.focusWidget()))
    QTest.keyClicks(user.window.focusWidget(), "5")

    user.wait_until(lambda: user.session.project.node(added).settings == {"start": "5"})


def test_the_first_example_has_the_user_add_a_node(user, tmp_path):
    user.window.open(copy_examples(tmp_path)[0])

    added = quick_add(user, "rows", "sort")
    user.wait_until(lambda: user.window.properties.form.state.columns_at(""))
    field = user.window.focusWidget()
    QTest.keyClicks(field, "Age")
    QTest.keyClick(field, Qt.Key.Key_Return)
    user.run()

    assert user.session.result(added).to_polars()["Age"].is_sorted()


def test_the_selected_node_stays_in_view_when_results_grow(user):
    window = user.window
    user.session.add("table_input", id="top", position=(0, 0))
    user.session.add("table_input", id="low", position=(0, 300))
    user.click_node("low")
    before = window.canvas.viewport.height()

    window.editor.resizeDocks([window.editor.docks[-1]], [520], Qt.Orientation.Vertical)

    user.wait_until(lambda: window.canvas.viewport.height() < before - 150)
    assert window.canvas.viewport.rect().contains(window.canvas.node_point("low"))


def test_a_join_shows_seven_rows_on_a_small_screen_and_profiles_take_none(user):
    user.session.add(
        "data_generator", {"rows": 20, "columns": [{"name": "k", "kind": "sequence"}]}, id="data"
    )
    user.session.add("join", {"on": [{"left": "k", "right": "k"}]}, id="it")
    user.session.link("data", "it.left")
    user.session.link("data", "it.right")
    user.run()
    user.click_node("it")
    viewer = user.window.results.viewer
    user.wait_until(lambda: user.window.results.is_settled and viewer.grid.rows)
    height, room = viewer.grid.header.height(), viewer.grid.viewport().height()

    [profiles] = [b for b in viewer.tools.findChildren(QToolButton) if b.isCheckable()]
    QTest.mouseClick(profiles, Qt.MouseButton.LeftButton)

    assert viewer.grid.header.height() > height
    QApplication.processEvents()
    # A row is 21 pixels high, and wider columns may bring a scroll bar.
    assert room >= 7 * 21
    user.wait_until(lambda: viewer.grid.viewport().height() >= room - 15)

    [dock] = [dock for dock in user.window.editor.docks if dock.holds(user.window.results)]
    lowered = dock.height() - (viewer.grid.header.height() - height)
    user.window.editor.resizeDocks([dock], [lowered], Qt.Orientation.Vertical)
    QApplication.processEvents()
    QTest.mouseClick(profiles, Qt.MouseButton.LeftButton)
    QApplication.processEvents()

    assert viewer.grid.viewport().height() >= room - 15


def test_distant_nodes_of_one_type_look_different(user):
    for place, name in enumerate(("tax", "margin")):
        formulas = [{"column": name, "formula": "1"}]
        user.session.add("formula", {"formulas": formulas}, id=name, position=(400 * place, 0))
        user.session.apply("Title", user.session.project.with_changes(name, title="Formula"))
    user.press("Ctrl+1")
    for _ in range(5):
        user.press("Ctrl+-")

    def ink_below(name):
        corner = user.window.canvas.node_point(name) + QPoint(-30, 12)
        image = user.window.canvas.viewport.grab(QRect(corner, QSize(60, 24))).toImage()
        return sum(image.pixelColor(x, y).lightness() < 140 for x in range(60) for y in range(24))

    assert 0 < ink_below("tax") < 0.85 * ink_below("margin")


def test_an_error_names_its_place_in_plain_words(user):
    user.session.add("table_input", {"cells": "a\n1\n"}, id="data")
    user.session.add("formula", {"formulas": [{"column": "b", "formula": "[c]"}]}, id="it")
    user.session.link("data", "it")
    user.session.execute_all().wait()

    [message] = user.session.view.status("it").messages
    assert 'See entry 1 of "Formulas" in the node "it" (Formula).' in message.text


def test_the_palette_puts_what_can_be_linked_first_as_the_selection_changes(user):
    user.session.add("report", id="report")
    user.session.add("bar_chart", id="chart", position=(0, 200))
    palette = user.window.palette_panel
    user.click_node("report")
    user.type(palette.search, "pdf")
    assert palette.current_type == "report_export"
    user.click_node("chart")
    user.wait_until(lambda: palette.current_type == "chart_export")


def test_a_new_node_keeps_clear_of_a_comment(user):
    user.session.add("table_input", id="data", position=(0, 0))
    comment = Note(text="Mind the gap", position=(120, -60), size=(300, 200))
    user.session.apply("Comment", put_note(user.session.project, "", comment)[0])

    added = quick_add(user, "data", "sort")

    diagram = user.window.findChild(Diagram)
    [note] = diagram.notes.values()
    assert not diagram.nodes[added].body.intersects(note.body)
    user.window.workspace.actions["arrange.automatic"].trigger()
    assert not diagram.nodes[added].body.intersects(note.body)


def test_zooming_keeps_the_selected_node_in_its_place(user):
    user.session.add("table_input", id="near", position=(0, 0))
    user.session.add("table_input", id="far", position=(1500, 400))
    before = user.click_node("far")
    for _ in range(4):
        user.press("Ctrl++")
    assert (user.window.canvas.node_point("far") - before).manhattanLength() < 8


def test_pdf_after_a_step_brings_the_report_too_and_undo_returns_to_the_step(user):
    user.session.add("sort", id="sort")

    quick_add(user, "sort", "pdf")

    links = [(link.source, link.target) for link in user.session.project.links]
    assert links == [("sort", "report"), ("report", "report_export")]
    user.press("Ctrl+Z")
    assert list(user.session.project.nodes) == ["sort"]
    assert user.window.workspace.current == "sort"
    assert quick_add(user, "sort", "chart") == "bar_chart"


def test_the_second_click_of_a_double_click_that_opened_the_project_does_nothing(user):
    canvas = user.window.canvas.viewport
    QTest.mouseDClick(canvas, Qt.MouseButton.LeftButton)

    assert QApplication.activePopupWidget() is None
