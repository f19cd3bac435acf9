"""The line under the grid that tells how its rows are filtered and sorted."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QWidget

from flowmill_app.window import theme
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.results.view_state import ViewState
from flowmill_app.window.widgets import button, discard, label, literal, pack, row, strip, tooltip

_WIDEST_CHIP = 220


class ChipBar(QFrame):
    """A removable chip for each filter, search and sort key."""

    state_chosen = Signal(ViewState)
    stop_requested = Signal()
    nodes_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.status = label(role="muted")
        self.stop = button("Stop", self.stop_requested.emit)
        self.clear = button("Clear", lambda: self.state_chosen.emit(ViewState()), flat=True)
        self.to_nodes = button("Add as nodes", self.nodes_requested.emit, "primary")
        self.to_nodes.setToolTip("Add the Filter Rows and Sort nodes that give these rows")
        # However many chips there are, they must not widen the window.
        holder = QWidget()
        holder.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._chips = pack(strip(holder, -1), None)
        buttons = self.stop, self.clear, self.to_nodes
        self.setLayout(row((holder, 1), self.status, *buttons, margins=(6, 4, 6, 2)))
        self.chips: list[QPushButton] = []

    def show_state(self, state: ViewState) -> None:
        for chip in self.chips:
            discard(chip)
        self.chips = []
        for each in state.filters:
            others = tuple(kept for kept in state.filters if kept != each)
            self._add(each.label, replace(state, filters=others))
        if state.search:
            self._add(f"any column contains {state.search}", replace(state, search=""))
        for key in state.sort:
            without = replace(state, sort=tuple(kept for kept in state.sort if kept != key))
            self._add(f"{key.column} {'↓' if key.descending else '↑'}", without)
        self.setVisible(bool(state))

    def _add(self, text: str, without: ViewState) -> None:
        line = one_line(text[:200])
        shown = self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideMiddle, _WIDEST_CHIP)
        chip = button(literal(shown), lambda: self.state_chosen.emit(without))
        chip.setIcon(theme.icon("close", "muted"))
        chip.setToolTip(tooltip(f"Remove: {line}"))
        chip.setAccessibleName(f"Remove: {line}")
        self._chips.insertWidget(len(self.chips), chip)
        self.chips.append(chip)
