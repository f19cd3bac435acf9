"""The selected node's inputs, outputs and log, a tab for each."""

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QBoxLayout, QMenu, QPlainTextEdit, QStackedWidget, QTabBar, QWidget

from flowmill.planning.commands import Command
from flowmill.planning.view import View
from flowmill.project.node_types import title_of
from flowmill.store.stored_table import StoredTable
from flowmill_app.window.results import ports
from flowmill_app.window.results.content import PortContent
from flowmill_app.window.results.dialogs import shortened
from flowmill_app.window.results.grid import Cell
from flowmill_app.window.results.grid_editing import GridEditing
from flowmill_app.window.results.grid_steps import StepPlace
from flowmill_app.window.results.message_views import log_text
from flowmill_app.window.results.ports import PortTab
from flowmill_app.window.results.step_menus.cell_menu import fill_cell_menu
from flowmill_app.window.results.trace import TraceView
from flowmill_app.window.widgets import add_entry, literal, pack, stack, tooltip
from flowmill_app.window.workspace import Workspace

_LOG, _TRACE = "log", "trace"
_TOOLS_WIDTH = 400


class ResultsPanel(QWidget):
    """The Results panel."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(accessibleName="Results")
        self._workspace = workspace
        self.tabs = QTabBar(expanding=False, drawBase=False, accessibleName="Inputs and outputs")
        self.content, self.trace = PortContent(workspace), TraceView()
        self.viewer = self.content.viewer
        self.log = QPlainTextEdit(readOnly=True, accessibleName="Log", tabChangesFocus=True)
        self._stack = QStackedWidget()
        self._pages: list[PortTab | str] = []
        self._chosen: PortTab | str | None = None
        self._draft: View | None = None
        # The row that is traced, and the table that it is in.
        self._traced: tuple[int, StoredTable] | None = None
        self._editing = GridEditing(self.viewer, self._step_place)
        self._lay_out()
        self._connect()
        self._refresh()

    def _lay_out(self) -> None:
        for page in (self.content, self.log, self.trace):
            self._stack.addWidget(page)
        self._top = top = QBoxLayout(QBoxLayout.Direction.LeftToRight)
        pack(top, (self.tabs, 1), self.viewer.tools, self.trace.viewer.tools)
        self.tabs.setMinimumHeight(self.viewer.tools.sizeHint().height())
        pack(stack(self, 0), top, (self._stack, 1))

    def _connect(self) -> None:
        workspace, content, viewer = self._workspace, self.content, self.viewer
        workspace.session_replaced.connect(self._start_afresh)
        workspace.selection_changed.connect(self._start_afresh)
        workspace.project_changed.connect(self._drop_draft)
        workspace.run_started.connect(self._drop_draft)
        workspace.states_changed.connect(self._refresh)
        workspace.preview_requested.connect(self._on_draft)
        workspace.results_requested.connect(self._show_output)
        workspace.log_requested.connect(self._show_log)
        self.tabs.currentChanged.connect(lambda index: self._choose(self._pages[index]))
        content.changed.connect(self._show_tools)
        content.banner.more_requested.connect(lambda: self._choose(_LOG))
        content.banner.execute_requested.connect(self._execute)
        content.empty.execute_requested.connect(self._execute)
        viewer.notice.connect(workspace.notice)
        self.trace.notice.connect(workspace.notice)
        viewer.cell_menu_opening.connect(self._extend_cell_menu)

    @property
    def is_settled(self) -> bool:
        """Whether all that was asked for is on the screen."""
        return self.content.is_settled and self.trace.is_settled

    def stop(self) -> None:
        """End all work in the background. A file that is being saved is not left half written."""
        self.content.show_nothing("")
        self.viewer.stop()
        self.trace.clear()
        self.trace.viewer.stop()

    def _start_afresh(self) -> None:
        self._draft = self._traced = None
        self.trace.clear()
        # Someone who reads logs goes on reading them.
        self._choose(_LOG if self._chosen == _LOG else None)

    def _drop_draft(self) -> None:
        self._draft = None

    def _on_draft(self, view: object, node_id: str) -> None:
        if view is None or node_id == self._workspace.current:
            self._draft = view if isinstance(view, View) else None
            self._refresh()

    def _show_output(self, node_id: str, port: str) -> None:
        self._workspace.select([node_id])
        outputs = (t for t in ports.tabs_of(self._workspace.view, node_id) if not t.is_input)
        self._choose(next((tab for tab in outputs if tab.port.name == port), None))

    def _show_log(self, node_id: str) -> None:
        self._workspace.select([node_id])
        self._choose(_LOG)

    def _choose(self, page: PortTab | str | None) -> None:
        self._chosen = page
        self._refresh()

    def _refresh(self) -> None:
        node_id, view = self._workspace.current, self._draft or self._workspace.view
        if node_id is None or not view.project.has_node(node_id):
            self._set_tabs(view, [], None)
            several = len(self._workspace.selection) > 1
            self.content.show_nothing(
                f"Select {'just one' if several else 'a'} node to see its data"
            )
            self._turn_to(self.content)
            return
        tabs = ports.tabs_of(view, node_id)
        self._end_outdated_trace(view, tabs)
        pages: list[PortTab | str] = [*tabs, _LOG, *([_TRACE] if self._traced else [])]
        page = self._chosen if self._chosen in pages else self._first_of(view, node_id, tabs)
        self._set_tabs(view, pages, page)
        if isinstance(page, PortTab):
            self.content.show_port(view, page)
        elif page == _LOG:
            text = shortened(log_text(self._workspace.view.status(node_id)))
            if text != self.log.toPlainText():
                self.log.setPlainText(text)
        self._turn_to(self.log if page == _LOG else self.trace if page == _TRACE else self.content)

    def _first_of(self, view: View, node_id: str, tabs: list[PortTab]) -> PortTab | str:
        """Choose the first tab to show: the first output, or an input while there is none."""
        output = next((tab for tab in tabs if not tab.is_input), None)
        first_input = next((tab for tab in tabs if tab.is_input and tab.ref), None)
        if output and first_input and self.content.table_ref != output.ref:
            state = view.status(node_id).state
            if state == "unconfigured" or (state == "ready" and output.port.kind == "file"):
                return first_input
        return output or next(iter(tabs), _LOG)

    def _end_outdated_trace(self, view: View, tabs: list[PortTab]) -> None:
        tables = (view.stored(tab.ref) for tab in tabs if tab.ref)
        if self._traced and not any(ports.is_same(self._traced[1], table) for table in tables):
            self._traced = None
            self.trace.clear()

    def _turn_to(self, page: QWidget) -> None:
        self._stack.setCurrentWidget(page)
        self._show_tools()

    def _show_tools(self) -> None:
        page = self._stack.currentWidget()
        self.viewer.tools.setVisible(page is self.content and self.content.table_ref is not None)
        self.trace.viewer.tools.setVisible(page is self.trace)
        self.setFocusProxy(self.viewer if self.viewer.tools.isVisibleTo(self) else self.tabs)
        self.viewer.chips.to_nodes.setVisible(not self._workspace.read_only)
        self.viewer.grid.header.allows_editing = not self._workspace.read_only
        self.viewer.commands.update()

    def event(self, event: QEvent) -> bool:
        # The tools grow when they count new or changed columns.
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._wrap_tools()
        return super().event(event)

    def _wrap_tools(self) -> None:
        """Give the tools a line of their own if they would hide a tab."""
        tools_width = max(self.viewer.tools.sizeHint().width(), _TOOLS_WIDTH)
        fits = self.tabs.sizeHint().width() + tools_width <= self.width()
        directions = QBoxLayout.Direction
        direction = directions.LeftToRight if fits else directions.TopToBottom
        if direction != self._top.direction():
            self._top.setDirection(direction)
            self._top.setStretch(0, int(fits))

    def _set_tabs(
        self, view: View, pages: list[PortTab | str], shown: PortTab | str | None
    ) -> None:
        tabs, self._pages = self.tabs, pages
        tabs.blockSignals(True)
        while tabs.count() > len(pages):
            tabs.removeTab(tabs.count() - 1)
        for index, page in enumerate(pages):
            text, tip = self._describe(view, page)
            if index == tabs.count():
                tabs.addTab("")
            if (tabs.tabText(index), tabs.tabToolTip(index)) != (literal(text), tooltip(tip)):
                tabs.setTabText(index, literal(text))
                tabs.setTabToolTip(index, tooltip(tip))
            if page == shown:
                tabs.setCurrentIndex(index)
        tabs.blockSignals(False)
        self._wrap_tools()

    def _describe(self, view: View, page: PortTab | str) -> tuple[str, str]:
        """Return a tab's text and tooltip."""
        if not isinstance(page, PortTab):
            if page == _TRACE and self._traced:
                return f"Trace of row {self._traced[0] + 1:,}", ""
            return "Log", "Messages, times and log lines"
        stored, tip = page.ref and view.stored(page.ref), ""
        text = f"{page.title} ({stored.rows:,})" if isinstance(stored, StoredTable) else page.title
        if page.ref:
            tip = f'Output "{page.ref.port}" of {title_of(view.project, page.ref.node)}'
        return text, tip

    def _execute(self) -> None:
        page = self._pages[self.tabs.currentIndex()]
        ref = (
            isinstance(page, PortTab)
            and page.ref
            and ports.source_port(self._workspace.view, page.ref)
        )
        if ref:
            self._workspace.execute(Command("to_here", (ref.node,)))

    def _step_place(self) -> StepPlace | None:
        """Return where steps for the rows in the grid would go, if any can be added."""
        workspace, ref, rows = self._workspace, self.content.table_ref, self.viewer.grid.rows
        if not ref or not rows or not workspace.current or workspace.read_only:
            return None
        page = self._pages[self.tabs.currentIndex()]
        # The rows of another node stay on show until the preview of this one is made.
        if not isinstance(page, PortTab) or page.ref != ref:
            return None
        shown_input = (workspace.current, page.port.name) if page.is_input else None
        changes = self.viewer.grid.header.changes
        made = [name for name in rows.columns if changes.get(name) == "new"]
        return StepPlace(workspace, ref, rows.types, shown_input, made, self._editing.follow)

    def _extend_cell_menu(self, menu: QMenu, cell: Cell) -> None:
        ref, rows, view = self.content.table_ref, self.viewer.grid.rows, self._workspace.view
        if ref is None or rows is None:
            return
        stored, number = view.stored(ref), rows.number_of(cell.place)

        def follow() -> None:
            assert isinstance(stored, StoredTable)
            self._traced = number, stored
            self.trace.follow(view, ref, number)
            self._choose(_TRACE)

        add_entry(
            menu, "Trace this row", follow, "source-branch", ports.is_same(rows.table, stored)
        )
        if place := self._step_place():
            fill_cell_menu(menu, self.viewer, place, cell)
