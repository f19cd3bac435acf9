import os
import subprocess
import sys

import pytest
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from flowmill._util.preferences import user_data_folder
from flowmill.session import Session
from flowmill_app.window.main_window import MainWindow
from flowmill_app.window.process import ErrorReporter, FileOpener
from support.window_user import User

CRASH = """
import os, sys
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from flowmill._util.preferences import user_data_folder
from flowmill_app.window.process import open_window

application = QApplication([])
import appdirs
appdirs.user_data_dir = lambda *_, **__: sys.argv[2]
window = open_window(application, None)
heavy = {"polars", "pyarrow", "pandas", "matplotlib"} & sys.modules.keys()
assert not heavy, heavy
window.documents.open(Path(sys.argv[1]))
window.workspace.session.add("wait", id="unsaved")
timer = QTimer(interval=50)
timer.timeout.connect(lambda: any(user_data_folder().glob("recovery/[!.]*.json")) and os._exit(9))
timer.start()
application.exec()
"""


@pytest.fixture
def saved(tmp_path):
    with Session() as session:
        session.add("table_input", {"cells": "a\n1"}, id="table")
        session.execute_all().wait()
        session.save(tmp_path / "saved.flowmill")
    return tmp_path / "saved.flowmill"


def nodes_in(path):
    with Session.open(path) as session:
        return set(session.project.nodes)


def test_closing_asks_about_unsaved_work_and_stays_open_unless_it_is_saved(user, tmp_path):
    user.session.add("wait", id="wait")
    assert not user.window.close()
    user.click("Cancel")
    assert not user.window.close()
    user.click("Save")
    user.click("Cancel")
    assert user.window.isVisible()

    user.window.close()
    user.click("Save")
    user.give_file_name(tmp_path / "kept.flowmill")
    assert not user.window.isVisible()
    assert nodes_in(tmp_path / "kept.flowmill") == {"wait"}


def test_closing_during_a_run_asks_about_the_run_and_then_about_the_work(user):
    user.session.add("wait", {"seconds": 600})
    user.press("F5")
    assert not user.window.close()
    user.click("Cancel")
    assert user.session.is_running

    user.window.close()
    user.click("Stop")
    user.wait_until(lambda: user.dialog)
    user.click("Don't save")
    assert not user.window.isVisible()


def test_a_failed_save_keeps_the_window_and_the_work(user, saved):
    user.window.documents.open(saved)
    user.session.add("wait", id="wait")
    saved.unlink()
    (saved.parent / f".{saved.name}.saving").mkdir()
    user.window.close()
    user.click("Save")
    assert saved.name in user.dialog.text()
    assert user.window.isVisible()
    assert user.session.is_modified


def test_a_broken_file_gives_its_message_and_leaves_the_open_project_alone(user, tmp_path):
    (tmp_path / "broken.flowmill").write_text('{"format": 1, "nodes": ')
    user.session.add("wait", id="wait")
    user.press("Ctrl+O")
    user.give_file_name(tmp_path / "broken.flowmill")
    assert "broken.flowmill" in user.dialog.text()
    user.click("OK")
    assert user.dialog is None
    assert set(user.states()) == {"wait"}


def test_saving_does_not_overwrite_another_windows_changes_unasked(user, saved):
    user.window.documents.open(saved)
    with Session.open(saved) as other:
        other.add("wait", id="theirs")
        other.save()
    user.session.add("wait", id="mine")
    user.press("Ctrl+S")
    assert nodes_in(saved) == {"table", "theirs"}
    user.click("Overwrite")
    assert nodes_in(saved) == {"table", "mine"}


def test_save_as_adds_the_ending_and_asks_before_replacing_that_file(user, saved):
    user.session.add("wait", id="wait")
    user.press("Ctrl+Shift+S")
    user.give_file_name(saved.with_suffix(""))
    user.click("Cancel")
    assert nodes_in(saved) == {"table"}

    user.press("Ctrl+Shift+S")
    user.give_file_name(saved.with_name("saved.v2"))
    assert nodes_in(saved.with_name("saved.v2.flowmill")) == {"wait"}


