"""The part of the scene that is on show, and how it is panned, zoomed and painted."""

import math

from NodeGraphQt.widgets.viewer import NodeViewer
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QPixmapCache,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsItem, QGraphicsScene, QGraphicsView, QWidget

from flowmill_app.window import theme
from flowmill_app.window.canvas.overview import Overview
from flowmill_app.window.canvas.scene import Diagram
from flowmill_app.window.workspace import Workspace

SMALLEST_ZOOM, LARGEST_ZOOM = 0.01, 3.0
# With more nodes in view than this, they are too small to read and too many to paint in time.
_MOST_IN_VIEW = 120
_FAR_ZOOM, _DISTANT_ZOOM = 0.62, 0.42
_DOT_SPACING = 20
_PICTURES_KB = 96 * 1024


class Viewer(NodeViewer):
    """The view of the scene. `Pointer` and `Keyboard` take its input before NodeGraphQt can."""

    view_changed = Signal()

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        self.zoom = 1.0
        super().__init__(parent)
        for unused in (self._search_widget, self._ctx_menu_bar):
            unused.deleteLater()
        self._ctx_menu_bar.hide()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Flowchart canvas")
        self.setInteractive(False)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.SmartViewportUpdate)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        self.viewport().setMouseTracking(True)
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        # Each node in view keeps a picture of itself, and Qt's default room is for about fifty.
        QPixmapCache.setCacheLimit(max(QPixmapCache.cacheLimit(), _PICTURES_KB))
        self.diagram = Diagram(workspace, self.scene())
        self.overview = Overview(self.diagram)
        self.is_crowded = False
        self._zooming = QTimer(self, singleShot=True, interval=200)
        self._zooming.timeout.connect(lambda: self._keep_pictures(True))
        self.diagram.changed.connect(self._on_diagram_changed)

    # Where things are.

    @property
    def shown(self) -> QRectF:
        return QRectF(self._scene_range.topLeft(), QSizeF(self.viewport().size()) / self.zoom)

    def to_scene(self, point: QPointF | QPoint) -> QPointF:
        return QPointF(self.shown.topLeft() + QPointF(point) / self.zoom)

    def to_view(self, point: QPointF) -> QPoint:
        return ((point - self.shown.topLeft()) * self.zoom).toPoint()

    def to_global(self, point: QPointF) -> QPoint:
        on_screen: QPoint = self.viewport().mapToGlobal(self.to_view(point))
        return on_screen

    # Panning and zooming.

    def pan(self, pixels: QPointF) -> None:
        self._set_viewer_pan(pixels.x() / self.zoom, pixels.y() / self.zoom)

    def zoom_to(self, zoom: float, around: QPointF | None = None) -> None:
        """Set the zoom, keeping in place the viewport point `around`, or else the selected node."""
        selected = (self.diagram.nodes[name].point for name in self.diagram.selected_nodes)
        in_view = (QPointF(self.to_view(point)) for point in selected if self.shown.contains(point))
        middle = QRectF(self.viewport().rect()).center()
        pivot = next(in_view, middle) if around is None else around
        anchor = self.to_scene(pivot)
        self.zoom = min(max(zoom, SMALLEST_ZOOM), LARGEST_ZOOM)
        self.diagram.show_far(self.zoom < _FAR_ZOOM, self.zoom < _DISTANT_ZOOM)
        self._scene_range.moveTopLeft(anchor - pivot / self.zoom)
        self._update_scene()

    def centre_on(self, point: QPointF) -> None:
        self.pan((point - self.shown.center()) * self.zoom)

    def fit(self, rect: QRectF) -> None:
        """Show all of a rectangle, clear of the bars at the top and the bottom."""
        room = QSizeF(self.viewport().size()) - QSizeF(30, 90)
        rect = rect.adjusted(-36, -24, 36, 6)
        self.zoom_to(min(room.width() / rect.width(), room.height() / rect.height(), 1.0))
        self.centre_on(rect.center())

    def reveal(self, rect: QRectF) -> None:
        """Pan no further than it takes to show a rectangle."""
        shown = self.shown
        # In a low view, the margin gives way to the rectangle itself.
        margin = min(44 / self.zoom, max(shown.height() - rect.height(), 0) / 2)
        rect = rect.adjusted(-margin, -margin, margin, margin)
        across = min(rect.left() - shown.left(), max(rect.right() - shown.right(), 0))
        down = min(rect.top() - shown.top(), max(rect.bottom() - shown.bottom(), 0))
        if not shown.intersects(rect.adjusted(-200, -160, 200, 160)):
            self.centre_on(rect.center())
        elif across or down:
            self.pan(QPointF(across, down) * self.zoom)

    def _update_scene(self) -> None:
        # NodeGraphQt fits a range into the view, so that resizing a dock would zoom.
        corner = self._scene_range.topLeft() * self.zoom
        self._scene_range.moveTopLeft(QPointF(corner.toPoint()) / self.zoom)
        self.setTransform(QTransform.fromScale(self.zoom, self.zoom))
        self.setSceneRect(self.shown)
        self.viewport().update()
        self.view_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        QGraphicsView.resizeEvent(self, event)
        self._update_scene()
        # A panel that grows must not cover the node that it is about.
        before = QRectF(self.shown.topLeft(), QSizeF(event.oldSize()) / self.zoom)
        for name in self.diagram.selected_nodes[-1:]:
            item = self.diagram.nodes[name]
            if before.contains(item.point) and not self.shown.contains(item.body):
                self.reveal(item.body)

    def wheelEvent(self, event: QWheelEvent) -> None:
        keys, turn = event.modifiers(), event.angleDelta()
        is_touchpad = event.phase() != Qt.ScrollPhase.NoScrollPhase or turn.x() != 0
        if keys & Qt.KeyboardModifier.ShiftModifier:
            self.pan(QPointF(-(turn.y() or turn.x()), 0))
        elif is_touchpad and not keys & Qt.KeyboardModifier.ControlModifier:
            self.pan(-QPointF(turn if event.pixelDelta().isNull() else event.pixelDelta()))
        else:
            if not self._zooming.isActive():
                self._keep_pictures(False)
            self._zooming.start()
            self.zoom_to(self.zoom * 1.0012 ** turn.y(), event.position())

    def _keep_pictures(self, keep: bool) -> None:
        """Switch the nodes' cached pictures on or off. Each holds for one zoom only."""
        is_smooth = keep or self.overview.count_within(self.shown) < _MOST_IN_VIEW / 2
        self.setRenderHint(QPainter.RenderHint.Antialiasing, is_smooth)
        modes = QGraphicsItem.CacheMode
        for item in self.diagram.nodes.values():
            item.setCacheMode(modes.DeviceCoordinateCache if keep else modes.NoCache)

    def focusInEvent(self, event: QFocusEvent) -> None:
        QWidget.focusInEvent(self, event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        QWidget.focusOutEvent(self, event)

    def event(self, event: QEvent) -> bool:
        # A graphics view would hand Tab to its scene; here it moves on to the next panel.
        if event.type() == QEvent.Type.KeyPress:
            return QWidget.event(self, event)
        return bool(super().event(event))

    # Painting.

    def _on_diagram_changed(self) -> None:
        self.overview = Overview(self.diagram)
        if self.is_crowded:
            self.viewport().update()
        self.view_changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        crowded = self.zoom < _FAR_ZOOM and self.overview.count_within(self.shown) > _MOST_IN_VIEW
        if crowded != self.is_crowded:
            self.is_crowded = crowded
            self.viewport().update()
        if not crowded:
            QGraphicsView.paintEvent(self, event)
            return
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), theme.colours().canvas)
            painter.setTransform(self.viewportTransform())
            self.overview.paint(painter)

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        painter.fillRect(rect.adjusted(-2, -2, 2, 2), theme.colours().canvas)
        if self.zoom < 0.5:
            return
        area = painter.transform().mapRect(rect)
        origin, step = painter.transform().map(QPointF()), _DOT_SPACING * self.zoom
        ratio = self.devicePixelRatioF()
        # One strip of dots is stamped for each row, since a call per dot is slow in Python.
        strip = QPixmap(math.ceil((self.width() + 2) * ratio), math.ceil(ratio))
        strip.setDevicePixelRatio(ratio)
        strip.fill(theme.colours().canvas)
        with QPainter(strip) as dots:
            for column in range(math.ceil(self.width() / step) + 1):
                dots.fillRect(
                    round(origin.x() % step + column * step), 0, 1, 2, theme.colours().border
                )
        painter.save()
        painter.resetTransform()
        first = math.floor((area.top() - origin.y()) / step)
        for row in range(first, first + math.ceil(area.height() / step) + 1):
            painter.drawPixmap(0, round(origin.y() + row * step), strip)
        painter.restore()
