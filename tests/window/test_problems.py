from contextlib import suppress

import pytest
from PySide6.QtCore import Qt

from flowmill import FlowmillError
from flowmill.inspection.diagnosis import Diagnosis
from flowmill.sdk import registry
from flowmill.sdk.settings_schema import initial_settings
from flowmill.session import Session
from flowmill_app.window.canvas.scene import Diagram
from support.window_user import User


def add_chain(user, column):
    session = user.session
    session.add("table_input", {"cells": "item\tquantity\nlamp\t4\ndesk\t12"}, id="table")
    session.add("sort", {"by": [{"column": "item"}, {"column": column}]}, id="sorted")
    session.add("sort", {"by": [{"column": "item"}]}, id="again")
    session.add("csv_export", {"path": "out.csv"}, id="export")
    for source, target in (("table", "sorted"), ("sorted", "again"), ("again", "export")):
        session.link(source, target)


def captions(user):
    return {
        name: item.status.caption for name, item in user.window.findChild(Diagram).nodes.items()
    }


def red_nodes(user):
    nodes = user.window.findChild(Diagram).nodes
    return [name for name, item in nodes.items() if item.status.texts("error")]


def listed(tree, columns=2):
    rows = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return [tuple(map(row.text, range(columns))) for row in rows]


def test_a_misspelled_column_marks_its_node_and_blocks_the_later_ones_before_any_run(user):
    add_chain(user, "quantty")
    blocked = {"again": "Blocked", "export": "Blocked"}
    user.wait_until(
        lambda: captions(user) == {"table": "Ready", "sorted": "Check settings", **blocked}
    )
    assert red_nodes(user) == ["sorted"]
    row = user.window.tree.items_by_id["sorted"]
    assert row.data(1, Qt.ItemDataRole.AccessibleTextRole) == "sorted: check settings"

    user.run()
    user.wait_until(lambda: captions(user) == {"table": "2 rows", "sorted": "Failed", **blocked})
    assert red_nodes(user) == ["sorted"]


def test_a_problem_leads_to_its_setting_and_leaves_the_list_once_mended(user):
    add_chain(user, "quantty")
    window = user.window
    user.wait_until(lambda: window.problem_count.text() == "1 error")
    user.click("1 error")
    [(node, setting, text)] = listed(window.problems, 3)
    assert (node, setting) == ("sorted", "Sort by")
    assert text.startswith('The input has no column named "quantty".')

    user.click_row(window.problems, window.problems.topLevelItem(0))
    assert window.workspace.current == "sorted"
    field = window.properties.form.editor("by", 1, "column").input
    assert field.hasFocus()
    user.type(field, "quantity", then=Qt.Key.Key_Return)
    user.wait_until(lambda: window.problem_count.text() == "No errors")
    assert set(captions(user).values()) == {"Ready"}


def test_an_error_inside_a_component_is_listed_once_and_opens_the_component(user):
    add_chain(user, "quantty")
    user.window.workspace.select(["sorted", "again"])
    user.window.workspace.actions["metanode.create"].trigger()
    if user.dialog:
        user.dialog.accept()
    [folded] = user.states().keys() - {"table", "export"}
    user.wait_until(lambda: captions(user)[folded] == "Check settings")
    assert captions(user)["export"] == "Blocked"
    user.wait_until(lambda: user.window.problem_count.text() == "1 error")
    user.click("1 error")
    user.click_row(user.window.problems, user.window.problems.topLevelItem(0))
    assert user.window.workspace.current == f"{folded}/sorted"


