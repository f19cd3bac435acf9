"""One grid with a row for each input column: keep, new name, type, format and order."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QObject,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from flowmill.values.types import NUMERIC, TypeName, type_name
from flowmill_app.window import theme
from flowmill_app.window.forms.editor import tool
from flowmill_app.window.forms.pickers import PickerLine
from flowmill_app.window.forms.suggestions import Suggestion, matching
from flowmill_app.window.forms.texts import EnlargeableEditor
from flowmill_app.window.widgets import ENTER_KEYS, ROOT, Index, button, pack, strip, tooltip

Entry = Mapping[str, Any]
Role = Qt.ItemDataRole
_TITLES = {"column": "Column", "name": "New name", "type": "Type", "format": "Format"}
_FIELDS = list(_TITLES)
# The pixels of each field but the first, which takes the rest.
_WIDTHS, _LARGE_WIDTHS = (72, 58, 50), (240, 110, 160)
# The room for a column's name in a panel of the usual width. Longer ones take two lines.
_NAME_PIXELS = 88
_DEFAULTS = {"keep": True, "name": "", "type": "", "format": ""}
_DATES = ("yyyy-mm-dd", "d mmm yyyy", "dd/mm/yyyy", "mm/dd/yyyy", "mmm yyyy")
_NUMBERS = ("#,##0", "#,##0.00", "0%", "0.0%", "$#,##0.00", "€#,##0.00", "£#,##0.00", "0;(0)")
_FORMATS: dict[str, Sequence[str]] = {
    **dict.fromkeys(NUMERIC, _NUMBERS),
    "date": _DATES,
    "datetime": ("yyyy-mm-dd hh:mm", *_DATES),
    "time": ("hh:mm", "h:mm AM/PM"),
    "duration": ("[h]:mm", "[h]:mm:ss"),
}


class _Columns(QAbstractTableModel):
    """The entries whose names match the search. It reports edits, and leaves them to the editor."""

    edited = Signal(int, str, object)  # The row, the field and its value.

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.entries: list[Entry] = []
        # The input's types, or None while they are unknown.
        self.types: Mapping[str, str] | None = None
        # The place among the entries of each row.
        self.places: list[int] = []
        self.is_locked = False

    def load(self, entries: list[Entry], search: str) -> None:
        names = (f"{entry['column']}\n{entry.get('name', '')}".casefold() for entry in entries)
        places = [place for place, name in enumerate(names) if search.casefold() in name]
        self.entries = entries
        if places != self.places:
            self.beginResetModel()
            self.places = places
            self.endResetModel()
        elif places:
            self.dataChanged.emit(self.index(0, 0), self.index(len(places) - 1, 3), [])

    def is_missing(self, entry: Entry) -> bool:
        return self.types is not None and entry["column"] not in self.types

    def type_at(self, row: int) -> str:
        entry = self.entries[self.places[row]]
        return entry.get("type") or (self.types or {}).get(entry["column"], "")

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.places)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(_FIELDS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        edit = Qt.ItemFlag.ItemIsEditable if index.column() else Qt.ItemFlag.ItemIsUserCheckable
        return super().flags(index) if self.is_locked else super().flags(index) | edit

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        is_title = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _TITLES[_FIELDS[section]] if is_title else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        entry, field = self.entries[self.places[index.row()]], _FIELDS[index.column()]
        own, is_kept = entry.get(field) or "", entry.get("keep", True)
        if role == Role.DisplayRole:
            return self.type_at(index.row()) if field == "type" else own
        if role == Role.EditRole:
            return own
        if role == Role.CheckStateRole and field == "column":
            return Qt.CheckState.Checked if is_kept else Qt.CheckState.Unchecked
        if role == Role.ToolTipRole:
            return tooltip("This column is no longer there." if self.is_missing(entry) else own)
        if role == Role.ForegroundRole and self.is_missing(entry):
            return theme.colours().error
        return (
            theme.colours().muted if role == Role.ForegroundRole and not (own and is_kept) else None
        )

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if role == Role.CheckStateRole:
            self.edited.emit(index.row(), "keep", Qt.CheckState(value) == Qt.CheckState.Checked)
        elif value != self.data(index, Role.EditRole):
            self.edited.emit(index.row(), _FIELDS[index.column()], value)
        return True


class _Choices(QStyledItemDelegate):
    """Offers the types, or the usual formats for a column's type."""

    def createEditor(
        self, parent: QWidget | None, option: QStyleOptionViewItem, index: Index
    ) -> QWidget:
        model = index.model()
        assert isinstance(model, _Columns)
        if _FIELDS[index.column()] == "format":
            return self._format_line(parent, model.type_at(index.row()))
        box = QComboBox(parent, maxVisibleItems=12)
        box.addItems(["", *get_args(TypeName)])
        box.view().setMinimumWidth(110)
        box.activated.connect(lambda: self._finish(box))
        return box

    def _format_line(self, parent: QWidget | None, kind: str) -> PickerLine:
        formats = [Suggestion(code, code) for code in (*_FORMATS.get(kind, ()), "General")]
        # Completing "0" to "0%" would store a format that nobody typed.
        line = PickerLine(lambda typed: matching(typed, formats), marks_first=False)
        line.setParent(parent)
        line.suggestions.taken.connect(lambda taken: self._take(line, taken.text))
        line.suggestions.declined.connect(lambda: self._finish(line))
        return line

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        # An open list ends the edit at Enter, and Qt would then commit an editor that is gone.
        is_enter = isinstance(event, QKeyEvent) and event.key() in ENTER_KEYS
        if is_enter and isinstance(editor, PickerLine) and editor.suggestions.is_open:
            return False
        return super().eventFilter(editor, event)

    def updateEditorGeometry(self, editor: QWidget, option: Any, index: Index) -> None:
        """Widen a format's field to the left, since its cell is too narrow to type in."""
        lacking = max(120 - option.rect.width(), 0) if isinstance(editor, PickerLine) else 0
        editor.setGeometry(option.rect.adjusted(-lacking, 0, 0, 0))

    def _take(self, line: PickerLine, text: str) -> None:
        line.setText(text)
        self._finish(line)

    def _finish(self, editor: QWidget) -> None:
        self.commitData.emit(editor)
        self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)


