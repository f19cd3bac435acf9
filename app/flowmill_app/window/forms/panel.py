"""The properties panel: the selected node's title, settings, variables and help."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QLineEdit,
    QScrollArea,
    QTabWidget,
    QTextBrowser,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from flowmill import Fix
from flowmill._util.messages import Location
from flowmill._util.secret_values import HIDDEN, is_sealed
from flowmill.planning.commands import Command
from flowmill.project.node_types import title_of, type_of_node
from flowmill.sdk.settings_schema import schema_of
from flowmill.values.variables import Variable, type_of
from flowmill_app.window import theme
from flowmill_app.window.forms.editor import discard_editors
from flowmill_app.window.forms.form import SettingsForm
from flowmill_app.window.forms.help import help_html
from flowmill_app.window.forms.notices import NoticeList
from flowmill_app.window.forms.page import NodePage
from flowmill_app.window.forms.rename_offer import RenameOffer
from flowmill_app.window.widgets import button, label, pack, stack, strip, tooltip
from flowmill_app.window.workspace import Workspace

_MOST_NOTICES_HEIGHT = 170
# A selected node's rows get this head start on its form.
_HEAD_START_MS = 40
_TURN_MS = 1


class _Scroller(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)


class PropertiesPanel(QWidget):
    """The panel that opens a `NodePage` for the selected node."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(accessibleName="Properties", minimumWidth=320)
        self._workspace = workspace
        self._page: NodePage | None = None
        # The selected node's page, while it is built but not yet shown.
        self._next_page: NodePage | None = None
        self.rename_offer = RenameOffer(workspace)
        self.placeholder = label(role="muted", wrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.placeholder.setMargin(24)
        self._body, self._foot = QWidget(), QWidget()
        box = pack(stack(self, 0), (self.placeholder, 1), (self._body, 1))
        # Below the form, so that a message which comes or goes moves no field.
        pack(box, self.rename_offer, self._foot)
        self._build_body()
        self._build_foot()
        self._soon = QTimer(self, singleShot=True, timeout=self._build_then_follow)
        workspace.selection_changed.connect(self._on_selection)
        workspace.project_changed.connect(self._on_project)
        workspace.session_replaced.connect(self._close_page)
        workspace.states_changed.connect(self._refresh)
        # States are announced at intervals, and Execute should be on offer the moment a run ends.
        workspace.run_finished.connect(self._refresh)
        workspace.commit_requested.connect(self._commit)
        workspace.settings_requested.connect(self._bring_forward)
        workspace.node_added.connect(self._start_new)
        workspace.setting_requested.connect(self._go_to_setting)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._explain)
        self._follow()

    @property
    def form(self) -> SettingsForm | None:
        if self._soon.isActive():
            self._follow()
        return self._page.form if self._page else None

    def sizeHint(self) -> QSize:
        return QSize(340, 500)

    def _build_body(self) -> None:
        self._icon, self._kind = label(), label(role="muted")
        self.title = QLineEdit(accessibleName="Node title", toolTip="Click to rename the node.")
        self.title.setStyleSheet(
            "QLineEdit { font-weight: 600 }"
            "QLineEdit:!focus:!hover { background: transparent; border-color: transparent }"
        )
        self.title.editingFinished.connect(self._apply_title)
        head = pack(strip(margins=(10, 6, 10, 0)), self._icon, (self.title, 1), self._kind)

        self._scroller, self.variables = _Scroller(), VariablesTab()
        self._pages = QWidget()
        self._pages_box = stack(self._pages)
        self._scroller.setWidget(self._pages)
        self.help = QTextBrowser(openLinks=False, accessibleName="Help")
        self.help.setFrameShape(QFrame.Shape.NoFrame)
        self.help.document().setDocumentMargin(10)
        self.tabs = QTabWidget()
        self.tabs.addTab(self._scroller, "Settings")
        self.tabs.addTab(self.variables, "Variables")
        self.tabs.addTab(self.help, "Help")
        self.tabs.currentChanged.connect(self._show_help)
        pack(stack(self._body, 2), head, (self.tabs, 1))

    def _build_foot(self) -> None:
        self.notices, self._notice_scroller = NoticeList(), _Scroller()
        # Apart from the messages, so that they never scroll out of sight.
        self.offers = NoticeList()
        for each in (self.notices, self.offers):
            each.fix_chosen.connect(self._apply_fix)
        self._notice_scroller.setWidget(self.notices)
        theme.notifier().changed.connect(self._show_icon)
        self.hint = label(role="muted", wrap=True)
        self.execute_button = button("Execute to here", self._execute, "primary")
        self.execute_button.setIcon(theme.icon("play", "on_accent"))
        self.execute_button.setToolTip(
            "Execute this node and what it still needs. The nodes after it are not executed."
        )
        foot = pack(strip(spacing=8, margins=(10, 4, 10, 8)), (self.hint, 1))
        foot.addWidget(self.execute_button, 0, Qt.AlignmentFlag.AlignBottom)

        pack(stack(self._foot, 2), self._notice_scroller, self.offers, foot)

    def _on_selection(self) -> None:
        self._drop_next_page()
        if self._workspace.current:
            self._soon.start(_HEAD_START_MS)
        else:
            self._follow()

    def _on_project(self) -> None:
        self._drop_next_page()
        is_gone = self._page and not self._workspace.project.has_node(self._page.node_id)
        if is_gone or not self._soon.isActive():
            self._follow()

    def _build_then_follow(self) -> None:
        """Build the page in one turn of the event loop and show it in the next. Each is slow."""
        node_id = self._workspace.current
        if node_id and self._workspace.project.has_node(node_id) and not self._next_page:
            self._next_page = NodePage(self._workspace, node_id, self._pages)
            self._soon.start(_TURN_MS)
        else:
            self._follow()

    def _drop_next_page(self) -> None:
        if page := self._next_page:
            self._next_page = None
            page.close_page()
            discard_editors(page)

    def _follow(self) -> None:
        self._soon.stop()
        workspace, page = self._workspace, self._page
        node_id = workspace.current
        if node_id and not workspace.project.has_node(node_id):
            node_id = None
        kind = type_of_node(workspace.project, node_id) if node_id else None
        schema = schema_of(kind.settings_model) if kind else None
        if page and (page.node_id, page.schema) == (node_id, schema):
            self._drop_next_page()
            page.draft.follow_project()
            self._refresh()
            return
        self._close_page()
        if node_id:
            self._open_page(node_id)
        count = len(workspace.selection)
        self.placeholder.setText(
            f"{count} nodes are selected.\nSelect a single one to see its settings."
            if count > 1
            else "Select a node to see its settings.\n\nTo add one, drag it from Nodes, "
            "or drop a data file on the canvas."
        )
        self.placeholder.setVisible(not node_id)
        self._body.setVisible(bool(node_id))
        self._foot.setVisible(bool(node_id))

    def _open_page(self, node_id: str) -> None:
        page = self._next_page or NodePage(self._workspace, node_id, self._pages)
        self._page, self._next_page = page, None
        page.draft.about_to_apply.connect(lambda: self.rename_offer.watch(node_id))
        page.form.reached.connect(self._scroller.ensureWidgetVisible)
        page.shown.connect(self._show_notices)
        page.shown.connect(self._show_variables)
        self._show_icon()
        self._show_help()
        self.hint.clear()
        self.title.setModified(False)
        self._refresh()
        self._pages_box.addWidget(page)
        page.show()
        self._scroller.verticalScrollBar().setValue(0)
        page.form.follow_in_tab_order(self.tabs.tabBar())

    def _show_icon(self) -> None:
        if self._page:
            kind = self._page.node_type
            self._icon.setPixmap(theme.section_icon(kind.icon, kind.section).pixmap(22, 22))

    def _show_help(self) -> None:
        if self._page and self.tabs.currentWidget() is self.help:
            self.help.setHtml(help_html(self._page.node_type))

    def _close_page(self) -> None:
        if page := self._page:
            self._page = None
            page.close_page()
            discard_editors(page)

    def _refresh(self) -> None:
        workspace, page = self._workspace, self._page
        if not page or not workspace.project.has_node(page.node_id):
            return
        title = title_of(workspace.project, page.node_id)
        if not self.title.isModified() and self.title.text() != title:
            self.title.setText(title)
            self.title.setCursorPosition(0)
        self.title.setReadOnly(workspace.read_only)
        self._kind.setText("" if title.startswith(page.node_type.title) else page.node_type.title)
        status = workspace.view.status(page.node_id)
        is_busy = status.state in ("running", "queued")
        self.execute_button.setEnabled(not workspace.read_only and not is_busy)
        if workspace.read_only:
            why = "a past iteration" if workspace.iteration else "another process is running it"
            self.hint.setText(f"Read-only: {why}.")
        elif self.hint.text().startswith("Read-only"):
            self.hint.clear()
        page.refresh()

    def _show_variables(self) -> None:
        if page := self._page:
            status = page.draft.view.status(page.node_id)
            seen = status.result.variables_seen if status.result and status.has_result else {}
            self.variables.show_variables({**page.form.state.variables, **seen}, bool(seen))

    def _show_notices(self) -> None:
        messages, offers = (self._page.notices, self._page.offers) if self._page else ((), ())
        has_inside = bool(self._page and self._page.has_inside)
        self.notices.tell(messages, (), self._workspace.read_only, keeps_place=has_inside)
        self.offers.tell((), offers, self._workspace.read_only)
        self.offers.setVisible(bool(offers))
        self._notice_scroller.setVisible(bool(messages))
        # Measured beside a scroll bar, or one that had appeared would keep itself needed.
        bar = self._notice_scroller.verticalScrollBar().sizeHint().width()
        height = self.notices.heightForWidth(self.width() - bar)
        needed = height if height > 0 else self.notices.sizeHint().height()
        self._notice_scroller.setFixedHeight(min(needed, _MOST_NOTICES_HEIGHT))

    def _explain(self, _: QWidget | None, focused: QWidget | None) -> None:
        if not self._page or not focused or self._workspace.read_only:
            return
        # A button that is being pressed must not move, so the hint stays as it is for those.
        if self._page.isAncestorOf(focused) or not self.isAncestorOf(focused):
            is_field = self._page.isAncestorOf(focused)
            self.hint.setText(focused.accessibleDescription() if is_field else "")

    def _commit(self) -> None:
        self._apply_title()
        if self._page:
            self._page.draft.commit()

    def _apply_title(self) -> None:
        if self._page and self.title.isModified():
            self.title.setModified(False)
            node_id, title = self._page.node_id, self.title.text().strip()
            if title != title_of(self._workspace.project, node_id):
                self._workspace.edit("Rename node", lambda p: p.with_changes(node_id, title=title))
            self._refresh()

    def _apply_fix(self, fix: Fix) -> None:
        if self._page:
            self._page.draft.apply_fix(fix)

    def _execute(self) -> None:
        if self.form and self._page:
            self._workspace.execute(Command("to_here", (self._page.node_id,)))

    def _bring_forward(self, node_id: str) -> None:
        self._workspace.select([node_id])
        self.tabs.setCurrentIndex(0)
        if form := self.form:
            form.focus_first()

    def _start_new(self, node_id: str) -> None:
        self._workspace.settings_requested.emit(node_id)
        if self._page:
            self._page.guess_settings()

    def _go_to_setting(self, node_id: str, location: Location) -> None:
        self._workspace.settings_requested.emit(node_id)
        if (form := self.form) and (editor := form.focus_setting(location)):
            # The form has no size until it has been laid out.
            QTimer.singleShot(0, editor, lambda: self._scroller.ensureWidgetVisible(editor))


