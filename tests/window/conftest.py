"""pytest-qt fails a test when a slot raises; `no_leaked_widgets` fails it when a widget remains."""

import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from flowmill.session import Session
from flowmill_app.window.files import storage_tasks
from flowmill_app.window.main_window import MainWindow
from flowmill_app.window.preferences import remember
from flowmill_app.window.process import collect_garbage_on_this_thread
from support.analyst import Analyst
from support.window_user import User


def delete_closed_widgets():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture(autouse=True, scope="session")
def collects_like_the_application(qapp):
    collect_garbage_on_this_thread(qapp)


@pytest.fixture(autouse=True)
def empty_clipboard(qapp):
    """Without a display, Qt frees what was copied only after Python has ended, which crashes."""
    yield
    qapp.clipboard().clear()


@pytest.fixture(autouse=True)
def no_leaked_widgets(qapp):
    before = set(QApplication.topLevelWidgets())
    yield
    delete_closed_widgets()
    if set(QApplication.topLevelWidgets()) - before:
        gc.collect()
        delete_closed_widgets()
    leaked = set(QApplication.topLevelWidgets()) - before
    assert not leaked, f"These widgets outlived their window: {leaked}"


@pytest.fixture
def open_window(qtbot, own_user_folders, no_leaked_widgets, tmp_path, monkeypatch):
    """Opens a MainWindow on a session, or on a new project whose folder is `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flowmill_app.window.files.documents.documents_folder", lambda: tmp_path)
    # So that what a test sees does not depend on how busy the machine is.
    monkeypatch.setattr(storage_tasks, "PATIENCE_SECONDS", 60)
    windows = []

    def open_one(session=None):
        window = MainWindow(session or Session())
        windows.append(window)
        window.resize(1366, 768)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    yield open_one
    for window in windows:
        window.shut_down()
        window.deleteLater()


@pytest.fixture
def window(open_window):
    """An empty project, which executes without asking whether to write or send."""
    remember(ask_before_effects=False)
    return open_window()


@pytest.fixture
def analyst(qtbot, window):
    return Analyst(qtbot, window)


@pytest.fixture
def user(window, qtbot):
    return User(window, qtbot)
