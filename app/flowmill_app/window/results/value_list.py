"""A searchable list of a column's values, each with a tick box and its number of rows."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from flowmill import FlowmillError, counted, pl
from flowmill.inspection.value_counts import ListedValues, count_values, list_values
from flowmill.inspection.visible_rows import Rows
from flowmill_app.window import theme
from flowmill_app.window.background import Background
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.widgets import (
    DETAIL,
    DetailDelegate,
    SearchField,
    button,
    label,
    pack,
    stack,
    strip,
)

_LONGEST_LABEL = 200


class _Lines(QListWidget):
    """A list in which a click anywhere on a line, or Space, asks to toggle it."""

    toggled = Signal(int)
    typed = Signal(str)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._toggle(self.indexAt(event.position().toPoint()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._toggle(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        self.typed.emit(search)

    def _toggle(self, index: QModelIndex) -> None:
        if index.isValid():
            self.toggled.emit(index.row())


class ValueList(QWidget):
    """The list with its search field. It counts and searches in the background."""

    # The user has changed `ticked`.
    changed = Signal()

    def __init__(self, parent: QWidget | None = None, offers_blanks: bool = True) -> None:
        super().__init__(parent)
        # Values as the grid writes them, and None for the missing value.
        self.ticked: list[str | None] = []
        self.listed: list[str | None] = []
        self._offers_blanks, self._remark = offers_blanks, ""
        self._counts: pl.DataFrame | None = None
        self._matches = ListedValues((), 0)
        self._work = Background(self)
        self.lines = _Lines(uniformItemSizes=True, accessibleName="Values")
        self.lines.setItemDelegate(DetailDelegate(self.lines))
        self.lines.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.search = SearchField("Search values", self.lines)
        self.status = label(role="muted", wrap=True)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._tick_all = button("Tick all", lambda: self.tick(self.listed), flat=True)
        self._untick = button("Clear", lambda: self._change([]), flat=True)
        below = pack(strip(), (self.status, 1), self._tick_all, self._untick)
        pack(stack(self), self.search, (self.lines, 1), below)
        self.search.textChanged.connect(self._search)
        self.lines.toggled.connect(self._toggle)
        self.lines.typed.connect(self._search_afresh)

    @property
    def is_settled(self) -> bool:
        return not self._work.is_busy

    @property
    def is_complete(self) -> bool:
        """Whether every value that matches the search is listed."""
        return self.is_settled and len(self._matches.values) == self._matches.matches

    def count(self, source: Callable[[], tuple[Rows | None, str]], column: str) -> None:
        """List a column's values. `source` gives rows and a remark, off the interface thread."""

        def work(stop: threading.Event) -> tuple[pl.DataFrame | None, str]:
            rows, remark = source()
            has_column = rows and column in rows.types
            return count_values(rows, column, stop) if rows and has_column else None, remark

        def take(outcome: tuple[pl.DataFrame | None, str]) -> None:
            self._counts, self._remark = outcome
            self._search()

        self._counts = None
        self._work.start(work, take, self._complain)
        self._show(ListedValues((), 0))

    def stop(self) -> None:
        self._work.cancel()

    def set_ticked(self, values: Iterable[str | None]) -> None:
        self.ticked = list(dict.fromkeys(values))
        self._show(self._matches)

    def tick(self, values: Iterable[str | None]) -> None:
        self._change(list(dict.fromkeys([*self.ticked, *values])))

    def _toggle(self, line: int) -> None:
        value = self.listed[line]
        others = [each for each in self.ticked if each != value]
        self._change(others if value in self.ticked else [*others, value])

    def _change(self, ticked: list[str | None]) -> None:
        self.ticked = ticked
        self._show_ticks()
        self.changed.emit()

    def _search_afresh(self, text: str) -> None:
        """Begin the next search with what was typed after a tick."""
        if text.isprintable():
            self.search.setFocus()
            self.search.setText(text)

    def _search(self) -> None:
        counts, text = self._counts, self.search.text()
        if counts is not None:
            self._work.start(
                lambda stop: list_values(counts, text, stop), self._show, self._complain
            )
            self._show_ticks()
        elif self.is_settled:
            self._show(self._matches)

    def _complain(self, error: FlowmillError) -> None:
        self.status.setText(str(error))

    def _show(self, matches: ListedValues) -> None:
        self._matches, sought = matches, self.search.text().casefold()
        rows = {value: f"{n:,}" for value, n in matches.values if value or self._offers_blanks}
        # A ticked value stays in sight even if it is rare, or occurs nowhere.
        unlisted = (v for v in self.ticked if v not in rows and sought in (v or "").casefold())
        self.listed = [*unlisted, *rows]
        with QSignalBlocker(self.lines):
            self.lines.clear()
            for value in self.listed:
                text = "missing" if value is None else one_line(value[:_LONGEST_LABEL]) or '""'
                item = QListWidgetItem(text)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
                item.setData(DETAIL, rows.get(value, ""))
                if value is None:
                    font = self.font()
                    font.setItalic(True)
                    item.setFont(font)
                    item.setForeground(theme.colours().muted)
                self.lines.addItem(item)
        self._show_ticks()

    def _show_ticks(self) -> None:
        ticked, states = set(self.ticked), Qt.CheckState
        for line, value in enumerate(self.listed):
            state = states.Checked if value in ticked else states.Unchecked
            self.lines.item(line).setCheckState(state)
        self._tick_all.setEnabled(self.is_complete and bool(self.listed))
        self._untick.setEnabled(bool(ticked))
        self.status.setText(self._status())

    def _status(self) -> str:
        if not self.is_settled:
            return "Counting…" if self._counts is None else "Searching…"
        listed, matches = len(self._matches.values), self._matches.matches
        text = f"{len(self.ticked):,} ticked."
        if listed < matches:
            text += f" These are the {listed:,} commonest of {counted(matches, 'value')}."
        return f"{text} {self._remark}".strip()
