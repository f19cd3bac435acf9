"""Random use of the real window. For the long series:

RANDOM_ACTIONS=5000 pytest -s --timeout 0 tests/window/test_random_actions.py
"""

import gc
import importlib
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from flowmill.project.node_types import type_of_node
from flowmill.sdk import registry
from flowmill.session import Session

ACTIONS = int(os.environ.get("RANDOM_ACTIONS", "150"))
SEED = int(os.environ.get("RANDOM_SEED", "1"))
ACTIONS_PER_PROJECT = 50
LEFT = Qt.MouseButton.LeftButton
WORDS = ("", "n", "kind", "[n] > 3", "[n] *", "2", "-1", "0.5", "<b>x", "sort", "out.csv", "$v")
KEYS = [
    getattr(Qt.Key, f"Key_{name}")
    for name in ("Up", "Down", "Left", "Right", "Tab", "Return", "Escape", "Delete", "Space", "End")
]
# Random settings must reach no other computer.
OFF_LIMITS = "Connections"
# Whichever action first needs one of these would cause a step of up to 75 MB.
LIBRARIES = ("flowmill.charting.raster", "flowmill.charting.pdf", "pandas", "sklearn.ensemble")
IS_LONG = ACTIONS >= 2000
SPARED_ACTIONS = ("connections.", "file.quit", "help.node", "help.manual", "help.formulas")


def make_project(folder):
    rows = "".join(f"{n},kind {n % 5}\n" for n in range(500))
    (folder / "in.csv").write_text("n,kind\n" + rows)
    with Session(path=folder / "p.flowmill") as session:
        last = session.add("csv_source", {"path": "in.csv"}, id="source")
        for kind, settings in {
            "filter_rows": {"condition": "[n] > 10"},
            "formula": {"formulas": [{"column": "d", "formula": "[n] * 2"}]},
            "wait": {"seconds": 0.2},
            "sort": {"by": [{"column": "kind"}]},
            "csv_export": {"path": "out.csv"},
        }.items():
            session.link(last, last := session.add(kind, settings))
        session.save()
    return session.path


def shown_in(parent):
    """`findChildren` would keep a Python object for each widget for as long as `parent` lives."""
    for child in parent.children():
        if isinstance(child, QWidget) and child.isVisible():
            yield child
            yield from shown_in(child)


