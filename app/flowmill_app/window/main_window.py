"""The window: puts the panels around the canvas, and the actions into menus and the toolbar."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QStackedWidget, QToolButton, QWidget

from flowmill.portability import bundle
from flowmill.session import Session
from flowmill_app.window import theme
from flowmill_app.window.action_table import TOOLBAR_LABELS, Place
from flowmill_app.window.banners import Banners
from flowmill_app.window.connections.notifier import Notifier
from flowmill_app.window.connections.trust_guard import TrustGuard
from flowmill_app.window.docks import Dock, EditorArea, from_text, to_text
from flowmill_app.window.files.bundles import BundleActions
from flowmill_app.window.files.documents import Documents, project_name
from flowmill_app.window.forms import PropertiesPanel
from flowmill_app.window.history.history_controller import HistoryController
from flowmill_app.window.importing import is_workflow
from flowmill_app.window.notices import Notices
from flowmill_app.window.palette import Palette
from flowmill_app.window.preferences import remember, window_preferences
from flowmill_app.window.project_tree import ProjectTree
from flowmill_app.window.results import ResultsPanel
from flowmill_app.window.running.execution_actions import add_execution_actions, add_trigger_actions
from flowmill_app.window.running.problem_list import ProblemCount, ProblemList
from flowmill_app.window.running.runner import Runner
from flowmill_app.window.running.task_list import TaskCount, TaskList
from flowmill_app.window.welcome import Welcome
from flowmill_app.window.window_actions import add_window_actions
from flowmill_app.window.workspace import Workspace

_WINDOW_FRAME = QSize(8, 32)


class MainWindow(QMainWindow):
    """The window, which shows the welcome view until there is a project to edit."""

    def __init__(self, session: Session | None = None) -> None:
        super().__init__()
        preferences = window_preferences()
        self.setWindowIcon(theme.application_icon())
        self._is_shut_down = self._has_editor = False
        self.workspace = workspace = Workspace(self, session)
        self.trust = TrustGuard(self, workspace)
        self._notifier = Notifier(self, workspace)
        self.documents = Documents(self, workspace)
        self._runner = Runner(self, workspace, self.trust.question)
        self._menus = {p: self.menuBar().addMenu(p.value) for p in Place if p.value.startswith("&")}
        self.welcome = Welcome(self.documents)
        self._views = QStackedWidget()
        self._views.addWidget(self.welcome)
        self.setCentralWidget(self._views)
        self.resize(QSize(1600, 950).boundedTo(self.screen().availableSize() - _WINDOW_FRAME))
        self.restoreGeometry(from_text(preferences.geometry))
        workspace.project_changed.connect(self._show_editor)
        workspace.import_requested.connect(self.open)
        self.welcome.import_requested.connect(self._choose_workflow)
        self.documents.opened.connect(lambda: self.go_to(self.canvas))
        self.welcome.painted.connect(self.build_editor, Qt.ConnectionType.QueuedConnection)
        if session:
            self._show_editor()
            self.canvas.setFocus()
        else:
            self.show_welcome()
        theme.apply(preferences.theme)

    def build_editor(self) -> None:
        """Build the canvas and its panels, unless they are there.

        This is a third of the start, so the welcome view is painted first.
        """
        if self._has_editor or self._is_shut_down:
            return
        self._has_editor, workspace = True, self.workspace
        from flowmill_app.window.canvas.canvas import Canvas
        from flowmill_app.window.importing.actions import ImportActions
        from flowmill_app.window.importing.report_panel import ReportPanel

        add_execution_actions(self, workspace)
        add_trigger_actions(workspace, self.trust.ask)
        self.canvas = Canvas(workspace)
        self.palette_panel = Palette(workspace, self.canvas.likely_next)
        self.tree = ProjectTree(workspace)
        self.properties = PropertiesPanel(workspace)
        self.results = ResultsPanel(workspace)
        self.tasks = TaskList(workspace)
        self.task_count = TaskCount(self.tasks)
        self.problems = ProblemList(workspace)
        self.problem_count = ProblemCount(self.problems)
        self.history = HistoryController(self, workspace, self.canvas)
        self.banners = Banners(workspace, self.canvas, self.trust)
        self.import_report = ReportPanel(workspace, self.trust)
        self.editor = EditorArea(
            self.banners,
            nodes=Dock({"Nodes": self.palette_panel}),
            tree=Dock({"Project": self.tree}),
            form=Dock({"Properties": self.properties}),
            tasks=Dock({"Tasks": self.tasks}),
            bottom=Dock(
                {
                    "Results": self.results,
                    "Run Iterations": self.history.panel,
                    "Errors and Warnings": self.problems,
                    "Import Report": self.import_report,
                }
            ),
        )
        self._views.addWidget(self.editor)
        self.notices = Notices(self, beside=self.properties)

        add_window_actions(self)
        self.bundles = BundleActions(self)
        self.imports = ImportActions(self)
        self._build_menus()
        self._build_toolbar()
        self._connect()
        workspace.actions.update()

    def open(self, path: Path) -> None:
        """Open a project, a bundle or an Alteryx workflow."""
        self.build_editor()
        if is_workflow(path):
            self.imports.open(path)
        else:
            (self.bundles if path.suffix == bundle.SUFFIX else self.documents).open(path)

    def show_welcome(self) -> None:
        self._views.setCurrentWidget(self.welcome)
        self.setWindowTitle("Flowmill[*]")

    def close_project(self) -> None:
        self.documents.new(then=self.show_welcome)

    def go_to(self, panel: QWidget) -> None:
        """Bring a panel forward and give it the keyboard."""
        self._show_editor()
        if panel is not self.canvas:
            self.editor.bring_forward(panel)
        panel.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def shut_down(self) -> None:
        """Close without asking."""
        if not self._is_shut_down:
            self._is_shut_down = True
            remember(geometry=to_text(self.saveGeometry()))
            self.documents.autosave.discard()
            if self._has_editor:
                self.editor.remember_layout()
                self.results.stop()
            self.workspace.close()
            self._notifier.close()
            self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._is_shut_down:
            self.documents.leave(self.shut_down)
        event.setAccepted(self._is_shut_down)

    def _choose_workflow(self) -> None:
        self.build_editor()
        self.imports.choose_workflow()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Escape that no field has used leads back to the canvas, where typing adds the next node.
        if event.key() == Qt.Key.Key_Escape and self._views.currentWidget() is not self.welcome:
            self.go_to(self.canvas)
        else:
            super().keyPressEvent(event)

    def _build_menus(self) -> None:
        actions = self.workspace.actions
        for place, menu in self._menus.items():
            actions.fill(menu, place)
            menu.aboutToShow.connect(actions.update)
        recent = QMenu("Open recent", self)
        recent.aboutToShow.connect(lambda: self.documents.fill_recent(recent))
        self._menus[Place.FILE_MENU].insertMenu(actions["file.save"], recent)

    def _build_toolbar(self) -> None:
        self.toolbar = toolbar = self.editor.addToolBar("Toolbar")
        toolbar.setObjectName("Toolbar")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(20, 20))
        actions = self.workspace.actions
        actions.fill(toolbar, Place.TOOLBAR)
        actions["run.run"].setIcon(theme.icon("play", "on_accent"))
        for id, words in TOOLBAR_LABELS.items():
            actions[id].setIconText(words)
            button = toolbar.widgetForAction(actions[id])
            assert isinstance(button, QToolButton)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setProperty("role", "primary" if id == "run.run" else "labelled")
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        toolbar.addWidget(gap)
        toolbar.addWidget(self.problem_count)
        toolbar.addWidget(self.task_count)

    def _connect(self) -> None:
        workspace, forward = self.workspace, self.editor.bring_forward
        workspace.notice.connect(self.notices.show)
        workspace.notice_withdrawn.connect(self.notices.withdraw)
        workspace.results_requested.connect(lambda: forward(self.results))
        workspace.log_requested.connect(lambda: forward(self.results))
        workspace.session_replaced.connect(lambda: self.editor.turn_to(self.results))
        workspace.settings_requested.connect(lambda: forward(self.properties))
        # Profiles take their room from the canvas, and not from the rows.
        self.results.viewer.header_grew.connect(lambda by: self.editor.grow(self.results, by))
        self.properties.rename_offer.answered.connect(lambda: self.go_to(self.canvas))
        self.palette_panel.component_requested.connect(self.canvas.add_component)
        self.problem_count.clicked.connect(lambda: self.go_to(self.problems))
        self.task_count.clicked.connect(lambda: self.editor.toggle(self.tasks))
        self.history.dropdown.all_requested.connect(lambda: self.go_to(self.history.panel))

    def _show_editor(self) -> None:
        self.build_editor()
        self.editor.resize(self._views.size())
        self._views.setCurrentWidget(self.editor)
        session = self.workspace.session
        self.setWindowTitle(f"{project_name(session.path)}[*] – Flowmill")
        self.setWindowModified(session.is_modified)
