"""Shows a node's messages, its log, and the explanation of a missing result."""

import datetime as dt
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy, QWidget

from flowmill import Message, counted
from flowmill.planning.view import Status
from flowmill_app.window import theme
from flowmill_app.window.forms.labels import without_place
from flowmill_app.window.widgets import button, gravest_first, label, pack, pile, row, tooltip

_LONGEST_DETAIL = 700


def log_text(status: Status) -> str:
    lines = [f"State: {status.state}"]
    if result := status.result:
        started = dt.datetime.fromtimestamp(result.started)
        lines += [f"Started: {started:%Y-%m-%d %H:%M:%S}", f"Took: {result.seconds:.3f} s"]
    if status.reused:
        lines.append(f"Reused: {status.reused}")
    lines += [f'Output "{port}": {counted(rows, "row")}' for port, rows in status.rows.items()]
    messages = [f"{m.level.capitalize()}: {m.text}" for m in gravest_first(status.messages)]
    sections = (lines, messages, status.result.log if status.result else ())
    return "\n\n".join("\n".join(section) for section in sections if section)


class _OneLine(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class MessageBar(QFrame):
    """A line of messages above the rows. Its height is fixed, so that the rows do not jump."""

    more_requested = Signal()
    execute_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._icon, self.heading, self.text = QLabel(), label(role="heading"), _OneLine()
        self.more = button("", self.more_requested.emit, flat=True)
        self.execute = button("Execute to here", self.execute_requested.emit)
        parts = self._icon, self.heading, (self.text, 1), self.more, self.execute
        self.setLayout(row(*parts, margins=(8, 0, 6, 0)))
        self.setFixedHeight(self.execute.sizeHint().height() + 4)
        self.hide()

    def tell(
        self, messages: Sequence[Message], heading: str = "", can_execute: bool = False
    ) -> None:
        self.setVisible(bool(messages))
        if not messages:
            return
        first, *others = gravest_first(messages)
        is_plain = first.level == "info"
        icon = theme.icon("eye-outline", "accent") if heading and is_plain else None
        self._icon.setPixmap((icon or theme.level_icon(first.level)).pixmap(16, 16))
        self.heading.setText(heading)
        self.heading.setVisible(bool(heading))
        self.text.setText(" ".join(without_place(first.text)[:_LONGEST_DETAIL].split()))
        self.setToolTip(tooltip("\n".join(m.text[:_LONGEST_DETAIL] for m in (first, *others[:9]))))
        self.more.setText(f"{len(others)} more")
        self.more.setVisible(bool(others) and not heading)
        self.execute.setVisible(can_execute)
        role = "" if is_plain and not heading else first.level
        if role != self.property("role"):
            self.setProperty("role", role)
            self.style().polish(self)


class EmptyState(QWidget):
    """The explanation that is shown in place of a result."""

    execute_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._icon, self.heading = QLabel(), label(role="heading", wrap=True)
        self.detail = label(role="muted", wrap=True)
        self.detail.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.execute = button("Execute to here", self.execute_requested.emit)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(layout := pile(None, margins=(32, 4, 32, 4)))
        for widget in (self._icon, self.heading, self.detail):
            widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(widget)
        pack(layout, row(None, self.execute, None), None)

    def tell(
        self, heading: str, detail: str = "", state: str = "", can_execute: bool = False
    ) -> None:
        icon = theme.state_icon(state) if state else theme.icon("table-large", "disabled")
        self._icon.setPixmap(icon.pixmap(24, 24))
        self.heading.setText(heading)
        is_long = len(detail) > _LONGEST_DETAIL
        self.detail.setText(f"{detail[:_LONGEST_DETAIL]}… (see Log)" if is_long else detail)
        self.detail.setVisible(bool(detail))
        self.execute.setVisible(can_execute)
