"""The editor: the canvas, with panels that can be moved around it and are remembered."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QTabBar, QWidget

from flowmill_app.window import theme
from flowmill_app.window.preferences import remember, window_preferences
from flowmill_app.window.widgets import icon_button, label, row

_Area = Qt.DockWidgetArea


class Dock(QDockWidget):
    """One panel, or several whose tabs stand in the title bar and so take no room."""

    def __init__(self, pages: Mapping[str, QWidget]) -> None:
        title = next(iter(pages))
        super().__init__(title, objectName=title)
        self._pages, self.tabs = QStackedWidget(), QTabBar(self)
        self.tabs.setAccessibleName(f"{title} tabs")
        self.tabs.setUsesScrollButtons(False)
        for name, page in pages.items():
            self.tabs.addTab(name)
            self._pages.addWidget(page)
        self.tabs.currentChanged.connect(self._pages.setCurrentIndex)
        self.tabs.setVisible(len(pages) > 1)
        self.setWidget(self._pages)

        close = icon_button("close", f"Close {title}", self.close)
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        bar = QWidget()
        bar.setLayout(heading := row(self.tabs, None, close, margins=(0, 0, 2, 0)))
        if len(pages) == 1:
            heading.insertWidget(0, label(title, "heading"))
            heading.setContentsMargins(8, 2, 2, 1)
        self.setTitleBarWidget(bar)

    def paintEvent(self, event: QPaintEvent) -> None:
        # With a title bar of its own, a floating dock gets no frame from the system.
        if self.isFloating():
            with QPainter(self) as painter:
                painter.setPen(theme.colours().link)
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def holds(self, page: QWidget) -> bool:
        return self._pages.indexOf(page) >= 0

    def offer(self, page: QWidget, is_offered: bool) -> None:
        """Show or hide a page's tab."""
        if not is_offered and self._pages.currentWidget() is page:
            self.tabs.setCurrentIndex(0)
        self.tabs.setTabVisible(self._pages.indexOf(page), is_offered)
        # Qt keeps the bar's old width, and would scroll the first tabs out of sight.
        self.tabs.adjustSize()
        self.tabs.updateGeometry()

    def turn_to(self, page: QWidget) -> None:
        self.tabs.setCurrentIndex(self._pages.indexOf(page))

    def bring_forward(self, page: QWidget) -> None:
        self.turn_to(page)
        self.show()
        self.raise_()


class EditorArea(QMainWindow):
    """The canvas and the docks around it."""

    def __init__(
        self, centre: QWidget, *, nodes: Dock, tree: Dock, form: Dock, tasks: Dock, bottom: Dock
    ) -> None:
        super().__init__(None, Qt.WindowType.Widget)
        self.docks = nodes, tree, form, tasks, bottom
        self._height_before_growing = 0
        self.setCentralWidget(centre)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self._has_been_shown = False
        self.reset_layout()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._has_been_shown = True

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        # The first real size arrives just before showing, in time for the canvas to frame itself.
        if not self._has_been_shown:
            self._share_out_room()
            self.restoreState(from_text(window_preferences().layout))
            if layout := self.layout():
                layout.activate()

    def remember_layout(self) -> None:
        if self._has_been_shown:
            remember(layout=to_text(self.saveState()))

    def reset_layout(self) -> None:
        nodes, tree, form, tasks, bottom = self.docks
        for area, docks in (
            (_Area.LeftDockWidgetArea, (nodes, tree)),
            (_Area.RightDockWidgetArea, (tasks, form)),
            (_Area.BottomDockWidgetArea, (bottom,)),
        ):
            for dock in docks:
                dock.setFloating(False)
                self.addDockWidget(area, dock)
                dock.setVisible(dock is not tasks)
        self._share_out_room()

    def _share_out_room(self) -> None:
        nodes, tree, form, _, bottom = self.docks
        self.resizeDocks([nodes, form], [210, 340], Qt.Orientation.Horizontal)
        heights = [round(self.height() * share) for share in (0.62, 0.31, 0.44)]
        self.resizeDocks([nodes, tree, bottom], heights, Qt.Orientation.Vertical)

    def turn_to(self, page: QWidget) -> None:
        """Choose a page's tab, and leave its dock closed if the user has closed it."""
        self._dock_of(page).turn_to(page)

    def bring_forward(self, page: QWidget) -> None:
        self._dock_of(page).bring_forward(page)

    def offer(self, page: QWidget, is_offered: bool) -> None:
        self._dock_of(page).offer(page, is_offered)

    def grow(self, page: QWidget, pixels: int) -> None:
        """Give a page more height, or take that back as far as the user has not done so."""
        dock = self._dock_of(page)
        height = max(dock.height() + pixels, min(dock.height(), self._height_before_growing))
        self._height_before_growing = dock.height()
        self.resizeDocks([dock], [height], Qt.Orientation.Vertical)

    def toggle(self, page: QWidget) -> None:
        if page.isVisible():
            self._dock_of(page).close()
        else:
            self.bring_forward(page)

    def _dock_of(self, page: QWidget) -> Dock:
        return next(dock for dock in self.docks if dock.holds(page))


def to_text(state: QByteArray) -> str:
    return bytes(state.toBase64().data()).decode()


def from_text(text: str) -> QByteArray:
    return QByteArray.fromBase64(text.encode())
