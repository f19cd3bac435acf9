"""A form for any settings schema."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLayout, QLineEdit, QToolButton, QWidget

from flowmill._util.messages import Location
from flowmill.sdk.settings_schema import Schema, applies, variable_in
from flowmill_app.window import theme
from flowmill_app.window.forms import choices, picked_lists, pickers, scalars, texts
from flowmill_app.window.forms.cells import CellsEditor
from flowmill_app.window.forms.column_grid import ColumnGrid, fits_grid
from flowmill_app.window.forms.editor import Editor
from flowmill_app.window.forms.field import TitledField
from flowmill_app.window.forms.formula import FormulaEditor
from flowmill_app.window.forms.input_picker import InputPicker
from flowmill_app.window.forms.rows import RowsEditor
from flowmill_app.window.forms.state import FormState
from flowmill_app.window.forms.value_ticks import ValueTicks
from flowmill_app.window.widgets import pack, stack

# By the kind in a setting's `Editor` hint: the editor of one text, and of a list of them.
EDITORS: dict[str, type[Editor]] = {
    "column": pickers.ColumnPicker,
    "formula": FormulaEditor,
    "choice": pickers.NodeChoicePicker,
    "connection": pickers.ConnectionPicker,
    "cells": CellsEditor,
    **dict.fromkeys(("input_file", "output_file", "folder"), pickers.PathPicker),
    **dict.fromkeys(("template", "text", "sql", "python"), texts.LongTextEditor),
}
_LIST_EDITORS: dict[str, type[Editor]] = {
    "column": picked_lists.ColumnList,
    "choice": picked_lists.NodeChoiceList,
}
# By a setting's "x-suggests", which unlike an `Editor` hint says nothing about what it holds.
_SUGGESTING: dict[str, type[Editor]] = {
    "columns": pickers.NamePicker,
    "own_columns": pickers.NamePicker,
    "inputs": InputPicker,
    "column_values": pickers.ValuePicker,
}
_BY_TYPE: dict[str, type[Editor]] = {
    "string": scalars.TextEditor,
    "integer": scalars.NumberEditor,
    "number": scalars.NumberEditor,
}


def editor_for(schema: Schema, value: Any, location: Location) -> type[Editor]:
    kind = schema.get("type", "")
    if variable_in(value) is not None:
        return pickers.VariablePicker
    if schema.get("x-column-grid") and fits_grid(value):
        return ColumnGrid
    if kind == "array" and "items" in schema:
        fits = value is None or isinstance(value, list)
        if fits and schema.get("x-suggests") == "column_values" and _are_plain(value or []):
            return ValueTicks
        return _list_editor(schema["items"], value or []) if fits else scalars.RawEditor
    if isinstance(value, list | dict) or kind in ("array", "object"):
        return scalars.RawEditor
    if kind == "boolean" and not schema.get("x-nullable") and not isinstance(value, str):
        return scalars.SwitchEditor
    if kind == "boolean" or "enum" in schema:
        # A list's row has no room for buttons.
        has_buttons = len(location) == 1 and choices.fits_buttons(schema, value)
        return choices.ChoiceButtons if has_buttons else choices.ChoiceEditor
    hinted = EDITORS.get(schema.get("x-editor", {}).get("kind"))
    suggesting = _SUGGESTING.get(schema.get("x-suggests", ""))
    return hinted or suggesting or _BY_TYPE.get(kind, scalars.TextEditor)


def _are_plain(items: list[Any]) -> bool:
    return all(isinstance(each, str | int | float) for each in items)


def _list_editor(item: Schema, items: list[Any]) -> type[Editor]:
    if "properties" in item:
        return RowsEditor if all(isinstance(each, dict) for each in items) else scalars.RawEditor
    if not all(isinstance(i, str | int | float) and i != "" and "\n" not in str(i) for i in items):
        return RowsEditor
    if "x-editor" in item:
        are_texts = all(isinstance(each, str) for each in items)
        return _LIST_EDITORS.get(item["x-editor"]["kind"], RowsEditor) if are_texts else RowsEditor
    if "enum" in item:
        return picked_lists.PickedList
    return texts.LinesEditor if item.get("type") in _BY_TYPE else RowsEditor


class SettingsForm(QWidget):
    """A form that shows stored values as they are, and changes only those that are edited.

    Tell it about columns, variables and messages through `state`, then call `refresh`.
    """

    changed = Signal()
    # Enter has led to this editor, which may be out of sight.
    reached = Signal(QWidget)

    def __init__(
        self, schema: Schema, values: Mapping[str, Any], parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.state = FormState(self, {"properties": {}, **schema}, values, editor_for)
        self._fields: dict[str, TitledField] = {}
        self._is_refreshing = False
        self._before: list[QWidget] = []
        self.more = QToolButton(autoRaise=True, checkable=True)
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.more.setStyleSheet("QToolButton:checked:!hover { background: transparent }")
        self.more.toggled.connect(self.refresh)
        self._plain, self._advanced = stack(spacing=6), stack(spacing=6)
        pack(stack(self, 6), self._plain, self.more, self._advanced, (None, 1))
        self.state.edited.connect(self._on_edit)
        self.state.left.connect(self._move_on)
        self.state.settled.connect(self.refresh)
        self.state.refresh_requested.connect(self.refresh)
        self.refresh()

    def values(self) -> dict[str, Any]:
        return dict(self.state.values)

    def set_values(self, values: Mapping[str, Any]) -> None:
        self.state.values = dict(values)
        self.refresh()

    def editor(self, *location: str | int) -> Editor:
        """Return the editor of a setting, such as `editor("by", 0, "column")`."""
        editor = self.findChild(Editor, ".".join(map(str, location)))
        if editor is None:
            raise KeyError(location)
        return editor

    def shows(self, location: Location) -> bool:
        field = self._fields.get(str(location[0])) if location else None
        return field is not None and not field.isHidden()

    def finish_typing(self) -> None:
        for editor in self.findChildren(Editor):
            if editor.objectName() or editor.window() is not self.window():
                editor.finish_typing()

    def refresh(self) -> None:
        # Hiding a field that has the focus settles it, which asks for a refresh.
        if not self._is_refreshing:
            self._is_refreshing = True
            try:
                self._sync()
            finally:
                self._is_refreshing = False

    def _sync(self) -> None:
        state, settings = self.state, self.state.schema["properties"]
        used = [name for name in settings if applies(state.schema, name, state.values)]
        used = [n for n in used if state.get((n,)) or not settings[n].get("x-hidden-if-empty")]
        advanced = [name for name in used if settings[name].get("x-advanced")]
        # With nothing else to show, there is nothing to gain from folding.
        can_fold = 0 < len(advanced) < len(used)
        is_open = self.more.isChecked() or not can_fold
        for name in settings:
            is_shown = name in used and (is_open or name not in advanced)
            if is_shown:
                (self._fields.get(name) or self._add(name)).sync()
            if name in self._fields:
                self._fields[name].setVisible(is_shown)
        changed = sum(state.get((name,)) != settings[name].get("default") for name in advanced)
        self.more.setText("More settings" + (f" ({changed} changed)" if changed else ""))
        self.more.setIcon(theme.icon("chevron-down" if is_open else "chevron-right", "muted"))
        self.more.setVisible(can_fold)
        if state.is_rebuilt:
            state.is_rebuilt = False
            self._order_tabs()

    def follow_in_tab_order(self, widget: QWidget) -> None:
        self._before = [widget]
        self._order_tabs()

    def _order_tabs(self) -> None:
        # The small buttons beside fields come last, so that Tab goes from field to field.
        stops = sorted(_tab_stops(self.layout()), key=_is_icon_button)
        for first, second in itertools.pairwise([*self._before, *stops]):
            self.setTabOrder(first, second)

    def _move_on(self, editor: object, by_click: bool) -> None:
        """Focus the next field to type in. After a click, only if no other field comes first."""
        assert isinstance(editor, Editor)
        by_input = {e.input: e for e in self.findChildren(Editor) if not isinstance(e, RowsEditor)}
        shown = [by_input[w] for w in _tab_stops(self.layout()) if w in by_input and w.isVisible()]
        later = shown[shown.index(editor) + 1 :] if editor in shown else []
        if target := next((e for e in (later[:1] if by_click else later) if e.takes_typing), None):
            target.input.setFocus(Qt.FocusReason.TabFocusReason)
            if not by_click:
                self.reached.emit(target)
            elif len(target.location) > 1 and target.location[:-1] == editor.location[:-1]:
                target.offer()

    def _add(self, name: str) -> TitledField:
        """Create a setting's field, when it is first shown."""
        settings = self.state.schema["properties"]
        box = self._advanced if settings[name].get("x-advanced") else self._plain
        earlier = itertools.takewhile(lambda setting: setting != name, settings)
        place = sum(box.indexOf(self._fields[n]) >= 0 for n in earlier if n in self._fields)
        field = self._fields[name] = TitledField(self.state, settings[name], (name,), self)
        box.insertWidget(place, field)
        return field

    def focus_first(self) -> None:
        if shown := [name for name in self.state.schema["properties"] if self.shows((name,))]:
            choices.first_to_fill([self._fields[name].editor for name in shown]).focus()

    def focus_setting(self, location: Location) -> Editor | None:
        """Unfold the field of a setting, and focus the editor that is nearest to `location`."""
        if location and self.state.schema["properties"].get(location[0], {}).get("x-advanced"):
            self.more.setChecked(True)
        if not self.shows(location):
            self.focus_first()
            return None
        editor = self.editor(location[0])
        if isinstance(editor, RowsEditor) and len(location) > 1 and isinstance(location[1], int):
            editor.turn_to(location[1])
        for depth in range(2, len(location) + 1):
            editor = self.findChild(Editor, ".".join(map(str, location[:depth]))) or editor
        editor.focus()
        if isinstance(editor.input, QLineEdit):
            editor.input.selectAll()
        return editor

    def _on_edit(self) -> None:
        self.refresh()
        self.changed.emit()


def _is_icon_button(widget: QWidget) -> bool:
    return isinstance(widget, QToolButton) and not widget.text()


def _tab_stops(layout: QLayout | None) -> Iterator[QWidget]:
    for item in map(layout.itemAt, range(layout.count())) if layout else ():
        widget = item.widget() if item else None
        if widget and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield widget
        elif item:
            yield from _tab_stops(widget.layout() if widget else item.layout())
