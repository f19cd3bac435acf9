"""Viewers for outputs that are not tables, by the kind of their port."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QListWidget, QVBoxLayout, QWidget

from flowmill import Artifact, counted
from flowmill.node import PortKind
from flowmill_app.window.results.chart_viewer import ChartViewer
from flowmill_app.window.results.dialogs import text_view
from flowmill_app.window.results.model_viewer import ModelViewer
from flowmill_app.window.results.report_viewer import ReportViewer
from flowmill_app.window.widgets import button, label, row


def _text_viewer(artifact: Artifact) -> QWidget:
    return text_view(artifact.data.decode(errors="replace"), "Text")


class FileViewer(QWidget):
    """It opens only folders: a stored result could name a program."""

    def __init__(self, artifact: Artifact) -> None:
        super().__init__()
        self.paths = QListWidget(accessibleName="Files", uniformItemSizes=True)
        self.paths.addItems([str(path) for path in artifact.info.get("paths", ())])
        self.paths.setCurrentRow(0)
        buttons = [button("Open folder", self._open_folder), button("Copy path", self._copy_path)]
        for each in buttons:
            each.setEnabled(self.paths.count() > 0)
        layout = QVBoxLayout(self)
        layout.addWidget(self.paths)
        layout.addLayout(row(*buttons, None, label(counted(self.paths.count(), "file"), "muted")))

    def _open_folder(self) -> None:
        if (folder := Path(self.paths.currentItem().text()).parent).is_dir():
            QDesktopServices.openUrl(QUrl.fromLocalFile(folder))

    def _copy_path(self) -> None:
        QApplication.clipboard().setText(self.paths.currentItem().text())


VIEWERS: dict[PortKind, Callable[[Artifact], QWidget]] = {
    "text": _text_viewer,
    "file": FileViewer,
    "model": ModelViewer,
    "chart": ChartViewer,
    "report": ReportViewer,
}


def viewer_for(kind: PortKind, artifact: Artifact) -> QWidget:
    if kind in VIEWERS:
        return VIEWERS[kind](artifact)
    note = label(f"A {kind} of {counted(len(artifact.data), 'byte')}.", "muted")
    note.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return note
