"""Shows the settings and the rows that differ at a node between two iterations."""

import threading
from collections.abc import Sequence

from PySide6.QtWidgets import QComboBox, QTabBar, QTreeWidget, QTreeWidgetItem, QWidget

from flowmill.planning.plan import Ref
from flowmill.planning.view import View
from flowmill.project.node_types import title_of, type_of_node
from flowmill.store.history import Iteration
from flowmill.store.stored_table import StoredTable
from flowmill_app.window.background import Background
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.history.comparison import Differences, differences
from flowmill_app.window.history.iterations_model import describe
from flowmill_app.window.results import TableViewer
from flowmill_app.window.widgets import label, pack, row, tooltip
from flowmill_app.window.workspace import Workspace

_KINDS = ("Added", "Removed", "Changed")


class CompareDialog(Dialog):
    """The Compare iterations dialog."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        iterations: Sequence[Iteration],
        pair: Sequence[Iteration],
    ) -> None:
        """Start by comparing `pair`, which holds the later iteration and then the earlier."""
        super().__init__(parent, "Compare iterations", "")
        self._workspace, self._iterations = workspace, iterations
        self._working = Background(self)
        self.differences = Differences([])
        self.before, self.after = _dropdown("Before"), _dropdown("After")
        for dropdown, chosen in zip((self.after, self.before), pair, strict=True):
            dropdown.addItems([describe(iteration) for iteration in iterations])
            dropdown.setCurrentIndex(iterations.index(chosen))
        self.output, self.key = _dropdown("At"), _dropdown("Match rows by")
        self.key.addItem("Whole rows")
        self.key.setToolTip("With a column that identifies each row, changed values are found too")
        self._list_outputs(pair)
        self.settings = QTreeWidget(rootIsDecorated=False, maximumHeight=110)
        self.settings.setAccessibleName("Settings that changed")
        self.settings.setHeaderLabels(["Setting that changed", "Before", "After"])
        self.settings.setColumnWidth(0, 260)
        self.settings.setColumnWidth(1, 310)
        self.summary = label(wrap=True)
        self.tabs = QTabBar(expanding=False)
        for kind in _KINDS:
            self.tabs.addTab(kind)
        self.viewer = TableViewer()

        for left, right in ((self.before, self.after), (self.output, self.key)):
            names = [label(left.accessibleName()), label(right.accessibleName())]
            names[0].setFixedWidth(50)
            names[1].setFixedWidth(100)
            self.body.addLayout(row(names[0], left, names[1], right))
            left.activated.connect(self._compare)
            right.activated.connect(self._compare)
        pack(self.body, self.settings, self.summary, self.tabs, (self.viewer, 1))
        self.resize(940, 620)
        self.tabs.currentChanged.connect(self._show_rows)
        self.viewer.notice.connect(workspace.notice)
        self.finished.connect(self._stop)
        self._compare()

    def _list_outputs(self, pair: Sequence[Iteration]) -> None:
        """Start at the selected node, or else at the last one, among those with rows to compare."""
        project, chosen = self._workspace.project, self._workspace.current
        self._outputs: list[tuple[str, str]] = []
        for node_id, _ in project.walk():
            ports = type_of_node(project, node_id).outputs
            for port in ports:
                title = title_of(project, node_id)
                self.output.addItem(f"{title} · {port.title}" if len(ports) > 1 else title)
                self._outputs.append((node_id, port.name))
        views = [self._workspace.session.iterations.view(iteration) for iteration in pair]
        comparable = [
            place
            for place, output in enumerate(self._outputs)
            if all(_has_rows(view, Ref(*output)) for view in views)
        ] or list(range(len(self._outputs)))
        owners = [self._outputs[place][0] for place in comparable]
        if owners:
            owner = chosen if chosen in owners else owners[-1]
            self.output.setCurrentIndex(comparable[owners.index(owner)])

    def _compare(self) -> None:
        if not self._outputs:
            self._show(Differences([], "The flowchart has no node with an output."))
            return
        self._show(Differences([], "Comparing…", self.differences.columns))
        source = self._workspace.session.iterations
        old, new = (self._iterations[side.currentIndex()] for side in (self.before, self.after))
        node_id, port = self._outputs[self.output.currentIndex()]
        keys = [self.key.currentText()] if self.key.currentIndex() else []

        def work(stop: threading.Event) -> Differences:
            return differences(source.view(old), source.view(new), node_id, port, keys, stop)

        self._working.start(work, self._show, lambda error: self._show(Differences([], str(error))))

    def _show(self, result: Differences) -> None:
        if result.columns != self.differences.columns:
            key = self.key.currentText()
            self.key.clear()
            self.key.addItems(["Whole rows", *result.columns])
            self.key.setCurrentText(key)
        self.differences = result
        self.settings.clear()
        for cells in result.settings:
            item = QTreeWidgetItem(self.settings, list(cells))
            for column, text in enumerate(cells):
                item.setToolTip(column, tooltip(text))
        self.settings.setVisible(bool(result.settings))
        is_unchanged = result.rows and not result.settings
        unchanged = "No setting changed up to this node. " if is_unchanged else ""
        self.summary.setText(unchanged + result.summary)
        counts = [result.rows[kind][0] if result.rows else 0 for kind in _KINDS]
        for place, kind in enumerate(_KINDS):
            self.tabs.setTabText(place, f"{kind} ({counts[place]:,})" if result.rows else kind)
        self.tabs.setCurrentIndex(next((n for n, count in enumerate(counts) if count), 0))
        self._show_rows()

    def _show_rows(self) -> None:
        if self.differences.rows:
            self.viewer.show_table(self.differences.rows[_KINDS[self.tabs.currentIndex()]][1])
        else:
            self.viewer.clear()

    def _stop(self) -> None:
        self._working.cancel()
        self.viewer.stop()


def _has_rows(view: View, ref: Ref) -> bool:
    return view.project.has_node(ref.node) and isinstance(view.stored(ref), StoredTable)


def _dropdown(name: str) -> QComboBox:
    dropdown = QComboBox(minimumContentsLength=20, accessibleName=name)
    dropdown.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return dropdown
