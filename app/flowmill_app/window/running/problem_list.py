"""The project's errors and warnings, each of which leads to its node and its setting."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
)

from flowmill import Message
from flowmill._util.messages import counted
from flowmill.project.model import Project
from flowmill.project.node_types import title_of, type_of_node
from flowmill.sdk.settings_schema import schema_of
from flowmill_app.window import theme
from flowmill_app.window.forms.labels import without_place
from flowmill_app.window.widgets import tooltip
from flowmill_app.window.workspace import Workspace

_REFRESH_MS = 100
_LONGEST_TEXT = 600
_NODE, _SETTING, _TEXT = range(3)


class _WrappedText(QStyledItemDelegate):
    """Makes a row as high as its wrapped text, which a tree does not do by itself."""

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree
        tree.header().sectionResized.connect(tree.scheduleDelayedItemsLayout)

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        width = self._tree.columnWidth(index.column()) - 16
        wrap = Qt.TextFlag.TextWordWrap
        text = self._tree.fontMetrics().boundingRect(0, 0, width, 0, wrap, index.data() or "")
        return QSize(width, text.height() + 8)


class ProblemList(QTreeWidget):
    """The Errors and Warnings panel. It also lists the nodes that need setting up."""

    # How many errors, how many warnings, and how many nodes need setting up.
    count_changed = Signal(int, int, int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(rootIsDecorated=False, wordWrap=True)
        self._workspace = workspace
        # A node's id, its title and the message, for each row.
        self._problems: list[tuple[str, str, Message]] = []
        self.setAccessibleName("Errors and warnings")
        self.setHeaderLabels(["Node", "Setting", "Message"])
        self.setColumnWidth(_NODE, 150)
        self.setColumnWidth(_SETTING, 110)
        self.header().setSectionResizeMode(_TEXT, QHeaderView.ResizeMode.Stretch)
        self.setItemDelegateForColumn(_TEXT, _WrappedText(self))
        self.itemClicked.connect(self._go_to)
        self.itemActivated.connect(self._go_to)
        self._timer = QTimer(self, interval=_REFRESH_MS, singleShot=True, timeout=self._refresh)
        workspace.states_changed.connect(self._refresh_soon)
        self._fill()
        self._refresh_soon()

    def _refresh_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        diagnosis = self._workspace.diagnosis
        project = diagnosis.view.project
        listed = diagnosis.problems(self._workspace.changed_sources)
        problems = [(id, title_of(project, id), message) for id, message in listed]
        if problems != self._problems:
            self._problems = problems
            self._fill()
            levels = [message.level for *_, message in problems]
            to_set_up = {id for id, _, message in problems if message.level == "info"}
            self.count_changed.emit(levels.count("error"), levels.count("warning"), len(to_set_up))

    def _fill(self) -> None:
        scrolled = self.verticalScrollBar().value()
        self.clear()
        project = self._workspace.project
        for node_id, title, message in self._problems:
            text = " ".join(without_place(message.text)[:_LONGEST_TEXT].split())
            icon = theme.level_icon(message.level)
            if message.level == "info":
                icon, text = theme.state_icon("unconfigured"), f"Needs setting up. {text}"
            item = QTreeWidgetItem(self, [title, _setting_title(project, node_id, message), text])
            item.setIcon(_NODE, icon)
            item.setToolTip(_NODE, tooltip(title))
            item.setToolTip(_TEXT, tooltip(message.text))
        if not self._problems:
            QTreeWidgetItem(self, ["", "", "There are no errors or warnings."]).setDisabled(True)
        self.verticalScrollBar().setValue(scrolled)

    def _go_to(self, item: QTreeWidgetItem) -> None:
        if not self._problems:
            return
        node_id, _, message = self._problems[self.indexOfTopLevelItem(item)]
        if self._workspace.project.has_node(node_id):
            self._workspace.select([node_id])
            self._workspace.reveal_requested.emit(node_id)
            if message.setting:
                self._workspace.setting_requested.emit(node_id, message.setting)
            elif self._workspace.diagnosis.status(node_id).state == "unconfigured":
                self._workspace.settings_requested.emit(node_id)


def _setting_title(project: Project, node_id: str, message: Message) -> str:
    settings = schema_of(type_of_node(project, node_id).settings_model).get("properties", {})
    return str(settings.get(message.setting[0], {}).get("title", "")) if message.setting else ""


class ProblemCount(QToolButton):
    """The toolbar button that counts the errors and warnings."""

    def __init__(self, problems: ProblemList) -> None:
        super().__init__(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setProperty("role", "labelled")
        self.setToolTip("Show the project's errors and warnings")
        problems.count_changed.connect(self._show)
        self._show(0, 0, 0)

    def _show(self, errors: int, warnings: int, to_set_up: int) -> None:
        counts = ((errors, "error"), (warnings, "warning"))
        parts = [counted(*pair) for pair in counts if pair[0]]
        if to_set_up:
            parts.append(f"{to_set_up:,} to set up")
        # A small screen's toolbar has no room for all three.
        self.setText(", ".join(parts[:2]) or "No errors")
        if errors or warnings:
            self.setIcon(theme.level_icon("error" if errors else "warning"))
        elif to_set_up:
            self.setIcon(theme.state_icon("unconfigured"))
        else:
            self.setIcon(theme.icon("check-circle-outline", "muted"))
