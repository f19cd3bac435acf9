"""What the viewers of charts and of reports share: a strip of tools, and saving to a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Self

from PySide6.QtCore import QSaveFile, QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QFileDialog, QHBoxLayout, QToolButton, QVBoxLayout, QWidget

from flowmill import Artifact, FlowmillError
from flowmill.execution.plan import Ref
from flowmill.execution.view import View
from flowmill.store.result import StoredArtifact
from flowmill_app.window import theme
from flowmill_app.window.background import Background
from flowmill_app.window.results import ports
from flowmill_app.window.workspace import Workspace


class DrawnViewer(QWidget):
    """Subclasses name their formats, and put their content into `body`."""

    noun: str
    # The name of each format, by its file ending.
    formats: Mapping[str, str]

    def __init__(self, artifact: Artifact) -> None:
        super().__init__()
        self.artifact = artifact
        self.workspace: Workspace | None = None
        self.node_id: str | None = None
        # The port whose kept result this is. None for a preview.
        self.source: tuple[View, Ref] | None = None
        self._finder = Background(self)
        self.body, self._tools = QHBoxLayout(), QVBoxLayout()
        self._tools.setContentsMargins(4, 4, 4, 4)
        self._tools.setSpacing(2)
        self._tools.addStretch()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(self._tools)
        layout.addLayout(self.body, 1)
        self.enlarge_button = self.add_tool("open-in-new", "Open in a large window", self._enlarge)
        self.save_button = self.add_tool("tray-arrow-down", "Save to a file…", self._ask_where)
        self.save_button.setEnabled(False)

    def add_tool(self, icon: str, title: str, clicked: Callable[[], object]) -> QToolButton:
        tool = QToolButton(autoRaise=True, iconSize=QSize(18, 18), toolTip=title)
        tool.setIcon(theme.icon(icon))
        tool.setAccessibleName(title)
        tool.clicked.connect(lambda: clicked())
        self._tools.insertWidget(self._tools.count() - 1, tool)
        return tool

    def file_maker(self, format: str) -> Callable[[], bytes]:
        """What it gives is called on another thread."""
        raise NotImplementedError

    def take_over(self, earlier: Self) -> None:
        """Show what the viewer before this one showed until there is more, to spare a flicker."""

    def notify(self, level: str, text: str) -> None:
        if self.workspace:
            self.workspace.notice.emit(level, text)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self.workspace is not None:
            return
        self.workspace = workspace = getattr(self.window(), "workspace", None)
        self.node_id = workspace.current if workspace else None
        parent = self.parent()
        for other in parent.findChildren(type(self)) if parent else ():
            if other is not self and other.node_id == self.node_id:
                self.take_over(other)
        if workspace and workspace.current:
            find = partial(_kept_at, workspace.view, workspace.current, self.artifact)
            self._finder.start(lambda _: find(), self._on_source)

    def _on_source(self, source: tuple[View, Ref] | None) -> None:
        self.source = source
        self.save_button.setEnabled(source is not None)
        if source is None:
            self.save_button.setToolTip("A preview cannot be saved. Execute the node first.")

    def _enlarge(self) -> None:
        window = QDialog(self.window(), Qt.WindowType.Window)
        window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        title = str(self.artifact.info.get("title") or self.noun.capitalize())
        window.setWindowTitle(title if self.source else f"Preview: {title}")
        large = type(self)(self.artifact)
        large.workspace = self.workspace
        large._on_source(self.source)
        large.enlarge_button.hide()
        layout = QVBoxLayout(window)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(large)
        if self.workspace:
            self.workspace.session_replaced.connect(window.close)
        window.resize(self.window().size() * 0.9)
        window.show()
        large.setFocus()

    def _ask_where(self) -> None:
        assert self.workspace
        endings = {f"{title} (*.{ending})": ending for ending, title in self.formats.items()}
        dialog = QFileDialog(self, f"Save {self.noun}", str(self.workspace.session.folder))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters(list(endings))
        dialog.setDefaultSuffix(next(iter(self.formats)))
        title = str(self.artifact.info.get("title") or self.noun)
        dialog.selectFile(re.sub(r'[\\/:*?"<>|.\s]+', " ", title)[:80].strip())
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(endings[chosen]))
        dialog.fileSelected.connect(lambda path: self._save(Path(path)))
        dialog.open()

    def _save(self, path: Path) -> None:
        assert self.workspace
        if (format := path.suffix.lower().removeprefix(".")) not in self.formats:
            endings = ", ".join(f".{ending}" for ending in self.formats)
            self.notify("error", f'"{path.name}" was not saved. End its name in {endings}.')
            return
        # The window owns the work, which goes on when another result is shown.
        work, notice, make = (
            Background(self.window()),
            self.workspace.notice,
            self.file_maker(format),
        )

        def end(level: str, text: str) -> None:
            work.deleteLater()
            notice.emit(level, text)

        work.start(
            lambda _: _write(path, make()),
            lambda _: end("info", f'Saved "{path.name}".'),
            lambda error: end("error", str(error)),
        )


def _kept_at(view: View, node_id: str, artifact: Artifact) -> tuple[View, Ref] | None:
    for tab in ports.tabs_of(view, node_id):
        stored = tab.ref and view.stored(tab.ref)
        if tab.ref and isinstance(stored, StoredArtifact) and stored.load().data == artifact.data:
            return view, view.origin(tab.ref) or tab.ref
    return None


def _write(path: Path, data: bytes) -> None:
    file = QSaveFile(str(path))
    if not (
        file.open(QSaveFile.OpenModeFlag.WriteOnly) and file.write(data) >= 0 and file.commit()
    ):
        raise FlowmillError(
            f'"{path.name}" could not be written: {file.errorString()}. '
            "Choose another name or folder."
        )
