"""Times the window with a flowchart of 1,000 nodes: opening, dragging, panning and zooming.

A frame is one real mouse event and the painting that it causes. Without a display, run it with
QT_QPA_PLATFORM=offscreen.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from flowmill.session import Session
from flowmill_app.window.main_window import MainWindow

CHAIN = 40
FRAMES = 30
STEPS = [
    ("filter_rows", {"condition": "[id] > 0"}),
    ("formula", {"formulas": [{"column": "double", "formula": "[id] * 2"}]}),
    ("sort", {"by": [{"column": "id"}]}),
]


def write_project(folder: Path, count: int) -> Path:
    (folder / "ids.csv").write_text("id\n1\n2\n")
    nodes, links = {}, []
    for index in range(count):
        kind, settings = STEPS[index % 3] if index % CHAIN else ("csv_source", {"path": "ids.csv"})
        nodes[f"n{index}"] = {"type": kind, "settings": settings}
        if index % CHAIN:
            links.append([f"n{index - 1}", f"n{index}"])
    path = folder / "large.flowmill"
    path.write_text(json.dumps({"format": 1, "nodes": nodes, "links": links}))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--cpu", action="store_true", help="the interface thread's CPU time")
    arguments = parser.parse_args()
    clock = time.thread_time if arguments.cpu else time.perf_counter
    application = QApplication([])

    def seconds(work) -> float:
        start = clock()
        work()
        application.processEvents()
        application.processEvents()
        return clock() - start

    def report(name: str, times: list[float], limit: float | None = 1 / 30) -> None:
        middle = statistics.median(times)
        share = f"{middle / limit:10.2f}" if limit else ""
        print(f"{name:34}{middle * 1000:10.1f}{max(times) * 1000:10.1f}{share}")

    def drag(name: str, button: Qt.MouseButton, start: QPoint) -> None:
        QTest.mousePress(viewport, button, pos=start)
        application.processEvents()
        points = [start + QPoint(9, 4) * step for step in range(1, FRAMES + 1)]
        report(name, [seconds(lambda p=p: QTest.mouseMove(viewport, p)) for p in points])
        release = seconds(lambda: QTest.mouseRelease(viewport, button, pos=points[-1]))
        if button == Qt.MouseButton.LeftButton:
            report("  letting go", [release], None)

    def turn_wheel(turn: int) -> None:
        at, keys = QPointF(viewport.rect().center()), Qt.KeyboardModifier.NoModifier
        phase, button = Qt.ScrollPhase.NoScrollPhase, Qt.MouseButton.NoButton
        event = QWheelEvent(at, at, QPoint(), QPoint(0, turn), button, keys, phase, False)
        application.sendEvent(viewport, event)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = folder
        path = write_project(Path(folder), arguments.nodes)
        window = MainWindow(Session())
        window.resize(*arguments.size)
        window.show()
        QTest.qWait(500)
        workspace, canvas, viewport = window.workspace, window.canvas, window.canvas.viewport
        print(f"{arguments.nodes:,} nodes{'':23}{'median ms':>10}{'worst ms':>10}{'of limit':>10}")
        report("open", [seconds(lambda: workspace.replace_session(Session.open(path)))], 2)
        QTest.qWait(3000)
        middle = f"n{arguments.nodes // 2}"
        for name, zoom_outs in (("100%", 0), ("64%", 2), ("51%", 3), ("all in view", None)):
            workspace.actions["view.zoom_actual"].trigger()
            workspace.reveal_requested.emit("n0")
            workspace.reveal_requested.emit(middle)
            for _ in range(zoom_outs or 0):
                workspace.actions["view.zoom_out"].trigger()
            if zoom_outs is None:
                canvas.zoom_to_fit()
            drag(f"drag a node, {name}", Qt.MouseButton.LeftButton, canvas.node_point(middle))
            workspace.session.undo()
            QTest.qWait(1000)
            drag(f"pan, {name}", Qt.MouseButton.MiddleButton, viewport.rect().center())
            turns = [20, 20, 20, -20, -20, -20] * (FRAMES // 6)
            report(f"zoom, {name}", [seconds(lambda t=t: turn_wheel(t)) for t in turns])
        workspace.actions["edit.select_all"].trigger()
        drag("drag every node", Qt.MouseButton.LeftButton, canvas.node_point(middle))
        window.shut_down()


if __name__ == "__main__":
    main()
