"""The examples with triggers do what their comments tell the user to try."""

import sqlite3
from contextlib import closing

from PySide6.QtWidgets import QLabel

from flowmill_app.window.preferences import remember
from flowmill_resources import copy_examples


def open_example(user, folder, name):
    [project] = [path for path in copy_examples(folder) if path.stem == name]
    user.window.open(project)
    return project.parent


def hurry(user, node_id, **settings):
    user.session.configure(node_id, {**user.session.project.node(node_id).settings, **settings})


def test_the_scheduled_list_follows_the_stock(user, tmp_path):
    folder = open_example(user, tmp_path, "Run on a schedule")
    hurry(user, "clock", unit="seconds")

    def items():
        path = folder / "reorder.csv"
        lines = path.read_text().splitlines()[1:] if path.exists() else []
        return [line.split(",")[0] for line in lines]

    user.choose("Workflow", "Start Workflow")
    user.wait_until(lambda: items() == ["Tea", "Oats"])
    (folder / "new.csv").write_text("item,in stock,minimum\nTea,50,10\nRice,1,10\n")
    (folder / "new.csv").replace(folder / "stock.csv")
    user.wait_until(lambda: items() == ["Rice"])
    user.choose("Workflow", "Stop Workflow")
    assert not user.session.triggers.armed


def test_the_inbox_loads_each_file_once(user, tmp_path):
    folder = open_example(user, tmp_path, "Watch an inbox")
    hurry(user, "inbox", quiet_seconds=0.1)

    def finished_runs():
        return [iteration.state for iteration in user.window.history.model.iterations].count("done")

    user.choose("Workflow", "Start Workflow")
    user.wait_until(lambda: finished_runs() == 1)
    (folder / "tuesday.csv").rename(folder / "inbox" / "tuesday.csv")
    user.wait_until(lambda: finished_runs() == 2)
    user.choose("Workflow", "Stop Workflow")

    with closing(sqlite3.connect(folder / "orders.sqlite")) as database:
        orders = database.execute('SELECT "order" FROM orders').fetchall()
    assert orders == [(1001,), (1002,), (1003,)]


def test_sending_an_inbox_file_by_hand_asks_first_since_it_would_be_loaded_again(user, tmp_path):
    remember(ask_before_effects=True)
    folder = open_example(user, tmp_path, "Watch an inbox")
    user.choose(user.node_menu("rows"), "Execute to here")
    assert user.dialog is None
    user.wait_for_run()

    for start in (
        lambda: user.press("F5"),
        lambda: user.choose(user.node_menu("load"), "Execute to here"),
    ):
        start()
        assert "• Add to the table" in user.dialog.text()
        assert "may go out twice" in user.dialog.text()
        assert user.dialog.defaultButton().text() == "Cancel"
        user.click("Cancel")
    assert not (folder / "orders.sqlite").exists()

    user.press("F5")
    user.click("Send now")
    user.wait_for_run()
    assert user.states()["load"] == "done"

    user.press("F5")
    user.click("Send again")
    assert user.dialog is None, "One question is enough."
    user.wait_for_run()


def test_a_scheduler_promises_times_only_where_the_clock_decides_them(user, tmp_path):
    open_example(user, tmp_path, "Run on a schedule")
    user.click_node("clock")

    def form_says(words):
        labels = user.window.properties.findChildren(QLabel)
        return any(words in label.text() for label in labels if label.isVisible())

    user.wait_until(lambda: form_says("one interval after the workflow is started"))
    assert not form_says("Next times")
    user.click("Daily", user.window.properties)
    user.wait_until(lambda: form_says("Next times"))