class _Grid(QTableView):
    """A table in which one click edits a cell, and keeps the selected rows that it lies in."""

    _is_opening = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        if not is_plain or not index.flags() & Qt.ItemFlag.ItemIsEditable:
            super().mousePressEvent(event)
            return
        flag, selection = QItemSelectionModel.SelectionFlag, self.selectionModel()
        row_alone = flag.ClearAndSelect | flag.Rows
        selection.setCurrentIndex(
            index, flag.NoUpdate if selection.isSelected(index) else row_alone
        )
        self._is_opening = True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        # A list that opened at the press would take the release for a choice.
        if not self._is_opening:
            super().mouseReleaseEvent(event)
            return
        self._is_opening = False
        self.edit(self.currentIndex())
        editor = self.indexWidget(self.currentIndex())
        if isinstance(editor, QComboBox):
            editor.showPopup()
        elif isinstance(editor, PickerLine):
            editor.open()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._is_opening:
            super().mouseMoveEvent(event)


class ColumnGrid(EnlargeableEditor):
    """An editor that lists every input column, and stores them all at the first edit."""

    def build(self) -> None:
        self._input: object = None
        # It lists the columns that the node makes, below the node's main settings.
        self._is_own = self.schema["x-column-grid"] == "own_columns"
        self.model, self.grid = _Columns(self), _Grid()
        self.model.edited.connect(self._change)
        self.grid.setModel(self.model)
        self.grid.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.grid.setProperty("role", "columns")
        self.grid.setTabKeyNavigation(False)
        self.grid.verticalHeader().hide()
        header = self.grid.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for section, width in enumerate(_LARGE_WIDTHS if self.is_large else _WIDTHS, 1):
            header.resizeSection(section, width)
        for field in ("type", "format"):
            self.grid.setItemDelegateForColumn(_FIELDS.index(field), _Choices(self.grid))
        self.search = QLineEdit(placeholderText="Find columns", clearButtonEnabled=True)
        self.search.setAccessibleName("Find columns")
        self.search.textChanged.connect(self._load)
        self.keep_all = QCheckBox(accessibleName="Keep all listed columns")
        self.keep_all.setToolTip("Tick or untick all the columns that are listed.")
        self.keep_all.clicked.connect(self._tick_listed)
        self.moves = {
            "top": tool("arrow-collapse-up", "Move to the top", lambda: self._move(-1, True)),
            "up": tool("arrow-up", "Move up", lambda: self._move(-1)),
            "down": tool("arrow-down", "Move down", lambda: self._move(1)),
            "end": tool("arrow-collapse-down", "Move to the end", lambda: self._move(1, True)),
        }
        self.forget = button("Forget the missing columns", self._forget_missing)
        tools = pack(
            strip(spacing=2, margins=(4, 0, 0, 0)),
            self.keep_all,
            (self.search, 1),
            *self.moves.values(),
        )
        if not self.is_large:
            self.grid.setFixedHeight(180 if self._is_own else 300)
            tools.addWidget(tool("arrow-expand", "Enlarge", self.enlarge))
        pack(self.box, tools, (self.grid, 1), self.forget)
        self.take_focus_in(self.grid)

    def focus(self) -> None:
        self.search.setFocus()

    def show_value(self, value: Any) -> None:
        self._input = None

    def show_surroundings(self) -> None:
        self.model.is_locked = self.state.read_only
        self.keep_all.setEnabled(not self.state.read_only)
        columns = (self.state.own_columns or None) if self._is_own else self.state.columns_at("")
        rule = self.state.get(("other_columns",))
        if self._input != (columns, rule):
            self._input = columns, rule
            types = {name: type_name(dtype) for name, dtype in (columns or {}).items()}
            self.model.types = None if columns is None else types
            self._load()

    def finish_typing(self) -> None:
        if open_cell := self.grid.indexWidget(self.grid.currentIndex()):
            self.grid.commitData(open_cell)

    def _load(self) -> None:
        """List the stored entries, and the other columns where the node would put them."""
        entries, columns = list(self.value or ()), self.model.types or {}
        listed = {entry["column"]: entry.get("keep", True) for entry in entries}
        rule = self.state.get(("other_columns",))
        # The place of the entry that the next column in place comes after.
        kept = (n for n, e in enumerate(entries) if listed[e["column"]] and e["column"] in columns)
        placed, after = list(enumerate(entries)), -1 if rule == "keep_in_place" else len(entries)
        for name in columns:
            if name not in listed:
                placed.append((after, _with({"column": name}, "keep", rule != "remove")))
            elif listed[name] and rule == "keep_in_place":
                after = next(kept)
        placed.sort(key=lambda pair: pair[0])
        self.model.load([entry for _, entry in placed], self.search.text())
        self.forget.setVisible(any(map(self.model.is_missing, entries)))
        shown = [self.model.entries[place] for place in self.model.places]
        self.keep_all.setChecked(all(entry.get("keep", True) for entry in shown))
        metrics, longest = self.fontMetrics(), max([*columns, *listed], key=len, default="")
        is_long = not self.is_large and metrics.horizontalAdvance(longest) > _NAME_PIXELS
        self.grid.verticalHeader().setDefaultSectionSize(
            2 * metrics.height() + 4 if is_long else metrics.height() + 9
        )

    def _store(self, entries: list[Entry]) -> None:
        self.enter(entries)
        self._load()

    def _selected(self) -> set[int]:
        spans = self.grid.selectionModel().selection()
        rows = (range(spans.at(n).top(), spans.at(n).bottom() + 1) for n in range(spans.count()))
        return {self.model.places[row] for span in rows for row in span}

    def _change(self, row: int, field: str, value: object) -> None:
        place, selected = self.model.places[row], self._selected()
        places = selected if place in selected and field != "name" else {place}
        self._set(places, field, value)

    def _tick_listed(self) -> None:
        self._set(set(self.model.places), "keep", self.keep_all.isChecked())

    def _set(self, places: set[int], field: str, value: object) -> None:
        entries = enumerate(self.model.entries)
        self._store([_with(entry, field, value) if n in places else entry for n, entry in entries])

    def _move(self, step: int, all_the_way: bool = False) -> None:
        entries, chosen = self.model.entries, self._selected()
        if not chosen:
            return
        order = list(range(len(entries)))
        if all_the_way:
            order.sort(key=lambda n: step * (n in chosen))
        else:
            for n in sorted(chosen, reverse=step > 0):
                if 0 <= n + step < len(order) and order[n + step] not in chosen:
                    order[n], order[n + step] = order[n + step], order[n]
        self._store([entries[n] for n in order])
        selection, index = QItemSelection(), self.model.index
        rows = [row for row, place in enumerate(self.model.places) if order[place] in chosen]
        for row in rows:
            selection.select(index(row, 0), index(row, len(_FIELDS) - 1))
        flag = QItemSelectionModel.SelectionFlag
        self.grid.selectionModel().setCurrentIndex(index(min(rows, default=0), 0), flag.NoUpdate)
        self.grid.selectionModel().select(selection, flag.ClearAndSelect)

    def _forget_missing(self) -> None:
        self._store([entry for entry in self.model.entries if not self.model.is_missing(entry)])


def fits_grid(value: Any) -> bool:
    """Tell whether a stored list has only plain entries, with no variable in them."""
    return isinstance(value, list) and all(
        isinstance(entry, dict)
        and isinstance(entry.get("column"), str)
        and all(isinstance(each, str | bool | None) for each in entry.values())
        for entry in value
    )


def _with(entry: Entry, field: str, value: object) -> Entry:
    others = {name: each for name, each in entry.items() if name != field}
    return others if value == _DEFAULTS[field] else {**others, field: value}
