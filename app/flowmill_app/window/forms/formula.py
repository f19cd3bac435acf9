"""The formula editor: highlighting, completion, faults underlined as one types, and help."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QSyntaxHighlighter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from flowmill import Message, formula, pl
from flowmill.formula import FUNCTIONS, FormulaError, quote_column, quote_variable, tokens
from flowmill.formula.lexer import unquoted
from flowmill.inspection.formula_faults import names_made_before
from flowmill_app.window import theme
from flowmill_app.window.action_table import COMPLETE_KEYS
from flowmill_app.window.background import Background
from flowmill_app.window.forms.editor import tool
from flowmill_app.window.forms.suggestions import (
    Suggestion,
    Suggestions,
    column_suggestions,
    matching,
)
from flowmill_app.window.forms.texts import LongTextEditor, TextBox
from flowmill_app.window.widgets import ENTER_KEYS, label, pack, stack

_COLOURS = {
    "column": "Rows",
    "variable": "Charts",
    "text": "Sources",
    "number": "Exports",
    "function": "Columns",
    "keyword": "Columns",
    "comment": "Flow",
}


def _qt_place(text: str, place: int) -> int:
    """Convert a position in a text to Qt's, which counts an emoji as two characters."""
    return len(text[:place].encode("utf-16-le", "surrogatepass")) // 2


def function_at(text: str, place: int) -> str:
    """Name the innermost function whose name or brackets hold the cursor."""
    open_calls, name = [], ""
    for kind, start, end in tokens(text):
        if start >= place:
            break
        word = text[start:end]
        if word == "(":
            open_calls.append(name)
        elif word == ")" and open_calls:
            open_calls.pop()
        name = word.upper() if kind == "function" else ""
    return name or next(filter(None, reversed(open_calls)), "")


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        for kind, start, end in tokens(text):
            if kind in _COLOURS:
                first, last = _qt_place(text, start), _qt_place(text, end)
                self.setFormat(first, last - first, theme.section_colour(_COLOURS[kind]))


class _FormulaBox(TextBox):
    def __init__(self, lines: tuple[int, int] | None, editor: FormulaEditor) -> None:
        super().__init__(lines)
        self.suggestions, self._editor = Suggestions(self), editor
        theme.notifier().changed.connect(_Highlighter(self.document()).rehighlight)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return super().event(event)
        modifiers = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if self.suggestions.handles(event):
            pass
        elif event.key() in ENTER_KEYS and not modifiers and not self._editor.is_large:
            self.left.emit()
            self._editor.move_on()
        elif QKeySequence(event.keyCombination()) == QKeySequence(COMPLETE_KEYS):
            self._editor.complete(on_request=True)
        else:
            before = self.text(), self.textCursor().position()
            handled = super().event(event)
            if before[0] != self.text() and (
                event.text().isprintable() or self.suggestions.is_open
            ):
                self._editor.complete()
            elif before[1] != self.textCursor().position():
                self.suggestions.close()
            return handled
        event.accept()
        return True