def test_a_failure_is_listed_after_redo_and_after_reopening(user, open_window, qtbot, tmp_path):
    add_chain(user, "quantity")
    user.session.configure("sorted", {"by": [{"column": "absent"}]})
    user.run()
    tasks = user.window.tasks.list
    user.choose("Edit", "Undo Change settings")
    user.wait_until(lambda: listed(tasks) == [])
    user.choose("Edit", "Redo Change settings")
    user.wait_until(lambda: listed(tasks) == [("sorted", "Failed")])

    user.session.save(tmp_path / "orders.flowmill")
    assert user.window.close()
    again = User(open_window(Session.open(tmp_path / "orders.flowmill")), qtbot)
    again.wait_until(lambda: listed(again.window.tasks.list) == [("sorted", "Failed")])
    again.wait_until(lambda: again.window.problem_count.text() == "1 error")


def test_a_new_node_calmly_asks_to_be_set_up_and_the_list_leads_to_its_setting(user):
    window = user.window
    user.session.add("table_input", {"cells": "a\tb\n1\t2"}, id="table")
    user.click_node("table")
    added = user.add_from_palette("sort")
    user.wait_until(lambda: window.problem_count.text() == "1 to set up")
    assert captions(user)[added] == "Needs setting up"
    assert red_nodes(user) == []

    user.click_node("table")
    user.click("1 to set up")
    user.click_row(window.problems, window.problems.topLevelItem(0))
    assert window.workspace.current == added
    user.type(window.focusWidget(), "b", then=Qt.Key.Key_Return)
    user.wait_until(lambda: window.problem_count.text() == "No errors")


def test_no_new_node_is_an_error_whether_it_is_linked_or_not():
    with Session() as session:
        session.add("table_input", {"cells": "a\tb\n1\tx"}, id="table")
        for node_type in registry.all_types():
            settings = initial_settings(node_type.settings_model)
            session.add(node_type.type, settings, id=f"loose_{node_type.type}")
            session.add(node_type.type, settings, id=f"linked_{node_type.type}")
            with suppress(FlowmillError):
                session.link("table", f"linked_{node_type.type}")
        problems = Diagnosis(session.view, session.inspector.problems(session.view)).problems({})
    # A Placeholder is there to fail.
    errors = {id for id, message in problems if message.level == "error"}
    assert errors == {"loose_placeholder", "linked_placeholder"}
    assert {"loose_distinct", "linked_sort", "linked_parse_json"} <= dict(problems).keys()


@pytest.mark.parametrize(
    ("node_type", "settings", "setting"),
    [
        ("filter_rows", {"conditions": [{"column": "a"}]}, ("conditions", 0, "value")),
        ("aggregate", {"aggregations": [{"function": "sum"}]}, ("aggregations", 0, "column")),
    ],
)
def test_a_half_filled_row_asks_for_its_empty_field_and_is_no_error(node_type, settings, setting):
    with Session() as session:
        session.link(
            session.add("table_input", {"cells": "a\n1"}), session.add(node_type, settings)
        )
        problems = Diagnosis(session.view, session.inspector.problems(session.view)).problems({})

    assert [(message.level, message.setting) for _, message in problems] == [("info", setting)]


def test_a_wrong_value_is_an_error_but_a_half_filled_form_or_a_lacking_link_is_not(user):
    user.session.add("csv_export", {"separator": "tab"}, id="half")
    user.session.add("sample", {"rows": -1}, id="wrong")
    user.session.add("distinct", id="loose")
    user.session.add("table_input", {"cells": "north\teast\n1\t2"}, id="table")
    user.session.add("map_chart", {"latitude": "north"}, id="map")
    user.session.link("table", "map")
    user.wait_until(lambda: user.window.problem_count.text() == "1 error, 3 to set up")
    assert captions(user) == {
        "table": "Ready",
        "map": "Needs setting up",
        "half": "Needs setting up",
        "wrong": "Check settings",
        "loose": "Needs an input",
    }