class RandomUser:
    def __init__(self, window, chance):
        self.window, self.workspace, self.chance = window, window.workspace, chance
        self.types = [t.type for t in registry.all_types() if t.section != OFF_LIMITS]
        actions = [a for a in window.findChildren(QAction) if "." in a.objectName()]
        self.actions = [a for a in actions if not a.objectName().startswith(SPARED_ACTIONS)]

    def act(self):
        self._remove_what_is_off_limits()
        if front := QApplication.activePopupWidget() or self._dialog():
            capability = self.answer
            capability(front)
        else:
            capabilities = {self.command: 6, self.run_or_undo: 5, self.add: 1, self.select: 4}
            capabilities |= {self.drag: 2, self.fill_in: 4, self.click: 3, self.press: 1}
            [capability] = self.chance.choices(list(capabilities), capabilities.values())
            capability()
        time.sleep(self.chance.choice([0, 0, 0.002, 0.03]))
        QTest.qWait(1)
        return capability.__name__

    def answer(self, front):
        if isinstance(front, QFileDialog) or self.chance.random() < 0.2:
            front.close()
        elif not isinstance(front, QDialog):
            QTest.keyClick(front.focusWidget() or front, self.chance.choice(KEYS))
        else:
            self.chance.choice([self.fill_in, self.click, self.click])(front)

    def command(self):
        self.workspace.actions.update()
        self.chance.choice([action for action in self.actions if action.isEnabled()]).trigger()

    def run_or_undo(self):
        ids = ("run.all", "run.execute", "run.continue", "run.stop", "edit.undo", "edit.redo")
        self.workspace.actions.update()
        self.workspace.actions[self.chance.choice(ids)].trigger()

    def add(self):
        self.workspace.node_requested.emit(self.chance.choice(self.types))

    def select(self):
        self.window.canvas.zoom_to_fit()
        QTest.mouseClick(self.window.canvas.viewport, LEFT, pos=self._on_canvas())

    def drag(self):
        viewport, start, end = self.window.canvas.viewport, self._on_canvas(), self._on_canvas()
        start += QPoint(self.chance.randint(-45, 45), 0)
        QTest.mousePress(viewport, LEFT, pos=start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(viewport, point)
        QTest.mouseRelease(viewport, LEFT, pos=end)

    def fill_in(self, within=None):
        field = self._any(within or self.window.properties, QLineEdit, QPlainTextEdit, QComboBox)
        if isinstance(field, QComboBox):
            QTest.keyClick(field, self.chance.choice(KEYS[:2]))
        elif field:
            field.setFocus()
            field.selectAll()
            QTest.keyClicks(field, self.chance.choice(WORDS))

    def click(self, within=None):
        if widget := self._any(within or self.window.editor, QAbstractButton, QAbstractScrollArea):
            target = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
            # A button with a menu waits in a loop of its own until the menu closes.
            if not (hasattr(widget, "menu") and widget.menu()):
                QTest.mouseClick(target, LEFT, pos=self._point_in(target))

    def press(self):
        QTest.keyClick(self.window.focusWidget() or self.window, self.chance.choice(KEYS))

    def dismiss_all(self):
        while front := QApplication.activePopupWidget() or self._dialog():
            front.close()
            QTest.qWait(1)

    def _dialog(self):
        shown = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        return shown[-1] if shown else None

    def _any(self, within, *kinds):
        found = [widget for widget in shown_in(within) if isinstance(widget, kinds)]
        usable = [widget for widget in found if widget.isEnabled()]
        return self.chance.choice(usable) if usable else None

    def _point_in(self, widget):
        return QPoint(*(self.chance.randint(1, max(n - 1, 1)) for n in widget.size().toTuple()))

    def _on_canvas(self):
        level = self.workspace.level
        names = list(self.workspace.project.graph(level).nodes)
        if names and self.chance.random() < 0.85:
            name = self.chance.choice(names)
            return self.window.canvas.node_point(f"{level}/{name}" if level else name)
        return self._point_in(self.window.canvas.viewport)

    def _remove_what_is_off_limits(self):
        session = self.workspace.session
        sections = {
            id: type_of_node(session.project, id).section for id, _ in session.project.walk()
        }
        for id in [id for id, section in sections.items() if section == OFF_LIMITS]:
            session.remove(id)


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


@pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="reads Linux's memory figures")
@pytest.mark.qt_no_exception_capture
def test_random_actions_raise_nothing_and_leave_nothing_behind(
    window, tmp_path, monkeypatch, caplog
):
    raised = []
    monkeypatch.setattr("sys.excepthook", lambda _, error, __: raised.append(error))
    monkeypatch.setattr("threading.excepthook", lambda news: raised.append(news.exc_value))
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: True)
    user, done, memory = RandomUser(window, random.Random(SEED)), Counter(), []
    for name in LIBRARIES if IS_LONG else ():
        importlib.import_module(name)

    for number in range(ACTIONS // ACTIONS_PER_PROJECT):
        (folder := tmp_path / str(number)).mkdir()
        following = Session.open(make_project(folder))
        if number % 2:
            window.workspace.session.execute_all()
            time.sleep(user.chance.random() / 10)
        done["closed while running"] += window.workspace.session.is_running
        window.workspace.replace_session(following)
        window.workspace.session.execute_all()
        for _ in range(ACTIONS_PER_PROJECT):
            done[user.act()] += 1
            if raised:
                raise raised[0]
        user.dismiss_all()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        sessions = sum(isinstance(thing, Session) for thing in gc.get_objects())
        memory.append((resident_mb(), len(QApplication.allWidgets()), sessions, len(sys.modules)))

    print(
        dict(done), "\nMB, widgets, sessions, modules:", memory[:: -max(len(memory) // 10, 1)][::-1]
    )
    assert not [record for record in caplog.records if record.exc_info]
    assert memory[-1][2] <= memory[0][2] + 2, "closed projects are kept in memory"
    if IS_LONG:
        # Caches fill the first half.
        assert memory[-1][0] < 1.05 * memory[len(memory) // 2][0]
