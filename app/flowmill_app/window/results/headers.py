"""The grid's headers: row numbers, and each column's name, type, order and profile."""

from collections.abc import Collection, Mapping, Sequence

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFont,
    QFontMetrics,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QApplication, QHeaderView, QStyle, QToolTip

from flowmill import counted
from flowmill.inspection.new_columns import Changes
from flowmill.inspection.profiles import Profile
from flowmill_app.window import theme
from flowmill_app.window.results import profile_painter
from flowmill_app.window.results.cells import PADDING, RIGHT, one_line
from flowmill_app.window.results.pages import VisibleRowsModel
from flowmill_app.window.results.profile_painter import facts, paint_line, paint_profile, short
from flowmill_app.window.results.view_state import Filter, SortKey
from flowmill_app.window.widgets import tooltip

_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
_ICON = 16
# The width of the menu's and the sorting's buttons, which stand at the right of the two lines.
_BUTTON = _ICON + PADDING + 2
_SORT_TIP = "Sort by this column. Click again to reverse. Shift+click adds it to break ties."
_SELECT_TIP = "Click to select. Ctrl+click or Shift+click selects more. Double-click to rename."


class RowHeader(QHeaderView):
    """The header that shows row numbers."""

    def __init__(self, model: VisibleRowsModel) -> None:
        super().__init__(Qt.Orientation.Vertical, sectionsClickable=True)
        self._model = model
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setDefaultSectionSize(self.fontMetrics().height() + 7)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def fit(self, rows: int) -> None:
        widest = f"{max(rows, 100):,}"
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 2 * PADDING + 2)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        colours = theme.colours()
        painter.fillRect(rect, colours.window)
        painter.setPen(colours.muted)
        number = self._model.headerData(section, Qt.Orientation.Vertical)
        painter.drawText(rect.adjusted(0, 0, -PADDING, 0), RIGHT, number or "")