def test_errors_and_previews_follow_a_file_that_has_not_been_executed(user, tmp_path):
    user.session.add("csv_source", {"path": "a.csv"}, id="source")
    count, banner = user.window.problem_count, user.window.results.content.banner
    user.click_node("source")
    user.wait_until(lambda: count.text() == "1 error")

    (tmp_path / "a.csv").write_text("n\n1\n")
    user.wait_until(lambda: count.text() == "No errors")
    user.wait_until(lambda: banner.heading.text() == "Preview: 1 row")
    (tmp_path / "a.csv").write_text("n\n1\n2\n")
    user.wait_until(lambda: banner.heading.text() == "Preview: 2 rows")


def test_a_changed_file_is_one_warning_and_marks_the_previews_of_its_old_rows(user, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    user.session.add("csv_source", {"path": "a.csv"}, id="source")
    for earlier, id in (("source", "done"), ("done", "later")):
        user.session.add("distinct", id=id)
        user.session.link(earlier, id)
    user.session.execute_to("done").wait()
    user.click_node("later")

    (tmp_path / "a.csv").write_text("n\n1\n2\n")

    user.wait_until(lambda: user.window.problem_count.text() == "1 warning")
    assert listed(user.window.problems, 1) == [("source",)]
    user.wait_until(lambda: "Out of date" in user.window.results.content.banner.toolTip())


@pytest.mark.parametrize(
    ("formula", "count", "start", "later"),
    [
        ("ROUND([Jan]", "1 error", "This ( is", "Blocked"),
        ("[Jann] * 2", "1 warning", "There is no column", "Ready"),
    ],
)
def test_behind_a_large_pivot_the_node_its_form_and_the_list_agree(
    user, tmp_path, formula, count, start, later
):
    (tmp_path / "a.csv").write_text("shop,month\n" + "York,Jan\n" * 60_000 + "York,Feb\n")
    session, window = user.session, user.window
    session.add("csv_source", {"path": "a.csv"}, id="source")
    session.add("pivot", {"group_by": ["shop"], "columns": ["month"]}, id="pivot")
    session.add("formula", {"formulas": [{"column": "x", "formula": formula}]}, id="it")
    session.add("distinct", id="later")
    for link in (("source", "pivot"), ("pivot", "it"), ("it", "later")):
        session.link(*link)
    user.wait_until(lambda: window.problem_count.text() == count)
    assert (captions(user)["it"], captions(user)["later"]) == ("Check settings", later)

    user.click(count)
    [(node, _, text)] = listed(window.problems, 3)
    assert (node, text[: len(start)]) == ("it", start)
    assert ("Only a sample" in text) == (later == "Ready")
    user.click_row(window.problems, window.problems.topLevelItem(0))
    form = window.properties.form
    user.wait_until(lambda: [m.level for m in form.state.messages] == [count[2:]])

    # A column that only later rows bring is no fault once the Pivot has been executed.
    user.type(form.editor("formulas", 0, "formula").input, "[Feb] * 2")
    user.choose(user.node_menu("pivot"), "Execute to here")
    user.wait_for_run()
    user.wait_until(lambda: window.problem_count.text() == "No errors")
    assert captions(user)["it"] == "Ready"


def test_a_broken_formula_is_an_error_even_where_no_column_can_be_known(user):
    user.session.add("python_script", {"script": "output = make()"}, id="script")
    user.session.add("filter_rows", {"condition": "[any] >"}, id="broken")
    user.session.add("filter_rows", {"condition": "[any] > 1"}, id="sound")
    user.session.link("script", "broken")
    user.session.link("script", "sound")
    user.wait_until(lambda: red_nodes(user) == ["broken"])
    assert captions(user)["sound"] == "Ready"


def test_a_broken_formula_stays_listed_when_an_earlier_node_fails(user):
    add_chain(user, "quantty")
    user.session.add("filter_rows", {"condition": "[item] >"}, id="broken")
    user.session.link("again", "broken")
    user.run()
    user.wait_until(lambda: red_nodes(user) == ["sorted", "broken"])
    assert (captions(user)["again"], captions(user)["broken"]) == ("Blocked", "Check settings")
    user.wait_until(lambda: user.window.problem_count.text() == "2 errors")
