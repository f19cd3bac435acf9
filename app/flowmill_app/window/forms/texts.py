"""Editors of several lines: plain text, code, and a list with an entry on each line."""

from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFocusEvent, QFontDatabase, QKeyEvent, QResizeEvent, QTextDocument
from PySide6.QtWidgets import (
    QDialog,
    QPlainTextDocumentLayout,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from flowmill._util.messages import Location
from flowmill.sdk.settings_schema import Schema
from flowmill_app.window.forms.editor import Editor, tool
from flowmill_app.window.forms.scalars import number_or_text
from flowmill_app.window.forms.state import FormState
from flowmill_app.window.widgets import ENTER_KEYS, button, pack, row, strip

_LIKE_A_LINE = """
TextBox { background: palette(base); border: 1px solid palette(mid); border-radius: 4px }
TextBox:focus { border-color: palette(highlight) }
"""


class TextBox(QPlainTextEdit):
    """A text box that grows between two numbers of lines, or without them fills its place."""

    typed = Signal(str)
    left = Signal()

    def __init__(self, lines: tuple[int, int] | None) -> None:
        super().__init__(tabChangesFocus=True)
        self._lines, self._text = lines, ""
        self.setStyleSheet(_LIKE_A_LINE)
        # PySide would never free Qt's own layout once its signal is connected.
        document = QTextDocument(self)
        document.setDocumentLayout(layout := QPlainTextDocumentLayout(document))
        self.setDocument(document)
        layout.documentSizeChanged.connect(self._fit)
        self.textChanged.connect(self._announce)
        self._fit()

    def use_code_font(self) -> None:
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setStyleHint(font.StyleHint.Monospace)
        font.setPointSizeF(self.font().pointSizeF())
        self.setFont(font)
        self._fit()

    def text(self) -> str:
        """Return the text with its no-break spaces, which `toPlainText` would replace."""
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    def set_text(self, text: str) -> None:
        with QSignalBlocker(self):
            self.setPlainText(text)
        self._text = self.text()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.left.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _announce(self) -> None:
        # Highlighting counts as a change of text for Qt.
        if (text := self.text()) != self._text:
            self._text = text
            self.typed.emit(text)

    def _fit(self) -> None:
        if self._lines:
            least, most = self._lines
            lines = min(max(int(self.document().size().height()), least), most)
            self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 13)


class _CodeBox(TextBox):
    """A text box in which Enter keeps the indentation and Tab indents at the start of a line."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            is_plain = not event.modifiers() and not self.isReadOnly()
            cursor = self.textCursor()
            before = cursor.block().text()[: cursor.positionInBlock()]
            if is_plain and event.key() in ENTER_KEYS:
                self.insertPlainText("\n" + before[: len(before) - len(before.lstrip())])
                return True
            # Tab on its way through the form meets the cursor at the very start, and goes on.
            indents = cursor.position() and not before.strip() and not cursor.hasSelection()
            if is_plain and event.key() == Qt.Key.Key_Tab and indents:
                self.insertPlainText("    ")
                return True
        return super().event(event)


class EnlargeableEditor(Editor):
    """An editor that can open a large copy of itself on the same value."""

    is_wide = True

    def __init__(
        self,
        state: FormState,
        schema: Schema,
        location: Location,
        parent: QWidget | None = None,
        *,
        is_large: bool = False,
    ) -> None:
        self.is_large = is_large
        super().__init__(state, schema, location, parent)

    def enlarge(self) -> None:
        dialog = QDialog(self)
        dialog.setWindowTitle(self.title)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        large = type(self)(self.state, self.schema, self.location, is_large=True)
        pack(QVBoxLayout(dialog), (large, 1), row(None, button("Done", dialog.accept, "primary")))
        large.sync()
        self.state.edited.connect(large.sync)
        dialog.finished.connect(large.finish_typing)
        dialog.finished.connect(self.state.settled)
        dialog.resize(820, 540)
        dialog.open()
        large.focus()


class LongTextEditor(EnlargeableEditor):
    """An editor of a template, a query or a script."""

    lines = (4, 14)
    takes_typing = True

    def make_box(self, lines: tuple[int, int] | None) -> TextBox:
        is_code = self.hints["kind"] in ("sql", "python")
        return _CodeBox(lines) if is_code else TextBox(lines)

    def build(self) -> None:
        # Most templates are one line, such as a mail's subject.
        lines = (1, 14) if self.hints["kind"] == "template" else self.lines
        self.text = self.make_box(None if self.is_large else lines)
        self.text.use_code_font()
        self.text.typed.connect(self.enter_text)
        self.text.left.connect(self.state.settled)
        self.beside = pack(strip(spacing=0), (self.text, 1))
        self.box.addLayout(self.beside, 1)
        self.add_tools()
        self.take_focus_in(self.text)

    def select_prefilled(self) -> None:
        """Leave a script or a query as it is, since it is there to be added to."""
        if self.hints["kind"] not in ("sql", "python"):
            super().select_prefilled()

    def add_tools(self) -> None:
        if not self.is_large:
            enlarge = tool("arrow-expand", "Enlarge", self.enlarge)
            self.beside.addWidget(enlarge, 0, Qt.AlignmentFlag.AlignTop)

    def show_value(self, value: Any) -> None:
        self.text.set_text("" if value is None else str(value))

    def show_surroundings(self) -> None:
        if self.text.isReadOnly() != self.state.read_only:
            self.text.setReadOnly(self.state.read_only)
        self.text.setPlaceholderText(self.prompt)


class LinesEditor(Editor):
    """An editor of a list, with one entry on each line."""

    is_wide = True
    takes_typing = True

    def build(self) -> None:
        self.text = TextBox((1, 8))
        self.text.typed.connect(self._typed)
        self.text.left.connect(self.state.settled)
        self.box.addWidget(self.text)
        self.take_focus_in(self.text)

    def show_value(self, value: Any) -> None:
        self.text.set_text("\n".join(map(str, value or ())))

    def show_surroundings(self) -> None:
        super().show_surroundings()
        prompt = f"{self.prompt}, one per line" if self.prompt else "One per line"
        self.text.setPlaceholderText(prompt)

    def _typed(self, text: str) -> None:
        entry = str if self.schema["items"].get("type") == "string" else number_or_text
        self.enter([entry(line) for line in text.split("\n") if line], typing=True)
