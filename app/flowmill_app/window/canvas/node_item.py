"""A node on the canvas: an icon tile with its ports and badges, and its words underneath."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from flowmill._util.messages import Level, counted
from flowmill.sdk.node import ORDER_PORT
from flowmill_app.window import theme
from flowmill_app.window.canvas import shapes
from flowmill_app.window.canvas.item import Item
from flowmill_app.window.canvas.node_appearance import NodeInfo, Socket, StatusInfo

TEXT_WIDTH = 178
_PORT_REACH = 11
_LABEL_WIDTH = 92
# The icon and the colour of the badge at lower left.
_STATE_BADGES = {
    "unconfigured": ("cog", "muted"),
    "ready": ("play", "ready"),
    "queued": ("clock-outline", "accent"),
    "done": ("check-bold", "success"),
    "warning": ("check-bold", "success"),
    "blocked": ("cancel", "muted"),
    "interrupted": ("flash", "warning"),
    "skipped": ("debug-step-over", "muted"),
    "disabled": ("pause", "muted"),
}
_STATE_TIPS = {
    "unconfigured": "It needs setting up before it can be executed.",
    "ready": "Ready to be executed.",
    "queued": "Queued: it starts when the nodes before it have finished.",
    "blocked": "Blocked: it waits for an earlier node to be set up or mended.",
    "interrupted": "Interrupted: Flowmill ended while this node was running.",
    "skipped": "Skipped: it is on a branch that was not taken.",
    "disabled": "Disabled: it is left out when the flowchart is executed.",
}


class Badge(NamedTuple):
    """A small icon on a node, with a tooltip."""

    icon: str
    colour: str
    centre: QPointF
    tip: str
    on_disc: bool = True
    size: int = 18


class NodeItem(Item):
    """The scene item that draws one node."""

    def __init__(self, name: str, info: NodeInfo) -> None:
        super().__init__(name)
        self.status = StatusInfo()
        self.shows_order = False
        # Seen from afar, a node has fewer and larger words.
        self.is_far = False
        # From further still it has only its name, in letters large enough to read.
        self.is_distant = False
        # Whether another node on the canvas is of the same type.
        self.has_twin = False
        self.linked: frozenset[tuple[str, bool]] = frozenset()
        self.lit: Socket | None = None
        self.path_tag: tuple[str, QColor] | None = None
        # A fraction, or None while it cannot be measured; `phase` then moves the bar.
        self.progress: float | None = None
        # The round that a loop is in, or 0.
        self.round = 0
        self.phase = 0.0
        self.set_info(info)

    def set_info(self, info: NodeInfo) -> None:
        self.prepareGeometryChange()
        self.info = info
        self._sockets = {(socket.name, socket.is_output): socket for socket in info.sockets}
        self.tile = QRectF(-info.width / 2, -info.height / 2, info.width, info.height)
        self._bounds = QRectF(-134, self.tile.top() - 40, 268, info.height + 122)
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    @property
    def body(self) -> QRectF:
        """The rectangle that the tile and its captions cover in the scene."""
        return self.tile.adjusted(-30, 0, 30, 58).translated(self.point)

    @property
    def extent(self) -> QRectF:
        """The body, with room for the names of the outputs."""
        names = [socket.label for socket in self.info.sockets if socket.is_output]
        widest = max((shapes.text_width(name, "tiny", _LABEL_WIDTH) for name in names), default=0)
        return self.body.adjusted(0, 0, max(widest - 40, 0), 0)

    @property
    def sockets(self) -> Iterator[Socket]:
        for socket in self.info.sockets:
            linked = (socket.name, socket.is_output) in self.linked
            if socket.name != ORDER_PORT or self.shows_order or linked:
                yield socket

    def socket(self, name: str, is_output: bool) -> Socket:
        return self._sockets[name, is_output]

    def socket_point(self, socket: Socket) -> QPointF:
        return self.point + QPointF(socket.x, socket.y)

    def socket_at(self, point: QPointF, reach: float = _PORT_REACH) -> Socket | None:
        x, y = point.x() - self.point.x(), point.y() - self.point.y()
        if self.tile.adjusted(4, 4, -4, -4).contains(x, y):
            return None
        near = [(max(abs(x - s.x), abs(y - s.y)), s) for s in self.sockets]
        return min((pair for pair in near if pair[0] <= reach), default=(0, None))[1]

    # Words, for tooltips and screen readers.

    def tip_at(self, point: QPointF) -> str:
        local = point - self.point
        for badge in self._badges():
            if (local - badge.centre).manhattanLength() <= badge.size * 0.7:
                return badge.tip
        if socket := self.socket_at(point):
            return self._socket_tip(socket)
        return self.description if self.body.contains(point) else ""

    @property
    def description(self) -> str:
        info, status = self.info, self.status
        if info.is_edge:
            return f"The component's {info.title.lower()}. Link the spare port to add one."
        heading = (
            info.title if info.type_title in info.title else f"{info.title} ({info.type_title})"
        )
        lines = [heading, status.summary, self._state_tip(), *(m.text for m in status.messages)]
        if status.reused:
            lines.append(f"Reused: {status.reused}.")
        return "\n".join(filter(None, lines))

    def _state_tip(self) -> str:
        status = self.status
        if not status.needed and status.state == "ready":
            return "Not needed: none of the component's outputs depends on it."
        if status.state in ("ready", "unconfigured") and status.caption != status.state_words:
            return "It cannot be executed as it is."
        if status.lacks_input:
            return "It needs an input before it can be executed."
        rows = ", ".join(
            counted(count, "row") + f" at {port}" * (len(status.rows) > 1)
            for port, count in status.rows.items()
        )
        return _STATE_TIPS.get(status.state) or f"{status.state_words}{': ' * bool(rows)}{rows}."

    def _socket_tip(self, socket: Socket) -> str:
        if socket.kind == "spare":
            return "Link this to a node's port to give the component a new port."
        if socket.kind == "order":
            if self.info.is_edge and not socket.is_output:
                return "Order output: what is linked here runs whenever the component does."
            when = "what is linked here starts after" if socket.is_output else "links here delay"
            return f"Order port: {when} this node. It carries no data."
        side = "Output" if socket.is_output else "Optional input" if socket.optional else "Input"
        tip = f'{side} "{socket.name}": {socket.kind}' + ", any number of links" * socket.many
        rows = self.status.rows.get(socket.name) if socket.is_output else None
        return tip if rows is None else f"{tip}, {counted(rows, 'row')}"

    def _badges(self) -> list[Badge]:
        status, tile = self.status, self.tile
        if self.info.is_edge:
            return []
        badges = []
        if state_badge := _STATE_BADGES.get(status.state):
            icon, colour = ("sleep", "muted") if status.caption == "Not needed" else state_badge
            if status.lacks_input:
                icon = "link-variant"
            if status.would_fail or status.may_fail:
                icon, colour = "exclamation-thick", "error" if status.would_fail else "warning"
            badges.append(
                Badge(icon, colour, tile.bottomLeft() + QPointF(3, -1), self._state_tip())
            )
        if status.state == "warning":
            corner, tip = tile.topRight() + QPointF(-2, -1), "\n".join(status.texts("warning"))
            badges.append(Badge("alert", "ready", corner, tip, on_disc=False, size=24))
        if status.changed_files:
            tip = f"Source changed: {', '.join(status.changed_files)}. Execute the source again."
            badges.append(Badge("refresh", "accent", tile.topLeft() + QPointF(2, 1), tip))
        if status.in_stream:
            corner = tile.bottomRight() + QPointF(-3, -1)
            if self.info.streamable or self.info.has_inside:
                tip = "Streamable: it works on batches of rows, together with its neighbours."
                badges.append(Badge("arrow-right-bold", "success", corner, tip))
            else:
                tip = "Not streamable: it waits for all of its input, and runs on its own."
                badges.append(Badge("close-thick", "error", corner, tip))
        if status.state != "running" and not self.is_distant:
            left = self._caption_left() + self._caption_width() + 12
            for index, level in enumerate(self._levels()):
                centre = QPointF(
                    left + 17 * index, self._caption_top() + (12 if self.is_far else 7.5)
                )
                tip = "\n".join(status.texts(level))
                badges.append(
                    Badge(theme.LEVEL_ICONS[level], level, centre, tip, on_disc=False, size=15)
                )
        return badges

    def _levels(self) -> list[Level]:
        # What a node waits for is told by its badge.
        is_waiting = self.status.state in ("blocked", "unconfigured")
        levels = ("warning", "error") if is_waiting else get_args(Level)
        return [level for level in levels if self.status.texts(level)]

    def _caption_style(self) -> shapes.TextStyle:
        return "far_small" if self.is_far else "small"

    def _caption_width(self) -> float:
        return shapes.text_width(self.status.caption, self._caption_style(), TEXT_WIDTH)

    def _caption_left(self) -> float:
        return -(self._caption_width() + 17 * len(self._levels())) / 2

    def _caption_top(self) -> float:
        return self.tile.bottom() + (35 if self.is_far else 45 if self.status.summary else 29)

    # Painting.

    def paint(self, painter: QPainter, _option: object, _widget: object = None) -> None:
        self._paint_tile(painter)
        for socket in self.sockets:
            linked = (socket.name, socket.is_output) in self.linked
            shapes.port(painter, socket, linked, socket == self.lit)
        self._paint_words(painter)
        for badge in self._badges():
            colour = getattr(theme.colours(), badge.colour)
            if badge.on_disc:
                shapes.disc(painter, badge.centre, badge.size, colour, badge.icon)
            elif badge.size > 20:
                shapes.warning_sign(painter, badge.centre, badge.size)
            else:
                shapes.glyph(painter, badge.icon, badge.centre, badge.size, colour)

    def _paint_tile(self, painter: QPainter) -> None:
        info, status, tile, colours = self.info, self.status, self.tile, theme.colours()
        painter.setPen(Qt.PenStyle.NoPen)
        if self.is_selected:
            painter.setPen(QPen(colours.accent, 2))
            painter.setBrush(shapes.mixed(colours.accent, colours.canvas, 0.14))
            painter.drawRoundedRect(tile.adjusted(-5, -5, 5, 5), 16, 16)
            painter.setPen(Qt.PenStyle.NoPen)
        if info.is_edge:
            painter.setPen(QPen(colours.link, 1))
            painter.setBrush(colours.surface)
            painter.drawRoundedRect(tile, 8, 8)
            shapes.glyph(painter, info.icon, QPointF(), 18, colours.muted)
            return
        fill, symbol = theme.section_colour(info.section), None
        if status.state in ("disabled", "skipped") or not status.needed:
            fill, symbol = shapes.mixed(colours.muted, colours.canvas, 0.2), colours.muted
        elif status.state in ("unconfigured", "failed"):
            fill, symbol = shapes.mixed(fill, colours.surface, 0.12), fill
        if info.has_inside:
            painter.setBrush(shapes.mixed(fill, colours.canvas, 0.45))
            painter.drawRoundedRect(tile.adjusted(6, -4, -6, -6), 8, 8)
        if symbol is not None:
            is_dashed = status.state == "unconfigured" or not status.needed
            style = Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine
            painter.setPen(QPen(symbol, 1.4, style))
        painter.setBrush(fill)
        painter.drawRoundedRect(tile, 12, 12)
        if status.state == "failed" and symbol is not None:
            symbol = shapes.mixed(symbol, fill, 0.45)
        shapes.glyph(painter, info.icon, QPointF(), 32, symbol or shapes.legible_on(fill))
        if status.state == "failed":
            shapes.cross(painter, QPointF(), 19)

    def _paint_words(self, painter: QPainter) -> None:
        info, status, colours, bottom = self.info, self.status, theme.colours(), self.tile.bottom()
        colour = colours.muted if status.state == "disabled" else colours.text
        # Of ten nodes called "Formula", the settings say more than the titles.
        is_vague = self.has_twin and info.title.rstrip("0123456789 ") == info.type_title
        name = status.summary if self.is_far and is_vague and status.summary else info.title
        if self.is_distant and not info.is_edge and status.state != "running":
            for number, line in enumerate(shapes.two_lines(name, "distant_title", TEXT_WIDTH)):
                top = bottom + 8 + 32 * number
                shapes.text(painter, line, 0, top, "distant_title", colour, TEXT_WIDTH)
            return
        style: shapes.TextStyle = "far_title" if self.is_far else "title"
        shapes.text(painter, name, 0, bottom + 10, style, colour, TEXT_WIDTH)
        if not self.is_far:
            shapes.text(painter, status.summary, 0, bottom + 29, "small", colours.muted, TEXT_WIDTH)
        if info.is_edge or not self.is_far:
            self._paint_port_names(painter)
        if self.path_tag:
            name, colour = self.path_tag
            shapes.tag(painter, name, QPointF(0, self.tile.top() - 27), colour)
        if status.state == "running":
            self._paint_progress(painter)
        elif not info.is_edge:
            is_faulty = status.would_fail or status.state in ("failed", "interrupted")
            colour = colours.error if is_faulty else colours.text
            left, top, style = self._caption_left(), self._caption_top(), self._caption_style()
            shapes.text(painter, status.caption, left, top, style, colour, TEXT_WIDTH, 0.0)

    def _paint_port_names(self, painter: QPainter) -> None:
        colour, is_edge = theme.colours().muted, self.info.is_edge
        ground = QColor(theme.colours().canvas)
        ground.setAlphaF(0.8)
        style: shapes.TextStyle = "small" if is_edge else "tiny"
        gap = 13 if is_edge else 8
        linked = [s for s in self.info.sockets if (s.name, s.is_output) in self.linked]
        for socket in self.info.sockets:
            label = socket.label or socket.name * (is_edge and socket.name != ORDER_PORT)
            x, side = (socket.x + gap, 0.0) if socket.is_output else (socket.x - gap, 1.0)
            # A name stands above its link, and so those over it move up too.
            is_linked = any(s.is_output == socket.is_output and s.y >= socket.y for s in linked)
            top = socket.y - (14 if is_linked else 6) - is_edge * 2
            if label and is_linked:
                # A link that bends would strike the name through.
                width = shapes.text_width(label, style, _LABEL_WIDTH)
                painter.fillRect(QRectF(x - width * side, top + 2, width, 9), ground)
            shapes.text(painter, label, x, top, style, colour, _LABEL_WIDTH, side)

    def _paint_progress(self, painter: QPainter) -> None:
        colours, top = theme.colours(), self._caption_top()
        track = QRectF(-48 if self.progress is not None else -36, top + 5, 72, 6)
        if self.round:
            track = QRectF(-54, top + 5, 40, 6)
            text = f"Round {self.round:,}"
            shapes.text(painter, text, track.right() + 5, top, "small", colours.text, 76, 0.0)
        if self.progress is None:
            start, share = abs(self.phase % 2 - 1) * 0.65, 0.35
        else:
            start, share = 0.0, min(max(self.progress, 0.05), 1.0)
            percent = f"{self.progress:.0%}"
            shapes.text(painter, percent, track.right() + 5, top, "small", colours.text, 40, 0.0)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(shapes.mixed(colours.accent, colours.canvas, 0.22))
        painter.drawRoundedRect(track, 3, 3)
        painter.setBrush(colours.accent)
        width = track.width()
        bar = QRectF(track.left() + start * width, track.top(), share * width, track.height())
        painter.drawRoundedRect(bar, 3, 3)
