"""Uses the results panel as an analyst does."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QMenu

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Analyst:
    """Uses the results panel with the mouse and the keyboard."""

    def __init__(self, qtbot, window):
        self.bot, self.window, self.workspace = qtbot, window, window.workspace
        self.session, self.panel = window.workspace.session, window.results
        self.viewer, self.grid, self.content = (
            self.panel.viewer,
            self.panel.viewer.grid,
            self.panel.content,
        )
        self.notices = []
        self.workspace.notice.connect(lambda _, text: self.notices.append(text))
        window.editor.resizeDocks([window.editor.docks[-1]], [400], Qt.Orientation.Vertical)

    def settle(self):
        self.bot.waitUntil(lambda: self.panel.is_settled and not self.session.is_running)
        self.workspace.states_changed.emit()
        self.bot.waitUntil(lambda: self.panel.is_settled)
        # The grid goes to a new step's column in a queued call, which no click can overtake.
        QApplication.processEvents()

    def look_at(self, node_id, execute=True):
        if execute:
            self.session.execute_all().wait()
        self.workspace.select([node_id])
        self.settle()

    def then(self, before, node_type, settings, id):
        self.session.link(before, self.session.add(node_type, settings, id=id))
        return id

    def column(self, name, grid=None):
        grid = grid or self.grid
        self.bot.waitUntil(lambda: self.panel.is_settled)
        return [grid.text_at(place, name) for place in range(grid.rows.count)]

    def tab_texts(self):
        return [self.panel.tabs.tabText(index) for index in range(self.panel.tabs.count())]

    def open_tab(self, index):
        self.bot.mouseClick(self.panel.tabs, LEFT, pos=self.panel.tabs.tabRect(index).center())
        self.settle()

    def header_point(self, name):
        return QPoint(self.grid.columnViewportPosition(self.grid.rows.columns.index(name)) + 12, 10)

    def cell_point(self, place, name):
        return self.grid.cell_rect(place, self.grid.rows.columns.index(name)).center()

    def click_header(self, name, modifier=NONE):
        self.bot.mouseClick(self.grid.header.viewport(), LEFT, modifier, self.header_point(name))
        self.settle()

    def sort_by(self, name, modifier=NONE):
        arrow = self.grid.header.button_rect(self.grid.rows.columns.index(name), "sort")
        self.bot.mouseClick(self.grid.header.viewport(), LEFT, modifier, arrow.center())
        self.settle()

    def click_cell(self, place, name, modifier=NONE):
        self.bot.mouseClick(self.grid.viewport(), LEFT, modifier, self.cell_point(place, name))

    def press(self, key, modifier=NONE):
        self.bot.keyClick(self.grid, key, modifier)
        self.settle()

    def menu(self, name, place=None, modifier=NONE):
        widget = (self.grid.header if place is None else self.grid).viewport()
        at = self.header_point(name) if place is None else self.cell_point(place, name)
        reason = QContextMenuEvent.Reason.Mouse
        event = QContextMenuEvent(reason, at, widget.mapToGlobal(at), modifier)
        QApplication.sendEvent(widget, event)
        return QApplication.activePopupWidget()

    def choose(self, menu, *titles):
        for title in titles:
            self.bot.waitUntil(menu.isVisible)
            [action] = [action for action in menu.actions() if action.text() == title]
            assert action.isEnabled()
            self.bot.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
            menu = next((m for m in menu.findChildren(QMenu) if m.menuAction() is action), None)
        self.settle()

    def select_columns(self, *names):
        for place, name in enumerate(names):
            self.click_header(name, Qt.KeyboardModifier.ControlModifier if place else NONE)

    def type_name(self, text, key=Qt.Key.Key_Return):
        """Type into the field that is open in a header."""
        field = self.window.focusWidget()
        assert field.accessibleName() == "Column name"
        field.selectAll()
        self.bot.keyClicks(field, text)
        self.bot.keyClick(field, key)
        self.settle()

    def rename(self, old, new, key=Qt.Key.Key_Return):
        header, at = self.grid.header.viewport(), self.header_point(old)
        self.bot.mouseClick(header, LEFT, pos=at)
        self.bot.mouseDClick(header, LEFT, pos=at)
        self.settle()
        self.type_name(new, key)

    def dialog(self):
        [dialog] = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        return dialog

    def answer(self, text, field=0):
        dialog = self.dialog()
        dialog.activateWindow()
        self.bot.waitUntil(dialog.isActiveWindow)
        edit = dialog.findChildren(QLineEdit)[field]
        edit.selectAll()
        self.bot.keyClicks(edit, text)
        self.bot.keyClick(edit, Qt.Key.Key_Return)
        self.settle()
        return dialog

    def hears(self, words):
        self.bot.waitUntil(lambda: any(words in notice for notice in self.notices))