class ColumnHeader(QHeaderView):
    """The header that shows each column's name, type and profile."""

    menu_requested = Signal(int, QPoint)
    sort_requested = Signal(int, Qt.KeyboardModifier)
    clicked_with = Signal(int, Qt.KeyboardModifier)
    # Follows the `clicked_with` of its first click.
    double_clicked = Signal(int)
    # A part of a profile was clicked.
    filter_requested = Signal(Filter)
    # A column was dragged from one place to another.
    column_moved = Signal(int, int)
    # A drag has gone this many pixels beyond the left (negative) or the right edge.
    dragged_beyond = Signal(int)

    def __init__(self, model: VisibleRowsModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._model = model
        self.changes: Changes = {}
        self.sort: Sequence[SortKey] = ()
        self.filtered: Collection[str] = ()
        # None while profiles are not shown.
        self.profiles: Mapping[str, Profile] | None = None
        self._bold, self._small = QFont(self.font()), QFont(self.font())
        self._bold.setWeight(QFont.Weight.DemiBold)
        self._small.setPointSizeF(self.font().pointSizeF() * 0.88)
        self._line = QFontMetrics(self._small).height()
        self._title = QFontMetrics(self._bold).height() + 4
        self._release: QMouseEvent | None = None
        # The column of the last click, unless that was on a button or filtered.
        self._clicked: int | None = None
        # The selected columns, in the order in which they were clicked.
        self.picked: Sequence[int] = ()
        self.allows_editing = False
        # Where the button went down, and on which column.
        self._grip: tuple[int, int] | None = None
        # The column before which the dragged one would land.
        self._gap: int | None = None
        # The column and the button that the pointer is on.
        self._pointed: tuple[int, str] | None = None
        self.setSectionsClickable(True)
        self.setMinimumSectionSize(48)
        self.setDefaultSectionSize(100)
        self.sectionClicked.connect(self._on_click)
        self.show_profiles(None)

    def show_profiles(self, profiles: Mapping[str, Profile] | None) -> None:
        self.profiles = profiles
        lines = 1 if profiles is None else 1 + profile_painter.LINES
        self.setFixedHeight(self._title + lines * self._line + (4 if profiles is None else 8))
        self.geometriesChanged.emit()
        self.viewport().update()

    def pick(self, columns: Sequence[int]) -> None:
        if columns or self.picked:
            self.picked = columns
            self.viewport().update()

    def sizeHint(self) -> QSize:
        # Qt's own would measure hundreds of sections at every change of geometry.
        return self.minimumSize()

    def width_for(self, name: str) -> int:
        title = QFontMetrics(self._bold).horizontalAdvance(name[:60]) + _ICON
        kind = QFontMetrics(self._small).horizontalAdvance(self._subtitle(name)) + _ICON
        if self.profiles is not None and self._model.rows:
            line = profile_painter.widest_line(self._model.rows.types[name])
            kind = max(kind, QFontMetrics(self._small).horizontalAdvance(line))
        return max(title, kind) + 2 * PADDING

    def _subtitle(self, name: str) -> str:
        assert self._model.rows
        return " · ".join(filter(None, [self._model.rows.types[name], self.changes.get(name)]))

    def _name(self, section: int) -> str | None:
        name: str | None = self._model.headerData(section, Qt.Orientation.Horizontal)
        return name if section >= 0 else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = event.position().toPoint().x()
        section = self.logicalIndexAt(x)
        # Near its edges, a drag changes the column's width.
        edge = self.style().pixelMetric(QStyle.PixelMetric.PM_HeaderGripMargin)
        is_inside = self.logicalIndexAt(max(x - edge, 0)) == self.logicalIndexAt(x + edge)
        can_drag = self.allows_editing and event.button() == Qt.MouseButton.LeftButton
        self._grip = (x, section) if can_drag and is_inside and section >= 0 else None
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if self._grip is None or not event.buttons():
            super().mouseMoveEvent(event)
            shapes, button = Qt.CursorShape, self._button_at(at)
            self._point_at((self.logicalIndexAt(at), button) if button else None)
            if self.cursor().shape() != shapes.SplitHCursor:
                acts = button or self._filter_at(at)
                self.setCursor(shapes.PointingHandCursor if acts else shapes.ArrowCursor)
        elif (
            self._gap is not None or abs(at.x() - self._grip[0]) > QApplication.startDragDistance()
        ):
            x = min(max(at.x(), 0), self.viewport().width() - 1, self.length() - 1)
            self.dragged_beyond.emit(at.x() - x)
            section = self.logicalIndexAt(x)
            middle = self.sectionViewportPosition(section) + self.sectionSize(section) // 2
            self._gap = section + (x > middle)
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        grip, gap, self._grip, self._gap = self._grip, self._gap, None, None
        self._release = event if gap is None else None
        super().mouseReleaseEvent(event)
        self._release = None
        self.viewport().update()
        if grip and gap is not None and (place := gap - (gap > grip[1])) != grip[1]:
            self.column_moved.emit(grip[1], place)

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def _point_at(self, pointed: tuple[int, str] | None) -> None:
        if pointed != self._pointed:
            self._pointed = pointed
            self.viewport().update()

    def button_rect(self, section: int, button: str) -> QRect:
        """Return where a column's "menu" or "sort" button stands."""
        left = self.sectionViewportPosition(section) + self.sectionSize(section) - _BUTTON
        if button == "menu":
            return QRect(left, 0, _BUTTON - 1, self._title)
        return QRect(left, self._title, _BUTTON - 1, self._line + 3)

    def _button_at(self, point: QPoint) -> str:
        section = self.logicalIndexAt(point)
        buttons = ("menu", "sort") if section >= 0 else ()
        return next((b for b in buttons if self.button_rect(section, b).contains(point)), "")

    def _profile_line(self, section: int) -> QRect:
        """Return the first line of a column's profile."""
        left, top = self.sectionViewportPosition(section) + PADDING, self._title + self._line + 2
        return QRect(left, top, self.sectionSize(section) - 2 * PADDING, self._line)

    def _filter_at(self, point: QPoint) -> Filter | None:
        section, rows = self.logicalIndexAt(point), self._model.rows
        name = self._name(section)
        if not rows or name is None or not (profile := (self.profiles or {}).get(name)):
            return None
        line = self._profile_line(section)
        return profile_painter.filter_at(point, line, profile, name, rows.types[name])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        super().mouseDoubleClickEvent(event)
        if self.cursor().shape() == Qt.CursorShape.SplitHCursor:
            return
        section = self.logicalIndexAt(event.position().toPoint())
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        if self.allows_editing and is_plain and section == self._clicked:
            self.double_clicked.emit(section)
        else:
            # Qt would take no notice of the second click.
            self.mousePressEvent(event)

    def title_rect(self, section: int) -> QRect:
        """Return where a column's name stands, in the coordinates of the grid."""
        left = self.x() + self.sectionViewportPosition(section)
        return QRect(left, self.y(), self.sectionSize(section), self._title)

    def _on_click(self, section: int) -> None:
        self._clicked = None
        if event := self._release:
            at = event.position().toPoint()
            # Ctrl only ever selects, so that a click near the edge does not undo a selection.
            button = "" if event.modifiers() & _CONTROL else self._button_at(at)
            if button == "menu":
                self.menu_requested.emit(section, self.point_below(section))
            elif button == "sort":
                self.sort_requested.emit(section, event.modifiers())
            elif not event.modifiers() and (pointed_at := self._filter_at(at)):
                self.filter_requested.emit(pointed_at)
            else:
                self._clicked = section
                self.clicked_with.emit(section, event.modifiers())

    def point_below(self, section: int) -> QPoint:
        left = max(self.sectionViewportPosition(section), 0)
        return self.mapToGlobal(QPoint(left, self._title + self._line + 4))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (section := self.logicalIndexAt(event.pos())) >= 0:
            # Someone who still holds the key is still selecting.
            if event.modifiers() & (_CONTROL | _SHIFT) and section not in self.picked:
                self.clicked_with.emit(section, event.modifiers())
            self.menu_requested.emit(section, event.globalPos())

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        if (name := self._name(self.logicalIndexAt(event.pos()))) is not None:
            lines = [name, self._subtitle(name)]
            if profile := (self.profiles or {}).get(name):
                lines += [f"{fact}: {value}" for fact, value in facts(profile).items()]
                lines += [f"{short(value)}: {counted(n, 'row')}" for value, n in profile.top]
            if button := self._button_at(event.pos()):
                lines = [_SORT_TIP if button == "sort" else "Filter, or add a step (Alt+Down)"]
            elif pointed_at := self._filter_at(event.pos()):
                lines = [f"Click to show the rows where {short(pointed_at.label)}", "", *lines]
            else:
                lines += ["", _SELECT_TIP]
            QToolTip.showText(event.globalPos(), tooltip("\n".join(lines)), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._gap is not None:
            is_last = self._gap == self.count()
            x = (
                self.length() - self.offset()
                if is_last
                else self.sectionViewportPosition(self._gap)
            )
            with QPainter(self.viewport()) as painter:
                painter.fillRect(max(x - 2, 0), 0, 3, self.height(), theme.colours().accent)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        if (name := self._name(section)) is None:
            return
        colours, is_changed = theme.colours(), name in self.changes
        painter.fillRect(rect, colours.accent_soft if is_changed else colours.window)
        painter.setPen(colours.border)
        painter.drawLine(rect.topRight(), rect.bottomRight())
        painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        is_dragged = self._gap is not None and self._grip and self._grip[1] == section
        if section in self.picked or is_dragged:
            painter.fillRect(rect.adjusted(0, rect.height() - 3, 0, 0), colours.accent)
        if self._pointed and self._pointed[0] == section:
            painter.fillRect(self.button_rect(*self._pointed), colours.border)
        title = QRect(
            rect.left() + PADDING, rect.top() + 2, rect.width() - PADDING, self._title - 2
        )
        title.setRight(rect.right() - 3)
        below = QRect(title.left(), title.bottom() + 1, title.width(), self._line)
        _paint_icon(painter, title, "chevron-down", "muted")
        self._paint_order(painter, below, name)
        if name in self.filtered:
            _paint_icon(painter, below, "filter", "accent")
        painter.setFont(self._bold)
        painter.setPen(colours.text)
        paint_line(painter, title, one_line(name))
        painter.setFont(self._small)
        painter.setPen(colours.accent if is_changed else colours.muted)
        paint_line(painter, below, self._subtitle(name))
        if self.profiles is not None and self._model.rows:
            kind = self._model.rows.types[name]
            paint_profile(painter, self._profile_line(section), self.profiles.get(name), kind)

    def _paint_order(self, painter: QPainter, room: QRect, name: str) -> None:
        place = next((n for n, key in enumerate(self.sort) if key.column == name), None)
        if place is None:
            _paint_icon(painter, room, "swap-vertical", "muted")
            return
        arrow = "arrow-down" if self.sort[place].descending else "arrow-up"
        _paint_icon(painter, room, arrow, "accent")
        if len(self.sort) > 1:
            painter.setFont(self._small)
            painter.setPen(theme.colours().accent)
            painter.drawText(room, RIGHT, str(place + 1))
            room.setRight(room.right() - _ICON // 2)


def _paint_icon(painter: QPainter, room: QRect, name: str, colour: str) -> None:
    """Paint an icon at the right of `room`, and shrink `room` to end before it."""
    size = min(_ICON, room.height())
    place = QRect(room.right() - size, room.center().y() - size // 2 + 1, size, size)
    theme.icon(name, colour).paint(painter, place)
    room.setRight(place.left())
