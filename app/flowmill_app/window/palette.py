"""The searchable list of everything that can be put on the canvas."""

from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import QMimeData, QSize, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QShowEvent
from PySide6.QtWidgets import (
    QMenu,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from flowmill.project.components import SUFFIX, library_folder
from flowmill.sdk import registry
from flowmill.sdk.registry import NodeType
from flowmill_app.window import theme
from flowmill_app.window.node_search import first_sentence, search
from flowmill_app.window.preferences import remember, window_preferences
from flowmill_app.window.widgets import (
    ENTER_KEYS,
    SECOND_LINE,
    SearchField,
    TwoLineDelegate,
    pack,
    row,
    stack,
    tooltip,
)
from flowmill_app.window.workspace import Workspace

NODE_MIME = "application/x-flowmill-node"
COMPONENT_MIME = "application/x-flowmill-component"
_MIME, _PAYLOAD = SECOND_LINE + 1, SECOND_LINE + 2


class _Entries(QTreeWidget):
    entered_on = Signal()

    def mimeTypes(self) -> list[str]:
        return [NODE_MIME, COMPONENT_MIME]

    def mimeData(self, items: Iterable[QTreeWidgetItem]) -> QMimeData:
        [item], dragged = items, QMimeData()
        dragged.setData(item.data(0, _MIME), item.data(0, _PAYLOAD).encode())
        return dragged

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.entered_on.emit()
        else:
            super().keyPressEvent(event)


class Palette(QWidget):
    """The Nodes panel."""

    component_requested = Signal(Path)

    def __init__(
        self, workspace: Workspace, likely_next: Callable[[], Callable[[NodeType], bool]]
    ) -> None:
        """`likely_next` gives a test for the types that a search puts first."""
        super().__init__()
        self._workspace, self._likely_next = workspace, likely_next
        self._components: list[Path] = []
        self._shown = window_preferences()
        self.list = _Entries(headerHidden=True, indentation=10, dragEnabled=True)
        self.list.setAccessibleName("Nodes")
        self.list.setItemDelegate(TwoLineDelegate(self.list))
        self.list.setRootIsDecorated(False)
        self.list.setExpandsOnDoubleClick(False)
        self.list.setIconSize(QSize(18, 18))
        self.search = SearchField("Search nodes", self.list)
        options = QToolButton(autoRaise=True, icon=theme.icon("dots-vertical"))
        options.setAccessibleName("Palette menu")
        self.menu = QMenu(self)
        options.clicked.connect(
            lambda: self.menu.popup(options.mapToGlobal(options.rect().bottomLeft()))
        )
        self._add_option("streamable_nodes_only")
        self._add_option("additional_info")
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addActions(self.menu.actions())
        pack(stack(self, 4, margins=(4, 0, 0, 0)), row(self.search, options), self.list)
        self.setFocusProxy(self.search)

        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._add_current)
        self.list.entered_on.connect(self._add_current)
        self.list.itemDoubleClicked.connect(self._add_current)
        self.list.itemClicked.connect(lambda item: item.setExpanded(not item.isExpanded()))
        for signal in (self.list.itemExpanded, self.list.itemCollapsed):
            signal.connect(_show_chevron)
        # Queued, since a click on an entry selects a node, and refilling deletes that entry.
        workspace.selection_changed.connect(self._rank_again, Qt.ConnectionType.QueuedConnection)
        # Saving a component ends in an edit or a notice.
        workspace.project_changed.connect(self._look_for_components)
        workspace.notice.connect(self._look_for_components)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        # Listing the nodes loads them all, which the welcome view need not wait for.
        if not self.list.topLevelItemCount():
            self._components = _saved_components()
            self._fill()

    @property
    def current_type(self) -> str:
        item = self.list.currentItem()
        return str(item.data(0, _PAYLOAD)) if item and item.data(0, _MIME) == NODE_MIME else ""

    def _add_option(self, name: str) -> None:
        def is_on() -> bool:
            return bool(getattr(self._shown, name))

        def switch() -> None:
            setattr(self._shown, name, not is_on())
            remember(**{name: is_on()})
            self._fill()

        id, actions = f"palette.{name}", self._workspace.actions
        actions.add(id, switch, checked=is_on)
        self.menu.addAction(actions[id])

    def _look_for_components(self) -> None:
        if (paths := _saved_components()) != self._components:
            self._components = paths
            self._fill()

    def _rank_again(self) -> None:
        if self.search.text().strip():
            self._fill()

    def _fill(self) -> None:
        self.list.clear()
        text, only_streamable = self.search.text().strip(), self._shown.streamable_nodes_only
        offered = (t for t in registry.all_types() if t.hints.streamable or not only_streamable)
        components = [
            ("Components", _component_entry(path))
            for path in self._components
            if text.casefold() in f"{path.stem} components".casefold() and not only_streamable
        ]
        prefers = self._likely_next() if text else bool
        matches = search(offered, text, prefers, or_similar=not components)
        entries = [(match.section, self._node_entry(match)) for match in matches] + components
        sections: dict[str, QTreeWidgetItem] = {}
        for section, entry in entries:
            if text:
                # Sections would break the order of the matches.
                self.list.addTopLevelItem(entry)
                continue
            if section not in sections:
                sections[section] = self._heading(section)
            sections[section].addChild(entry)
        for heading in sections.values():
            heading.setExpanded(True)
        if not entries:
            QTreeWidgetItem(self.list, ["No node matches."]).setFlags(Qt.ItemFlag.NoItemFlags)
        elif text:
            self.list.setCurrentItem(entries[0][1])

    def _heading(self, section: str) -> QTreeWidgetItem:
        heading = QTreeWidgetItem(self.list, [section])
        heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
        font = self.list.font()
        font.setWeight(QFont.Weight.DemiBold)
        heading.setFont(0, font)
        return heading

    def _node_entry(self, node_type: NodeType) -> QTreeWidgetItem:
        entry = _entry(node_type.title, NODE_MIME, node_type.type)
        entry.setIcon(0, theme.section_icon(node_type.icon, node_type.section))
        about = first_sentence(node_type)
        if self._shown.additional_info:
            entry.setData(0, SECOND_LINE, "Streamable · " * node_type.hints.streamable + about)
        entry.setToolTip(0, tooltip(about))
        return entry

    def _add_current(self) -> None:
        item = self.list.currentItem()
        if self.current_type:
            self._workspace.node_requested.emit(self.current_type)
        elif item and item.data(0, _MIME):
            self.component_requested.emit(Path(item.data(0, _PAYLOAD)))


def _saved_components() -> list[Path]:
    return sorted(library_folder().glob(f"*{SUFFIX}"))


def _entry(title: str, mime: str, payload: str) -> QTreeWidgetItem:
    entry = QTreeWidgetItem([title])
    entry.setData(0, _MIME, mime)
    entry.setData(0, _PAYLOAD, payload)
    return entry


def _component_entry(path: Path) -> QTreeWidgetItem:
    entry = _entry(path.stem, COMPONENT_MIME, str(path))
    entry.setIcon(0, theme.section_icon("package-variant-closed", "Components"))
    entry.setToolTip(0, tooltip(str(path)))
    return entry


def _show_chevron(heading: QTreeWidgetItem) -> None:
    if heading.childCount():
        heading.setIcon(
            0, theme.icon("chevron-down" if heading.isExpanded() else "chevron-right", "muted")
        )
