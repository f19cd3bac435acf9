import datetime as dt

from PySide6.QtWidgets import QLineEdit

from flowmill_app.window.preferences import remember, window_preferences


def add_table(user, id="table"):
    return user.session.add("table_input", {"cells": "item\tquantity\nlamp\t4\ndesk\t12"}, id=id)


def add_export(user):
    add_table(user)
    user.session.add("csv_export", {"path": "out.csv"}, id="export")
    user.session.link("table", "export")


def task_names(user):
    tasks = user.window.tasks.list
    return {tasks.topLevelItem(row).text(0) for row in range(tasks.topLevelItemCount())}


def test_the_blue_button_executes_to_its_node_and_writes_nothing_after_it(user, tmp_path):
    remember(ask_before_effects=True)
    add_export(user)
    user.click_node("table")
    user.wait_until(user.window.properties.execute_button.isVisible)
    for _ in range(2):
        user.click("Execute to here", user.window.properties)
        assert user.dialog is None
        user.wait_for_run()
    assert user.states() == {"table": "done", "export": "ready"}
    assert not (tmp_path / "out.csv").exists()


def test_execute_names_the_effects_beyond_its_node_and_can_stop_short_of_them(user, tmp_path):
    remember(ask_before_effects=True)
    add_export(user)
    user.choose(user.node_menu("table"), "Execute")
    assert user.dialog.text() == "This run also writes or sends:\n\n• export: out.csv"
    user.click("Execute to here")
    user.wait_for_run()
    assert user.states() == {"table": "done", "export": "ready"}

    user.choose(user.node_menu("export"), "Execute")
    assert user.dialog is None
    user.wait_for_run()
    assert (tmp_path / "out.csv").exists()


def test_run_asks_before_it_writes_again_until_told_not_to(user):
    remember(ask_before_effects=True)
    add_export(user)
    user.run()
    first = user.session.status("export").result.id

    user.press("F5")
    user.click("Cancel")
    user.wait_for_run()
    assert user.session.status("export").result.id == first

    user.press("F5")
    user.click("Don't ask again")
    user.click("Execute all")
    user.wait_for_run()
    assert user.session.status("export").result.id != first
    assert not window_preferences().ask_before_effects


