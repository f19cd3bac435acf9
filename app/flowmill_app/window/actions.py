"""Joins the actions of `action_table` to what they do, and builds menus from them."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QWidget

from flowmill_app.window import theme
from flowmill_app.window.action_table import ACTIONS, MENUS, TIPS, WORKFLOW_HEADINGS, Place
from flowmill_app.window.widgets import popup_menu, start_section


class _Entry(NamedTuple):
    action: QAction
    enabled: Callable[[], bool]
    applies: Callable[[], bool]
    checked: Callable[[], bool] | None


class Actions:
    """The actions of a window or a panel, by id."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._entries: dict[str, _Entry] = {}

    def __getitem__(self, id: str) -> QAction:
        return self._entries[id].action

    def add(
        self,
        id: str,
        run: Callable[[], object],
        *,
        enabled: Callable[[], bool] = lambda: True,
        applies: Callable[[], bool] = lambda: True,
        checked: Callable[[], bool] | None = None,
        within: QWidget | None = None,
    ) -> None:
        """Create an action of the table. Context menus leave it out unless it `applies`.

        With `within`, its shortcut works only while that widget has the focus.
        """
        title, icon, shortcut, _, role = ACTIONS[id]
        action = QAction(title, self._window)
        action.setObjectName(id)
        action.setMenuRole(role)
        action.setCheckable(checked is not None)
        if icon:
            action.setIcon(theme.icon(icon))
        if isinstance(shortcut, str):
            action.setShortcut(QKeySequence(shortcut))
        else:
            action.setShortcuts(shortcut)
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        heading = action.iconText() + (f" ({keys})" if keys else "")
        action.setToolTip(f"{heading}\n{TIPS.get(id, '')}".strip())
        if within:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda: self._run(run))
        (within or self._window).addAction(action)
        self._entries[id] = _Entry(action, enabled, applies, checked)

    def update(self) -> None:
        """Enable and check each action according to the present state."""
        for entry in self._entries.values():
            entry.action.setEnabled(entry.applies() and entry.enabled())
            if entry.checked:
                entry.action.setChecked(entry.checked())

    def fill(self, target: QMenu | QToolBar, place: Place) -> None:
        """Put the actions of a place into an empty menu or toolbar."""
        in_context = place in (Place.NODE_CONTEXT_MENU, Place.CANVAS_CONTEXT_MENU)
        submenus: dict[str, QMenu] = {}
        for group in MENUS[place]:
            ids = [id for id in group.split() if not in_context or self._entries[id].applies()]
            if place is Place.WORKFLOW_MENU and ids[0] in WORKFLOW_HEADINGS:
                assert isinstance(target, QMenu)
                start_section(target, WORKFLOW_HEADINGS[ids[0]])
            elif ids and target.actions():
                target.addSeparator()
            for id in ids:
                if (submenu := ACTIONS[id].submenu) and isinstance(target, QMenu):
                    if submenu not in submenus:
                        submenus[submenu] = target.addMenu(submenu)
                    submenus[submenu].addAction(self[id])
                else:
                    target.addAction(self[id])

    def context_menu(self, place: Place, parent: QWidget) -> QMenu:
        self.update()
        menu = popup_menu(parent)
        self.fill(menu, place)
        return menu

    def _run(self, run: Callable[[], object]) -> None:
        run()
        self.update()