class FormulaEditor(LongTextEditor):
    """A formula editor. Enter moves on, Shift+Enter starts a line, and Ctrl+Space completes."""

    lines = (2, 10)

    def make_box(self, lines: tuple[int, int] | None) -> TextBox:
        box = _FormulaBox(lines, self)
        self.suggestions = box.suggestions
        return box

    def build(self) -> None:
        super().build()
        self.fault: FormulaError | None = None
        self._checked: object = None
        self._checker = Background(self)
        self.help = label(role="muted", wrap=True)
        self.box.addWidget(self.help)
        self.help.hide()
        self.suggestions.taken.connect(self._take)
        self.text.cursorPositionChanged.connect(self._show_help)

    def add_tools(self) -> None:
        keys = QKeySequence(COMPLETE_KEYS).toString(QKeySequence.SequenceFormat.NativeText)
        name = f"Insert a column, variable or function ({keys})"
        insert = tool("function", name, lambda: self.complete(on_request=True))
        tools = pack(stack(spacing=0), insert)
        if not self.is_large:
            tools.addWidget(tool("arrow-expand", "Enlarge", self.enlarge))
        self.beside.addLayout(pack(tools, None))

    def show_value(self, value: Any) -> None:
        """Display the formula with the cursor at its end, where insertions then go."""
        super().show_value(value)
        with QSignalBlocker(self.text):
            self.text.moveCursor(QTextCursor.MoveOperation.End)

    def show_surroundings(self) -> None:
        super().show_surroundings()
        text, new_columns = self.text.text(), self._new_columns()
        inputs = self.state.columns_at(self.hints["port"])
        variables = {name: v.value for name, v in self.state.variables.items()}
        asked = (text, new_columns, inputs, variables)
        if asked == self._checked:
            return
        self._checked, values_in = asked, self.state.column_values
        sums_up = "group" in self.hints["only"]

        def check(_: object) -> FormulaError | None:
            # What cannot be known here is taken on trust; the node has the last word.
            is_known = inputs is not None and not sums_up
            unknown = [name for name in formula.columns_in(text) if name not in (inputs or {})]
            trusted = new_columns if is_known else [*new_columns, *unknown]
            columns = {**(inputs or {}), **dict.fromkeys(trusted, pl.Null())}
            values = {**dict.fromkeys(formula.variables_in(text)), **variables}
            if formula.check(text, columns, values, sums_up) is None:
                return None
            # Text without any value passes for any type.
            texts = (name for name in formula.columns_in(text) if columns.get(name) == pl.String)
            empty = {name: pl.Null() for name in texts if not values_in(name)}
            return formula.check(text, columns | empty, values, sums_up)

        if text.strip():
            self._checker.start(check, self._show_fault)
        else:
            self._checker.cancel()
            self._show_fault(None)

    def problem(self) -> Message | None:
        fault = self.fault
        return Message("error", f"{fault.what} {fault.remedy}".strip()) if fault else None

    def is_choosing(self) -> bool:
        return self.suggestions.is_open

    def complete(self, *, on_request: bool = False) -> None:
        if self.state.read_only:
            return
        self.text.setFocus()
        kind, start, _ = self._word()
        typed = self.text.text()[start : self._cursor()]
        new_columns = [
            Suggestion(name, name, "new column", "table-column") for name in self._new_columns()
        ]
        columns = [
            entry._replace(value=quote_column(entry.text))
            for entry in (*column_suggestions(self.state, self.hints["port"]), *new_columns)
        ]
        variables = [
            Suggestion(name, quote_variable(name), variable.origin, "variable")
            for name, variable in self.state.variables.items()
        ]
        functions = [
            Suggestion(name, f"{name}(", entry.help, "function")
            for name, entry in sorted(FUNCTIONS.items())
        ]
        items: list[Suggestion] = []
        if kind == "column":
            items = matching(typed[1:], columns)
        elif kind == "variable":
            items = matching(typed.lstrip("${"), variables)
        elif on_request or len(typed) > 1:
            items = matching(typed, [*columns, *variables, *functions])
        place = self.text.cursorRect()
        place.setLeft(0)
        place.setWidth(min(max(self.text.width(), 300), 480))
        self.suggestions.show(items, 0, place.adjusted(0, 0, 0, 4))

    def _new_columns(self) -> list[str]:
        state = self.state
        names = names_made_before(state.schema, state.values, self.location)
        if "group" not in self.hints["only"]:
            return names
        # The calculations come first. Only the node knows what it calls those without a name.
        calculations = state.get(("aggregations",)) or ()
        results = [name for name in state.own_columns if name not in state.offered_at("")]
        usual = results if len(results) >= len(calculations) else [""] * len(calculations)
        pairs = zip(calculations, usual, strict=False)
        return [*filter(None, (each.get("name") or name for each, name in pairs)), *names]

    def _cursor(self) -> int:
        units = self.text.text().encode("utf-16-le", "surrogatepass")
        return len(units[: 2 * self.text.textCursor().position()].decode("utf-16-le", "replace"))

    def _word(self) -> tuple[str, int, int]:
        """Return the kind of name that is being typed, and the span that a completion replaces."""
        text, cursor = self.text.text(), self._cursor()
        for kind, start, end in tokens(text[:cursor])[-1:]:
            word = text[start:end]
            if end < cursor:
                break
            if kind == "column" and unquoted(word) is None:
                rest, bracket, _ = text[cursor:].partition("]")
                is_inside = bracket and "[" not in rest
                return kind, start, cursor + len(rest) + 1 if is_inside else cursor
            if kind in ("name", "variable") or word == "$":
                return "name" if kind == "name" else "variable", start, cursor
        return "", cursor, cursor

    def _span(self, start: int, end: int) -> QTextCursor:
        text, cursor = self.text.text(), self.text.textCursor()
        cursor.setPosition(_qt_place(text, start))
        cursor.setPosition(_qt_place(text, end), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _take(self, suggestion: Suggestion) -> None:
        cursor = self._span(*self._word()[1:])
        cursor.insertText(str(suggestion.value))
        self.text.setTextCursor(cursor)

    def _show_help(self) -> None:
        text = ""
        if function := FUNCTIONS.get(function_at(self.text.text(), self._cursor())):
            text = (
                f"{function.signature}\n{function.help}\n{function.example} gives {function.result}"
            )
        if self.is_large and (problem := self.problem()):
            text = f"{problem.text}\n\n{text}".strip()
        self.help.setText(text)
        self.help.setVisible(bool(text))

    def _show_fault(self, fault: FormulaError | None) -> None:
        had_fault, self.fault = self.fault, fault
        marks: list[Any] = []
        if fault:
            mark: Any = QTextEdit.ExtraSelection()
            start = max(min(fault.start, len(self.text.text()) - 1), 0)
            mark.cursor = self._span(start, max(fault.end, start + 1))
            mark.format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            mark.format.setUnderlineColor(theme.colours().error)
            mark.format.setBackground(theme.colours().error_soft)
            marks.append(mark)
        self.text.setExtraSelections(marks)
        if self.is_large:
            self._show_help()
        if fault or had_fault:
            self.state.refresh_requested.emit()
