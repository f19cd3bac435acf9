"""A list whose entries have settings of their own: conditions, sort keys, formulas."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QSizePolicy

from flowmill._util.messages import Location, Message
from flowmill.inspection.preview import Columns
from flowmill.sdk.settings_schema import Schema, applies
from flowmill_app.window import theme
from flowmill_app.window.forms.choices import ChoiceEditor, first_to_fill
from flowmill_app.window.forms.editor import LINE, Editor, discard_editors, tool
from flowmill_app.window.forms.field import Field, FieldMessage
from flowmill_app.window.forms.key_pairs import completions, likely_pairs, paired_fields
from flowmill_app.window.forms.scalars import SwitchEditor
from flowmill_app.window.widgets import (
    add_entry,
    button,
    discard,
    label,
    literal,
    pack,
    popup_menu,
    stack,
    strip,
    tooltip,
)

# A long list is shown this many rows at a time, so that one of 2,000 opens at once.
_PAGE = 15
_MOST_PAIRS = 3
# A suggestion wider than this would be clipped in the narrowest panel, so it takes two lines.
_PAIR_PIXELS = 250
_JOINING_WORDS = {"all": "and", "any": "or"}


def _needs_caption(field: Field, place: int) -> bool:
    """Tell whether a field needs a caption. The first few read as a sentence without one."""
    if field.editor.is_wide or isinstance(field.editor, SwitchEditor):
        return False
    is_filled = field.schema.get("default") not in (None, "")
    return place >= 3 or (is_filled and not isinstance(field.editor, ChoiceEditor))


class Row(QFrame):
    """The fields of one entry in a list."""

    def __init__(self, rows: RowsEditor, place: int) -> None:
        super().__init__(rows)
        self.setProperty("role", "card")
        self._rows, self.place, self._state = rows, place, rows.state
        self._schema: Schema = rows.schema["items"]
        self._location = at = (*rows.location, place)
        self._schemas: dict[Location, Schema] = {
            (*at, name): schema for name, schema in self._schema.get("properties", {}).items()
        } or {at: self._schema}
        self._fields_at: dict[Location, Field] = {}
        # Those on show.
        self.fields: list[Field] = []
        self._shows_advanced = False
        self._lines: list[list[tuple[Field, int]]] = []
        self._grid = QGridLayout()
        self._grid.setSpacing(4)
        for unit in range(LINE):
            self._grid.setColumnStretch(unit, 1)
        self.menu_button = tool("dots-vertical", f"More for row {place + 1}", self._show_menu)
        self.remove_button = tool("close", f"Remove row {place + 1}", lambda: rows.remove(place))
        line = pack(strip(spacing=0), (self._grid, 1))
        for each in (self.menu_button, self.remove_button):
            each.setFixedWidth(19)
            line.addWidget(each, 0, Qt.AlignmentFlag.AlignTop)
        self.note, self.joiner = FieldMessage(self), label(role="muted")
        pack(stack(self, margins=(5, 5, 2, 5)), line, self.note)

    @property
    def first_editor(self) -> Editor:
        return first_to_fill([field.editor for field in self.fields])

    def sync(self) -> None:
        shown = self.fields = [self._field(at) for at in self._schemas if self._is_shown(at)]
        for field in shown:
            field.sync()
        self._pack(shown)
        for field in self._fields_at.values():
            field.setVisible(field in shown)
        messages = [(field, message) for field in shown if (message := field.message())]
        whole = next((m for m in self._state.messages if m.setting == self._location), None)
        if messages and len(shown) > 1:
            field, message = messages[0]
            whole = Message(message.level, f"{field.title}: {message.text}")
        self.note.tell(whole or next((message for _, message in messages), None))
        for each in (self.menu_button, self.remove_button):
            each.setEnabled(not self._state.read_only)

    def _field(self, at: Location) -> Field:
        """Return the field at a location, creating it when it is first shown."""
        if at not in self._fields_at:
            field = self._fields_at[at] = Field(self._state, self._schemas[at], at, self)
            # A row with rows of its own is too long to read as a sentence.
            is_long = any("properties" in each.get("items", {}) for each in self._schemas.values())
            field.has_caption = is_long or _needs_caption(field, list(self._schemas).index(at))
            field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        return self._fields_at[at]

    def _is_shown(self, at: Location) -> bool:
        if "properties" not in self._schema:
            return True
        values, name = self._state.get(self._location) or {}, str(at[-1])
        is_advanced = self._schemas[at].get("x-advanced")
        if is_advanced and self._state.get(at) != self._schemas[at].get("default"):
            self._shows_advanced = True
        return applies(self._schema, name, values) and (self._shows_advanced or not is_advanced)

    def _pack(self, fields: list[Field]) -> None:
        lines: list[list[tuple[Field, int]]] = [[]]
        for field in fields:
            units = LINE if field.uses_variable else field.editor.units()
            if field.has_caption:
                is_long = len(field.title) > 9 or field.schema.keys() & {"enum", "format"}
                units = LINE if is_long else max(units, 6)
            if sum(taken for _, taken in lines[-1]) + units > LINE:
                lines.append([])
            lines[-1].append((field, units))
        if lines == self._lines:
            return
        self._lines, self._state.is_rebuilt = lines, True
        for field in self._fields_at.values():
            self._grid.removeWidget(field)
        # The fields that follow a caption at the start of a line begin at the same place.
        captions = [line[0][0].caption for line in lines if line[0][0].has_caption]
        widths = [self.fontMetrics().horizontalAdvance(caption.text()) for caption in captions]
        for caption in captions:
            caption.setMinimumWidth(max(widths))
        for number, line in enumerate(lines):
            start, spare = 0, LINE - sum(units for _, units in line)
            # Choices and switches keep their widths, and so line up from row to row.
            fixed = ChoiceEditor | SwitchEditor
            growing = [f for f, _ in line if not isinstance(f.editor, fixed)] or [line[0][0]]
            for field, units in line:
                extra = spare // (len(growing) - growing.index(field)) if field in growing else 0
                self._grid.addWidget(field, number, start, 1, units + extra)
                start, spare = start + units + extra, spare - extra

    def _show_menu(self) -> None:
        rows, place = self._rows, self.place
        menu = popup_menu(rows)
        add_entry(menu, "Move up", lambda: rows.move_row(place, -1), enabled=place > 0)
        is_last = place >= len(rows.items) - 1
        add_entry(menu, "Move down", lambda: rows.move_row(place, 1), enabled=not is_last)
        add_entry(menu, "Duplicate", lambda: rows.duplicate(place), enabled=bool(rows.items))
        if not self._shows_advanced and any(p.get("x-advanced") for p in self._schemas.values()):
            menu.addAction("More settings", self._unfold)
        variables = menu.addMenu("Take from a variable")
        for field in self.fields:
            can_switch = self._state.offers_variables or field.uses_variable
            action = add_entry(variables, field.title, field.switch_variable, enabled=can_switch)
            action.setCheckable(True)
            action.setChecked(field.uses_variable)
        menu.popup(self.menu_button.mapToGlobal(self.menu_button.rect().bottomLeft()))

    def _unfold(self) -> None:
        self._shows_advanced = True
        self._state.refresh_requested.emit()


class RowsEditor(Editor):
    """An editor that shows a list as rows, a page at a time."""

    is_wide = True

    def build(self) -> None:
        self.rows: list[Row] = []
        self.pair_buttons: list[QPushButton] = []
        self._first, self._pairs, self._paired_from = 0, list[tuple[str, str]](), object()
        self._offered: list[tuple[str, str]] = []
        self._paired_columns: list[Columns] = []
        # The place of the row that a suggestion would complete.
        self._open_row = 0
        self._rows_box, self._pairs_box = stack(), stack(spacing=0)
        self.add_button = self._flat("Add", "plus", self.add)
        self.add_button.setAccessibleName(f"Add to {self.title}")
        self.previous_button = tool("chevron-left", "Earlier rows", lambda: self._turn(-1))
        self.next_button = tool("chevron-right", "Later rows", lambda: self._turn(1))
        self._range = label(role="muted")
        line = pack(
            strip(), self.add_button, None, self.previous_button, self._range, self.next_button
        )
        pack(self.box, self._rows_box, self._pairs_box, line)
        # An empty row to start in, which is stored only once something is entered in it.
        main = next((p for p in self.state.schema["properties"].values() if "enum" not in p), None)
        is_new = main is self.schema and not self.state.values
        self._has_blank = bool(self.schema.get("minItems")) or is_new

    @property
    def items(self) -> list[Any]:
        return list(self.value or ())

    def add(self) -> None:
        items = self.items
        if items or not self.rows:
            self._first = len(items) // _PAGE * _PAGE
            blank = {} if "properties" in self.schema["items"] else ""
            self.state.put(self.location, [*items, blank])
        first = self.rows[-1].first_editor
        first.focus()
        # The list would hide the suggested pairs. It opens once the new row has its place.
        if not self._offered:
            QTimer.singleShot(0, first, first.offer)

    def remove(self, place: int) -> None:
        self._has_blank = bool(self.schema.get("minItems"))
        self._restructure([item for n, item in enumerate(self.items) if n != place])

    def move_row(self, place: int, step: int) -> None:
        items = self.items
        items.insert(place + step, items.pop(place))
        self._restructure(items)

    def duplicate(self, place: int) -> None:
        self._restructure([*self.items[: place + 1], *self.items[place:]])

    def shows_message_at(self, location: Location) -> bool:
        place = location[len(self.location) :][:1]
        return bool(place) and any(row.place == place[0] for row in self.rows)

    def show_surroundings(self) -> None:
        count = len(self.items)
        first = self._first = min(self._first, max(count - 1, 0) // _PAGE * _PAGE)
        visible = min(count - first, _PAGE) or int(self._has_blank)
        while self.rows and (len(self.rows) > visible or self.rows[0].place != first):
            gone = self.rows.pop()
            discard(gone.joiner)
            discard_editors(gone)
        while len(self.rows) < visible:
            self.rows.append(new_row := Row(self, first + len(self.rows)))
            new_row.joiner.setIndent(8)
            pack(self._rows_box, new_row.joiner, new_row)
        word = self._joining_word()
        for place, row in enumerate(self.rows):
            row.joiner.setText(word)
            row.joiner.setVisible(bool(place and word))
            row.sync()
            row.show()
        self.input = self.rows[0].first_editor.input if self.rows else self.add_button
        self.add_button.setEnabled(not self.state.read_only)
        self._range.setText(f"{first + 1:,} to {first + visible:,} of {count:,}")
        for each in (self.previous_button, self._range, self.next_button):
            each.setVisible(count > _PAGE)
        self._show_pairs()

    def _restructure(self, items: list[Any]) -> None:
        # Typing in a row is an undo step of its own.
        self.state.settled.emit()
        self.state.put(self.location, items)

    def turn_to(self, place: int) -> None:
        """Show the page that holds a row."""
        self._turn(place // _PAGE - self._first // _PAGE)

    def _turn(self, pages: int) -> None:
        self._first = max(self._first + pages * _PAGE, 0)
        self.state.refresh_requested.emit()

    def _joining_word(self) -> str:
        """Return "and" or "or" if the next setting chooses between all and any of the rows."""
        settings = self.state.schema["properties"]
        names = list(settings)
        after = names[names.index(self.location[0]) + 1 :][:1] if len(self.location) == 1 else []
        if after and set(settings[after[0]].get("enum", ())) == set(_JOINING_WORDS):
            return _JOINING_WORDS.get(str(self.state.get((after[0],))), "")
        return ""

    def _show_pairs(self) -> None:
        fields = paired_fields(self.schema["items"])
        if not fields:
            return
        if self._paired_from is not self.state.columns:
            self._paired_from = self.state.columns
            self._paired_columns = [self.state.columns_at(port) or {} for _, port in fields]
            self._pairs = likely_pairs(*self._paired_columns)
        entered = [tuple(item.get(name) for name, _ in fields) for item in self.items]
        self._open_row, fitting = completions(self._pairs, entered, self._paired_columns)
        self._offered = [] if self.state.read_only else fitting[:_MOST_PAIRS]
        while len(self.pair_buttons) < len(self._offered):
            place = len(self.pair_buttons)
            flat_button = self._flat(
                "", "lightbulb-on-outline", lambda place=place: self._pair(place)
            )
            flat_button.setStyleSheet("text-align: left")
            flat_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._pairs_box.addWidget(flat_button)
            self.state.is_rebuilt = True
            self.pair_buttons.append(flat_button)
        for place, each in enumerate(self.pair_buttons):
            each.setVisible(place < len(self._offered))
            if place < len(self._offered):
                words = "Use {} = {}".format(*self._offered[place])
                fits = self.fontMetrics().horizontalAdvance(words) < _PAIR_PIXELS
                each.setText(
                    literal(words if fits else "Use {}\n= {}".format(*self._offered[place]))
                )
                each.setToolTip(tooltip(words))

    def _pair(self, place: int) -> None:
        names = [name for name, _ in paired_fields(self.schema["items"])]
        pair = dict(zip(names, self._offered[place], strict=True))
        items = self.items or [{}]
        items[self._open_row] = {**items[self._open_row], **pair}
        self._restructure(items)

    def _flat(self, title: str, icon: str, clicked: Any) -> QPushButton:
        return button(title, clicked, flat=True, icon=theme.icon(icon, "accent"))
