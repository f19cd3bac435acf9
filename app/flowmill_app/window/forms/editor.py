"""What every editor of a setting has in common."""

from collections.abc import Callable
from typing import Any, ClassVar

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence, QTextDocument
from PySide6.QtWidgets import (
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from flowmill import Message
from flowmill._util.messages import Location
from flowmill.sdk.settings_schema import Schema
from flowmill_app.window.forms.state import UNSET, FormState, Guess
from flowmill_app.window.widgets import ENTER_KEYS, discard, icon_button, stack

# A list's row is laid out on lines of this many units.
LINE = 12
# A unit's width in a panel of the usual width.
_UNIT_PIXELS = 23
# Coming back from a list or from another window is no arrival in a field.
_ARRIVALS = (
    Qt.FocusReason.TabFocusReason,
    Qt.FocusReason.BacktabFocusReason,
    Qt.FocusReason.OtherFocusReason,
)


class Editor(QWidget):
    """The base class of editors. Subclasses implement `build` and `show_value`."""

    # Takes a line of its own, under its title.
    is_wide: ClassVar[bool] = False
    # Is too long to stand beside its title, but is no section of the form as a wide one is.
    is_under_title = False
    # Enter stops at such editors, and passes over choices and switches.
    takes_typing: ClassVar[bool] = False

    def __init__(
        self, state: FormState, schema: Schema, location: Location, parent: QWidget | None = None
    ) -> None:
        # Giving a finished widget its parent would style all that is in it once more.
        super().__init__(parent)
        self.state, self.schema, self.location = state, schema, location
        self.title: str = schema.get("title", "Value")
        self.hints: dict[str, Any] = (schema.get("items") or schema).get("x-editor", {})
        # What an empty field says.
        self.prompt = ""
        self._shown: Any = UNSET
        # The widget that takes the keys.
        self.input: QWidget = self
        self.box = stack(self)
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def show_value(self, value: Any) -> None:
        """Display a value that came from elsewhere than the user's typing in this editor."""

    def show_surroundings(self) -> None:
        """Follow a change in the columns, variables, other settings or detected values."""
        self.setEnabled(not self.state.read_only)

    def finish_typing(self) -> None:
        """Store text that is typed but not yet a part of the value."""

    def problem(self) -> Message | None:
        """Return an error that the editor itself can see in its value."""
        return None

    def is_choosing(self) -> bool:
        """Tell whether suggestions are open, in which case a half-typed name is no error."""
        return False

    def shows_message_at(self, location: Location) -> bool:
        """Tell whether one of the editor's rows shows the messages about this location."""
        return False

    def shows_detected(self) -> bool:
        return False

    def units(self) -> int:
        return LINE if self.is_wide else 5

    def units_for(self, text: str, other_pixels: int) -> int:
        """Count the layout units that a text needs, beside an icon or an arrow."""
        pixels = self.fontMetrics().horizontalAdvance(text) + other_pixels
        return min(LINE, -(-pixels // _UNIT_PIXELS))

    @property
    def value(self) -> Any:
        return self.state.get(self.location)

    @property
    def detected(self) -> Any:
        """The value that the node detected for a setting left at its default, or None."""
        name = self.location[0]
        is_left = len(self.location) == 1 and self.value == self.schema.get("default")
        return self.state.detected.get(str(name)) if is_left else None

    @property
    def guess(self) -> Guess | None:
        """The guess that this editor still holds, if any."""
        guess = self.state.guesses.get(self.location)
        return guess if guess and guess.value == self.value else None

    def sync(self) -> None:
        if (value := self.value) != self._shown:
            self._shown = value
            self.show_value(value)
        self.show_surroundings()

    def enter(self, value: Any, *, typing: bool = False) -> None:
        """Store a value that the editor already displays."""
        self._shown = self.schema.get("default") if value is UNSET else value
        self.state.put(self.location, value, typing=typing)

    def enter_text(self, text: str, *, typing: bool = True) -> None:
        empty = None if self.schema.get("x-nullable") else "" if "default" in self.schema else UNSET
        self.enter(text or empty, typing=typing)

    def take_focus_in(self, widget: QWidget) -> None:
        widget.setAccessibleName(self.title)
        # Above a wide editor, the description is on show already.
        if not self.is_wide or len(self.location) > 1:
            widget.setAccessibleDescription(self.schema.get("description", ""))
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, widget.sizePolicy().verticalPolicy())
        self.input = widget
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.gotFocus():
            if event.reason() == Qt.FocusReason.MouseFocusReason:
                # The click has yet to place the cursor, which would undo the selection.
                QTimer.singleShot(0, self, self.select_prefilled)
            elif event.reason() in _ARRIVALS:
                self.select_prefilled()
        elif isinstance(event, QKeyEvent):
            if event.type() == QEvent.Type.ShortcutOverride:
                return _is_for_the_window(watched, event)
            is_enter = event.type() == QEvent.Type.KeyPress and event.key() in ENTER_KEYS
            if is_enter and not self.takes_typing and not self.is_wide:
                self.move_on()
        return False

    def select_prefilled(self) -> None:
        """Select a text that the user did not enter, so that typing replaces it."""
        is_prefilled = self.guess or self.value == self.schema.get("default")
        if is_prefilled and isinstance(self.input, QLineEdit | QPlainTextEdit):
            self.input.selectAll()

    def move_on(self, *, by_click: bool = False) -> None:
        """Pass the focus to the field that the user will want next."""
        self.state.left.emit(self, by_click)

    def offer(self) -> None:
        """Open the list to choose from, if a choice is what the empty field needs."""

    def focus(self) -> None:
        """Focus the input. A focus proxy would add the editor itself to the Tab order."""
        self.input.setFocus()


def _is_for_the_window(field: QObject, event: QKeyEvent) -> bool:
    """Tell whether a key is Undo or Redo while the field has no typing to undo or redo."""
    typing = field.document() if isinstance(field, QPlainTextEdit) else field
    if not isinstance(typing, QLineEdit | QTextDocument):
        return False
    return (event.matches(QKeySequence.StandardKey.Undo) and not typing.isUndoAvailable()) or (
        event.matches(QKeySequence.StandardKey.Redo) and not typing.isRedoAvailable()
    )


def tool(icon: str, name: str, clicked: Callable[[], object]) -> QToolButton:
    button = icon_button(icon, name, clicked)
    button.setFixedSize(22, 24)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def discard_editors(holder: QWidget) -> None:
    """Delete a widget, and unname its editors at once so that the form no longer finds them."""
    for editor in [holder, *holder.findChildren(Editor)]:
        editor.setObjectName("")
    discard(holder)
