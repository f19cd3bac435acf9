"""The dialog in which several calculations for Group by are ticked."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.widgets import pack

# A calculation's title, and the column that it takes.
Calculation = tuple[str, str]
ROW_COUNT = "Count", ""


class CalculationsDialog(Dialog):
    """A line for each column, with a box for each calculation that `offered` lists it under."""

    def __init__(
        self,
        parent: QWidget,
        groups: str,
        columns: Sequence[str],
        offered: Mapping[str, Sequence[str]],
        take: Callable[[list[Calculation]], None],
    ) -> None:
        super().__init__(parent, f"Calculate for each {groups}")
        fitting = {title: set(names) for title, names in offered.items() if names}
        self._columns, self._titles, self._take = columns, list(fitting), take
        self.counts_rows = QCheckBox("Count rows", checked=True)
        self.lines = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.lines.setAccessibleName("Calculations")
        self.lines.setSelectionBehavior(QTreeWidget.SelectionBehavior.SelectItems)
        self.lines.setHeaderLabels(["Column", *fitting])
        self.lines.header().setStretchLastSection(False)
        self.lines.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._items = [QTreeWidgetItem([one_line(name)]) for name in columns]
        line = QSize(0, self.fontMetrics().height() + 10)
        for name, item in zip(columns, self._items, strict=True):
            item.setSizeHint(0, line)
            for place, names in enumerate(fitting.values(), 1):
                if name in names:
                    item.setCheckState(place, Qt.CheckState.Unchecked)
        self.lines.addTopLevelItems(self._items)
        pack(self.body, self.counts_rows, self.lines)
        self.resize(240 + 100 * len(fitting), 380)

    def apply(self) -> None:
        ticked = [
            (title, name)
            for name, item in zip(self._columns, self._items, strict=True)
            for place, title in enumerate(self._titles, 1)
            if item.checkState(place) == Qt.CheckState.Checked
        ]
        self._take([ROW_COUNT, *ticked] if self.counts_rows.isChecked() else ticked)