def test_save_as_asks_before_file_names_change_their_meaning(user, saved):
    names = {"variables": [{"name": "file", "formula": '"in.csv"'}]}
    user.session.add("set_variables", names, id="names")
    user.session.add("csv_source", {"path": {"variable": "file"}}, id="read")
    user.session.link("names.order", "read.order")
    (target := saved.parent / "other" / "copy.flowmill").parent.mkdir()

    user.press("Ctrl+Shift+S")
    user.give_file_name(target)

    assert 'variable "file"' in user.dialog.text() and not target.exists()
    user.click("Save here")
    user.wait_until(lambda: user.session.path == target)
    assert "read" in nodes_in(target)


def test_a_data_file_dropped_on_the_welcome_view_begins_a_project(user, tmp_path):
    (tmp_path / "orders.csv").write_text("item\nlamp\n")
    user.window.show_welcome()
    dragged = QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(tmp_path / "orders.csv")])
    user.drop(dragged, user.window.welcome)
    room = user.window.canvas.viewport.rect().adjusted(60, 60, -60, -60)
    assert room.contains(user.window.canvas.node_point("csv_source"))
    user.run()
    assert user.states() == {"csv_source": "done"}


def test_work_is_offered_after_a_crash_with_its_results(user, saved):
    crash = [sys.executable, "-c", CRASH, str(saved), str(user_data_folder())]
    ended = subprocess.run(crash, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 9, ended.stderr

    user.window.documents.offer_recovery()
    user.click("Decide later")
    user.window.documents.offer_recovery()
    user.click("Recover")
    assert user.states() == {"table": "done", "unsaved": "ready"}
    assert nodes_in(saved) == {"table"}
    user.press("Ctrl+S")
    assert nodes_in(saved) == {"table", "unsaved"}
    assert not list(user_data_folder().glob("recovery/*"))


def test_the_unsaved_work_of_a_living_window_is_not_offered(user, open_window, qtbot):
    user.session.add("wait")
    user.wait_until(lambda: list(user_data_folder().glob("recovery/[!.]*.json")))
    second = User(open_window(), qtbot)
    second.window.documents.offer_recovery()
    assert second.dialog is None


def test_the_welcome_view_opens_an_example_and_then_lists_it_as_recent(user):
    welcome = user.window.welcome
    user.window.show_welcome()
    user.click_row(welcome.examples, welcome.examples.item(0))
    assert user.window.canvas.isVisible()
    assert user.window.windowTitle().startswith("First steps")

    user.press("Ctrl+W")
    assert user.states() == {}
    user.click_row(welcome.recent, welcome.recent.item(0))
    assert set(user.states()) == {"patients", "columns", "rows"}


def test_an_unexpected_error_is_logged_and_shown_once(user, caplog):
    user.session.add("wait", id="wait")
    net = ErrorReporter(user.window)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError) as raised:
            divmod(1, 0)
        net.report(raised.type, raised.value, raised.tb)
    user.wait_until(lambda: user.dialog)
    assert "ZeroDivisionError" in user.dialog.detailedText()
    user.click("OK")
    assert user.dialog is None
    assert "ZeroDivisionError" in caplog.text
    assert set(user.states()) == {"wait"}


def test_a_qt_that_cannot_start_names_the_command_that_installs_its_libraries():
    start = [sys.executable, "-m", "flowmill_app.cli"]
    environment = {**os.environ, "QT_QPA_PLATFORM": "absent"}
    ended = subprocess.run(start, env=environment, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert "apt install" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_welcome_view_is_painted_before_the_canvas_is_built(qtbot, no_leaked_widgets, saved):
    window = MainWindow()
    assert not hasattr(window, "canvas")
    window.show()
    qtbot.waitUntil(lambda: hasattr(window, "canvas"))
    assert window.welcome.isVisible()

    window.installEventFilter(FileOpener(window))
    QApplication.sendEvent(window, QFileOpenEvent(str(saved)))

    assert window.canvas.isVisible() and window.workspace.session.path == saved
    window.shut_down()
    window.deleteLater()


def test_a_new_project_is_offered_a_place_beside_its_data(user, tmp_path):
    (folder := tmp_path / "staff").mkdir()
    user.window.documents.new()
    user.session.add("csv_source", {"path": (folder / "people.csv").as_posix()})

    user.press("Ctrl+S")

    assert user.dialog.directory().absolutePath() == folder.as_posix()
    user.dialog.reject()
