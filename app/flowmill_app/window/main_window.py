"""The window: puts the panels around the canvas, and the actions into menus and the toolbar."""

from __future__ import annotations

from PySide6.QtWidgets import QMainWindow, QWidget

from flowmill.session import Session
from flowmill_app.window import theme
from flowmill_app.window.actions import Place
from flowmill_app.window.canvas import Canvas
from flowmill_app.window.docks import Dock, Editor
from flowmill_app.window.notices import Notices
from flowmill_app.window.palette import Palette
from flowmill_app.window.preferences import window_preferences
from flowmill_app.window.project_tree import ProjectTree
from flowmill_app.window.workspace import Workspace

try:
    from flowmill_app.window.forms import PropertiesPanel
except ImportError:
    PropertiesPanel = lambda _: QWidget()
try:
    from flowmill_app.window.results import ResultsPanel
except ImportError:
    ResultsPanel = lambda _: QWidget()


class MainWindow(QMainWindow):
    def __init__(self, session: Session | None = None) -> None:
        super().__init__()
        theme.apply(window_preferences().theme)
        self.workspace = workspace = Workspace(self, session)
        self.canvas = Canvas(workspace)
        self.properties = PropertiesPanel(workspace)
        self.results = ResultsPanel(workspace)
        self.editor = Editor(
            self.canvas,
            nodes=Dock({"Nodes": Palette(workspace)}),
            tree=Dock({"Project": ProjectTree(workspace)}),
            form=Dock({"Properties": self.properties}),
            tasks=Dock({"Tasks": QWidget()}),
            bottom=Dock({"Results": self.results}),
        )
        self.setCentralWidget(self.editor)
        self.notices = Notices(self)
        workspace.notice.connect(self.notices.show)
        workspace.command_requested.connect(lambda command: workspace.session.submit(command))
        for place in Place:
            if place.value.startswith("&"):
                workspace.actions.fill(self.menuBar().addMenu(place.value), place)
        workspace.actions.fill(self.editor.addToolBar("Toolbar"), Place.TOOLBAR)
        self.resize(1366, 768)

    def shut_down(self) -> None:
        """Close without asking."""
        self.workspace.close()
        self.close()
