import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from flowmill.session import Session

FIRST = "item\tquantity\nlamp\t4\ndesk\t12"
SECOND = "item\tquantity\ndesk\t13\npen\t30"


@pytest.fixture
def twice(user):
    """A project that has run twice, on different rows."""
    user.session.add("table_input", {"cells": FIRST}, id="table")
    user.run()
    user.session.configure("table", {"cells": SECOND})
    user.run()
    user.wait_until(lambda: user.window.history.model.rowCount() == 2)
    return user


def items_on_show(user):
    return user.window.workspace.view.result("table").to_polars()["item"].to_list()


def test_a_past_iteration_shows_read_only_with_a_way_back(twice):
    user, look_back = twice, twice.window.history
    user.choose("View", "Run Iterations")
    user.click_row(look_back.panel.list, look_back.model.index(1, 0))
    assert items_on_show(user) == ["lamp", "desk"]
    assert look_back.dropdown.currentText().startswith("Iteration 1")
    user.add_from_palette("sort")
    assert set(user.session.project.nodes) == {"table"}

    user.click("Back to current")
    assert items_on_show(user) == ["desk", "pen"]
    QTest.keyClick(look_back.dropdown, Qt.Key.Key_Down)
    assert user.window.banners.past.words.text().startswith("Iteration 2")


def test_comparing_shows_the_changed_setting_and_rows(twice):
    twice.click_node("table")
    twice.choose("Workflow", "Compare iterations…")
    dialog = twice.dialog
    twice.wait_until(lambda: dialog.differences.rows)
    assert "2 rows added, 2 removed" in dialog.summary.text()
    assert [dialog.settings.topLevelItem(0).text(side) for side in (1, 2)] == [FIRST, SECOND]

    QTest.keyClick(dialog.key, Qt.Key.Key_Down)
    twice.wait_until(lambda: dialog.differences.rows)
    assert [dialog.tabs.tabText(n) for n in range(3)] == ["Added (1)", "Removed (1)", "Changed (1)"]
    assert dialog.differences.rows["Changed"][1].rows() == [("desk", "quantity", "12", "13")]
    twice.wait_until(lambda: dialog.viewer.grid.is_settled)
    assert dialog.viewer.grid.text_at(0, "item") == "pen"
    twice.click("Close")


def test_comparing_names_the_changes_in_earlier_nodes_but_not_in_other_branches(user):
    user.session.add("table_input", {"cells": FIRST}, id="table")
    user.session.add("table_input", {"cells": FIRST}, id="aside")
    user.session.add("distinct", id="idle")
    user.session.add("distinct", id="last")
    user.session.link("table", "idle")
    user.session.link("idle", "last")
    user.run()
    for id in ("table", "aside"):
        user.session.configure(id, {"cells": SECOND})
    user.session.add("sort", {"by": [{"column": "item"}]}, id="sorted")
    user.session.link("table", "sorted")
    user.session.unlink("table", "idle")
    user.session.link("sorted", "idle")
    user.click_node("idle")
    user.press("Ctrl+E")
    user.run()
    user.wait_until(lambda: user.window.history.model.rowCount() == 2)

    user.click_node("last")
    user.choose("Workflow", "Compare iterations…")
    dialog = user.dialog
    user.wait_until(lambda: dialog.differences.rows)
    items = map(dialog.settings.topLevelItem, range(dialog.settings.topLevelItemCount()))
    assert [[item.text(column) for column in range(3)] for item in items] == [
        ["table: Cells", FIRST, SECOND],
        ["sorted", "not used", "Sort node"],
        ["idle", "Distinct node", "not used"],
    ]
    assert "No setting changed" not in dialog.summary.text()
    user.click("Close")


def test_comparing_sees_no_change_in_a_file_that_is_named_another_way(user, tmp_path):
    (tmp_path / "aside").mkdir()
    (tmp_path / "rows.csv").write_text("n\n1\n")
    user.session.add("csv_source", {"path": str(tmp_path / "rows.csv")}, id="rows")
    user.run()
    user.session.configure("rows", {"path": "aside/../rows.csv"})
    user.run()
    user.wait_until(lambda: user.window.history.model.rowCount() == 2)
    user.choose("Workflow", "Compare iterations…")
    dialog = user.dialog
    user.wait_until(lambda: dialog.differences.rows)
    assert dialog.summary.text().startswith("No setting changed up to this node.")
    user.click("Close")


def test_another_project_opens_on_its_results_and_not_on_the_tab_last_used(user):
    user.choose("View", "Run Iterations")
    assert not user.window.results.isVisible()
    user.choose("File", "New")
    assert user.window.results.isVisible()


def test_an_archive_keeps_its_outputs_through_reset_and_deleting_results(twice):
    user, model = twice, twice.window.history.model
    user.choose("Workflow", "Reset Workflow…")
    user.type(user.dialog.name, "March")
    user.click("Reset")
    user.wait_until(lambda: model.rowCount() == 0)
    assert user.states() == {"table": "ready"}

    user.run()
    user.choose("Workflow", "Delete stored results…")
    user.click("Delete")
    assert user.states() == {"table": "ready"}

    user.choose("Workflow", "Archived executions…")
    user.click("Open")
    user.wait_until(lambda: model.rowCount() == 2)
    assert '"March"' in user.window.banners.past.words.text()
    assert items_on_show(user) == ["desk", "pen"]


def test_reset_can_clear_the_iterations(twice):
    twice.choose("Workflow", "Reset Workflow…")
    twice.click("Clear the iterations for good")
    twice.click("Reset")
    assert twice.session.iterations.list() == twice.session.iterations.archives() == ()


def test_a_project_that_runs_elsewhere_is_followed_read_only(user, tmp_path):
    with Session() as other:
        other.add("wait", {"seconds": 600}, id="wait")
        other.save(tmp_path / "served.flowmill")
        other.execute_all()
        user.wait_until(lambda: other.tasks)
        user.window.documents.open(other.path)
        user.wait_until(user.window.banners.elsewhere.isVisible)
        user.wait_until(user.window.history.model.rowCount)
        assert user.window.history.model.iterations[0].state == "running"
        assert not user.window.workspace.actions["run.run"].isEnabled()
    user.wait_until(user.window.banners.elsewhere.isHidden)
    user.wait_until(lambda: user.window.history.model.iterations[0].state == "stopped")


def test_a_damaged_history_is_explained(twice, tmp_path):
    twice.session.save(tmp_path / "damaged.flowmill")
    twice.press("Ctrl+N")
    (tmp_path / "damaged.flowmill-data" / "history.sqlite").write_bytes(b"not a database" * 500)
    twice.window.documents.open(tmp_path / "damaged.flowmill")
    assert twice.window.banners.damage.isVisible()
    assert twice.states() == {"table": "ready"}
