"""The examples with triggers do what their comments tell the user to try."""

import sqlite3
from contextlib import closing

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