def test_replacing_a_file_goes_no_further_than_the_command_did(user, tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    add_export(user)
    user.session.add("csv_export", {"path": "later.csv"}, id="later")
    user.session.link("table", "later")
    user.session.link("export.order", "later.order")
    user.choose(user.node_menu("export"), "Execute to here")
    user.wait_for_run()
    user.click("Replace the file")
    user.wait_for_run()
    assert user.states() == {"table": "done", "export": "done", "later": "ready"}


def test_a_task_leaves_on_success_stays_after_an_error_and_can_be_stopped_alone(user):
    add_table(user, "fine")
    user.session.add("csv_source", {"path": "absent.csv"}, id="broken")
    for id in ("first", "second"):
        user.session.add("wait", {"seconds": 600}, id=id)
    user.press("F5")
    user.wait_until(lambda: user.window.task_count.text() == "2 tasks running")
    user.wait_until(lambda: len(task_names(user)) == 3)
    user.click(user.window.task_count.text())
    tasks = user.window.tasks
    assert task_names(user) == {"broken", "first", "second"}

    def choose(name):
        rows = (tasks.list.topLevelItem(n) for n in range(tasks.list.topLevelItemCount()))
        user.click_row(tasks.list, next(row for row in rows if row.text(0) == name))

    choose("broken")
    assert not tasks.stop_task.isEnabled()
    user.click("Details")
    assert "absent.csv" in user.dialog.text()
    user.click("OK")

    choose("first")
    user.click("Stop task")
    user.wait_until(lambda: task_names(user) == {"broken", "second"})
    tasks.setCurrentWidget(tasks.all_projects)
    user.wait_until(lambda: tasks.all_projects.topLevelItemCount() == 1)
    assert tasks.all_projects.topLevelItem(0).text(1) == "second"
    tasks.setCurrentIndex(0)
    user.click("Stop all")
    user.wait_for_run()
    assert task_names(user) == {"broken"}
    assert user.window.focusWidget() is tasks.list


def test_an_input_form_is_asked_and_a_wrong_answer_is_refused(user):
    fields = [{"name": "since", "type": "date", "label": "From which day?"}]
    user.session.add("input_form", {"fields": fields}, id="form")
    user.press("F5")
    field = user.dialog.findChild(QLineEdit)
    user.type(field, "soon")
    user.click("Execute")
    assert "2024-01-31" in user.dialog.problem.text()
    user.type(field, "2024-05-06")
    user.click("Execute")
    user.wait_for_run()

    assert user.session.result("form").to_polars()["since"].to_list() == [dt.date(2024, 5, 6)]
    assert user.session.iterations.list()[0].cause == "form"


def test_someone_elses_file_is_replaced_only_after_asking(user, tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    add_export(user)
    user.run()
    user.click("Keep it")
    assert (tmp_path / "out.csv").read_text() == "precious"

    user.run()
    user.click("Replace the file")
    user.wait_for_run()
    assert "desk,12" in (tmp_path / "out.csv").read_text()


def test_disabled_outputs_are_announced_and_write_nothing(user, tmp_path):
    add_export(user)
    user.choose("Workflow", "Disable all outputs")
    user.run()
    assert user.window.banners.outputs.isVisible()
    assert user.states()["table"] == "done"
    assert not (tmp_path / "out.csv").exists()

    user.click("Enable outputs")
    user.press("F6")
    user.wait_for_run()
    assert (tmp_path / "out.csv").exists()
    assert not user.window.banners.outputs.isVisible()


def test_a_date_order_that_had_to_be_chosen_is_saved_in_the_node(user, tmp_path):
    (tmp_path / "days.csv").write_text("day,n\n01/02/2024,1\n03/04/2024,2\n")
    user.session.add("csv_source", {"path": "days.csv"}, id="days")
    user.run()
    assert "date_order" in user.session.project.node("days").settings
    assert user.session.status("days").has_result


def test_a_refused_command_says_why(user):
    add_export(user)
    user.choose(user.tree_menu("export"), "Re-execute")
    assert "has no result" in user.notices[-1]
    assert user.session.iterations.list() == ()


def test_undo_names_its_step_and_brings_results_back(user):
    add_table(user)
    user.run()
    user.session.configure("table", {"cells": "other\n1"})
    assert user.states() == {"table": "ready"}
    user.choose("Edit", "Undo Change settings")
    assert user.states() == {"table": "done"}
    user.choose("Edit", "Redo Change settings")
    assert user.states() == {"table": "ready"}


def test_a_started_workflow_says_so_runs_on_new_files_and_asks_before_closing(user, tmp_path):
    (tmp_path / "inbox").mkdir()
    user.session.add("file_listener", {"folder": "inbox", "quiet_seconds": 0.1}, id="listener")
    user.session.add("csv_source", {"path": {"variable": "file"}}, id="read")
    user.session.link("listener.order", "read.order")
    user.choose("Workflow", "Start Workflow")
    user.wait_until(user.window.banners.armed.isVisible)
    (tmp_path / "inbox" / "new.csv").write_text("a\n1\n")
    user.wait_until(lambda: user.states() == {"listener": "done", "read": "done"})
    assert user.notices == []

    assert not user.window.close()
    user.click("Cancel")
    user.click("Stop Workflow", user.window.banners)
    assert not user.session.triggers.armed


def test_the_toolbar_offers_start_workflow_only_where_there_is_a_trigger(user):
    window = user.window
    button = window.toolbar.widgetForAction(window.workspace.actions["triggers.button"])
    user.add_from_palette("table input")
    user.choose("Workflow", "Start Workflow")
    assert not button.isVisible()
    assert user.notices[-1].endswith("To execute the nodes now, press Run.")

    user.add_from_palette("scheduler")
    user.wait_until(button.isVisible)
    assert button.text() == "Start Workflow"
