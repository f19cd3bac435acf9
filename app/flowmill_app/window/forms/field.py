"""One setting in a form: its title, its editor or variable, and what is wrong with it."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from flowmill import Message
from flowmill._util.messages import Location
from flowmill.sdk.settings_schema import Schema, variable_in
from flowmill_app.window import theme
from flowmill_app.window.forms.editor import Editor, discard_editors, tool
from flowmill_app.window.forms.labels import detected_text, without_place
from flowmill_app.window.forms.scalars import RawEditor, SwitchEditor
from flowmill_app.window.forms.state import UNSET, FormState
from flowmill_app.window.widgets import label, pack, stack, strip, tooltip

_TITLE_WIDTH = 104


class FieldMessage(QWidget):
    """A message beside the field that it is about."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._icon, self.words = label(), label(wrap=True)
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._message: Message | None = None
        line = strip(self)
        line.addWidget(self._icon, 0, Qt.AlignmentFlag.AlignTop)
        line.addWidget(self.words, 1)
        self.hide()

    def tell(self, message: Message | None, keeps_place: bool = False) -> None:
        if message != self._message:
            self._message = message
            text = message.text if message else ""
            self.words.setText(text if keeps_place else without_place(text))
            self.setVisible(message is not None)
            if message:
                self._icon.setPixmap(theme.level_icon(message.level).pixmap(15, 15))


class Field(QWidget):
    """The holder of whichever editor suits a value. Without a title it is one cell of a row."""

    def __init__(
        self, state: FormState, schema: Schema, location: Location, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.state, self.schema, self.location = state, schema, location
        self.title: str = schema.get("title", "Value")
        self.caption = label(self.title, "muted")
        self.has_caption = False
        self.setToolTip(tooltip(schema.get("description", "")))
        self._before_variable: Any = UNSET
        self._judged: tuple[Any, type[Editor]] | None = None
        self.line = pack(strip(), self.caption)
        self.box = pack(stack(self), self.line)
        self.editor = self._make_editor()

    @property
    def uses_variable(self) -> bool:
        return variable_in(self.state.get(self.location)) is not None

    def switch_variable(self) -> None:
        if self.uses_variable:
            self.state.put(self.location, self._before_variable)
        else:
            value = self.state.get(self.location)
            self._before_variable = UNSET if value is None else value
            self.state.put(self.location, {"variable": next(iter(self.state.variables), "")})
        self.editor.focus()

    def sync(self) -> None:
        kind = self._editor_kind()
        is_being_mended = isinstance(self.editor, RawEditor) and self.editor.input.hasFocus()
        if kind is not type(self.editor) and not is_being_mended:
            self.line.removeWidget(self.editor)
            discard_editors(self.editor)
            self.editor = self._make_editor()
        self.arrange()
        self.editor.sync()
        self.editor.show()

    def arrange(self) -> None:
        self.caption.setVisible(self.has_caption or self.uses_variable)
        self.editor.prompt = "" if self.has_caption else self.title

    def message(self) -> Message | None:
        if self.editor.is_choosing():
            return None
        depth = len(self.location)
        about = (m for m in self.state.messages if m.setting[:depth] == self.location)
        mine = (m for m in about if not self.editor.shows_message_at(m.setting))
        guess = self.editor.guess
        remark = Message("info", guess.reason) if guess and guess.reason else None
        return self.editor.problem() or next(map(self._with_row, mine), remark)

    def _with_row(self, message: Message) -> Message:
        inner = message.setting[len(self.location) :]
        if len(inner) > 1 and isinstance(inner[0], int):
            return Message(message.level, f"Row {inner[0] + 1}: {message.text}")
        return message

    def _editor_kind(self) -> type[Editor]:
        value = self.state.get(self.location)
        # Judging a list means looking at each of its entries.
        if not self._judged or self._judged[0] is not value:
            self._judged = value, self.state.editor_for(self.schema, value, self.location)
        return self._judged[1]

    def _make_editor(self) -> Editor:
        editor = self._editor_kind()(self.state, self.schema, self.location, self)
        editor.setObjectName(".".join(map(str, self.location)))
        self.line.insertWidget(1, editor, 1)
        self.state.is_rebuilt = True
        return editor


class TitledField(Field):
    """A field with its title beside a small editor, or above a wide one."""

    def __init__(
        self, state: FormState, schema: Schema, location: Location, parent: QWidget
    ) -> None:
        super().__init__(state, schema, location, parent)
        self.caption.setProperty("role", "")
        self.caption.setWordWrap(True)
        self.caption.setFixedWidth(_TITLE_WIDTH)
        self._heading = label(self.title, "heading")
        self._title_above = label(self.title)
        self._about = label(schema.get("description", ""), "muted", wrap=True)
        self._switch = tool("variable", f"Take {self.title} from a variable", self.switch_variable)
        self._switch.setCheckable(True)
        self._head = pack(strip(), (self._heading, 1), (self._title_above, 1))
        self._switch_line = self.line
        self.line.addWidget(self._switch)
        self.note = FieldMessage(self)
        self.box.insertLayout(0, self._head)
        self.box.insertWidget(1, self._about)
        self.box.addWidget(self.note)

    def arrange(self) -> None:
        wide = self.editor.is_wide
        is_below = wide or self.editor.is_under_title
        self.caption.setVisible(not is_below and not isinstance(self.editor, SwitchEditor))
        self._heading.setVisible(wide)
        self._title_above.setVisible(is_below and not wide)
        self._about.setVisible(wide and bool(self._about.text()))
        self.box.setContentsMargins(0, 3 * wide, 0, 3 * wide)
        if (line := self._head if is_below else self.line) is not self._switch_line:
            self._switch_line.removeWidget(self._switch)
            line.addWidget(self._switch)
            self._switch_line = line
        self._switch.setVisible(self.state.offers_variables or self.uses_variable)
        self._switch.setChecked(self.uses_variable)
        self._switch.setEnabled(not self.state.read_only)

    def sync(self) -> None:
        super().sync()
        detected = None if self.editor.shows_detected() else self.editor.detected
        says_more = detected is not None and detected != self.editor.value
        hint = Message("info", f"Found: {detected_text(detected)}") if says_more else None
        if self.editor.value == " ":
            hint = Message("info", "The field holds a space.")
        self.note.tell(self.message() or hint)