class VariablesTab(QWidget):
    """The Variables tab of the properties panel."""

    def __init__(self) -> None:
        super().__init__()
        self._about = label(role="muted", wrap=True)
        self.table = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.table.setAccessibleName("Variables")
        self.table.setHeaderLabels(["Name", "Value", "Origin"])
        self._shown: object = None
        pack(stack(self, 6, margins=(10, 8, 10, 4)), self._about, (self.table, 1))

    def show_variables(self, variables: Mapping[str, Variable], has_run: bool) -> None:
        if (variables, has_run) == self._shown:
            return
        self._shown = variables, has_run
        self._about.setText(
            "This node sees no variables. Declare some in the project's settings, or put a node "
            "that sets them before it."
            if not variables
            else "As the node saw them when it ran."
            if has_run
            else "What the node will see. A formula names one as $name."
        )
        self.table.clear()
        for name, variable in variables.items():
            shown = HIDDEN if is_sealed(variable.value) else variable.shown
            value = "missing" if shown is None else str(shown)
            texts = [name, value if variable.known else "not set yet", variable.origin]
            item = QTreeWidgetItem(self.table, texts)
            kind = "" if variable.value is None else f" ({type_of(variable.value)})"
            for column, text in enumerate([name + kind, *texts[1:]]):
                item.setToolTip(column, tooltip(text))
